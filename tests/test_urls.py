import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tldcrawl import urls

SESSION = "0123456789abcdef0123456789abcdef"


@pytest.mark.parametrize(
    ("href", "meant"),
    [
        ("/index.php?utm_source=x", "http://a.fo/index.php"),
        ("/?p=1", "http://a.fo/?p=1"),
        ("/?z=1&UTM_Medium=m&a=&fbclid=1&a=2", "http://a.fo/?z=1&a=&a=2"),
        ("/?", "http://a.fo/?"),
        (f"/a;jsessionid={SESSION}?b#c", "http://a.fo/a?b"),
        (f"/(S({SESSION}))/a.aspx", "http://a.fo/a.aspx"),
        (f"/forum?t=7&sid={SESSION}", "http://a.fo/forum?t=7"),
        (f"/showthread.php?s={SESSION}&t=7&_wpnonce=1a2b", "http://a.fo/showthread.php?t=7"),
        ("/?s=fiskur", "http://a.fo/?s=fiskur"),
        ("/news?sid=1234&session=2026", "http://a.fo/news?sid=1234&session=2026"),
        ("/?utm=1&outm_source=2", "http://a.fo/?utm=1&outm_source=2"),
        ("HTTP://FØROYAR.fo:80/x/../tíð", "http://xn--froyar-bya.fo/t%C3%AD%C3%B0"),
        ("mailto:a@b.fo", None),
        ("file:///etc/passwd", None),
        ("http://[bad", None),
        ("/" + "x" * 5000, None),
    ],
)
def test_canonical_form(href, meant):
    assert urls.canonical(href, "http://a.fo/dir/") == meant


PIECES = ["/", "?", "&", "=", ";", "#", ".", "..", "a", "%", "%2e", " ", "ð", "\\", "@", ":", "\ud800", "\0", "\t"]
PIECES += ["utm_source", ";jsessionid=1", f"sid={SESSION}", f"/(S({SESSION}))", "http://", "//b.fo"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_canonicalising_twice_changes_nothing(href):
    if url := urls.canonical(href, "https://a.fo/dir/"):
        assert urls.canonical(url) == url
        assert url.isascii()
        assert len(url.split()) == 1
        assert urls.domain(url) in urls.host(url)


STARTS = ["", "/", "http://b.fo", "https://xn--a.fo/", "http://0x7f.1/", "http://a.0x/", "http://-.fo/", "HTTP://b.fo/"]


@given(st.sampled_from(STARTS), st.lists(st.sampled_from([*PIECES, "/", "/", "a", "%2E", "'", "^", "\n"]), max_size=6))
@settings(max_examples=2000)
def test_a_plain_href_resolves_as_by_the_parser(start, pieces):
    href = start + "".join(pieces)
    assert urls.plain(href, "https://u@a.fo:8") in (None, urls.canonical(href, "https://u@a.fo:8/dir/?q"))


def test_the_commonest_hrefs_are_plain():
    assert urls.plain("/a/b-c.html?id=1&utm_source=x", "https://a.fo") == "https://a.fo/a/b-c.html?id=1"
    assert urls.plain("http://www.b.fo/", "https://a.fo") == "http://www.b.fo/"
    assert urls.plain("/" + "x" * 5000, "https://a.fo") is None


def test_parts():
    url = "https://user:word@www.Uonbi.ac.ke:8443/a?b"
    url = urls.canonical(url)
    parts = urls.origin(url), urls.host(url), urls.domain(url), urls.path_and_query(url)
    assert parts == ("https://www.uonbi.ac.ke:8443", "www.uonbi.ac.ke", "uonbi.ac.ke", "/a?b")
    hosts = ["a.blogspot.co.ke", "kvf.fo.", "ac.id", "127.0.0.1", "[::1]"]
    assert list(map(urls.domain_of_host, hosts)) == ["blogspot.co.ke", "kvf.fo", "ac.id", "127.0.0.1", "[::1]"]


def test_whatwg_cases(shared_data):
    cases = json.loads((shared_data / "urls/urltestdata.json").read_text())
    got = [urls.canonical(case["input"], case["base"] or "") for case in cases]
    assert got == [None if case.get("failure") else case["href"].partition("#")[0] for case in cases]


def test_public_suffix_cases(shared_data):
    """uk.com is a private suffix: its sites share a server, and so a clock."""
    cases = json.loads((shared_data / "urls/psl.json").read_text())
    for case in (case for case in cases if case["registrable"] and not case["host"].endswith("uk.com")):
        assert urls.domain_of_host(urls.ascii_host(case["host"])) == urls.ascii_host(case["registrable"])
