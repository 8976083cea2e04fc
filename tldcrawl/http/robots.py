"""robots.txt, by RFC 9309. The group is chosen here, by whole product tokens, and Protego matches its rules."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator

from protego import Protego

AGENT = "tldcrawl"
MAX_ROBOTS_BYTES = 512 * 1024  # the RFC asks for at least 500 KiB
MAX_ROBOTS_REDIRECTS = 5
MAX_CRAWL_DELAY_SECONDS = 30 * 24 * 3600.0

_FIELDS = "user[- ]?agent|allow|dis+al+[oa]w|diasllow|crawl[- ]delay|sitemap|content-signal"
_LINE = re.compile(rf"\s*({_FIELDS})(?:\s*:|\s)(.*)", re.IGNORECASE)
_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*")
_NO_TRAINING = re.compile(r"\bai-train\s*=\s*no\b", re.IGNORECASE)

Line = tuple[str, str]


def product_token(user_agent: str) -> str:
    return str(_TOKEN.findall(user_agent.lower())[0])


class Robots:
    """What one robots.txt asks of a crawler that answers to any of the names in `agents`."""

    def __init__(self, body: bytes, agents: Collection[str] = (AGENT,)) -> None:
        lines = list(_directives(body))
        ours = _our_lines(lines, {agent.lower() for agent in agents})
        self.sitemaps = [value for name, value in lines if name == "sitemap"]
        self.forbids_training = any(name == "content-signal" and _NO_TRAINING.search(value) for name, value in ours)
        self.crawl_delay_seconds = max((_seconds(value) for name, value in ours if name == "crawl-delay"), default=0.0)
        self.rules = "".join(f"{name}: {value}\n" for name, value in [("user-agent", "*"), *ours]).encode()
        """A robots.txt with only the lines that concern us, which parses to the same result."""
        paths = "".join(f"{name}: {_literal(value)}\n" for name, value in ours if name.endswith("allow"))
        self._matcher = Protego.parse(f"user-agent: *\n{paths}") if paths else None

    def allows(self, url: str) -> bool:
        return self._matcher is None or bool(self._matcher.can_fetch(url, AGENT))


def _directives(body: bytes) -> Iterator[Line]:
    if len(body) >= MAX_ROBOTS_BYTES:  # a line that was cut could allow more than the whole one
        body = body[: max(body.rfind(end, 0, MAX_ROBOTS_BYTES) for end in b"\r\n") + 1]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    for line in body.lstrip(b"\xef\xbb\xbf").splitlines():
        escaped = re.sub(rb"[\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], line.partition(b"#")[0])
        if match := _LINE.match(escaped.decode()):
            name = match[1].lower().replace(" ", "-")
            yield {"u": "user-agent", "d": "disallow"}.get(name[0], name), match[2].strip()


def _our_lines(lines: list[Line], agents: set[str]) -> list[Line]:
    """The lines of every group that names us or, if none does, of every group for `*`."""
    is_named = any(name == "user-agent" and product_token(value) in agents for name, value in lines)
    ours = _lines_for(agents if is_named else {"*"}, lines)
    if is_named and all(name != "content-signal" for name, _ in ours):
        ours += [line for line in _lines_for({"*"}, lines) if line[0] == "content-signal"]
    return ours


def _lines_for(agents: set[str], lines: list[Line]) -> list[Line]:
    """By the RFC only a rule ends a group. Other lines are taken to mean the agents just above them."""
    found = []
    in_group, just_named = False, "*" in agents
    after_rule = after_line = True
    for name, value in lines:
        if name == "user-agent":
            is_ours = product_token(value) in agents
            in_group = is_ours or (in_group and not after_rule)
            just_named = is_ours or (just_named and not after_line)
            after_rule = after_line = False
        elif name != "sitemap":
            is_rule = name.endswith("allow")
            after_rule, after_line = after_rule or is_rule, True
            if in_group if is_rule else just_named:
                found.append((name, value))
    return found


def _literal(pattern: str) -> str:
    """Protego takes a rule for /index.html to allow / as well, which the RFC does not."""
    return pattern + "*" if pattern.endswith("/index.html") else pattern


def _seconds(text: str) -> float:
    try:
        seconds = float(text.replace(",", ".").rstrip("s "))
    except ValueError:
        return 0.0
    return min(seconds, MAX_CRAWL_DELAY_SECONDS) if math.isfinite(seconds) and seconds > 0 else 0.0
