"""Parquet files with a declared schema, which appear whole or not at all."""

from __future__ import annotations

import glob
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tldcrawl.engine.database import Database

ROW_GROUP_ROWS = 1 << 16

_WRITTEN = ContextVar[list[Path]]("written")


@contextmanager
def noting_writes() -> Iterator[list[Path]]:
    """A list that gains each file that this thread writes through this module."""
    token = _WRITTEN.set(written := list[Path]())
    try:
        yield written
    finally:
        _WRITTEN.reset(token)


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")  # two runs of one task may overlap
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
        _WRITTEN.get([]).append(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema, **encoding: Any) -> Iterator[pq.ParquetWriter]:
    with _new_file(path) as stream, pq.ParquetWriter(stream, schema, compression="zstd", **encoding) as writer:
        yield writer


def copy_table(source: Path, path: Path) -> None:
    with _new_file(path) as stream:
        stream.write(source.read_bytes())


def write_table(path: Path, table: pa.Table) -> None:
    with parquet_writer(path, table.schema) as writer:
        writer.write_table(table.combine_chunks(), ROW_GROUP_ROWS)  # or the bytes would depend on its chunks


def write_rows(path: Path, schema: pa.Schema, rows: Sequence[dict[str, Any]]) -> None:
    """Writes dictionaries. Keys that are not in the schema are ignored."""
    write_table(path, pa.Table.from_pylist(rows, schema))


def table_of(schema: pa.Schema, rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))


def write_query(path: Path, schema: pa.Schema, database: Database, query: str) -> int:
    """Streams a query's result into a file, and gives its number of rows."""
    rows = 0
    with parquet_writer(path, schema) as writer:
        for table in query_tables(database, query, schema):
            writer.write_table(table)
            rows += len(table)
    return rows


def query_tables(database: Database, query: str, schema: pa.Schema, rows: int = ROW_GROUP_ROWS) -> Iterator[pa.Table]:
    for batch in database.sql(query).to_arrow_reader(rows):
        yield pa.Table.from_batches([batch]).select(schema.names).cast(schema)


def read_table(path: Path, columns: Sequence[str] | None = None, encoded: Sequence[str] = ()) -> pa.Table:
    """The strings in the `encoded` columns come as a dictionary, which is far quicker where they repeat."""
    with pq.ParquetFile(path, read_dictionary=encoded or None) as file:
        return file.read(columns, use_threads=False)


def read_range(files: Iterable[Path], column: str, wanted: range) -> pa.Table:
    """The rows whose column is in a range. Of flat files that are sorted by it, little else is read."""
    tables = []
    for path in files:
        with pq.ParquetFile(path) as file:
            place = file.schema_arrow.get_field_index(column)
            spans = [file.metadata.row_group(group).column(place).statistics for group in range(file.num_row_groups)]
            groups = [n for n, span in enumerate(spans) if span and span.min < wanted.stop and span.max >= wanted.start]
            table = file.read_row_groups(groups, use_threads=False)
            values = table[column].to_numpy()
            tables.append(table.filter((values >= wanted.start) & (values < wanted.stop)))
    return pa.concat_tables(tables)


def read_rows(path: Path, columns: Sequence[str] | None = None, batch_rows: int = 1024) -> Iterator[dict[str, Any]]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(batch_rows, columns=columns, use_threads=False):
            yield from batch.to_pylist()


def create_view(database: Database, name: str, files: Iterable[Path], schema: pa.Schema) -> None:
    """Lets queries read the files as one table. Their paths are taken as they are, never as patterns."""
    if patterns := [glob.escape(str(path)) for path in files]:
        database.read_parquet(patterns, hive_partitioning=False).create_view(name)
    else:
        database.from_arrow(schema.empty_table()).create_view(name)


def part_name(number: int) -> str:
    return f"part-{number:06d}.parquet"
