"""The URL patterns by which a curator narrows a crawl."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import unquote

from tldcrawl.errors import UserError

MAX_PATTERNS = 1000
MAX_PATTERN_LENGTH = 1000
_REGULAR_EXPRESSION = "re:"


class UrlPatterns:
    """A pattern is a part of a URL in which `*` stands for anything, or `re:` and a regular expression.

    Letter case does not matter, nor whether letters are percent-encoded.
    """

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self.include, self.exclude = list(dict.fromkeys(include)), list(dict.fromkeys(exclude))
        if len(self.include) + len(self.exclude) > MAX_PATTERNS:
            raise UserError(
                f"a crawl takes at most {MAX_PATTERNS:,} patterns. For whole domains, use `tldcrawl block`."
            )
        self._include, self._exclude = list(map(_compiled, self.include)), list(map(_compiled, self.exclude))

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def lists(self) -> dict[str, list[str]]:
        """As the frontier stores them, and as the constructor takes them."""
        return {"include": self.include, "exclude": self.exclude} if self else {}

    def includes(self, url: str) -> bool:
        return not self._include or _first_match(self._include, url) is not None

    def excludes(self, url: str) -> bool:
        return _first_match(self._exclude, url) is not None

    def excluding(self, url: str) -> str:
        """The first pattern that excludes the URL, or the empty string."""
        return "" if (number := _first_match(self._exclude, url)) is None else self.exclude[number]


def _first_match(patterns: Sequence[re.Pattern[str]], url: str) -> int | None:
    forms = {url, unquote(url)}
    return next((number for number, pattern in enumerate(patterns) if any(map(pattern.search, forms))), None)


def _compiled(pattern: str) -> re.Pattern[str]:
    if not 0 < len(pattern.removeprefix(_REGULAR_EXPRESSION).strip()) <= MAX_PATTERN_LENGTH:
        raise UserError(f"a pattern has from 1 to {MAX_PATTERN_LENGTH:,} characters. Give one such as '/tag/*'.")
    if not pattern.startswith(_REGULAR_EXPRESSION):
        # Each piece is matched once, at its first place, so no URL makes the search slow.
        return re.compile("^" + "".join(f"(?>.*?{re.escape(piece)})" for piece in pattern.split("*")), re.IGNORECASE)
    try:
        return re.compile(pattern.removeprefix(_REGULAR_EXPRESSION), re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise UserError(f"{pattern!r} is not a regular expression: {error}. Mend it, or leave out `re:`.") from None
