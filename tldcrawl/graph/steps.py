"""The results of long steps, kept on disk so that the next command, or the same one after Ctrl-C, goes on from them."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import orjson
import xxhash

from tldcrawl import __version__
from tldcrawl.durable import exclusive, rename

_FORMAT_VERSION = 1
_LEFT_OUT = "left-out.json"


@dataclass(frozen=True, slots=True)
class Steps:
    folder: Path
    left_out: Counter[str] = field(default_factory=Counter)  # by all steps that were asked for

    def result(self, name: str, make: Callable[[Path, Counter[str]], None]) -> Path:
        """The step's folder. Unless it is there already, `make` fills it, and counts the input that it leaves out."""
        done = self.folder / name
        if not done.is_dir():
            draft = self.folder / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            left_out: Counter[str] = Counter()
            make(draft, left_out)
            (draft / _LEFT_OUT).write_bytes(orjson.dumps(left_out))
            for path in draft.iterdir():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            rename(draft, done)
        self.left_out.update(orjson.loads((done / _LEFT_OUT).read_bytes()))
        return done


@contextmanager
def open_steps(cache: Path | None, inputs: Iterable[Path]) -> Iterator[Steps]:
    """Results from other inputs, or from another release, are removed. With no `cache`, nothing is kept."""
    if cache is None:
        with tempfile.TemporaryDirectory(prefix="tldcrawl-graph-") as scratch:
            yield Steps(Path(scratch))
        return
    folder = cache / f"steps-{_fingerprint(inputs)}"
    cache.mkdir(parents=True, exist_ok=True)
    with exclusive(cache / "lock"):
        for stale in {*cache.glob("steps-*"), *folder.glob("spill-*")} - {folder}:
            shutil.rmtree(stale)
        folder.mkdir(exist_ok=True)
        yield Steps(folder)


def _fingerprint(inputs: Iterable[Path]) -> str:
    states = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in inputs if path.exists()]
    return xxhash.xxh3_64_hexdigest(ascii((__version__, _FORMAT_VERSION, states)).encode())
