"""A quick first pass over an archive or a dataset: its damage, which sites opt out, and where it can be cut."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import xxhash

from tldcrawl.ingest.datasets import DatasetFormat, read_dataset
from tldcrawl.ingest.finding import input_format
from tldcrawl.ingest.optouts import RuleRedirects, site_files_in
from tldcrawl.warc.reader import Format, Found, Warn, read_records

MIN_SLICE_BYTES, MAX_SLICE_BYTES = 32 << 20, 256 << 20  # of records, inflated
_RECORD_COST_BYTES = 1000  # so that a slice of tiny records is no more work than another
_FILE_COST = 16  # a PDF takes far longer to read than a page of its size


@dataclass(frozen=True, slots=True)
class Slice:
    """`count` records that follow the first `skip` after `offset`. The cuts depend on nothing but the file."""

    path: Path
    format: Format | DatasetFormat
    offset: int
    skip: int
    count: int

    def records(self) -> Iterator[Found]:
        return islice(_records(self.path, self.format, self.offset, self.skip), self.count)


@dataclass(frozen=True)
class Survey:
    """What the first pass found in one archive."""

    digest: str  # of the records
    slices: tuple[Slice, ...]
    opt_outs: tuple[tuple[Any, ...], ...]  # rows for `followed`, as plain tuples that JSON can hold
    warnings: tuple[str, ...]


def survey(path: Path) -> Survey:
    kind, digest = input_format(path), xxhash.xxh3_128()
    slice_bytes = min(max(path.stat().st_size // 4, MIN_SLICE_BYTES), MAX_SLICE_BYTES)
    skip_speedup = 32 if isinstance(kind, DatasetFormat) else 4  # rows are skipped without being parsed
    opt_outs: set[tuple[Any, ...]] = set()
    redirects = RuleRedirects()
    warnings: list[str] = []
    starts: list[tuple[int, int, int]] = []  # each slice's offset, skip and first record
    offset = skip = skip_bytes = filled_bytes = records = 0
    for found in _records(path, kind, warn=warnings.append):
        if found.is_seekable:
            offset, skip, skip_bytes = found.base + (found.place.offset if found.place else 0), 0, 0
        # A file that was gzipped whole must be read from its start for each slice, so its later slices are longer.
        if not starts or filled_bytes >= max(slice_bytes, skip_bytes // skip_speedup):
            starts.append((offset, skip, records))
            filled_bytes = 0
        size = len(found.record.block) + _RECORD_COST_BYTES
        size *= _FILE_COST if found.record.is_handed_file else 1
        records, skip, skip_bytes, filled_bytes = records + 1, skip + 1, skip_bytes + size, filled_bytes + size
        digest.update(repr(found.record.fields).encode())
        digest.update(found.record.block)
        opt_outs.update(map(tuple, site_files_in(found.record) + redirects.rows_in(found.record)))
    ends = [first for *_, first in starts[1:]] + [records]
    slices = (Slice(path, kind, *start[:2], end - start[2]) for start, end in zip(starts, ends, strict=False))
    return Survey(digest.hexdigest(), tuple(slices), tuple(sorted(opt_outs)), tuple(warnings))


def _records(
    path: Path, kind: Format | DatasetFormat, offset: int = 0, skip: int = 0, warn: Warn = lambda _: None
) -> Iterator[Found]:
    if isinstance(kind, DatasetFormat):
        return read_dataset(path, kind, offset, skip, warn)
    return islice(read_records(path, kind, offset, warn), skip, None)


def format_named(name: str) -> Format | DatasetFormat:
    return Format(name) if name in tuple(Format) else DatasetFormat(name)
