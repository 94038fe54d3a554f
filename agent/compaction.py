"""Shortening a history, the least useful parts first, with no model call."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from .history import Step, Turn
from .records import Call, Source

# Characters that are left of a text, from the gentlest cut to the hardest.
LENGTHS = (8000, 4000, 2000, 1000, 500, 200)
_SHORTENED = " [The rest was dropped to save room.]"


def compact(turns: Sequence[Turn], target: int, size: Callable[[Sequence[Turn]], int]) -> list[Turn]:
    """The turns at `target` tokens or under, or as near as can be. The last is the open question."""
    *earlier, current = turns
    cited = {n for turn in turns for n in turn.cited}
    earlier = [_shortened(turn, LENGTHS[-1], cited, steps=len(turn.steps)) for turn in earlier]
    base = size([])
    sizes = [size([turn]) - base for turn in earlier]

    def drop_oldest(*, down_to: int) -> None:
        room = max(down_to, target - size([current]))
        while sizes and sum(sizes) > room:
            del earlier[0], sizes[0]

    def shorten(*, spared: Collection[int], steps: int, passages: bool = False) -> Turn:
        turn = current
        for length in LENGTHS:
            if size([turn]) + sum(sizes) <= target:
                break
            turn = _shortened(current, length, spared, steps=steps, passages=passages)
        return turn

    drop_oldest(down_to=target // 4)
    # The results of the newest step are the only ones that the model has not read yet.
    current = shorten(spared=cited, steps=max(0, len(current.steps) - 1))
    current = shorten(spared=cited, steps=len(current.steps))
    drop_oldest(down_to=0)
    current = shorten(spared=(), steps=len(current.steps), passages=True)
    return [*earlier, current]


def _shortened(turn: Turn, length: int, spared: Collection[int], *, steps: int, passages: bool = False) -> Turn:
    def cut(text: str, room: int) -> str:
        return text if len(text) <= room + len(_SHORTENED) else text[:room] + _SHORTENED

    def sources(given: Sequence[Source], room: int) -> tuple[Source, ...]:
        kept: list[Source] = []
        for source in given:
            if source.n in spared:
                kept.append(source)
            elif room > 0:
                kept.append(replace(source, text=cut(source.text, room)))
                room -= len(source.text)
        return tuple(kept)

    def call(given: Call) -> Call:
        kept = sources(given.sources, length)
        note = given.note if kept == given.sources else "Part of this result was dropped to save room."
        return replace(given, result=cut(given.result, length), sources=kept, note=note)

    used = (Step(step.reply, {id: call(each) for id, each in step.results.items()}) for step in turn.steps[:steps])
    turn = replace(turn, steps=(*used, *turn.steps[steps:]))
    return (
        replace(turn, passages=sources(turn.passages, length * 3), tables=cut(turn.tables, length))
        if passages
        else turn
    )
