"""Seeded runs of odd input through the parsing code. FUZZ_SCALE=20 makes them 20 times as long."""

import json
import os
import random
import re
from collections import Counter

import pytest
from documents import compound, docx, mail, open_document, outlook, paragraph, pdf, put
from reading import document

from askdir.ingest.readers import html, layout, typeset
from askdir.storage import Unreadable

SCALE = int(os.environ.get("FUZZ_SCALE", 1))
WORDS = ["12", "(3.5)", "2022", "$", ")", "•", "#", "|", "and", "Total", "中文", "a-", "x\ufffe", "long line of prose"]


def marks(text):
    return Counter(re.findall(r"w\d+w", text))


def test_layout_keeps_every_piece_once():
    for seed in range(400 * SCALE):
        chance = random.Random(seed)
        pieces, x, y = [], 0, 0
        for n in range(chance.randrange(1, 60)):
            x, y = chance.choice([(x, y + 12), (x + 160, y), (0, y + 12), (x + 40, y - 24), (chance.randrange(500), 0)])
            words = chance.choice(WORDS) + chance.choice(["", f" w{n}w", f" w{n}w {chance.choice(WORDS)}"])
            width, size = chance.choice([0, 20, 150]), chance.choice([0.1, 6, 10, 10, 10, 20])
            pieces.append(layout.Piece(words, x, x + width, y, size, chance.random() < 0.2))
        expected = marks(" ".join(piece.text for piece in pieces))
        assert marks(typeset.typeset([layout.rows(pieces)])[0]) == expected, seed


def test_tag_soup_keeps_every_word_once():
    tags = ["table", "tr", "td", "th", "td colspan=3", "td rowspan=2", "td colspan=²", "ul", "ol start=x", "li"]
    tags += ["p", "pre", "h1", "br", "sup", "div", "caption", "b", "img alt"]
    for seed in range(600 * SCALE):
        chance = random.Random(seed)
        source = "".join(
            chance.choice([f"<{tag}>", f"<{tag}>", f"</{tag.split()[0]}>", f"w{n}w ", chance.choice(WORDS)])
            for n, tag in enumerate(chance.choices(tags, k=chance.randrange(80)))
        )
        assert marks(html.to_markdown(source)) == marks(source), seed


def samples():
    letter = mail("Größe", "Body", {"a.txt": b"Limit", "m.eml": mail("Inner", "Text")})
    letter.set_boundary("boundary")
    return {
        "a.pdf": pdf([put(50 + 90 * (n % 3), 100 + 12 * (n // 3), f"cell {n}-") for n in range(12)]),
        "a.docx": docx(paragraph("Text"), header1=paragraph("Header")),
        "a.odp": open_document("presentation", "<draw:page><text:p>Text</text:p></draw:page>"),
        "a.rtf": rb"{\rtf1{\header Top\par}Text{\*\annotation Note}\par}",
        "a.eml": bytes(letter),
        "a.msg": compound(outlook("Subject", "Body", {"a.txt": b"Limit", "m": outlook("Inner", "Text")})),
        "a.hwp": compound({"FileHeader": bytes(40), "BodyText": {"Section0": b"\x43\0\x40\0a\0b\0" * 20}}),
        "a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": "x", "outputs": [{"text": "y"}]}]}).encode(),
        "a.json": rb'{"a": "\u00f6\ud83d\ude00\\u00f6"}',
        "a.html": b"<!DOCTYPE html><![CDATA[x]]><table><tr><td colspan=2>&#228;<td>b</table>",
    }


@pytest.mark.parametrize("name", samples())
def test_a_corrupted_file_gives_clean_text_or_a_reason(name):
    sample = samples()[name]
    for seed in range(60 * SCALE):
        chance, data = random.Random(seed), bytearray(sample)
        for _ in range(chance.randrange(1, 5)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([1, 1, 1, 0, 9])] = chance.randbytes(1)
        try:
            read = "".join(page.text for page in document(name, bytes(data)).pages)
        except Unreadable as error:
            assert re.match("(damaged|unsupported|empty|locked|too large|needs OCR): ", str(error)), seed
        else:
            assert read.strip(), seed
            assert not re.search("[\0\r\ud800-\udfff]", read), seed
