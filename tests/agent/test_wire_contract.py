import json
import socket
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protocol import assert_valid

from askdir.agent import Agent, Retract, Text, extract
from askdir.agent.model.replies import Assembly
from askdir.agent.testing import Scripted, calls, fails, says
from askdir.storage import AskdirError

A, B = '{"text": "a"}', '{"text": "b"}'
TEXT = st.text('a{}":,\\ é한😀', max_size=6)


def chunk(*fragments, finish=None):
    return {"choices": [{"delta": {"tool_calls": list(fragments)}, "finish_reason": finish}]}


def part(arguments, name=None, **others):
    return {"function": {"name": name, "arguments": arguments}, **others}


STREAMS = {
    "interleaved": [
        chunk(part(A[:4], "echo", index=0, id="x")),
        chunk(part(B[:9], "echo", index=1, id="y")),
        chunk(part(A[4:], index=0)),
        chunk(part(B[9:], index=1)),
    ],
    "no index": [chunk(part(A[:4], "echo", id="x")), chunk(part(A[4:])), chunk(part(B, "echo", id="y"))],
    "no index or id": [chunk(part(A, "echo")), chunk(part(B[:3], "echo")), chunk(part(B[3:]))],
    "index always 0": [chunk(part(A, "echo", index=0, id="x")), chunk(part(B, "echo", index=0, id="y"))],
    "one id for both": [chunk(part(A, "echo", index=0, id="x")), chunk(part(B, "echo", index=1, id="x"))],
    "both in one chunk": [chunk(part(A, "echo", index=0), part(B, "echo", index=1))],
    "objects": [chunk(part({"text": "a"}, "echo", index=0)), chunk(part({"text": "b"}, "echo", index=1))],
    "name in every fragment": [
        chunk(part(piece, "echo", index=index, id=f"id{index}"))
        for index, text in enumerate([A, B])
        for piece in ("", text[:5], text[5:], "")
    ],
    "name in pieces": [chunk(part("", "ec", index=0)), chunk(part(A, "ho", index=0), part(B, "echo", index=1))],
}


@pytest.mark.parametrize("kind", STREAMS)
def test_streamed_calls_are_gathered(endpoint, make, kind):
    endpoint.script(Scripted(chunks=[{"choices": []}, *STREAMS[kind], chunk(finish="stop")]), says("Both."))
    assert [call.result for call in make().ask("Echo").calls] == ["a", "b"]
    assert_valid(endpoint.requests[1])


@pytest.mark.parametrize("ids", [[{}, {}], [{"id": ""}, {"id": ""}], [{"id": "x"}, {"id": "x"}]])
def test_missing_and_repeated_ids_object_arguments_and_finish_stop(endpoint, agent, ids):
    pair = (part({"text": "a"}, "echo", **ids[0]), part(B, "echo", **ids[1]))
    endpoint.script(*[Scripted(tool_calls=pair, finish="stop")] * 2, says("Twice."))
    assert [call.result for call in agent.ask("Echo").calls] == ["a", "b", "a", "b"]
    assert_valid(endpoint.requests[2])


@given(
    st.lists(st.tuples(st.sampled_from(["f", "g"]), st.dictionaries(TEXT, TEXT | st.just({}), max_size=3)), max_size=4),
    st.sampled_from(["interleaved", "no index", "index 0"]),
    st.sampled_from(["own", "same", "none"]),
    st.randoms(use_true_random=False),
)
def test_any_split_of_a_stream_gives_the_same_calls(wanted, indexing, ids, random):
    queues = []
    for at, (name, arguments) in enumerate(wanted):
        text = json.dumps(arguments)
        cuts = sorted(random.choices(range(len(text) + 1), k=random.randint(0, 6)))
        first, *rest = (text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))
        index = {"interleaved": {"index": at}, "no index": {}, "index 0": {"index": 0}}[indexing]
        id = {"own": {"id": f"id{at}"}, "same": {"id": "id"}, "none": {}}[ids]
        queues.append([part(first, name, **index, **id), *(part(piece, **index) for piece in rest)])
    fragments = []
    while any(queues):
        left = [queue for queue in queues if queue]
        fragments.append((random.choice(left) if indexing == "interleaved" else left[0]).pop(0))
    received = Assembly()
    while fragments:
        size = random.randint(0, 3)
        received.add(chunk(*fragments[:size]))
        del fragments[:size]
    assert [(call.name, json.loads(call.arguments)) for call in received.reply().calls] == wanted


@pytest.mark.parametrize(
    "fault",
    [
        fails(429),
        fails(429, "You exceeded your current quota. Please retry in 2s."),
        fails(500),
        Scripted(status=502, body="<html>Bad gateway</html>"),
        fails(200, "Overloaded"),
        Scripted(chunks=[chunk(part("{}", "refund", index=0)), {"error": {"message": "Overloaded", "code": 503}}]),
        calls("refund", {"order": "A-1"}, drop=True),
        says("Half", finish="abort"),
        says(""),
        Scripted(body={"choices": []}),
        Scripted(body="not JSON"),
    ],
)
def test_a_passing_fault_is_retried_and_runs_nothing(endpoint, agent, refunds, fault):
    endpoint.script(fault, says("Hello."))
    answer = agent.ask("Hi")
    assert (answer.text, answer.usage.requests, refunds) == ("Hello.", 2, [])
    assert endpoint.requests[0] == endpoint.requests[1]


@pytest.mark.parametrize("label", ["text/event-stream", "application/json", "text/plain", "text/html"])
def test_a_reply_is_read_by_its_content_whatever_its_label(endpoint, agent, label):
    headers = {"Content-Type": label}
    streamed = Scripted(chunks=[chunk(part(A, "echo", index=0), finish="stop")], headers=headers)
    whole = Scripted(body={"choices": [{"message": {"content": "Hello."}}]}, headers=headers)
    endpoint.script(streamed, whole, fails(200, "Invalid API key", headers=headers))
    answer = agent.ask("Hi")
    assert (answer.calls[0].result, answer.text, answer.usage.requests) == ("a", "Hello.", 2)
    with pytest.raises(AskdirError, match="ASKDIR_API_KEY"):
        agent.ask("Hi")


@pytest.mark.parametrize("deltas", [[None], [{"role": "assistant", "content": ""}], [{"content": "Hello."}, {}]])
def test_a_message_beside_a_delta_counts_once(endpoint, make, deltas):
    choices = [{"delta": delta, "message": {"content": "Hello."}} for delta in deltas]
    endpoint.script(Scripted(chunks=[{"choices": [choice]} for choice in choices]))
    assert make().ask("Hi").text == "Hello."


def llama_cpp(request):
    reply = calls("record", {"city": "Oslo"}) if request["tool_choice"] == "required" else says("It is Oslo.")
    return replace(reply, headers={"Server": "llama.cpp"})


def lm_studio(request):
    refusal = fails(400, "Invalid tool_choice type: 'object'. Supported string values: none, auto, required")
    return calls("record", {"city": "Oslo"}) if request["tool_choice"] == "required" else refusal


def no_choice(request):
    refusal = fails(400, "This model does not support this tool_choice")
    return refusal if "tool_choice" in request else calls("record", {"city": "Oslo"})


@pytest.mark.parametrize("server", [llama_cpp, lm_studio, no_choice])
def test_extraction_works_where_tool_choice_takes_no_name(endpoint, server):
    endpoint.default = server
    schema = {"properties": {"city": {"type": "string"}}}
    assert extract("I live in Oslo.", schema, base_url=endpoint.url) == {"city": "Oslo"}
    assert endpoint.requests[0]["tool_choice"]["function"] == {"name": "record"}


def test_words_of_a_stream_that_ended_early_are_taken_back(endpoint, make):
    endpoint.script(says("Wrong words. " * 9, drop=True), says("Hello."))
    events = list(make().stream("Hi"))
    assert isinstance(events[0], Text) and events[-3:-1] == [Retract(), Text("Hello.")]


def test_there_is_one_layer_of_retries_and_the_conversation_survives(endpoint, agent):
    endpoint.script(*[fails(500, "Broken")] * 7, says("Hello."))
    with pytest.raises(AskdirError, match="500: Broken"):
        agent.ask("Hi")
    assert len(endpoint.requests) == 7 and agent.ask("Hi again").text == "Hello."
    assert_valid(endpoint.requests[-1])


def test_retry_after_is_honoured_unless_it_is_endless(endpoint, agent):
    endpoint.script(fails(429, headers={"Retry-After": "0.3"}), says("Hello."))
    start = time.monotonic()
    agent.ask("Hi")
    assert time.monotonic() - start >= 0.3
    endpoint.script(fails(503, headers={"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"}))
    with pytest.raises(AskdirError, match="asks for a wait"):
        agent.ask("Hi")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (fails(401, "Incorrect API key provided"), "ASKDIR_API_KEY"),
        (Scripted(status=400, body='[{"error": {"message": "Please pass a valid API key"}}]'), "ASKDIR_API_KEY"),
        (fails(200, "Invalid API key"), "ASKDIR_API_KEY"),
        (fails(429, "Check your plan", code="insufficient_quota"), "quota"),
        (fails(402, "Insufficient Balance"), "quota"),
        (fails(404, "No model auto"), "Check model"),
        (fails(400, "Bad tools"), "400: Bad tools"),
        (fails(307, headers={"Location": "/elsewhere"}), "redirects"),
        (Scripted(body="<p>Hi", headers={"Content-Type": "text/html"}), "web page"),
    ],
)
def test_a_lasting_fault_is_not_retried(endpoint, agent, fault, message):
    endpoint.script(fault)
    with pytest.raises(AskdirError, match=message):
        agent.ask("Hi")
    assert len(endpoint.requests) == 1


def test_an_unreachable_or_malformed_endpoint_is_named(index):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(AskdirError, match=f"Cannot connect to http://{address} .* base_url"):
            Agent(index, base_url=f"http://me:secret@{address}?key=secret").ask("Hi")
    with pytest.raises(AskdirError, match="base_url must be like"):
        Agent(index, base_url=address)


def test_a_silent_endpoint_times_out(endpoint, make, stream):
    endpoint.default = says("Late", delay=1)
    with pytest.raises(AskdirError, match="request_timeout"):
        make(request_timeout=0.05, stream=stream).ask("Hi")


def test_replies_that_stay_empty_are_incomplete(endpoint, agent):
    endpoint.default = says("")
    answer = agent.ask("Hi")
    assert (answer.status, answer.usage.requests) == ("incomplete", 3) and "empty" in answer.text


def test_a_cut_off_answer_is_asked_for_again_up_to_the_ceiling(endpoint, agent):
    endpoint.script(says("Hel", finish="length"), says("Hello."), *[says("Hel", finish="length")] * 3)
    assert agent.ask("Hi").text == "Hello."
    answer = agent.ask("Hi")
    assert [request["max_tokens"] for request in endpoint.requests] == [1024, 4096, 1024, 4096, 16_000]
    assert (answer.status, answer.text) == ("incomplete", "Hel") and "max_tokens_ceiling" in answer.reason


def test_a_model_with_a_lower_ceiling_keeps_what_it_wrote(endpoint, agent):
    endpoint.script(says("Hel", finish="length"), fails(400, "max_tokens is too large"))
    answer = agent.ask("Hi")
    assert (answer.status, answer.text) == ("incomplete", "Hel")


def test_reasoning_and_signatures_go_back_and_other_fields_do_not(endpoint, agent):
    signature = {"google": {"thought_signature": "c2ln"}}
    fields = {"reasoning_content": "Think.", "annotations": [], "refusal": None}
    signed = Scripted(tool_calls=(part(A, "echo", id="x", extra_content=signature),), fields=fields)
    endpoint.script(signed, calls("echo", B), says("Done.", fields={"reasoning_content": "So."}), says("Bye."))
    agent.ask("Echo"), agent.ask("Thanks")
    first, second, last = (message for message in endpoint.requests[3]["messages"] if message["role"] == "assistant")
    assert first.keys() == {"role", "content", "tool_calls", "reasoning_content"}
    assert first["tool_calls"][0]["extra_content"] == signature
    assert [message["reasoning_content"] for message in (first, second, last)] == ["Think.", "", "So."]


def test_thoughts_in_the_content_are_no_part_of_the_answer(endpoint, agent):
    endpoint.script(says("<think>Perhaps 77?</think>\n\nHello."))
    assert agent.ask("Hi").text == "Hello."


def test_streamed_reasoning_is_joined():
    received = Assembly()
    for text, signature in (("Thi", None), ("nk.", "c2ln")):
        block = {"type": "reasoning.text", "index": 0, "text": text, "signature": signature}
        received.add({"choices": [{"delta": {"reasoning": text, "reasoning_details": [block]}}]})
    assert received.fields == {"reasoning": "Think.", "reasoning_details": [block | {"text": "Think."}]}


def test_optional_fields_that_a_server_refuses_are_not_sent_again(endpoint, agent):
    refusals = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0.2 with this model.",
        "stream_options": "Unrecognized request argument supplied: stream_options",
    }
    endpoint.default = lambda body: next((fails(400, refusals[key]) for key in refusals if key in body), says("Hello."))
    assert agent.ask("Hi").text == "Hello." and agent.ask("Hi").usage.requests == 1
    assert endpoint.requests[-1]["max_completion_tokens"] == 1024


def test_the_request_is_as_configured_and_takes_nothing_of_openais(index, endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_API_BASE"):
        monkeypatch.setenv(name, "leaked")
    endpoint.default = says("Line\u2028separators\x85stay.")
    assert Agent(index, base_url=endpoint.url + "/").ask("Hi").text == "Line\u2028separators\x85stay."
    Agent(index, base_url=endpoint.url, model="o1-pro", api_key="sk-mine\n").ask("Hi")
    assert "leaked" not in str(endpoint.headers) and endpoint.headers[1]["authorization"] == "Bearer sk-mine"
    assert [(body["model"], body["temperature"]) for body in endpoint.requests] == [("auto", 0.2), ("o1-pro", 0.2)]
    assert_valid(endpoint.requests[0])
