"""Days as users type them, on the command line and in the viewer."""

from __future__ import annotations

import calendar
import re
from contextlib import suppress
from datetime import date

from tldcrawl.errors import UserError

# With nothing between them, a month and a day have two digits each: 2026111 could be in January or in November.
_DAY = re.compile(r"(\d{4})(?:[-/.]?(\d\d?+)(?:(?:[-/.]|(?=\d\d))(\d\d?)(?:T.*| +\d\d?\b.*)?)?)?", re.ASCII)


def typed_day(typed: str, is_last: bool = False) -> date:
    """A year or a month stands for its first day, or for its last. A time after a day is ignored."""
    if parts := _DAY.fullmatch(typed.strip()):
        with suppress(ValueError):
            year, month = int(parts[1]), int(parts[2] or (12 if is_last else 1))
            return date(year, month, int(parts[3] or (calendar.monthrange(year, month)[1] if is_last else 1)))
    raise UserError(f"“{typed}” is not a date. Write 2026-01-31, 2026-01 or 2026.")


def period_of(since: str, until: str) -> tuple[int, int]:
    """The ordinals of the first and the last day. Without `since` the first is 0, which undated documents have."""
    first, last = typed_day(since).toordinal() if since else 0, typed_day(until or "9999", is_last=True).toordinal()
    if first > last:
        raise UserError(f"The period ends on {until}, before it starts on {since}. Swap the two.")
    return first, last
