"""A crawl folder that is being served."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

from tldcrawl.archive.folder import all_files
from tldcrawl.archive.manifest import read_manifest
from tldcrawl.crawl.config.attach import dotted, has_frontier
from tldcrawl.crawl.operate.status import State, Status, read_status
from tldcrawl.engine.checkpoints import file_stamps
from tldcrawl.errors import UserError
from tldcrawl.web.activity import Activity
from tldcrawl.web.takedowns import TakedownWatcher

_FRESH_SECONDS, _IDLE_FRESH_SECONDS = 1, 60


class ServedCrawl:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self.takedowns = TakedownWatcher(folder)
        self._id, self._activity = "", Activity(folder)
        self._asking = threading.Lock()
        self._status: Status | None = None
        self._asked, self._stamps = 0.0, self._own_stamps()

    @property
    def scope(self) -> str:
        with suppress(UserError):
            return dotted(manifest.scope) if (manifest := read_manifest(self.folder)) else ""
        return ""

    @property
    def activity(self) -> Activity:
        """A new one if another crawl has taken the folder's place."""
        if (manifest := read_manifest(self.folder)) and manifest.id != self._id:
            self._id, self._activity = manifest.id, Activity(self.folder)
        return self._activity

    def status(self) -> Status:
        with self._asking:
            if self._status is None or not self._is_fresh(self._status):
                self._status = read_status(self.folder, may_read_files=not has_frontier(self.folder))
                self._asked, self._stamps = time.monotonic(), self._own_stamps()
            return self._status

    def note_change(self) -> None:
        with self._asking:
            self._status = None

    def _is_fresh(self, status: Status) -> bool:
        """To ask a stopped crawl is to start its Redis or to read its text, which only a change of its files repays."""
        age = time.monotonic() - self._asked
        is_costly = status.state == State.ARCHIVED or ((self.folder / "frontier").is_dir() and not status.workers)
        is_idle = is_costly and not status.problem and age < _IDLE_FRESH_SECONDS
        return age < _FRESH_SECONDS or (is_idle and self._stamps == self._own_stamps())

    def _own_stamps(self) -> object:
        return file_stamps([*sorted(self.folder.glob("frontier/*/*")), *all_files(self.folder, "text")])
