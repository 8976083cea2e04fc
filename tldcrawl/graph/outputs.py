"""A crawl's note of where its links were analysed, so that a takedown can say which results still have the page."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from tldcrawl.durable import exclusive, read_versioned, write_json
from tldcrawl.errors import UserError

_FILE, _VERSION = ".graphs.json", 1


def note_output(crawl: Path, output: Path) -> None:
    """`output` is a report or a cache. A crawl that cannot be written to keeps no note."""
    with suppress(OSError), exclusive(crawl / ".graphs.lock"):
        paths = sorted({*outputs_of(crawl), output.resolve()})
        write_json(crawl / _FILE, {"version": _VERSION, "outputs": paths})


def outputs_of(crawl: Path) -> list[Path]:
    """Those that still exist. A damaged note stops neither an analysis nor a takedown."""
    with suppress(OSError, UserError, KeyError, TypeError):
        return [path for name in read_versioned(crawl / _FILE, _VERSION)["outputs"] if (path := Path(name)).exists()]
    return []
