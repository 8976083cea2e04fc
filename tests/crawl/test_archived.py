"""The live crawl in a folder that `commoncrawl` has filled."""

import shutil
import sys
from collections import Counter

import pytest

from tests.crawl.testweb import Reply, page, plain, prose, redirect
from tests.ingest.mirror import NEW, Mirror
from tldcrawl.corpus.site_rules import NewestRules
from tldcrawl.crawl.audit import Audit
from tldcrawl.crawl.config.attach import attach, scope_of
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.operate.rebuild import rebuild
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.crawl.operate.takedown import forget_in_crawl
from tldcrawl.crawl.operate.why import url_statuses
from tldcrawl.folder.layout import COMMON_CRAWL, read_documents
from tldcrawl.folder.log import read_fetches
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.folder.verify import verify
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.frontier.control import Control
from tldcrawl.records import Capture


@pytest.fixture
def mirror():
    mirror = Mirror()
    yield mirror
    mirror.web.close()


def download(crawls, mirror, *words):
    mirror.publish()
    command = ["commoncrawl", "is", "--source", mirror.url, "--out", crawls.out, "--rate", 1000, "--workers", 1, *words]
    crawls.spawn([sys.executable, "-m", "tldcrawl", *command], {"no_proxy": "127.0.0.1"}).ends()


def pages_asked(web):
    return Counter(url for url in web.requested() if not url.endswith(("robots.txt", "tdmrep.json", "sitemap.xml")))


def missing(folder):
    with attach(folder) as (manifest, connection):
        control = Control(connection)
        audit = Audit([folder], control, scope_of(folder, manifest, control), Options.parse(manifest.settings))
        return [addition.entry.url for addition in audit.missing()]


def test_it_asks_only_for_what_the_archive_lacks(web, crawls, mirror):
    whole = [web.add("http://a.is/story", ["/lacking", "/moved", "/for-bots", "/photos", "/news", "/x.jpg"])]
    whole += [web.add("http://lonely.is/story"), web.add("http://shut.is/story"), web.add("http://host.com/story")]
    web.replies |= {f"http://a.is/{name}": page(links=["/story"]) for name in ("news", "photos")}
    web.add("http://a.is/", ["/story", "/news"])
    for url, reply in web.replies.items():
        mirror.add(NEW, url, reply)
    mirror.add(NEW, "http://a.is/cut", page(prose("http://a.is/cut")[:1]), truncated="length")
    mirror.add(NEW, "http://a.is/moved", redirect("/new-place"))
    mirror.add(NEW, "http://a.is/for-bots", redirect("/story", 302))
    mirror.add(NEW, "http://a.is/unchanged", Reply(status=304), mime="warc/revisit")
    mirror.add(NEW, "http://no-bots.is/page", Reply(status=404))
    files = {f"http://a.is/{name}": plain("%PDF-", "application/pdf") for name in ("law.pdf", "get?id=1")}
    for url, reply in files.items():
        mirror.add(NEW, url, reply)
    download(crawls, mirror, "--hosts", "host.com")
    assert not web.hits
    lacking = [
        web.add(f"http://a.is/{name}") for name in ("lacking", "cut", "new-place", "for-bots", "unchanged", "new")
    ]
    lacking += [web.add(f"http://{host}/") for host in ("lonely.is", "no-bots.is", "host.com")]
    web.replies["http://a.is/news"] = page(links=["/story", "/new"])
    web.replies["http://shut.is/robots.txt"] = plain("User-agent: *\nDisallow: /\n")

    printed = crawls.spawn(
        [sys.executable, "-m", "tldcrawl", "crawl", "is", "--out", crawls.out, "--workers", 2, "-sDOWNLOAD_DELAY=0.02"]
    ).ends()

    assert pages_asked(web) == Counter([*lacking, "http://a.is/", "http://a.is/news"])
    assert "from Common Crawl 8" in printed and "has not finished" not in printed
    languages = Counter(document.language for document in read_documents(crawls.out))
    assert (read_status(crawls.out).pages, read_status(crawls.out).languages) == (languages.total(), languages)
    assert "Fetched by Common Crawl" in url_statuses(crawls.out, "http://a.is/story")[0].summary
    fetches = {fetch.url: fetch for fetch in read_fetches(crawls.out)}
    assert (fetches["http://a.is/lacking"].depth, fetches["http://a.is/lacking"].referrer) == (2, "http://a.is/story")
    assert not fetches["http://a.is/"].new_characters
    fronts = [document for document in read_documents(crawls.out) if document.url == "http://a.is/"]
    assert [document.flags for document in fronts] == [(), ()]
    rules = NewestRules().with_crawls([crawls.out])
    assert [url for url in whole if rules.flags(url, ())] == ["http://shut.is/story"]
    assert not verify(crawls.out).faults and not missing(crawls.out)

    # A later download is taken in at the next start, also by a frontier that was rebuilt before it.
    shutil.rmtree(crawls.out / "frontier")
    assert read_status(crawls.out).languages == languages  # from the files
    assert rebuild([crawls.out]).count == 0
    assert read_status(crawls.out).languages == languages
    later = web.add("http://a.is/later", ["/story", "/photos", "/lacking", "/latest"])
    mirror.add(NEW, later, web.replies[later])
    forget_in_crawl(crawls.out, Takedowns(domains=frozenset({"lonely.is"})))  # so the first WARC is extracted anew
    left = Counter(document.language for document in read_documents(crawls.out))
    assert (read_status(crawls.out).pages, read_status(crawls.out).languages) == (languages.total() - 2, left)
    download(crawls, mirror)
    assert not missing(crawls.out)
    web.hits.clear()
    crawls.run(tld="is", DOCUMENTS=True)  # for the first time, so the files that only the index knows are asked for
    assert pages_asked(web) == Counter(["http://a.is/latest", *files])
    assert read_status(crawls.out).saved == {"from Common Crawl": 8}  # one has come, and one has gone


def test_a_rebuilt_frontier_has_what_the_archive_led_to(web, crawls, mirror):
    mirror.add(NEW, "http://a.is/story", page(prose(1), ["/lacking", "/other"]))
    mirror.add(NEW, "http://a.is/other", page(prose(2)))
    mirror.add(NEW, "http://a.is/cut", page(prose(3)), truncated="length")
    mirror.add(NEW, "http://a.is/busy", Reply(status=503))
    download(crawls, mirror)
    web.replies["http://a.is/robots.txt"] = Reply(status=503)
    stopped = FolderWriter(crawls.out, prefix=COMMON_CRAWL)
    stopped.write_capture(Capture("http://a.is/unread", "2024-10-10T10:00:00Z", 200, (), b"<p>Not yet extracted"))
    stopped.close()
    assert "has not finished" in crawls.run(tld="is", code=2)  # no site answers
    shutil.rmtree(crawls.out / "frontier")

    rebuild([crawls.out])

    with attach(crawls.out) as (_, connection):
        assert Control(connection).snapshot().group("saved") == {"from Common Crawl": 3}
        held = set(Control(connection).urls_held([crawls.out]))
    assert held == {f"http://a.is/{name}" for name in ("", "lacking", "cut", "busy")}
