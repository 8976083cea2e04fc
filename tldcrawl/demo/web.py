"""The demo's sites, the loopback proxy that answers for them, and an archive of them.

Each file of sites/ is one site. Its text was written by a language model, and no speaker has checked it. A `series`
is pages of one genre, such as forecasts, whose sentences have slots that are filled at random, the same way each time.
A page that is marked `later` appears after the first crawl, for the update to find. A path in .pdf gives a PDF.
"""

from __future__ import annotations

import random
import re
import threading
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from jinja2 import Template

from tldcrawl.demo.pdf import typeset
from tldcrawl.durable import replacing
from tldcrawl.records import Capture
from tldcrawl.warc.gzip_members import compress
from tldcrawl.warc.records import response_record

SEEDS = ("http://demo-tidindi.fo/", "http://demo-visit.fo/")

_HTML = "text/html; charset=utf-8"
_DISALLOWED = "/drafts/"
_ROBOTS = f"User-agent: *\nDisallow: {_DISALLOWED}\n".encode()
_SENTENCES_PER_PARAGRAPH, _PARAGRAPHS = 3, 2


@dataclass(frozen=True)
class _DemoPage:
    path: str
    title: str
    paragraphs: list[str]
    links: list[str]  # without their scheme
    language: str
    translation: str = ""  # its path


def bundled_web(is_later: bool = False) -> dict[str, bytes]:
    """The body of each URL, at the first crawl or later."""
    package = files(__package__)
    template = Template(package.joinpath("page.html").read_text(encoding="utf-8"), autoescape=True)
    bodies = {}
    for file in package.joinpath("sites").iterdir():
        site = tomllib.loads(file.read_text(encoding="utf-8"))
        root, pages = f"http://{site['host']}", list(_pages(site, is_later))
        bodies[f"{root}/robots.txt"] = _ROBOTS
        for number, page in enumerate(pages):
            if page.path.endswith(".pdf"):
                bodies[root + page.path] = typeset(page.title, page.paragraphs)
                continue
            listed = pages[number + 1 : number + 3] if number else pages[1:]
            menu = [(other.path, other.title) for other in listed]
            translation = next((other for other in pages if other.path == page.translation), None)
            html = template.render(site=site["name"], page=page, menu=menu, translation=translation)
            bodies[root + page.path] = html.encode()
    return bodies


def _pages(site: Mapping[str, Any], is_later: bool) -> Iterator[_DemoPage]:
    language = site.get("language", "fo")
    for page in site["pages"]:
        if is_later or not page.get("later"):
            yield _DemoPage(
                page["path"],
                page["title"],
                page["text"].splitlines(),
                [*page.get("links", []), *site["links"]],
                page.get("language", language),
                page.get("translation", ""),
            )
    for series in site.get("series", []):
        for number in range(1, series["count"] + 1):
            path = f"{series['path']}/{number}"
            chance = random.Random(path)
            patterns = chance.sample(series["sentences"], _SENTENCES_PER_PARAGRAPH * _PARAGRAPHS)
            title, *sentences = (_filled(pattern, series["slots"], chance) for pattern in [series["title"], *patterns])
            paragraphs = [" ".join(sentences[start::_PARAGRAPHS]) for start in range(_PARAGRAPHS)]
            yield _DemoPage(path, title, paragraphs, [chance.choice(series["links"])], language)


def _filled(pattern: str, slots: Mapping[str, list[str]], chance: random.Random) -> str:
    """A slot that comes twice gets two different values."""
    unused = {name: chance.sample(values, len(values)) for name, values in slots.items()}
    text = re.sub(r"\{(\w+)\}", lambda slot: unused[slot[1].lower()].pop(), pattern)
    return text[0].upper() + text[1:]


def _content_type(body: bytes) -> str:
    if body.startswith(b"%PDF"):
        return "application/pdf"
    return "text/plain; charset=utf-8" if body == _ROBOTS else _HTML


def write_archive(path: Path, bodies: Mapping[str, bytes], date: str) -> None:
    """A WARC file that has every HTML page that robots.txt allows, as if captured on this date."""
    with replacing(path) as stream:
        for url, body in sorted(bodies.items()):
            if _content_type(body) == _HTML and _DISALLOWED not in url:
                capture = Capture(url, date, HTTPStatus.OK.value, (("Content-Type", _HTML),), body, "OK")
                stream.write(compress(response_record(capture)[1]))


@contextmanager
def proxy(bodies: Mapping[str, bytes]) -> Iterator[str]:
    """Gives its address. It answers 404 for every other URL, and never opens a connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = bodies.get(self.path, b"")
            self.send_response(HTTPStatus.OK if body else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Type", _content_type(body))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *arguments: object) -> None:
            """The crawl keeps its own log."""

    class Server(ThreadingTCPServer):  # HTTPServer would look its own name up
        daemon_threads = True
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
