"""The text that a view covers: that which passes the user's filter and the gate."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl import urls
from tldcrawl.arrays import Integers, Mask
from tldcrawl.corpus.count.words import FIRST_WORD_ID
from tldcrawl.corpus.days import period_of
from tldcrawl.corpus.gate import Gate, Use
from tldcrawl.errors import UserError
from tldcrawl.search.layout import Column, Facet, distinct, folded, span_blocks
from tldcrawl.search.reading import Index

UNKNOWN = "unknown"
"""Stands for the documents that have no year, genre or topic."""

_DOCUMENTS_AT_ONCE = 5000
_MOST_TOKENS_COUNTED_ANEW = 5_000_000  # when pages are hidden. In a larger corpus that takes too long
_REMEMBERED_FILTERS = 2  # each may hold a few counts for every word
_YEARS = re.compile(r"(\d{4})?\s*(?:[-–—:]|\.\.)\s*(\d{4})?|(\d{4})", re.ASCII)


@dataclass(frozen=True)
class Filter:
    """A subcorpus as the user typed it. Commas part alternatives, and an empty field keeps every document."""

    site: str = ""
    genre: str = ""
    topic: str = ""
    year: str = ""
    quality: str = ""
    since: str = ""  # these two keep sentences, by their own first sighting
    until: str = ""

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __str__(self) -> str:
        labels = {"quality": "quality ≥", "since": "first seen since", "until": "first seen until"}
        values = vars(self)
        if self.since and self.until:
            labels["since"] = "first seen"
            values = values | {"since": " to ".join(dict.fromkeys((self.since, self.until))), "until": ""}
        return "; ".join(f"{labels.get(name, name)} {value}" for name, value in values.items() if value)


def filter_for(facet: str, value: str, wanted: Filter | None = None) -> dict[str, str]:
    """The field of a Filter that keeps the documents with this value. It is empty if there is none.

    Nor is there one that would replace a narrower field of `wanted`, as a site would replace one of its hosts.
    """
    name = {Facet.HOST: "site", Facet.FOUND_TOPIC: "topic"}.get(Facet(facet), facet)
    is_taken = wanted and name in ("site", "topic") and getattr(wanted, name)
    return {} if is_taken or (facet == Facet.FOUND_TOPIC and value == UNKNOWN) else {name: value}


class Subcorpus:
    """Some of an index's text, with its counts, each worked out when it is first needed."""

    def __init__(
        self,
        index: Index,
        documents: Mask,
        is_filtered: bool = False,
        downloadable: Mask | None = None,
        sentences: Mask | None = None,
    ) -> None:
        """With `sentences`, it has only those of the documents' sentences."""
        self._sentences = None if sentences is None else sentences & index.by_sentence(documents)
        if self._sentences is not None:
            documents = _by_document(index, self._sentences) > 0
        self.index, self.documents = index, documents
        self.is_filtered = is_filtered  # if not, only what the gate hides is missing
        self.downloadable = documents if downloadable is None else downloadable
        self.is_whole = bool((documents if self._sentences is None else self._sentences).all())
        self.ngrams: dict[int, Integers] = {}  # by length, once counted
        self._tokens_by: dict[Facet, Integers] = {}

    @classmethod
    def passing(cls, index: Index, gate: Gate) -> Subcorpus:
        """The documents that the gate lets a reader see. Its index has no topic's keyword that only the others have."""
        visible, downloadable = np.ones((2, len(index.document_tokens)), bool)
        query = "SELECT id, url, date, page_id, flags FROM documents WHERE id >= ?1 AND id < ?1 + ?2"
        if not gate.takedowns and not gate.site_rules:
            query += " AND flags != ''"
        for first in range(0, len(visible), _DOCUMENTS_AT_ONCE):
            for number, url, date, page_id, flags in index.rows(query, first, _DOCUMENTS_AT_ONCE):
                document = {"url": url, "date": date, "page_id": page_id, "flags": flags.split()}
                if gate.refusal(document, Use.PUBLISH):
                    downloadable[number], visible[number] = False, not gate.refusal(document, Use.VIEW)
        corpus = cls(index, visible, downloadable=downloadable)
        if not corpus.is_whole:
            topics = index.facets[Facet.FOUND_TOPIC]
            labels = pa.array(map(corpus._visible_keywords, topics.values.to_pylist()), pa.string())
            corpus.index = copy.copy(index)
            corpus.index.facets = index.facets | {Facet.FOUND_TOPIC: Column(labels, topics.ids)}
        return corpus

    def _visible_keywords(self, label: str) -> str:
        def occurs(word: str) -> bool:
            return bool(self.frequencies[self.index.words_between(folded(word), folded(word), False)].any())

        return " ".join([*label.split()[:1], *filter(occurs, label.split()[1:])])

    @property
    def is_counted_anew(self) -> bool:
        """Whether pairs and n-grams are counted when they are asked for. If not, the build's serve, less `rest`'s."""
        return self.is_filtered or (not self.is_whole and self.tokens <= _MOST_TOKENS_COUNTED_ANEW)

    @cached_property
    def narrowed(self) -> Callable[[Filter], Subcorpus]:
        """Gives its part that passes a filter. Made on first use, since the cache's cycle would keep a part alive."""
        return lru_cache(_REMEMBERED_FILTERS)(self._narrowed)

    @cached_property
    def rest(self) -> Subcorpus:
        """The index's other text."""
        return Subcorpus(self.index, np.ones_like(self.documents)).without(self)

    def without(self, other: Subcorpus) -> Subcorpus:
        if self._sentences is None and other._sentences is None:
            return Subcorpus(self.index, self.documents & ~other.documents, True, self.downloadable)
        return Subcorpus(self.index, self.documents, True, self.downloadable, self.has_sentence & ~other.has_sentence)

    def part(self, facet: Facet, value: str) -> Subcorpus:
        """Its documents that have exactly this value, as a frequency list writes it."""
        column = self.index.facets[facet]
        has_it = column.ids == column.number_of("" if value == UNKNOWN else value)
        return Subcorpus(self.index, self.documents & has_it, True, self.downloadable, self._sentences)

    @property
    def has_sentence(self) -> Mask:
        """For each of the index's sentences."""
        return self.index.by_sentence(self.documents) if self._sentences is None else self._sentences

    @cached_property
    def sentences_by_length(self) -> Integers:
        """How many have each number of tokens, from 0."""
        return np.bincount(np.diff(self.index.arrays.sentence_starts)[self.has_sentence] - 1)

    @cached_property
    def document_count(self) -> int:
        return int(self.documents.sum())

    @cached_property
    def sentences(self) -> int:
        return int(np.count_nonzero(self.has_sentence))

    @cached_property
    def document_tokens(self) -> Integers:
        """How many it has of each of the index's documents."""
        if self._sentences is None:
            return self.index.document_tokens * self.documents
        return _by_document(self.index, (np.diff(self.index.arrays.sentence_starts) - 1) * self._sentences)

    @cached_property
    def tokens(self) -> int:
        return int(self.document_tokens.sum())

    @cached_property
    def analysis_frequencies(self) -> Integers:
        """Counted in the subcorpus or in the rest, whichever is smaller."""
        arrays = self.index.arrays
        if self.is_whole:
            return arrays.analysis_frequencies
        counts = np.zeros_like(arrays.analysis_frequencies)
        for positions in self.positions(self._is_minor):
            np.add.at(counts, arrays.tokens[positions], counts.dtype.type(1))
        counts[0] = 0
        return counts if self._is_minor else arrays.analysis_frequencies - counts

    @cached_property
    def frequencies(self) -> Integers:
        """Of each word."""
        counts = self.analysis_frequencies
        return self.index.words.totals(counts) if self.index.dependencies else counts

    @cached_property
    def word_sentences(self) -> Integers:
        """The number of sentences that have each word."""
        counts = np.zeros_like(self.index.arrays.word_sentences)
        for positions in self.positions(self._is_minor):
            np.add.at(counts, words_once_a_sentence(self.index, positions), counts.dtype.type(1))
        return counts if self._is_minor else self.index.arrays.word_sentences - counts

    @cached_property
    def ranking(self) -> Integers:
        """The ids of the words that occur, without punctuation, by falling frequency."""
        ids = FIRST_WORD_ID + np.flatnonzero(self.frequencies[FIRST_WORD_ID:]).astype(np.int32)
        return ids if self.is_whole else ids[np.argsort(-self.frequencies[ids], kind="stable")]

    @cached_property
    def ranks(self) -> Integers:
        """Of each word, from 1; 0 for punctuation and for words that do not occur."""
        ranks = np.zeros(self.index.last_word_id + 1, np.int32)
        ranks[self.ranking] = np.arange(1, len(self.ranking) + 1, dtype=np.int32)
        return ranks

    def tokens_by(self, facet: Facet) -> Integers:
        """For each of the facet's values."""
        if facet not in self._tokens_by:
            self._tokens_by[facet] = self.index.facets[facet].totals(self.document_tokens)
        return self._tokens_by[facet]

    def largest(self, facet: Facet, count: int) -> dict[str, int]:
        """The values of a facet that have most tokens."""
        tokens = self.tokens_by(facet)
        numbers = np.argsort(-tokens, kind="stable")[: min(count, np.count_nonzero(tokens))]
        values = (value or UNKNOWN for value in self.index.facets[facet].texts(numbers))
        return dict(zip(values, tokens[numbers].tolist(), strict=True))

    def positions(self, inside: bool = True) -> Iterator[Integers]:
        """Those of the subcorpus, or of the rest, in blocks of whole sentences. Each sentence's end is among them."""
        arrays = self.index.arrays
        edges = np.flatnonzero(np.diff(self.has_sentence == inside, prepend=False, append=False))
        for _, numbers in span_blocks(*edges.reshape(-1, 2).T):
            for _, positions in span_blocks(arrays.sentence_starts[numbers], arrays.sentence_starts[numbers + 1]):
                yield positions

    def visible(self, positions: Integers) -> Integers:
        """Those of the positions that are in the subcorpus. They must not fall."""
        return positions if self.is_whole else positions[self.contains(positions)]

    def contains(self, positions: Integers) -> Mask:
        """Which positions are in the subcorpus. They must not fall."""
        is_inside = self.index.are_within(positions, self.documents)
        if self._sentences is not None:
            rows = np.flatnonzero(is_inside)
            is_inside[rows] = self._sentences[self.index.sentences_at(positions[rows])]
        return is_inside

    @property
    def _is_minor(self) -> bool:
        return 2 * self.tokens < int(self.index.arrays.word_starts[-1])

    def _narrowed(self, wanted: Filter) -> Subcorpus:
        if not wanted:
            return self
        sentences = self._sentences
        if wanted.since or wanted.until:
            sentences = self.has_sentence & _first_seen_within(self.index, wanted)
        return Subcorpus(self.index, self.documents & _passing(self, wanted), True, self.downloadable, sentences)


def words_once_a_sentence(index: Index, positions: Integers) -> Integers:
    """The distinct words of each sentence. `positions` are those of whole sentences, with their ends."""
    words = index.at(positions, 0, index.words.ids)
    keys = (words == 0).cumsum() << 32 | words
    keys.sort()
    once = distinct(keys).astype(np.int32)
    return once.compress(once != 0)


def _passing(corpus: Subcorpus, wanted: Filter) -> Mask:
    index, passing = corpus.index, np.ones(len(corpus.documents), bool)
    if wanted.site:
        # A text file's name is a site too, and may hold a comma.
        names = [wanted.site] if index.facets[Facet.SITE].number_of(wanted.site) >= 0 else _listed(wanted.site)
        passing &= np.logical_or.reduce([_on_site(corpus, name) for name in names])
    for facet, typed in ((Facet.GENRE, wanted.genre), (Facet.TOPIC, wanted.topic), (Facet.YEAR, wanted.year)):
        if typed:
            passing &= np.logical_or.reduce([_labelled(index, facet, name) for name in _listed(typed)])
    if wanted.quality:
        passing &= index.arrays.document_qualities >= np.float32(_least_quality(index, wanted.quality))
    return passing


def _first_seen_within(index: Index, wanted: Filter) -> Mask:
    (first, last), days = period_of(wanted.since, wanted.until), index.sightings.sentence_days
    if not index.first_seen_span:
        raise _lacking("date of first sighting")
    return (days >= first) & (days <= last)


def _by_document(index: Index, counts: Integers | Mask) -> Integers:
    """Adds up a count for each sentence. A document may have no sentence, which `reduceat` would get wrong."""
    return np.diff(np.concatenate([[0], counts.cumsum()])[index.arrays.document_sentences])


def _listed(typed: str) -> list[str]:
    return [name for part in re.split("[,;]", typed) if (name := part.strip())] or [typed]


def _on_site(corpus: Subcorpus, typed: str) -> Mask:
    """A name or a URL stands for its host and that host's subdomains. An unknown www host stands for the bare one.

    A site of the corpus stands for itself, so a platform's own pages do not take in its blogs.
    """
    sites = corpus.index.facets[Facet.SITE]
    if (own := np.asarray(sites.ids == sites.number_of(typed)) & corpus.documents).any():
        return np.asarray(own)
    hosts, url = corpus.index.facets[Facet.HOST], urls.canonical(typed if "://" in typed else f"http://{typed}")
    name = urls.host(url).rstrip(".") if url else typed
    is_under = pc.or_(pc.is_in(hosts.values, pa.array([typed, name])), pc.ends_with(hosts.values, f".{name}"))
    for is_meant in (is_under, pc.equal(hosts.values, name.removeprefix("www."))):
        documents: Mask = is_meant.to_numpy(zero_copy_only=False)[hosts.ids]
        if (documents & corpus.documents).any():
            return documents
    raise UserError(f"The corpus has no text from “{typed}”. Choose another site, or leave the field empty.")


def _labelled(index: Index, facet: Facet, typed: str) -> Mask:
    """A topic that starts with a number is a found topic."""
    facet = Facet.FOUND_TOPIC if facet == Facet.TOPIC and typed[0].isdecimal() else facet
    column, values = index.facets[facet], _values(index, facet, typed)
    return np.array([value in values for value in column.values.to_pylist()])[column.ids]


def _values(index: Index, facet: Facet, typed: str) -> list[str]:
    if not (known := index.known(facet)):
        raise _lacking(facet.replace("_", " "))
    if typed.lower() == UNKNOWN:
        return [""]
    if facet != Facet.YEAR:
        if found := [value for value in known if typed.lower() in _names_of(value)]:
            return found
        raise UserError(f"No document has the {facet.replace('_', ' ')} “{typed}”. The corpus has: {', '.join(known)}.")
    if not (years := _YEARS.fullmatch(typed)) or not any(years.groups()):
        raise UserError(f"“{typed}” is not a year. Write 2021, 2018-2021, 2018- or {UNKNOWN}.")
    first, last = sorted((years[1] or years[3] or "0000", years[2] or years[3] or "9999"))
    return [year for year in known if first <= year <= last]


def _names_of(label: str) -> list[str]:
    """`science/technology` also goes by either word, and a found topic by its number."""
    return [label.lower(), *label.lower().partition(":")[0].split("/")]


def _least_quality(index: Index, typed: str) -> float:
    if not index.has_qualities:
        raise _lacking("quality")
    if not re.fullmatch(r"0?[.,]\d+|0|1(?:[.,]0*)?", typed, re.ASCII):
        raise UserError(f"“{typed}” is not a quality. Give the least that you want, from 0 to 1, such as 0.7.")
    return float(typed.replace(",", "."))


def _lacking(name: str) -> UserError:
    return UserError(f"This corpus's documents have no {name}. A corpus built anew from web pages has it.")
