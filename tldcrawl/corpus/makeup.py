"""What a language's text is made of, by genre, topic, year, site, licence and quality: for the report and the card."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tldcrawl.corpus.folder import Tables
from tldcrawl.engine.database import Database
from tldcrawl.reports.tables import Share, Table

Makeup = Mapping[str, Sequence[Sequence[Any]]]
"""For each facet, rows of a value, its documents and its bytes of text."""

_MOST_ROWS = 20
_UNKNOWN, _OTHERS = "(none)", "(others)"
_BAND = "least(floor(quality * 5), 4)"
_FACETS = {
    "genre": "genre",
    "topic": "topic",
    "found topic": "found_topic",
    "year published": "published[:4]",
    "site": "site",
    "licence": "license",
    "quality": f"CASE WHEN quality NOT NULL THEN printf('%.1f to %.1f', {_BAND} / 5, {_BAND} / 5 + 0.2) ELSE '' END",
}
_SCALES = ("year published", "quality")  # listed from the highest value, and the other facets from the most text


def measure_makeup(tables: Tables, database: Database) -> Makeup:
    tables.create_views(database, "documents", "found_topics")
    columns = ", ".join(f"coalesce({value}, '') AS \"{facet}\"" for facet, value in _FACETS.items())
    database.execute(
        f"CREATE OR REPLACE TEMP TABLE facets AS SELECT {columns}, strlen(text) AS size "
        "FROM documents LEFT JOIN found_topics USING (id)"
    )
    return {facet: database.execute(_query(facet)).fetchall() for facet in _FACETS}


def _query(facet: str) -> str:
    order = "value DESC" if facet in _SCALES else "size DESC, value"
    return f"""
        WITH groups AS (SELECT "{facet}" AS value, count(*) AS documents, sum(size) AS size FROM facets GROUP BY 1),
        placed AS (SELECT *, row_number() OVER (ORDER BY value = '', {order}) AS place FROM groups)
        SELECT CASE WHEN value = '' THEN '{_UNKNOWN}' WHEN place > {_MOST_ROWS} THEN '{_OTHERS}' ELSE value END,
               sum(documents), sum(size)
        FROM placed GROUP BY 1 ORDER BY min(place)
    """


def makeup_tables(makeup: Makeup) -> Iterator[Table]:
    """One for each facet that some document has a value of."""
    for facet, rows in makeup.items():
        if any(value != _UNKNOWN for value, _, _ in rows):
            total = sum(size for _, _, size in rows) or 1
            shares = [(value, documents, Share(size / total)) for value, documents, size in rows]
            yield Table((facet, "documents", "share of text"), shares)
