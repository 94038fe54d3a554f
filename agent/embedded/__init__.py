"""The model that runs when no endpoint is set, and all that is special to a small model."""

from .server import Server, serve
from .steps import replies

__all__ = ["Server", "replies", "serve"]
