"""Pages that are slow to read hold up neither the downloads nor a stop."""

import signal
import sys

from tests.crawl.processes import wait_until
from tldcrawl.archive.folder import read_documents
from tldcrawl.archive.log import read_fetches

SLOW_SCRAPY = """
import sys, time
from scrapy.cmdline import execute
from tldcrawl.text import page

segment = page.segment
page.segment = lambda *markup: time.sleep(float(sys.argv[1])) or segment(*markup)
execute(["scrapy", "crawl", "tld", "-a", "tld=fo", "-a", "out=out", "-s", "DOWNLOAD_DELAY=0.02", *sys.argv[2:]])
"""


def slow_crawl(crawls, seconds_a_page, seeds, *options):
    return crawls.spawn([sys.executable, "-c", SLOW_SCRAPY, seconds_a_page, "-a", f"seeds={','.join(seeds)}", *options])


def test_a_stop_does_not_wait_for_a_convoy_of_slow_pages_and_loses_none(web, crawls):
    seeds = [web.add(f"http://site{number}.fo/") for number in range(30)]
    worker = slow_crawl(crawls, 1.5, seeds)
    wait_until(lambda: len(set(seeds) & set(web.requested())) >= 20)

    worker.send_signal(signal.SIGTERM)
    worker.ends()

    assert len(list(read_documents(crawls.out))) < 12
    crawls.run(seeds)
    assert sorted(document.url for document in read_documents(crawls.out)) == sorted(seeds)


def test_slow_pages_cause_no_timeouts(web, crawls):
    seeds = [web.add(f"http://site{number}.fo/") for number in range(8)]
    web.replies[seeds[0]].latency = 0.5

    slow_crawl(crawls, 1, seeds, "-s", "DOWNLOAD_TIMEOUT=5").ends()

    assert sorted(document.url for document in read_documents(crawls.out)) == seeds
    assert not [fetch for fetch in read_fetches(crawls.out) if "timeout" in fetch.reason]
