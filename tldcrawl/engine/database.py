"""DuckDB with a memory cap, spilling to a folder that is removed afterwards."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from tldcrawl.engine.sizes import format_size
from tldcrawl.errors import UserError

Database = duckdb.DuckDBPyConnection


@contextmanager
def open_database(memory_bytes: int, temp_folder: Path | None = None, threads: int = 1) -> Iterator[Database]:
    """An in-memory database that spills under `temp_folder`, or the system's own. Only ORDER BY gives an order."""
    with tempfile.TemporaryDirectory(prefix="spill-", dir=temp_folder, ignore_cleanup_errors=True) as spill:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{memory_bytes}B",
            "temp_directory": spill,
            "threads": threads,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                yield database
            except duckdb.OutOfMemoryException as error:
                raise UserError(
                    f"a query did not fit in {format_size(memory_bytes)} of memory and the free disk space "
                    f"({str(error).splitlines()[0]}). Raise --memory, or free some space."
                ) from None
            except duckdb.IOException as error:
                raise UserError(f"{error}. Check the path, its permissions and the free space.") from None
            except (duckdb.InterruptException, RuntimeError) as error:
                if "interrupted" in str(error).lower():  # DuckDB's rendering of Ctrl-C
                    raise KeyboardInterrupt from None
                raise


def fetch_rows(result: Database) -> Iterator[tuple[Any, ...]]:
    """Streams the rows of the query that was last executed."""
    while rows := result.fetchmany(10_000):
        yield from rows
