"""What a response's status and headers mean to a crawler."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from tldcrawl import urls
from tldcrawl.records import Capture

MAX_RETRY_AFTER_SECONDS = 30 * 24 * 3600.0
_REDIRECTS = (301, 302, 303, 307, 308)
_SITE_IS_UNWELL = {407, 408, 429, 502, 503, 504, 509, *range(520, 531)}


def is_unavailable(capture: Capture) -> bool:
    """The site cannot serve us just now, whichever page we ask for."""
    return capture.status in _SITE_IS_UNWELL


def has_challenge_header(capture: Capture) -> bool:
    """Cloudflare, AWS WAF and Vercel mark their challenges so."""
    names = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
    return any(name.lower() in names and value.lower() in ("challenge", "captcha") for name, value in capture.headers)


def redirect_target(capture: Capture) -> str | None:
    """Absolute, but not canonical."""
    if capture.status not in _REDIRECTS or not (location := capture.header("Location")):
        return None
    try:
        location = location.encode("latin-1").decode()
    except UnicodeError:
        location = re.sub(r"[\x80-\xff]", lambda byte: quote(byte[0], encoding="latin-1"), location)
    return urls.absolute(location, capture.url)


def retry_after_seconds(capture: Capture) -> float:
    """A date is measured from the server's own, in case its clock is wrong."""
    if not (value := capture.header("Retry-After").strip()):
        return 0
    if re.fullmatch(r"[0-9]+(?:\.[0-9]*)?", value):
        seconds = float(value)
    elif until := _date(value):
        seconds = (until - (_date(capture.header("Date")) or datetime.now(UTC))).total_seconds()
    else:
        return 0
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)


def max_age_seconds(capture: Capture) -> int:
    """For how long its server lets a response be used without asking again."""
    control = ",".join(capture.header_values("Cache-Control")).lower()
    found = re.search(r"\bmax-age=([0-9]{1,12})", control)
    return int(found[1]) if found and "no-cache" not in control and "no-store" not in control else 0


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
