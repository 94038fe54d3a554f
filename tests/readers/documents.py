"""Small files of each format, built so that each holds just what a test needs."""

import io
import struct
import zipfile
from email.message import EmailMessage


def zipped(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def put(x, y, text, size=10, bold=False, turn=0):
    """Draw text on a PDF page. y grows downwards, and `turn` is how the page is to be shown."""
    matrix = {
        0: f"1 0 0 1 {x} {700 - y}",
        90: f"0 1 -1 0 {y} {x}",
        180: f"-1 0 0 -1 {700 - x} {y}",
        270: f"0 -1 1 0 {700 - y} {700 - x}",
    }[turn]
    escaped = text.replace("(", r"\(").replace(")", r"\)")
    return f"BT /F{int(bold)} {size} Tf {matrix} Tm ({escaped}) Tj ET\n"


PICTURE = "q 700 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID F0> EI Q\n"


def pdf(*pages, rotate=0, annotations=()):
    """A PDF of 700-point square pages. The annotations go on the first."""
    fonts = "".join(
        f"/F{n} <</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for n, name in enumerate(["Helvetica", "Helvetica-Bold"])
    )
    marks = " ".join(f"{3 + 2 * len(pages) + n} 0 R" for n in range(len(annotations)))
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{marks}]>>' if marks else ''}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
    ]
    for n, page in enumerate(pages):
        content = "".join(page)
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 700 700]/Rotate {rotate}/Resources<</Font<<{fonts}>>>>"
            f"/Contents {4 + 2 * n} 0 R/Annots[{'' if n else marks}]>>"
        )
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    text, offsets = "%PDF-1.7\n", ""
    for number, body in enumerate([*objects, *annotations], 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer<</Size {number + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    return f"{text}xref\n0 {number + 1}\n0000000000 65535 f \n{offsets}{end}".encode("cp1252")


_OFFICE = "http://schemas.openxmlformats.org"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, **parts):
    """Further parts are named as their files: header1, comments, footnotes, numbering."""

    def part(root, content):
        return f'<w:{root} xmlns:w="{_OFFICE}/wordprocessingml/2006/main">{content}</w:{root}>'

    def links(targets):
        kind = f"{_OFFICE}/officeDocument/2006/relationships"
        items = (f'<Relationship Id="r{name}" Type="{kind}/{name}" Target="{to}"/>' for name, to in targets)
        return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(items)}</Relationships>'

    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types"/>',
            "_rels/.rels": links([("officeDocument", "word/document.xml")]),
            "word/document.xml": part("document", f"<w:body>{body}</w:body>"),
            "word/_rels/document.xml.rels": links((name, f"{name}.xml") for name in parts),
        }
        | {f"word/{name}.xml": part(name, content) for name, content in parts.items()}
    )


def open_document(kind, body, master=""):
    names = {name: name for name in ("office", "text", "table", "style", "presentation")} | {"draw": "drawing"}
    spaces = " ".join(f'xmlns:{a}="urn:oasis:names:tc:opendocument:xmlns:{b}:1.0"' for a, b in names.items())
    spaces += ' xmlns:dc="http://purl.org/dc/elements/1.1/"'
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
            "styles.xml": f"<office:document-styles {spaces}>{master}</office:document-styles>",
        }
    )


def mail(subject, body, attachments=None):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Ana <ana@example.com>"
    message.set_content(body)
    for name, content in (attachments or {}).items():
        if isinstance(content, EmailMessage):
            message.add_attachment(content, filename=name)
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def compound(tree):
    """An OLE compound file of up to 64 kB. A dict is a storage, and bytes under 4 kB are a stream."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    entries, small, small_chain = [], bytearray(), []

    def add(name, content):
        entry = {"name": name, "kind": 1, "next": free, "child": free, "start": end, "size": 0}
        entries.append(entry)
        if isinstance(content, dict):
            previous, link = entry, "child"
            for inner in content.items():
                previous[link] = len(entries)
                previous, link = add(*inner), "next"
        else:
            first, count = len(small_chain), -(-len(content) // 64)
            entry.update(kind=2, start=first, size=len(content))
            small_chain.extend([*range(first + 1, first + count), end])
            small.extend(content.ljust(count * 64, b"\0"))
        return entry

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    root = add("Root Entry", tree)
    root.update(kind=5, start=1, size=len(small))
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            *(e["name"].encode("utf-16-le"), 2 * len(e["name"]) + 2, e["kind"], 1),
            *(free, e["next"], e["child"], e["start"], e["size"]),
        )
        for e in entries
    )
    chain, starts, sectors = [0xFFFFFFFD], [], b""
    for data in (bytes(small), table(small_chain), directory):
        count = -(-len(data) // 512)
        starts.append(len(chain))
        chain += [*range(len(chain) + 1, len(chain) + count), end]
        sectors += data.ljust(count * 512, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 62, 3, 0xFFFE, 9, 6)
    header += table([0, 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], end, 0, 0])
    return header.ljust(512, b"\xff") + table(chain).ljust(512, b"\xff") + sectors


def outlook(subject, body, attachments=None):
    """The tree of a .msg file, for `compound`. An attachment is bytes or another such tree."""
    tree = {
        "__properties_version1.0": bytes(32) + struct.pack("<HHIQ", 0x40, 0x39, 0, 133_500_000_000_000_000),
        "__substg1.0_0037001F": subject.encode("utf-16-le"),
        "__substg1.0_1000001F": body.encode("utf-16-le"),
    }
    for n, (name, content) in enumerate((attachments or {}).items()):
        tree[f"__attach_version1.0_#{n:08X}"] = {
            "__substg1.0_3707001F": name.encode("utf-16-le"),
            "__substg1.0_3701000D" if isinstance(content, dict) else "__substg1.0_37010102": content,
        }
    return tree
