"""Crawling with no proxy. Names go to a stub DNS server, and every address that is connected to is on loopback."""

import asyncio
from collections import Counter

import pytest

from tests.crawl.nameserver import FAILS, HANGS, NameServer
from tldcrawl.archive.folder import read_documents
from tldcrawl.archive.log import read_fetches
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.worker.attempt import FetchError
from tldcrawl.errors import UserError
from tldcrawl.fetch.dns import Router, is_public, read_proxies

NO_PROXY = {"http_proxy": "", "https_proxy": ""}


def routes(names, steps, **settings):
    """The address or the fault for each URL. A step that is a coroutine function is awaited instead."""

    async def run():
        router, found = Router(Options.parse({"DNS_SERVERS": names.address} | settings)), []
        for step in steps:
            try:
                found.append(await step() if callable(step) else (await router.route(step, 0)).address)
            except FetchError as error:
                found.append(error.reason)
        await router.close()
        return found

    return asyncio.run(run())


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in NO_PROXY:
        monkeypatch.setenv(name, "")


def test_which_addresses_are_public():
    private = "127.0.0.2 10.1.1.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1"
    assert not any(map(is_public, [*private.split(), "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:0a00:0001::"]))
    assert all(map(is_public, ["8.8.8.8", "2001:4860::1"]))


def test_a_private_address_is_refused_unless_allowed():
    names, urls = NameServer(lambda name: "127.0.0.2"), ["http://a.fo/", "http://127.0.0.3/"]
    assert routes(names, urls) == ["private address"] * 2
    assert routes(names, urls, ALLOW_PRIVATE_ADDRESSES=True) == ["127.0.0.2", "127.0.0.3"]


def test_behind_a_proxy_nothing_is_resolved(monkeypatch):
    monkeypatch.setenv("http_proxy", "127.0.0.1:1")
    names = NameServer(lambda name: None)
    assert routes(names, ["http://a.fo/", "http://localhost/"]) == ["", "private address"]
    assert not names.asked
    monkeypatch.setenv("http_proxy", "socks5://127.0.0.1:1")
    with pytest.raises(UserError, match="SOCKS"):
        read_proxies()


def test_a_new_address_is_used_after_expiry_and_a_failure_is_not_remembered():
    table = {"a.fo": FAILS}
    names, url = NameServer(table.get, ttl_seconds=2), "http://a.fo/"

    def move(address, seconds=0):
        async def step():
            table["a.fo"] = address
            await asyncio.sleep(seconds)

        return step

    steps = [url, move("127.0.0.2"), url, move("127.0.0.3"), url, move("127.0.0.3", 3.1), url, "http://b.fo/"]
    found = routes(names, steps, ALLOW_PRIVATE_ADDRESSES=True)
    assert list(filter(None, found)) == ["DNS failure", "127.0.0.2", "127.0.0.2", "127.0.0.3", "no such name"]


def test_thirty_domains_on_one_address_keep_to_its_limit_from_the_first_request(web, crawls):
    seeds = [web.add(f"http://s{n}.fo:{web.port}/") for n in range(30)]
    names = NameServer(lambda name: "127.0.0.1")

    crawls.run(seeds, environment=NO_PROXY, DNS_SERVERS=names.address, ALLOW_PRIVATE_ADDRESSES=True)

    sent = sorted(fetch.started for fetch in read_fetches(crawls.out) if fetch.address == "127.0.0.1")
    assert len(sent) == len(web.hits) == 60
    assert min(later - first for first, later in zip(sent, sent[10:], strict=False)) >= 1
    assert web.hits[-1].time - web.hits[0].time >= 5.9


def test_names_that_hang_delay_no_live_one(web, crawls, tmp_path):
    seeds = [web.add(f"http://s{n}.fo:{web.port}/") for n in range(2000)]
    live = {url for n, url in enumerate(seeds) if n % 10 >= 3}
    names = NameServer(lambda name: "127.0.0.1" if int(name[1:].partition(".")[0]) % 10 >= 3 else HANGS)
    (tmp_path / "seeds.txt").write_text("\n".join(seeds))
    how = {"DNS_SERVERS": names.address, "ALLOW_PRIVATE_ADDRESSES": True, "ADDRESS_RATE": 0, "DNS_TIMEOUT": 3}

    crawls.run(str(tmp_path / "seeds.txt"), environment=NO_PROXY, **how)

    assert {document.url for document in read_documents(crawls.out)} == live
    assert set(Counter(web.requested()).values()) == {1}
    assert not [fetch for fetch in read_fetches(crawls.out) if fetch.outcome == "failed"]


def test_a_crawl_of_private_addresses_sends_nothing_and_names_the_setting(web, crawls):
    names = NameServer(lambda name: "127.0.0.1")
    output = crawls.run(f"http://a.fo:{web.port}/", environment=NO_PROXY, DNS_SERVERS=names.address, code=2)
    assert "ALLOW_PRIVATE_ADDRESSES" in output
    assert not web.hits
