"""WordPress's REST interface as a `Source`: `wp/v2/posts` and `wp/v2/pages`.

Posts are asked for in the order of their ids, so that new ones do not shift the rest, and by `offset`, so that the
number in an answer can change from one request to the next.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from tldcrawl import urls
from tldcrawl.bulk import seo_plugins
from tldcrawl.bulk.source import Batch, Paging, Post, Skip, day_of, head_links
from tldcrawl.http.codings import decoded_body
from tldcrawl.records import Capture
from tldcrawl.text.cleaning import clean
from tldcrawl.text.html.blocks import segment

_PAGING = Paging("&per_page={size}&offset={position}", (100, 50, 25, 5, 1), size_after_skip=5, last_position=5_000_000)
_FILL = 0.8  # of the size limit, by the average post of the last answer

_RELATION = "https://api.w.org/"
_COLLECTIONS = ("posts", "pages")
_FIELDS = ",".join(["id,date,link,title,content", *map(".".join, seo_plugins.FIELDS.values())])
_REQUEST = re.compile(
    r"(?P<start>.*/wp/v2/(?:posts|pages)/?(?:[?&].*&|[?&])orderby=id&order=asc&_fields=[^&]*)"
    r"&per_page=(?P<size>[1-9][0-9]{0,2})&offset=(?P<offset>[0-9]{1,9})"
)
_LINK_HEADER = re.compile(rf"""<([^<>]*)>[^<>]*?\brel\s*=\s*["']?{re.escape(_RELATION)}(?![\w/])""")
_ROUTE = re.compile(r"(?<=[?&]rest_route=)(?:/|%2F)(?=&|$)", re.IGNORECASE)

_LIST_START = re.compile(r'\[\s*+\{\s*+"')
_MAX_STARTS = 5
_LINK_FIELD = re.compile(r'"link"\s*+:\s*+("(?>[^"\\]|\\.){1,30000}")')

_SHORTCODE = re.compile(r"\[(/?)([a-z][\w-]{0,60}+)([^\[\]]{0,5000}+)\]", re.ASCII)
_SETTING = re.compile(r"\s[\w-]+=")
_LAYOUT = ("et_pb_", "vc_", "fusion_", "av_")  # of page builders, which do not run for the interface


def first_requests(capture: Capture) -> tuple[str, ...]:
    page = urls.absolute(capture.url)
    for href in _advertised(capture) if page and capture.status == 200 else ():
        if page and (root := urls.canonical(href, page)) and urls.origin(root) == urls.origin(page):
            requests = (urls.canonical(_first_request(root, collection)) for collection in _COLLECTIONS)
            return tuple(url for url in requests if url and is_request(url))
    return ()


def is_request(url: str) -> bool:
    return "&per_page=" in url and _REQUEST.fullmatch(url) is not None


def read(answer: Capture, limit_bytes: int) -> Batch:
    if not (request := _REQUEST.fullmatch(answer.url)):
        return Batch(refusal="not a request for posts")
    if answer.status != 200:
        return Batch(refusal=f"status {answer.status}")
    start, size, offset = request["start"], int(request["size"]), int(request["offset"])
    body, cut = decoded_body(answer, limit_bytes)
    total, site = _total(answer), urls.origin(answer.url)
    if cut or answer.truncated:
        first = next(iter(post_urls(body)), "")
        if size == 1 and not first:
            return Batch(refusal="not a list of posts")
        is_last, is_own = bool(total and offset + 1 >= total), first and urls.origin(first) == site
        return _PAGING.too_large(start, size, offset, is_last, first if is_own else "")
    if (rows := _rows(body)) is None:
        return Batch(refusal="not a list of posts")

    results = [_post(row, site) for row in rows]
    public = (row for row, result in zip(rows, results, strict=True) if result in (Skip.NO_TEXT, Skip.UNRENDERED))
    most = _PAGING.grown(size, offset, len(rows), len(answer.body))
    offset += len(rows) or size  # a site may give fewer than were asked for, or withhold them all
    goes_on = (len(rows) >= size if total is None else offset < total) and not _ignores_query(rows)
    fitting = (fewer for fewer in _PAGING.sizes if fewer * len(body) <= _FILL * limit_bytes * max(len(rows), 1))
    return Batch(
        tuple(result for result in results if isinstance(result, Post)),
        Counter(result for result in results if isinstance(result, Skip)),
        _PAGING.request(start, min(next(fitting, 1), most), offset) if goes_on else None,
        skipped_urls=tuple(filter(None, map(_address, public))),
    )


def post_urls(body: bytes) -> list[str]:
    rows = _rows(body)
    if rows is None:  # an answer that was cut off; a post's address comes before its text
        rows = []
        for link in _LINK_FIELD.findall(body.decode("utf-8", "replace")):
            with suppress(ValueError):
                rows.append({"link": json.loads(link)})
    return list(filter(None, map(_address, rows)))


def requests_for_new(answered: Mapping[str, float]) -> tuple[str, ...]:
    """The last request of each list, since new posts have the highest ids. A date would miss the backdated ones."""
    requests = filter(None, map(_REQUEST.fullmatch, answered))
    in_order = sorted(requests, key=lambda request: (int(request["offset"]), answered[request[0]]))
    return tuple({request["start"]: request[0] for request in in_order}.values())


def _advertised(capture: Capture) -> Iterator[str]:
    """The interface's root, from the Link header, or from the page's head where a cache has dropped that."""
    for value in capture.header_values("Link"):
        yield from _LINK_HEADER.findall(value)
    yield from (href for relation, href in head_links(capture, _RELATION) if relation == _RELATION)


def _first_request(root: str, collection: str) -> str:
    """The root is a folder such as `/wp-json/`, or `/?rest_route=/`. Either may have other parameters."""
    route = f"/wp/v2/{collection}"
    address, found = _ROUTE.subn(route, root, count=1)
    if not found:
        path, mark, query = root.partition("?")
        address = path.rstrip("/") + route + mark + query
    address += "&" if "?" in address else "?"
    return f"{address}orderby=id&order=asc&_fields={_FIELDS}{_PAGING.request('', _PAGING.sizes[0], 0)}"


def _total(answer: Capture) -> int | None:
    total = answer.header("X-WP-Total").strip()
    return int(total) if re.fullmatch(r"[0-9]{1,18}", total) else None


def _ignores_query(rows: list[Any]) -> bool:
    """Behind a cache that drops the query, every request gives the newest posts, with all their fields."""
    ids = [row["id"] for row in rows if isinstance(row, dict) and "guid" in row and isinstance(row.get("id"), int)]
    return ids != sorted(ids)


def _rows(body: bytes) -> list[Any] | None:
    """The list of posts, whatever PHP or a cache has printed before and after it; None if there is none."""
    text = body.decode("utf-8-sig", "replace")
    for start in islice(_LIST_START.finditer(text), _MAX_STARTS):
        with suppress(ValueError, RecursionError):
            rows: list[Any] = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
            if any(isinstance(row, dict) and "link" in row for row in rows):
                return rows
    return [] if text.rstrip().endswith("[]") and not _LIST_START.search(text) else None


def _post(row: Any, site: str) -> Post | Skip:
    url, html = _address(row), _field(row, "content", "rendered")
    if url is None or not isinstance(html, str):
        return Skip.MALFORMED
    if _field(row, "content", "protected"):
        return Skip.PROTECTED
    if urls.origin(url) != site:
        return Skip.OTHER_SITE
    html = _SHORTCODE.sub(_unless_layout, html.encode("utf-8", "replace").decode())
    if "<!--nextpage-->" in html or any(closing for closing, _, _ in _SHORTCODE.findall(html)):
        return Skip.UNRENDERED
    if not segment(html).texts:
        return Skip.NO_TEXT
    title = _field(row, "title", "rendered")
    robots = {name: rules for name, path in seo_plugins.FIELDS.items() if (rules := _field(row, *path)) is not None}
    return Post(
        url,
        clean(" ".join(segment(title).texts)) if isinstance(title, str) else "",
        html,
        day_of(_field(row, "date")),
        frozenset().union(*map(seo_plugins.opt_outs_in, robots.values())),
        frozenset(robots),
    )


def _unless_layout(shortcode: re.Match[str]) -> str:
    """Drops `[vc_row]` and `[gallery ids=1]`, but not `[sic]`, nor the `[/members]` that may end a hidden part."""
    if shortcode[2].startswith(_LAYOUT):
        return "<br>"
    return "" if not shortcode[1] and _SETTING.match(shortcode[3]) else shortcode[0]


def _field(row: Any, *path: str) -> object:
    for name in path:
        row = row.get(name) if isinstance(row, dict) else None
    return row


def _address(row: Any) -> str | None:
    link = _field(row, "link")
    return urls.canonical(link) if isinstance(link, str) else None
