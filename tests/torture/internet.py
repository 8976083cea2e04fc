"""The sites of a torture run, over HTTP and TLS, with their name server. The sites' own log judges the crawl."""

import asyncio
import gzip
import threading
import time
from dataclasses import dataclass

from tests.crawl.nameserver import NameServer
from tests.crawl.testweb import CHALLENGE, page, prose, self_signed
from tests.torture.machine import run
from tldcrawl import urls

ADDRESSES = ["10.9.0.1", "10.9.0.2"]  # every name has both


@dataclass
class Request:
    url: str
    started: float
    ended: float = 0  # just before the answer was sent, or when the client was seen to hang up
    has_hung_up: bool = False


class Internet:
    def __init__(self, chance, sites, pages_a_site):
        self.bodies, self.latencies, self.log = {}, {}, []
        self.dns_fault = None
        self.challenges = {}  # the status, by domain
        self.roots = [f"{'https' if n % 2 else 'http'}://www.site{n}.fo/" for n in range(sites)]
        for number, root in enumerate(self.roots):
            self._add_site(chance, root, pages_a_site, self.roots[2 * number + 1 : 2 * number + 3])
        self.pages = {url for url in self.bodies if not url.endswith((".txt", ".xml"))}
        for address in ADDRESSES:
            self.set_address(address, is_alive=True)
        NameServer(lambda name: self.dns_fault or ADDRESSES, ttl_seconds=1, place=("127.0.0.53", 53))
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)
        for port, tls in ((80, None), (443, self_signed())):
            loop.run_until_complete(asyncio.start_server(self._serve, "0.0.0.0", port, ssl=tls))
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def set_address(self, address, is_alive):
        run("ip", "address", "replace" if is_alive else "delete", f"{address}/32", "dev", "lo")

    def short_gaps(self, delay_seconds):
        """Each request that began while its domain had one under way, or sooner than the delay after it."""
        free_at, faults = {}, []
        for request in sorted(self.log, key=lambda request: request.started):
            domain = urls.domain(request.url)
            if (early := free_at.get(domain, 0) - request.started) > 0:
                faults.append(f"{request.url} at {request.started:.2f} was {early:.3f} s early")
            # A hang-up is seen here only when this process next gets the processor.
            free_at[domain] = max(free_at.get(domain, 0), request.ended + delay_seconds - 0.1 * request.has_hung_up)
        return faults

    def _add_site(self, chance, root, size, neighbours):
        """One link leads to each page, so that a lost link is a lost page. One page is only in the sitemap."""
        pages = [root, *(f"{root}story/{n}" for n in range(1, size - 1))]
        for n, url in enumerate(pages):
            self.bodies[url] = page(prose(url), [*pages[2 * n + 1 : 2 * n + 3], *(neighbours if n == 1 else ())]).body
            self.latencies[url] = chance.choice([0] * 12 + [0.3, 1.2])
        self.bodies[f"{root}mapped"] = page(prose(f"{root}mapped")).body
        self.bodies[f"{root}map.xml"] = f"<urlset><url><loc>{root}mapped</loc></url></urlset>".encode()
        self.bodies[f"{root}robots.txt"] = f"Sitemap: {root}map.xml\n".encode()

    async def _serve(self, reader, writer):
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            scheme = "https" if writer.get_extra_info("sslcontext") else "http"
            url = f"{scheme}://{head.partition('Host: ')[2].split()[0]}{head.split()[1]}"
            self.log.append(request := Request(url, time.monotonic()))
            if latency := self.latencies.get(url):
                waiting = asyncio.ensure_future(reader.read(1))
                request.has_hung_up = bool((await asyncio.wait([waiting], timeout=latency))[0])
            request.ended = time.monotonic()
            writer.write(self._answer(url))
            await writer.drain()
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()

    def _answer(self, url):
        status, body = (200, self.bodies[url]) if url in self.bodies else (404, b"Not found")
        if challenge := self.challenges.get(urls.domain(url)):
            status, body = challenge, CHALLENGE
        media_type = "text/html" if b"<title>" in body else "text/xml" if url.endswith(".xml") else "text/plain"
        body = gzip.compress(body)
        headers = f"Content-Type: {media_type}\r\nContent-Encoding: gzip\r\nContent-Length: {len(body)}"
        return f"HTTP/1.1 {status} X\r\n{headers}\r\n\r\n".encode() + body
