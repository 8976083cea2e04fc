"""Counts and times for people to read, and the progress of long work on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TypeVar

_Item = TypeVar("_Item")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def timestamp(unix_seconds: float) -> str:
    return datetime.fromtimestamp(min(unix_seconds, 2**37), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Progress:
    """A count that is shown every few seconds. Work that ends quickly prints nothing."""

    def __init__(self, label: str, total: int | None = None, every_seconds: float = 3.0) -> None:
        self.label, self.total, self.done = label, total, 0
        self._every_seconds = every_seconds
        self._shown = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        if (now := time.monotonic()) - self._shown >= self._every_seconds:
            self._shown = now
            share = f" of {self.total:,} ({self.done / self.total:.0%})" if self.total else ""
            print(f"{self.label}: {self.done:,}{share}", file=sys.stderr, flush=True)


def tracked(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    """The items, with their count shown as progress."""
    progress = Progress(label, total)
    for item in items:
        yield item
        progress.advance()
