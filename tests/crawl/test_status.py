import json
import shutil
import subprocess
import sys
import time
from datetime import datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.crawl.processes import wait_until
from tests.crawl.stopped import StoppedCrawl
from tests.crawl.testweb import Reply
from tldcrawl.cli import main
from tldcrawl.crawl.operate import steering
from tldcrawl.crawl.operate.formatting import duration
from tldcrawl.crawl.operate.metrics import prometheus_text
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.folder.layout import read_documents
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Ack, Addition, Blame, Failed, Passed
from tldcrawl.frontier.queue import add
from tldcrawl.frontier.spill import Spill
from tldcrawl.ordering.strategy import Focus


@pytest.fixture
def crawl(tmp_path):
    with StoppedCrawl(tmp_path / "fo") as crawl:
        yield crawl


def pages(domain, count):
    return [f"http://{domain}/{n}" for n in range(count)]


def seconds_until(timestamp):
    return datetime.fromisoformat(timestamp).timestamp() - time.time()


def metrics(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(s.name, *(word for label, word in s.labels.items() if label != "folder")): s.value for s in samples}


def test_with_one_domain_left_it_says_why_it_waits_and_until_when(crawl):
    crawl.add(pages("kvf.fo", 12_343))
    crawl.answer_robots()

    status = read_status(crawl.folder)

    (wait,) = status.waiting
    assert (status.state, status.queued, wait.cause) == ("running", 12_343, "delay")
    assert "kvf.fo is the only domain" in wait.reason
    assert "every 7 s (DOWNLOAD_DELAY), which allows 12,343 pages a day" in wait.reason
    assert 0 < seconds_until(wait.until) <= 8
    assert seconds_until(status.forecast.ends) == pytest.approx(24 * 3600, abs=20)


@pytest.mark.parametrize(
    ("answer", "cause", "words", "seconds"),
    [
        ({"text": "User-agent: *\nCrawl-delay: 60"}, "delay", "every 60 s (its Crawl-delay)", 60),
        ({"rest_seconds": 900}, "rest", "Retry-After", 900),
        ({"ending": Failed(Blame.SITE, "status 503")}, "robots", "(status 503)", 7),
    ],
)
def test_a_wait_names_what_the_site_did(crawl, answer, cause, words, seconds):
    crawl.add(pages("a.fo", 3))
    crawl.answer_robots(**answer)

    wait = read_status(crawl.folder).waiting[-1]

    assert wait.cause == cause
    assert words in wait.reason
    assert seconds_until(wait.until) == pytest.approx(seconds, abs=5)


def test_a_focused_crawl_says_that_it_holds_domains_back(crawl):
    crawl.add(pages("wanted.fo", 2))
    add(crawl.connection, (Addition(Entry(f"http://other{n}.fo/", priority=1)) for n in range(5)))
    crawl.report()
    crawl.report(crawl.frontier.lease(100, Focus(floor=10, explore_share=0)).leases)

    (wait,) = read_status(crawl.folder).waiting

    assert (wait.cause, wait.until) == ("focus", None)
    assert "holds back 5 domains" in wait.reason


def test_the_forecast_follows_the_slowest_domain_that_is_not_blocked(crawl):
    crawl.add([url for n in range(12) for url in pages(f"big{n}.fo", 100 + n)] + pages("small.fo", 10))
    assert read_status(crawl.folder).forecast.seconds == 111 * 7

    steering.block(crawl.folder, ["big11.fo"])
    assert read_status(crawl.folder).forecast.seconds == 110 * 7

    steering.slow(crawl.folder, "small.fo", 600)
    status = read_status(crawl.folder)
    assert (status.state, status.forecast.seconds, status.forecast.ends) == ("stopped", 6000, None)
    assert "small.fo has 10 URLs" in status.forecast.reason


def test_the_forecast_names_a_rest(crawl):
    crawl.add(pages("a.fo", 3))
    crawl.answer_robots(rest_seconds=7200)
    _, until = read_status(crawl.folder).forecast.reason.split("it first rests until ")
    assert seconds_until(until) == pytest.approx(7200, abs=5)


def test_the_forecast_follows_workers_who_cannot_keep_up(tmp_path):
    with StoppedCrawl(tmp_path / "fo", CONCURRENT_REQUESTS=2) as crawl:
        crawl.add(f"http://site{n}.fo/" for n in range(100))
        counts = {"requests": 2, "documents": 1}
        crawl.frontier.acknowledge(Ack(lease, Passed.RETURNED, counts=counts) for lease in crawl.lease(1))
        crawl.report(crawl.lease(2), rate=0.5)

        status = read_status(crawl.folder)

    assert status.waiting == []
    assert status.forecast.seconds == status.queued
    assert "86,400 requests a day" in status.forecast.reason


def test_a_full_disk_is_named_with_or_without_workers(web, crawls):
    worker = crawls.start(web.site("http://a.fo/", 2)[0], MIN_FREE_DISK_BYTES=10**18)
    wait_until(lambda: "Crawling" in worker.output)
    running = wait_until(lambda: (status := read_status(crawls.out)).workers and status)
    worker.terminate()
    worker.ends()

    for status in (running, read_status(crawls.out)):
        (wait,) = status.waiting
        assert "the disk is nearly full; the crawl goes on when" in wait.reason
    assert web.hits == []


def test_it_says_what_a_small_redis_holds_back(crawls, tldcrawl):
    server = crawls.redis("--maxmemory", "2mb", "--maxmemory-policy", "noeviction")
    with StoppedCrawl(crawls.out, server.url) as crawl:
        crawl.add(pages("a.fo", 30_000))
        Spill(crawl.connection, crawl.folder, 10**9).balance()

    status = read_status(crawls.out)

    assert (status.queued, status.redis_max_bytes) == (30_000, 2 * 2**20)
    assert status.queued_on_disk > 0
    assert f"Held back   {status.queued_on_disk:,} of them wait in spill/" in tldcrawl("status", crawls.out).stdout


def test_a_finished_crawl_gives_the_same_counts_in_every_form_and_without_its_frontier(web, crawls, tldcrawl):
    server = crawls.redis()
    web.site("http://a.fo/", 6, links=["/gone", "/x.jpg", "http://down.fo/"])
    web.replies["http://down.fo/robots.txt"] = Reply(status=500)
    crawls.run("http://a.fo/", REDIS_URL=server.url, PROBE_SECONDS=600)

    shown = json.loads(tldcrawl("status", crawls.out, "--json").stdout)
    expected = {"fetched": 7, "requests": len(web.hits), "pages": 6, "languages": {"eng": 6}}
    expected |= {"statuses": {"200": 6, "404": 1}, "errors": {"status 500": 5}, "new_words": shown["new_words"]}
    assert {name: shown[name] for name in expected} == expected
    assert (shown["state"], shown["queued"], shown["aside"], shown["forecast"]) == ("finished", 0, {"parked": 1}, None)
    assert shown["richest"][0]["new_words"] == shown["new_words"] > 500
    assert shown["disk"]["used_bytes"] == sum(path.stat().st_size for path in crawls.out.rglob("*") if path.is_file())
    scraped = metrics(tldcrawl("status", crawls.out, "--prometheus").stdout)
    assert scraped["tldcrawl_pages_total", "eng"] == 6
    assert scraped["tldcrawl_errors_total", "status 500"] == 5
    assert scraped["tldcrawl_state", "finished"] == 1

    last = [*read_documents(crawls.out)][-1]
    for _ in range(2):
        assert main(["forget", str(crawls.out), last.url, "--yes", "--no-search"]) == 0
    status = read_status(crawls.out)
    assert (status.pages, status.languages, status.requests) == (5, {"eng": 5}, len(web.hits))
    assert 0 < status.new_words < shown["new_words"]
    expected = {"requests": len(web.hits), "pages": 5, "languages": {"eng": 5}, "new_words": status.new_words}

    server.crash()
    done = tldcrawl("status", crawls.out, "--json", code=1)
    shown = json.loads(done.stdout)
    assert {name: shown[name] for name in expected} == expected
    assert (shown["state"], shown["queued"]) == ("unreachable", None)
    assert "does not answer" in done.stderr

    (crawls.out / "crawl.json").unlink()
    shutil.rmtree(crawls.out / "log")
    text = tldcrawl("status", crawls.out).stdout
    assert "archived" in text
    assert "Pages       5," in text
    assert "eng 100%" in text


def test_metrics_keep_crawls_apart_whatever_their_folders_are_called(tmp_path):
    folders = [tmp_path / 'a "quoted"\\ name\n', tmp_path / "plain"]
    for folder in folders:
        (folder / "text").mkdir(parents=True)

    families = list(text_string_to_metric_families(prometheus_text(map(read_status, folders))))

    assert [family.name for family in families].count("tldcrawl_folder_bytes") == 1
    assert [sample.labels["folder"] for sample in families[1].samples] == [str(path.resolve()) for path in folders]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.25, "0.25 s"), (7, "7 s"), (90.4, "90 s"), (150, "2.5 minutes"), (86400, "24 hours"), (10**6, "12 days")],
)
def test_durations_are_in_a_unit_that_suits_them(seconds, words):
    assert duration(seconds) == words


def test_the_commands_load_no_heavy_library():
    code = "import sys, tldcrawl.crawl.operate.why, tldcrawl.crawl.operate.metrics; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scrapy", "duckdb", "fasttext", "numpy", "pyarrow"} & set(loaded)
