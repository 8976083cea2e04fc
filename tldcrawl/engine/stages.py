"""Resumable stages of a job, each skipped once done, and redone when anything that it depends on changes.

A stage has a key that covers its inputs and options. Its tasks write only in a folder under `work/` that is named by
the key, and each finished task is noted in a journal there. When all are done, the stage's checkpoint is written and
its results move into the job's folder. So a task that outlives a killed job cannot touch the results of another key.
"""

from __future__ import annotations

import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from tldcrawl.engine.checkpoints import Checkpoint, is_intact, read_checkpoint, write_checkpoint
from tldcrawl.engine.database import Database, open_database
from tldcrawl.engine.executor import Executor
from tldcrawl.engine.journal import Journal, journal_entry
from tldcrawl.engine.parquet import noting_writes

WORK, CHECKPOINTS = "work", "stages"
_WORK_FORMAT = 7  # raise it when a stage lays out its temporary files in another way
_TASKS_PER_BUNDLE = 16
_QUIET_SECONDS = 5  # a job that ends sooner does not name its stages


Task = Callable[[Database], Any]
"""One worker's unit of work, given its own DuckDB connection. It must pickle, and its result must be JSON.

It writes through `engine.parquet`, so that the journal can vouch for its files, or else syncs what it writes.
"""

Plan = Generator[Sequence[Task], list[Any], Any]
"""A generator that yields lists of tasks, is sent each list's results, and returns its own result as JSON.

A resumed stage runs its plans again with the results in the journal, so a plan decides by those alone, never by its
temporary files. Between two yields it removes the ones that it no longer needs.
"""


@dataclass(frozen=True)
class Folders:
    """The folders that one plan writes in. What is under `out` moves to the same path in the job's folder."""

    temp: Path
    out: Path


def remove_at_once(folder: Path) -> None:
    """Removes a folder atomically: it is renamed first, so a kill never leaves part of it under its name."""
    if folder.is_dir():
        shutil.rmtree(folder.rename(folder.with_name(f"removed-{os.urandom(8).hex()}")), ignore_errors=True)


class Job:
    """Runs the stages of one corpus build or export in its folder."""

    def __init__(self, folder: Path, executor: Executor, database_bytes: int) -> None:
        self.folder, self.executor, self.database_bytes = folder, executor, database_bytes
        self._stages: set[str] = set()
        self._started = time.monotonic()

    def stage(self, name: str, key: str, plans: Mapping[str, Callable[[Folders], Plan]]) -> dict[str, Any]:
        """Runs the plans side by side, unless the stage is done under this key, and returns each one's result."""
        self._stages.add(name)
        path, work = self.folder / CHECKPOINTS / f"{name}.json", self.folder / WORK / f"{name}-{key}-{_WORK_FORMAT}"
        checkpoint = read_checkpoint(path)
        if checkpoint.get("key") != key or not self._publish(work / "out", checkpoint):
            self._remove(name, keep_work=work)
            journal = _sound_journal(work)
            started = {part: plan(Folders(work / "temp" / part, work / "out")) for part, plan in plans.items()}
            results = self._run(name.replace("_", " "), journal, started)
            path.parent.mkdir(exist_ok=True)
            self._publish(work / "out", write_checkpoint(path, {"key": key, "results": results}, work / "out"))
        remove_at_once(work)
        return dict(read_checkpoint(path)["results"])

    def finish(self) -> None:
        """Removes what is left of work, and the results of stages that this job did not have."""
        for path in sorted((self.folder / CHECKPOINTS).glob("*.json")):
            if path.stem not in self._stages:
                self._remove(path.stem)
        for work in (self.folder / WORK).glob("*"):
            remove_at_once(work)
        shutil.rmtree(self.folder / WORK, ignore_errors=True)

    def _run(self, label: str, journal: Journal, plans: dict[str, Plan]) -> dict[str, Any]:
        if plans and time.monotonic() - self._started > _QUIET_SECONDS:
            print(f"{label} ...", file=sys.stderr, flush=True)
        for spill in journal.folder.glob("spill-*"):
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
            journal.note_removals()
            done = iter(self._step(f"{label}, step {step}", journal, step, tasks.values()))
            answers = {part: [next(done) for _ in listed] for part, listed in tasks.items()}
        return results

    def _step(self, label: str, journal: Journal, step: int, plans_tasks: Iterable[Sequence[Task]]) -> list[Any]:
        """Runs the tasks that the journal lacks. A plan's only task is small, so those share a DuckDB in bundles."""
        results = journal.results[step]
        tasks = [(task, len(listed) == 1) for listed in plans_tasks for task in listed]
        waiting = [(number, task, is_small) for number, (task, is_small) in enumerate(tasks) if number not in results]
        small = [(number, task) for number, task, is_small in waiting if is_small]
        count = min(len(small), max(self.executor.workers, math.ceil(len(small) / _TASKS_PER_BUNDLE)))
        bundles = [[(number, task)] for number, task, is_small in waiting if not is_small]
        bundles += [small[start::count] for start in range(count)]
        run = partial(_run_bundle, journal.folder, step, self.database_bytes)
        for _, entry in self.executor.completed(run, bundles, label):
            journal.add(entry)
        return [results[number] for number in range(len(tasks))]

    def _publish(self, out: Path, checkpoint: Checkpoint) -> bool:
        """Moves the stage's files into the job's folder, and returns whether all of them are intact there."""
        for name in checkpoint["files"]:
            if (out / name).is_file():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (out / name).replace(self.folder / name)
        if not (is_whole := is_intact(checkpoint, self.folder)):
            remove_at_once(out.parent)
        return is_whole

    def _remove(self, name: str, keep_work: Path | None = None) -> None:
        path = self.folder / CHECKPOINTS / f"{name}.json"
        for file in read_checkpoint(path).get("files", ()):
            if not Path(file).is_absolute() and ".." not in Path(file).parts:
                (self.folder / file).unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in Path(file).parents[:-1]:
                        (self.folder / parent).rmdir()
        path.unlink(missing_ok=True)
        for work in (self.folder / WORK).glob(f"{name}-*"):
            if work != keep_work:
                remove_at_once(work)


def _sound_journal(work: Path) -> Journal:
    """The journal to go on from, or an empty one if a file that it lists is damaged."""
    work.mkdir(parents=True, exist_ok=True)
    if (journal := Journal(work)).files_are_intact():
        return journal
    print("Some temporary files are damaged, as after a power cut. Their stage starts again.", file=sys.stderr)
    remove_at_once(work)
    work.mkdir()
    return Journal(work)


class _LazyConnection:
    """Connects on first use. Most map tasks run no query, and starting DuckDB can take longer than a small task."""

    def __init__(self, database: Callable[[], Database]) -> None:
        self._database = database
        self._connection: Database | None = None

    def __getattr__(self, name: str) -> Any:
        if self._connection is None:
            self._connection = self._database().cursor()
        return getattr(self._connection, name)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()


def _run_bundle(work: Path, step: int, database_bytes: int, tasks: Sequence[tuple[int, Task]]) -> bytes:
    """Runs tasks in one worker, and returns their entry for the journal."""
    results = []
    with ExitStack() as bundle, noting_writes() as written:
        database = cache(lambda: bundle.enter_context(open_database(database_bytes, work)))
        for number, task in tasks:
            with closing(_LazyConnection(database)) as connection:  # which drops the task's temporary tables
                results.append((number, task(cast(Database, connection))))
    pa.default_memory_pool().release_unused()  # the next task may need that memory for DuckDB
    return journal_entry(work, step, results, written)
