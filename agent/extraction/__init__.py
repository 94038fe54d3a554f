"""A text becomes the fields of a schema, and a folder becomes a table."""
