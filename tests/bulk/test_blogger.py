import random
import time
from dataclasses import replace

import pytest

from tests.blogger import Blog
from tldcrawl.bulk import blogger, first_requests, requests_for_new, source_of
from tldcrawl.bulk.intake import Intake, read_answer
from tldcrawl.bulk.source import Skip
from tldcrawl.records import Capture, Flag

LIMIT = 1 << 20
FIRST = "http://habari.blogspot.com/feeds/posts/default?redirect=false&max-results=150&start-index=1"


def get(blog, url):
    reply = blog.answer(url)
    return Capture(url, "2026-01-31T12:00:00Z", reply.status, tuple(reply.headers.items()), reply.body)


def batches(blog, request=FIRST, limit_bytes=LIMIT):
    while request:
        yield (batch := source_of(request).read(get(blog, request), limit_bytes))
        request = batch.next_request


def taken(found):
    return [post.url for batch in found for post in batch.posts]


@pytest.mark.parametrize(
    ("head", "is_blog"),
    [
        ("<link href='https://www.habari.co.tz/feeds/posts/default' rel='alternate'/>", True),
        ('<link rel="service.post" href="https://draft.blogger.com/feeds/5960/posts/default" />', True),
        ('<link rel="alternate" href="https://other.blogspot.com/feeds/posts/default" />', False),
        ('<a href="/feeds/posts/default">Feed</a>', False),
    ],
)
def test_a_blog_is_known_under_its_own_domain(head, is_blog):
    page = Capture("https://www.habari.co.tz/p/a.html", "", 200, (("Content-Type", "text/html"),), head.encode())
    assert first_requests(page) == (FIRST.replace("http://habari.blogspot.com", "https://www.habari.co.tz"),) * is_blog


@pytest.mark.parametrize(("posts", "requests"), [(0, 1), (12, 1), (13, 2), (30, 3)])
def test_short_answers_lose_no_post_and_the_last_is_known(posts, requests):
    blog = Blog(posts=posts)
    found = list(batches(blog))
    assert (taken(found), len(found)) == ([blog.url(n) for n in reversed(range(posts))], requests)


def test_a_post_has_its_title_and_its_own_day_but_not_the_feeds_footer():
    post = next(batches(blog := Blog())).posts[0]
    assert (post.title, post.published) == ("Post & 29", "2020-05-09")
    assert post.html == "<br /><br />".join(blog.paragraphs(29))


def test_posts_of_which_the_feed_gives_only_the_start_are_left_to_their_pages():
    [batch] = batches(blog := Blog(posts=10, feed="jump"))
    assert (batch.skipped, batch.skipped_urls) == ({Skip.SUMMARY: 2}, (blog.url(5), blog.url(0)))
    [batch] = batches(Blog(feed="short"))
    assert (batch.refusal, batch.posts) == ("it gives only summaries", ())


def test_a_large_answer_is_asked_for_in_parts_and_a_cut_one_may_hold_any_post():
    blog = Blog(most_entries=150)
    assert len(set(taken(batches(blog, limit_bytes=10_000)))) == 30
    body = get(blog, FIRST).body
    assert blogger.post_urls(body) == [blog.url(n) for n in reversed(range(30))]
    assert blogger.post_urls(body[: body.rindex(b"</content>")]) is None


def test_light_answers_grow_again_after_one_was_cut():
    found = list(batches(Blog(posts=200, most_entries=150), FIRST.replace("results=150", "results=1")))
    assert (len(found), len(set(taken(found)))) == (13, 200)  # 5 of 1, 4 of 5, 1 of 25, 2 of 50, and the rest


def test_a_cache_that_ignores_the_query_is_refused():
    answer = replace(get(Blog(), FIRST), url=FIRST.replace("index=1", "index=13"))
    assert blogger.read(answer, LIMIT).refusal == "it gives the same posts for every request"


def test_no_damage_raises_and_no_entity_is_expanded():
    answer, chance = get(Blog(posts=3), FIRST), random.Random(1)
    for _ in range(200):
        at = chance.randrange(len(answer.body))
        body = answer.body[:at] + chance.randbytes(2) + answer.body[at + chance.randrange(50) :]
        batch = blogger.read(replace(answer, body=body), LIMIT)
        assert batch.refusal or batch.posts or batch.skipped
    with_entity = answer.body.replace(b"<feed", b"<!DOCTYPE feed [<!ENTITY a 'b'>]><feed")
    assert blogger.read(replace(answer, body=with_entity), LIMIT).refusal
    assert len(blogger.read(replace(answer, body=answer.body.replace(b"Post", b"\x08&#11;Post")), LIMIT).posts) == 3


def test_a_round_asks_for_what_was_updated_since_the_list_was_begun():
    blog = Blog(updated={3: "2026-02-01T00:00:00Z", 4: "2026-01-20T00:00:00Z"})
    begun = time.mktime((2026, 1, 31, 12, 0, 0, 0, 0, 0))
    [request] = requests_for_new({FIRST: begun, FIRST.replace("index=1", "index=13"): begun + 9 * 86_400})
    assert taken(batches(blog, request)) == [blog.url(3)]


def test_a_round_may_meet_the_last_post_again():
    intake = Intake(last_post=Blog().url(0))
    assert not read_answer(get(Blog(posts=3), FIRST), intake, LIMIT, lambda url: False).intake.refusal


@pytest.mark.parametrize(("tags", "is_refused"), [("all,noodp", True), ("noindex", False), ("", False)])
def test_custom_robots_tags_may_hide_one_posts_noindex(tags, is_refused):
    blog, intake = Blog(post_headers={"X-Robots-Tag": tags}), Intake()
    for url in read_answer(get(blog, FIRST), intake, LIMIT, bool).witnesses:
        intake.note_witness(get(blog, url))
    assert ("can mark single posts noindex" in intake.refusal) is is_refused
    assert intake.opt_outs == [Flag.NOINDEX] * (tags == "noindex")
