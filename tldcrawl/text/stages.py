"""Takes several pages through the same stages of work together.

A stage's code and tables are then still in the processor's cache from the page before, which saves a tenth of the time.
The work on one page is a generator that yields between its stages and returns its result. A stage that is mostly NumPy
is done `jointly`, in one call for all the pages.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(slots=True)
class _Call:
    """One work's part in a joint step."""

    step: Callable[[Sequence[Any]], Sequence[Any]]
    item: Any
    result: Any = None
    is_done: bool = False


Staged = Generator[_Call | None, None, Result]


def jointly(step: Callable[[Sequence[Item]], Sequence[Result]], item: Item) -> Staged[Result]:
    """The result for `item`, from one call of `step` with the items of all the works that have come to it.

    If that call raises, each work calls `step` with its own item, so that only the one at fault fails.
    """
    yield (call := _Call(step, item))
    result: Result = call.result if call.is_done else step([item])[0]
    return result


def run_together(works: Iterable[Staged[Result]]) -> list[Result]:
    """The results, in order. A work has its first stage before the next is asked for, so `works` can watch a clock."""
    results: dict[int, Result] = {}
    waiting: defaultdict[object, list[_Call]] = defaultdict(list)

    def goes_on(number: int, work: Staged[Result]) -> bool:
        try:
            if call := next(work):
                waiting[call.step].append(call)
        except StopIteration as end:
            results[number] = end.value
        return number not in results

    under_way: Iterable[tuple[int, Staged[Result]]] = enumerate(works)
    while under_way := [(number, work) for number, work in under_way if goes_on(number, work)]:
        while waiting:
            _answer(waiting.popitem()[1])
    return [results[number] for number in range(len(results))]


def run_alone(work: Staged[Result]) -> Result:
    return run_together([work])[0]


def _answer(calls: list[_Call]) -> None:
    try:
        results = calls[0].step([call.item for call in calls])
    except Exception:  # it is raised again in the work that caused it
        return
    for call, result in zip(calls, results, strict=True):
        call.result, call.is_done = result, True
