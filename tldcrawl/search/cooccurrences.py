"""A word's significant partners. Those of a whole corpus come from its build; those of a subcorpus are counted here.

Both use the build's measure and thresholds. What hidden pages add to the build's pairs is subtracted.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tldcrawl.arrays import Floats, Integers
from tldcrawl.corpus.count.cooccurrences import MIN_FREQUENCY, MIN_NEIGHBOUR_SIGNIFICANCE, MIN_SENTENCE_SIGNIFICANCE
from tldcrawl.corpus.count.words import FIRST_WORD_ID
from tldcrawl.search.layout import MOST_PARTNERS, Relation, distinct, span_blocks
from tldcrawl.search.subcorpus import Subcorpus, words_once_a_sentence

_EDGES_PER_NODE = 1.5


@dataclass(frozen=True)
class Partner:
    """A word that co-occurs with another, or is similar to it."""

    id: int
    word: str
    frequency: int  # of the pair; for similar words, the contexts that they share
    score: float  # log-likelihood; for similar words, from 0 to 1


@dataclass(frozen=True)
class Edge:
    """Two words that co-occur, in a graph."""

    one: str
    other: str
    frequency: int
    score: float


@dataclass(frozen=True)
class WordGraph:
    """A word's most significant partners, and the ties between them."""

    word: str
    nodes: list[Partner]
    edges: list[Edge]  # between the nodes, each of which is also joined to the word


def log_likelihood(both: Integers, one: Integers | int, other: Integers | int, trials: int) -> Floats:
    """Dunning's (1993) G² for two events."""

    def x(*counts: Integers | int) -> Floats:
        return np.asarray(sum(count * np.log(np.maximum(count, 1)) for count in counts))

    cells = x(trials, both, one - both, other - both, trials - one - other + both)
    return np.asarray(2 * (cells - x(one, other, trials - one, trials - other)))


def partners(corpus: Subcorpus, word_id: int, relation: int, most: int) -> list[Partner]:
    """Best first. `relation` is a Relation or a distance. Similar words are always those of the whole corpus."""
    if not corpus.is_counted_anew or relation == Relation.SIMILAR:
        return _stored(corpus, word_id, relation, most)
    return _test(corpus, relation).best(corpus, word_id, _together(corpus, word_id, relation), most)


def cooccurrence_graph(corpus: Subcorpus, word: str, nodes: list[Partner]) -> WordGraph:
    if corpus.is_counted_anew:
        edges = _counted_edges(corpus, nodes)
    else:
        ids = {node.id for node in nodes}
        pairs = (
            (node, other) for node in nodes for other in _stored(corpus, node.id, Relation.SENTENCE, MOST_PARTNERS, ids)
        )
        edges = list({frozenset((a.id, b.id)): Edge(a.word, b.word, b.frequency, b.score) for a, b in pairs}.values())
    return WordGraph(word, nodes, sorted(edges, key=lambda edge: -edge.score)[: int(_EDGES_PER_NODE * len(nodes))])


def sentences_with(corpus: Subcorpus, ids: Sequence[int]) -> Integers:
    """The numbers of those that have all the words."""
    index, query = corpus.index, "SELECT rowid FROM sentence_words WHERE sentence_words MATCH ?"
    numbers = index.numbers(query, " AND ".join(f"{number:d}" for number in ids))
    return numbers if corpus.is_whole else numbers[corpus.contains(index.arrays.sentence_starts[numbers])]


def _stored(corpus: Subcorpus, word_id: int, relation: int, most: int, among: Collection[int] = ()) -> list[Partner]:
    rows = corpus.index.rows(
        """
        SELECT other, words.word, partners.frequency, score FROM partners JOIN words ON id = other
        WHERE partners.word = ? AND relation = ? ORDER BY place LIMIT ?
        """,
        word_id,
        relation,
        most if corpus.is_whole else MOST_PARTNERS,
    )
    found = [Partner(*row) for row in rows if not among or row[0] in among]
    if corpus.is_whole or not found:
        return found
    if relation == Relation.SIMILAR:
        return [one for one in found if corpus.frequencies[one.id]][:most]
    ids = np.array([one.id for one in found])
    together = _together(corpus.rest, word_id, relation)
    counts = np.array([one.frequency for one in found]) - together[ids]
    return _test(corpus, relation).best_of(corpus, word_id, ids, counts, most)


def _positions(corpus: Subcorpus, word_id: int) -> Integers:
    return corpus.visible(corpus.index.postings(np.array([word_id])))


def _own_sentences(corpus: Subcorpus, word_id: int) -> Integers:
    return distinct(corpus.index.sentences_at(_positions(corpus, word_id)))


def _together(corpus: Subcorpus, word_id: int, relation: int) -> Integers:
    """For each word, how often it is in a sentence with this one, or at that distance from it."""
    index = corpus.index
    together = np.zeros_like(index.arrays.word_sentences)
    once = together.dtype.type(1)
    if relation == Relation.SENTENCE:
        numbers, starts = _own_sentences(corpus, word_id), index.arrays.sentence_starts
        for _, positions in span_blocks(starts[numbers], starts[numbers + 1]):
            np.add.at(together, words_once_a_sentence(index, positions), once)
        together[word_id] = 0
        return together
    positions, step = _positions(corpus, word_id), 1 if relation > 0 else -1
    for offset in range(step, relation, step):
        positions = positions[index.arrays.tokens[positions + offset] != 0]
    np.add.at(together, index.at(positions, relation, index.words.ids), once)
    return together


def _test(corpus: Subcorpus, relation: int) -> _Test:
    if relation == Relation.SENTENCE:
        return _Test(corpus.word_sentences, corpus.sentences, MIN_SENTENCE_SIGNIFICANCE)
    lengths = np.arange(len(corpus.sentences_by_length))
    trials = int((lengths - abs(relation)).clip(0) @ corpus.sentences_by_length)
    return _Test(corpus.frequencies, trials, MIN_NEIGHBOUR_SIGNIFICANCE)


def _counted_edges(corpus: Subcorpus, nodes: list[Partner]) -> list[Edge]:
    """Each sentence gets a bit for each node that it has."""
    members = np.zeros(len(corpus.index.arrays.sentence_starts), np.min_scalar_type((1 << len(nodes)) - 1))
    for bit, node in enumerate(nodes):
        members[_own_sentences(corpus, node.id)] |= 1 << bit
    groups, counts = np.unique(members[np.bitwise_count(members) > 1], return_counts=True)
    test, edges = _test(corpus, Relation.SENTENCE), []
    for (i, one), (j, other) in combinations(enumerate(nodes), 2):
        together = counts[groups >> i & groups >> j & 1 != 0].sum(keepdims=True)
        if score := float(test.scores(one.id, np.array([other.id]), together)[0]):
            edges.append(Edge(one.word, other.word, int(together[0]), score))
    return edges


@dataclass(frozen=True)
class _Test:
    """The test of significance for one kind of pair."""

    alone: Integers  # how often each word occurs
    trials: int
    least_score: float

    def scores(self, word_id: int, others: Integers, together: Integers) -> Floats:
        """0 for a pair that is too rare, or not significantly above chance."""
        one, other = int(self.alone[word_id]), self.alone[others]
        scores = log_likelihood(together, one, other, self.trials)
        is_above = (together >= MIN_FREQUENCY) & (together * float(self.trials) > other * float(one))
        return np.where(is_above & (scores >= self.least_score), scores.round(2), 0)

    def best(self, corpus: Subcorpus, word_id: int, together: Integers, most: int) -> list[Partner]:
        others = FIRST_WORD_ID + np.flatnonzero(together[FIRST_WORD_ID:] >= MIN_FREQUENCY)
        return self.best_of(corpus, word_id, others, together[others].astype(np.int64), most)

    def best_of(
        self, corpus: Subcorpus, word_id: int, others: Integers, together: Integers, most: int
    ) -> list[Partner]:
        scores = self.scores(word_id, others, together)
        best = np.argsort(-scores, kind="stable")[: min(most, np.count_nonzero(scores))]
        ids = others[best]
        words = corpus.index.words.texts(ids)
        return list(map(Partner, ids.tolist(), words, together[best].tolist(), scores[best].tolist()))
