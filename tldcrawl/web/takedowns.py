"""The lists of forgotten pages, as they are at this moment."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from tldcrawl.archive.takedowns import TAKEDOWNS_FILE, Takedowns, read_takedowns


class TakedownWatcher:
    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._known: tuple[object, Takedowns] = (None, Takedowns())

    def current(self) -> Takedowns:
        """The same object until one of the lists changes."""
        stamp = file_stamps(folder / TAKEDOWNS_FILE for folder in self._folders)
        if stamp != self._known[0]:
            self._known = stamp, read_takedowns(*self._folders)
        return self._known[1]


def file_stamps(paths: Iterable[Path]) -> list[tuple[int, int, int]]:
    """A value that changes when any of the files does."""
    stamps = []
    for path in paths:
        try:
            facts = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        stamps.append((facts.st_ino, facts.st_size, facts.st_mtime_ns))
    return stamps
