"""How a publisher opts out of text mining and AI training: Content-Signal, Content-Usage and TDMRep."""

from __future__ import annotations

import re

import orjson

from tldcrawl import urls
from tldcrawl.http.patterns import PathPattern, comparable

TDMREP_PATH = "/.well-known/tdmrep.json"
USAGE_FIELDS = ("content-signal", "content-usage")  # as headers, and as lines of robots.txt
_PREFERENCE = re.compile(r"(?<![\w-])([a-z-]++)\s*=\s*\"?([yn])(?:es|o)?\b")
_TRAINING = ("ai-train", "train-ai", "train-genai")
_ANY_USE = ("bots", "all")


def forbids_training(preferences: str) -> bool:
    """Takes a value such as `search=yes, ai-train=no`. A word on training overrides one on automated use at large."""
    said = _PREFERENCE.findall(preferences.lower())
    answers = [answer for use, answer in said if use in _TRAINING]
    return "n" in (answers or [answer for use, answer in said if use in _ANY_USE])


class TdmRep:
    """A site's /.well-known/tdmrep.json, by the W3C's TDM Reservation Protocol. Any other file reserves nothing."""

    def __init__(self, body: bytes = b"") -> None:
        try:
            parsed = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError:
            parsed = []
        stated = [
            {"location": rule["location"], "tdm-reservation": int(rule["tdm-reservation"] in (1, "1"))}
            for rule in (parsed if isinstance(parsed, list) else [parsed])
            if isinstance(rule, dict) and isinstance(rule.get("location"), str) and "tdm-reservation" in rule
        ]
        self.rules = orjson.dumps(stated) if any(rule["tdm-reservation"] for rule in stated) else b""
        """The file with only what concerns us, which parses to the same result. Empty if it reserves nothing."""
        self._reservations = [(PathPattern(rule["location"]), bool(rule["tdm-reservation"])) for rule in stated]

    def reserves(self, url: str) -> bool:
        """The first rule that matches decides."""
        path = comparable(urls.path_and_query(url)) if self.rules else ""
        return next((is_reserved for pattern, is_reserved in self._reservations if pattern.matches(path)), False)
