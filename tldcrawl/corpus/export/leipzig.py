"""The download package of the Leipzig Corpora Collection.

Sentences are numbered in alphabetical order, and nothing else in the package tells their order on a page.
"""

from __future__ import annotations

from importlib.resources import files

from tldcrawl.corpus.export.package import FIELDS, Package
from tldcrawl.engine.database import Database
from tldcrawl.progress import tracked

# An as-is line may hold a tab, or something else that a reader would take for the end of a line.
_ONE_FIELD = r"regexp_replace({}, '[\x00\t-\r\x1c-\x1e\x85\x{{2028}}\x{{2029}}]', ' ', 'g')"
_NUMBERING = """
    CREATE TEMP TABLE numbered AS
    SELECT row_number() OVER (ORDER BY text, hash(id), id) AS number, id, document FROM sentences;
    CREATE TEMP TABLE sources AS
    SELECT row_number() OVER (ORDER BY url) AS source, url, coalesce(nullif(max(date[:10]), ''), '0000-00-00') AS day
    FROM documents WHERE id IN (SELECT document FROM numbered) GROUP BY url;
"""
_COOCCURRENCES = "SELECT word_id, other_id, frequency, significance::DECIMAL(18, 2) FROM {} ORDER BY 1, 2"
QUERIES = {
    "sentences": f"SELECT number, {_ONE_FIELD.format('text')} FROM numbered JOIN sentences USING (id) ORDER BY 1",
    "words": "SELECT id, word, frequency FROM words ORDER BY 1",
    "sources": f"SELECT source, {_ONE_FIELD.format('url')}, day FROM sources ORDER BY 1",
    "documents": f"""
        SELECT source, {", ".join(FIELDS)}
        FROM documents LEFT JOIN found_topics USING (id) JOIN sources USING (url)
        QUALIFY row_number() OVER (PARTITION BY source ORDER BY id) = 1 ORDER BY 1
    """,
    "inv_so": """
        SELECT source, number FROM numbered JOIN documents ON documents.id = document JOIN sources USING (url)
        ORDER BY 1, 2
    """,
    "inv_w": """
        SELECT unnest(ids), number, unnest(range(len(ids)))::INT
        FROM (SELECT sentence AS id, t.word_ids AS ids FROM word_ids t) JOIN numbered USING (id) ORDER BY 1, 2, 3
    """,
    "co_s": _COOCCURRENCES.format("sentence_cooccurrences"),
    "co_n": _COOCCURRENCES.format("neighbour_cooccurrences"),
    "meta": """
        SELECT 1, 'SENTENCES', count(*) FROM numbered
        UNION ALL SELECT 1, 'SOURCES', count(*) FROM sources
        UNION ALL SELECT 1, 'WORD_TOKENS', sum(frequency) FROM words
        UNION ALL SELECT 1, 'WORD_TYPES', count(*) FROM words ORDER BY 2
    """,
}


def write_leipzig(package: Package, database: Database) -> None:
    package.tables.create_views(database, "words", "word_ids", "sentence_cooccurrences", "neighbour_cooccurrences")
    database.execute(_NUMBERING)
    for table, query in tracked(QUERIES.items(), "writing tables", len(QUERIES)):
        path = str(package.path(f"-{table}.txt"))
        database.execute(f"COPY ({query}) TO ? (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '')", [path])
    with package.open("-import.sql") as file:
        file.write(files(__package__).joinpath("import.sql").read_text(encoding="utf-8").format(name=package.name))
