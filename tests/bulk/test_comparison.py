import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import wordpress as wp
from tests.bulk.test_wordpress import harvest, posts_of, response
from tests.crawl.testweb import prose
from tldcrawl.bulk.comparison import Comparison, compare, fingerprint, witnesses
from tldcrawl.bulk.pages import as_page
from tldcrawl.bulk.source import Post
from tldcrawl.records import Flag

HIDES = "its page does not show all of the post"
TEXT = "".join(f"<p>{paragraph}</p>" for paragraph in prose(1))


def post_of(html):
    return Post(wp.HOME, "Title", html)


def content_filter(in_interface="$html", on_page="$html"):
    return f"add_filter('the_content', fn($html) => defined('REST_REQUEST') ? {in_interface} : {on_page}, 99);"


@pytest.mark.parametrize(
    ("plugin", "expected"),
    [
        ("", Comparison()),
        (wp.PAYWALL, Comparison(HIDES)),
        (content_filter(on_page="substr($html, 0, -30) . '…'"), Comparison(HIDES)),
        (content_filter(on_page="preg_replace('~</p>~', '</p><div hidden>', $html, 1) . '</div>'"), Comparison(HIDES)),
        (
            content_filter("strstr($html, '</p>', true)"),
            Comparison("the interface gives only the start of the post"),
        ),
        (
            """add_action('wp_head', fn() =>
                print('<script type="application/ld+json">{"isAccessibleForFree": "False"}</script>'));""",
            Comparison("its page declares a paywall"),
        ),
        (content_filter(on_page="str_replace('</p>', ' <a href=/>Tweet</a></p><div>Buy</div>', $html)"), Comparison()),
        (wp.NOINDEX, Comparison(opt_outs={Flag.NOINDEX})),
        (wp.TDM_RESERVED, Comparison(opt_outs={Flag.TDM_RESERVED})),
        ("header('X-Robots-Tag: noai, nofollow');", Comparison(opt_outs={Flag.NOAI}, follow=False)),
        (wp.LICENSED, Comparison(license_url="https://creativecommons.org/licenses/by/4.0/")),
        ("add_action('wp', fn() => is_singular() && auth_redirect());", Comparison("its page has status 302")),
    ],
    ids=[
        "plain", "paywall", "last words cut", "hidden by style", "excerpts", "declared paywall", "adverts", "noindex",
        "tdm", "header", "licence", "log-in",
    ],
)  # fmt: skip
def test_real_posts_against_their_pages(wordpress, plugin, expected):
    wordpress.plugin(plugin)
    chosen = witnesses(posts_of(harvest(wordpress)), 3)
    assert [compare(fingerprint(post), wordpress.capture(post.url)) for post in chosen] == [expected] * 3


def test_an_rsl_licence_in_a_page_speaks_for_the_posts():
    def opt_outs(head):
        return compare(fingerprint(post_of(TEXT)), response(body=(head + TEXT).encode())).opt_outs

    terms = '<rsl><content url=""><license><prohibits type="usage">ai-train</prohibits></license></content></rsl>'
    assert opt_outs(f'<script type="application/rsl+xml">{terms}</script>') == {Flag.NO_AI_TRAINING}
    assert opt_outs('<link rel="license" type="application/rsl+xml" href="/l.xml">') == {Flag.UNREAD_LICENSE}


@pytest.mark.parametrize(
    ("in_interface", "on_page"),
    [
        ('<p>He said: "it\'s over - for now..."</p>', "<p>He said: “it’s o&shy;ver&nbsp;– for <b>now</b>…”</p>"),
        ("<p>Write to the editor at jon@blad.fo</p>", "<p>Write to the editor at <a>[email&#160;protected]</a></p>"),
        ("<p>See the pictures below. [slideshow]</p>", "<p>See the pictures below.</p><div><img src=a.png></div>"),
        ("<figure><blockquote>What somebody wrote elsewhere</blockquote></figure>", "<div>Accept cookies</div>"),
        ("<p>https://video.example/watch?v=12345678</p>", "<iframe data-src=//video.example/1></iframe>"),
        ("<div class=sharedaddy><h3>Share this with your friends</h3></div>", ""),
        ("<p>Read also: <a href=/1>One of the other stories</a></p>", "<p>Read also: <a href=/2>Another</a></p>"),
    ],
)
def test_what_themes_and_plugins_change_is_no_mismatch(in_interface, on_page):
    assert compare(fingerprint(post_of(TEXT + in_interface)), response(body=(TEXT + on_page).encode())) == Comparison()


@pytest.mark.parametrize(
    "rest",
    [
        "<div class='paywall subscribers-only'><p>The end is only for those who pay.</p></div>",
        f"<div class=more-text>{''.join(prose(2, 5))}</div>",
        "<p>Short lines<br>of a poem</p>",
        "<p>続きは会員だけが読むことができます。</p>",
    ],
)
def test_a_hidden_end_is_a_mismatch(rest):
    in_script = f"{TEXT}<script type=application/ld+json>{rest}</script>"
    assert compare(fingerprint(post_of(TEXT + rest)), response(body=in_script.encode())).mismatch == HIDES


@settings(max_examples=20)
@given(st.integers(1, 120), st.data())
def test_a_small_fingerprint_tells_a_post_from_any_teaser(length, data):
    paragraphs = [f"<p>{text} That was part {n}.</p>" for n, text in enumerate(prose(length, length))]
    post, teaser = post_of("".join(paragraphs)), post_of("".join(paragraphs[: data.draw(st.integers(0, length - 1))]))
    assert len(fingerprint(post)) <= 300
    assert compare(fingerprint(post), response(body=as_page(post))).mismatch == ""
    assert compare(fingerprint(post), response(body=as_page(teaser))).mismatch == HIDES


def test_witnesses_are_long_and_far_apart():
    posts = [post_of(TEXT * size + "<p>Hi</p>") for size in (1, 3, 0, 2, 1, 0)]
    assert witnesses(posts, 2) == [posts[1], posts[3]]
    assert witnesses(posts[1:3], 3) == [posts[1]]
    assert compare(fingerprint(posts[2]), response(body=b"<p>Hi</p>")).mismatch == "the post has no text to compare"
