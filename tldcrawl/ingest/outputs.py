"""The files that ingest writes for one slice of an archive, and the flags that depend on all slices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

from tldcrawl import urls
from tldcrawl.durable import replacing
from tldcrawl.engine.checkpoints import Checkpoint, is_intact, read_checkpoint, write_checkpoint
from tldcrawl.folder import layout
from tldcrawl.ingest.optouts import SiteOptOuts
from tldcrawl.ingest.pages import Redirect
from tldcrawl.records import Document, Flag, Page
from tldcrawl.warc.gzip_members import MemberWriter

STATE = "ingest"
PARTS = ("text", "links", "link-notes", "redirects")
_REPORTED = frozenset({Flag.SCANNED, Flag.HAS_SCANS, Flag.OCR, Flag.GARBLED, Flag.BROKEN, Flag.TRUNCATED})
_HASHES = np.dtype([("url", "<u8"), ("text", "<u8"), ("host", "<u8")])  # of each document; 0 for no text
_DOCUMENTS_A_PASS = 1_000_000  # of the search for duplicates, at about 110 bytes each


@dataclass(frozen=True)
class SliceFiles:
    """One slice's text, links and redirects in a crawl folder, with its checkpoint."""

    folder: Path
    name: str

    def part(self, part: str) -> Path:
        return self.folder / part / f"{self.name}{layout.SUFFIXES[part]}"

    def state(self, suffix: str) -> Path:
        return self.folder / STATE / f"{self.name}.{suffix}"

    def checkpoint(self) -> Checkpoint:
        """Its row counts and flags. Empty unless it was finished and all its files still exist."""
        found = read_checkpoint(self.state("json"))
        return found if found and all(map(Path.exists, self._files(found))) else {}

    def is_done(self) -> bool:
        """False also if a file has since been truncated, or shortened by `forget`."""
        return is_intact(self.checkpoint(), self.folder)

    def mark_done(self, results: Checkpoint) -> None:
        write_checkpoint(self.state("json"), results, self.folder, self._files(results))

    def _files(self, results: Checkpoint) -> list[Path]:
        return [self.state("hashes"), *map(self.part, results["parts"])]

    def hashes(self) -> np.ndarray:
        return np.fromfile(self.state("hashes"), _HASHES)

    def write(self, items: Iterable[Page | Redirect], skipped: Counter[str]) -> None:
        """The checkpoint comes last, so a slice that was interrupted is written again."""
        for path in (self.state("json"), *map(self.part, PARTS)):
            path.unlink(missing_ok=True)
        hashes, languages, rows, flagged = [], Counter[str](), Counter[str](), Counter[str]()
        with ExitStack() as stack:
            writer = cache(lambda part: stack.enter_context(self._writing(part)))
            for item in items:
                if isinstance(item, Page) and item.document:
                    hashes.append(_hashes(item.document))
                    languages[item.document.language] += 1
                    flagged.update(str(flag) for flag in item.document.flags if flag in _REPORTED)
                for part, lines in _lines(item):
                    if lines:
                        writer(part).write(lines)
                        rows[part] += lines.count(b"\n")
        with replacing(self.state("hashes")) as stream:
            stream.write(np.array(hashes, _HASHES).tobytes())
        counts = {"parts": rows, "languages": languages, "skipped": skipped, "flagged": flagged}
        self.mark_done(counts | {"flags": _NO_FLAGS})

    def rewrite(self, documents: Iterable[Document]) -> None:
        with self._writing("text") as writer:
            for document in documents:
                writer.write(layout.document_line(document))

    @contextmanager
    def _writing(self, part: str) -> Iterator[MemberWriter]:
        self.part(part).parent.mkdir(exist_ok=True)
        with replacing(self.part(part)) as stream, MemberWriter(stream) as writer:
            yield writer


@dataclass(frozen=True)
class FlagUpdate:
    """The documents of one slice that are duplicates, or whose host opts out."""

    output: SliceFiles
    duplicates: np.ndarray  # their hashes of URL and text
    opt_outs: SiteOptOuts

    @property
    def key(self) -> str:
        return xxhash.xxh3_64_hexdigest(
            self.duplicates.tobytes() + b"|" + "".join(map("".join, sorted(self.opt_outs.found))).encode()
        )


_NO_FLAGS = xxhash.xxh3_64_hexdigest(b"|")


def flag_updates(outputs: Sequence[SliceFiles], opt_outs: SiteOptOuts) -> Iterator[FlagUpdate]:
    """A duplicate has the text of an earlier document under another URL, whichever slice finished first."""
    sizes = [output.state("hashes").stat().st_size // _HASHES.itemsize for output in outputs]
    is_duplicate, found = _are_duplicates(outputs, sum(sizes)), list(opt_outs.found)
    hosts = np.array([_hash(host) for host, *_ in found], np.uint64)
    start = 0
    for output, size in zip(outputs, sizes, strict=True):
        hashes = output.hashes()
        ours = frozenset(found[number] for number in np.flatnonzero(np.isin(hosts, hashes["host"])))
        yield FlagUpdate(output, hashes[is_duplicate[start : start + size]], SiteOptOuts(ours))
        start += size


def _are_duplicates(outputs: Sequence[SliceFiles], documents: int) -> np.ndarray:
    """For each document. Each pass compares a share of the texts, so that memory is bounded."""
    is_duplicate, passes = np.zeros(documents, bool), -(-documents // _DOCUMENTS_A_PASS)
    for share in range(passes):
        taken, numbers, start = [], [], 0
        for hashes in map(SliceFiles.hashes, outputs):
            rows = np.flatnonzero((hashes["text"] % passes == share) & (hashes["text"] != 0))
            taken.append(hashes[rows])
            numbers.append(rows + start)
            start += len(hashes)
        some = np.concatenate(taken)
        _, first, group = np.unique(some["text"], return_index=True, return_inverse=True)
        is_duplicate[np.concatenate(numbers)] = some["url"] != some["url"][first][group]
    return is_duplicate


def apply_flags(update: FlagUpdate) -> None:
    duplicates = set(update.duplicates.tolist())

    def flagged(line: bytes) -> Document:
        document = layout.parse_document(line)
        flags = sorted({*document.flags, *update.opt_outs.for_page(document.url, document.flags)} - {Flag.DUPLICATE})
        return replace(document, flags=(*flags, *[Flag.DUPLICATE] * (_hashes(document) in duplicates)))

    output = update.output
    checkpoint = output.checkpoint()
    output.mark_done(checkpoint | {"flags": ""})  # so that an interrupted rewrite is never taken for the old state
    output.rewrite(map(flagged, layout.read_lines(output.part("text"))))
    output.mark_done(checkpoint | {"flags": update.key})


def _lines(item: Page | Redirect) -> Iterator[tuple[str, bytes]]:
    if isinstance(item, Redirect):
        yield "redirects", layout.redirect_line(item.source, item.target)
    elif item.document:
        yield "text", layout.document_line(item.document)
        yield "links", layout.link_lines(item.document.url, item.links)
        yield "link-notes", layout.link_note_lines(item.document.url, item.links)


def _hashes(document: Document) -> tuple[int, int, int]:
    return _hash(document.url), _hash(document.text) if document.paragraphs else 0, _hash(urls.host(document.url))


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode("utf-8", "replace"))
