from askdir.storage.records import File, Hit
from askdir.storage.rows import Rows


def test_a_notebook_shows_short_scores_and_no_digests():
    assert ">0.3333<" in Rows([Hit("a.txt", None, "x", 1 / 3)])._repr_html_()
    files = Rows([File("a.txt", "c0ffee", 1, 1, None)])
    assert "a.txt" in files._repr_html_()
    assert "c0ffee" not in files._repr_html_()
