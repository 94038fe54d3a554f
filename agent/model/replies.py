"""A reply put together from a stream's chunks or from one body, in the dialects that servers speak."""

import json
from dataclasses import dataclass, field
from typing import Any, cast

from ..records import Json, Proposal, Reply
from ..schemas import is_object

# Servers want these back: DeepSeek, vLLM, llama.cpp and Ollama their reasoning, Gemini and OpenRouter their
# signatures. Anything else, such as `refusal` or `annotations`, a strict server would refuse.
RETURNED_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_READ = {"index", "delta", "message", "finish_reason", "role", "content", "tool_calls", *RETURNED_FIELDS}


@dataclass
class _Fragments:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    fields: Json = field(default_factory=Json)


@dataclass
class Assembly:
    """What has arrived of one reply. `extra` holds the response's other fields as given."""

    text: str = ""
    finish: str | None = None
    usage: Json = field(default_factory=Json)
    fields: Json = field(default_factory=Json)
    extra: Json = field(default_factory=Json)
    calls: list[_Fragments] = field(default_factory=list[_Fragments])

    def add(self, chunk: Json) -> str:
        """Take in a chunk or a whole body, and return its text."""
        self.usage |= chunk.get("usage") or {}
        self.extra |= {key: value for key, value in chunk.items() if key not in ("choices", "usage")}
        choice: Json = (chunk.get("choices") or [Json()])[0]
        self.finish = choice.get("finish_reason") or self.finish
        # Some servers send both keys, one of them empty, or repeat the whole message in a stream's last chunk.
        streamed = "delta" in choice and (self.text or self.calls or _says(choice["delta"] or {}))
        whole = "message" in choice and not streamed
        message: Json = choice.get("message" if whole else "delta") or {}
        if others := {key: value for key, value in (choice | message).items() if value and key not in _READ}:
            self.extra["choice"] = self.extra.get("choice", {}) | others
        for position, fragment in enumerate(cast(list[Json], message.get("tool_calls") or [])):
            self._add_fragment(fragment | {"index": position} if whole else fragment)
        for key in RETURNED_FIELDS:
            if message.get(key) is not None:
                self.fields[key] = _joined(self.fields.get(key), message[key])
        content: Any = message.get("content") or message.get("refusal") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        self.text += text
        return text

    def reply(self) -> Reply:
        """The reply, once nothing more can arrive."""
        ordered = sorted(self.calls, key=lambda call: call.index or 0)
        calls = [
            Proposal(call.name, call.arguments, call.id, call.fields)
            for before, call in zip([None, *ordered], ordered, strict=False)
            if call.arguments.strip() or (call.name and not (before and _echoes(call, before)))
        ]
        return Reply(self.text, tuple(calls), self.finish or "stop", self.fields)

    def _add_fragment(self, fragment: Json) -> None:
        function: Json = fragment.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        index = fragment.get("index")
        call = self._owner(None if index is None else int(index), str(fragment.get("id") or ""), name)
        call.id = call.id or str(fragment.get("id") or "")
        # A name comes whole, in pieces, or again with each fragment.
        call.name += "" if name == call.name else name
        call.arguments += (
            arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
        )
        if fragment.get("extra_content"):
            call.fields["extra_content"] = fragment["extra_content"]

    def _owner(self, index: int | None, id: str, name: str) -> _Fragments:
        """The call that a fragment continues, or a new one. Gemini sends no index; Ollama has sent 0 for all."""
        near = [call for call in self.calls if index is None or call.index == index]
        last = ([call for call in near if id and call.id == id] or near or [None])[-1]
        if last and name and last.name:
            other = (id and last.id and id != last.id) or (index is None and name != last.name)
            if other or (last.arguments.rstrip().endswith("}") and is_object(last.arguments)):
                last = None
        if last is None:
            self.calls.append(last := _Fragments(index))
        return last


def _says(message: Json) -> bool:
    return any(message.get(key) for key in ("content", "tool_calls", *RETURNED_FIELDS))


def _echoes(call: _Fragments, before: _Fragments) -> bool:
    """Whether a fragment without arguments only named the finished call once more."""
    return (call.index, call.name) == (before.index, before.name) and call.id in ("", before.id)


def _joined(before: Any, more: Any) -> Any:
    if isinstance(before, str) and isinstance(more, str):
        return before + more
    if not (isinstance(before, list) and isinstance(more, list)):
        return more
    blocks = cast(list[Json], before)
    for block in cast(list[Json], more):
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(block.get("type", ""))
        if key and blocks and all(blocks[-1].get(same) == block.get(same) for same in ("type", "index")):
            text = (blocks[-1].get(key) or "") + (block.get(key) or "")
            blocks[-1] |= {name: value for name, value in block.items() if value} | {key: text}
        else:
            blocks.append(block)
    return blocks
