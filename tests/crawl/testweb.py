"""A web of made-up sites on loopback. It answers as a proxy or directly, and never opens a connection of its own."""

import asyncio
import datetime
import random
import ssl
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from html import escape
from http import HTTPStatus
from itertools import pairwise

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tldcrawl import urls

_WHO = [
    "The old fisherman",
    "Her youngest brother",
    "A teacher from the village",
    "The harbour master",
    "Our neighbour",
]
_DID = ["carried", "painted", "remembered", "described", "borrowed", "repaired", "photographed", "measured"]
_WHAT = ["the wooden boat", "a heavy basket", "the church roof", "an empty barrel", "the narrow bridge", "a blue coat"]
_WHEN = ["before the storm arrived", "while the children were asleep", "after the long winter", "early in the morning"]


CHALLENGE = (
    b"<title>Just a moment...</title><p>Checking your browser<a href=/pass>go</a><script>_cf_chl_opt={}</script>"
)


def prose(seed, paragraphs=3):
    """English paragraphs that differ for each seed."""
    chance = random.Random(str(seed))

    def sentence():
        return " ".join(map(chance.choice, (_WHO, _DID, _WHAT, _WHEN))) + "."

    return [" ".join(sentence() for _ in range(4)) for _ in range(paragraphs)]


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/html; charset=utf-8"})
    raw: bytes | None = None  # sent as it is, in place of the rest; empty to hang up
    latency: float = 0
    held: threading.Event | None = None  # it is sent only once this is set
    drips: bool = False  # a byte every 0.2 s, for ever


def page(paragraphs=(), links=(), head=""):
    menu = "".join(f'<li><a href="{escape(link)}">more</a></li>' for link in links)
    text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    markup = f"<html><head><title>A page</title>{head}</head><body><nav><ul>{menu}</ul></nav><article>{text}</article>"
    return Reply(f"{markup}</body></html>".encode())


def plain(text, media_type="text/plain"):
    return Reply(text.encode(), headers={"Content-Type": media_type})


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


@dataclass
class Hit:
    time: float
    url: str
    headers: dict  # names in lower case
    reply: Reply


class Web:
    """`replies` maps a URL to a Reply, to a list of them (the last one stays), or to a function of the headers.

    `otherwise(url)` may answer for the rest, which is 404.
    """

    def __init__(self, address="127.0.0.1"):
        self.replies, self.hits = {}, []
        self.otherwise = lambda url: None
        self.is_down = False
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, address, 0, backlog=4096))
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    @property
    def environment(self):
        proxy = f"http://127.0.0.1:{self.port}"
        return {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}

    def add(self, url, links=(), **how):
        """A page with text of its own."""
        self.replies[url] = page(prose(url), links, **how)
        return url

    def site(self, root, size, links=(), fan_out=3):
        """A tree of pages under `root`, whose front page also has `links`. Gives their URLs."""
        pages = [root] + [f"{root}story/{n}" for n in range(1, size)]
        for n, url in enumerate(pages):
            self.add(url, [*pages[fan_out * n + 1 : fan_out * (n + 1) + 1], *(() if n else links)])
        return pages

    def requested(self):
        return [hit.url for hit in list(self.hits)]

    def gaps(self):
        """For each domain, the seconds between its requests."""
        times = defaultdict(list)
        for hit in list(self.hits):
            times[urls.domain(hit.url)].append(hit.time)
        return {domain: [b - a for a, b in pairwise(seen)] for domain, seen in times.items()}

    def smallest_gap(self):
        return min(gap for gaps in self.gaps().values() for gap in gaps)

    def _answer(self, url, headers):
        reply = self.replies.get(url) or self.otherwise(url) or Reply(b"<h1>Not found</h1>", 404)
        if isinstance(reply, list):
            return reply.pop(0) if len(reply) > 1 else reply[0]
        return reply(headers) if callable(reply) else reply

    async def _serve(self, reader, writer):
        try:
            scheme = "http"
            method, target, headers = await _read_request(reader)
            if self.is_down:
                return
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(self_signed())
                scheme, (method, target, headers) = "https", await _read_request(reader)
            assert method == "GET"
            url = f"{scheme}://{headers['host']}{target}" if target.startswith("/") else target
            reply = self._answer(url, headers)
            self.hits.append(Hit(time.monotonic(), url, headers, reply))
            await asyncio.sleep(reply.latency)
            while reply.held and not reply.held.is_set():
                await asyncio.sleep(0.02)
            await _send(writer, reply)
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()


async def _read_request(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    method, target, _ = first.split(" ")
    return method, target, {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


async def _send(writer, reply):
    if reply.raw is not None:
        writer.write(reply.raw)
        return
    length = {"Content-Length": 10**6 if reply.drips else len(reply.body), "Connection": "close"}
    fields = "".join(f"{name}: {value}\r\n" for name, value in (reply.headers | length).items())
    writer.write(f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n{fields}\r\n".encode() + reply.body)
    await writer.drain()
    while reply.drips:
        writer.write(b" ")
        await writer.drain()
        await asyncio.sleep(0.2)


@cache
def self_signed():
    """Expired, and for another name."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=elsewhere")
    dates = datetime.datetime(2001, 1, 1), datetime.datetime(2002, 1, 1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.write(certificate.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name)
    return context
