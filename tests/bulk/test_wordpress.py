import gzip
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import wordpress as wp
from tldcrawl import bulk, urls
from tldcrawl.bulk import requests_for_new
from tldcrawl.bulk import wordpress as source
from tldcrawl.bulk.intake import Intake, read_answer
from tldcrawl.bulk.source import Batch, Skip
from tldcrawl.records import Capture, Flag

LIMIT = 1 << 20
ADVERT = '<https://blad.fo/wp-json/>; rel="https://api.w.org/"'


def response(url=wp.HOME, body=b"", status=200, **headers):
    headers = {"Content-Type": "text/html"} | {name.replace("_", "-"): value for name, value in headers.items()}
    return Capture(url, "2026-01-31T12:00:00Z", status, tuple(headers.items()), body)


FIRST = bulk.first_requests(response(Link=ADVERT))[0]


def row(n=1, html="<p>Some text</p>", **fields):
    return {"id": n, "link": f"{wp.HOME}{n}/", "title": {"rendered": "Title"}, "content": {"rendered": html}} | fields


def read(rows, **headers):
    return source.read(response(FIRST, json.dumps(rows).encode(), **headers), LIMIT)


def harvest(site, limit_bytes=LIMIT):
    """Every request and its batch, from the front page on."""
    batches = {}
    for url in bulk.first_requests(site.capture(wp.HOME)):
        while url:
            assert url == urls.canonical(url) and url not in batches
            batches[url] = bulk.source_of(url).read(site.capture(url), limit_bytes)
            url = batches[url].next_request
    return batches


def posts_of(batches):
    return [post for batch in batches.values() for post in batch.posts]


def test_two_requests_give_every_public_post_and_page(wordpress):
    batches = harvest(wordpress)
    assert [batch.skipped for batch in batches.values()] == [{Skip.PROTECTED: 1}, {}]
    for post, article in zip(posts_of(batches), wordpress.public, strict=True):
        assert (post.url, post.title, post.published) == (article.url, article.title, article.published)
        assert all(paragraph in post.html for paragraph in article.paragraphs)


@pytest.mark.parametrize("last_posts", [0, 1])
def test_a_list_has_ended_even_if_nothing_is_taken_from_its_last_answer(last_posts):
    intake, url = Intake(), FIRST
    for rows in (range(100), range(100), range(100, 100 + last_posts)):  # the first answer is asked for twice
        assert not intake.has_ended
        answer = response(url, json.dumps([row(n, f"<p>{wp.prose(n)[0]}</p>") for n in rows]).encode())
        step = read_answer(answer, intake, LIMIT, lambda _: True)
        for marks in intake.checks.values():
            marks.update(dict.fromkeys(marks, ""))
        url = step.next_request
    assert intake.has_ended and not step.posts


def test_a_site_without_pretty_permalinks(wordpress):
    wordpress.plugin(wp.PLAIN_PERMALINKS)
    batches = harvest(wordpress)
    assert all("?rest_route=/wp/v2/" in url for url in batches)
    assert [post.title for post in posts_of(batches)] == [article.title for article in wordpress.public]


@pytest.mark.parametrize(
    "plugin",
    [
        "remove_action('template_redirect', 'rest_output_link_header', 11);",
        "add_filter('rest_url_prefix', fn() => 'api'); add_filter('option_rewrite_rules', fn($rules) =>"
        " ['^api/(.*)?' => 'index.php?rest_route=/$matches[1]'] + $rules);",
        "add_filter('rest_post_query', fn($query) => ['posts_per_page' => 7] + $query);"
        "add_filter('post_limits', fn($sql) => preg_replace('/, 100$/', ', 7', $sql));",
        r"""ob_start(fn($all) => "\xEF\xBB\xBF<b>Warning</b>: [] or [{\"a\": 1}] in x.php\n$all<!-- cached -->");""",
    ],
    ids=["no Link header", "another prefix", "fewer than asked for", "warnings round the JSON"],
)
def test_altered_sites_give_the_same_posts(wordpress, plugin):
    wordpress.plugin(plugin)
    assert [post.url for post in posts_of(harvest(wordpress))] == [article.url for article in wordpress.public]


def test_it_asks_for_fewer_posts_past_the_size_limit(wordpress):
    batches = harvest(wordpress, 10_000)
    assert [url.split("per_page=")[1] for url in batches][:5] == [
        *(f"{size}&offset=0" for size in (100, 50, 25, 5)),
        "5&offset=5",
    ]
    assert [post.url for post in posts_of(batches)] == [article.url for article in wordpress.public]


def test_one_huge_post_is_left_to_its_page(wordpress):
    huge = wordpress.posts[1]
    wordpress.plugin(
        f"add_filter('the_content', fn($html) => str_repeat($html, get_post()->post_name == '{huge.slug}' ? 300 : 1));"
    )
    batches = harvest(wordpress, 200_000)
    assert [post.url for post in posts_of(batches)] == [a.url for a in wordpress.public if a != huge]
    assert [url for batch in batches.values() for url in batch.skipped_urls] == [huge.url]


def sizes_asked(post_bytes, wire_limit):
    """The size of each request for posts of these weights, and how many answers were cut."""
    url, sizes, cuts, found = FIRST, [], 0, 0
    rows = [json.dumps(row(n, padding="x" * size)) for n, size in enumerate(post_bytes)]
    while url:
        size, offset = map(int, url.split("per_page=")[1].split("&offset="))
        body = f"[{','.join(rows[offset : offset + size])}]".encode()
        answer, is_cut = response(url, body[:wire_limit], X_WP_Total=str(len(rows))), len(body) > wire_limit
        batch = source.read(replace(answer, truncated="length" * is_cut), 8 * LIMIT)
        url, sizes, cuts = batch.next_request, [*sizes, size], cuts + is_cut
        found += len(batch.posts) + len(batch.skipped_urls)
    assert found == len(rows)
    return sizes, cuts


@pytest.mark.parametrize(
    ("post_bytes", "wire_limit", "cuts"), [(14_000, LIMIT, 1), (7000, 600_000, 1), (50_000, LIMIT, 3)]
)
def test_a_size_that_was_cut_is_not_asked_for_again_and_again(post_bytes, wire_limit, cuts):
    assert sizes_asked([post_bytes] * 300, wire_limit)[1] == cuts


def test_one_huge_post_costs_one_cut_answer_of_each_size_and_the_answers_grow_again():
    sizes, cuts = sizes_asked([2 * LIMIT if n == 73 else 1000 for n in range(300)], LIMIT)
    assert (cuts, sizes[-1]) == (5, 100)


def test_a_refusal(wordpress):
    wordpress.plugin(wp.REST_REFUSED)
    assert list(harvest(wordpress).values()) == [Batch(refusal="status 401")] * 2


def _rest_field(name, value):
    return f"register_rest_field('post', '{name}', ['get_callback' => fn($post) => {value}])"


def _post_meta(name, kind, value):
    return (
        f"register_post_meta('', '{name}', ['show_in_rest' => true, 'single' => true, 'type' => '{kind}']) && "
        f"add_filter('get_post_metadata', fn($old, $id, $key) => $id == 2 && $key == '{name}' ? [{value}] : $old, 9, 3)"
    )


@pytest.mark.parametrize(
    "registration",
    [
        _rest_field("yoast_head_json", "['robots' => ['index' => $post['id'] == 2 ? 'noindex' : 'index']]"),
        _rest_field("aioseo_head_json", "['robots' => $post['id'] == 2 ? 'noindex, follow' : 'max-snippet:-1']"),
        _post_meta("_seopress_robots_index", "string", "'yes'"),
        _post_meta("jetpack_seo_noindex", "boolean", "true"),
    ],
    ids=["Yoast", "AIOSEO", "SEOPress", "Jetpack"],
)
def test_a_seo_plugin_s_noindex_marks_its_post(wordpress, registration):
    wordpress.plugin(f"add_action('rest_api_init', fn() => {registration});")
    marked = {post.url: post.opt_outs for post in posts_of(harvest(wordpress)) if post.opt_outs}
    assert marked == {wordpress.posts[1].url: {Flag.NOINDEX}}


def test_an_answer_names_its_posts_even_if_it_is_cut(wordpress):
    body, post = wordpress.capture(FIRST).body, wordpress.posts[3]
    assert {one.url for one in (*wordpress.posts, *wordpress.protected)} == set(source.post_urls(body))
    assert source.post_urls(body[: body.index(post.paragraphs[1].encode())])[-1] == post.url


@pytest.mark.parametrize(
    ("root", "start"),
    [
        ("/blog/wp-json", "https://blad.fo/blog/wp-json/wp/v2/posts?orderby"),
        ("https://blad.fo/wp-json/?lang=fo", "https://blad.fo/wp-json/wp/v2/posts?lang=fo&orderby"),
        ("/index.php?rest_route=%2F&lang=fo", "https://blad.fo/index.php?rest_route=/wp/v2/posts&lang=fo&orderby"),
        ("https://other.fo/wp-json/", None),
        ("https://blad.fo:8443/wp-json/", None),
        ("javascript:alert(1)", None),
    ],
)
def test_advertised_roots(root, start):
    header = response(Link=f'</?p=1>; rel=shortlink, <{root}>; rel="https://api.w.org/"')
    tag = gzip.compress(f"<LINK href='{root.replace('&', '&#038;')}' rel='https://api.w.org/'>".encode())
    assert bulk.first_requests(header) == bulk.first_requests(response(body=tag, Content_Encoding="gzip"))
    assert [url[: len(start)] for url in bulk.first_requests(header)[:1]] == ([start] if start else [])


@pytest.mark.parametrize("path", ["", "wp-json/wp/v2/posts", "wp-json/wp/v2/posts?per_page=100&offset=0"])
def test_other_urls_are_no_requests_of_ours(path):
    assert bulk.source_of(wp.HOME + path) is None


@pytest.mark.parametrize(
    "body",
    [b"", b"<h1>Log in</h1>", b'{"code":"no","data":[{"id":1}]}', b'[{"id":1,"link":"ht', b'[{"link":' * 100_000],
)
def test_what_is_no_list_of_posts_is_a_refusal(body):
    assert source.read(response(FIRST, body), LIMIT) == Batch(refusal="not a list of posts")


def test_entries_are_skipped_under_their_reasons():
    batch = read(
        [
            row(1, link="https://other.fo/1/"),
            row(2, link=5),
            row(3, "<img src=a.png> [gallery ids=1]"),
            row(4, "<p>Free</p>[members level=2]<p>Paid</p>[/members]"),
            row(5, "<p>One</p><!--nextpage--><p>Two</p>"),
            None,
            row(7, "[vc_row][vc_column width=&#8221;1/2&#8243;]Text [sic][/vc_column][/vc_row]", date="2021-02-30"),
            row(8, title={"rendered": "<em>Fish</em> &#038;\nchips"}, date="2021-02-03T23:59:00"),
        ]
    )
    assert batch.skipped == {Skip.OTHER_SITE: 1, Skip.MALFORMED: 2, Skip.NO_TEXT: 1, Skip.UNRENDERED: 2}
    assert batch.skipped_urls == tuple(f"{wp.HOME}{n}/" for n in (3, 4, 5))
    built, titled = batch.posts
    assert (built.html.replace("<br>", ""), built.published) == ("Text [sic]", "")
    assert (titled.title, titled.published) == ("Fish & chips", "2021-02-03")


def test_where_the_requests_end():
    full = [row(n) for n in range(100)]
    assert read(full).next_request.endswith("offset=100")
    assert read([], X_WP_Total="101").next_request.endswith("offset=100")
    assert read([]) == Batch()
    assert read(full[1:]).next_request is None
    assert read(full, X_WP_Total="100").next_request is None
    assert read([row(n, guid={}) for n in (9, 8)], X_WP_Total="500").next_request is None


_TEXT = st.text(st.characters(exclude_categories=()), max_size=20) | st.just(wp.HOME + "\ud800")
_NAMES = st.sampled_from(["id", "guid", "link", "date", "title", "content", "rendered", "yoast_head_json", "robots"])
_VALUES = st.recursive(st.none() | st.floats() | _TEXT, lambda inner: st.lists(inner) | st.dictionaries(_NAMES, inner))


@settings(max_examples=40)
@given(st.lists(st.dictionaries(_NAMES, _VALUES | st.fixed_dictionaries({"rendered": _TEXT})), max_size=3))
def test_any_fields_give_a_post_or_a_reason(changes):
    rows = [row(0), *(row(n + 1) | change for n, change in enumerate(changes))]
    batch = read(rows)
    assert len(batch.posts) + sum(batch.skipped.values()) == len(rows)


def test_a_round_starts_with_the_last_request_of_each_list():
    start = "https://a.fo/wp-json/wp/v2/{}?orderby=id&order=asc&_fields=id&per_page=100&offset={}".format
    answered = {start("posts", 1000): 1.0, start("posts", 900): 2.0, start("pages", 0): 3.0, "https://a.fo/": 4.0}
    assert set(requests_for_new(answered)) == {start("posts", 1000), start("pages", 0)}
