import asyncio
import base64
import contextlib
import random
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from llama_index.core.utils import get_tokenizer
from protocol import assert_valid, results

from askdir.agent import tool
from askdir.agent.model import throttle
from askdir.agent.model.tokens import estimate, prompt_tokens
from askdir.agent.testing import Scripted, calls, fails, says
from askdir.storage import AskdirError

OVERFLOW = fails(400, "This model's maximum context length is 4096 tokens.")


@tool(read_only=True)
def page(n: int):
    """A long page."""
    return f"Page {n} begins. " + "filler words " * 400 + f"Page {n} ends."


def endless(request):
    return calls("echo", {"text": f"step {len(request['messages'])}"}) if "tools" in request else says("So far.")


def size(request):
    return prompt_tokens(request["messages"], request.get("tools", ()))


def test_after_six_rounds_one_request_without_tools_answers(endpoint, agent):
    endpoint.default = endless
    answer = agent.ask("Go on")
    assert (answer.status, answer.text, len(answer.calls)) == ("step_limit", "So far.", 6)
    assert "tools" not in endpoint.requests[6] and len(results(endpoint.requests[6])) == 6
    assert_valid(endpoint.requests[6])


def test_calls_in_the_last_reply_do_not_run(endpoint, make, refunds, stream):
    endpoint.script(calls("echo", {"text": "a"}), calls("refund"))
    answer = make(max_rounds=1, stream=stream).ask("Go on")
    assert (answer.status, refunds) == ("step_limit", []) and "max_rounds is 1" in answer.text


def test_a_model_that_repeats_itself_is_told_and_then_stopped(endpoint, agent):
    endpoint.default = lambda request: calls("echo", {"text": "same"}) if "tools" in request else says("Stuck.")
    answer = agent.ask("Go on")
    assert (answer.status, len(answer.calls)) == ("step_limit", 3) and "repeating" in answer.reason
    assert "made this call before" in results(endpoint.requests[2])[1]


def test_polling_a_result_that_changes_is_no_repeat(endpoint, make):
    @tool(read_only=True)
    def progress():
        """How far the job is."""
        return len(endpoint.requests)

    endpoint.script(*[calls("progress")] * 5, says("Finished."))
    assert make(progress).ask("Wait for it").status == "answered"


def test_the_question_limit_is_not_crossed(endpoint, make, stream):
    endpoint.default = endless
    answer = make(max_question_tokens=4000, stream=stream).ask("Go on")
    assert answer.status == "budget_limit" and "max_question_tokens is 4,000" in answer.text
    assert answer.calls and answer.usage.tokens <= 4000


def test_the_endpoints_own_count_corrects_the_estimate(endpoint, make, stream):
    endpoint.default = calls("echo", {"text": "a"}, usage={"prompt_tokens": 6000, "completion_tokens": 10})
    answer = make(max_question_tokens=10_000, stream=stream).ask("Go on")
    assert (answer.status, answer.usage.tokens, answer.usage.estimated) == ("budget_limit", 6010, False)


def test_the_conversation_limit_holds_until_reset(endpoint, make):
    endpoint.default = says("Hello.")
    agent = make(max_conversation_tokens=4000)
    statuses = [agent.ask("Hi").status for _ in range(6)]
    assert (statuses[0], statuses[-1]) == ("answered", "budget_limit") and agent.usage.tokens <= 4000
    agent.reset()
    assert agent.ask("Hi").status == "answered"


def test_concurrent_questions_do_not_cross_the_cost_limit_together(endpoint, make):
    endpoint.default = says("Hello.", delay=0.01, usage={"prompt_tokens": 500, "completion_tokens": 1000})
    agent = make(max_cost=0.05, input_price=1, output_price=10)

    async def many():
        return await asyncio.gather(*(agent.aask("Hi") for _ in range(8)))

    assert {answer.status for answer in asyncio.run(many())} == {"answered", "budget_limit"}
    assert 0 < agent.usage.cost_usd <= 0.05


def test_a_cost_limit_needs_prices(make):
    with pytest.raises(AskdirError, match="input_price"):
        make(max_cost=1)
    with pytest.raises(AskdirError, match="max_round is not a setting"):
        make(max_round=1)


def test_cost_comes_from_prices_or_the_provider_or_is_null(endpoint, make, stream):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1200}
    plain, header = says("Hello.", usage=usage), {"x-litellm-response-cost": "0.25"}
    endpoint.script(plain, plain, says("Hello.", usage=usage | {"cost": 0.5}), says("Hello.", headers=header))
    agents = [make(input_price=2, output_price=10, stream=stream), *[make(stream=stream)] * 3]
    assert [agent.ask("Hi").usage.cost_usd for agent in agents] == [0.004, None, 0.5, 0.25]


def test_without_a_usage_block_tokens_are_estimated_and_said_to_be(endpoint, agent):
    endpoint.script(says("Hello there.", usage=False))
    usage = agent.ask("Hi").usage
    assert usage.prompt_tokens > 200 and usage.completion_tokens > 0 and "estimated" in str(usage)


def test_agents_share_one_throttle_that_counts_retries(endpoint, make, monkeypatch):
    monkeypatch.setattr(throttle, "WINDOW", 0.5)
    endpoint.script(fails(500), fails(429))
    endpoint.default = says("Hello.")

    async def many():
        await asyncio.gather(*(make(rpm=2).aask("Hi") for _ in range(3)))

    start = time.monotonic()
    asyncio.run(many())
    # Five requests at two a window need a third window.
    assert len(endpoint.requests) == 5 and time.monotonic() - start >= 1


def test_a_request_that_is_slow_to_arrive_keeps_its_place_in_the_window(monkeypatch):
    monkeypatch.setattr(throttle, "WINDOW", 0.1)
    arrivals = []

    async def send(travel):
        async with throttle.turn("a slow line", 1, print):
            await asyncio.sleep(travel)
            arrivals.append(time.monotonic())

    async def both():
        await asyncio.gather(send(0.15), send(0))

    asyncio.run(both())
    assert arrivals[1] - arrivals[0] >= 0.1


def test_compaction_drops_used_output_and_keeps_cited_evidence(endpoint, make, stream):
    agent = make(page, context_window=10_000, stream=stream)
    endpoint.script(says("The hotel limit is 150 EUR a night [1]."))
    endpoint.script(*(calls("page", {"n": n}) for n in range(6)), says("Read."))
    agent.ask("What is the hotel limit?"), agent.ask("Read all pages")
    last = endpoint.requests[-1]
    assert max(map(size, endpoint.requests)) <= 7500
    assert "Trains are booked" in last["messages"][1]["content"]
    assert "Page 0 ends" not in results(last)[0] and "Page 5 ends" in results(last)[5]
    assert_valid(last)


def test_old_turns_go_first(endpoint, make):
    endpoint.default = says("Words " * 300)
    agent = make(compact_at=3000)
    for turn in range(10):
        agent.ask(f"Say turn{turn}")
    assert max(map(size, endpoint.requests)) <= 3000
    assert "turn0" not in str(endpoint.requests[-1]) and "turn8" in str(endpoint.requests[-1])


@pytest.mark.parametrize(
    "overflow",
    [
        OVERFLOW,
        Scripted(status=500, body={"error": {"message": "too long", "type": "exceed_context_size_error"}}),
        fails(400, "The input token count (9000) exceeds the maximum number of tokens allowed (8000)."),
    ],
)
def test_an_overflow_compacts_and_tries_again(endpoint, make, stream, overflow):
    endpoint.script(calls("page", {"n": 1}), calls("page", {"n": 2}), overflow, says("Read."))
    assert make(page, stream=stream).ask("Read").status == "answered"
    assert size(endpoint.requests[3]) < 0.75 * size(endpoint.requests[2])


def test_an_overflow_that_stays_names_the_setting(endpoint, agent):
    endpoint.default = OVERFLOW
    with pytest.raises(AskdirError, match="context_window"):
        agent.ask("Hi")


def test_a_question_longer_than_the_window_is_not_sent(endpoint, make):
    with pytest.raises(AskdirError, match="context_window is 1,000"):
        make(context_window=1000).ask("word " * 2000)
    assert endpoint.requests == []


@pytest.mark.parametrize(
    "text",
    [
        "Hotels are booked through the travel desk, and the limit is 150 EUR a night.",
        "| 2025-03-04 | 124.60 | 17 |\n" * 9,
        "上海办公室的酒店住宿标准为每晚六百元。",
        "서울 사무소의 숙박비 한도는 하루에 십오만 원입니다.",
        base64.b64encode(random.Random(0).randbytes(900)).decode(),
        random.Random(0).randbytes(900).hex(),
    ],
    ids=["prose", "table", "Chinese", "Korean", "base64", "hex"],
)
def test_the_estimate_errs_high_but_not_wildly(text):
    assert 1 <= estimate(text) / len(get_tokenizer()(text)) < 1.8


MOVES = [
    *(says("It is 150 EUR [1]."), says(""), says("Cut", finish="length"), says("Half a reply " * 5, drop=True)),
    *(fails(500), fails(401), OVERFLOW, calls("", "{}"), calls("echo", '{"te', finish="length")),
    calls("page", {"n": 1}, id="same") + calls("page", {"n": 2}, id="same"),
    calls("refund", {"order": "A"}, id="") + calls("nothing") + calls("echo", "[1"),
    calls("search_documents", {"query": "revenue"}),
]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(MOVES), min_size=4, max_size=14), st.integers(500, 4000), st.booleans(), st.data())
def test_any_mix_of_faults_and_compaction_leaves_a_valid_history(endpoint, make, moves, limit, streamed, data):
    moves = list(moves)
    endpoint.requests.clear()
    endpoint.default = lambda request: moves.pop() if moves else says("Done.")
    agent = make(page, compact_at=limit, max_rounds=3, max_retries=1, stream=streamed)
    for interrupt in data.draw(st.lists(st.integers(1, 20), min_size=3, max_size=3)):
        with contextlib.suppress(AskdirError), contextlib.closing(agent.stream("What is the hotel limit?")) as events:
            list(zip(range(interrupt), events, strict=False))
    moves.clear()
    assert agent.ask("Thanks").text == "Done."
    for request in endpoint.requests:
        assert_valid(request)
