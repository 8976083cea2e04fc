"""Keeps what each pass of stages 2 and 3 made of each document, so that the next build redoes only what has changed.

Whether a text is a copy or a template depends on all other pages, so every build compares all documents again, by
their hashes, which is cheap. What is dear is the work on one document's text. That depends only on the document and on
a few facts that those comparisons give, and is done again only when one of the two has changed.

A pass's results for a converted file lie in `memo/` beside that file, and go when it does. They are never needed: one
that is missing or damaged is made again.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash
from numpy.typing import NDArray

from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.engine.checkpoints import file_fingerprint
from tldcrawl.engine.parquet import parquet_writer, part_name, read_table, write_table
from tldcrawl.engine.stages import CHECKPOINTS

Results = Mapping[str, pa.Table]
"""A pass's tables by name. Each has the column `document`, and no other that depends on how documents are numbered."""

_MEMO_FOLDER, _SIGNATURE = "memo", "signature"
_ENCODING = {"write_page_checksum": True, "write_statistics": False, "use_dictionary": False}


@dataclass(frozen=True)
class Memo:
    """Runs a pass over those documents of a shard for which it has no result yet."""

    root: Path  # under which `identify` writes
    settings: str  # a fingerprint of the options and the model that the passes use

    def identify(self, shard: Shard) -> None:
        """Comes first in each build. Notes a hash of each document, with the flags that its site's rules give now."""
        flags, hashes = shard.flags(), []
        for file, ids in shard.ids_by_file():
            content = file_fingerprint(file)
            hashes += [xxhash.xxh3_64_intdigest(f"{content} {n} {next(flags)}".encode()) for n in range(len(ids))]
        write_table(self._identities(shard), pa.table({"hash": pa.array(hashes, pa.uint64())}))

    def results(
        self, name: str, shard: Shard, facts: Mapping[int, object], work: Callable[[list[CorpusDocument]], Results]
    ) -> Results:
        """What `work` would give for all the shard's documents, with each table sorted by document.

        `facts` has, by id, all else that a document's rows depend on. Their `repr` must tell them apart.
        """
        identities = read_table(self._identities(shard))["hash"].to_pylist()
        described = (f"{self.settings} {facts.get(number)!r}".encode() for number in shard.ids)
        signatures = np.fromiter(map(xxhash.xxh3_64_intdigest, described, identities), np.uint64, len(identities))
        paths = {ids: file.parent / _MEMO_FOLDER / f"{name}-{file.name}" for file, ids in shard.ids_by_file()}
        stored = {ids: _read(path) for ids, path in paths.items()}
        is_known = np.concatenate([_matches(stored[ids], signatures[_rows(ids, shard)]) for ids in paths])
        missing = np.flatnonzero(~is_known)
        wanted = missing + shard.ids.start
        made = _nested(work(list(shard.documents(wanted.tolist()))), wanted, signatures[missing])
        tables = []
        for ids, path in paths.items():
            first, end = wanted.searchsorted([ids.start, ids.stop])
            tables.append(_merged(stored.pop(ids), made[first:end], is_known[_rows(ids, shard)]))
            if first < end:
                with parquet_writer(path, made.schema, **_ENCODING) as writer:
                    writer.write_table(tables[-1])
        return _flat(pa.concat_tables(tables), shard.ids)

    def _identities(self, shard: Shard) -> Path:
        return self.root / CHECKPOINTS / "identities" / part_name(shard.number)


def remove_memos(converted_file: Path) -> None:
    """Removes all that is kept of the documents in this file's folder."""
    with suppress(FileNotFoundError):
        shutil.rmtree(converted_file.parent / _MEMO_FOLDER)


def _rows(ids: range, shard: Shard) -> slice:
    return slice(ids.start - shard.ids.start, ids.stop - shard.ids.start)


def _read(path: Path) -> pa.Table | None:
    """A memo is not synced to disk, so its pages have checksums."""
    with (
        suppress(OSError, ValueError, pa.ArrowException),
        pq.ParquetFile(path, page_checksum_verification=True) as file,
    ):
        return file.read(use_threads=False)
    return None


def _matches(stored: pa.Table | None, signatures: NDArray[np.uint64]) -> NDArray[np.bool_]:
    if stored is None or len(stored) != len(signatures):
        return np.zeros(len(signatures), bool)
    return np.asarray(stored[_SIGNATURE].to_numpy() == signatures)


def _merged(stored: pa.Table | None, made: pa.Table, is_known: NDArray[np.bool_]) -> pa.Table:
    """The stored rows where they are known, and the made ones, in order, in the other places."""
    if stored is None or not is_known.any():
        return made
    if is_known.all():
        return stored.cast(made.schema)
    places = np.arange(len(stored))
    places[~is_known] = len(stored) + np.arange(len(made))
    return pa.concat_tables([stored.cast(made.schema), made]).take(places)


def _nested(results: Results, ids: NDArray[np.int64], signatures: NDArray[np.uint64]) -> pa.Table:
    """A row for each document, with a list of its rows in each table."""
    columns = {_SIGNATURE: pa.array(signatures)}
    for name, unsorted in results.items():
        table = unsorted.sort_by("document")
        offsets = np.append(table["document"].to_numpy().searchsorted(ids), len(table)).astype(np.int32)
        rest = table.drop_columns("document")
        values = pa.StructArray.from_arrays([column.combine_chunks() for column in rest.columns], rest.column_names)
        columns[name] = pa.ListArray.from_arrays(offsets, values)
    return pa.table(columns)


def _flat(nested: pa.Table, ids: Sequence[int]) -> Results:
    results = {}
    for name in nested.column_names[1:]:
        documents = np.repeat(np.asarray(ids), pc.list_value_length(nested[name]).to_numpy())
        values = pc.list_flatten(nested[name])
        results[name] = pa.table([documents, *values.flatten()], ["document", *values.type.names])
    return results
