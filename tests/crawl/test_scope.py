import re
from collections import Counter

import pytest

from tldcrawl.crawl.config.options import Arguments, Options
from tldcrawl.crawl.config.scope import Scope, parse_suffixes
from tldcrawl.crawl.config.seeds import built_in_seeds, given_seeds, next_guess
from tldcrawl.errors import UserError
from tldcrawl.records import Kind


@pytest.mark.parametrize(
    ("typed", "suffixes"),
    [(".FO", ("fo",)), ("ac.id", ("ac.id",)), ("ke, fo", ("fo", "ke")), ("РФ", ("xn--p1ai",)), ("za", ("za",))],
)
def test_ways_to_type_a_tld(typed, suffixes):
    assert parse_suffixes(typed) == suffixes


@pytest.mark.parametrize("typed", ["", "faroe", "zz", "http://kvf.fo/", "1", "."])
def test_what_is_not_a_tld(typed):
    with pytest.raises(UserError, match="fo"):
        parse_suffixes(typed)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://a.fo/research/profiles?imagery=1", ""),
        ("http://search.fo/a.php?file=a.jpg", ""),
        ("http://a.fo/%C3%B3search", ""),
        ("http://sub.chosen.com/", ""),
        ("http://a.fo/news/ruto-files-petition", ""),
        ("http://a.fo/police-search-for-boy?about=search", ""),
        ("http://a.fo/files/harbour.HTML", ""),
        ("http://a.fo/files/", ""),
        ("http://a.fo/pics/harbour/", ""),
        ("http://a.fo/upload/2020/the-old-harbour", ""),
        ("http://a.fo/download.html", ""),
        ("http://a.fo/download.html?id=7", "excluded word"),
        ("http://a.fo/download/7/", "excluded word"),
        ("http://a.fo/files/search/the-old-harbour.html", "excluded word"),
        ("http://a.fo/Search", "excluded word"),
        ("http://a.fo/site/search.php?q=1", "excluded word"),
        ("http://a.fo/download/7", "excluded word"),
        ("http://a.fo/?p=1&download=7", "excluded word"),
        ("http://a.fo/a.JPG?x=1", "file type"),
        ("http://a.fo/files/a.pdf", "file type"),
        ("http://a.info/", "out of scope"),
        ("http://a.fo.example.com/", "out of scope"),
        ("http://a.fo@example.com/", "out of scope"),
        ("http://notchosen.com/", "out of scope"),
        ("http://me@a.fo/", "has a user name"),
    ],
)
def test_refusals(url, reason):
    assert Scope(["fo"], Options.parse({}), frozenset({"chosen.com"})).refusal(url) == reason


def test_sitemaps_and_wanted_documents_are_exempt_and_the_rules_are_settings():
    scope = Scope(["fo"], Options.parse({"DOCUMENTS": "true"}))
    assert not scope.refusal("http://a.fo/files/map.xml.gz", Kind.SITEMAP)
    assert not scope.refusal("http://a.fo/files/a.pdf")
    assert scope.refusal("http://a.fo/files/a.zip")
    assert not Scope(["fo"], Options.parse({"SKIP_WORDS": "", "SKIP_EXTENSIONS": "png"})).refusal(
        "http://a.fo/files.jpg"
    )


@pytest.mark.parametrize("suffix", ["fo", "ke", "id", "ac.id"])
def test_built_in_seeds(suffix):
    seeds = built_in_seeds(Scope([suffix], Options.parse({})))
    assert len(seeds) > 10
    assert all(f".{suffix}/" in seed for seed in seeds)


def test_the_guesses_for_a_bare_seed_come_to_an_end():
    guesses = ["http://a.fo/x"]
    while guess := next_guess(guesses[-1], "timeout"):
        guesses.append(guess)
    assert guesses == ["http://a.fo/x", "https://a.fo/x", "http://www.a.fo/x", "https://www.a.fo/x"]
    assert next_guess("http://a.fo/", "no such name") == "http://www.a.fo/"


def test_seeds_as_people_type_them():
    typed = "http://a.fo/?ids=1,2, KVF.fo,https://b.fo/x c.fo/y"
    assert list(given_seeds(typed, Counter())) == [
        "http://a.fo/?ids=1,2",
        "http://kvf.fo/",
        "https://b.fo/x",
        "http://c.fo/y",
    ]
    many = [f"http://s{n}.fo/" for n in range(100)]
    assert list(given_seeds(",".join(url[7:-1] for url in many), Counter())) == many


@pytest.mark.parametrize("typed", ["seeds.txt", "lists/fo", "./fo.list", "ftp://a.fo/", "top.csv.zip"])
def test_a_missing_seed_file_is_not_taken_for_a_site(typed):
    with pytest.raises(UserError, match=re.escape(typed)):
        given_seeds(typed, Counter())


@pytest.mark.parametrize(
    "given",
    [
        {"DOWNLOAD_DELAY": "7s"},
        {"DOWNLOAD_DELAY": -1},
        {"DOWNLOAD_DELAY": "nan"},
        {"CONCURRENT_REQUESTS": 0},
        {"DOCUMENTS": "maybe"},
        {"CONTACT": "a\r\nCookie: b"},
        {"DNS_SERVERS": "ns.example"},
    ],
)
def test_a_bad_setting_is_named(given):
    with pytest.raises(UserError, match=next(iter(given))):
        Options.parse(given)


def test_a_mistyped_argument_is_refused():
    with pytest.raises(UserError, match="Did you mean languages"):
        Arguments.parse({"tld": "fo", "language": "fao", "_job": "1"})


def test_a_users_own_agent_also_answers_to_its_name_in_robots_txt():
    options = Options.parse({"USER_AGENT": "SeturBot/2", "CONTACT": "bot@example.org"})
    assert (options.agent, options.robots_agents) == ("SeturBot/2 (+bot@example.org)", {"seturbot", "tldcrawl"})
