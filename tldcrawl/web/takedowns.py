"""The lists of forgotten pages, as they are at this moment."""

from __future__ import annotations

from pathlib import Path

from tldcrawl.archive.takedowns import TAKEDOWNS_FILE, Takedowns, read_takedowns
from tldcrawl.engine.checkpoints import file_stamps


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
