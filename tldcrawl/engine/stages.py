"""Resumable stages of a job, each skipped once done, and redone when anything that it depends on changes.

A stage has a key that covers its inputs and options. Its tasks write only under `work/<stage>-<key>/`, and each
finished task is noted in a journal there. When all are done, the stage's record is written and its results move into
the job's folder. So a task that outlives a killed job can never touch the results of a job with another key.
"""

from __future__ import annotations

import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import xxhash

from tldcrawl import __version__
from tldcrawl.durable import write_json
from tldcrawl.engine.database import Database, open_database
from tldcrawl.engine.executor import Executor

WORK, RECORDS = "work", "stages"
_TASKS_PER_BUNDLE = 16
_QUIET_SECONDS = 5  # a job that ends sooner does not name its stages


class Workspace:
    """What a task may use. Small tasks share one, since DuckDB takes longer to start than they take to run."""

    def __init__(self, opened: ExitStack, temp_folder: Path, database_bytes: int) -> None:
        self._open = cache(lambda: opened.enter_context(open_database(database_bytes, temp_folder)))

    def database(self) -> Database:
        """A connection for a `with` block, whose end drops its temporary tables."""
        return self._open().cursor()


Task = Callable[[Workspace], Any]
"""It must pickle, and its result must be JSON."""

Plan = Generator[Sequence[Task], list[Any], Any]
"""Yields lists of tasks, is sent each list's results, and returns its own result as JSON.

A resumed stage runs its plans again with the results in the journal, so a plan decides by those alone, never by its
temporary files. Between two yields it removes the ones that it no longer needs.
"""


@dataclass(frozen=True)
class Place:
    """Where one plan writes. What is under `out` moves to the same place in the job's folder."""

    temp: Path
    out: Path


def fingerprint(*facts: object) -> str:
    """A key for these facts and this release."""
    return xxhash.xxh3_64_hexdigest(orjson.dumps([__version__, facts], default=_plain, option=orjson.OPT_SORT_KEYS))


def file_fingerprint(path: Path) -> str:
    """By content: a size and a date can stay the same through a change."""
    digest = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def remove_at_once(folder: Path) -> None:
    """It is renamed first, so that a kill never leaves a part of it under its own name."""
    if folder.is_dir():
        shutil.rmtree(folder.rename(folder.with_name(f"removed-{os.urandom(8).hex()}")), ignore_errors=True)


class Job:
    def __init__(self, folder: Path, executor: Executor, database_bytes: int) -> None:
        self.folder, self.executor, self.database_bytes = folder, executor, database_bytes
        self._stages: set[str] = set()
        self._started = time.monotonic()

    def stage(self, name: str, key: str, plans: Mapping[str, Callable[[Place], Plan]]) -> dict[str, Any]:
        """Runs the plans side by side, unless that is done, and gives each one's result."""
        self._stages.add(name)
        work = self.folder / WORK / f"{name}-{key}"
        record = self._record(name)
        if record.get("key") != key or not self._publish(work / "out", record["files"]):
            self._remove(name, keep_work=work)
            work.mkdir(parents=True, exist_ok=True)
            started = {part: plan(Place(work / "temp" / part, work / "out")) for part, plan in plans.items()}
            results = self._run(name.replace("_", " "), work, started)
            record = {"key": key, "results": results, "files": _durable_files(work / "out")}
            (self.folder / RECORDS).mkdir(exist_ok=True)
            write_json(self.folder / RECORDS / f"{name}.json", record)
            self._publish(work / "out", record["files"])
        remove_at_once(work)
        return dict(self._record(name)["results"])

    def finish(self) -> None:
        """Removes what is left of work, and the results of stages that this job did not have."""
        for path in sorted((self.folder / RECORDS).glob("*.json")):
            if path.stem not in self._stages:
                self._remove(path.stem)
        for work in (self.folder / WORK).glob("*"):
            remove_at_once(work)
        shutil.rmtree(self.folder / WORK, ignore_errors=True)

    def _run(self, label: str, work: Path, plans: dict[str, Plan]) -> dict[str, Any]:
        if plans and time.monotonic() - self._started > _QUIET_SECONDS:
            print(f"{label} ...", file=sys.stderr, flush=True)
        for spill in work.glob("spill-*"):
            shutil.rmtree(spill, ignore_errors=True)
        answers: dict[str, Any] = dict.fromkeys(plans)
        results: dict[str, Any] = dict.fromkeys(plans)
        step = 0
        while plans:
            step += 1
            tasks = {}
            for part, plan in list(plans.items()):
                try:
                    tasks[part] = plan.send(answers[part])
                except StopIteration as end:
                    results[part] = end.value
                    del plans[part]
            done = iter(self._step(f"{label}, step {step}", work / f"journal-{step}", tasks.values()))
            answers = {part: [next(done) for _ in listed] for part, listed in tasks.items()}
        return results

    def _step(self, label: str, journal: Path, plans_tasks: Iterable[Sequence[Task]]) -> list[Any]:
        """A plan with only one task is small, and such tasks travel in bundles."""
        results = _read_journal(journal)
        tasks = [(task, len(listed) == 1) for listed in plans_tasks for task in listed]
        waiting = [(number, task, is_small) for number, (task, is_small) in enumerate(tasks) if number not in results]
        small = [(number, task) for number, task, is_small in waiting if is_small]
        count = min(len(small), max(self.executor.workers, math.ceil(len(small) / _TASKS_PER_BUNDLE)))
        bundles = [[(number, task)] for number, task, is_small in waiting if not is_small]
        bundles += [small[start::count] for start in range(count)]
        run = partial(_run_bundle, journal.parent, self.database_bytes)
        with journal.open("ab", buffering=0) as stream:
            for _, line in self.executor.completed(run, bundles, label):
                stream.write(b"\n" + line)  # the newline ends a line that a kill cut short
                results.update(orjson.loads(line))
        return [results[number] for number in range(len(tasks))]

    def _record(self, name: str) -> dict[str, Any]:
        try:
            return dict(orjson.loads((self.folder / RECORDS / f"{name}.json").read_bytes()))
        except (FileNotFoundError, orjson.JSONDecodeError):
            return {}

    def _publish(self, out: Path, sizes: Mapping[str, int]) -> bool:
        """Moves the files that have not moved yet, and says whether all are in place."""
        for name, size in sizes.items():
            target = self.folder / name
            if (out / name).is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                (out / name).replace(target)
            if not target.is_file() or target.stat().st_size != size:
                remove_at_once(out.parent)
                return False
        return True

    def _remove(self, name: str, keep_work: Path | None = None) -> None:
        for file in self._record(name).get("files", ()):
            if not Path(file).is_absolute() and ".." not in Path(file).parts:
                (self.folder / file).unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in Path(file).parents[:-1]:
                        (self.folder / parent).rmdir()
        (self.folder / RECORDS / f"{name}.json").unlink(missing_ok=True)
        for work in (self.folder / WORK).glob(f"{name}-*"):
            if work != keep_work:
                remove_at_once(work)


def _run_bundle(temp_folder: Path, database_bytes: int, tasks: Sequence[tuple[int, Task]]) -> bytes:
    """Gives a line for the journal: each task's number and result."""
    with ExitStack() as opened:
        opened.callback(pa.default_memory_pool().release_unused)  # the next task may need that memory for DuckDB
        workspace = Workspace(opened, temp_folder, database_bytes)
        return orjson.dumps([(number, task(workspace)) for number, task in tasks], option=orjson.OPT_SERIALIZE_NUMPY)


def _read_journal(journal: Path) -> dict[int, Any]:
    results: dict[int, Any] = {}
    for line in journal.read_bytes().splitlines() if journal.exists() else ():
        with suppress(orjson.JSONDecodeError):
            results.update(orjson.loads(line))
    return results


def _durable_files(out: Path) -> dict[str, int]:
    """The size of each result, once it is safely on disk."""
    sizes = {}
    for path in sorted(out.rglob("[!.]*")):
        if path.is_file():
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
            sizes[path.relative_to(out).as_posix()] = path.stat().st_size
    return sizes


def _plain(fact: object) -> object:
    return sorted(fact) if isinstance(fact, frozenset | set) else str(fact)
