"""The record that a document is in stages 1 to 3, and how it becomes rows of a language's tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tldcrawl import urls
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import DOCUMENTS, PARAGRAPHS, SENTENCES
from tldcrawl.engine.parquet import table_of, write_rows, write_table
from tldcrawl.records import OPT_OUTS


@dataclass(frozen=True)
class CorpusDocument:
    """A document of a corpus. Its fields are the columns of the same names in `tables.py`."""

    url: str
    date: str
    script: str
    input: str
    language: str
    paragraphs: Sequence[str]
    paragraph_flags: Sequence[str]  # a flagged paragraph keeps its position, but is left out of the text
    title: str | None = None
    confidence: float | None = None
    flags: Sequence[str] = ()
    page_id: str | None = None
    warc_file: str | None = None
    warc_offset: int | None = None
    warc_length: int | None = None
    warc_record_id: str | None = None
    id: int = 0  # set when a shard is read
    copies: int = 1  # set from stage 2
    sentences: Sequence[str] = ()  # set in stage 3
    sentence_paragraphs: Sequence[int] = ()  # the position of each sentence's paragraph

    @property
    def domain(self) -> str:
        """The registrable domain, or the name of a text file. The tables call it `site`."""
        return urls.domain(self.url) if self.url.startswith(("http://", "https://")) else self.url

    @property
    def opted_out(self) -> bool:
        return not OPT_OUTS.isdisjoint(self.flags)

    @property
    def clean_paragraphs(self) -> dict[int, str]:
        """The paragraphs that have no flag, by position."""
        return {n: text for n, text in enumerate(self.paragraphs) if not self.paragraph_flags[n]}

    @property
    def text(self) -> str:
        return "\n".join(self.clean_paragraphs.values())

    def text_bytes(self) -> int:
        return len(self.text.encode())


def write_part(tables: Tables, number: int, documents: Sequence[CorpusDocument], first_sentence_id: int = 1) -> None:
    """Writes one file each of the tables `documents`, `paragraphs` and `sentences`."""
    rows = [vars(one) | {"site": one.domain, "opted_out": one.opted_out, "text": one.text} for one in documents]
    paragraphs = [(one.id, *pair) for one in documents for pair in one.clean_paragraphs.items()]
    found = ((one.id, *pair) for one in documents for pair in zip(one.sentence_paragraphs, one.sentences, strict=True))
    sentences = [(sentence_id, *row) for sentence_id, row in enumerate(found, first_sentence_id)]
    write_rows(tables.part("documents", number), DOCUMENTS, rows)
    write_table(tables.part("paragraphs", number), table_of(PARAGRAPHS, paragraphs))
    write_table(tables.part("sentences", number), table_of(SENTENCES, sentences))
