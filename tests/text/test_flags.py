import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.pages import MENU, PROSE, article, read
from tldcrawl.records import Flag
from tldcrawl.text.html.blocktree import BlockTree
from tldcrawl.text.html.spam import _TERM, _suspect_blocks

BETTING = '<a href="https://slot88.example/">slot gacor</a> <a href="https://untung.example/">situs togel hari ini</a>'


@pytest.mark.parametrize(
    ("head", "headers", "flags"),
    [
        ('<meta name="robots" content="noai, noimageai">', [], {Flag.NOAI}),
        ('<meta name="tldcrawl" content="NOINDEX,noarchive">', [], {Flag.NOINDEX, Flag.NOARCHIVE}),
        ('<meta name="robots" content="none">', [], {Flag.NOINDEX}),
        ('<meta name="robots" content="noimageai"><meta name="bingbot" content="noindex">', [], set()),
        ("", [("X-Robots-Tag", "noai"), ("X-Robots-Tag", "noindex, noarchive")], {"noai", "noindex", "noarchive"}),
        ("", [("TDM-Reservation", "1")], {Flag.TDM_RESERVED}),
        ('<meta name="tdm-reservation" content="1">', [("tdm-reservation", "0")], {Flag.TDM_RESERVED}),
        ('<meta name="tdm-reservation" content="0">', [("tdm-reservation", "1")], {Flag.TDM_WAIVED}),
    ],
)
def test_opt_outs_are_flagged_and_the_text_is_kept(head, headers, flags):
    document = read(article(head=head), headers=headers).document
    assert (set(document.flags), document.text) == (flags, "\n".join(PROSE))


@pytest.mark.parametrize(
    ("markup", "flag"),
    [
        (article(PROSE[0], title="Page not found – Skúlin"), Flag.SOFT_404),
        (article(PROSE[0], title="Error 404"), Flag.SOFT_404),
        (f"{MENU}<h1>Maaf, halaman tidak ditemukan!</h1>", Flag.SOFT_404),
        (f"{MENU}<h2>Síðan varð ikki funnin</h2><p>{PROSE[0]}", Flag.SOFT_404),
        (f"{MENU}<main><p>Sorry, the page you are looking for does not exist. Try the search box.", Flag.SOFT_404),
        ("<title>skuli.fo</title><h1>skuli.fo</h1><p>This domain may be for sale. Make an offer today.", Flag.PARKED),
        (article(title="Apache2 Ubuntu Default Page: It works"), Flag.PARKED),
        ("<title>Just a moment...</title><noscript>Enable JavaScript and cookies to continue", Flag.CHALLENGE),
        ("<p>Please wait while your request is being verified...<script>x()</script>", Flag.CHALLENGE),
        ("<noscript>You need to enable JavaScript to run this app.</noscript><div></div>", Flag.NEEDS_JAVASCRIPT),
        ('<div id="app"></div><a href=/>Heim</a><script src=app.js></script>', Flag.NEEDS_JAVASCRIPT),
        (f'<html lang="fo-x-mtfrom-en">{article()}', Flag.MACHINE_TRANSLATED),
    ],
)
def test_pages_without_content_of_their_own(markup, flag):
    document = read(markup).document
    assert document.flags == (flag,) and not document.clean_paragraphs


@pytest.mark.parametrize(
    "markup",
    [
        article(PROSE[0], title="404 fólk komu á stevnuna"),
        article(PROSE[0], title="Missing hiker not found"),
        article(*PROSE, *(f"The domain is for sale, she said. {text}" for text in PROSE)),
        article(PROSE[0], extra="<noscript>Please enable JavaScript to view the comments.</noscript>"),
        article(PROSE[0], extra='<form><div class="g-recaptcha"></div></form>'),
        '<script>location.href = "/heim.html"</script>',
        MENU,
        "",
    ],
)
def test_sound_pages_that_look_alike_are_not_flagged(markup):
    assert read(markup).document.flags == ()


@pytest.mark.parametrize(
    ("url", "language", "flags"),
    [
        ("http://a.go.id/jw/berita", "jw", (Flag.MACHINE_TRANSLATED,)),
        ("http://su.a.go.id/berita", "su", (Flag.MACHINE_TRANSLATED,)),
        ("http://a.go.id/berita", "id", ()),
        ("http://a.go.id/id/berita", "id-ID", ()),
    ],
)
def test_a_translation_plugin_flags_its_translations_and_not_the_original(url, language, flags):
    plugin = '<script>window.gtranslateSettings = {"default_language": "id"}</script>'
    assert read(f'<html lang="{language}">{article(head=plugin)}', url=url).document.flags == flags
    assert read(f'<html lang="{language}">{article()}', url=url).document.flags == ()


@pytest.mark.parametrize(
    "block",
    [
        f'<div style="display: none">{BETTING}</div>',
        f'<div style="position:absolute; left:-9999px"><p>Kunjungi kami sekarang juga.</p>{BETTING}</div>',
        f"<marquee height=0>{BETTING}</marquee>",
        f"<p>{BETTING}</p>",
        '<p hidden>Mainkan slot online di <a href="https://untung.example/">sini</a></p>',
        '<div style="height:1px;overflow:hidden">' + "".join(f"<a href=//{n}.example>shoes {n}</a> " for n in "abcd"),
    ],
)
@pytest.mark.parametrize("within", [True, False])
def test_injected_spam_is_flagged_by_block_and_not_followed(block, within):
    page = read(article().replace("</article>", f"{block}</article>") if within else article(extra=block))
    assert page.document.flags == (Flag.HAS_SPAM,)
    assert tuple(paragraph.text for paragraph in page.document.clean_paragraphs) == PROSE
    assert {paragraph.flags for paragraph in page.document.paragraphs} == {(), (Flag.SPAM,)}
    assert {(".example" in link.target, link.follow) for link in page.links} == {(True, False), (False, True)}


def test_spam_hidden_inside_a_sentence_leaves_the_sentence_whole():
    hidden = f'<span style="font-size:0">{BETTING}</span>'
    document = read(article(PROSE[0].replace("bátar", f"bátar{hidden}"), *PROSE[1:])).document
    assert tuple(paragraph.text for paragraph in document.clean_paragraphs) == PROSE
    assert document.paragraphs[-1].text == "slot gacor situs togel hari ini"


def test_a_news_story_about_gambling_stays():
    story = [
        'Polisi menangkap lima pengelola situs <a href="/tag/judi">judi online</a> di Surabaya pada hari Senin pagi.',
        'Menurut <a href="https://berita.example/">laporan itu</a>, iklan slot gacor dan togel muncul di sekolah.',
        'Kementerian telah memblokir ribuan <a href="https://kominfo.example/">situs judi</a> sejak awal tahun ini.',
    ]
    more = '<ul hidden><li><a href="/2">Polisi gerebek markas judi online di Bali</a></ul>'
    more += '<p><a href="https://lain.example/3">Kerugian akibat judi online terus meningkat tahun ini</a>'
    page = read(article(*story, title="Polisi bongkar jaringan judi online", extra=more))
    assert page.document.flags == () and len(page.document.clean_paragraphs) >= 3
    assert all(link.follow for link in page.links)


def test_a_doorway_page_is_spam_as_a_whole():
    pitch = "Daftar situs slot gacor hari ini, gampang menang maxwin dengan deposit kecil dan bonus besar untuk anda."
    page = read(article(pitch, title="SLOT88: Situs Slot Gacor Hari Ini Terpercaya"))
    assert Flag.SPAM in page.document.flags and not any(link.follow for link in page.links)


def test_spam_planted_in_a_menu_does_not_bar_the_menu():
    page = read(article().replace("</ul>", '<li><a href="https://slot88.example/">slot gacor</a></ul>'))
    assert page.document.flags == (Flag.HAS_SPAM,)
    assert [link.follow for link in page.links] == [True, True, True, False]


def test_a_hidden_list_of_spam_links():
    spam = "".join(f'<li><a href="https://s{n}.example/">slot gacor {n}</a></li>' for n in range(30))
    page = read(article(extra=f'<div style="display:none"><ul>{spam}</ul></div>'))
    assert (
        sum(not link.follow for link in page.links) == sum(bool(each.flags) for each in page.document.paragraphs) == 30
    )


def test_a_page_that_was_cut_before_its_text_is_no_empty_application():
    start = '<script src="/app.js"></script><div id="root"></div>'
    assert read(start).document.flags == ("needs-javascript",)
    assert read(start, truncated="length").document.flags == ("truncated",)


WORDS = st.sampled_from(["Slot gacor", "VIAGRA", "special", "slot", "博彩", "á", "onlin", "porn"])


@given(st.lists(st.lists(WORDS).map(" ".join)))
def test_the_quick_search_for_spam_terms_misses_no_block(texts):
    naive = {number: text.lower() for number, text in enumerate(texts) if _TERM.search(text.lower())}
    assert _suspect_blocks(BlockTree("", texts)) == naive
