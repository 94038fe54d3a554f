"""What anydoc leaves out of a zipped document: page headers, footers and reviewers' comments."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_MARGIN = re.compile(r"(?:header|footer)(?:-left|-first)?")
_SPACES = ("p", "h", "tab", "br", "s", "line-break")
_UNSEEN = ("del", "instrText", "Fallback", "moveFrom", "page-number", "page-count")


def margins(path: Path) -> list[str]:
    """The paragraphs of a .docx or an .odt that stand outside its body, each once."""
    found: list[str] = []
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if re.fullmatch(r"word/(?:header|footer)\d*\.xml", name):
                found.append(_text(ElementTree.fromstring(archive.read(name))))
            elif name == "styles.xml":
                root = ElementTree.fromstring(archive.read(name))
                found += [_text(part) for part in root.iter() if _MARGIN.fullmatch(local_name(part))]
            elif name in ("word/comments.xml", "content.xml"):
                data = archive.read(name)
                if b":comment " in data or b":annotation" in data:
                    found += comments(ElementTree.fromstring(data))
    return [text for text in dict.fromkeys(found) if text and not text.isdigit()]


def comments(root: Element) -> Iterator[str]:
    for element in root.iter():
        if local_name(element) in ("comment", "annotation") and (text := _text(element)):
            authors = [value for key, value in element.items() if key.endswith("}author")]
            authors += [child.text for child in element if local_name(child) == "creator"]
            yield f"Comment by {authors[0]}: {text}" if authors and authors[0] else f"Comment: {text}"


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element) -> str:
    return " ".join("".join(_words(element)).split())


def _words(element: Element) -> Iterator[str]:
    name = local_name(element)
    if name in _UNSEEN:
        return
    # Word keeps text in <w:t> alone, and numbers such as offsets in other elements.
    mixed = "opendocument:xmlns:text" in element.tag
    if mixed or name == "t":
        yield element.text or ""
    for child in element:
        yield from _words(child)
        if mixed:
            yield child.tail or ""
    if name in _SPACES:
        yield " "
