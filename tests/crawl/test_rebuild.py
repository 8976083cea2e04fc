"""What its operator and its sites have told a crawl still holds after `rebuild`: steering, waits and bans."""

import shutil
from collections import Counter

import pytest

from tests.crawl.stopped import StoppedCrawl
from tests.crawl.testweb import Reply, plain, redirect
from tldcrawl.crawl.config.attach import attach
from tldcrawl.crawl.config.steering_file import save_steering, saved_steering, steering_of
from tldcrawl.crawl.operate.rebuild import rebuild
from tldcrawl.crawl.operate.restraints import judge_denials
from tldcrawl.crawl.operate.steering import controlling, pause, slow
from tldcrawl.folder.layout import read_documents
from tldcrawl.frontier.connection import FrontierLostError
from tldcrawl.records import Fetch, Kind, Outcome, WarcPlace


def test_all_that_the_operator_has_set_holds_and_a_stale_folder_lifts_none_of_it(tmp_path):
    out, stale = tmp_path / "out", tmp_path / "stale"
    StoppedCrawl(out, DOWNLOAD_DELAY=7).connection.close()
    slow(out, "a.fo", 10)
    shutil.copytree(out, stale, ignore=shutil.ignore_patterns("frontier"))
    with controlling(out) as (_, control):
        control.slow("a.fo", 60)
        control.set_blocked("b.fo", True)
        control.allow_hosts(["c.com"])
        control.set_patterns({"include": ["/news/"], "exclude": ["/tag/"]})
        control.set_budget(5)
        control.set_budget(9, "d.fo")
        expected = steering_of(control) | {"paused": True}
    pause(out)
    shutil.rmtree(out / "frontier")

    assert "The crawl is paused" in rebuild([out, stale]).lines[-1]

    with controlling(out) as (_, control):
        assert steering_of(control) == expected and all(expected.values())


def test_an_emptied_redis_does_not_empty_the_copy_of_the_steering(crawls):
    server = crawls.redis()
    with StoppedCrawl(crawls.out, server.url) as crawl:
        pause(crawls.out)
        server.client.flushall()
        with pytest.raises(FrontierLostError):
            save_steering(crawls.out, crawl.control)
    assert saved_steering(crawls.out)["paused"]


def test_a_sibling_keeps_its_crawl_delay_when_the_longest_is_lifted(web, crawls):
    for host, delay in (("www", 0.25), ("lib", 0.125)):
        web.replies[f"http://{host}.uni.fo/robots.txt"] = plain(f"User-agent: *\nCrawl-delay: {delay}")
    crawls.run(["http://www.uni.fo/", "http://lib.uni.fo/"])
    shutil.rmtree(crawls.out / "frontier")
    rebuild([crawls.out])
    del web.replies["http://www.uni.fo/robots.txt"]

    crawls.run([web.add("http://www.uni.fo/new")])

    assert web.requested().count("http://www.uni.fo/robots.txt") == 2
    with attach(crawls.out) as (_, connection):
        assert connection.step("domain", "uni.fo")[b"delay"] == 125


def test_waits_hold_and_what_a_ban_or_a_stand_in_cost_is_fetched(web, crawls):
    rests = {f"rest{status}.fo": status for status in (200, 301, 403, 429, 502)}
    for domain, status in rests.items():
        web.replies[f"http://{domain}/"] = Reply(status=status, headers={"Retry-After": "7200"})
    web.replies["http://www.uni.fo/robots.txt"] = plain("User-agent: *\nCrawl-delay: 0.25")
    web.replies["http://away.fo/robots.txt"] = redirect("http://files.fo/rules.txt")
    web.replies["http://files.fo/rules.txt"] = plain("User-agent: *\nCrawl-delay: 0.125")
    web.replies["http://open.fo/private"] = Reply(status=403)
    web.add("http://open.fo/", ["/private", "/last"])
    web.add("http://open.fo/last", ["/very-last"])
    banned = web.site("http://ban.fo/", 12, fan_out=12)
    web.add("http://down.fo/")
    allowed = dict(web.replies)
    web.replies |= dict.fromkeys(banned[1:], Reply(status=403))
    web.replies |= {"http://down.fo/": redirect("/sorry", 302), "http://down.fo/sorry": redirect("/sorry/")}
    web.replies["http://down.fo/sorry/"] = Reply(status=429)
    web.replies["http://down.fo/robots.txt"] = [Reply(status=404), Reply(status=429)]
    web.replies["http://ban.fo/robots.txt"] = [Reply(status=404), Reply(status=403)]
    crawls.run(
        [f"http://{host}/" for host in (*rests, "www.uni.fo", "lib.uni.fo", "away.fo", "open.fo", "ban.fo", "down.fo")],
        PROBE_SECONDS=0.1,
    )
    web.replies, before = allowed, len(web.hits)

    shutil.rmtree(crawls.out / "frontier")
    rebuild([crawls.out])

    with attach(crawls.out) as (_, connection):
        known = {name: connection.step("domain", name) for name in (*rests, "uni.fo", "away.fo", "files.fo")}
    assert [known[name][b"delay"] for name in ("uni.fo", "away.fo", "files.fo")] == [250, 125, 20]
    assert all(7000_000 < known[name][b"rest"] <= 7200_001 for name in rests)
    crawls.run()
    assert {*banned, "http://down.fo/"} <= {document.url for document in read_documents(crawls.out)}
    assert Counter(url.split("/")[2] for url in web.requested()[before:]).keys() == {"ban.fo", "down.fo"}
    assert not [url for url in web.requested()[before:] if "sorry" in url]


@pytest.mark.parametrize(
    ("log", "doubtful"),
    [
        ("a/1:403 a/2:200", ""),
        ("a/1:403 a/robots.txt:404", ""),
        ("a/1:200 a/2:403", "a/2"),
        ("a/1:403 b/2:200", "a/1"),
        ("a/1:403 a/2:200 a/3:403 a/robots.txt:403 a/robots.txt:200 a/4:200", "a/3"),
        ("a/1:403 a/robots.txt:301 b/robots.txt:403 a/2:200", "a/1"),
    ],
)
def test_a_denial_is_final_once_its_site_answers_unless_robots_txt_was_denied_first(log, doubtful):
    fetches = []
    for time, line in enumerate(log.split()):
        place, status = line.split(":")
        kind = Kind.ROBOTS if "robots" in place else Kind.PAGE
        url = "http://" + place.replace("/", ".x.fo/")
        fetches.append(Fetch(url, Outcome.ANSWERED, time, time, kind, status=int(status), warc=WarcPlace("f", 0, 1)))
    found = [fetch.url for fetch, is_final in judge_denials(reversed(fetches), {"x.fo"}) if not is_final]
    assert found == ["http://" + place.replace("/", ".x.fo/") for place in doubtful.split()]
