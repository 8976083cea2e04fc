"""What a worker tells the frontier of an answer, so that it can judge which requests are wasted."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Yield(StrEnum):
    """What an answered request gave."""

    TEXT = "text"  # that the crawl had not seen
    NOTHING = "nothing"
    DETOUR = "detour"  # a redirect within the domain
    ELSEWHERE = "elsewhere"  # a redirect out of it
    SERVED = "served"  # a requisite or a resource, which says nothing of traps


class Finding(StrEnum):
    """What an answer shows of a site's language, by which `lua/abroad.lua` judges a foreign site."""

    WANTED = "wanted"  # text in a wanted language
    FOREIGN = "foreign"  # text in others only
    TRANSLATED = "translated"  # by a machine
    BLANK = "blank"  # too little text to tell
    NO_PAGE = "no page"  # a redirect, an error or a file


@dataclass(frozen=True, slots=True)
class Evidence:
    """The facts about one answer by which its URL family is judged."""

    gave: Yield
    is_document: bool = False
    is_blank: bool = False  # a page of its own with next to no text, such as a photograph or a short notice
    has_own_text: bool = False  # new and more than teasers, or the original of what a list has quoted
    is_noindex: bool = False
    is_inconclusive: bool = False  # its links are queued later, or its text comes from rendering
    # Of a page far from any new text, in hashes: what tells a photo diary from a calendar.
    photographs: tuple[str, ...] = ()
    caption: str = ""
    moved_to: str = ""  # the origin of a redirect to the same path under another name of the site
    finding: Finding = Finding.NO_PAGE  # only under `--abroad`
