"""Reads the text in a picture with RapidOCR, whose models come inside its package."""

# RapidOCR's stages carry few types.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false

from __future__ import annotations

import math
import re
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any

from ...storage import Unreadable
from ...storage.processes import cores
from . import layout
from .layout import SOFT_HYPHEN, Piece, Row

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000
UNKNOWN_SCRIPT = (
    "needs OCR: its script or its print is beyond the built-in OCR, which reads Latin, Chinese and Japanese. "
    "Add a text layer with another OCR program."
)


def require() -> None:
    if not find_spec("rapidocr"):
        raise Unreadable("needs OCR: it is a picture with no text layer. Install askdir[ocr] to read it.")


def recognise(image: Image) -> tuple[list[Row], bool]:
    """The rows that could be read, and whether they are all the text in the picture."""
    import numpy as np

    engine = _engine()
    # The engine's one-call form drops lines that it cannot read without a word, so its stages are run here.
    pixels = np.asarray(image.convert("RGB"))[..., ::-1]
    crops, corners = _detect(pixels)
    if sum(abs(d - a) - abs(b - a) for a, b, _, d in corners) > 0:
        # The lines run down the picture. Turning only their crops would miss short ones, such as "8.9".
        crops, corners = _detect(np.rot90(pixels).copy())
    if not crops:
        return [], True
    lengths = [crop.shape[1] / crop.shape[0] for crop in crops]
    # Its test for upside-down text errs on single lines, so the longest lines decide for the page.
    longest = sorted(range(len(crops)), key=lengths.__getitem__)[-12:]
    labels = engine.cls_and_rotate([crops[n] for n in longest])[1].cls_res
    flipped = sum(score * (1 if label == "180" else -1) for label, score in labels) > 0
    result = engine.recognize_txt([np.rot90(crop, 2) for crop in crops] if flipped else crops)
    boxes = _upright(corners, flipped)
    pieces: list[Piece] = []
    missed = 0.0
    size = median(bottom - top for _, top, _, bottom in boxes) * 0.8
    for (start, top, end, bottom), text, score, length in zip(boxes, result.txts, result.scores, lengths, strict=True):
        # Letters of an unknown script are skipped with high confidence, which leaves too few for the line.
        if score < 0.8 or len(text.strip()) < max(length * 0.6, 0.5):
            missed += length
        else:
            text = re.sub(r"(?<=[^\W\d])-$", SOFT_HYPHEN, text.strip())
            pieces.append(Piece(text, start + size / 4, end - size / 4, (top + bottom) / 2, size))
    if missed > sum(lengths) / 2:
        return [], sum(lengths) < 10
    return layout.rows(_line_by_line(pieces)), missed < max(sum(lengths) / 10, 10)


def _detect(pixels: Any) -> tuple[list[Any], list[list[complex]]]:
    """The picture of each line of text, and its corners, clockwise from the top left."""
    from rapidocr.main import RapidOCRError

    try:
        crops, found = _engine().detect_and_crop(*_engine().preprocess_img(pixels))
    except RapidOCRError:
        return [], []
    return crops, [[complex(x, y) for x, y in box] for box in found.boxes]


def _upright(boxes: list[list[complex]], flipped: bool) -> list[tuple[float, float, float, float]]:
    """Each box as left, top, right and bottom, once the page is the right way up and its slant is undone."""
    lines = sorted((b - a for a, b, _, _ in boxes), key=abs)[-12:]
    angle = median(math.atan2(line.imag, line.real) for line in lines) + math.pi * flipped
    turned = [[corner * complex(math.cos(angle), -math.sin(angle)) for corner in box] for box in boxes]
    return [
        (min(p.real for p in box), min(p.imag for p in box), max(p.real for p in box), max(p.imag for p in box))
        for box in turned
    ]


def _line_by_line(pieces: list[Piece]) -> list[Piece]:
    base = -math.inf
    for piece in sorted(pieces, key=lambda piece: piece.base):
        if piece.base - base > piece.size * 0.5:
            base = piece.base
        piece.base = base
    return sorted(pieces, key=lambda piece: (piece.base, piece.left))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Several files are read at once, each in a process of its own.
    threads = min(4, max(1, cores() // 2))
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.max_side_len": LONGEST_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        }
    )
