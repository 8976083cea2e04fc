"""The archive's commands on the folder of a real crawl."""

import gzip
import threading
from collections import Counter

from tests.crawl.processes import wait_until
from tests.crawl.testweb import Reply, page, plain, prose, redirect
from tldcrawl.folder.history import history
from tldcrawl.folder.layout import read_documents, read_links, read_redirects


def test_forget_during_a_crawl_then_verify_history_and_ingest(web, crawls, tldcrawl, tmp_path):
    gone = web.site("http://gone.fo/", 400)
    kept = web.site("http://a.fo/", 12, links=gone[:1], fan_out=1)
    web.replies[kept[-1]].held = held = threading.Event()  # the crawl must outlast the takedown
    crawl = crawls.start([kept[0], gone[0]], DOWNLOAD_DELAY=0.1)
    wait_until(lambda: len(history(crawls.out, "gone.fo")) > 3)
    tldcrawl("forget", crawls.out, "gone.fo", "--yes")
    held.set()
    crawl.ends()

    tldcrawl("verify", crawls.out)
    assert sorted(document.url for document in read_documents(crawls.out)) == sorted(kept)
    sent = [url for url in web.requested() if "gone.fo" in url]
    assert [request.fetch.url for request in history(crawls.out, "gone.fo")] == sent
    assert min(request.gap_seconds for request in history(crawls.out, "a.fo")[1:]) >= 0.099


def test_ingesting_a_crawls_warcs_gives_its_text_links_and_redirects(web, crawls, tldcrawl, tmp_path):
    session = "http://a.fo/shop?PHPSESSID=0123456789abcdef0123456789abcdef"
    odd = ["/latin", "/shop", "/copy", "/zip", "/free", "/usage", "/blog/1", "/gone", "https://b.fo/", "http://c.fo/"]
    web.site("http://a.fo/", 5, links=odd)
    for url in ("http://a.fo/f%F8royar", session, "http://a.fo/blog/1", "https://b.fo/", "http://c.fo/"):
        web.add(url, ["/old?utm_source=x", "http://example.com/"])
    web.add("http://a.fo/free", head='<meta name="tdm-reservation" content="0">')
    web.replies[web.add("http://a.fo/usage")].headers["Content-Usage"] = "train-ai=n"
    coded = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    web.replies |= {
        "http://a.fo/robots.txt": plain("User-agent: *\nContent-Usage: /blog/ train-ai=n\nSitemap: /map.txt"),
        "http://a.fo/map.txt": plain("http://a.fo/story/1"),
        "http://a.fo/.well-known/tdmrep.json": plain('[{"location": "/f", "tdm-reservation": 1}]', "application/json"),
        "http://a.fo/latin": Reply(raw=b"HTTP/1.1 301 Moved\r\nLocation: /f\xf8royar\r\n\r\n"),
        "http://a.fo/shop": redirect(session, 302),
        "http://a.fo/old": redirect("/"),
        "http://a.fo/copy": page(prose("http://a.fo/")),
        "http://a.fo/zip": Reply(gzip.compress(page(prose("zip")).body), headers=coded),
        "https://b.fo/robots.txt": redirect("https://elsewhere.com/rules"),
        "https://elsewhere.com/rules": plain("User-agent: *\nContent-Signal: ai-train=no"),
        "http://c.fo/robots.txt": redirect("/"),
    }
    crawls.run("http://a.fo/")

    tldcrawl("ingest", crawls.out, "--out", again := tmp_path / "again")

    for read in (read_documents, read_links, read_redirects):
        assert Counter(read(again)) == Counter(read(crawls.out))
    assert ("http://a.fo/latin", "http://a.fo/f%F8royar") in set(read_redirects(again))
    assert {document.url: document.flags for document in read_documents(again) if document.flags} == {
        "http://a.fo/f%F8royar": ("tdm-reserved",),
        "http://a.fo/free": ("tdm-waived",),
        "http://a.fo/copy": ("duplicate",),
        **dict.fromkeys(["http://a.fo/usage", "http://a.fo/blog/1", "https://b.fo/"], ("no-ai-training",)),
    }
