"""Stage 2, filter: drop flagged and duplicate documents and paragraphs, and record the reason for each.

Three passes de-duplicate: by URL, by document (exact and MinHash), and by paragraph. Each sees only what the one before
kept, so a copy never gives way to one that is itself dropped. The crawl's own `duplicate` flag is not trusted: after a
crash, the only stored copy may carry it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import xxhash

from tldcrawl.corpus import minhash
from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.dedup import DedupKey, Deduplicator, text_key
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.tables import FILTERED
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, table_of, write_table
from tldcrawl.engine.stages import Folders, Plan
from tldcrawl.records import NOT_CONTENT, UNDETERMINED, Flag

_WHOLE_TEXT, _BAND = 0, 1


@dataclass(frozen=True)
class _Passes:
    languages: frozenset[str]  # all, if empty
    urls: Deduplicator
    documents: Deduplicator
    paragraphs: Deduplicator


def filter_documents(languages: frozenset[str], shards: Sequence[Shard], folders: Folders) -> Plan:
    """Returns the counts of `_write_decisions` for each shard."""
    documents, paragraphs = sum(len(shard.ids) for shard in shards), sum(shard.paragraphs for shard in shards)
    passes = _Passes(
        languages,
        Deduplicator(folders.temp / "urls", documents),
        Deduplicator(folders.temp / "documents", documents * minhash.BANDS),
        Deduplicator(folders.temp / "paragraphs", paragraphs),
    )
    for send, dedup in (
        (_send_urls, passes.urls),
        (_send_documents, passes.documents),
        (_send_paragraphs, passes.paragraphs),
    ):
        yield [partial(send, passes, shard) for shard in shards]
        yield dedup.reduce_tasks(by_kept_copy_too=dedup is passes.documents)
        dedup.remove_keys()
    return (yield [partial(_write_decisions, passes, shard, decisions_file(folders.out, shard)) for shard in shards])


def decisions_file(folder: Path, shard: Shard) -> Path:
    return folder / "filtered" / part_name(shard.number)


def _drop_reason(document: CorpusDocument, languages: frozenset[str]) -> str | None:
    """Why a document is dropped for its own content, or None."""
    if flags := NOT_CONTENT.intersection(document.flags):
        return f"flagged {min(flags)}"
    if all(document.paragraph_flags):
        return "no text"
    if document.language == UNDETERMINED:
        return "no known language"
    if languages and document.language not in languages:
        return "language not asked for"
    return None


def _surviving(passes: _Passes, shard: Shard, dropped: dict[int, Any]) -> Iterator[CorpusDocument]:
    return (
        document
        for document in shard.documents()
        if document.id not in dropped and not _drop_reason(document, passes.languages)
    )


def _send_urls(passes: _Passes, shard: Shard, _: Database) -> None:
    """The newest untruncated capture of a URL is kept. Of two from the same second, the one that opts out."""
    keys = []
    for document in _surviving(passes, shard, {}):
        seconds = int(datetime.fromisoformat(document.date).timestamp()) if document.date else 0
        priority = ((Flag.TRUNCATED in document.flags) << 48) - 2 * seconds - document.opted_out
        keys.append(DedupKey(text_key(document.url), priority, document.id))
    passes.urls.send(shard.number, keys)


def _stored_twice(passes: _Passes, shard: Shard) -> dict[int, tuple[str, int]]:
    return {
        duplicate.document: ("URL stored twice", duplicate.kept_document)
        for duplicate in passes.urls.duplicates_in(shard.ids)
    }


def _send_documents(passes: _Passes, shard: Shard, _: Database) -> None:
    """The first copy is kept, unless it opts out and another does not."""
    passes.documents.send(shard.number, list(_document_keys(passes, shard)))


def _document_keys(passes: _Passes, shard: Shard) -> Iterator[DedupKey]:
    for document in _surviving(passes, shard, _stored_twice(passes, shard)):
        text, priority = document.text, int(document.opted_out)
        yield DedupKey(text_key(text), priority, document.id, _WHOLE_TEXT)
        for band, sketch in minhash.bands(text):
            yield DedupKey(band, priority, document.id, _BAND, sketch)


def _copies(passes: _Passes, shard: Shard) -> dict[int, tuple[str, int]]:
    """The drop reason and the id of the kept copy, for each duplicate document of the shard."""
    copies = _stored_twice(passes, shard)
    for duplicate in sorted(passes.documents.duplicates_in(shard.ids)):
        if duplicate.differing_bits <= minhash.MAX_DIFFERING_BITS:
            reason = "duplicate" if duplicate.position == _WHOLE_TEXT else "near-duplicate"
            copies.setdefault(duplicate.document, (reason, duplicate.kept_document))
    return copies


def _send_paragraphs(passes: _Passes, shard: Shard, _: Database) -> None:
    keys = []
    for document in _surviving(passes, shard, _copies(passes, shard)):
        domain, priority = xxhash.xxh32_digest(document.domain.encode()), int(document.opted_out)
        for position, text in document.clean_paragraphs.items():
            keys.append(DedupKey(text_key(document.language, text), priority, document.id, position, domain))
    passes.paragraphs.send(shard.number, keys)


def _write_decisions(passes: _Passes, shard: Shard, path: Path, _: Database) -> dict[str, Counter[str]]:
    """Writes the shard's part of `filtered/`. Returns the drops by reason, and the size of what is kept."""
    copies, repeated, clusters = _copies(passes, shard), _repeated_paragraphs(passes, shard), _clusters(passes, shard)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    decisions = []
    for document in shard.documents():
        reason, copy_of = copies.get(document.id) or (_drop_reason(document, passes.languages), None)
        kept = {}
        if not reason:
            gone = repeated.get(document.id, {})
            kept = {position: text for position, text in document.clean_paragraphs.items() if position not in gone}
            counts["paragraphs"].update(
                [*gone.values(), *(f"flagged {flag}" for flag in document.paragraph_flags if flag)]
            )
            reason = None if kept else "only repeated paragraphs"
        if reason:
            counts["documents"][reason] += 1
        else:
            counts["kept"].update(documents=1, text_bytes=sum(len(text.encode()) for text in kept.values()))
        decisions.append(
            (document.id, document.url, reason, copy_of, 1 + len(clusters.get(document.id, ())), list(kept))
        )
    write_table(path, table_of(FILTERED, decisions))
    return counts


def _repeated_paragraphs(passes: _Passes, shard: Shard) -> dict[int, dict[int, str]]:
    reasons: dict[int, dict[int, str]] = defaultdict(dict)
    for duplicate in passes.paragraphs.duplicates_in(shard.ids):
        reason = "also on another site" if duplicate.differing_bits else "repeated by its site"
        reasons[duplicate.document][duplicate.position] = reason
    return reasons


def _clusters(passes: _Passes, shard: Shard) -> dict[int, set[int]]:
    clusters = defaultdict(set)
    for duplicate in passes.documents.copies_of(shard.ids):
        if duplicate.differing_bits <= minhash.MAX_DIFFERING_BITS:
            clusters[duplicate.kept_document].add(duplicate.document)
    return clusters
