"""Rounds of `update`, with real workers."""

import json
import shutil
import threading
from collections import Counter
from dataclasses import replace

from tests.compat.samples import release_85a7efc
from tests.compat.sites import make_sites
from tests.crawl.processes import wait_until
from tests.crawl.testweb import Reply, page, plain, prose, redirect
from tests.wordpress import HOME
from tldcrawl.crawl.config.attach import attach
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.folder.layout import read_documents
from tldcrawl.folder.log import read_fetches
from tldcrawl.folder.rounds import read_rounds
from tldcrawl.folder.schedule import SCHEDULE_FILE
from tldcrawl.frontier.rounds import latest_round, save_round
from tldcrawl.records import Flag


def captures(folder, url):
    return sorted((one for one in read_documents(folder) if one.url == url), key=lambda one: one.date)


def stored(folder):
    return {document.url for document in read_documents(folder)}


def pages_asked(web):
    return [url for url in web.requested() if not url.endswith(("robots.txt", "tdmrep.json"))]


class Papers:
    """Four sites, each of which shows its stories in one way only."""

    seeds = ("http://mapped.fo/", "http://fed.fo/", "http://paged.fo/", "http://sections.fo/")

    def __init__(self, web):
        self.web, self.count = web, 0
        web.add("http://mapped.fo/")
        web.replies["http://mapped.fo/robots.txt"] = plain("Sitemap: /index.xml")
        web.replies["http://mapped.fo/index.xml"] = self.xml("sitemapindex", "sitemap", "loc", ["/posts.xml"])
        web.add("http://fed.fo/", head='<link rel="alternate" type="application/rss+xml" href="/rss">')
        web.replies["http://sections.fo/"] = redirect("/fo/", 302)
        web.add("http://sections.fo/fo/", ["/sport/"])

    def publish(self, more):
        """Gives the new stories' URLs."""
        self.count += more
        mapped, fed, paged, sport = (
            [self.web.add(f"{seed}story/{n}") for n in reversed(range(self.count))] for seed in self.seeds
        )
        self.web.replies["http://mapped.fo/posts.xml"] = self.xml("urlset", "url", "loc", mapped)
        self.web.replies["http://fed.fo/rss"] = self.xml("rss", "item", "link", fed)
        self.web.replies["http://sections.fo/sport/"] = page(links=sport)
        for number, start in enumerate(range(0, self.count, 3), 1):
            onward = [f"/page/{number + 1}/"] * (start + 3 < self.count)
            url = f"http://paged.fo/page/{number}/".removesuffix("page/1/")
            self.web.replies[url] = page(links=[*paged[start : start + 3], *onward])
        return {url for stories in (mapped, fed, paged, sport) for url in stories[:more]}

    @staticmethod
    def xml(root, entry, field, links):
        entries = "".join(f"<{entry}><{field}>{link}</{field}></{entry}>" for link in links)
        return plain(f"<{root}>{entries}</{root}>", "application/xml")


def test_a_killed_round_is_finished_by_two_that_overlap_and_asks_little_but_for_the_news(web, crawls, tldcrawl):
    papers = Papers(web)
    old = papers.publish(18)
    web.add("http://mapped.fo/", ["/story/20"])  # before it is published
    crawls.run(papers.seeds, CONTACT="keeper@example.org", RECHECK_PERCENT=0)
    new = papers.publish(5)
    web.add("http://fed.fo/story/22", ["http://newcomer.fo/"])
    new |= set(web.site("http://newcomer.fo/", 3))
    gate = web.replies["http://paged.fo/page/2/"].held = threading.Event()
    web.hits.clear()

    killed = crawls.update()
    wait_until(lambda: "http://paged.fo/page/2/" in web.requested())
    killed.crash()
    assert [one.ended for one in read_rounds(crawls.out)] == [""]
    both = [crawls.update(), crawls.start(update=crawls.out, CONTACT="keeper@example.org", RECHECK_PERCENT=0)]
    wait_until(lambda: all("Going on with round 1" in one.output for one in both))
    wait_until(lambda: len(read_status(crawls.out).workers) == 2)
    gate.set()

    assert all("Round 1 is finished" in one.ends() for one in both)
    assert stored(crawls.out) >= old | new
    asked = Counter(pages_asked(web))
    assert not old & asked.keys()
    assert {url for url in asked if "/page/" in url} == {"http://paged.fo/page/2/", "http://paged.fo/page/3/"}
    assert max(asked.values()) == 2
    assert web.smallest_gap() >= 0.02
    assert all("keeper@example.org" in hit.headers["user-agent"] for hit in web.hits)
    [only] = read_rounds(crawls.out)
    assert (only.number, only.new, only.gone, bool(only.ended)) == (1, len(new), 0, True)
    assert read_status(crawls.out).pages == len(stored(crawls.out))
    tldcrawl("verify", crawls.out)


def test_rechecks_notice_edits_deletions_and_opt_outs_and_store_no_page_that_is_the_same(web, crawls, tldcrawl):
    names = ["edited", "deleted", "opting-out", "shut", "same", "tagged", "dynamic"]
    edited, deleted, opting_out, shut, same, tagged, dynamic = (web.add(f"http://a.fo/{name}") for name in names)
    first = web.replies[tagged]
    first.headers["ETag"] = '"1"'
    web.replies[tagged] = lambda asked: Reply(status=304) if asked.get("if-none-match") == '"1"' else first
    crawls.run(web.add("http://a.fo/", names))
    web.replies[edited], web.replies[deleted] = page(prose("corrected")), Reply(status=410)
    web.replies[opting_out].headers["X-Robots-Tag"] = "noai"
    web.replies["http://a.fo/robots.txt"] = plain("User-agent: *\nDisallow: /shut")
    web.add(dynamic, head="<!-- made in 0.3 s -->")
    web.hits.clear()

    output = crawls.run(update=crawls.out, RECHECK_PERCENT=100)

    assert "Changed     2 pages\n  Gone        1 page\n  Unchanged   4 pages" in output
    assert [one.text.split("\n") for one in captures(crawls.out, edited)] == [prose(edited), prose("corrected")]
    assert [one.flags for one in captures(crawls.out, opting_out)] == [(), (Flag.NOAI,)]
    assert [one.flags for one in captures(crawls.out, dynamic)] == [(), ()]
    assert [len(captures(crawls.out, url)) for url in (deleted, same, tagged)] == [1, 1, 1]
    assert [hit.reply.status for hit in web.hits if hit.url == tagged] == [304]
    assert shut not in web.requested()
    assert [fetch.url for fetch in read_fetches(crawls.out) if fetch.change == "gone"] == [deleted]
    assert json.loads(tldcrawl("status", crawls.out, "--json").stdout)["pages"] == 8
    tldcrawl("verify", crawls.out)
    shutil.rmtree(crawls.out / "frontier")
    tldcrawl("rebuild", crawls.out)
    assert read_status(crawls.out).pages == 8
    assert same.encode() in (crawls.out / SCHEDULE_FILE).read_bytes()
    tldcrawl("forget", crawls.out, same, "--yes")
    assert not (crawls.out / SCHEDULE_FILE).exists()


def test_a_recheck_on_a_site_that_has_moved_is_compared_with_the_old_address(web, crawls):
    names = ["edited", "same", "deleted"]
    crawls.run(web.add("http://a.fo/", [web.add(f"http://a.fo/{name}") for name in names]))
    for name in ("", *names):
        web.replies[f"http://www.a.fo/{name}"] = web.replies[f"http://a.fo/{name}"]
        web.replies[f"http://a.fo/{name}"] = redirect(f"http://www.a.fo/{name}", 301)
    web.replies["http://www.a.fo/edited"], web.replies["http://www.a.fo/deleted"] = page(prose(1)), Reply(status=410)

    crawls.run(update=crawls.out, RECHECK_PERCENT=100)

    [only] = read_rounds(crawls.out)
    assert (only.new, only.changed, only.gone, only.unchanged) == (0, 1, 1, 2)


def test_a_round_that_outlasts_its_period_hands_over_so_that_no_news_waits_for_a_large_site(web, crawls):
    crawls.run(web.add("http://a.fo/"))
    web.site("http://large.fo/", 3000)
    web.add("http://a.fo/", ["http://large.fo/"])
    first = crawls.start(update=crawls.out, DOWNLOAD_DELAY=0.2)
    wait_until(lambda: "http://large.fo/story/1" in web.requested())
    with attach(crawls.out) as (_, connection):
        shared = latest_round(connection)
        save_round(connection, replace(shared, round=replace(shared.round, began="2020-01-01T00:00:00Z")))
    web.add("http://a.fo/", [story := web.add("http://a.fo/story")])

    second = crawls.start(update=crawls.out, DOWNLOAD_DELAY=0.2)

    assert "the next round takes over" in first.ends()
    wait_until(lambda: story in web.requested() and web.requested()[-1].startswith("http://large.fo/story/"), 120)
    second.terminate()
    assert "Round 2 stopped with" in second.ends()
    assert [bool(one.ended) for one in read_rounds(crawls.out)] == [True, False]


def test_a_folder_of_the_last_release_is_updated(web, crawls):
    release_85a7efc(crawls)
    articles, story = make_sites(web), web.add("http://blad.fo/just-in")
    front = web.replies["http://blad.fo/"]
    front.body = front.body.replace(b"<ul>", f'<ul><li><a href="{story}">more</a></li>'.encode())

    assert "Round 1 is finished" in crawls.run(update=crawls.out, DOWNLOAD_DELAY=0.005)

    assert stored(crawls.out) >= {story} | articles.queued


def test_the_new_posts_of_wordpress_come_in_bulk(wordpress, web, crawls):
    """The feed of comments names some of them too early, so the first crawl finds those missing."""
    later = wordpress.posts[14:]
    wordpress.plugin(f"add_filter('posts_where', fn($sql) => \"$sql AND post_date < '{later[0].published}'\");")
    crawls.run(HOME, BULK=1, DOWNLOAD_DELAY=0.005)
    assert not {post.url for post in later} & stored(crawls.out)
    wordpress.remove_plugins()
    web.hits.clear()

    crawls.run(update=crawls.out, DOWNLOAD_DELAY=0.005)

    assert all(post.paragraphs[-1] in captures(crawls.out, post.url)[0].text for post in later)
    assert len({post.url for post in later} & set(web.requested())) < len(later) / 2


def test_a_recrawl_asks_for_pages_that_are_no_longer_linked_and_counts_only_new_text(web, crawls, tmp_path):
    unlinked, kept, deleted = (web.add(f"http://a.fo/{name}") for name in ("unlinked", "kept", "deleted"))
    crawls.run(web.add("http://a.fo/", [unlinked, kept, deleted]))
    story = web.add("http://a.fo/story")
    web.add("http://a.fo/", [kept, story])
    del web.replies[deleted]

    output = crawls.run(earlier=crawls.out, out=tmp_path / "again")

    assert {one.url: one.flags for one in read_documents(tmp_path / "again")} == dict.fromkeys(
        ["http://a.fo/", unlinked, kept, story], ()
    )
    assert read_status(tmp_path / "again").new_words == len(" ".join(prose(story)).split())
    assert "new 1, unchanged 3, gone 1" in output


def test_what_cannot_be_updated_is_refused(tmp_path, tldcrawl):
    (tmp_path / "ingested/text").mkdir(parents=True)
    assert "--earlier" in tldcrawl("update", tmp_path / "ingested", code=1).stderr
    assert "such as 30m" in tldcrawl("update", tmp_path / "ingested", "--every", "7", code=1).stderr
