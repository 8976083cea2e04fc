"""What rounds learn from the log and ask for, over many rounds and without workers."""

import gzip
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import islice, pairwise

import orjson
import pytest

from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.crawl.update.learning import learn
from tldcrawl.crawl.update.paging import archive_date, first_page, next_page, pages_from
from tldcrawl.crawl.update.planning import plan_lists, plan_rechecks, planned
from tldcrawl.crawl.update.repeat import period_seconds
from tldcrawl.folder.layout import INGESTED
from tldcrawl.folder.rounds import Round
from tldcrawl.folder.schedule import SCHEDULE_FILE, Schedule
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.progress import timestamp
from tldcrawl.records import Change, Fetch, Kind, Link, Outcome, WarcPlace
from tldcrawl.text import wikis

FRONT, START = "http://a.fo/", 4_000_000_000


class Folder:
    """A log that is written by hand, a day to a round."""

    def __init__(self, path):
        self.path, self.writer, self.rounds = path, FolderWriter(path), []
        self.renders = []  # the kinds of line that a rendered page leaves, in the order in which they are read

    def answer(self, url, referrer="", **how):
        now, how = START + 86_400 * len(self.rounds) + 1, {"status": 200, "document": "id", "depth": 1} | how
        how = {"new_characters": 2000} | how
        fetch = Fetch(url, Outcome.ANSWERED, now, now, referrer=referrer, **how)
        lines = {
            Kind.PAGE: replace(fetch, document="", new_characters=0, change="", language="" if fetch.change else "und"),
            Kind.RENDER: replace(
                fetch, kind=Kind.RENDER, referrer="", outcome=Outcome.UNSENT, warc=WarcPlace("f", 0, 1)
            ),
        }
        for line in [lines[kind] for kind in self.renders] or [fetch]:
            self.writer.write_fetch(line)

    def stories(self, listed_on, count):
        for n in range(count):
            self.answer(f"{listed_on}story-{len(self.rounds)}-{n}", listed_on, depth=2)

    def next_round(self, requests=0, percent=0):
        """Gives the URLs that it asks for."""
        self.writer.close()
        number = len(self.rounds) + 1
        self.rounds.append(Round(number, timestamp(START + 86_400 * number)))
        with closing(Schedule(self.path)) as schedule:
            learn(self.path, schedule, self.rounds)
            plan_lists(schedule, number, is_frontier_new=False)
            plan_rechecks(schedule, number, requests, percent)
            return [one.entry.url for one in planned(schedule, number, Scope(["fo"], Options.parse({})))]


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.answer(FRONT, depth=0)
    return folder


def test_a_quiet_section_is_asked_ever_more_seldom_but_never_left_and_an_archive_not_at_all(folder):
    busy, quiet, *archives = (f"{FRONT}{name}/" for name in ("sport", "poems", "2020/05", "page/2"))
    for url in (busy, quiet, *archives):
        folder.answer(url, FRONT)
        folder.stories(url, 6)
    asked = []
    for _ in range(60):
        asked.append(urls := folder.next_round())
        for url in urls:
            folder.answer(url, change=Change.UNCHANGED)
        folder.stories(busy, 1)
    assert all(set(urls) - {quiet} == {FRONT, busy} for urls in asked)
    rounds = [number for number, urls in enumerate(asked, 1) if quiet in urls]
    assert rounds[:6] == [1, 2, 3, 4, 6, 8]
    assert rounds[-1] - rounds[-2] == 8


@pytest.mark.parametrize("renders", [[], [Kind.PAGE, Kind.RENDER]])
def test_rechecks_keep_to_their_share_reach_every_page_and_favour_those_that_change(folder, renders):
    folder.renders = renders
    folder.stories(FRONT, 40)
    lively, counts = f"{FRONT}story-0-7", Counter()
    for _ in range(30):
        urls = folder.next_round(requests=76, percent=5)
        assert len(urls) == 1 + 4
        counts.update(urls)
        for url in urls:
            folder.answer(url, change=Change.CHANGED if url == lively else Change.UNCHANGED)
    assert len(counts) == 41
    assert counts.pop(lively) > 4 * max(count for url, count in counts.items() if url != FRONT)


@pytest.mark.parametrize("renders", [[], [Kind.PAGE, Kind.RENDER], [Kind.RENDER, Kind.PAGE]])
def test_a_young_section_is_told_from_a_story_that_links_to_others(folder, renders):
    folder.renders = renders
    folder.answer(f"{FRONT}about/", FRONT)
    for url in (section := f"{FRONT}news/", f"{FRONT}a-long-story/"):
        folder.answer(url, FRONT)
        folder.stories(url, 2)
    assert set(folder.next_round()) == {FRONT, section}


def test_a_section_that_is_still_empty_is_asked(folder):
    for name, status in (("culture/", 200), ("gone/", 404), ("123", 200), ("a-picture/", 200)):
        folder.answer(FRONT + name, FRONT, status=status, new_characters=0)
    folder.answer(f"{FRONT}about/", FRONT)
    assert set(folder.next_round()) == {FRONT, f"{FRONT}culture/"}


def test_a_site_that_is_down_is_not_queued_again_in_each_round(folder):
    assert [len(folder.next_round()) for _ in range(9)] == [1, 0, 0, 0, 0, 0, 0, 0, 1]


def test_a_damaged_schedule_is_learnt_anew(folder):
    folder.answer(*folder.next_round())
    (folder.path / SCHEDULE_FILE).write_bytes(b"zeros after a power cut" * 100)
    assert folder.next_round() == [FRONT]


def test_a_front_page_that_nothing_linked_to_is_asked(folder):
    folder.answer("https://b.fo/a/story", FRONT)
    assert set(folder.next_round()) == {FRONT, "https://b.fo/"}


@pytest.mark.parametrize(
    ("own", "following"),
    [
        ("", "page/2/"), ("page/2/", "page/3/"), ("news", "news?page=2"), ("?cat=7", "?cat=7&paged=2"),
        ("news?start=10", "news?start=20"), ("news/7", "news/7/2"), ("news/2", "news/3"), ("index.html", "index2.html"),
        ("?paged=2&cat=7", "?paged=3&cat=7"),
    ],
)  # fmt: skip
def test_the_next_page_of_a_list_is_found_among_others(own, following):
    others = ["page/9/", "sport/page/2/", "2020/", "story/12", "?cat=8", "news?start=30", "news?start=0", ""]
    links = [Link(FRONT + path) for path in [*others, following] if path != "page/9/" or "page/" in following]
    assert next_page(FRONT + own, links).target == FRONT + following


def test_a_further_page_names_its_first():
    assert {first_page(FRONT + path) for path in ("page/2/", "page/2", "?paged=2")} == {FRONT}


def test_a_wiki_is_known_by_its_feed_and_its_list_goes_on():
    feed = Link("http://a.fo/w/index.php?title=Serstakt:Broytingar&feed=atom", kind=Kind.FEED)
    url = wikis.article_list(FRONT, [feed]).target
    assert url.startswith("http://a.fo/w/api.php?") and not wikis.article_list("http://b.fo/", [feed])
    row = {"title": "Havn", "fullurl": "http://a.fo/wiki/Havn", "revisions": [{"timestamp": "1970-01-01T00:01:00Z"}]}
    answer = {"continue": {"gapcontinue": "Í_dag", "continue": "gapcontinue||"}, "query": {"pages": [row]}}
    article, onward = wikis.listed_articles(url, orjson.dumps(answer))
    assert article == Link(row["fullurl"], "Havn", modified=60)
    assert onward.target == f"{url}&gapcontinue=%C3%8D_dag&continue=gapcontinue%7C%7C"
    assert wikis.listed_articles(onward.target, orjson.dumps(answer))[1] == onward
    assert not any(wikis.listed_articles(url, body) for body in (b"<html>", b"[]", b'{"query": {"pages": [1]}}'))


def test_periods():
    assert list(map(period_seconds, ("7d", "12H", "1.5 hours", "2 weeks"))) == [604_800, 43_200, 5400, 1_209_600]


@pytest.mark.parametrize(
    "pages",
    [
        ("", "page/2/", "page/3/"), ("page/2/", "page/3/", "page/4/"), ("f?id=2", "f?id=2&start=25", "f?id=2&start=50"),
        ("f?start=25", "f?start=50", "f?start=75"), ("news/7", "news/7/2", "news/7/3"),
    ],
)  # fmt: skip
def test_the_addresses_of_a_list_are_counted_on(pages):
    own, *later = (FRONT + path for path in pages)
    assert list(islice(pages_from(own, later[0]), 2)) == later


def test_archives_sort_by_their_dates():
    in_order = [FRONT + path for path in ("2025/12/", "2026/", "2026/3/", "?m=202610", "2026/10/02/")]
    assert all(archive_date(one) < archive_date(later) for one, later in pairwise(in_order))


def test_the_sections_of_an_archive_are_asked_though_no_log_shows_where_they_led(folder):
    story = {"text": "A sentence of a story.", "genre": "article"}
    pages = {"news/": {"text": "", "genre": "listing"}, "2020/": {"text": ""}, "about/": story}
    rows = ({"url": FRONT + path, "date": "2020-01-01T00:00:00Z"} | fields for path, fields in pages.items())
    (folder.path / "text").mkdir(exist_ok=True)
    (folder.path / f"text/{INGESTED}1.jsonl.gz").write_bytes(
        gzip.compress(b"".join(orjson.dumps(row) + b"\n" for row in rows))
    )
    assert set(folder.next_round()) == {FRONT, f"{FRONT}news/"}
