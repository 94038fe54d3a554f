from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askdir.storage import encoder
from askdir.storage.encoder import load_encoder
from askdir.storage.function_words import FUNCTION_WORDS, condensed
from askdir.storage.hub import fetch
from askdir.storage.layout import FAST_MODEL, FAST_MODEL_FOR_TORCH
from askdir.storage.terms import tokens

TEXTS = [
    "# Hotels\nThe limit is 150 EUR a night.",
    "Staff get thirty days of holiday.",
    "Ticket T-101 reports ERR_4032 in release 4.2.1.",
    "Réunion à Besançon.",
    "上海办公室每周五下午三点关门。",
    "東京の会議室は予約が必要です。",
    "서울 사무소의 주차장은 지하에 있습니다.",
    "<script>alert(1)</script> escape" + " and more words" * 30,
]


def test_the_int8_encoder_agrees_with_the_reference_on_this_cpu():
    fast, exact = load_encoder(FAST_MODEL, None), load_encoder(FAST_MODEL_FOR_TORCH, "cpu")
    cosines = np.array([fast.encode_query(text) @ exact.encode_query(text) for text in TEXTS])
    assert cosines.mean() > 0.98
    assert cosines.min() > 0.95


def test_no_pair_of_products_can_saturate_16_bits():
    graph = onnx.load(fetch(FAST_MODEL, "onnx/model_quantized.onnx", about="the encoder")).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    weights = [stored[node.input[1]] for node in graph.node if node.op_type == "MatMulInteger"]
    largest = max(np.abs(onnx.numpy_helper.to_array(each).astype(int)).max() for each in weights)
    assert 2 * 255 * largest < 2**15


def test_a_passage_has_one_vector_whatever_is_encoded_beside_it():
    fast = load_encoder(FAST_MODEL, None)
    together = fast.encode([*TEXTS, "---", "to be"])
    assert (together[1] == fast.encode([TEXTS[1]])[0]).all()
    assert np.allclose(np.linalg.norm(together, axis=1), 1)


def test_threads_share_one_copy_of_the_model(monkeypatch):
    monkeypatch.setattr(encoder, "_loaded", {})
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(load_encoder, [FAST_MODEL] * 4, [None] * 4))) == 1


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The fee is not refunded, and no one may waive it.", "fee not refunded no one may waive ."),
        ("Ask IT about Plan A", "Ask IT Plan A"),
        ("| Rate | 5% of $20 |", "Rate 5% $20"),
        ("there's another theory", "another theory"),
        ("Besanc\u0327on 上海办公室。", "Besanc\u0327on 上海办公室。"),
    ],
)
def test_condensing_keeps_negations_names_units_and_other_scripts(text, kept):
    assert " ".join(condensed(text).split()) == kept


@given(
    st.lists(st.sampled_from(["The", "the", "theme", "of", "offer", "no", "42", "é", "中"])),
    st.text(" ,(|\n", min_size=1),
)
def test_condensing_drops_function_words_alone(words, gap):
    telling = [word for word in tokens(gap.join(words)) if word not in FUNCTION_WORDS]
    assert tokens(condensed(gap.join(words))) == telling
