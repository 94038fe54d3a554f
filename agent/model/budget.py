"""Limits on tokens and money. A request's worst case is set aside before it is sent."""

import math
import threading
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from ...storage import AskdirError, Settings
from ..records import Usage
from .replies import Assembly
from .tokens import estimate


class OverBudget(AskdirError):
    """A request that could cross a limit, and was not sent."""


class Budget:
    """What one question or one conversation has spent, and may still spend."""

    def __init__(self, scope: str, max_tokens: int, max_cost: float | None = None) -> None:
        self.scope, self.max_tokens, self.max_cost = scope, max_tokens, max_cost
        self.usage = Usage()
        self._pending: list[Usage] = []
        self._lock = threading.Lock()

    @contextmanager
    def reserved(self, worst: Usage) -> Generator[None]:
        """Hold `worst` while a request is under way, so that concurrent ones cannot cross the limit together."""
        with self._lock:
            total = sum(self._pending, self.usage + worst)
            start = f"The next request could take this {self.scope} to"
            if total.tokens > self.max_tokens:
                raise OverBudget(f"{start} {total.tokens:,} tokens; max_{self.scope}_tokens is {self.max_tokens:,}.")
            if self.max_cost is not None and (total.cost_usd or 0) > self.max_cost:
                raise OverBudget(f"{start} ${total.cost_usd:.4f}; max_cost is ${self.max_cost:g}.")
            self._pending.append(worst)
        try:
            yield
        finally:
            with self._lock:
                self._pending.remove(worst)

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage


def conversation_budget(settings: Settings) -> Budget:
    if settings.max_cost is not None and price(settings, 0, 0) is None:
        raise AskdirError("max_cost needs prices. Set input_price and output_price, in dollars per million tokens.")
    return Budget("conversation", settings.max_conversation_tokens, settings.max_cost)


def price(settings: Settings, prompt: int, completion: int) -> float | None:
    if settings.input_price is None or settings.output_price is None:
        return None
    return (prompt * settings.input_price + completion * settings.output_price) / 1e6


def counted(settings: Settings, received: Assembly, guessed_prompt: int) -> Usage:
    """What one request spent: by its usage block, or by estimate where there is none."""
    block = received.usage
    if prompt := int(_number(block.get("prompt_tokens")) or 0):
        # Gemini counts thinking in the total alone, and bills it as output.
        total = _number(block.get("total_tokens")) or 0
        completion = int(max(_number(block.get("completion_tokens")) or 0, total - prompt))
        estimated = False
    else:
        calls = [call.name + call.arguments for call in received.calls]
        completion = estimate("".join([received.text, *calls, *map(str, received.fields.values())]))
        if not completion and not received.finish:
            return Usage(requests=1)
        prompt, estimated = guessed_prompt, True
    # The last three are OpenRouter's, DeepInfra's and LiteLLM's.
    header = received.extra.get("headers", {}).get("x-litellm-response-cost")
    costs = map(_number, (price(settings, prompt, completion), block.get("cost"), block.get("estimated_cost"), header))
    return Usage(1, prompt, completion, next((cost for cost in costs if cost is not None), None), estimated)


def _number(value: Any) -> float | None:
    try:
        return number if 0 <= (number := float(value)) < math.inf else None
    except (TypeError, ValueError):
        return None
