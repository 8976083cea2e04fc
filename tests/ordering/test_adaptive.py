"""The default strategy."""

from itertools import islice
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ordering.webs import TOPICS, Words, country, fetched, page
from tldcrawl.ordering import load_strategy
from tldcrawl.ordering.adaptive.features import LinkFeatures, LinkingPage, pack, unpack
from tldcrawl.ordering.adaptive.reward import text_reward
from tldcrawl.ordering.adaptive.sections import MAX_SECTIONS, SectionStats, sections_of
from tldcrawl.ordering.memory import MemoryStore
from tldcrawl.ordering.offline.replay import replay
from tldcrawl.ordering.strategy import Goal, Queued, Visit
from tldcrawl.records import Link

FAROESE = Goal(frozenset({"fao"}))
SEEDS = [f"http://s{site}.fo/0" for site in range(4)]


@pytest.fixture(scope="module")
def generated():
    return country(sites=60, size=60)


def share(generated, name, goal, is_wanted, slots=4):
    web, truth = generated
    return sum(is_wanted(*truth[url]) for url in fetched(name, web, SEEDS, goal, slots, limit=300)) / 300


@pytest.mark.parametrize(("slots", "least"), [(4, 0.8), (1000, 0.7)])
def test_it_finds_a_rare_language_and_leaves_spare_slots_idle(generated, slots, least):
    def is_wanted(language, topic, has_text):
        return language == "fao" and has_text

    assert share(generated, "bfs", FAROESE, is_wanted, slots) < 0.15
    assert share(generated, None, FAROESE, is_wanted, slots) >= least


def test_it_finds_a_topic_from_example_text(generated, tmp_path):
    """A mean over all topics, since the order of a few ties moves one crawl's share by as much as 0.1."""

    def harvest(name, topic):
        (examples := tmp_path / f"{topic}.txt").write_text(Words(7)(400, "dan", topic))
        return share(generated, name, Goal(topic=examples), lambda *truth: truth == ("dan", topic, True))

    assert fmean(harvest("bfs", topic) for topic in TOPICS) < 0.2
    assert fmean(harvest(None, topic) for topic in TOPICS) >= 0.6


def test_with_no_goal_it_puts_text_first_and_still_fetches_everything():
    web, truth = country(sites=8, size=90)
    order = fetched(None, web, SEEDS, slots=2)
    assert sorted(order) == sorted(web)
    assert sum(truth[url][2] for url in order[:400]) >= 380


def paper(sections, anchors=False):
    """One site whose front page links to the first page of each section. Each page links to the next three."""
    words, web = Words(), {}
    for section, language in sections.items():
        for n in range(80):
            url, root = f"http://paper.fo/{section}/{n}", f"http://paper.fo/{section}"
            links = [Link(f"{root}/{k}", words(4, language) * anchors) for k in range(n + 1, min(n + 4, 80))]
            web[url] = page(url, words(100, language), links, language)
    front = [Link(f"http://paper.fo/{section}/0") for section in sections]
    return web | {"http://paper.fo/": page("http://paper.fo/", words(100, "dan"), front, "dan")}


def test_it_finds_a_column_in_another_language_by_its_section_alone():
    web = paper({"news": "dan", "sport": "dan", "money": "dan", "column": "fao", "travel": "dan"})
    order = fetched(None, web, ["http://paper.fo/"], FAROESE, limit=90)
    assert sum("/column/" in url for url in order) == 80


@pytest.mark.parametrize(
    "cue", [Link("http://a.fo/fo/"), Link("http://a.fo/?lang=fo"), Link("http://a.fo/9", "Føroyskt")]
)
def test_a_link_that_names_the_language_goes_first(cue):
    links = [Link("http://a.fo/en/"), Link("http://a.fo/info", "Dansk"), cue]
    web = {link.target: page(link.target) for link in links} | {"http://a.fo/": page("http://a.fo/", "", links)}
    assert fetched(None, web, ["http://a.fo/"], FAROESE)[1] == cue.target


def test_it_tunnels_through_hubs_that_have_no_text():
    """Listings lead to the stories. The gallery is as bare as they are, but leads nowhere."""
    words, web = Words(), {}
    for n in range(40):
        stories = [f"http://a.fo/story/{n}-{k}" for k in range(3)]
        web |= {url: page(url, words(100, "fao"), language="fao") for url in stories}
        web[f"http://a.fo/list/{n}"] = page(f"http://a.fo/list/{n}", "", map(Link, stories))
        web[f"http://a.fo/gallery/{n}"] = page(f"http://a.fo/gallery/{n}")
    front = [Link(f"http://a.fo/{section}/{n}") for n in range(40) for section in ("gallery", "list")]
    web["http://a.fo/"] = page("http://a.fo/", "", front)
    order = fetched(None, web, ["http://a.fo/"], FAROESE, limit=165)
    assert sum("/story/" in url for url in order) >= 115


def test_a_focused_crawl_gives_up_on_a_site_with_nothing_wanted():
    words = Words()

    class Endless(dict):
        def get(self, url):
            number = int(url.rpartition("/")[2])
            return page(url, words(100, "dan"), [Link(f"http://a.fo/{2 * number + k}") for k in (0, 1)], "dan")

    assert 60 < len(fetched(None, Endless(), ["http://a.fo/1"], FAROESE, limit=1000)) < 200


def test_what_one_worker_learns_reaches_the_next_with_the_same_goal(generated):
    store, words = MemoryStore(), Words(3)
    first = load_strategy(None, FAROESE, store)
    assert len(list(islice(replay(first, generated[0].get, SEEDS), 200))) == 200
    links = [Link("http://new.fo/1", words(5, "dan")), Link("http://new.fo/2", words(5, "fao"))]
    visit = Visit(Queued("http://new.fo/"), page("http://new.fo/").document, links, 1000, {})

    def lead(store, goal=FAROESE):
        danish, faroese = load_strategy(None, goal, store).visit([visit])[0].scores
        return faroese.priority - danish.priority

    assert lead(MemoryStore()) == 0
    assert lead(store) >= 5  # without `close`, as after a crash
    assert lead(store, Goal(frozenset({"isl"}))) == 0


def test_the_reward_is_new_wanted_prose_for_each_byte():
    def reward(new, size_bytes=20_000, text="x" * 500, anchor=""):
        visit = Visit(Queued("http://a.fo/"), page("", text).document, [Link("", anchor)], size_bytes, new)
        return text_reward(visit, FAROESE.languages).wanted

    assert reward({"fao": 400}) == pytest.approx(0.632, abs=0.001)
    assert reward({"fao": 400}, size_bytes=500_000) < 0.1
    assert reward({}) == reward({"dan": 400}) == reward({"fao": 400}, text="A title", anchor="A title") == 0


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("/sw/", "/sw/page", True),
        ("/2024/05/a", "/2025/11/b", True),
        ("/title-of-one-story/", "/title-of-another/", True),
        ("/?p=1", "/?p=2", True),
        ("/?p=1&lang=sw", "/?p=1&lang=en", False),
        ("/news/local/a", "/news/world/a", False),
    ],
)
def test_sections(one, other, is_same):
    assert (sections_of(f"http://a.ke{one}") == sections_of(f"http://a.ke{other}")) == is_same


def test_a_domains_state_is_bounded_and_two_workers_add_up():
    store, words = MemoryStore(), Words()
    workers = SectionStats(store, "goal"), SectionStats(store, "goal")
    for n in range(2000):
        workers[n % 2].count(sections_of(f"http://a.fo/{words(1, 'x')}{words(1, 'y')}/page"), 0, 0)
    for sites in workers:
        sites.count(place := sections_of("http://b.fo/"), 1, 1)
        sites.flush()
    assert workers[1].pages_and_reward(place.domain) == (2, 2)
    assert sum(map(len, store.scan("sites-goal").values())) < 30 * MAX_SECTIONS


@given(st.lists(st.integers(0, 2**32 - 1), max_size=20), st.booleans())
def test_a_note_fits_24_bytes(anchor, is_cue):
    source = LinkingPage(2**32 - 1, "65535", 1.0, 0.0)
    packed = pack(LinkFeatures(source, is_cue, anchor))
    assert len(packed) <= 24
    assert unpack(packed) == LinkFeatures(source, is_cue, tuple(word & 0xFFFF for word in anchor[:8]))
