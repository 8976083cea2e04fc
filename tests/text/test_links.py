import pytest

from tests.text.pages import PROSE, article, read, targets
from tldcrawl.records import Kind, Link
from tldcrawl.text.html.links import MAX_ANCHOR_LENGTH
from tldcrawl.text.page import PageOptions
from tldcrawl.urls import canonical


@pytest.mark.parametrize(
    "markup",
    [
        '<a href=" c.html#top\n">x</a><a href="./x/../c.html?utm_source=y">x</a>',
        '<A HREF="HTTP://SKULI.FO:80/a/c.html" rel=nofollow>',
        '<map><area href="c.html"></map>',
        '<frameset><frame src="c.html"></frameset>',
        '<iframe src="c.html"></iframe>',
        '<Object data="c.html"></Object>',
        '<p>See <object class="file" data="c.html">the file</object></p>',
        '<frameset></frameset><noframes><a href="c.html">x</a></noframes>',
        '<noscript><a href="c.html">x</a></noscript>',
        '<meta http-equiv="Refresh" content="0; URL=c.html">',
        "<meta http-equiv=refresh content=\"5,url = 'c.html'\">",
        '<meta http-equiv=refresh content="0; c.html">',
        '<base href="/a/x/"><base href="/no/"><a href="../c.html">',
        '<base href="http://[bad"><a href="c.html">',
        '<script>window.location.href = "c.html"</script>',
        "<script>location.replace('\\/a\\/c.html')</script>",
        '<script>document.write("<a href=\\"c.html\\">x</a>")</script>',
        '<script>var next = "http://skuli.fo/a/c.html", pages = ["/a/c.html"]</script>',
        "<div onclick=\"location='c.html'\">x</div>",
        "<a href=\"javascript:window.open('c.html')\">x</a>",
    ],
)
def test_each_way_of_linking(markup):
    (link,) = read(markup).links
    assert (link.target, link.kind, link.follow) == ("http://skuli.fo/a/c.html", Kind.PAGE, True)


@pytest.mark.parametrize(
    "markup",
    [
        '<a href="mailto:a@b.fo">m</a><a href="http://[bad">b</a><a href="javascript:void(0)">j</a><a name=x>',
        '<img src="a.jpg"><script src="a.js"></script><link rel=stylesheet href="a.css"><!-- <a href=x> -->',
        '<meta http-equiv=refresh content="300">',
        '<div data="c.html"></div><p data="c.html">x</p>',
        '<script>location.href = "/page/" + n; x = "text/html"; y = "/"; z = "http://skuli.fo/a.png"</script>',
        '<script>post("/wp-admin/admin-ajax.php", "https://www.google-analytics.com/collect", "/a.php?id=")</script>',
    ],
)
def test_what_is_no_link(markup):
    assert read(markup).links == ()


def test_the_refresh_header_feeds_and_links_out_of_the_tld():
    markup = '<link rel=alternate type="application/rss+xml" href=/feed><a href=/feed>RSS</a><a href=//example.com>x'
    assert read(markup, headers=[("Refresh", "0;url=/new")]).links == (
        Link("http://skuli.fo/new"),
        Link("http://skuli.fo/feed", "RSS", Kind.FEED),
        Link("http://example.com/", "x"),
    )


def test_anchors_are_clean_short_and_from_the_first_link_with_text():
    markup = (
        "<a href=1><img src=x></a><a href=1>Tí\xadðin<b>di</b>\t\x07\nnú</a><a href=1>meira</a>"
        f'<a href=2><h3>Ein</h3><p>tvey</p></a><a href=3> <img alt="Mynd"></a><a href=4>{"x" * 5000}</a>'
    )
    assert [link.anchor for link in read(markup).links] == ["Tíðindi nú", "Ein tvey", "Mynd", "x" * MAX_ANCHOR_LENGTH]


@pytest.mark.parametrize(
    ("meta", "header", "follow"),
    [
        ('name="ROBOTS" content="index,NOFOLLOW"', "", False),
        ('name="tldcrawl" content="none"', "", False),
        ('name="googlebot" content="nofollow"', "", True),
        ('name="robots" content="noindex, follow, max-image-preview: none"', "", True),
        ("", "noarchive nofollow", False),
        ("", "TLDcrawl: noindex, nofollow", False),
        ("", "otherbot: noindex, nofollow", True),
        ("", "otherbot: noindex, tldcrawl:nofollow", False),
        ("", "max-snippet:20, unavailable_after: Friday, 25 Jun 2030 15:00:00 PST, nofollow", False),
    ],
)
def test_a_page_wide_nofollow_keeps_links_but_bars_them(meta, header, follow):
    page = read(f"<meta {meta}><a href=/x>x</a>", headers=[("X-Robots-Tag", "all"), ("x-robots-tag", header)])
    assert page.links == (Link("http://skuli.fo/x", "x", follow=follow),)


def test_context_is_given_only_when_asked_for():
    markup = article(f"{PROSE[0]} <a href=/1>her</a> og <a class=more href=/2>her</a> {PROSE[1]}", PROSE[2])
    plain, rich = read(markup), read(markup, PageOptions(link_context=True))
    assert targets(plain) == targets(rich)
    assert {(link.before, link.after, link.region) for link in plain.links} == {("", "", ())}
    menu, *_, first, second = rich.links
    assert first.before.endswith(PROSE[0]) and first.after.startswith("og her Veðrið") and len(first.after) <= 100
    assert second.before.endswith("her og") and second.after.startswith(PROSE[1])
    assert first.region == second.region != menu.region and first.region[0] == menu.region[0]


@pytest.mark.parametrize(
    "decoy",
    [
        '<a href="/cdn-cgi/content?id=1" aria-hidden="true" rel="nofollow noopener" style="display:none"></a>',
        '<a href="/cdn-cgi/l/email-protection">Write to us</a>',
        '<p>Text <a rel="nofollow" style="display:none" href="/?blackhole=1">Do not follow this link</a></p>',
        '<div style="position:absolute;left:-9999px"><a rel="nofollow" href="/trap">Here</a></div>',
        '<ul><li><a href=/Heim>Heim</a><li><a href=/Um>Um</a><li><a hidden rel=nofollow href="/trap">Here</a></ul>',
    ],
)
def test_a_decoy_for_bots_is_exported_but_not_followed(decoy):
    assert [link.follow for link in read(article(extra=decoy)).links] == [True, True, True, False]


@pytest.mark.parametrize(
    "markup",
    [
        "<a hidden href=/x>Hidden</a>",
        "<a hidden rel=nofollow href=/x>Hidden</a><a href=/x>Shown</a>",
        "<div hidden><a rel=nofollow href=/x>A menu</a><a rel=nofollow href=/y>that opens</a></div>",
    ],
)
def test_other_hidden_links_are_followed(markup):
    assert {link.follow for link in read(markup).links} == {True}


@pytest.mark.parametrize(
    "path",
    ["/(X(1)S({0}))/a", "/(S({0}))/a", "/(X(1))/a", "/(X(1)A({0}-_)F({0}))/a", "/a?AspxAutoDetectCookieSupport=1"],
)
def test_a_session_of_asp_net_is_no_part_of_an_address(path):
    assert canonical("http://a.fo" + path.format("lit3py55t21z5v55vlm25s55")) == "http://a.fo/a"
    assert canonical("http://a.fo/(f(1))/a") == "http://a.fo/(f(1))/a"


def test_versions_in_other_languages_are_followed_and_keep_their_tags():
    head = """<link rel=alternate hreflang=fo href=b.html><link rel="Alternate" hreflang="en_GB" href=/en>
        <link rel=alternate hreflang=x-default href=/en><link rel=alternate hreflang="a&#9;b" href=/odd>
        <link rel=alternate hreflang=da type=application/rss+xml href=/feed><link rel=stylesheet hreflang=da href=s>"""
    links = read(f"{head}<a href=/en>English</a>").links
    assert {link.target.removeprefix("http://skuli.fo"): link.hreflang for link in links} == {
        "/a/b.html": "fo",
        "/en": "en-gb x-default",
        "/odd": "",
        "/feed": "",
    }
    assert all(link.follow for link in links)
