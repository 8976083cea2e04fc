"""Leaves out the languages that have too few pages to be more than the identifier's mistakes.

A list of authors' names may pass for Zulu. Such a phantom has a few short pages, often on one site, and since it has
few links, chance makes it look near to another language, or an intermediary.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tldcrawl.arrays import Integers
from tldcrawl.graph import LeftOutLanguage
from tldcrawl.graph.defaults import MIN_PAGES, MIN_SITES
from tldcrawl.graph.model import Labels, membership
from tldcrawl.records import UNDETERMINED

_SURE_SHARE, _SURE_PAGES, _RUNNING_TEXT_CHARACTERS = 0.1, 100, 500
_SMALL_CRAWL_SHARE, _SMALL_CRAWL_PAGES = 0.05, 5


@dataclass(frozen=True)
class Minimum:
    """The pages and sites that a language needs. A number that the user gives holds without exception."""

    pages: int | None = None
    sites: int | None = None

    def __str__(self) -> str:
        pages, sites = self.pages or MIN_PAGES, self.sites or MIN_SITES
        return f"{pages:,} page{'s' * (pages > 1)} on {sites:,} site{'s' * (sites > 1)}"


NO_MINIMUM = Minimum(1, 1)


def without_phantoms(
    languages: Labels, sites: Labels, lengths: Integers, minimum: Minimum
) -> tuple[Labels, list[LeftOutLanguage]]:
    """Each page's language, with `und` for those that are left out; and those languages, largest first.

    The defaults spare a language that has a tenth of the pages, or a hundred with running text, even on one site.
    In a small crawl, five pages are enough if they are a twentieth of all.
    """
    pages, unknown = languages.counts(), languages.names.index(UNDETERMINED)
    site_counts = np.diff((membership(languages.ids, len(pages)).T @ sites.membership()).tocsr().indptr)
    long_pages = np.bincount(languages.ids[lengths >= _RUNNING_TEXT_CHARACTERS], minlength=len(pages))
    known = pages.sum() - pages[unknown]
    is_sure = (pages >= _SURE_SHARE * known) | (long_pages >= _SURE_PAGES)
    least_pages = np.clip(_SMALL_CRAWL_SHARE * known, _SMALL_CRAWL_PAGES, MIN_PAGES)
    is_kept = pages >= minimum.pages if minimum.pages else is_sure | (pages >= least_pages)
    is_kept &= site_counts >= minimum.sites if minimum.sites else is_sure | (site_counts >= MIN_SITES)
    numbers = [n for n in np.argsort(-pages, kind="stable").tolist() if pages[n] and not is_kept[n] and n != unknown]
    left_out = [LeftOutLanguage(languages.names[n], int(pages[n]), int(site_counts[n])) for n in numbers]
    return Labels(languages.names, np.where(is_kept[languages.ids], languages.ids, unknown)), left_out
