"""Cells become typed tables: layout.py finds them, columns.py chooses types, loading.py writes them."""
