import gzip
import shlex
import sys
import time

import pytest

from tests.crawl.processes import wait_until
from tests.crawl.stopped import StoppedCrawl
from tests.crawl.testweb import Reply, page, prose
from tldcrawl.crawl.config.attach import attach
from tldcrawl.crawl.operate import steering
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.takedowns import Takedowns, add_takedowns


@pytest.fixture
def crawl(tmp_path):
    with StoppedCrawl(tmp_path / "fo") as crawl:
        yield crawl


def test_every_worker_obeys_and_does_so_after_a_restart(web, crawls, tldcrawl):
    def when_all_have_heard():
        """A worker hears of a command when it next renews, and by its third renewal has nothing older under way."""
        with attach(crawls.out) as (_, connection):
            for _ in range(3):
                before = dict(connection.client.zscan_iter("tld:workers"))
                wait_until(
                    lambda old=before: all(
                        at > old.get(name, 0) for name, at in connection.client.zscan_iter("tld:workers")
                    )
                )
        return time.monotonic()

    def endless(url):
        number = url.rpartition("/")[2]
        return page(prose(url), [f"/{int(number) + 1}"]) if number.isdigit() else None

    def hits(host, since):
        return [hit.time for hit in list(web.hits) if f"//{host}/" in hit.url and hit.time > since]

    web.otherwise, folder = endless, crawls.out
    hosts = ["a.fo", "blog.a.fo", "b.fo", "www.b.fo", "c.fo"]
    how = {"DOWNLOAD_DELAY": 0.1, "DEPTH_LIMIT": 0, "strategy": "bfs"}
    workers = [crawls.start([f"http://{host}/0" for host in hosts], **how) for _ in range(2)]
    wait_until(lambda: all(hits(host, 0) for host in hosts) and len(read_status(folder).workers) == 2)

    tldcrawl("block", folder, "https://WWW.B.fo/some/page", "blog.a.fo")
    tldcrawl("slow", folder, "c.fo", "1.5s")
    steered = when_all_have_heard()
    wait_until(lambda: len(hits("c.fo", steered)) >= 2)
    tldcrawl("pause", folder)
    paused = when_all_have_heard()
    for worker in workers:
        worker.crash()
    assert hits("a.fo", steered)

    crawls.start(**how)
    status = wait_until(lambda: (status := read_status(folder)).workers and status)
    assert (status.state, status.blocked, status.slowed) == ("paused", ["b.fo", "blog.a.fo"], {"c.fo": 1.5})
    wait_until(lambda: len(read_status(folder).workers) == 1)
    when_all_have_heard()
    assert web.hits[-1].time < paused
    tldcrawl("resume", folder)
    wait_until(lambda: len(hits("c.fo", paused)) >= 2 and hits("a.fo", paused))
    assert not [host for host in ("b.fo", "www.b.fo", "blog.a.fo") if hits(host, steered)]
    assert min(web.gaps()["c.fo"][-3:]) >= 1.5

    tldcrawl("unblock", folder, "b.fo")
    wait_until(lambda: hits("b.fo", paused) and hits("www.b.fo", paused))


def test_a_lease_that_is_not_yet_used_is_withdrawn_when_its_domain_is_slowed(tmp_path):
    with StoppedCrawl(tmp_path / "fo", delay_seconds=0) as crawl:
        crawl.add(["http://a.fo/", "http://b.fo/"])
        crawl.answer_robots()
        time.sleep(0.01)
        leases = crawl.lease()

        steering.slow(crawl.folder, "a.fo", 60)

        assert len(leases) == 2
        assert [domain for domain, _ in crawl.report(leases)[1]] == ["a.fo"]


def test_failures_are_listed_and_fetched_after_retry(web, crawls, tldcrawl):
    web.site("http://a.fo/", 2, links=["/broken", "http://down.fo/", "http://down.fo/more"])
    web.replies["http://a.fo/broken"] = Reply(status=500)
    web.replies["http://down.fo/robots.txt"] = Reply(status=503)
    crawls.run("http://a.fo/", DOWNLOAD_DELAY=0.01)

    listed = tldcrawl("retry", crawls.out, "--list").stdout.splitlines()
    assert sorted(line.split("\t") for line in listed) == [
        ["http://a.fo/broken", "failed", "status 500"],
        ["http://down.fo/", "parked", "status 503"],
        ["http://down.fo/more", "parked", "status 503"],
    ]
    said = tldcrawl("retry", crawls.out, "--reason", "parked", "www.down.fo").stdout
    assert "Queued 2 URLs again on down.fo: 2 parked" in said
    assert [steering.retry(crawls.out).count for _ in range(2)] == [1, 0]

    mended = [web.add(line.partition("\t")[0]) for line in listed]
    del web.replies["http://down.fo/robots.txt"]
    command = shlex.split(said.partition("No worker is running. To go on: ")[2])
    crawls.spawn([sys.executable, "-m", *command, "--workers", "1"]).ends()
    assert "test@example.org" in web.hits[-1].headers["user-agent"]
    assert set(mended) <= {document.url for document in read_documents(crawls.out)}


def test_seeds_are_counted_by_what_became_of_them(crawl, tmp_path, tldcrawl):
    add_takedowns(crawl.folder, Takedowns(domains=frozenset({"gone.fo"})))
    ranking = tmp_path / "top.csv.gz"
    ranking.write_bytes(gzip.compress(b"1,kvf.fo\r\n2,google.com\r\n3,KVF.fo\r\n4,gone.fo\r\n5,???\r\n6,in.fo\r\n"))

    said = tldcrawl("seed", crawl.folder, ranking, "https://dimma.fo/a.pdf", "-", stdin="portal.fo\n").stdout

    assert "4 added, 1 already known" in said
    for reason in ("out of scope", "forgotten", "not a URL or a domain"):
        assert f"1 rejected ({reason})" in said
    assert list(crawl.control.urls_queued("dimma.fo")) == ["https://dimma.fo/a.pdf"]
    assert crawl.control.snapshot().queued == 4


def test_a_running_crawl_takes_seeds_and_hosts_outside_the_tld(web, crawls):
    abroad = web.site("http://www.faroes.com/", 3, links=["http://other.com/"])
    worker = crawls.start(web.add("http://a.fo/"), DOWNLOAD_DELAY=1)
    wait_until(lambda: web.hits)
    steering.pause(crawls.out)
    with pytest.raises(UserError, match=r"out of scope.*--hosts"):
        steering.seed(crawls.out, [abroad[0]])

    assert steering.seed(crawls.out, [abroad[0]], hosts="faroes.com").count == 1
    steering.resume(crawls.out)
    worker.ends()

    assert {document.url for document in read_documents(crawls.out)} == {"http://a.fo/", *abroad}


def test_a_missing_list_adds_nothing(crawl):
    with pytest.raises(UserError, match=r"seeds\.txt is neither a file"):
        steering.seed(crawl.folder, ["kvf.fo", "seeds.txt"])
    assert crawl.control.snapshot().queued == 0


@pytest.mark.parametrize(
    ("typed", "hosts"),
    [
        (" KVF.fo. ", ["kvf.fo"]),
        ("*.kvf.fo", ["kvf.fo"]),
        ("https://www.kvf.fo:8443/a,b?c", ["kvf.fo"]),
        ("webmaster@kvf.fo", ["kvf.fo"]),
        ("føroyar.fo", ["xn--froyar-bya.fo"]),
        ("a.fo, blog.b.fo", ["a.fo", "blog.b.fo"]),
        ("www.fo", ["www.fo"]),
    ],
)
def test_a_domain_is_taken_as_people_type_it(crawl, typed, hosts):
    assert "Check the spelling" in "".join(steering.block(crawl.folder, [typed]).lines)
    assert crawl.control.blocked() == hosts
    assert steering.unblock(crawl.folder, [typed]).count == len(hosts)
    assert crawl.control.blocked() == []


@pytest.mark.parametrize("typed", ["", "fo", ".fo", "ac.id", "kvf", "ftp://kvf.fo/", "a..fo", "kvf.fo!"])
def test_one_bad_name_blocks_nothing(crawl, typed):
    with pytest.raises(UserError, match="Give"):
        steering.block(crawl.folder, ["good.fo", typed])
    assert crawl.control.blocked() == []


def test_a_part_of_a_blocked_domain_cannot_be_unblocked(crawl):
    steering.block(crawl.folder, ["a.fo"])
    with pytest.raises(UserError, match=r"as a part of a\.fo"):
        steering.unblock(crawl.folder, ["blog.a.fo"])


@pytest.mark.parametrize(("text", "seconds"), [("30", 30), ("7.5s", 7.5), ("5m", 300), ("2 Hours", 7200), ("off", 0)])
def test_a_delay_may_have_a_unit(text, seconds):
    assert steering.parse_delay(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "1,5", "5ms", "31d"])
def test_a_delay_that_makes_no_sense_is_refused(crawl, text):
    with pytest.raises(UserError, match="delay"):
        steering.slow(crawl.folder, "a.fo", steering.parse_delay(text))
    assert crawl.control.slowed() == {}


def test_slow_never_makes_a_crawl_faster(crawl):
    assert "never makes a crawl faster" in steering.slow(crawl.folder, "a.fo", 1).lines[1]
    assert crawl.control.domain("a.fo").delay_seconds == 7


def test_a_folder_that_cannot_be_steered_is_refused_and_left_alone(tmp_path, tldcrawl):
    (tmp_path / "text").mkdir()
    assert "has no frontier" in tldcrawl("pause", tmp_path, code=1).stderr
    assert "does not exist" in tldcrawl("seed", tmp_path / "typo", "kvf.fo", code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["text"]
