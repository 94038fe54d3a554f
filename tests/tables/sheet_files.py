"""Sheets written for a test, and the rows that askdir reads from them."""

import csv
import io
import tempfile
import zipfile
from datetime import date
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import duckdb

from askdir.ingest.readers import read

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_connection = duckdb.connect()


def delimited(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


def xlsx(sheets, *, date1904=False, merges=()):
    """A workbook from {name: rows}. A cell is text, a number, a date, or a pair of a number and its format."""
    formats = ["General"]

    def cell(place, value):
        if isinstance(value, date):
            value = ((value - (date(1904, 1, 1) if date1904 else date(1899, 12, 30))).days, "yyyy-mm-dd")
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>' if value else ""
        number, code = value if isinstance(value, tuple) else (value, "General")
        formats.extend({code} - set(formats))
        return f'<c r="{place}" s="{formats.index(code)}"><v>{number}</v></c>'

    def relations(targets):
        each = (
            f'<Relationship Id="r{n}" Type="{OFFICE}/{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(targets)
        )
        return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(each)}</Relationships>'

    parts = {}
    merged = "".join(f'<mergeCell ref="{span}"/>' for span in merges)
    for n, rows in enumerate(sheets.values()):
        cells = ("".join(cell(f"{chr(65 + c)}{r}", v) for c, v in enumerate(row)) for r, row in enumerate(rows, 1))
        data = "".join(f'<row r="{r}">{row}</row>' for r, row in enumerate(cells, 1))
        body = f"<sheetData>{data}</sheetData>{merged and f'<mergeCells>{merged}</mergeCells>'}"
        parts[f"xl/worksheets/sheet{n}.xml"] = f'<worksheet xmlns="{MAIN}">{body}</worksheet>'
    listed = "".join(f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(sheets))
    codes = "".join(f'<numFmt numFmtId="{164 + n}" formatCode={quoteattr(c)}/>' for n, c in enumerate(formats))
    styles = "".join(f'<xf numFmtId="{n and 164 + n}"/>' for n in range(len(formats)))
    targets = [("worksheet", name.removeprefix("xl/")) for name in parts] + [("styles", "styles.xml")]
    parts |= {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="xml" ContentType='
        f'"application/xml"/><Override PartName="/xl/workbook.xml" ContentType="{SHEET_TYPE}.sheet.main+xml"/></Types>',
        "_rels/.rels": relations([("officeDocument", "xl/workbook.xml")]),
        "xl/_rels/workbook.xml.rels": relations(targets),
        "xl/styles.xml": f'<styleSheet xmlns="{MAIN}"><numFmts>{codes}</numFmts>'
        f"<cellXfs>{styles}</cellXfs></styleSheet>",
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{OFFICE}"><workbookPr date1904="{int(date1904)}"/>'
        f"<sheets>{listed}</sheets></workbook>",
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def document(content, name=None):
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, name or ("t.csv" if isinstance(content, str) else "t.xlsx"))
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(file)


def table(content, name=None):
    (only,) = document(content, name).tables
    return only


def rows(found, select="*"):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "t.parquet").write_bytes(found.parquet)
        return _connection.execute(f"SELECT {select} FROM '{scratch}/t.parquet'").fetchall()


def names(found):
    return [column.name for column in found.columns]
