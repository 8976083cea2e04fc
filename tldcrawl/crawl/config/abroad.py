"""`--abroad`: turning it on, what counts as wanted text, and which foreign hosts are never tried."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tldcrawl import urls
from tldcrawl.crawl.config.options import Options
from tldcrawl.errors import UserError
from tldcrawl.frontier.abroad import Abroad
from tldcrawl.frontier.connection import Connection
from tldcrawl.frontier.evidence import Finding
from tldcrawl.graph.services import is_service
from tldcrawl.records import UNDETERMINED, Document, Flag

SERVICE = "social network or other service"
WIKIPEDIA = "Wikipedia"
NOT_FROM_WANTED_TEXT = "abroad, not from wanted text"
WIKIPEDIA_DUMPS = "https://dumps.wikimedia.org/"

_WIKIMEDIA = frozenset(
    f"wik{name}.org"
    for name in "ipedia tionary ibooks inews iquote isource iversity ivoyage idata imedia".split()  # noqa: SIM905
)
# A page has wanted text if it has so many characters of it, and they are this share of its text.
_ENOUGH = ((80, 0.5), (200, 0.2), (1000, 0))
_PROSE_CHARACTERS = 200  # with fewer, a page says little of its site's language


def reason_never_tried(host: str) -> str:
    """Why a foreign host gets no trial, or the empty string."""
    if urls.domain_of_host(host) in _WIKIMEDIA:
        return WIKIPEDIA
    return SERVICE if is_service(host.rstrip(".")) else ""


def require_languages(options: Options, languages: frozenset[str]) -> None:
    if options.abroad and not languages:
        raise UserError("--abroad follows a language out of the TLD, so it needs one, as in --languages swh.")


def set_abroad(
    connection: Connection, options: Options, languages: frozenset[str], last_run: Mapping[str, Any]
) -> None:
    """A worker that joins from a new folder, without the switch, does not call the others home."""
    if options.abroad:
        Abroad(connection).begin(languages, options.trial_share)
    elif last_run.get("ABROAD"):
        Abroad(connection).end()


def finding_of(document: Document | None, languages: Collection[str]) -> Finding:
    """What a page shows of its site. With no `languages`, all are wanted."""
    if document is None:
        return Finding.NO_PAGE
    if Flag.MACHINE_TRANSLATED in document.flags:
        return Finding.TRANSLATED
    if Flag.UNWANTED_ABROAD in document.flags:
        document = replace(document, flags=tuple(flag for flag in document.flags if flag != Flag.UNWANTED_ABROAD))
    known = [paragraph for paragraph in document.clean_paragraphs if paragraph.language != UNDETERMINED]
    total = sum(len(paragraph.text) for paragraph in known)
    wanted = sum(len(paragraph.text) for paragraph in known if paragraph.language in languages) if languages else total
    if any(wanted >= max(characters, share * total) for characters, share in _ENOUGH):
        return Finding.WANTED
    return Finding.FOREIGN if total >= _PROSE_CHARACTERS else Finding.BLANK
