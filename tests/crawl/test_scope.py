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
        ("http://a.fo/article/download/12/34", "excluded word"),
        ("http://a.fo/Search/label/x?updated-max=2020", "excluded word"),
        ("http://a.fo/wiki/images/a/ab/Bird.jpg", "file type"),
        ("http://a.fo/index.php/j/article/download/1/2/a.pdf", "file type"),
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


@pytest.mark.parametrize(
    "path",
    """
    files/ripoti files/show/12 files/report.pdf/view image/tid/3?page=1 image.php?id=7 pics/7 upload/7 redir?to=7
    download/category/4-reports download/category/4-reports?start=20 Search search?page=2 search/label/fiskur
    news.php?search=&id=7 tags/node.js companies/Character.AI wiki/ZIP.zip wiki/File:Bird.jpg index.php/Robots.txt
    """.split(),  # noqa: SIM905
)
def test_an_address_that_pages_have_too_is_sampled(path):
    scope = Scope(["fo"], Options.parse({}))
    assert not scope.refusal(f"http://a.fo/{path}")
    assert scope.may_be_file(f"http://a.fo/{path}")


def test_pages_and_wanted_documents_are_not_doubted_and_a_users_own_word_always_excludes():
    scope = Scope(["fo"], Options.parse({}))
    assert not any(scope.may_be_file(f"http://a.fo/{path}") for path in ("wiki/Bird", "files/a.html", "pics/harbour/"))
    scope = Scope(["fo"], Options.parse({"DOCUMENTS": "true", "SKIP_WORDS": "files,Forum"}))
    assert not any(scope.may_be_file(f"http://a.fo/{path}") for path in ("files/ripoti", "wiki/a.pdf"))
    assert scope.refusal("http://a.fo/forum/the-old-harbour.html") == "excluded word"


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
