"""Caminero and Mikami's measures of how languages link: N, T, P, R, D and intermediaries."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tldcrawl import urls
from tldcrawl.arrays import Floats, Integers
from tldcrawl.graph import Intermediary
from tldcrawl.graph.defaults import TOP_LANGUAGES
from tldcrawl.graph.model import Labels, PageGraph, membership, only_between
from tldcrawl.records import UNDETERMINED

_EPSILON = 0.0001
_NO_SECTOR = "other"


@dataclass(frozen=True, slots=True)
class LanguageLinks:
    """The matrix of links between languages. Rows and columns are `languages`, largest first, and then `und`."""

    languages: list[str]
    pages: Integers
    links: Integers  # N
    totals: Integers  # T, which includes links to languages beyond these
    all_pages: int

    @property
    def targets(self) -> list[str]:
        return [*self.languages, UNDETERMINED]

    @property
    def probabilities(self) -> Floats:
        """P. A language with no links has a row of zeros."""
        return self.links / np.maximum(self.totals, 1)[:, None]

    @property
    def relationships(self) -> Floats:
        """R: the links between two languages, as a share of all the links out of both."""
        strengths: Floats = (self.links + self.links.T) / np.maximum(np.add.outer(self.totals, self.totals), 1)
        np.fill_diagonal(strengths, 1)
        return strengths

    @property
    def distances(self) -> Floats:
        """D. The formula gives -0.00005 where R is 1."""
        return np.asarray(np.sqrt(1 / (self.relationships + _EPSILON)) - 1).clip(min=0)

    def intermediaries(self) -> list[Intermediary]:
        """The languages through which two links beat the direct one, largest gain first. `und` takes no part."""
        names, links, p = self.languages, self.links[:-1, :-1], self.probabilities.tolist()
        found = []
        for k, via in enumerate(names):
            better = np.outer(links[:, k], links[k]) > links * self.totals[k]  # whole numbers: no rounding breaks a tie
            pairs = ((i, j) for i, j in np.argwhere(better).tolist() if len({i, j, k}) == 3)
            found += [Intermediary(names[i], via, names[j], p[i][j], p[i][k] * p[k][j]) for i, j in pairs]
        return sorted(found, key=lambda one: one.direct - one.indirect)


@dataclass(frozen=True, slots=True)
class LinkCounts:
    """Each page's links, added up by the language and by the sector of their targets."""

    languages: Labels
    sectors: Labels
    to_languages: csr_array
    to_sectors: csr_array

    def language_links(self, top: int = TOP_LANGUAGES, sources: Integers | None = None) -> LanguageLinks:
        """The language matrix of the links from some pages, or from all, to any page."""
        names, languages, to_languages = self.languages.names, self.languages.ids, self.to_languages
        if sources is not None:
            languages, to_languages = languages[sources], to_languages[sources]
        pages = np.bincount(languages, minlength=len(names))
        links = membership(languages, len(names)).T.astype(np.int64) @ to_languages
        unknown = names.index(UNDETERMINED)
        # A language that some pages only link to is one of their targets too, after those that they are written in.
        present = np.flatnonzero((pages > 0) | (links.sum(axis=0) > 0))
        ranked = sorted(set(present.tolist()) - {unknown}, key=lambda language: (-pages[language], language))
        shown = [*ranked[:top], unknown]
        table, totals = links[shown][:, shown].toarray(), links.sum(axis=1)[shown]
        return LanguageLinks([names[n] for n in ranked[:top]], pages[shown], table, totals, len(languages))

    def sector_pages(self) -> Iterator[tuple[str, Integers]]:
        """Each sector that has pages, largest first."""
        members = self.sectors.membership().T.tocsr()
        sizes = np.diff(members.indptr)
        for sector in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            yield self.sectors.names[sector], members.indices[members.indptr[sector] : members.indptr[sector + 1]]

    def sector_links(self) -> csr_array:
        """Sectors by sectors."""
        return csr_array(self.sectors.membership().T.astype(np.int64) @ self.to_sectors)


def count_links(graph: PageGraph, between_domains: bool = False, min_confidence: float = 0.0) -> LinkCounts:
    """A page of doubtful language counts as `und`: it belongs to no language, and links to it still count in T."""
    languages = graph.confident_languages(min_confidence)
    links, exits = graph.links, graph.exits
    if between_domains:
        host_domains = Labels.of(map(urls.domain_of_host, graph.hosts.names)).ids
        domains = host_domains[graph.hosts.ids]
        links, exits = only_between(links, domains, domains), only_between(exits, domains, host_domains)
    host_sectors = Labels.of(map(sector, graph.hosts.names))
    sectors = Labels(host_sectors.names, host_sectors.ids[graph.hosts.ids])
    all_unknown = np.full(len(graph.hosts.names), languages.names.index(UNDETERMINED))
    to_languages = links @ languages.membership() + exits @ membership(all_unknown, len(languages.names))
    to_sectors = links @ sectors.membership() + exits @ host_sectors.membership()
    return LinkCounts(languages, sectors, to_languages, to_sectors)


def sector(host: str) -> str:
    """The second-level domain that a host is registered under, such as `ac.id`, or else its top-level domain."""
    suffix = urls.public_suffix(host)
    return ".".join(suffix.split(".")[-2:]) if suffix else _NO_SECTOR
