"""The WordPress that other tests crawl is a working one."""

import json
import ssl
import urllib.request

import pytest

from tests import wordpress as wp

POSTS = f"{wp.HOME}wp-json/wp/v2/posts?orderby=id&order=asc"


def test_it_is_served_through_the_proxy(wordpress, web, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    proxy = urllib.request.ProxyHandler({"https": web.environment["https_proxy"]})
    client = urllib.request.build_opener(proxy, urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))
    post = wordpress.posts[2]
    html = client.open(post.url).read().decode()
    assert all(text in html for text in (post.title, *post.paragraphs, *post.comments, "replytocom", "/tag/tag"))
    assert all(page.url in html for page in wordpress.pages)
    assert client.open(wp.PICTURE).read().startswith(b"\x89PNG")
    assert web.requested() == [post.url, wp.PICTURE]


@pytest.mark.parametrize(
    "path",
    ["", "about-0/", "page/2/", "feed/", "category/sport/", "wp-sitemap-posts-post-1.xml", "wp-login.php",
     "wp-content/themes/twentytwentyone/style.css?ver=1"],
)  # fmt: skip
def test_it_has_the_usual_addresses(wordpress, path):
    assert wordpress.capture(wp.HOME + path).status == 200


def test_a_protected_post_hides_its_text(wordpress):
    (post,) = wordpress.protected
    html = wordpress.capture(post.url).body.decode()
    assert post.title in html and post.paragraphs[0] not in html


def test_plugins_come_and_go(wordpress):
    post, robots = wordpress.posts[0], f"{wp.HOME}robots.txt"
    wordpress.plugin(wp.PAYWALL)
    wordpress.robots("User-agent: *\nDisallow: /wp-json/")
    assert post.paragraphs[-1] not in wordpress.capture(post.url).body.decode()
    assert post.paragraphs[-1] in json.loads(wordpress.capture(POSTS).body)[0]["content"]["rendered"]
    assert wordpress.capture(robots).body.endswith(b"Disallow: /wp-json/")
    wordpress.remove_plugins()
    assert post.paragraphs[-1] in wordpress.capture(post.url).body.decode()
    assert b"wp-sitemap.xml" in wordpress.capture(robots).body
