"""Sites of many shapes: every article is stored, and few requests are wasted."""

from collections import Counter

import pytest

from tests.crawl.processes import RedisServer
from tests.crawl.shapes import Site, answering
from tests.crawl.simulation import Simulation
from tests.crawl.software import BUILDERS, Imitation
from tests.crawl.testweb import Reply, page, plain, prose
from tests.frontier.conftest import Bench
from tests.web.servers import client_of
from tldcrawl import urls
from tldcrawl.folder.layout import read_documents

PLAIN = {
    "address": "/{section}/{slug}",
    "section": "news",
    "lists": "/2018/{k}/",
    "lists_linked": "from the front page",
    "list_length": 4,
    "quoted": "a teaser",
    "anchor": "Read on",
    "blank": "none",
    "view": "",
    "tags": False,
    "names": "one",
    "trap": "",
    "size": 40,
}
AWKWARD = {
    "months that lead to numbered posts": {"address": "/archives/{n}", "list_length": 2},
    "a section named like an action": {"section": "history", "blank": "the first third"},
    "lists that show whole posts": {"address": "/archives/{n}", "quoted": "the whole"},
    "lists that each show one whole post": {"quoted": "the whole", "list_length": 1, "titles": "the site's"},
    "the same, with nofollow links": {"quoted": "the whole", "list_length": 1, "anchor": "nofollow"},
    "twins that differ in one section": {"names": "twins but for a section"},
    "a site that has moved but for a section": {"names": "moved but for a section"},
    "notices with a few articles": {"blank": "all but a tenth", "blank_as": "a notice", "list_length": 10, "size": 200},
    "a page for any address, which repeats it": {"trap": "echo"},
    **{
        f"posts at {address}, each shown whole and alone on a list": {
            "address": address,
            "quoted": "the whole",
            "list_length": 1,
            "titles": "its own",
            "anchor": "after the text",
        }
        for address in ("/tag/{n}", "/?page={n}")
    },
    **{
        f"posts at {address}": {"address": address, "blank": "the first third", "size": 12}
        for address in ("/files/ripoti{n}", "/image.php?id={n}", "/search/{n}x", "/tags/n{n}.js", "/wiki/Z{n}.zip")
    },
}


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))

    def run(sites, answer=None, **settings):
        """Checks that no article is lost, and gives the requests by domain."""
        crawl = Simulation(
            Bench(server, server.folder, patience=settings.get("TRAP_PATIENCE", 120)),
            answer or answering(sites),
            **settings,
        )
        crawl.run([seed for site in sites for seed in site.seeds], most_requests=1000 * len(sites))
        assert [(site.shape, lost) for site in sites if (lost := site.lost(crawl.stored))] == []
        return Counter(map(urls.domain, crawl.requested))

    yield run
    server.crash()


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_site_is_stored_whole(simulate, name):
    site = Site(1, **PLAIN | AWKWARD[name])
    assert site.articles
    assert simulate([site]).total() <= site.pages + (150 if site.shape["trap"] else 35)


@pytest.mark.parametrize("name", BUILDERS)
def test_the_habits_of_site_software_lose_no_article(simulate, name):
    site = Imitation(name)
    assert site.articles
    assert simulate([site]).total() <= len(site.replies) + 10


def test_sites_of_random_shape_are_stored_whole_and_cheaply(simulate):
    sites = [Site(seed) for seed in range(100, 124)]
    spent = simulate(sites)
    sound = [site for site in sites if not site.shape["trap"]]
    assert sum(spent[site.domain] for site in sound) <= 1.5 * sum(site.pages for site in sound)
    assert all(spent[site.domain] <= 2 * site.pages + 350 for site in sites)


class Diary:
    """A chain of days without prose, and an article at its end. `day` gives the HTML of one."""

    def __init__(self, days, day):
        self.domain, self.seeds, self.shape = "diary.fo", ["http://diary.fo/0"], days
        self._days, self._day = days, day

    def answer(self, url):
        n = int(url.rpartition("/")[2])
        if n == self._days:
            return page(prose(url))
        return Reply(
            f'<!doctype html><title>Diary</title><main>{self._day(n)}</main><a href="/{n + 1}">Next</a>'.encode()
        )

    def lost(self, stored):
        return {f"http://diary.fo/{self._days}"} - stored if self._days else set()


def letters(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.mark.parametrize(
    ("days", "day"),
    [
        (100, lambda n: f'<img src="/myndir/{n}.JPG?w=800">'),
        (200, lambda n: f'<h1>Sheep at the {letters(n)}</h1><img data-src="/{n}/mynd.webp"><p>Fog again.</p>'),
    ],
)
def test_a_photo_diary_is_followed_to_its_end(simulate, days, day):
    simulate([Diary(days, day)], TRAP_PATIENCE=20)


@pytest.mark.parametrize(
    ("day", "most"),
    [
        (lambda n: f'<p>Sheep at the {letters(n)}.</p><img src="/top{n % 5}.jpg?r={n}"><img src="/{n}.gif">', 35),
        (lambda n: f'<h1>Day {n}</h1><img src="/made-up/{n}.jpg">', 8 * 20 + 10),
    ],
)
def test_a_trap_with_pictures_still_ends(simulate, day, most):
    assert simulate([Diary(None, day)], TRAP_PATIENCE=20).total() <= most


def test_links_that_look_like_files_and_are_files_cost_only_a_sample(simulate):
    site = Site(1, **PLAIN | {"size": 4})
    files = [
        f"{root}/{n}"
        for root in ("/files", f"http://other.{site.domain}/image", "http://cdn.fo/pics")
        for n in range(100)
    ]
    links = "".join(f'<a href="{url}">The annual report of the board</a>' for url in files)
    pdf, front = plain("%PDF-1.4", "application/pdf"), Reply(site.answer(site.seeds[0]).body + links.encode())
    answer = lambda url: front if url in site.seeds else pdf if url.endswith(tuple(files)) else site.answer(url)  # noqa: E731
    assert simulate([site], answer).total() <= site.pages + 3 * 15


def test_tags_that_each_show_one_whole_post_cost_only_a_sample(simulate):
    site = Site(
        1, **PLAIN | {"quoted": "the whole", "anchor": "headline", "titles": "its own", "tags": True, "size": 80}
    )
    assert simulate([site]).total() <= site.pages - 15


def test_a_real_crawl_does_the_same_and_says_what_may_be_missing(web, crawls, tldcrawl):
    shape = {"quoted": "the whole", "view": "?replytocom={n}", "names": "moved but for a section", "size": 20}
    site = Site(1, **PLAIN | shape)
    web.otherwise = site.answer

    summary = crawls.run(site.seeds, DOWNLOAD_DELAY=0.001)

    assert not site.lost(document.url for document in read_documents(crawls.out))
    assert sum("replytocom" in url for url in web.requested()) < 10
    for shown in (summary, tldcrawl("status", crawls.out).stdout):
        assert "about 0 pages with text among" in shown
    assert '"unsampled": 0' in tldcrawl("status", crawls.out, "--json").stdout
    assert "Pages with text that may be missing" in client_of(crawls.out).get(f"/crawls/{crawls.out.name}").text
