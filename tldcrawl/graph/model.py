"""A crawl's link graph in memory, with pages and hosts as numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from tldcrawl.arrays import Floats, Integers
from tldcrawl.errors import UserError
from tldcrawl.records import UNDETERMINED


@dataclass(frozen=True, slots=True)
class Labels:
    """A categorical column, such as each page's language: the label of item i is `names[ids[i]]`."""

    names: list[str]  # sorted
    ids: Integers

    @classmethod
    def of(cls, values: Iterable[str], also: Iterable[str] = ()) -> Labels:
        values = list(values)
        names = sorted({*values, *also})
        numbers = {name: number for number, name in enumerate(names)}
        return cls(names, np.array([numbers[value] for value in values], dtype=np.int32))

    def renamed(self, rename: Callable[[str], str]) -> Labels:
        """Coarser labels, such as domains from hosts."""
        coarse = Labels.of(map(rename, self.names))
        return Labels(coarse.names, coarse.ids[self.ids])

    def counts(self) -> Integers:
        return np.bincount(self.ids, minlength=len(self.names))

    def membership(self) -> csr_array:
        return membership(self.ids, len(self.names))


@dataclass(frozen=True, slots=True)
class PageGraph:
    """Downloaded pages, numbered in the order of their URLs, and their distinct links after redirects."""

    urls: list[str]
    languages: Labels  # its names always include `und`
    confidences: Floats
    hosts: Labels  # its names include hosts that are only linked to
    links: csr_array  # pages by pages, boolean, with no link from a page to itself
    exits: csr_array  # pages by hosts: the number of targets that were not downloaded
    unfollowed: csr_array  # those of `links` that a crawl does not follow
    left_out: Mapping[str, int]  # input that was not used, by reason
    originals: Integers  # of each page: itself, or the page that stands for all that have its text
    lengths: Integers  # of each page's text, in characters
    folders: tuple[Path, ...]  # the crawls

    @property
    def link_count(self) -> int:
        return int(self.links.nnz + self.exits.sum())

    def links_to_hosts(self) -> csr_array:
        """Pages by hosts: the number of links, whether or not their targets were downloaded."""
        return self.links @ self.hosts.membership() + self.exits

    def without_copies(self) -> PageGraph:
        """One page for each text. A link to a copy leads to the original, and a copy's own links are dropped."""
        kept = np.flatnonzero(self.originals == np.arange(len(self.urls)))
        if len(kept) == len(self.urls):
            return self
        merging, own = membership(np.searchsorted(kept, self.originals), len(kept)).astype(bool), np.arange(len(kept))
        return replace(
            self,
            urls=[self.urls[page] for page in kept.tolist()],
            languages=Labels(self.languages.names, self.languages.ids[kept]),
            confidences=self.confidences[kept],
            hosts=Labels(self.hosts.names, self.hosts.ids[kept]),
            links=only_between(self.links[kept] @ merging, own, own),
            exits=self.exits[kept],
            unfollowed=subgraph(self.unfollowed, kept),
            originals=own,
            lengths=self.lengths[kept],
        )

    def confident_languages(self, min_confidence: float) -> Labels:
        """Each page's language, or `und` where it is doubtful."""
        unknown = self.languages.names.index(UNDETERMINED)
        return Labels(self.languages.names, np.where(self.confidences < min_confidence, unknown, self.languages.ids))

    def pages_in(self, language: str, min_confidence: float = 0.0) -> Integers:
        """The numbers of a language's pages. There is at least one."""
        counts = Counter(dict(zip(self.languages.names, self.languages.counts().tolist(), strict=True)))
        if not counts[language]:
            present = ", ".join(f"{code} ({count:,})" for code, count in (+counts).most_common(10))
            raise UserError(f"this crawl has no pages in {language}. Choose one of its languages: {present}.")
        wanted = self.languages.ids == self.languages.names.index(language)
        pages = np.flatnonzero(wanted & (self.confidences >= min_confidence))
        if not len(pages):
            raise UserError(f"no page in {language} has a confidence of {min_confidence:g}. Lower --min-confidence.")
        return pages


def membership(groups: Integers, group_count: int) -> csr_array:
    """An indicator matrix of items by groups. Multiplying by it sums over each group."""
    ones, rows = np.ones(len(groups), dtype=np.int32), np.arange(len(groups) + 1, dtype=np.int32)
    return csr_array((ones, groups.astype(np.int32), rows), shape=(len(groups), group_count))


def only_between(matrix: csr_array, row_groups: Integers, column_groups: Integers) -> csr_array:
    """The entries whose row and column are in different groups."""
    kept = matrix.copy()
    kept.data[np.repeat(row_groups, np.diff(kept.indptr)) == column_groups[kept.indices]] = 0
    kept.eliminate_zeros()
    return kept


def subgraph(links: csr_array, vertices: Integers) -> csr_array:
    return links[vertices][:, vertices]


def weighted(matrix: csr_array) -> csr_array:
    """The matrix with float64 entries and shared indices. SciPy would otherwise convert it at each call."""
    matrix = csr_array(matrix)
    return csr_array((matrix.data.astype(np.float64, copy=False), matrix.indices, matrix.indptr), shape=matrix.shape)
