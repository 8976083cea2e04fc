"""Runs one function over many items, in local processes or on a Dask cluster."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

from tldcrawl.heap import collect_seldom
from tldcrawl.progress import tracked

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(ABC):
    """The interface of a worker pool. Use it in a `with` block, whose end stops whatever still runs.

    The function must be importable by name (or a `functools.partial` of one), and items and results must pickle. An
    item whose worker dies is run again, so a function may run twice: it should write its files under temporary names
    and rename them. An exception that it raises is raised again in the caller.
    """

    workers: int

    @abstractmethod
    def run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        """Each item's index and result, as soon as it is ready."""

    @abstractmethod
    def close(self) -> None: ...

    def completed(
        self, function: Callable[[Item], Result], items: Iterable[Item], label: str
    ) -> Iterator[tuple[int, Result]]:
        """`run`, with progress shown under the label."""
        listed = list(items)
        return tracked(self.run(function, listed), label, len(listed))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], label: str) -> list[Result]:
        """The results in the order of the items, with progress under the label."""
        results = dict(self.completed(function, items, label))
        return [results[index] for index in range(len(results))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class InProcess(Executor):
    """Runs the items in the caller's process, for a single worker."""

    workers = 1

    def run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        collect_seldom()
        return enumerate(map(function, items))

    def close(self) -> None:
        """Nothing runs between calls."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
