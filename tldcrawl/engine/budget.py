"""Divides a job's memory limit between its processes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tldcrawl.engine import core_count, open_executor
from tldcrawl.engine.sizes import format_size
from tldcrawl.engine.stages import Job
from tldcrawl.errors import UserError

MIN_WORKER_BYTES = 500_000_000
CLUSTER_WORKER_BYTES = 2_000_000_000
_COORDINATOR_BYTES = 250_000_000
_INTERPRETER_BYTES = 300_000_000  # Python, its libraries and the language model
_DATABASE_SHARE = 0.7  # DuckDB goes somewhat past the limit that it is given


@dataclass(frozen=True)
class Resources:
    """The workers, memory and cluster that a job may use. None of it changes the results."""

    workers: int | None = None
    memory_bytes: int | None = None  # for all local processes together, or for each worker of a cluster
    scheduler: str | None = None

    def share(self) -> tuple[int, int]:
        """The number of local workers that fit, and the memory limit of each one's DuckDB."""
        memory = self.memory_bytes or (CLUSTER_WORKER_BYTES if self.scheduler else _default_memory_bytes())
        if memory < MIN_WORKER_BYTES:
            raise UserError(f"--memory must be at least {format_size(MIN_WORKER_BYTES)}, which one worker needs.")
        wanted = core_count() if self.workers is None else self.workers
        workers = 1 if self.scheduler else min(wanted, max(1, (memory - _COORDINATOR_BYTES) // MIN_WORKER_BYTES))
        each = (memory - _COORDINATOR_BYTES) // workers if workers > 1 else memory
        return workers, int((each - _INTERPRETER_BYTES) * _DATABASE_SHARE)


@contextmanager
def open_job(folder: Path, resources: Resources) -> Iterator[Job]:
    workers, database_bytes = resources.share()
    with open_executor(workers, resources.scheduler) as executor:
        if resources.scheduler and not all(executor.map(Path.is_dir, [folder] * executor.workers, "checking")):
            raise UserError(f"a Dask worker cannot see {folder}. Mount it at that path on every machine.")
        yield Job(folder, executor, database_bytes)


def _default_memory_bytes() -> int:
    """Half of what the machine, or the container, has."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(MIN_WORKER_BYTES, memory // 2)
