"""A small corpus whose every token, parse and document is known, for naive counts to be held against."""

import json
import random
from dataclasses import dataclass

import pyarrow as pa

from tests.corpus.texts import build, rows
from tldcrawl import urls
from tldcrawl.corpus.tables import FOUND_TOPICS, TOKENS
from tldcrawl.engine.parquet import read_table, write_rows, write_table

LEMMAS = {
    "makan": "makan", "Makan": "makan", "dimakan": "makan", "memakan": "makan", "ikan": "ikan", "IKAN": "ikan",
    "berikan": "beri", "memberikan": "beri", "anak": "anak", "anak-anak": "anak", "dan": "dan", "kan": "kan",
    "tidak": "tidak", "é": "é", ",": ",", '"': '"', "*": "*",
}  # fmt: skip
TAGS, RELATIONS = ["NOUN", "VERB", "ADJ"], ["nsubj", "obj", "nmod:poss", "punct"]
COLUMNS = ("url", "published", "genre", "topic", "quality")
DOCUMENTS = [
    ("http://alpha.id/1", "2019-03-01", "article", "sports", 0.9),
    ("http://www.beta.id/2", "2021-07-15", "forum", "health", 0.3),
    ("http://news.beta.id/3", "2021-01-02", "article", "sports", 0.7),
    ("https://alpha.id/4", "", "", "", None),
    ("http://xn--froyar-bya.fo/5", "2022-12-31", "article", "health", 0.8),
    ("http://shop.beta.id/6", "2019-05-05", "product", "travel", 0.5),
]
FOUND = {"1": "1: ikan makan", "2": "10: anak", "6": "10: anak"}  # by the last character of the URL


@dataclass(frozen=True)
class Token:
    word: str
    lemma: str
    tag: str
    head: int  # from 1
    relation: str

    @property
    def lc(self):
        return self.word.lower()


def make_sentences(chance, count):
    """One word in three is followed by its habitual partner, so that there are collocations."""
    words = list(LEMMAS)
    weights = [chance.random() + 0.2 for _ in words]
    for _ in range(count):
        drawn = chance.choices(words, weights, k=chance.randint(1, 9))
        for place in range(1, len(drawn)):
            if chance.random() < 0.35:
                drawn[place] = words[words.index(drawn[place - 1]) - 2]
        heads = [chance.choice([n for n in range(len(drawn) + 1) if n != own]) for own in range(1, len(drawn) + 1)]
        yield [
            Token(word, LEMMAS[word], chance.choice(TAGS), head, chance.choice(RELATIONS) if head else "root")
            for word, head in zip(drawn, heads, strict=True)
        ]


SENTENCES = [
    (dict(zip(COLUMNS, document, strict=True)), tokens)
    for seed, document in enumerate(DOCUMENTS)
    for tokens in make_sentences(random.Random(seed), 60)
]


def build_parsed(scratch, sentences=SENTENCES, name="parsed"):
    """The real build, whose tables then get the known parse and documents in place of a model's guesses."""
    documents = list({document["url"]: document for document, _ in sentences}.values())
    files = [scratch / f"{name}{n}.txt" for n in range(len(documents))]
    for file, document in zip(files, documents, strict=True):
        lines = (" ".join(token.word for token in tokens) for own, tokens in sentences if own == document)
        file.write_text("\n".join(lines), encoding="utf-8")
    corpus, _ = build(files, scratch / "corpora" / name, as_is="ind", all_counts=True)
    tables = corpus.tables("ind")
    parses = [
        row | {column: [getattr(token, field) for token in tokens] for column, field in _FIELDS.items()}
        for row, (_, tokens) in zip(rows(corpus, "tokens", "ind"), sentences, strict=True)
    ]
    assert [row["tokens"] for row in parses] == [[token.word for token in tokens] for _, tokens in sentences]
    write_rows(tables.part("tokens", 0), TOKENS, parses)
    known = pa.Table.from_pylist([document | {"site": urls.domain(document["url"])} for document in documents])
    table = read_table(tables.part("documents", 0))
    write_table(
        tables.part("documents", 0), pa.table({name: one[name] for one in (table, known) for name in one.column_names})
    )
    tables.folder("found_topics").mkdir(exist_ok=True)
    found = [{"id": n, "found_topic": FOUND.get(one["url"][-1], "")} for n, one in enumerate(documents, 1)]
    write_rows(tables.part("found_topics", 0), FOUND_TOPICS, found)
    manifest = json.loads((corpus.folder / "corpus.json").read_text())
    manifest["languages"]["ind"]["parsed"] = True
    (corpus.folder / "corpus.json").write_text(json.dumps(manifest))
    return corpus.folder


_FIELDS = {"lemmas": "lemma", "upos": "tag", "xpos": "tag", "features": "tag", "heads": "head", "relations": "relation"}
