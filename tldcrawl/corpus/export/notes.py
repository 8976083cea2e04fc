"""A corpus's note of the exports that were made from it, so that a takedown can write them again or name them."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tldcrawl.corpus.export.contents import content_of, own_files, tar_of
from tldcrawl.corpus.options import ExportOptions, Filters
from tldcrawl.durable import exclusive, read_versioned, write_json
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns

WORK_FOLDER = ".tldcrawl-export"
_FILE, _VERSION = ".exports.json", 1


@dataclass(frozen=True)
class Export:
    """One folder that `corpus export` wrote, and the options that write just that folder."""

    folder: Path
    out: Path
    options: ExportOptions
    takedowns: str  # the `takedowns_key` of those that it honours
    is_due: bool = False  # a takedown has removed it, and has yet to write it again
    content: str = ""  # as `content_of` gives it. Release 0.3.0 noted none
    has_trace: bool = False  # of a page that has been taken down since

    @property
    def tar_file(self) -> Path:
        return tar_of(self.folder)

    def with_tar_if_there(self) -> Export:
        return replace(self, options=replace(self.options, tar=self.tar_file.exists()))

    def exists(self) -> bool:
        return self.folder.is_dir() or self.tar_file.exists()

    def is_in_place(self) -> bool:
        """Whether its folder still holds what was written: not moved, edited or replaced by another export."""
        return self.exists() and self.content in ("", content_of(self.folder, self.options.format))

    def remove(self) -> None:
        """A folder stays if the user has put files in it."""
        if self.options.format == "huggingface" and self.folder.is_dir():
            shutil.rmtree(self.folder)
        for path in (*own_files(self.folder, self.options.format), self.tar_file):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()


def takedowns_key(takedowns: Takedowns) -> str:
    return fingerprint(takedowns.urls, takedowns.domains, takedowns.captures)


def note_export(corpus: Path, export: Export) -> None:
    """A corpus that cannot be written to keeps no notes. Earlier ones are kept, to know an export that was moved."""

    def row(one: Export) -> dict[str, Any]:
        return asdict(one) | {name: os.path.relpath(getattr(one, name), corpus) for name in ("folder", "out")}

    with suppress(OSError), exclusive(corpus / ".exports.lock"):
        notes = [*(old for old in _current(corpus) if old.folder != export.folder), export]
        earlier = {old.content: old for old in notes_of(corpus) if old.content and old not in notes}
        rows = {"exports": [*map(row, notes)], "earlier": [*map(row, earlier.values())]}
        write_json(corpus / _FILE, {"version": _VERSION, **rows})


def exports_of(corpus: Path) -> list[Export]:
    """Those that are still in place or are due."""
    return [one for one in _current(corpus) if one.is_due or one.is_in_place()]


def notes_of(corpus: Path) -> list[Export]:
    """Of all exports, wherever they are now. The latest comes last."""
    return [*_read(corpus, "earlier"), *_read(corpus, "exports")]


def _current(corpus: Path) -> list[Export]:
    return [one for one in _read(corpus, "exports") if one.out in one.folder.parents and (one.is_due or one.exists())]


def _read(corpus: Path, key: str) -> list[Export]:
    """A damaged note stops neither an export nor a takedown."""
    with suppress(OSError, UserError, KeyError, TypeError):
        return [_parsed(corpus, row) for row in read_versioned(corpus / _FILE, _VERSION)[key]]
    return []


def _parsed(corpus: Path, row: dict[str, Any]) -> Export:
    def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}

    options = ExportOptions(**with_tuples(row["options"]))
    options = replace(options, filters=Filters(**with_tuples(row["options"]["filters"])))
    folder, out = ((corpus / row[name]).resolve() for name in ("folder", "out"))
    later = {name: row[name] for name in ("content", "has_trace") if name in row}
    return Export(folder, out, options, row["takedowns"], row["is_due"], **later)
