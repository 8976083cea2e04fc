"""Finds the exports of a corpus that have a trace of a taken-down page, so that all others can stay as they are."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tldcrawl.corpus.export import unnoted
from tldcrawl.corpus.export.contents import DAMAGE
from tldcrawl.corpus.export.held import KEYS, SENTENCE_KEY, keywords_in, write_keys
from tldcrawl.corpus.export.notes import Export, exports_of, note_export, takedowns_key
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.topics.clustering import MAX_CHARACTERS, RARE
from tldcrawl.engine.budget import Resources
from tldcrawl.engine.database import open_database
from tldcrawl.engine.parquet import create_view, read_rows
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.text.terms import words


def mark_exports(corpus: Path, takedowns: Takedowns, resources: Resources) -> set[str]:
    """Notes which exports have a trace, and returns their taken-down URLs. The corpus must still hold the text."""
    key, found = takedowns_key(takedowns), set[str]()
    exports = [one for one in exports_of(corpus) if one.takedowns != key and not one.is_due]
    has_text = any(one.options.format == "text" for one in exports)
    sentences = unnoted.taken_down_sentences([corpus] if has_text else [], takedowns)
    for export in exports:
        tables, lists = Tables(corpus, export.options.languages[0]), unnoted.lists_of(export)
        try:
            if export.options.format == "text":
                has_trace = unnoted.holds_takedown(lists, takedowns, sentences) or _has_lost(tables, export, resources)
            else:
                found |= (pages := unnoted.taken_down_pages(lists, takedowns))
                has_trace = bool(pages) or _owes_keyword(tables, keywords_in(export), takedowns)
        except DAMAGE:
            has_trace = True
        if has_trace:
            note_export(corpus, replace(export, has_trace=True))
    return found


def _has_lost(tables: Tables, export: Export, resources: Resources) -> bool:
    """Whether the corpus lacks a sentence of the export, which may then be from an earlier capture of the page."""
    with (
        tempfile.TemporaryDirectory(prefix=".held-", dir=tables.root) as temp,
        open_database(resources.share()[1], Path(temp)) as database,
    ):
        write_keys(export, keys := Path(temp, "keys.parquet"), database)
        create_view(database, "held", [keys], KEYS)
        tables.create_views(database, "sentences")
        query = f"FROM held ANTI JOIN (SELECT {SENTENCE_KEY} AS key FROM sentences) USING (key) LIMIT 1"
        return bool(database.execute(query).fetchall())


def _owes_keyword(tables: Tables, keywords: set[str], takedowns: Takedowns) -> bool:
    """Whether a keyword is mostly the taken-down pages' word, or would be too rare for a keyword without them."""

    def keywords_of_documents(taken_down: bool) -> Iterator[set[str]]:
        for part in tables.files("documents") if keywords else ():
            for row in read_rows(part, ["url", "page_id", "text"]):
                if takedowns.covers_capture(row["url"], row.get("page_id")) == taken_down:
                    yield keywords.intersection(words(row["text"][:MAX_CHARACTERS]))

    wanted = Counter(word for found in keywords_of_documents(taken_down=True) for word in found)
    wanted |= Counter(dict.fromkeys(keywords, RARE))
    for found in keywords_of_documents(taken_down=False):
        if not (wanted := wanted - Counter(found)):
            break
    return bool(wanted)
