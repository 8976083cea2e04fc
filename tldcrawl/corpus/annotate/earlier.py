"""The tokens and parses of the last build, which the next one takes for the sentences that have not changed.

Its tables are kept as hard links under `work/` until the build ends, so `forget` removes them with the rest of that.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.corpus.folder import MANIFEST_FILE, Tables
from tldcrawl.corpus.tables import TOKENS
from tldcrawl.engine.checkpoints import read_checkpoint
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_table
from tldcrawl.engine.stages import CHECKPOINTS, WORK, remove_at_once

PARSES = pa.schema([("text", pa.string()), *list(TOKENS)[1:]])
_UNREADABLE = (OSError, pa.ArrowException)  # what a missing or damaged file held is made again


def earlier_tables(corpus_folder: Path, language: str, settings: str) -> Tables:
    """Empty unless the last build annotated the language with these settings."""
    return Tables(corpus_folder / WORK / f"parses-{language}-{settings}", language)


def keep_annotations(corpus_folder: Path, settings_of: Callable[[str], str]) -> None:
    """Comes before a build replaces any table. `settings_of` gives this build's `Annotator.settings` for a language."""
    if not read_checkpoint(corpus_folder / MANIFEST_FILE).get("complete"):
        return
    used = read_checkpoint(corpus_folder / CHECKPOINTS / "annotate.json").get("results", {})
    for language in (code for code in used if used[code] == settings_of(code)):
        tables, kept = Tables(corpus_folder, language), earlier_tables(corpus_folder, language, used[language])
        remove_at_once(kept.root)
        with suppress(OSError):  # where there are no hard links, all is annotated again
            for table in ("tokens", "sentences", "documents"):  # a part is found by its documents, so they come last
                kept.folder(table).mkdir(parents=True)
                for file in tables.files(table):
                    os.link(file, kept.folder(table) / file.name)


def earlier_parts(tables: Tables, earlier: Tables, least_share: float, database: Database) -> dict[str, list[str]]:
    """A task. For the name of each part, those of the earlier parts that gave it this share of their documents."""
    parts = defaultdict[str, list[str]](list)
    if not earlier.files("documents"):
        return parts
    for name, source in (("new", tables), ("old", earlier)):
        database.execute(f"CREATE TEMP TABLE {name} (stable_id VARCHAR, part VARCHAR, documents BIGINT)")
        for file in source.files("documents"):
            with suppress(*_UNREADABLE):
                database.register("ids", ids := read_table(file, ["stable_id"]))
                database.execute(f"INSERT INTO {name} SELECT stable_id, ?, ? FROM ids", [file.name, len(ids)])
    query = """
        SELECT new.part, old.part FROM new JOIN old USING (stable_id)
        GROUP BY ALL HAVING count(*) >= ? * min(old.documents) ORDER BY ALL
    """
    for new, old in database.execute(query, [least_share]).fetchall():
        parts[new].append(old)
    return parts


def known_and_new(file: Path, earlier: Tables, names: Sequence[str]) -> tuple[pa.Table, pa.Array]:
    """Of a file of sentences: the `PARSES` that the named earlier parts have, and the texts that are left."""
    texts, found = pc.unique(read_table(file, ["text"])["text"]), [PARSES.empty_table()]
    for name in names:
        with suppress(*_UNREADABLE):
            parsed = read_table(earlier.folder("sentences") / name, ["text"])["text"]
            columns = read_table(earlier.folder("tokens") / name, encoded=["tokens.list.element"]).columns[1:]
            found.append(pa.table([parsed, *columns], PARSES.names).filter(pc.is_in(parsed, texts)).cast(PARSES))
    known = pa.concat_tables(found)
    return known, texts.filter(pc.invert(pc.is_in(texts, known["text"].combine_chunks())))
