"""Tells a file's format by its content, and refuses a container that is locked or unpacks too far."""

import re
import zipfile
from pathlib import Path

from ...storage import Unreadable

MAX_UNPACKED = 512 << 20
# Real documents pack 10 to 50 times. One that is both large and packed far tighter is a run of filler.
_MAX_RATIO, _RATIO_FROM = 200, 64 << 20

LOCKED = "locked: it is password-protected. Save a copy without the password."
TOO_LARGE = (
    f"too large: it unpacks to over {MAX_UNPACKED >> 20} MB, or to over {_MAX_RATIO} times its size. "
    "Split it into smaller files."
)

_ZIP_PARTS = {
    "word/": ".docx",
    "ppt/": ".pptx",
    "xl/": ".xlsx",
    "META-INF/container.xml": ".epub",
}
_MEDIA_TYPES = {b"opendocument.text": ".odt", b"opendocument.presentation": ".odp", b"spreadsheet": ".ods"}
_OLE_STREAMS = {
    "WordDocument": ".doc",
    "PowerPoint Document": ".ppt",
    "Workbook": ".xls",
    "Book": ".xls",
    "__properties_version1.0": ".msg",
}
_WEB_PAGE = re.compile(rb"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|meta|table|div)", re.I)


def identify(path: Path) -> str | None:
    """The usual suffix for this content, where it has a signature."""
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise Unreadable("empty: it has no content.")
    if head.startswith(b"PK\x03\x04"):
        return _identify_zip(path)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return _identify_ole(path)
    if head.startswith(b"%PDF-"):
        return ".pdf"
    return ".rtf" if head.startswith(b"{\\rtf") else None


def identify_export(path: Path) -> str | None:
    """Web applications export pages and plain tables under the name .doc or .xls, which Office then opens."""
    with path.open("rb") as file:
        head = file.read(1024).removeprefix(b"\xef\xbb\xbf")
    if _WEB_PAGE.match(head):
        return ".html"
    if re.search(rb"(?im)^MIME-Version:", head):
        return ".eml"
    return ".tsv" if path.suffix.lower() == ".xls" and b"\t" in head.partition(b"\n")[0] else None


def _identify_zip(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        suffixes = (s for part, s in _ZIP_PARTS.items() if any(name.startswith(part) for name in names))
        suffix = next(suffixes, None)
        is_package = not names.isdisjoint(("[Content_Types].xml", "META-INF/container.xml"))
        if not (suffix and is_package) and not ("mimetype" in names and names & {"content.xml", "encrypted-package"}):
            return ".zip"
        _check_parts(archive, path.stat().st_size)
        if "META-INF/rights.xml" in names or "META-INF/sinf.xml" in names:
            raise Unreadable("locked: it is protected by DRM. Use a copy without it.")
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise Unreadable(LOCKED)
        if suffix:
            return suffix
        media_type = archive.read("mimetype")
        return next((suffix for name, suffix in _MEDIA_TYPES.items() if name in media_type), ".zip")


def _check_parts(archive: zipfile.ZipFile, packed: int) -> None:
    parts = archive.infolist()
    total = sum(part.file_size for part in parts)
    if total > min(MAX_UNPACKED, max(_RATIO_FROM, packed * _MAX_RATIO)):
        raise Unreadable(TOO_LARGE)
    for part in parts:
        if part.flag_bits & 1:
            raise Unreadable(LOCKED)
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("a part is packed by a method that documents do not use")
        # The stated size may be false, and native parsers unpack past it. zipfile stops there and fails.
        if part.compress_type == zipfile.ZIP_DEFLATED:
            with archive.open(part) as stream:
                while stream.read(1 << 20):
                    pass


def _identify_ole(path: Path) -> str | None:
    import olefile

    with olefile.OleFileIO(str(path)) as storage:
        if storage.exists("EncryptedPackage") or storage.exists("EncryptedSummary"):
            raise Unreadable(LOCKED)
        return next((suffix for name, suffix in _OLE_STREAMS.items() if storage.exists(name)), None)
