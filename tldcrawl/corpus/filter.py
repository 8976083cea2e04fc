"""Stage 2, filter: drop flagged and duplicate documents and paragraphs, and record the reason for each.

Three passes de-duplicate: by URL, by document (exact and MinHash), and by paragraph. Each sees only what the one before
kept, so a copy never gives way to one that is itself dropped. The crawl's own `duplicate` flag is not trusted: after a
crash, the only stored copy may carry it. Last, each host's remaining text is judged under each of its labels.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from tldcrawl.corpus import listings, minhash
from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.convert.readers import LanguageModel
from tldcrawl.corpus.dedup import DedupKey, Deduplicator, text_key
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.drops import DROPPED_FOLDER, Drops
from tldcrawl.corpus.folder import Counts
from tldcrawl.corpus.listings import SharedParagraphs
from tldcrawl.corpus.tables import FILTERED
from tldcrawl.corpus.unknown.judgement import Judgement
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, table_of, write_table
from tldcrawl.engine.stages import CHECKPOINTS, Folders, Plan
from tldcrawl.records import NOT_CONTENT, UNDETERMINED, Flag

DECISIONS = FILTERED.append(pa.field("priority", pa.int64()))
"""What this stage decided. Stage 3 adds its own drops, and writes `filtered/`."""

_WHOLE_TEXT, _BAND = 0, 1
NO_LANGUAGE = "no known language"


@dataclass(frozen=True)
class _Passes:
    languages: frozenset[str]  # all, if empty
    unwanted_flags: frozenset[str]
    urls: Deduplicator
    shared: SharedParagraphs
    documents: Deduplicator
    paragraphs: Deduplicator
    judgement: Judgement


def filter_documents(
    languages: frozenset[str],
    model: LanguageModel,
    shards: Sequence[Shard],
    folders: Folders,
    include_spam: bool = False,
) -> Plan:
    """Returns the counts of `_write_decisions` for each shard."""
    documents, paragraphs = sum(len(shard.ids) for shard in shards), sum(shard.paragraphs for shard in shards)
    passes = _Passes(
        languages,
        NOT_CONTENT - {Flag.SPAM} if include_spam else NOT_CONTENT,
        Deduplicator(folders.temp / "urls", documents),
        SharedParagraphs(folders.temp / "shared", paragraphs),
        Deduplicator(folders.temp / "documents", documents * minhash.BANDS),
        Deduplicator(folders.temp / "paragraphs", paragraphs),
        Judgement(folders.temp / "judgement", documents, model),
    )
    yield [partial(_send_urls, passes, shard) for shard in shards]
    yield [*passes.urls.reduce_tasks(), *passes.shared.reduce_tasks()]
    passes.urls.remove_keys()
    passes.shared.remove_keys()
    for send, dedup in ((_send_documents, passes.documents), (_send_paragraphs, passes.paragraphs)):
        yield [partial(send, passes, shard) for shard in shards]
        yield dedup.reduce_tasks(by_kept_copy_too=dedup is passes.documents)
        dedup.remove_keys()
    counts = yield [partial(_write_decisions, passes, shard, folders.out) for shard in shards]
    yield passes.judgement.reduce_tasks(judged_folder(folders.out))
    return counts


def decisions_file(folder: Path, shard: Shard) -> Path:
    return folder / CHECKPOINTS / "decisions" / part_name(shard.number)


def judged_folder(folder: Path) -> Path:
    return folder / CHECKPOINTS / "judged"


def _drop_reason(document: CorpusDocument, passes: _Passes) -> str | None:
    """Why a document is dropped for its own content, or None."""
    if flags := passes.unwanted_flags.intersection(document.flags):
        return f"flagged {min(flags)}"
    if all(document.paragraph_flags):
        return "no text"
    if document.language == UNDETERMINED:
        return NO_LANGUAGE
    if passes.languages and document.language not in passes.languages:
        return "language not asked for"
    return None


def _surviving(passes: _Passes, shard: Shard, dropped: dict[int, Any]) -> Iterator[CorpusDocument]:
    return (
        document for document in shard.documents() if document.id not in dropped and not _drop_reason(document, passes)
    )


def _send_urls(passes: _Passes, shard: Shard, _: Database) -> None:
    """The newest untruncated capture of a URL is kept. Of two from the same second, the one that opts out."""
    keys, documents = [], list(_surviving(passes, shard, {}))
    for document in documents:
        seconds = int(datetime.fromisoformat(document.date).timestamp()) if document.date else 0
        newness = ((Flag.TRUNCATED in document.flags) << 48) - 2 * seconds - document.opted_out
        capture = (document.id - document.page_part).to_bytes(8)  # the same for the documents of one page
        keys.append(DedupKey(text_key(document.url), newness, document.id, sketch=capture))
    passes.urls.send(shard.number, keys)
    passes.shared.send(shard.number, documents)


def _stored_twice(passes: _Passes, shard: Shard) -> dict[int, tuple[str, int]]:
    return {
        duplicate.document: ("URL stored twice", duplicate.kept_document)
        for duplicate in passes.urls.duplicates_in(shard.ids)
        if duplicate.differing_bits
    }


def _send_documents(passes: _Passes, shard: Shard, _: Database) -> None:
    passes.documents.send(shard.number, list(_document_keys(passes, shard)))


def _document_keys(passes: _Passes, shard: Shard) -> Iterator[DedupKey]:
    for document in _surviving(passes, shard, _stored_twice(passes, shard)):
        text, priority = document.text, listings.priority(document)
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
    keys, groups = [], passes.shared.groups_in(shard.ids)
    for document in _surviving(passes, shard, _copies(passes, shard)):
        domain = xxhash.xxh32_digest(document.domain.encode())
        priority = listings.priority(document, groups.get(document.id, 0))
        for position, text in document.clean_paragraphs.items():
            keys.append(DedupKey(text_key(document.language, text), priority, document.id, position, domain))
    passes.paragraphs.send(shard.number, keys)


def _write_decisions(passes: _Passes, shard: Shard, out: Path, _: Database) -> Counts:
    """Writes the shard's decisions and drops. Returns the drops by reason, and the size of what is kept."""
    copies, repeated, clusters = _copies(passes, shard), _repeated_paragraphs(passes, shard), _clusters(passes, shard)
    groups, drops = passes.shared.groups_in(shard.ids), Drops()
    decisions, judged = [], []
    for document in shard.documents():
        reason, copy_of = copies.get(document.id) or (_drop_reason(document, passes), None)
        kept = {}
        if not reason:
            document = _without_repeats(document, repeated.get(document.id, {}), drops)
            kept = document.clean_paragraphs
            reason = None if kept else "only repeated paragraphs"
        if not reason:
            drops.counts["kept"].update(documents=1, text_bytes=sum(len(text.encode()) for text in kept.values()))
        elif reason != NO_LANGUAGE:  # which the judgement may yet change
            drops.add_document(reason, document)
        if reason in (None, NO_LANGUAGE):
            judged.append(document)
        size, priority = 1 + len(clusters.get(document.id, ())), listings.priority(document, groups.get(document.id, 0))
        decisions.append((document.id, document.url, document.language, reason, copy_of, size, list(kept), priority))
    passes.judgement.send(shard.number, judged)
    write_table(decisions_file(out, shard), table_of(DECISIONS, decisions))
    write_table(out / DROPPED_FOLDER / f"filter-{part_name(shard.number)}", drops.table())
    return drops.counts


def _without_repeats(document: CorpusDocument, repeated: dict[int, str], drops: Drops) -> CorpusDocument:
    """Flags the repeated paragraphs, and adds all the flagged ones to `drops`."""
    flags = list(document.paragraph_flags)
    for position, text in enumerate(document.paragraphs):
        if flags[position] or position in repeated:
            drops.add("paragraphs", repeated.get(position) or f"flagged {flags[position]}", document, text)
            flags[position] = flags[position] or Flag.DUPLICATE
    return replace(document, paragraph_flags=flags) if repeated else document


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
