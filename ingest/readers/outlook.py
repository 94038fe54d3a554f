"""Outlook's .msg files, with their attachments. The layout is Microsoft's [MS-OXMSG]."""

# olefile carries no types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

import olefile

from ...storage import Document, Page
from . import markdown
from .attachments import MAX_DEPTH, attach
from .html import to_markdown
from .mail import LOGO_BYTES, letter
from .text import decode

_SUBJECT, _SENDER, _ADDRESS, _SMTP_ADDRESS, _TO, _CC = "0037", "0C1A", "0C1F", "5D01", "0E04", "0E03"
_BODY, _HTML, _RTF = "1000", "1013", "1009"
_LONG_NAME, _SHORT_NAME, _CONTENT_ID, _CONTENT = "3707", "3704", "3712", "3701"
_SENT, _CODE_PAGE = 0x0039, 0x3FFD


def read(path: Path) -> Document:
    files: list[tuple[str, bytes]] = []
    gaps: list[str] = []
    with olefile.OleFileIO(str(path)) as storage:
        text = _message(_Item(storage, ""), files, gaps)
    return attach(Document((Page(None, text),), gaps=tuple(gaps)), files)


class _Item:
    """The properties of a message or of an attachment, which lie under `prefix` in the compound file."""

    def __init__(self, storage: "olefile.OleFileIO[str]", prefix: str) -> None:
        self.storage, self.prefix = storage, prefix
        table = self._stream("__properties_version1.0")
        # The header before these 16-byte entries is 32 bytes long, or 24 in an attached message, or 8.
        entries = struct.iter_unpack("<2xH4xQ", table[len(table) % 16 :])
        self.numbers: dict[int, int] = dict(entries)

    def _stream(self, name: str) -> bytes:
        path = self.prefix + name
        return self.storage.openstream(path).read() if self.storage.exists(path) else b""

    def binary(self, tag: str) -> bytes:
        return self._stream(f"__substg1.0_{tag}0102")

    def text(self, tag: str) -> str:
        if wide := self._stream(f"__substg1.0_{tag}001F"):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        narrow = self._stream(f"__substg1.0_{tag}001E").rstrip(b"\0")
        try:
            return narrow.decode(f"cp{self.numbers.get(_CODE_PAGE, 0) & 0xFFFF}")
        except (LookupError, ValueError):
            return decode(narrow)

    def attachments(self) -> list["_Item"]:
        items: list[_Item] = []
        folders = {"/".join(path) for path in self.storage.listdir(streams=False, storages=True)}
        for folder in sorted(folders):
            name = folder.removeprefix(self.prefix)
            if folder.startswith(self.prefix) and name.startswith("__attach_") and "/" not in name:
                items.append(_Item(self.storage, f"{folder}/"))
        return items


def _message(item: _Item, files: list[tuple[str, bytes]], gaps: list[str], depth: int = 0) -> str:
    address = item.text(_SMTP_ADDRESS) or item.text(_ADDRESS)
    fields = {
        "Subject": item.text(_SUBJECT),
        "From": item.text(_SENDER) + (f" <{address}>" if "@" in address else ""),
        "To": item.text(_TO),
        "Cc": item.text(_CC),
    }
    if 0 < (ticks := item.numbers.get(_SENT, 0)) < 1 << 61:
        sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        fields["Date"] = f"{sent:%Y-%m-%d %H:%M} UTC"
    html = decode(item.binary(_HTML).rstrip(b"\0")) or item.text(_HTML)
    rich = to_markdown(html)
    # Outlook keeps a full plain body; only tables read better from the HTML.
    body = rich if "| --- |" in rich else markdown.plain(item.text(_BODY).strip()) or rich
    if not body and item.binary(_RTF):
        gaps.append("its body is unsupported: it is stored only as compressed RTF. Save it as .eml.")
    texts = [letter(fields, body)]
    for attachment in item.attachments():
        name = attachment.text(_LONG_NAME) or attachment.text(_SHORT_NAME) or "unnamed"
        data, inner = attachment.binary(_CONTENT), f"{attachment.prefix}__substg1.0_{_CONTENT}000D"
        if not item.storage.exists(f"{inner}/__properties_version1.0"):
            is_picture = name.lower().endswith((".png", ".gif", ".jpg", ".jpeg"))
            if not (is_picture and attachment.text(_CONTENT_ID) and len(data) < LOGO_BYTES):
                files.append((name, data))
        elif depth < MAX_DEPTH:
            texts.append(_message(_Item(item.storage, f"{inner}/"), files, gaps, depth + 1))
        else:
            gaps.append(f"attached messages are too large: they are nested over {MAX_DEPTH} deep.")
    return markdown.paragraphs(texts)
