import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.crawl.testweb import Reply
from tldcrawl.crawl.worker.attempt import FetchError
from tldcrawl.fetch.client import Wire, parse_head, tolerant_tls
from tldcrawl.fetch.dns import Proxy, Route
from tldcrawl.fetch.timeouts import PatientClock
from tldcrawl.http.responses import redirect_target, retry_after_seconds
from tldcrawl.records import Capture

OK, CHUNKED = b"HTTP/1.1 200 OK\r\n", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def fetch(web, raw, url="http://a.fo/", authorization=""):
    async def exchange():
        wire = Wire(url, Route(Proxy("127.0.0.1", web.port, False, authorization)), tolerant_tls())
        try:
            await wire.connect()
            request = wire.send(b"")
            head = await wire.read_head()
            return head, await wire.read_body(head, 10), bytes(wire.body), request
        finally:
            wire.close()

    web.replies[url] = Reply(raw=raw)
    return asyncio.run(exchange())


@pytest.mark.parametrize(
    ("raw", "truncated", "body"),
    [
        (OK + b"Content-Length: 3\r\n\r\nabcdef", "", b"abc"),
        (OK + b"Content-Length: 5\r\n\r\nabc", "disconnect", b"abc"),
        (OK + b"Content-Length: many\r\n\r\nabc", "", b"abc"),
        (b"HTTP/1.0 200\nX: y\n\n0123456789", "", b"0123456789"),
        (OK + b"\r\n0123456789+", "length", b"0123456789"),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + OK + b"\r\nabc", "", b"abc"),
        (CHUNKED + b"2;x=y\r\nab\r\n1\nc\n0\r\n\r\n", "", b"abc"),
        (CHUNKED + b"2\r\nab\r\n", "disconnect", b"ab"),
        (CHUNKED + b"2\r\nab\r\nzz\r\n", "disconnect", b"ab"),
        (CHUNKED + b"fffffff\r\n" + b"x" * 50, "length", b"x" * 10),
        (CHUNKED + b"<p>\nabc", "", b"<p>\nabc"),
        (CHUNKED + b"<p>abc", "", b"<p>abc"),
    ],
)
def test_bodies(web, raw, truncated, body):
    assert fetch(web, raw)[1:3] == (truncated, body)


@pytest.mark.parametrize(
    ("raw", "reason"),
    [(b"", "connection closed"), (b"SSH-2.0\r\n\r\n", "not HTTP"), (OK + b"X: y\r\n" * 100_000, "headers too long")],
    ids=["silence", "another protocol", "endless headers"],
)
def test_what_is_not_a_response(web, raw, reason):
    with pytest.raises(FetchError, match=reason):
        fetch(web, raw)


@pytest.mark.parametrize("url", ["http://a.fo:81/x?y", "https://a.fo:81/x?y"])
def test_headers_keep_their_order_and_a_proxys_password_is_not_archived(web, url):
    raw = b"HTTP/1.1 404 Ikki her\r\nb: 1\r\nA : 2\r\n\tmore\r\njunk\r\nb: \xf0\r\n\r\n"
    head, _, _, request = fetch(web, raw, url, "Proxy-Authorization: Basic eDp5\r\n")
    assert (head.status, head.reason, head.headers) == (404, "Ikki her", [("b", "1"), ("A", "2 more"), ("b", "ð")])
    assert request == b"GET /x?y HTTP/1.1\r\nHost: a.fo:81\r\nConnection: close\r\n\r\n"
    assert ("proxy-authorization" in web.hits[0].headers) == url.startswith("http:")


@given(st.binary(max_size=60))
def test_any_header_block_parses_to_single_lines(block):
    head = parse_head(OK + block)
    assert head.status == 200
    assert not {"\r", "\n"} & set("".join(name + value for name, value in head.headers))


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("Thu, 01 Jan 2026 00:01:00 GMT", 60), ("Wed, 31 Dec 2025 00:00:00 GMT", 0), ("-1", 0), ("soon", 0)],
)
def test_retry_after(value, seconds):
    headers = (("retry-after", value), ("Date", "Thu, 01 Jan 2026 00:00:00 GMT"))
    assert retry_after_seconds(Capture("http://a.fo/", "", 503, headers, b"")) == seconds


@pytest.mark.parametrize(
    ("location", "target"),
    [("/tÃ\xadÃ°", "http://a.fo/t%C3%AD%C3%B0"), ("/tíð", "http://a.fo/t%ED%F0"), ("file:///etc/passwd", None)],
)
def test_a_location_keeps_its_bytes(location, target):
    assert redirect_target(Capture("http://a.fo/", "", 302, (("Location", location),), b"")) == target


def test_time_that_the_event_loop_is_busy_does_not_count_towards_a_timeout():
    async def wait(ticks):
        clock = PatientClock()
        async with clock.timeout(0.5):
            for _ in range(ticks):
                time.sleep(0.6)
                clock.tick()
                await asyncio.sleep(0.01)
        return "in time"

    assert asyncio.run(wait(1)) == "in time"
    with pytest.raises(TimeoutError):
        asyncio.run(wait(2))
