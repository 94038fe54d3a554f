"""Choosing from a list by meaning. A small model gives the same option whatever the text; the encoder does not."""

from collections.abc import Sequence

from ...storage.encoder import load_encoder
from ...storage.layout import FAST_MODEL


def nearest_option(options: Sequence[str], text: str, salient: str) -> str:
    """The option nearest to the text and to its `salient` words, which count as much as all the rest."""
    encoder = load_encoder(FAST_MODEL, None)
    meaning = encoder.encode_query(text) + encoder.encode_query(salient or text)
    return max(options, key=lambda option: float(encoder.encode_query(option.replace("_", " ")) @ meaning))
