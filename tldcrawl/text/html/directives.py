"""What a publisher asks of crawlers, in headers and meta tags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tldcrawl import urls
from tldcrawl.http import rsl
from tldcrawl.http.optouts import USAGE_FIELDS, forbids_training
from tldcrawl.http.robots import Robots
from tldcrawl.records import Capture, Flag
from tldcrawl.text.html.blocktree import Attributes

_AGENTS = ("robots", "tldcrawl", "*")
_OPT_OUTS = {"noai": Flag.NOAI, "noindex": Flag.NOINDEX, "none": Flag.NOINDEX, "noarchive": Flag.NOARCHIVE}
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_TOKEN = re.compile(r"(?<![\w*-])([a-z*][\w*-]*+)(\s*+:)?")
_REFRESH = re.compile(
    r"""\s*+[\d.]*+\s*+[;,\s]?\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""", re.IGNORECASE | re.DOTALL
)
_RSL_TAG = re.compile(rb"<(script|link)\s[^<>]{0,2000}?application/rsl\+xml[^<>]{0,2000}+>", re.IGNORECASE)
_MAX_RSL_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Directives:
    """What one response asks: whether to follow its links, its opt-outs, and where it sends the reader."""

    follow: bool
    opt_outs: frozenset[Flag]
    refreshes: tuple[str, ...]  # the addresses that the reader is sent on to, as written


def read_directives(
    capture: Capture, metas: Sequence[Attributes] = (), site_opt_outs: frozenset[Flag] = frozenset(), body: bytes = b""
) -> Directives:
    """Of TDM reservations, a meta tag overrides a header, and a header overrides the site's tdmrep.json."""
    rules: set[str] = set()
    opt_outs, refreshes = set(site_opt_outs), []
    for name, value in (*capture.headers, *map(_name_and_content, metas)):
        name = name.strip().lower()
        if name == "x-robots-tag" or name in _AGENTS:
            rules.update(_rules_for_us(value))
        elif name == "tdm-reservation" and value.strip() in ("0", "1"):
            opt_outs -= {Flag.TDM_RESERVED, Flag.TDM_WAIVED}
            opt_outs.add(Flag.TDM_RESERVED if value.strip() == "1" else Flag.TDM_WAIVED)
        elif name in USAGE_FIELDS and forbids_training(value):
            opt_outs.add(Flag.NO_AI_TRAINING)
        elif name == "link" and rsl.MEDIA_TYPE in value:
            opt_outs.add(Flag.UNREAD_LICENSE)
        elif name == "refresh" and (found := _REFRESH.match(value)) and (href := "".join(found.groups(""))):
            refreshes.append(href)
    opt_outs.update(_rsl_flags(capture.url, body))
    opt_outs |= {_OPT_OUTS[rule] for rule in rules & _OPT_OUTS.keys()}
    return Directives(rules.isdisjoint(("nofollow", "none")), frozenset(opt_outs), tuple(refreshes))


def _rsl_flags(url: str, html: bytes) -> Iterator[Flag]:
    """For an RSL licence that a page holds in a `<script>`, or names in a `<link>`."""
    if rsl.MEDIA_TYPE.encode() not in html or not (tag := _RSL_TAG.search(html)):
        return
    if tag[1].lower() == b"link":
        yield Flag.UNREAD_LICENSE
        return
    xml = html[tag.end() : tag.end() + _MAX_RSL_BYTES].partition(b"</script")[0]
    if (page := urls.absolute(url)) and Robots(rsl.as_robots(xml)).forbids_training(page):
        yield Flag.NO_AI_TRAINING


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
