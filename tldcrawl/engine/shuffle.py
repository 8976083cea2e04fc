"""The files between map tasks and reduce tasks: a folder of Parquet for each hash partition."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, parquet_writer, part_name
from tldcrawl.engine.stages import remove_at_once

MAX_PARTITIONS = 128
"""A map task holds a file open for each. Past it partitions grow, and DuckDB spills those that do not fit."""

Hashes = NDArray[np.uint64]
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def partitions_for(rows: float, rows_each: int) -> int:
    """The number of partitions. It never depends on workers or memory, so every run writes the same files."""
    return min(MAX_PARTITIONS, max(1, math.ceil(rows / rows_each)))


def scramble(keys: Hashes) -> Hashes:
    """Spreads integer keys evenly over the high bits (Knuth's multiplicative hashing)."""
    return keys * _GOLDEN_RATIO


@dataclass(frozen=True)
class Shuffle:
    """Rows on their way from map tasks to reduce tasks. Those with one hash meet in one partition."""

    folder: Path
    schema: pa.Schema
    partitions: int

    def partition_of(self, hashes: Hashes) -> NDArray[np.uint8]:
        """The partition of each hash, from its high 32 bits."""
        high = hashes >> np.uint64(32)
        high *= np.uint64(self.partitions)
        high >>= np.uint64(32)
        return high.astype(np.uint8)

    def write(self, task: int, batches: Iterable[tuple[pa.Table, Hashes]]) -> None:
        """Sends each row to the partition of its hash, keeping their order."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            writers = {}
            for table, hashes in batches:
                partitions = self.partition_of(hashes)
                order = np.argsort(partitions, kind="stable")
                bounds = np.searchsorted(partitions[order], np.arange(self.partitions + 1, dtype=np.uint8))
                for partition in np.flatnonzero(np.diff(bounds)):
                    if partition not in writers:
                        path = self.folder / str(partition) / part_name(task)
                        writer = parquet_writer(path, self.schema, **self._encoding())
                        writers[partition] = stack.enter_context(writer)
                    writers[partition].write_table(table.take(order[bounds[partition] : bounds[partition + 1]]))

    def files(self, partition: int) -> list[Path]:
        files = sorted((self.folder / str(partition)).glob("*.parquet"))
        self.folder.stat()  # a late second run of a task must fail, and not take a removed partition for an empty one
        return files

    def create_view(self, database: Database, name: str, partition: int) -> None:
        create_view(database, name, self.files(partition), self.schema)

    def remove(self) -> None:
        remove_at_once(self.folder)

    def _encoding(self) -> dict[str, object]:
        """Word ids and counts are mostly small: with their bytes split into planes, the high ones cost nothing."""
        planes = {field.name: "BYTE_STREAM_SPLIT" for field in self.schema if pa.types.is_integer(field.type)}
        return {"use_dictionary": False, "column_encoding": planes, "write_statistics": False, "store_schema": False}
