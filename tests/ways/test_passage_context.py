import base64
import io

import pypdfium2
import pytest
from PIL import Image

from askdir.agent import Toolbox, builtin_tools
from askdir.app.context import context
from askdir.app.web.pdf_page import picture
from askdir.ingest import ingest

SICK_LEAVE = "## Sick leave\n\nTell your manager before 10:00 on the first day."


def test_every_source_is_found_in_its_file_until_the_file_changes(folder):
    rows = "".join(f"| part{n} | {n}.50 |\n" for n in range(120))
    prose = "".join(f"Sentence {n} is about part{n}. " for n in range(120))
    root = folder({"table.md": f"# Parts\n\n| Part | Price |\n|:--|--:|\n{rows}", "line.txt": prose})
    toolbox = Toolbox(builtin_tools(index := ingest(root)))
    sources = [
        source for n in (0, 60, 119) for source in toolbox.call("search_documents", {"query": f"part{n}"}).sources
    ]
    assert any("| part119 |" in source.text and "| part0 |" not in source.text for source in sources)
    for source in sources:
        found = context(index, source.path, source.page, source.text, around=100)
        marked = found.text[slice(*found.span)]
        assert source.text.strip().endswith(marked)
        assert len(source.text) - 40 < len(marked) < len(found.text) <= len(marked) + 200
    ingest(folder({"table.md": "Gone.", "line.txt": "Gone."}))
    assert all(context(index, source.path, source.page, source.text, around=100) is None for source in sources)


@pytest.mark.parametrize("rotation", [0, 90])
def test_the_boxes_cover_the_passage_on_a_cropped_and_turned_page(office, tmp_path, rotation):
    with pypdfium2.PdfDocument(office.folder / "policies/handbook.pdf") as pdf:
        page = pdf[1]
        width, height = page.get_size()
        page.set_cropbox(30, 200, width, height - 20)
        page.set_rotation(rotation)
        pdf.save(tmp_path / "turned.pdf")
        whole = page.get_textpage().get_text_range()

    def ink_left(passage):
        drawn = picture(tmp_path / "turned.pdf", 2, passage)
        image = Image.open(io.BytesIO(base64.b64decode(drawn.url.partition(",")[2]))).convert("L")
        for left, top, wide, high in drawn.boxes:
            corners = (left * image.width, top * image.height, (left + wide) * image.width, (top + high) * image.height)
            image.paste(255, tuple(round(at) + margin for at, margin in zip(corners, (-2, -2, 2, 2), strict=True)))
        return sum(image.histogram()[:128])

    everything = ink_left("Words that are elsewhere")
    assert 0.7 < ink_left(SICK_LEAVE) / everything < 0.9
    assert ink_left("\n".join(reversed(whole.splitlines()))) / everything < 0.06


def test_a_page_that_is_not_there_has_no_picture(office):
    assert picture(office.folder / "policies/handbook.pdf", 9, SICK_LEAVE) is None
    assert picture(office.folder / "memo.md", 1, SICK_LEAVE) is None
