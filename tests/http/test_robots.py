import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tldcrawl import urls
from tldcrawl.http.patterns import PathPattern
from tldcrawl.http.robots import MAX_ROBOTS_BYTES, Robots, SiteRules


@pytest.mark.parametrize(
    ("text", "path", "is_allowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b", True),
        ("User-agent: *\nAllow: /a\nDisallow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.print$", "/x.print", False),
        ("User-agent: *\nDisallow: /*.print$", "/x.print?1", True),
        ("User-agent: *\nDisallow: /\nUser-agent: TLDcrawl/2.0\nDisallow:", "/", True),
        ("User-agent: tld\nUser-agent: crawl\nUser-agent: tldcrawler\nDisallow: /", "/", True),
        (
            "User-agent: tldcrawl\nDisallow: /a\nUser-agent: b\nAllow: /\nUser-agent: tldcrawl\nDisallow: /b",
            "/b",
            False,
        ),
        ("User-agent: tldcrawl\n\nSitemap: /map\nUser-agent: b\nDisallow: /", "/", False),
        ("User-agent: *\rDisallow: /tíð", "/t%C3%AD%C3%B0indi", False),
        ("User-agent: *\nDisallow: /\nAllow: /index.html", "/", False),
        ("User-agent: *\nDisallow: /private\nAllow: /*?id=", "/private?id=2", False),
        ("User-agent: *\nAllow: /blog\nDisallow: /*?*", "/blog?p=2", True),
        ("User-agent: *\nDisallow: /%E6", "/%F8", True),
        ("User-agent: *\nDisallow: /%e6", "/%E6", False),
        ("User-agent: *\nDisallow: /%7Ejon", "/~jon/", False),
        ("User-agent: *\nDisallow: /a%2Fb", "/a/b", True),
        ("User-agent: *\nDisallow: /a%2Ab", "/a*b", False),
        ("User-agent: *\nDisallow: /a%2Ab", "/axb", True),
        ("User-agent: *\nDisallow: /?to=https://b", "/?to=https%3A%2F%2Fb", False),
        ("User-agent: *\nDisallow: /ø\nAllow: /*abcd", "/%C3%B8abcd", False),
        ("User-agent: *\nDisallow: http://a.fo/x", "/x", False),
        ("Disallow: /", "/", True),
        ("<html><body>Welcome</body></html>", "/", True),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules(text, path, is_allowed, encoding):
    assert Robots(text.encode(encoding)).allows(f"http://a.fo{path}") == is_allowed


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("User-agent: *\nCrawl-delay: 1,5", 1.5),
        ("User-agent: other\nCrawl-delay: 60\n\nUser-agent: *\nDisallow: /x", 0),
        ("User-agent: *\nCrawl-delay: 60\nDisallow:\nUser-agent: tldcrawl\nCrawl-delay: 20", 20),
        ("User-agent: *\nCrawl-delay: nan\nCrawl-delay: -4\nCrawl-delay: soon", 0),
    ],
)
def test_crawl_delay(text, seconds):
    assert Robots(text.encode()).crawl_delay_seconds == seconds


def test_a_line_cut_at_the_size_limit_is_not_used():
    start = b"User-agent: *\nDisallow: /\n"
    body = start + b"#" * (MAX_ROBOTS_BYTES - len(start) - 9) + b"\nAllow: /only-this"
    assert not Robots(body[:MAX_ROBOTS_BYTES]).allows("http://a.fo/private")


LINES = ["User-agent: *", "user-agent: tldcrawl", "User-agent: x", "Disallow: /", "Disallow: /a", "Allow: /*b$"]
LINES += ["Disallow:", "Crawl-delay: 3", "Content-Signal: ai-train=no", "Sitemap: /m", "", "\xff\0", "Allow: /%"]


@given(st.lists(st.sampled_from(LINES)))
def test_the_stored_rules_mean_what_the_file_did(lines):
    def meaning(robots):
        allowed = [robots.allows(f"http://a.fo{path}") for path in ("/", "/a", "/ab", "/%")]
        return allowed, robots.crawl_delay_seconds, robots.forbids_training("http://a.fo/")

    robots = Robots("\n".join(lines).encode("latin-1"))
    assert meaning(Robots(robots.rules)) == meaning(robots)


@given(st.text("ab*", max_size=6), st.booleans(), st.text("ab", max_size=7))
def test_a_pattern_matches_as_its_regular_expression_does(pattern, is_anchored, path):
    expected = re.match(f"/{pattern.replace('*', '.*')}{'$' * is_anchored}", f"/{path}")
    assert PathPattern(f"/{pattern}{'$' * is_anchored}").matches(f"/{path}") == bool(expected)


@pytest.mark.parametrize(
    ("robots", "tdmrep", "flagged"),
    [
        ("Content-Signal: search=yes, ai-train=no", "", {"/": "no-ai-training", "/blog/": "no-ai-training"}),
        ("Content-Usage: /blog/ train-ai=n", "", {"/blog/": "no-ai-training"}),
        ("Content-Usage: train-ai=n\nContent-Usage: /blog/ train-ai=y", "", {"/": "no-ai-training"}),
        ("Content-Usage: bots=n, train-ai=y\nContent-Signal: ai-input=no", "", {}),
        ("Content-Usage: /blog bots=n", "", {"/blog/": "no-ai-training"}),
        ("", '[{"location": "/b*/", "tdm-reservation": 1}]', {"/blog/": "tdm-reserved"}),
        (
            "",
            '[{"location": "/blog", "tdm-reservation": 0}, {"location": "/", "tdm-reservation": "1"}]',
            {"/": "tdm-reserved"},
        ),
        ("", '[7, {"location": 1, "tdm-reservation": 1}, {"location": "/"}]', {}),
        ("", "<html>Not found", {}),
    ],
)
def test_a_sites_opt_outs(robots, tdmrep, flagged):
    first = SiteRules.parse(f"User-agent: *\nAllow: /\n{robots}".encode(), tdmrep.encode())
    for rules in (first, SiteRules.parse(first.robots.rules, first.tdmrep.rules)):
        assert {path: flag for path in ("/", "/blog/") for flag in rules.opt_outs(f"http://a.fo{path}")} == flagged


def test_googles_cases_but_for_those_that_contradict_the_rfc(shared_data):
    """The RFC always allows /robots.txt, compares paths after percent-encoding, and has no rule on index.html."""
    cases = json.loads((shared_data / "robots/cases.json").read_text())
    differing = {
        case["url"]
        for case in cases
        if Robots(base64.b64decode(case["robots_b64"]), [case["agent"]]).allows(
            urls.absolute(case["url"]) or case["url"]
        )
        != case["allowed"]
    }
    assert differing == {"http://example.com/robots.txt", "http://foo.bar/foo/bar/ツ", "http://foo.com/allowed-slash/"}
