"""A file becomes pages of light Markdown. Each format is one module with `read(path) -> Document`."""

from .dispatch import DISK_FULL, fingerprint, read

__all__ = ["DISK_FULL", "fingerprint", "read"]
