"""Templates, and what they may call. All that they print is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from importlib.resources import files
from urllib.parse import quote, urlencode

from ada_url import idna_to_unicode
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from tldcrawl import __version__, urls
from tldcrawl.crawl.operate.formatting import duration, needs_met, render_advice
from tldcrawl.engine.sizes import format_size
from tldcrawl.reports.page import Picture
from tldcrawl.reports.tables import Share, readable
from tldcrawl.search.concordance import MarkedSentence
from tldcrawl.search.cql import exact_query, query_label
from tldcrawl.search.layout import MOST_NGRAMS
from tldcrawl.search.subcorpus import Filter, filter_for
from tldcrawl.text.codes import language_name
from tldcrawl.web import charts


@cache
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
        fixed="{:,.2f}".format,
        size=format_size,
        moment=moment,
        date=lambda stamp: moment(datetime.fromisoformat(stamp).timestamp()),
        duration=duration,
        domain=urls.domain,
        message=message,
        with_code=with_code,
        language=language_name,
        pieces=pieces,
        query_label=query_label,
        host=readable_host,
        picture=lambda svg: Picture(svg, "").data_url,
    )
    templates.globals.update(
        version=__version__,
        link=link,
        filter_for=filter_for,
        exact_query=exact_query,
        charts=charts,
        most_ngrams=MOST_NGRAMS,
        needs_met=needs_met,
        render_advice=render_advice,
    )
    return templates


def render(request: Request, template: str, **values: object) -> HTMLResponse:
    state = request.app.state
    path, query = quote(request.scope["path"], safe="/@"), request.query_params
    if language := getattr(request.state, "language", None):
        path = link(language.path) + "".join(path[1:].partition("/")[1:])
    elif bitext := getattr(request.state, "bitext", None):
        path = link("parallel", bitext.home.name, bitext.target, "concordance")
    wanted = typed_filter(request)
    kept = vars(wanted)

    def view(*parts: str, **changes: object) -> str:
        """A link to a view of this language, in this subcorpus."""
        assert language
        return link(language.path, *parts, **(kept | changes))

    page = state.templates.get_template(template).render(
        request=request,
        library=state.library,
        access=state.access,
        language=language,
        crawl=getattr(request.state, "crawl", None),
        bitext=getattr(request.state, "bitext", None),
        crawl_behind=language and state.library.crawl_behind(language),
        here=path,
        changed=partial(changed_query, request),
        wanted=wanted,
        filters=kept,
        csv_link=f"{path}.csv{changed_query(request, page=None)}",
        subcorpus_tokens=getattr(request.state, "subcorpus_tokens", None),
        view=view,
        word_view=language and partial(word_link, language.path, **kept),
        json_link=f"/api{path}".removesuffix("/") + (f"?{query}" if query else ""),
        **values,
    )
    return HTMLResponse(page.encode(errors="replace"))


def link(*parts: str, **query: object) -> str:
    """A path on this server, with those parameters that have a value."""
    given = {name: "true" if value is True else value for name, value in query.items() if value}
    path = "".join(f"/{quote(part, safe='@')}" for part in parts)
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def word_link(language: str, word: str, **query: object) -> str:
    """A browser would take `.` and `..` for folders. A space after them stops that, and is no part of any word."""
    return link(language, "words", f"{word} " if word in (".", "..") else word, **query)


def changed_query(request: Request, **changes: object) -> str:
    """A page's query, with some parameters changed. Those without a value are left out."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes and value]
    return "?" + urlencode([*kept, *((name, value) for name, value in changes.items() if value)])


def typed_filter(request: Request) -> Filter:
    """The subcorpus that a page's links keep."""
    return Filter(**{name: request.query_params.get(name, "").strip() for name in vars(Filter())})


def readable_host(name: str) -> str:
    """`føroyar.fo` for `xn--froyar-bya.fo`."""
    with suppress(ValueError):
        return str(idna_to_unicode(name)) if "xn--" in name else name
    return name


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
