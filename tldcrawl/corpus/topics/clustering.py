"""Groups texts by their words, in any language and with no list of stop words.

Texts are TF-IDF vectors. Spherical k-means (Dhillon and Modha 2001) runs on their strongest latent dimensions, where
two texts on one subject are close even if they share few words. Only sparse products and `einsum` are used, since the
sums of a threaded BLAS depend on the number of threads, and a corpus must not.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from tldcrawl.text.terms import words

Numbers = NDArray[Any]

MAX_CHARACTERS, _MAX_WORDS = 3000, 500  # the start of a text tells its topic
FEWEST_TEXTS = 30
_MOST_TOPICS, _KEYWORDS = 20, 8
_MOST_TERMS, _FEWEST_TERMS = 10_000, 3  # of all the texts, and of one that is to have a topic
RARE = 3  # texts; a rarer word says nothing of a group, and might tell of one page
_COMMON = 0.35  # of the texts; a commoner word is a function word
_POWER_STEPS, _STARTS, _MEANS_STEPS = 8, 8, 25
_LEAST_SIMILARITY = 0.06


@dataclass(frozen=True)
class Clusters:
    """The found topics of a language: their keywords, and what assigns a document to one."""

    terms: list[str]
    weights: Numbers  # the IDF of each term
    centres: Numbers  # a row for each term, and a column for each cluster, the largest first
    keywords: list[list[str]]

    def nearest(self, texts: Sequence[str]) -> Numbers:
        """Each text's cluster, from 1, or 0 if it is like none."""
        vectors = _vectors(*_word_counts(texts), self.terms, self.weights)
        similarities = vectors @ self.centres
        is_near = (similarities.max(axis=1) >= _LEAST_SIMILARITY) & (vectors.getnnz(axis=1) >= _FEWEST_TERMS)
        return np.where(is_near, similarities.argmax(axis=1) + 1, 0)


def find_clusters(texts: Sequence[str]) -> Clusters | None:
    """None if there is too little text."""
    found, counts = _word_counts(texts)
    frequencies = counts.getnnz(axis=0)
    fitting = np.flatnonzero((frequencies >= RARE) & (frequencies <= _COMMON * len(texts)))
    commonest = fitting[np.argsort(-frequencies[fitting], kind="stable")]
    chosen = [n for n in commonest if len(found[n]) <= 40 and len(found[n].encode()) > 2][:_MOST_TERMS]
    terms, weights = [found[n] for n in chosen], np.log(len(texts) / frequencies[chosen])
    vectors = _vectors(found, counts, terms, weights)
    vectors = vectors[vectors.getnnz(axis=1) >= _FEWEST_TERMS]
    if (size := vectors.shape[0]) < FEWEST_TEXTS:
        return None
    count, chance = min(round((size / 4) ** 0.5), _MOST_TOPICS), np.random.default_rng(1)
    points = _latent(vectors, 2 * count, chance)
    _, labels = max((_k_means(points, count, chance) for _ in range(_STARTS)), key=lambda result: result[0])
    sizes = np.bincount(labels)
    members = (labels[:, None] == [n for n in np.argsort(-sizes, kind="stable") if sizes[n] >= RARE]).astype(float)
    keywords = [[terms[n] for n in best] for best in _telling_terms(vectors, members)]
    return Clusters(terms, weights, _unit((vectors.T @ members).T).T, keywords)


def _word_counts(texts: Sequence[str]) -> tuple[list[str], Any]:
    """The distinct words, and a sparse matrix of how often the start of each text has each."""
    spaced = pc.ascii_split_whitespace(pa.array([text[:MAX_CHARACTERS] for text in texts], pa.string()))
    strings = spaced.values.dictionary_encode()  # so that each is split into words only once
    split = pa.array(map(words, strings.dictionary.to_pylist()), pa.list_(pa.string()), size=len(strings.dictionary))
    distinct = split.values.dictionary_encode()
    numbers = pa.ListArray.from_arrays(split.offsets, distinct.indices).take(strings.indices)
    columns, bounds = numbers.values.to_numpy(), numbers.offsets.take(spaced.offsets).to_numpy()
    rows = np.arange(len(texts)).repeat(np.diff(bounds))
    is_early = np.arange(len(rows)) - bounds[rows] < _MAX_WORDS
    cells = np.ones(is_early.sum()), (rows[is_early], columns[is_early])
    return distinct.dictionary.to_pylist(), sparse.csr_matrix(cells, (len(texts), len(distinct.dictionary)))


def _vectors(found: Sequence[str], counts: Any, terms: Sequence[str], weights: Numbers) -> Any:
    """A row of unit length for each text of the `_word_counts`."""
    columns, cells = {term: column for column, term in enumerate(terms)}, counts.tocoo()
    places = np.array([columns.get(word, -1) for word in found], np.intp)[cells.col]
    rows, places, numbers = (column[places >= 0] for column in (cells.row, places, cells.data))
    values = (1 + np.log(numbers)) * weights[places]
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    bounds = rows.searchsorted(np.arange(counts.shape[0] + 1))
    return sparse.csr_matrix((values, places, bounds), (counts.shape[0], len(terms)))


def _unit(rows: Numbers) -> Numbers:
    scaled: Numbers = rows / (np.sqrt((rows**2).sum(axis=1, keepdims=True)) + 1e-12)
    return scaled


def _latent(vectors: Any, dimensions: int, chance: np.random.Generator) -> Numbers:
    """The texts on the directions in which they differ most, found by subspace iteration."""
    axes = chance.standard_normal((dimensions, vectors.shape[1]))
    for _ in range(_POWER_STEPS):
        points = vectors @ axes.T
        axes = np.ascontiguousarray((vectors.T @ (points - points.mean(axis=0))).T)
        for n, axis in enumerate(axes):  # Gram-Schmidt
            axis -= np.einsum("i,ij->j", np.einsum("ij,j->i", axes[:n], axis), axes[:n])
            axis /= np.sqrt((axis**2).sum()) + 1e-12
    points = vectors @ axes.T
    return _unit(points - points.mean(axis=0))


def _k_means(points: Numbers, count: int, chance: np.random.Generator) -> tuple[float, Numbers]:
    """How close the points are to their centres, and the cluster of each. It starts as k-means++ does."""
    centres = points[[chance.integers(len(points))]]
    while len(centres) < count:
        distances = (1 - np.einsum("ij,kj->ik", points, centres).max(axis=1)).clip(1e-9)
        centres = np.vstack([centres, points[chance.choice(len(points), p=distances / distances.sum())]])
    for _ in range(_MEANS_STEPS):
        similarities = np.einsum("ij,kj->ik", points, centres)
        labels = similarities.argmax(axis=1)
        before, centres = centres, _unit(np.array([points[labels == n].sum(axis=0) for n in range(count)]))
        if np.array_equal(before, centres):
            break
    return float(similarities.max(axis=1).sum()), labels


def _telling_terms(vectors: Any, members: Numbers) -> list[list[int]]:
    """For each cluster, the terms that many of its texts have and few of the others."""
    inside = ((vectors > 0).T @ members).T
    sizes = members.sum(axis=0)[:, None]
    outside = (vectors.getnnz(axis=0) - inside + 1) / (len(members) - sizes + 2)
    scores = np.sqrt(inside) * np.log((inside + 0.1) / sizes / outside) * (inside >= 2)
    return [[n for n in np.argsort(-row, kind="stable")[:_KEYWORDS].tolist() if row[n] > 0] for row in scores]
