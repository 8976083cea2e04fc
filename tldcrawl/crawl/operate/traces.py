"""Finding all that a takedown must remove beside the addresses that were typed.

A page may be stored at the end of a redirect, and its text may also be in copies at other addresses of its site, in
lists and feeds, and in the data from which a browser rendered it. Nothing here changes a folder.
"""

from __future__ import annotations

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tldcrawl import urls
from tldcrawl.bulk.forgetting import with_answers
from tldcrawl.corpus.listings import has_listing_address
from tldcrawl.engine.parquet import read_rows
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import all_files, parse_document, parse_row, read_lines
from tldcrawl.folder.log import parse_fetch
from tldcrawl.folder.lookup import read_capture
from tldcrawl.folder.takedowns import Takedowns, page_key
from tldcrawl.http.codings import decoded_body
from tldcrawl.progress import counted, tracked
from tldcrawl.records import Capture, Fetch, Genre, Kind
from tldcrawl.text.decoding import charset_of, decode

PASSAGE_WORDS = 8
QUOTATION_PASSAGES = 13  # which 20 words in a row have
HEADLINE_WORDS = 3  # a shorter anchor tells little
MAX_HOLDERS = 100  # a text that more URLs have is the site's boilerplate
_LEAST_SHARE_OF_A_COPY = 0.8
_MAX_REDIRECTS = 10
_MAX_BODY_BYTES = 8 << 20
_SEARCHED = (Kind.PAGE, Kind.FEED, Kind.SITEMAP, Kind.RENDER, Kind.RESOURCE)
_WORD = re.compile(r"\w+")
_TAG = re.compile(r"<(?!!\[CDATA\[)[^<>]*+>")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_DAMAGE = (UserError, ValueError, KeyError, TypeError)  # which must not hold up a takedown; `verify` reports it
Passage = tuple[str, ...]


@dataclass
class Traces:
    """What the search found."""

    takedowns: Takedowns  # all that is to go
    addresses: dict[str, list[str]] = field(default_factory=dict)  # where each typed page is, or leads
    notes: list[str] = field(default_factory=list)  # for the user: what else goes, and why
    quoting: list[str] = field(default_factory=list)  # other pages that repeat some of the text, and stay


class _Text(NamedTuple):
    url: str
    record_id: str
    text: str
    genre: str = ""
    title: str = ""


def find_traces(crawls: Sequence[Path], corpora: Sequence[Path], typed: Takedowns, search: bool = True) -> Traces:
    """Without `search`, other pages and feeds are not compared with the pages' text."""
    traces = Traces(typed)
    _find_addresses(crawls, corpora, traces)
    data = _find_page_data(crawls, traces)
    if search and traces.takedowns.urls:
        texts = _find_text(crawls, corpora, data, traces)
        _find_headlines(crawls, texts, traces)
    if search:
        elsewhere = {url for corpus in corpora for url in _known_copies(corpus, traces.takedowns)}
        traces.quoting += sorted(elsewhere - {*traces.quoting})
    for crawl in crawls:
        traces.takedowns = with_answers(crawl, traces.takedowns)
    return traces


def _find_addresses(crawls: Sequence[Path], corpora: Sequence[Path], traces: Traces) -> None:
    """Follows redirects. An address that is not stored stands for the same with or without www or a last slash."""
    domains = traces.takedowns.domains_of_pages
    stored = {page_key(text.url): text.url for text in _documents(crawls, corpora, domains)}
    redirects = dict(_redirects(crawls, domains))
    onward = {urls.domain(target) for target in redirects.values()} - domains
    redirects |= _redirects(crawls, onward)
    sources = Counter(redirects.values())
    for url in sorted(traces.takedowns.urls):
        key = next((key for key in _spellings(url) if key in stored or key in redirects), page_key(url))
        found = [stored.get(key) or (url if key == page_key(url) else urls.canonical(f"http://{key}") or url)]
        while (target := redirects.get(page_key(found[-1]))) and target not in found and len(found) <= _MAX_REDIRECTS:
            # A site may send all its deleted pages to one place, which is not the page that was meant.
            if (_is_front(target) and not _is_front(url)) or sources[target] > _MAX_REDIRECTS:
                traces.notes.append(f"{url} redirects to {target}, a front page or catch-all, which stays.")
                break
            found.append(target)
        traces.addresses[url] = found
        traces.notes += [f"Also {other}, where {url} leads." for other in found if page_key(other) != page_key(url)]
    traces.takedowns |= Takedowns(frozenset(url for found in traces.addresses.values() for url in found))
    # A link to a short or former address of the page has its headline too.
    gone = traces.takedowns
    targets = {
        url for url, count in sources.items() if count <= _MAX_REDIRECTS and gone.covers(url) and not _is_front(url)
    }
    leading = (
        urls.canonical(f"http://{key}") for key, url in redirects.items() if url in targets and key not in stored
    )
    aliases = sorted(url for url in leading if url and not gone.covers(url) and not _is_front(url))
    traces.notes += [f"Also {url}, which leads to it." for url in aliases]
    traces.takedowns |= Takedowns(frozenset(aliases))


def _spellings(url: str) -> list[str]:
    key = page_key(url)
    keys = [key, key.removeprefix("www.") if key.startswith("www.") else f"www.{key}"]
    return [*keys, *(one.removesuffix("/") if one.endswith("/") else f"{one}/" for one in keys if "?" not in one)]


def _find_page_data(crawls: Sequence[Path], traces: Traces) -> set[str]:
    """Takes the data that only these pages asked for in the browser. Returns all scripts and data that they did."""
    needs = (parse_row(line, 3) for line in _lines(crawls, "needs", Kind.RESOURCE))
    asked = {target for source, target, _ in needs if traces.takedowns.covers(source)}
    needs = (parse_row(line, 3) for line in _lines(crawls if asked else (), "needs", Kind.RESOURCE))
    own = asked - {target for source, target, _ in needs if target in asked and not traces.takedowns.covers(source)}
    found = {
        _Text(fetch.url, record_id, "")
        for fetch, record_id, capture in _responses(crawls if own else (), "", own.__contains__)
        if "script" not in capture.media_type and not traces.takedowns.covers(fetch.url)
    }
    _withdraw(found, "from which it was rendered", traces)
    return asked - {text.url for text in found}


def _find_text(crawls: Sequence[Path], corpora: Sequence[Path], data: set[str], traces: Traces) -> set[_Text]:
    """Takes the pages' copies, and the lists and feeds that quote them. Returns the texts of the pages and copies."""
    pages, domains = traces.takedowns, traces.takedowns.domains_of_pages
    texts = {one for one in _documents(crawls, corpora, domains) if pages.covers(one.url)}
    originals = {frozenset(_passages(one.text)) for one in texts}
    if not (wanted := set[Passage]().union(*originals)):
        return texts
    holders: defaultdict[Passage, set[_Text]] = defaultdict(set)
    articles, copies = set[str](), defaultdict(set)

    def note(text: _Text, shared: set[Passage]) -> None:
        holder = _Text(text.url, text.record_id, "")
        for passage in shared:
            holders[passage].add(holder)

    for text in tracked(_documents(crawls, corpora, domains), "Texts compared"):
        if not pages.covers(text.url):
            note(text, shared := wanted & (passages := set(_passages(text.text))))
            if _is_list(text) and not ("?" in text.url and _is_spelling_of(text.url.partition("?")[0], pages)):
                continue
            articles.add(text.url)
            if len(shared) >= max(QUOTATION_PASSAGES, _LEAST_SHARE_OF_A_COPY * len(passages)):
                for original in originals:
                    if len(original) >= _LEAST_SHARE_OF_A_COPY * len(passages) and original <= shared:
                        copies[original].add(text)
    few = [one for found in copies.values() if len({one.url for one in found}) <= MAX_HOLDERS for one in found]
    copied = {one.url for one in few}
    traces.notes += [f"Also {url}, a copy of it." for url in sorted(copied)]
    traces.takedowns = gone = pages | Takedowns(frozenset(copied))

    # Not all of a page's text is main text, and a feed has none.
    responses = _responses(
        crawls, "" if data else _hint(domains), lambda url: url in data or urls.domain(url) in domains
    )
    for fetch, record_id, capture in tracked(responses, "Responses compared"):
        if not gone.covers(fetch.url):
            note(_Text(fetch.url, record_id, ""), wanted.intersection(_passages(_without_markup(capture))))
    # A passage that another article has may be a standard notice, so it alone removes nothing.
    articles -= copied
    lists = {one for found in holders.values() if all(one.url not in articles for one in found) for one in found}
    _withdraw({one for one in lists if one.url not in copied}, "which lists or carries its text", traces)
    staying = ({one.url for one in found - lists} - copied for found in holders.values())
    counts = Counter(url for found in staying if len(found) <= MAX_HOLDERS for url in found)
    traces.quoting = sorted((url for url in counts if counts[url] >= QUOTATION_PASSAGES), key=lambda u: (-counts[u], u))
    return texts.union(few)


def _find_headlines(crawls: Sequence[Path], texts: Collection[_Text], traces: Traces) -> None:
    """Takes the lists whose main text has a page's headline as a link. An article with one is named, and stays."""
    gone, domains = traces.takedowns, traces.takedowns.domains_of_pages
    heads = {_spaced(head) for one in texts for head in (one.title, one.text.partition("\n")[0])}
    headlines: defaultdict[str, set[str]] = defaultdict(set)  # by the page that links
    for line in _lines(crawls if heads else (), "links", _hint(domains)):
        source, target, anchor = parse_row(line, 3)
        if gone.covers(target) and not gone.covers(source):
            words = _spaced(anchor)
            shared = (min(head, words, key=len) for head in heads if head in words or words in head)
            headlines[source].update(one for one in shared if len(one.split()) >= HEADLINE_WORDS)
    linking = {source for source, found in headlines.items() if found}
    showing = {
        one._replace(text="")
        for one in _documents(crawls if linking else (), (), domains)
        if one.url in linking and any(map(_spaced(one.text).__contains__, headlines[one.url]))
    }
    _withdraw(lists := set(filter(_is_list, showing)), "which lists its headline", traces)
    if len(articles := {one.url for one in showing - lists}) <= MAX_HOLDERS:
        traces.quoting += sorted(articles - {*traces.quoting})
    if staying := sorted(url for url in linking if not traces.takedowns.covers_capture(url, None)):
        traces.notes.append(
            f"Its headline stays in the HTML of {counted(len(staying), 'other page')}, as {staying[0]}."
        )


def _spaced(text: str) -> str:
    """Its words, each between spaces, so that a phrase is found only whole."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def _known_copies(corpus: Path, takedowns: Takedowns) -> Iterator[str]:
    """The pages, of any site, that a corpus found to have the same text. Its next build would keep one of them."""

    def rows() -> Iterator[tuple[int, str]]:
        for path in corpus.glob("filtered/*.parquet"):
            for row in read_rows(path, ["document", "url", "copy_of"]):
                yield row["copy_of"] or row["document"], row["url"]

    originals = {original for original, url in rows() if takedowns.covers(url)}
    return (
        url for original, url in (rows() if originals else ()) if original in originals and not takedowns.covers(url)
    )


def _withdraw(found: Collection[_Text], why: str, traces: Traces) -> None:
    """Takes these captures, and lets their URLs be fetched again. Another tool's document may have no id."""
    captures = frozenset((one.url, one.record_id) for one in found if one.record_id)
    new = {one.url for one in found if not traces.takedowns.covers_capture(one.url, one.record_id)}
    traces.takedowns |= Takedowns(frozenset(one.url for one in found if not one.record_id), captures=captures)
    traces.notes += [f"Also what is stored of {url}, {why}." for url in sorted(new)]


def _is_spelling_of(url: str, pages: Takedowns) -> bool:
    return any(pages.covers(f"http://{key}") for key in _spellings(url))


def _is_front(url: str) -> bool:
    return urls.path_and_query(url) == "/"


def _is_list(text: _Text) -> bool:
    return _is_front(text.url) or text.genre in (Genre.LISTING, Genre.COLLECTION) or has_listing_address(text.url)


def _hint(domains: Collection[str]) -> str:
    """What each line about these domains has in it, so that the others need not be parsed."""
    return next(iter(domains)) if len(domains) == 1 else ""


def _lines(crawls: Sequence[Path], part: str, containing: str) -> Iterator[bytes]:
    for path in (path for crawl in crawls for path in all_files(crawl, part)):
        with suppress(UserError):
            yield from read_lines(path, containing.encode())


def _redirects(crawls: Sequence[Path], domains: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each source's `page_key`, and its target."""
    for line in _lines(crawls if domains else (), "redirects", _hint(domains)):
        source, target = map(urls.canonical, parse_row(line, 2))
        if source and target and urls.domain(source) in domains and page_key(source) != page_key(target):
            yield page_key(source), target


def _documents(crawls: Sequence[Path], corpora: Sequence[Path], domains: Collection[str]) -> Iterator[_Text]:
    """Those of some domains. A corpus may have been built from archives, so it is read too."""

    def is_wanted(url: str) -> bool:
        return url.startswith(("http://", "https://")) and urls.domain(url) in domains

    for line in _lines(crawls if domains else (), "text", _hint(domains)):
        with suppress(*_DAMAGE):
            if is_wanted(url := urls.canonical((document := parse_document(line)).url) or ""):
                yield _Text(url, document.id, document.text, document.genre, document.title)
    for path in (path for corpus in corpora if domains for path in corpus.glob("converted/*/part-*.parquet")):
        if any(is_wanted(row["url"]) for row in read_rows(path, ["url"])):
            rows = (row for row in read_rows(path, ["url", "page_id", "genre", "paragraphs"]) if is_wanted(row["url"]))
            for (url, page_id, genre), parts in groupby(rows, lambda r: (r["url"], r["page_id"], r.get("genre", ""))):
                yield _Text(url, page_id, "\n".join(text for part in parts for text in part["paragraphs"]), genre)


def _responses(
    crawls: Sequence[Path], hint: str, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[Fetch, str, Capture]]:
    """Each with its line of the log and its record's id."""
    for crawl in crawls:
        for line in _lines([crawl], "log", hint):
            with suppress(*_DAMAGE):
                if (fetch := parse_fetch(line)).warc and fetch.kind in _SEARCHED and is_wanted(fetch.url):
                    yield fetch, fetch.warc.record_id, read_capture(crawl, fetch.warc)


def _without_markup(capture: Capture) -> str:
    markup = decode(decoded_body(capture, _MAX_BODY_BYTES)[0], charset_of(capture.header("Content-Type")))
    markup = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", markup)
    return html.unescape(_TAG.sub(" ", html.unescape(markup)))  # a feed may hold escaped HTML


def _passages(text: str) -> Iterator[Passage]:
    words = _WORD.findall(text)
    return zip(*(words[start:] for start in range(PASSAGE_WORDS)), strict=False)
