import errno
import io
import random
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from unittest.mock import Mock

import duckdb
import pytest
from documents import compound, docx, mail, open_document, paragraph, pdf, put, zipped
from reading import document, refusal, text

from askdir.ingest.readers import dispatch, fingerprint

JUNK = random.Random(0).randbytes(4000)


@pytest.mark.parametrize("suffix", [*dispatch._MODULES, ".txt", ".bin", ""])
def test_junk_is_never_indexed(suffix):
    assert refusal(f"a{suffix}", JUNK).startswith(("damaged", "unsupported"))


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.docx", b"secret words, not a document", "damaged"),
        ("a.docx", docx(paragraph("secret"))[:300], "damaged"),
        ("a.pdf", b"%PDF-1.7 secret", "damaged"),
        ("a.ipynb", b'{"secret": ', "damaged"),
        ("a.zip", zipped({"word/a.txt": "secret"}), "unsupported"),
        ("a.pdf", b"", "empty"),
        ("a.txt", b" \r\n", "empty"),
        ("a.html", b"<script>secret()</script>", "empty"),
        ("a.xlsx", compound({"EncryptedPackage": b"x"}), "locked"),
        ("a.pptx", compound({"EncryptedPackage": b"x"}), "locked"),
        ("a.ods", zipped({"mimetype": "x", "content.xml": "x", "META-INF/manifest.xml": "encryption-data"}), "locked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reason_starts_with_its_kind_and_does_not_quote_the_file(name, content, kind):
    reason = refusal(name, content)
    assert reason.startswith(f"{kind}: ")
    assert "secret" not in reason
    assert "\n" not in reason


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no-suffix", pdf([put(50, 50, "Limit is 50.")])),
        ("a.doc", docx(paragraph("Limit is 50."))),
        ("a.docx", open_document("text", "<text:p>Limit is 50.</text:p>")),
        ("a.xls", "<html><table><tr><td>Limit is 50.</table>"),
        ("a.doc", "MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Limit is 50."),
        ("a.dot", "Limit is 50."),
        ("a.unheard-of", "Limit is 50."),
    ],
    ids=range(7),
)
def test_content_decides_where_the_name_misleads(name, content):
    assert text(name, content) == "Limit is 50."


@pytest.fixture(scope="module")
def bomb():
    """A package whose one part unpacks to 80 MB from 80 kB."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.xml", b" " * (80 << 20))
    return data.getvalue()


def stating(size, bomb):
    at = bomb.rindex(b"PK\x01\x02") + 24
    return bomb[:at] + struct.pack("<I", size) + bomb[at + 4 :]


@pytest.mark.parametrize(("size", "kind"), [(80 << 20, "too large"), (3 << 30, "too large"), (1000, "damaged")])
def test_a_bomb_is_refused_in_little_memory_whatever_size_it_states(bomb, size, kind):
    content = stating(size, bomb)
    tracemalloc.start()
    reason = refusal("a.xlsx", content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reason.startswith(kind)
    assert peak < 5 << 20


def test_an_attached_bomb_is_a_gap(bomb):
    [gap] = document("a.eml", bytes(mail("Hi", "Open this.", {"b.xlsx": bomb}))).gaps
    assert gap.startswith("attachment b.xlsx: too large")


def test_a_full_disk_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "a.eml").write_bytes(bytes(mail("Hi", "", {"a.txt": b"word " * 1000})))
    script = (
        "import pathlib, resource, sys; from askdir.ingest.readers import read;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); read(pathlib.Path(sys.argv[1]))"
    )
    done = subprocess.run([sys.executable, "-Bc", script, tmp_path / "a.eml"], capture_output=True, timeout=60)
    assert f"OSError: [Errno {errno.EFBIG}]".encode() in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "fault",
    [OSError(errno.EIO, "Input/output error"), duckdb.IOException("Could not write file: Disk quota exceeded")],
    ids=["a drive that drops out", "DuckDB out of space"],
)
def test_a_passing_fault_is_not_remembered_as_damage(monkeypatch, fault):
    monkeypatch.setattr("askdir.ingest.readers.delimited.read", Mock(side_effect=fault))
    with pytest.raises(OSError):
        document("a.csv", "a,b")


def test_the_fingerprint_changes_when_ocr_is_installed(monkeypatch):
    pytest.importorskip("rapidocr")
    with_ocr, find = fingerprint(".PDF"), dispatch.find_spec
    monkeypatch.setattr(dispatch, "find_spec", lambda name: None if name == "rapidocr" else find(name))
    monkeypatch.setattr(dispatch, "_installed", dispatch._installed.__wrapped__)
    assert fingerprint(".pdf") != with_ocr


def test_no_parser_loads_before_its_format_is_met():
    script = "import sys; from askdir.ingest.readers import fingerprint; fingerprint('.pdf'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not set(dispatch._LIBRARIES) & set(loaded.split())
