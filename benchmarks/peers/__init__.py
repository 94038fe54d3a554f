"""The tools that askdir is measured beside."""
