"""The paragraphs of a Hangul Word Processor 5 file (.hwp). A table's cells come out one after the other."""

# olefile carries no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import re
import struct
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import olefile

from ...storage import Document, Page, Unreadable
from . import markdown
from .container import LOCKED, MAX_UNPACKED, TOO_LARGE

_COMPRESSED, _PASSWORD_OR_DRM = 0b1, 0b10110
_PARAGRAPH_TEXT = 67
# Such a control character starts a run of eight code units that is not text, and also ends it.
_CONTROL = re.compile(r"([\x01-\x09\x0b\x0c\x0e-\x17]).{5,6}\1|[\x18-\x1f]", re.DOTALL)


def read(path: Path) -> Document:
    if not olefile.isOleFile(str(path)):
        raise Unreadable("unsupported: it is not in the format of Hangul 5. Save it as PDF.")
    texts: list[str] = []
    room = MAX_UNPACKED // 8
    with olefile.OleFileIO(str(path)) as storage:
        flags = storage.openstream("FileHeader").read()[36]
        if flags & _PASSWORD_OR_DRM:
            raise Unreadable(LOCKED)
        for name in (f"BodyText/Section{n}" for n in count()):
            if not storage.exists(name):
                break
            data = storage.openstream(name).read()
            if flags & _COMPRESSED:
                data = zlib.decompressobj(-15).decompress(data, room + 1)
            if (room := room - len(data)) < 0:
                raise Unreadable(TOO_LARGE)
            texts += paragraphs(data)
    return Document((Page(None, markdown.paragraphs(texts)),))


def paragraphs(section: bytes) -> Iterator[str]:
    at = 0
    while at < len(section):
        (header,) = struct.unpack_from("<I", section, at)
        at, size = at + 4, header >> 20
        if size == 0xFFF:
            at, (size,) = at + 4, struct.unpack_from("<I", section, at)
        if header & 0x3FF == _PARAGRAPH_TEXT:
            text = section[at : at + size].decode("utf-16-le", "replace")
            yield markdown.plain(_CONTROL.sub(" ", text).strip())
        at += size
