"""Templates, and what they may call. All that they print is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from tldcrawl import __version__, urls
from tldcrawl.crawl.operate.formatting import duration
from tldcrawl.engine.sizes import format_size
from tldcrawl.reports.page import Picture
from tldcrawl.reports.tables import Share, readable
from tldcrawl.text.codes import language_name
from tldcrawl.web import charts
from tldcrawl.web.index.concordance import MarkedSentence
from tldcrawl.web.index.layout import MOST_NGRAMS


def make_templates() -> Environment:
    folder = files(__package__).joinpath("templates")
    loader = FunctionLoader(lambda name: folder.joinpath(name).read_text(encoding="utf-8"))
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        number=readable,
        share=lambda part, whole=1: readable(Share(part / (whole or 1))),
        counted=lambda count, noun, nouns="": f"{count:,} {noun if count == 1 else nouns or noun + 's'}",
        size=format_size,
        moment=moment,
        date=lambda stamp: moment(datetime.fromisoformat(stamp).timestamp()),
        duration=duration,
        domain=urls.domain,
        message=message,
        with_code=with_code,
        language=language_name,
        pieces=pieces,
        picture=lambda svg: Picture(svg, "").data_url,
    )
    templates.globals.update(
        version=__version__, link=link, word_link=word_link, charts=charts, most_ngrams=MOST_NGRAMS
    )
    return templates


def render(request: Request, template: str, **values: object) -> HTMLResponse:
    state = request.app.state
    path, query = quote(request.scope["path"], safe="/@"), request.query_params

    def changed(**changes: object) -> str:
        """This page's query, with some parameters changed."""
        kept = [(name, value) for name, value in query.multi_items() if name not in changes]
        return "?" + urlencode([*kept, *((name, value) for name, value in changes.items() if value)])

    language = getattr(request.state, "language", None)
    page = state.templates.get_template(template).render(
        request=request,
        library=state.library,
        access=state.access,
        language=language,
        crawl=getattr(request.state, "crawl", None),
        crawl_behind=language and state.library.crawl_behind(language),
        here=path,
        changed=changed,
        json_link=f"/api{path}".removesuffix("/") + (f"?{query}" if query else ""),
        **values,
    )
    return HTMLResponse(page.encode(errors="replace"))


def link(*parts: str, **query: object) -> str:
    """A path on this server, with those parameters that have a value."""
    given = {name: "true" if value is True else value for name, value in query.items() if value}
    path = "".join(f"/{quote(part, safe='@')}" for part in parts)
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def word_link(language: str, word: str) -> str:
    """A browser would take `.` and `..` for folders. A space after them stops that, and is no part of any word."""
    return link(language, "words", f"{word} " if word in (".", "..") else word)


def message(text: str) -> Markup:
    """An error message as HTML, with a capital. One that starts with a name or a path keeps its case."""
    return with_code(text[0].upper() + text[1:] if text.partition(" ")[0].isalpha() else text)


def with_code(text: str) -> Markup:
    """What stands between backticks is set as code."""
    parts = re.split("`([^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def moment(unix_seconds: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(unix_seconds, UTC).strftime(form)


def pieces(sentence: MarkedSentence) -> Iterator[tuple[str, bool]]:
    """Its text in pieces, and whether each is marked."""
    done = 0
    for start, end in sentence.marks:
        yield from ((sentence.text[done:start], False), (sentence.text[start:end], True))
        done = end
    yield sentence.text[done:], False
