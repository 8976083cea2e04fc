"""Runs one kind of costly work for several pages together, on the event loop. `text/stages.py` says why."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Generic, TypeVar

Item = TypeVar("Item")

_LONGEST_INTAKE_SECONDS = 0.15  # sockets and signals wait for so long, and then for the batch to be finished
_PAUSE_SECONDS = 0.002  # after a full batch, for them


class Batched(Generic[Item]):
    """`await batched(item)` calls `step` with that item and the others that wait. No item waits for others to come.

    `step` gets an iterator, which ends early when the items take long, and it may itself stop after any item. If it
    raises, it is called again for each item alone, so that only the item at fault fails.
    """

    def __init__(self, step: Callable[[Iterator[Item]], None]) -> None:
        self._step = step
        self._waiting: deque[tuple[Item, asyncio.Future[None]]] = deque()

    async def __call__(self, item: Item) -> None:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting.append((item, done := loop.create_future()))
        await done

    def _run(self) -> None:
        taken: list[tuple[Item, asyncio.Future[None]]] = []

        def intake(end: float) -> Iterator[Item]:
            while self._waiting and monotonic() < end:
                item, done = self._waiting.popleft()
                if not done.cancelled():
                    taken.append((item, done))
                    yield item

        try:
            self._step(intake(monotonic() + _LONGEST_INTAKE_SECONDS))
        except Exception:
            for item, done in taken:
                self._run_alone(item, done)
        else:
            for _, done in taken:
                done.set_result(None)
        if self._waiting:
            asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._run)

    def _run_alone(self, item: Item, done: asyncio.Future[None]) -> None:
        try:
            done.set_result(self._step(iter([item])))
        except Exception as error:
            done.set_exception(error)
