"""The simulated web of the crawl benchmarks: a cheap server in a process of its own."""

import asyncio
import multiprocessing
import random
import re
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from isal import igzip

from benchmarks.real_pages import read_bodies
from tests.crawl.processes import free_port
from tests.crawl.testweb import prose, self_signed

_REQUEST = re.compile(rb"GET (?:http://[^/]+)?(\S+).*?\r\nHost: *s(\d+)\.", re.DOTALL | re.IGNORECASE)
_MARK = b"\0mark\0"


@dataclass(frozen=True)
class Plan:
    """Sites s0.fo, s1.fo and so on. A page links to `links` others, anywhere or, if `stays_home`, on its own site."""

    sites: int
    pages_a_site: int = 10_000
    links: int = 10
    stays_home: bool = False
    large_share: float = 0  # of all links, which go to s0.fo
    latency_seconds: float = 0
    real_pages: Path | None = None  # a folder of .html or .html.gz files; otherwise pages are small
    has_addresses: bool = False  # each site listens on its own loopback address, for a crawl with no proxy
    is_live: bool = False  # with TLS, gzip and connections that stay open, and only after `enter_namespace`


def address_of(site):
    return f"127.1.{site // 250}.{site % 250 + 1}"


class Server:
    def __init__(self, plan):
        self.plan, self.port = plan, free_port()
        self._pages = multiprocessing.RawValue("q")
        self._pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=self._run, args=[theirs], daemon=True)
        self.process.start()
        self._pipe.recv()

    @property
    def pages(self):
        return self._pages.value

    def url(self, site, number):
        port = f":{self.port}" if self.plan.has_addresses or self.plan.is_live else ""
        return f"{'https' if self.plan.is_live else 'http'}://s{site}.fo{port}/p/{number}"

    def close(self):
        """Gives the time and the site of every request."""
        self._pipe.send(None)
        hits = self._pipe.recv()
        self.process.kill()
        return hits

    def _run(self, pipe):
        self._templates, self._hits = _templates(self.plan.real_pages), []
        loop = asyncio.new_event_loop()
        addresses = [address_of(site) for site in range(self.plan.sites)] if self.plan.has_addresses else "127.0.0.1"
        addresses, tls = ("0.0.0.0", self_signed()) if self.plan.is_live else (addresses, None)
        loop.set_exception_handler(lambda *_: None)  # a crawler may hang up
        listening = loop.create_server(lambda: _Exchange(self), addresses, self.port, backlog=4096, ssl=tls)
        loop.run_until_complete(listening)
        loop.add_reader(pipe.fileno(), lambda: pipe.send(pipe.recv() or self._hits))
        pipe.send(None)
        loop.run_forever()

    def answer(self, path, site):
        self._hits.append((time.monotonic(), site))
        # Any other path is a page, or crawlers would differ in what they waste on errors.
        if path in (b"/robots.txt", b"/.well-known/tdmrep.json"):
            return self._reply(b"404 Not Found", b"")
        self._pages.value += 1
        plan, key = self.plan, zlib.crc32(b"%d%s" % (site, path))
        chance = random.Random(key)
        sites = (site if plan.stays_home else chance.randrange(plan.sites) for _ in range(plan.links))
        targets = [self.url(n, chance.randrange(plan.pages_a_site)) for n in sites]
        targets += [
            self.url(0, chance.getrandbits(40)) for _ in range(round(plan.links / (1 - plan.large_share)) - plan.links)
        ]
        pieces, end = self._templates[key % len(self._templates)]
        menu = "".join(f'<a href="{target}">more</a>' for target in targets).encode()
        body = b"%s<nav>%s</nav>%s" % ((b"%d " % key).join(pieces), menu, end)
        return self._reply(b"200 OK", body)

    def _reply(self, status, body):
        header = b"Connection: close"
        if self.plan.is_live:
            header, body = b"Content-Encoding: gzip", igzip.compress(body)
        head = b"HTTP/1.1 %s\r\nContent-Type: text/html\r\nContent-Length: %d\r\n%s\r\n\r\n"
        return head % (status, len(body), header) + body


class _Exchange(asyncio.Protocol):
    def __init__(self, server):
        self._server, self._received = server, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._received += data
        if self._received.endswith(b"\r\n\r\n"):
            path, site = _REQUEST.match(self._received).groups()
            reply, self._received = self._server.answer(path, int(site)), b""
            asyncio.get_running_loop().call_later(self._server.plan.latency_seconds, self._send, reply)

    def _send(self, reply):
        self._transport.write(reply)
        if not self._server.plan.is_live:
            self._transport.close()


def _templates(folder):
    """Each page is cut where its paragraphs start, to put a number there that makes its text new."""
    if folder is None:
        texts = ("".join(f"<p>{paragraph}</p>" for paragraph in prose(n)) for n in range(100))
        pages = [f"<html><title>A page</title><body><article>{text}</article></body></html>".encode() for text in texts]
    else:
        pages = read_bodies(folder)
    usable = (page.partition(b"</body>") for page in pages if b"</body>" in page and len(page) < 900_000)
    return [(re.sub(rb"<p\b[^>]*>", rb"\g<0>" + _MARK, start).split(_MARK), tag + end) for start, tag, end in usable]
