"""A file becomes pages of light Markdown. Each format is one module with `read(path) -> Document`."""

from .dispatch import fingerprint, read

__all__ = ["fingerprint", "read"]
