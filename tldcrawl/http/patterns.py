"""The path patterns of robots.txt and TDMRep: `*` is any run of characters, and a closing `$` is the end."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote_to_bytes

# RFC 9309, 2.2.2: an escaped reserved character differs from the plain one. Any other is the same either way.
_RESERVED = ":/?#[]@!&'()+,;="
_ESCAPED_RESERVED = re.compile(f"({'|'.join(quote(sign, safe='') for sign in _RESERVED)})", re.IGNORECASE)
_PLAIN = re.compile(r"[\w./~-]*", re.ASCII)
_ORIGIN = re.compile(r"https?://[^/]*", re.IGNORECASE)


def comparable(path: str) -> str:
    """A path and query with one spelling for each octet, as `PathPattern.matches` takes it."""
    return path if _PLAIN.fullmatch(path) else _escaped(_with_plain_query(path))


def _with_plain_query(path: str) -> str:
    """In a query, the RFC's own example takes `https://a` and `https%3A%2F%2Fa` for the same."""
    path, mark, query = path.partition("?")
    return path + mark + re.sub("%2[fF]", "/", re.sub("%3[aA]", ":", query))


def _escaped(text: str) -> str:
    parts = _ESCAPED_RESERVED.split(text)
    return "".join(part.upper() if n % 2 else quote(unquote_to_bytes(part), _RESERVED) for n, part in enumerate(parts))


class PathPattern:
    """Matches from the start of a path, without backtracking. The longer of two patterns is the more specific."""

    def __init__(self, pattern: str) -> None:
        pattern = _with_plain_query(pattern[found.end() :] or "/" if (found := _ORIGIN.match(pattern)) else pattern)
        self._is_anchored = pattern.endswith("$")
        self._first, *self._rest = pieces = list(map(_escaped, pattern.removesuffix("$").split("*")))
        self.length = len("*".join(pieces)) + self._is_anchored

    def matches(self, path: str) -> bool:
        if not path.startswith(self._first):
            return False
        position = len(self._first)
        for piece in self._rest:
            if (position := path.find(piece, position)) < 0:
                return False
            position += len(piece)
        return not self._is_anchored or (path.endswith(self._rest[-1]) if self._rest else position == len(path))
