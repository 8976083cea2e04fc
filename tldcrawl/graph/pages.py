"""The pages of a crawl folder, and what each URL in a link stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from sys import intern

import orjson
import pyarrow as pa

from tldcrawl.archive.folder import read_lines
from tldcrawl.archive.takedowns import Takedowns
from tldcrawl.graph.rows import UNREADABLE_LINES, pair_batches
from tldcrawl.progress import Progress
from tldcrawl.records import UNDETERMINED
from tldcrawl.urls import canonical

FORGOTTEN = -1
"""In place of a page's number."""
PAGES = pa.schema([("url", pa.large_string()), ("language", pa.string()), ("confidence", pa.float64())])
ALIASES = pa.schema([("url", pa.large_string()), ("page", pa.int32()), ("redirect", pa.large_string())])
"""`redirect` is where a URL's redirects end, and `page` is the page there or at the URL itself, if there is one."""
MAX_REDIRECTS = 100


def read_pages(
    text_files: Iterable[Path], redirect_files: Iterable[Path], takedowns: Takedowns, left_out: Counter[str]
) -> tuple[pa.Table, pa.Table]:
    """PAGES, in the order of their URLs, and ALIASES."""
    newest, spellings = _newest_documents(text_files, takedowns, left_out)
    urls = sorted(newest)
    pages = pa.table([urls, [newest[url][2] for url in urls], [newest[url][1] for url in urls]], schema=PAGES)
    del newest
    numbers = {url: number for number, url in enumerate(urls)}
    numbers |= {spelling: numbers[url] for spelling, url in spellings.items()}
    for url in takedowns.urls:
        numbers |= {f"{scheme}://{url.partition('://')[2]}": FORGOTTEN for scheme in ("http", "https")}
    # A URL that once redirected and once gave a page, as where a cookie is set, is that page.
    redirects = {source: target for source, target in _redirects(redirect_files, left_out) if source not in numbers}
    ends = {source: end for source in redirects if (end := _end_of_redirects(source, redirects))}
    columns = [
        [*numbers, *ends],
        [*numbers.values(), *map(numbers.get, ends.values())],
        [*[None] * len(numbers), *ends.values()],
    ]
    return pages, pa.table(columns, schema=ALIASES)


def _newest_documents(
    paths: Iterable[Path], takedowns: Takedowns, left_out: Counter[str]
) -> tuple[dict[str, tuple[str, float, str]], dict[str, str]]:
    """Date, confidence and language by canonical URL; and the canonical form of URLs that were written otherwise."""
    newest: dict[str, tuple[str, float, str]] = {}
    spellings = {}
    progress = Progress("Pages read")
    for line in (line for path in paths for line in read_lines(path)):
        progress.advance()
        try:
            spelling, url, facts = _page(line)
        except (ValueError, TypeError, KeyError):
            left_out[UNREADABLE_LINES] += 1
            continue
        if not takedowns.covers(url):
            newest[url] = max(facts, newest.get(url, facts))
            if spelling != url:
                spellings[spelling] = url
    return newest, spellings


def _page(line: bytes) -> tuple[str, str, tuple[str, float, str]]:
    """Only what the graph needs: making a whole Document would take several times as long."""
    row = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
    if not isinstance(row["url"], str) or not (url := canonical(row["url"])):
        raise ValueError("no web address")
    confidence = 1.0 if row.get("confidence") is None else float(row["confidence"])
    return row["url"], url, (str(row.get("date") or ""), confidence, intern(row.get("language") or UNDETERMINED))


def _redirects(paths: Iterable[Path], left_out: Counter[str]) -> Iterable[tuple[str, str]]:
    for batch in pair_batches(paths, left_out, Progress("Redirects read")):
        pairs = zip(batch["source"].to_pylist(), batch["target"].to_pylist(), strict=True)
        yield from ((source, target) for source, target in pairs if source != target)


def _end_of_redirects(url: str, redirects: Mapping[str, str]) -> str | None:
    """None for a loop."""
    for _ in range(MAX_REDIRECTS + 1):
        if url not in redirects:
            return url
        url = redirects[url]
    return None
