import asyncio
import json
import socket
import subprocess
import sys

import httpx
import openai
import pytest

from askdir.agent.testing import calls, fails, says

QUESTION = [{"role": "user", "content": "What is the hotel limit?"}]


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.token) as made:
        yield made


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {server.token}"}, timeout=60) as made:
        yield made


def test_the_openai_sdk_gets_an_answer_with_sources_and_usage(client, model):
    model.script(says("The hotel limit is 150 EUR per night [1]."))
    name = client.models.list().data[0].id
    completion = client.chat.completions.create(model=name, messages=QUESTION)
    assert completion.choices[0].message.content.startswith("The hotel limit is 150 EUR per night [1].")
    assert completion.choices[0].message.content.endswith("[1] policies/travel.md")
    assert completion.choices[0].finish_reason == "stop"
    assert [source["path"] for source in completion.sources] == ["policies/travel.md"]
    assert completion.usage.total_tokens == completion.usage.prompt_tokens + completion.usage.completion_tokens > 0


@pytest.mark.parametrize("options", [{}, {"stream_options": {"include_usage": True}}])
def test_streamed_content_is_the_checked_text_and_not_the_draft(client, model, options):
    draft = "The hotel limit is 175 EUR [1][77]."
    model.script(calls("calculate", {"expression": "1+1"}), says("A false start " * 9, drop=True), says(draft))
    with client.chat.completions.stream(model="askdir", messages=QUESTION, **options) as stream:
        chunks = [event.chunk for event in stream if event.type == "chunk"]
        whole = stream.get_final_completion()
    content = whole.choices[0].message.content
    assert content.startswith("The hotel limit is 175 EUR [1].")
    assert "found in no cited source: 175" in content
    assert "false start" not in content
    assert draft in whole.choices[0].message.reasoning_content
    assert chunks[-1].usage.total_tokens > 0
    assert bool(chunks[-1].choices) != bool(options)
    last = [chunk for chunk in chunks if chunk.choices][-1]
    assert (last.sources[0]["path"], last.calls[0]["outcome"]) == ("policies/travel.md", "ok")


def test_langchain_holds_a_conversation(server, model):
    from langchain_openai import ChatOpenAI

    model.script(says("It is 150 EUR per night [1]."), says("In Paris it is 220 EUR."))
    chat = ChatOpenAI(base_url=f"{server.url}/v1", api_key=server.token, model="askdir")
    first = chat.invoke("What is the hotel limit?")
    parts = chat.stream(
        [("system", "Be brief."), ("user", "What is the hotel limit?"), first, ("user", "And in Paris?")]
    )
    assert "".join(part.text for part in parts).startswith("In Paris it is 220 EUR")
    earlier = [message["content"] for message in model.requests[1]["messages"] if message["role"] == "assistant"]
    assert len(earlier) == 1
    assert "150 EUR per night" in earlier[0]
    assert "[1]" not in earlier[0]


def test_concurrent_conversations_stay_apart(server, model):
    names = [f"client{letter}" for letter in "abcdefgh"]

    def repeat_names(request):
        return says(" ".join(name for name in names if name in json.dumps(request)) + " [1]", delay=0.02)

    async def ask_all():
        async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key=server.token) as client:
            questions = ([{"role": "user", "content": [{"type": "text", "text": f"Hotel limit, {n}?"}]}] for n in names)
            return await asyncio.gather(*(client.chat.completions.create(model="m", messages=q) for q in questions))

    model.script(*[repeat_names] * len(names))
    assert [completion.text for completion in asyncio.run(ask_all())] == [f"{name} [1]" for name in names]


def test_only_allowed_side_effects_run(client, model, effects):
    both = calls("refund_order", {"order_id": "A-17"}) + calls("send_reminder", {"ticket_id": "T-103"})
    model.script(both, says("I sent the reminder."))
    completion = client.chat.completions.create(model="askdir", messages=QUESTION)
    assert [call["outcome"] for call in completion.calls] == ["denied", "ok"]
    assert "--allow refund_order" in completion.calls[0]["result"]
    assert effects() == ["T-103"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_failing_model_is_an_error_that_the_client_does_not_retry(client, model, effects, stream):
    model.script(calls("send_reminder", {"ticket_id": "T-103"}), fails(401))
    with pytest.raises(openai.APIError, match="key"):
        list(client.chat.completions.create(model="askdir", messages=QUESTION, stream=stream))
    assert (len(model.requests), effects()) == (2, ["T-103"])


@pytest.mark.parametrize("stream", [False, True])
def test_work_stops_when_the_client_leaves(server, model, effects, eventually, stream):
    model.script(calls("wait"))
    body = json.dumps({"messages": QUESTION, "stream": stream})
    head = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        connection.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        eventually(lambda: effects() == ["waiting"])
    eventually(lambda: effects() == ["waiting", "stopped"])
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("body", "param"),
    [
        (b"{not json", None),
        (b"[]", None),
        (b"[" * 100_000, None),
        (b"\xff\xfe", None),
        ({}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "messages"),
        ({"messages": [*QUESTION, {"role": "assistant", "content": "Hi"}]}, "messages"),
        ({"messages": [{"role": "boss", "content": "Hi"}]}, "messages.0.role"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages.0.content"),
        ({"messages": [{"role": "user", "content": 5}]}, "messages.0.content"),
        ({"messages": QUESTION, "n": 2}, "n"),
        ({"messages": QUESTION, "tool_choice": "required"}, "tool_choice"),
        ({"messages": QUESTION, "response_format": {"type": "json_object"}}, "response_format.type"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_request_gets_an_openai_shaped_error(http, model, body, param):
    response = http.post("/v1/chat/completions", content=body if isinstance(body, bytes) else json.dumps(body))
    error = response.json()["error"]
    assert (response.status_code, error["type"], error["param"]) == (400, "invalid_request_error", param)
    assert not model.requests


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer größe".encode()}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_token_host_and_origin_are_checked(http, headers, status):
    response = http.get("/page/files", headers=headers)
    assert response.status_code == status
    assert ("travel.md" in response.text) == (status == 200)


def test_without_the_token_only_health_and_the_empty_page_are_served(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert httpx.get(f"{server.url}/health").json() == {"status": "ok"}
    assert "default-src 'none'" in httpx.get(server.url).headers["content-security-policy"]
    for path in ("v1/models", "v1/search", "v1/chat/completions", "page/ask", "page/decide", "page/passage"):
        assert httpx.post(f"{server.url}/{path}", json={}).status_code == 401


@pytest.mark.parametrize("content", [b" " * 1_000_001, iter([b" " * 100_000] * 11)], ids=["sized", "chunked"])
def test_a_large_request_is_refused(http, content):
    response = http.post("/v1/chat/completions", content=content)
    assert (response.status_code, "1,000,000 bytes" in response.json()["error"]["message"]) == (413, True)


def test_search_follows_the_folder(http, office, eventually):
    def best():
        return http.get("/v1/search", params={"query": "narwhal parking permit", "k": 1}).json()["data"][0]["path"]

    (office.folder / "parking.txt").write_text("A narwhal parking permit costs 12 EUR.")
    eventually(lambda: best() == "parking.txt")
    (office.folder / "parking.txt").unlink()
    eventually(lambda: best() != "parking.txt")
    assert http.post("/v1/search", json={"query": "hotel", "path": "nowhere"}).status_code == 400
    assert http.get("/v1/nothing").json()["error"]["type"] == "invalid_request_error"


def test_health_tells_of_a_folder_that_is_gone_until_it_is_back(http, office, eventually):
    away = office.folder.rename(office.folder.with_name("away"))
    try:
        eventually(lambda: http.get("/health").status_code == 503)
    finally:
        away.rename(office.folder)
    eventually(lambda: http.get("/health").status_code == 200)


def test_a_passage_is_shown_only_from_what_is_indexed(http):
    shown = http.post("/page/passage", json={"path": "../tools.py", "text": "import asyncio"}).json()
    assert "refund_order" not in shown["html"]
    assert "no longer holds" in shown["note"]


def test_a_port_in_use_gets_one_line(askdir, office):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = askdir("serve", office.folder, "--port", taken.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "is in use. Choose another with --port" in done.stderr


@pytest.mark.parametrize(("command", "package"), [("serve", "uvicorn"), ("mcp", "mcp")])
def test_a_missing_extra_gets_one_line(office, command, package):
    code = f"import sys; sys.modules[{package!r}] = None; from askdir.app.cli import main; main()"
    arguments = [command, office.folder, *(["--port", "0"] if command == "serve" else [])]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f'pip install "askdir[{command}]"' in done.stderr


def test_an_approval_belongs_to_one_call_of_one_conversation(http, model, effects):
    def decide(conversation, approved):
        body = {"conversation": conversation, "approval": waiting["id"], "approved": approved}
        return http.post("/page/decide", json=body).status_code

    model.script(says("Hello [1]."), calls("refund_order", {"order_id": "A-17"}), says("It was refunded."))
    other = json.loads(http.post("/page/ask", json={"question": "Hello"}).text.split("\n")[0][6:])["id"]
    with http.stream("POST", "/page/ask", json={"question": "Refund A-17"}) as response:
        events = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {"))
        own, waiting = next(events)["id"], next(event for event in events if event["type"] == "approval")
        assert (decide(other, True), decide(own, "no"), effects()) == (404, 400, [])
        assert (decide(own, True), decide(own, True)) == (200, 404)
        assert list(events)[-1]["type"] == "answer"
    assert effects() == ["A-17"]
    assert http.post("/page/ask", json={"question": "Hello", "conversation": "unknown"}).status_code == 404
