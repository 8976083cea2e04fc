"""The simulated web of the crawl benchmarks: a cheap server in a process of its own, on loopback only."""

import asyncio
import gzip
import multiprocessing
import random
import re
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from tests.crawl.processes import free_port
from tests.crawl.testweb import prose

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
        return f"http://s{site}.fo{f':{self.port}' if self.plan.has_addresses else ''}/p/{number}"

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
        loop.run_until_complete(loop.create_server(lambda: _Exchange(self), addresses, self.port, backlog=4096))
        loop.add_reader(pipe.fileno(), lambda: pipe.send(pipe.recv() or self._hits))
        pipe.send(None)
        loop.run_forever()

    def answer(self, path, site):
        self._hits.append((time.monotonic(), site))
        # Any other path is a page, or crawlers would differ in what they waste on errors.
        if path in (b"/robots.txt", b"/.well-known/tdmrep.json"):
            return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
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
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
        return head % len(body) + body


class _Exchange(asyncio.Protocol):
    def __init__(self, server):
        self._server, self._received = server, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._received += data
        if self._received.endswith(b"\r\n\r\n"):
            path, site = _REQUEST.match(self._received).groups()
            reply = self._server.answer(path, int(site))
            asyncio.get_running_loop().call_later(self._server.plan.latency_seconds, self._send, reply)

    def _send(self, reply):
        self._transport.write(reply)
        self._transport.close()


def _templates(folder):
    """Each page is cut where its paragraphs start, to put a number there that makes its text new."""
    if folder is None:
        texts = ("".join(f"<p>{paragraph}</p>" for paragraph in prose(n)) for n in range(100))
        pages = [f"<html><title>A page</title><body><article>{text}</article></body></html>".encode() for text in texts]
    else:
        files = sorted(folder.rglob("*.html*"))
        pages = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    usable = (page.partition(b"</body>") for page in pages if b"</body>" in page and len(page) < 900_000)
    return [(re.sub(rb"<p\b[^>]*>", rb"\g<0>" + _MARK, start).split(_MARK), tag + end) for start, tag, end in usable]
