"""Mail in MIME form (.eml, .mbox), and web pages saved in that form (.mht), with attachments."""

import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from email.message import Message
from pathlib import Path
from typing import cast

from ...storage import Document, Page, Unreadable
from . import markdown
from .attachments import attach
from .html import to_markdown
from .text import decode

# Pictures this small that stand in the body are logos and icons.
LOGO_BYTES = 20_000
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_FIELDS = ("Subject", "From", "To", "Cc", "Date")


def read(path: Path) -> Document:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip()
    sources = re.split(rb"(?m)^From .*\n", data) if path.suffix.lower() == ".mbox" else [data]
    texts: list[str] = []
    files: list[tuple[str, bytes]] = []
    for source in filter(None, sources):
        message = email.message_from_bytes(source)
        if not message.keys():
            raise ValueError("it has no mail headers")
        if message.get_content_type() in _ENCRYPTED and len(sources) == 1:
            raise Unreadable("locked: it is sealed with S/MIME or PGP. Save a decrypted copy.")
        fields = {name.title(): _field(value) for name, value in message.raw_items()}
        texts.append(letter(fields, markdown.paragraphs(_bodies(message, files))))
    return attach(Document((Page(None, markdown.paragraphs(texts)),)), files)


def letter(fields: dict[str, str], body: str) -> str:
    """A message as its subject, who wrote to whom and when, and its body."""
    lines = [f"{name}: {fields[name]}" for name in _FIELDS[1:] if fields.get(name)]
    return markdown.paragraphs([markdown.heading(1, fields.get("Subject", "")), "\n".join(lines), body.strip()])


def _field(raw: str) -> str:
    """Read as free text: the strict parsers of addresses and dates fail on many real headers."""
    text = " ".join(decode(raw.encode("ascii", "surrogateescape")).split()) if not raw.isascii() else raw
    return str(email.policy.default.header_factory("Subject", " ".join(text.split())))


def _bodies(part: Message, files: list[tuple[str, bytes]]) -> Iterator[str]:
    """The text of the body. Every other part is added to `files`."""
    kind = part.get_content_type()
    name = _field(part.get_filename() or "") if (part.get_filename() or "").isascii() else part.get_filename()
    if part.is_multipart():
        inner = cast("list[Message]", part.get_payload())
        if kind == "message/rfc822":
            files.append((f"{(name or 'message').removesuffix('.eml')}.eml", inner[0].as_bytes()))
        elif kind == "multipart/alternative":
            # Forms come in rising order of richness, and the plain one may only point to the others.
            forms = [markdown.paragraphs(_bodies(form, files)) for form in inner]
            yield next((text for text in reversed(forms) if text), "")
        else:
            for child in inner:
                yield from _bodies(child, files)
        return
    data = cast("bytes", part.get_payload(decode=True))
    attached = part.get_content_disposition() == "attachment"
    if kind.startswith("multipart/") or (kind in ("text/plain", "text/html") and not name and not attached):
        text = _decode(data, part.get_content_charset())
        yield to_markdown(text) if kind == "text/html" else markdown.plain(text)
    elif not _is_decoration(part, len(data)) or (attached and kind not in _SIGNATURES):
        suffix = "" if name and "." in name else mimetypes.guess_extension(kind) or ""
        files.append(((name or "unnamed") + suffix, data))


def _is_decoration(part: Message, size: int) -> bool:
    kind = part.get_content_type()
    in_body = "Content-ID" in part or "Content-Location" in part
    return kind in (*_SIGNATURES, "text/css") or (in_body and kind.startswith("image/") and size < LOGO_BYTES)


def _decode(data: bytes, charset: str | None) -> str:
    # Mail programs say Latin-1 when they mean its superset, as browsers also assume.
    try:
        return data.decode("cp1252" if charset == "iso-8859-1" else charset or "utf-8")
    except (LookupError, ValueError):
        return decode(data)
