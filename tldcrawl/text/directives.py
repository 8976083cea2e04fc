"""What a publisher asks of crawlers, in headers and meta tags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tldcrawl.records import Capture, Flag
from tldcrawl.text.blocks import Attributes

_AGENTS = ("robots", "tldcrawl", "*")
_OPT_OUTS = {"noai": Flag.NOAI, "noindex": Flag.NOINDEX, "none": Flag.NOINDEX, "noarchive": Flag.NOARCHIVE}
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_TOKEN = re.compile(r"(?<![\w*-])([a-z*][\w*-]*+)(\s*+:)?")
_REFRESH = re.compile(
    r"""\s*+[\d.]*+\s*+[;,\s]?\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Directives:
    follow: bool
    opt_outs: frozenset[Flag]
    refreshes: tuple[str, ...]  # the addresses that the reader is sent on to, as written


def read_directives(capture: Capture, metas: Sequence[Attributes] = ()) -> Directives:
    rules: set[str] = set()
    reservation, refreshes = "", []
    for name, value in (*capture.headers, *map(_name_and_content, metas)):  # so a meta tag overrides a header
        name = name.strip().lower()
        if name == "x-robots-tag" or name in _AGENTS:
            rules.update(_rules_for_us(value))
        elif name == "tdm-reservation":
            reservation = value.strip()
        elif name == "refresh" and (found := _REFRESH.match(value)) and (href := "".join(found.groups(""))):
            refreshes.append(href)
    opt_outs = {_OPT_OUTS[rule] for rule in rules & _OPT_OUTS.keys()}
    if reservation == "1":
        opt_outs.add(Flag.TDM_RESERVED)
    return Directives(rules.isdisjoint(("nofollow", "none")), frozenset(opt_outs), tuple(refreshes))


def _name_and_content(meta: Attributes) -> tuple[str, str]:
    return meta.get("http-equiv") or meta.get("name") or "", meta.get("content") or ""


def _rules_for_us(value: str) -> Iterator[str]:
    """In `noarchive, otherbot: noindex, nofollow`, a name and a colon address all the rules that follow."""
    ours = True
    for part in re.split("[,;]", value.lower()):
        for word, colon in _TOKEN.findall(part):
            if word in _RULES_WITH_VALUES:
                break
            if colon:
                ours = word in _AGENTS
            elif ours:
                yield word
