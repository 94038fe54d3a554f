"""What a strict server demands of a request."""

import json

FIELDS = {"model", "messages", "temperature", "max_tokens", "stream", "stream_options", "tools", "tool_choice"}
KEYS = {"role", "content", "tool_calls", "tool_call_id"}


def assert_valid(request):
    assert request.keys() <= FIELDS
    assert None not in request.values() and request.get("tools") != []
    assert request["stream"] or "stream_options" not in request
    assert_valid_history(request["messages"])


def assert_valid_history(messages):
    assert [message["role"] for message in messages[:2]] == ["system", "user"]
    waiting, seen, before = [], set(), "system"
    for message in messages[1:]:
        assert message.keys() <= KEYS
        assert message["content"] or message.get("tool_calls")
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert not waiting
            assert before in (("system", "assistant") if message["role"] == "user" else ("user", "tool"))
        for call in message.get("tool_calls", ()):
            assert call["id"] and call["id"] not in seen and call["function"]["name"]
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            seen.add(call["id"])
            waiting.append(call["id"])
        before = message["role"]
    assert not waiting and before != "assistant"


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]
