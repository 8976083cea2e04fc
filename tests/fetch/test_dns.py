"""Crawling with no proxy. Names go to a stub DNS server, and every address that is connected to is on loopback."""

import asyncio
from collections import Counter

import pytest

from tests.crawl.nameserver import FAILS, HANGS, NameServer
from tests.crawl.testweb import Web
from tldcrawl.errors import UserError
from tldcrawl.fetch.dns import Resolver, is_public
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.fetch.fetcher import Fetcher, Limits, Trace
from tldcrawl.fetch.proxies import EnvironmentProxies, Proxy
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.log import read_fetches

NO_PROXY = {"http_proxy": "", "https_proxy": ""}


def resolved(names, steps):
    """The addresses or the error for each name. A step that is a coroutine function is awaited instead."""

    async def run():
        resolver, found = Resolver([names.address], 1.5), []
        for step in steps:
            try:
                found.append(await (step() if callable(step) else resolver.resolve(step)))
            except FetchError as error:
                found.append(error.fault if error.fault == Fault.NO_DNS else error.reason)
        await resolver.close()
        return list(filter(None, found))

    return asyncio.run(run())


def fetched(names, urls, proxy=None, **how):
    """The address that answered, or the error, for each URL."""

    async def run():
        fetcher, found = Fetcher(Resolver([names.address], 3), **how), []
        for url in urls:
            try:
                found.append((await fetcher.fetch(url, [], Limits(30, lambda head: 10), Trace(), proxy)).address)
            except FetchError as error:
                found.append(error.reason)
        await fetcher.resolver.close()
        return found

    return asyncio.run(run())


def change(table, name, answer, seconds=0):
    async def step():
        table[name] = answer
        await asyncio.sleep(seconds)

    return step


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in NO_PROXY:
        monkeypatch.setenv(name, "")


def test_which_addresses_are_public():
    private = "127.0.0.2 10.1.1.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1"
    assert not any(map(is_public, [*private.split(), "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:0a00:0001::"]))
    assert all(map(is_public, ["8.8.8.8", "2001:4860::1"]))


def test_a_private_address_is_refused_unless_allowed(web):
    names, urls = NameServer(lambda name: "127.0.0.1"), [f"http://{host}:{web.port}/" for host in ("a.fo", "127.0.0.1")]
    assert fetched(names, urls) == ["private address"] * 2
    assert fetched(names, urls, allow_private_addresses=True) == ["127.0.0.1"] * 2


def test_behind_a_proxy_nothing_is_resolved_and_what_is_plainly_private_is_refused(web):
    names, proxy = NameServer(lambda name: None), Proxy("127.0.0.1", web.port)
    private = [f"http://{host}/" for host in ("localhost", "127.0.0.2", "wiki", "db.internal.", "nas.home.arpa")]
    assert fetched(names, ["http://local.fo/", *private], proxy) == ["", *["private address"] * len(private)]
    assert web.requested() == ["http://local.fo/"]
    assert fetched(names, ["http://wiki/"], proxy, allow_private_addresses=True) == [""]
    assert not names.asked


def test_all_proxy_is_honoured_or_refused(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "near.fo")
    assert [EnvironmentProxies().for_url(f"https://{host}/") for host in ("a.fo", "near.fo")] == [
        Proxy("127.0.0.1", 1),
        None,
    ]
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    with pytest.raises(UserError, match=r"all_proxy.*SOCKS"):
        EnvironmentProxies()


def test_the_next_address_is_tried_at_once_and_the_good_one_remembered():
    web, names = Web("127.0.0.5"), NameServer(lambda name: ["127.0.0.2", "127.0.0.5"])
    assert fetched(names, [f"http://a.fo:{web.port}/"] * 2, allow_private_addresses=True) == ["127.0.0.5"] * 2
    web.close()

    async def order():
        resolver = Resolver([NameServer(names.lookup, ttl_seconds=0).address], 3)
        resolver.note_result("a.fo", (await resolver.resolve("a.fo"))[1], has_answered=True)
        return await resolver.resolve("a.fo")

    assert asyncio.run(order()) == ["127.0.0.5", "127.0.0.2"]


def test_a_new_address_is_used_after_expiry_and_a_failure_is_not_remembered():
    table = {"a.fo": FAILS}
    steps = ["a.fo", change(table, "a.fo", "127.0.0.2"), "a.fo", change(table, "a.fo", "127.0.0.3"), "a.fo"]
    found = resolved(NameServer(table.get, ttl_seconds=2), [*steps, change(table, "a.fo", "127.0.0.3", 3.1), "a.fo"])
    assert found == ["DNS failure", ["127.0.0.2"], ["127.0.0.2"], ["127.0.0.3"]]


def test_a_dead_name_is_asked_for_once_and_half_an_answer_is_not_kept():
    table = {"a.fo": (FAILS, "::1"), "old.fo": ("127.0.0.2", HANGS)}
    names = NameServer(table.get)
    found = resolved(names, ["dead.fo", "a.fo", change(table, "a.fo", ["::1", "127.0.0.2"]), "a.fo", "old.fo"])
    assert found == ["no such name", ["::1"], ["127.0.0.2", "::1"], ["127.0.0.2"]]
    assert names.asked.count("dead.fo") == 1


@pytest.mark.parametrize("fault", [FAILS, HANGS])
def test_an_outage_of_the_resolver_is_told_from_one_names_failure(fault):
    table = {"cached.fo": "127.0.0.2"}
    names = NameServer(lambda name: table.get("all") or table.get(name, fault))
    steps = ["cached.fo", "a.fo", change(table, "all", fault), "cached.fo", "b.fo"]
    assert resolved(names, steps) == [["127.0.0.2"], "DNS failure", ["127.0.0.2"], Fault.NO_DNS]


@pytest.mark.parametrize("lame", ["lame.uni.ac.ke", "printer.local", "intranet"])
def test_one_failing_name_is_no_outage_behind_a_resolver_that_fails_for_a_bare_tld(lame):
    table = {"www.uni.ac.ke": ("127.0.0.2", None), lame: FAILS}
    names = NameServer(lambda name: table.get(name, None if name.endswith(".ke") else FAILS))
    steps = ["www.uni.ac.ke", change(table, "www.uni.ac.ke", FAILS), lame]
    assert resolved(names, steps) == [["127.0.0.2"], "DNS failure"]


def test_thirty_domains_on_one_address_keep_to_its_limit_from_the_first_request(web, crawls):
    seeds = [web.add(f"http://s{n}.fo:{web.port}/") for n in range(30)]
    names = NameServer(lambda name: "127.0.0.1")

    crawls.run(seeds, environment=NO_PROXY, DNS_SERVERS=names.address, ALLOW_PRIVATE_ADDRESSES=True)

    sent = sorted(fetch.started for fetch in read_fetches(crawls.out) if fetch.address == "127.0.0.1")
    assert len(sent) == len(web.hits) == 90
    assert min(later - first for first, later in zip(sent, sent[10:], strict=False)) >= 1
    assert web.hits[-1].time - web.hits[0].time >= 8.9


def test_names_that_hang_delay_no_live_one(web, crawls, tmp_path):
    seeds = [web.add(f"http://s{n}.fo:{web.port}/") for n in range(1000)]
    live = {url for n, url in enumerate(seeds) if n % 10 >= 3}
    names = NameServer(lambda name: "127.0.0.1" if int(name[1:].partition(".")[0]) % 10 >= 3 else HANGS)
    (tmp_path / "seeds.txt").write_text("\n".join(seeds))
    how = {"DNS_SERVERS": names.address, "ALLOW_PRIVATE_ADDRESSES": True, "ADDRESS_RATE": 0, "DNS_TIMEOUT": 3}

    crawls.run(str(tmp_path / "seeds.txt"), environment=NO_PROXY, **how)

    assert {document.url for document in read_documents(crawls.out)} == live
    # After a run of failures, a live site is asked for robots.txt again, to see whether our own network is down.
    assert set(Counter(url for url in web.requested() if not url.endswith("/robots.txt")).values()) == {1}
    assert not [fetch for fetch in read_fetches(crawls.out) if fetch.outcome == "failed"]


def test_a_crawl_of_private_addresses_sends_nothing_and_names_the_setting(web, crawls):
    names = NameServer(lambda name: "127.0.0.1")
    output = crawls.run(f"http://a.fo:{web.port}/", environment=NO_PROXY, DNS_SERVERS=names.address, code=2)
    assert "ALLOW_PRIVATE_ADDRESSES" in output
    assert not web.hits
