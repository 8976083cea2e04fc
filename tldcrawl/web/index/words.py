"""Look-ups of words, co-occurrences, examples and n-grams. What only hidden pages have is left out."""

from __future__ import annotations

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.corpus.count.words import FIRST_WORD_ID
from tldcrawl.web.index.layout import MOST_PARTNERS, Relation
from tldcrawl.web.index.patterns import beginning, occurrences, spelt
from tldcrawl.web.index.reading import Index

_CANDIDATE_EXAMPLES, _BEST_EXAMPLE_TOKENS = 60, 14
_EDGES_PER_NODE = 1.5


@dataclass(frozen=True)
class Word:
    id: int
    word: str
    frequency: int
    rank: int | None  # None for punctuation
    frequency_class: int


@dataclass(frozen=True)
class Partner:
    """A word that co-occurs with another, or is similar to it."""

    id: int
    word: str
    frequency: int  # of the pair; for similar words, the contexts that they share
    score: float  # log-likelihood; for similar words, from 0 to 1


@dataclass(frozen=True)
class Edge:
    one: str
    other: str
    frequency: int
    score: float


@dataclass(frozen=True)
class WordGraph:
    word: str
    nodes: list[Partner]
    edges: list[Edge]  # between the nodes, each of which is also joined to the word


@dataclass(frozen=True)
class Ngram:
    rank: int
    ngram: str
    frequency: int


def spellings(index: Index, word: str, match_case: bool) -> list[Word]:
    """The word in each of its cases, commonest first."""
    return words_of(index, spelt(index, word, match_case))


def listed_ids(index: Index, prefix: str, match_case: bool) -> Integers:
    """The ids of the words that begin with a prefix, by rank."""
    ids = beginning(index, prefix, match_case) if prefix else np.arange(FIRST_WORD_ID, index.last_word_id + 1)
    hidden, starts = index.hidden, index.arrays.word_starts
    return ids[starts[ids + 1] - starts[ids] > hidden.frequencies[ids]] if hidden.pages else ids


def words_of(index: Index, ids: Integers) -> list[Word]:
    found = []
    for number in ids.tolist():
        if frequency := index.frequency(number):
            [(word, *standing)] = index.rows("SELECT word, rank, frequency_class FROM words WHERE id = ?", number)
            found.append(Word(number, word, frequency, *standing))
    return found


def random_words(index: Index, count: int) -> list[Word]:
    """Ranks are drawn evenly on a logarithmic scale. Drawn evenly, most words would occur once and show nothing."""
    ids = listed_ids(index, "", match_case=False)
    ranks = dict.fromkeys(int((len(ids) + 1) ** random.uniform(0.3, 1)) - 1 for _ in range(3 * count))
    words = words_of(index, ids[[rank for rank in ranks if rank < len(ids)]])
    return sorted(words, key=lambda word: not word.word[0].isalpha())[:count]


def partners(index: Index, word_id: int, relation: int, most: int, among: Collection[int] = ()) -> list[Partner]:
    """Best first. `relation` is a Relation or a distance."""
    rows = index.rows(
        """
        SELECT other, words.word, partners.frequency, score FROM partners JOIN words ON id = other
        WHERE partners.word = ? AND relation = ? ORDER BY place LIMIT ?
        """,
        word_id,
        relation,
        most,
    )
    found = [Partner(*row) for row in rows if not among or row[0] in among]
    return [one for one in found if _still_pair(index, word_id, one, relation)] if index.hidden.pages else found


def _still_pair(index: Index, word_id: int, partner: Partner, relation: int) -> bool:
    if relation == Relation.SIMILAR:
        return index.frequency(partner.id) > 0
    if _must_remain(index, [word_id, partner.id], partner.frequency):
        return True
    if relation == Relation.SENTENCE:
        return _share_a_sentence(index, [word_id, partner.id])
    pattern = [np.array([word_id]), *[None] * (abs(relation) - 1), np.array([partner.id])]
    return len(occurrences(index, pattern if relation > 0 else pattern[::-1])[0]) > 0


def _must_remain(index: Index, ids: Sequence[int], frequency: int) -> bool:
    """True if the hidden pages have too few of one of the words to hold all the occurrences of the group."""
    return bool(frequency > index.hidden.frequencies[ids].min())


def _share_a_sentence(index: Index, ids: Sequence[int], first_few: int = 50) -> bool:
    return len(sentences_with(index, ids, first_few)) > 0 or len(sentences_with(index, ids)) > 0


def sentences_with(index: Index, ids: Sequence[int], most: int = -1) -> Integers:
    """The numbers of those that have all the words. `most` counts hidden ones too."""
    query = "SELECT rowid FROM sentence_words WHERE sentence_words MATCH ? LIMIT ?"
    numbers = index.numbers(query, " AND ".join(f"{number:d}" for number in ids), most)
    return index.sentences_at(index.visible(index.arrays.sentence_starts[numbers])) if index.hidden.pages else numbers


def examples(index: Index, word_id: int, count: int) -> Integers:
    """The numbers of some sentences: from all over the corpus, and of a length that is easy to read."""
    hits = index.visible(index.postings(np.array([word_id])))
    hits = hits[:: max(1, len(hits) // _CANDIDATE_EXAMPLES)]
    numbers = np.unique(index.sentences_at(hits))
    lengths = index.arrays.sentence_starts[numbers + 1] - index.arrays.sentence_starts[numbers]
    return numbers[np.argsort(abs(lengths - _BEST_EXAMPLE_TOKENS), kind="stable")[:count]]


def ngrams(index: Index, n: int, containing: str, punctuation: bool, start: int, count: int) -> tuple[list[Ngram], int]:
    """Some of the list, and its length. `containing` is whole words."""
    kept = "FROM ngrams WHERE n = ? AND has_punctuation <= ? AND instr(' ' || ngram || ' ', ?)"
    parameters = n, punctuation, f" {containing} " if containing else " "
    [(total,)] = index.rows(f"SELECT count(*) {kept}", *parameters)
    rows = index.rows(f"SELECT ngram, frequency {kept} ORDER BY rank LIMIT ? OFFSET ?", *parameters, count, start)
    found = [Ngram(rank, *row) for rank, row in enumerate(rows, start + 1)]
    return [one for one in found if not index.hidden.pages or _still_occurs(index, one)], total


def _still_occurs(index: Index, ngram: Ngram) -> bool:
    pattern = [spelt(index, word, match_case=True) for word in ngram.ngram.split(" ")]
    ids = np.concatenate(pattern).tolist()
    return _must_remain(index, ids, ngram.frequency) or len(occurrences(index, pattern)[0]) > 0


def cooccurrence_graph(index: Index, centre: Word, size: int) -> WordGraph:
    nodes = partners(index, centre.id, Relation.SENTENCE, size)
    ids = {node.id for node in nodes}
    edges = {
        frozenset((node.id, other.id)): Edge(node.word, other.word, other.frequency, other.score)
        for node in nodes
        for other in partners(index, node.id, Relation.SENTENCE, MOST_PARTNERS, among=ids)
    }
    strongest = sorted(edges.values(), key=lambda edge: -edge.score)[: int(_EDGES_PER_NODE * size)]
    return WordGraph(centre.word, nodes, strongest)
