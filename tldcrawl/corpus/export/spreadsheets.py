"""Every table as CSV, with words in place of their ids. No cell can run as a formula."""

from __future__ import annotations

from tldcrawl.corpus.export.package import FIELDS, Package
from tldcrawl.corpus.tables import TABLES
from tldcrawl.engine.database import Database, fetch_rows
from tldcrawl.progress import tracked
from tldcrawl.reports.tables import write_csv


def _pairs(table: str, columns: str, order: str, names: tuple[str, str] = ("word", "other")) -> str:
    return f"""
        SELECT one.word AS {names[0]}, other.word AS {names[1]}, {columns}
        FROM {table} pairs JOIN words one ON one.id = word_id JOIN words other ON other.id = other_id
        ORDER BY word_id, {order}, other_id
    """


_SIGNIFICANCE = "pairs.frequency, significance"
QUERIES = {
    "documents": f"""
        SELECT id, url, date, title, site, array_to_string(flags, ' ') AS flags, warc_file, warc_offset, warc_record_id,
               {", ".join(FIELDS)}
        FROM documents LEFT JOIN found_topics USING (id) ORDER BY id
    """,
    "sentences": """
        SELECT s.id, s.text AS sentence, document, url, date, stable_id, s.first_seen
        FROM sentences s JOIN documents d ON d.id = document ORDER BY s.id
    """,
    "words": "SELECT * FROM words ORDER BY id",
    "ngrams": "SELECT n, ngram, frequency FROM ngrams ORDER BY n, frequency DESC, ngram",
    "sentence_cooccurrences": _pairs("sentence_cooccurrences", _SIGNIFICANCE, "significance DESC"),
    "neighbour_cooccurrences": _pairs(
        "neighbour_cooccurrences", f"{_SIGNIFICANCE}, above_chance", "significance DESC", ("left_word", "right_word")
    ),
    "positional_cooccurrences": _pairs(
        "positional_cooccurrences",
        f"distance, {_SIGNIFICANCE}, above_chance",
        "distance, significance DESC",
        ("left_word", "right_word"),
    ),
    "subtrees": "SELECT * FROM subtrees ORDER BY size, frequency DESC, subtree, head",
    "similar_words": _pairs("similar_words", "pairs.rank, shared, similarity", "pairs.rank"),
}


def write_csv_tables(package: Package, database: Database) -> None:
    package.tables.create_views(database, *TABLES)
    for table, query in QUERIES.items():
        if package.tables.files(table):
            columns = [column[0] for column in database.execute(query).description]
            write_csv(package.path(f"-{table}.csv"), columns, tracked(fetch_rows(database), f"writing {table}"))
