"""Markup that other extractors' users have reported as misread, in several shapes of each kind."""

import pytest

from tests.text.pages import MENU, PROSE, article, lines, read, targets
from tldcrawl.text.cleaning import clean

FOOTER = '<footer class="site-footer"><a href="/privacy">Privatlív</a> <a href="/terms">Treytir</a> © 2024</footer>'
NOTICE = (
    "Vit og okkara samstarvsfelagar goyma smáar fílur á tínari teldu fyri at telja vitjanir og vísa tær tilboð.",
    "Tú kanst góðtaka allar, avvísa tær ið ikki eru neyðugar, ella broyta støðu nær sum helst í stillingunum.",
)
SHORT = "Bókasavnið er stongt fríggjadagin vegna flyting."


def site(body):
    return f"<!DOCTYPE html><title>Síða</title><body><header>{MENU}</header>{body}{FOOTER}"


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


@pytest.mark.parametrize(
    ("markup", "meant"),
    [
        ("10<sup>6</sup>", "10⁶"),
        ("10<sup>−3</sup> m<sup>2</sup>", "10⁻³ m²"),
        ("2<sup><i>n</i></sup> 2<sup>0.5</sup>", "2ⁿ 2^0.5"),
        ("1<sup>st</sup> CO<sub>2</sub> 101<sub>2</sub>", "1st CO2 101₂"),
        ("1<sup>1</sup>/<sub>2</sub>", "1¹/₂"),
        ('1998<sup class="reference"><a href="#cite-1">[1]</a></sup>', "1998"),
        ('1998<sup><a href="#fn2">2</a></sup>', "1998"),
        ('1998<a href="#fn2" class="footnote-ref"><sup>2</sup></a>', "1998"),
        ("<sup>12</sup>Hann", "¹² Hann"),
        ('<span class="tooltip">mol<span class="tooltiptext">ein garður</span></span>', "mol"),
        ('mol<span role="tooltip">ein garður</span>', "mol"),
        ('<a href="/x">mol<span class="sr-only">(nýtt vindeyga)</span></a>', "mol"),
        ('<span class="screen-reader-text">Legg til merkis:</span> mol', "mol"),
        ('mol<span class="visuallyHidden">x</span><span class="d-none">y</span>', "mol"),
        ('<span class="hidden md:inline">mol</span>', "mol"),
        ('<i class="material-icons">anchor</i>mol<span class="material-symbols-outlined">info</span>', "mol"),
        ('mol<span class="sidenote">Ein viðmerking.</span>', "mol"),
        ("mol<noscript><img src=a></noscript>", "mol"),
        ("<del>mánadag</del><ins>týsdag</ins>", "týsdag"),
        ("<math><semantics><mrow><mi>w</mi><mo>/</mo><mn>4</mn></mrow><annotation>\\frac</annotation></math>", "w/4"),
        ("<math>\n<mfrac>\n<mrow><mi>a</mi> <mo>+</mo><mn>1</mn></mrow>\n<mn>2</mn></mfrac></math>", "(a+1)/2"),
        ("<math><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></math>", "√x²"),
        ('<span class="katex-mathml"><math><mi>x</mi></math></span><span class="katex-html">x</span>', "x"),
        ('<span class="mwe-math-mathml-inline" style="display:none"><math><mi>x</mi></math></span><img alt=y>', "x"),
        ('<span class="MathJax_Preview">[math]</span><script type="math/tex">x+1</script>', "x+1"),
        ('<img class="latex" alt="x+1" src=a>', "x+1"),
        ('<a href="/cdn-cgi/l/email-protection" data-cfemail="0a">[email&#160;protected]</a>', "[email]"),
        ('<span id="cloak1f">Denne adresse er beskyttet mod spambots.</span>', "[email]"),
        ("<joomla-hidden-mail is-email=1>Denne adresse er beskyttet mod spambots.</joomla-hidden-mail>", "[email]"),
        ("voilÃ\xa0 FÃ¸royar", "voilà Føroyar"),
    ],
)
def test_inline_markup_reads_as_on_the_screen(markup, meant):
    around = "Kanningin hjá havnini vísti {} á gomlu bryggjuni, og tað var nógv meira enn væntað."
    page = read(site(f"<main><article>{paragraphs([PROSE[0], around.format(markup), PROSE[1]])}</article></main>"))
    assert lines(page) == [PROSE[0], around.format(meant), PROSE[1]]


@pytest.mark.parametrize(
    "shape",
    [
        '<h3><button aria-controls="p{n}">{q}</button></h3><div id="p{n}" hidden><p>{a}</p></div>',
        "<details><summary>{q}</summary><p>{a}</p></details>",
        '<button class="accordion">{q}</button><div class="panel" style="display:none"><p>{a}</p></div>',
        '<div class="accordion-item"><h2 class="accordion-header"><button class="accordion-button collapsed">{q}'
        '</button></h2><div class="accordion-collapse collapse"><div class="accordion-body">{a}</div></div></div>',
        '<div class="panel"><h4><a data-toggle="collapse" href="#c{n}">{q}</a></h4>'
        '<div class="collapse">{a}</div></div>',
        '<h2>{q}</h2><div hidden="until-found"><p>{a}</p></div>',
        '<h2>{q}</h2><div role="tabpanel" aria-hidden="true" style="display: none"><p>{a}</p></div>',
        '<div class="faq"><div class="question">{q}</div><div class="answer" style="display:none">{a}</div></div>',
    ],
)
def test_an_accordion_gives_its_questions_and_answers(shape):
    questions = ["Nær byrjar arbeiðið?", "Siglir ferjan framvegis?", "Hvør tók avgerðina?"]
    panels = "".join(shape.format(n=n, q=question, a=PROSE[n]) for n, question in enumerate(questions))
    found = lines(read(site(f"<main><h1>Spurningar</h1><p>{PROSE[3]}</p><div>{panels}</div></main>")))
    assert found[-6:] == [line for pair in zip(questions, PROSE, strict=False) for line in pair]


WAITING = '<!--$?--><template id="B:{}"></template><p>Bíða, meðan síðan verður heintað.</p><!--/$-->'


@pytest.mark.parametrize(
    "body",
    [
        f'<main>{WAITING.format(0)}</main><div hidden id="S:0">{paragraphs(PROSE)}</div>'
        '<script>$RC("B:0","S:0")</script>',
        f"<main><p>{PROSE[0]}</p>{WAITING.format(1)}<p>{PROSE[3]}</p></main>"
        f'<div hidden id="S:1">{paragraphs(PROSE[1:3])}',
        f'<main>{WAITING.format(0)}</main><div hidden id="S:0"><p>{PROSE[0]}</p><template id="P:2"></template>'
        f'{WAITING.format(3)}</div><div hidden id="S:3">{paragraphs(PROSE[2:])}</div>'
        f'<div hidden id="S:2"><p>{PROSE[1]}</p></div><script>$RS("S:2","P:2")</script>',
    ],
)
def test_streamed_content_takes_the_place_of_its_waiting_note(body):
    assert tuple(lines(read(site(body + "</div>")))) == PROSE


@pytest.mark.parametrize(
    "opening",
    [
        '<div id="cookie-law-info-bar">',
        '<div id="onetrust-consent-sdk">',
        '<section class="CookieBanner_root__x1">',
        '<div id="CybotCookiebotDialog">',
        '<div class="cookies">',
        '<div style="position: fixed; bottom: 0">',
        '<div id="gdpr">',
        '<div role="dialog" aria-label="Cookie consent">',
        '<div class="cc-window cc-banner">',
    ],
)
@pytest.mark.parametrize("text", [[], [SHORT]])
@pytest.mark.parametrize("first", [True, False])
def test_a_cookie_notice_is_no_text_however_little_else_there_is(opening, text, first):
    notice = f"{opening}{paragraphs(NOTICE)}<button>Góðtak</button></{opening[1:].split()[0]}>"
    main = f"<main><h1>Stongt</h1>{paragraphs(text)}<img src=a.jpg></main>"
    assert [line for line in lines(read(site(notice + main if first else main + notice))) if line != "Stongt"] == text


@pytest.mark.parametrize("around", ['<div class="cookie-notice-shown"><main>{}</main></div>', "<main id=cookies>{}"])
def test_a_page_about_cookies_keeps_its_text(around):
    assert set(NOTICE) <= set(lines(read(site(around.format(f"<h1>Farspor</h1>{paragraphs(NOTICE)}")))))


@pytest.mark.parametrize("tag", ["h1", "h2", "h3", "h5"])
@pytest.mark.parametrize("around", ["<img src=a><{0}>{1}</{0}>", "<div><div><img src=a></div><{0}>{1}</{0}></div><hr>"])
def test_prose_that_is_set_as_headings(tag, around):
    story = ["Huyu ni paka wetu.", "Anapenda maziwa.", "Analala mchana.", "Usiku anawinda.", "Tunampenda sana!"]
    pages = "".join(around.format(tag, line) for line in story)
    assert lines(read(site(f"<div><h1>Paka</h1>{pages}</div>")))[-5:] == story


@pytest.mark.parametrize(
    ("damaged", "meant"),
    [
        ("â€œwe wonâ€™tâ€\ufffd cafÃ©", "“we won’t” café"),
        ("â€œjaâ€ segði hann", "“ja” segði hann"),
        ("â€œjaâ€? segði hann", "“ja” segði hann"),
        ("Tórshavn og FÃ¸royar", "Tórshavn og Føroyar"),
        ("FÃƒÂ¸royar", "Føroyar"),
        ("Ã\ufffd gjÃ¡r", "Í gjár"),
        ("Ð\x9fÑ€Ð¸Ð²ÐµÑ‚", "Привет"),
        ("РџСЂРёРІРµС‚", "Привет"),
        ("caf√©", "café"),
        ("Spaß“ und GrÃ¼ÃŸe", "Spaß“ und Grüße"),
    ],
)
def test_mojibake_is_mended_though_bytes_are_lost_or_sound_text_is_mixed_in(damaged, meant):
    assert clean(damaged) == meant


@pytest.mark.parametrize("text", ["“MINHA IRMÃ” é", "SÃO JOÃO À TARDE", "voilà…» é", "ÁÐ“ ÍÐ", "Россия и СССР", "x√2"])
def test_sound_text_that_looks_like_mojibake_stays(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("charset", "href", "meant"),
    [
        ("gbk", "/北?q=北京#京", "/%E5%8C%97?q=%B1%B1%BE%A9"),
        ("iso-8859-1", "/?q=føroyar&amp;r=&#21271;", "/?q=f%F8royar&r=%26%2321271%3B"),
        ("windows-1251", "/?q=&#1076;", "/?q=%E4"),
        ("shift_jis", "/?q=東京", "/?q=%93%8C%8B%9E"),
        ("utf-8", "/?q=ø", "/?q=%C3%B8"),
        ("utf-16", "/?q=ø", "/?q=%C3%B8"),
    ],
)
def test_a_query_is_sent_in_its_pages_encoding(charset, href, meant):
    page = read(f'<meta charset="{charset}"><a href="{href}">x</a>'.encode(charset), url="http://a.example/")
    assert targets(page) == [f"http://a.example{meant}"]


@pytest.mark.parametrize("wrapper", ["{}", "<main>{}</main>"])
def test_a_bare_post_keeps_all_its_text_and_gets_its_date_and_licence(wrapper):
    content = (
        f"<p>{PROSE[0]}</p><ul><li><a href=/a>Fyrst</a><li><a href=/b>So</a><li><a href=/c>Síðst</a></ul>"
        '<figure class="wp-block-image"><img src=a><figcaption>Mynd: Jón</figcaption></figure><h2>Meira</h2>'
        '<p><a href="/skjal.pdf">Les skjalið</a></p><p>Takk<span class="sr-only">x</span></p>'
    )
    head = '<title>Havnin</title><meta property="article:published_time" content="2024-03-05T23:30:00">'
    head += '<link rel="license" href="https://creativecommons.org/licenses/by/4.0/">'
    post = wrapper.format(f'<article><h1>Havnin</h1><div class="entry-content">{content}</div></article>')
    page = read(f"<html><head>{head}</head><body>{post}</body></html>")
    assert page.document.license == "CC-BY-4.0"
    assert lines(page) == ["Havnin", PROSE[0], "Fyrst", "So", "Síðst", "Mynd: Jón", "Meira", "Les skjalið", "Takk"]
    assert (page.document.published, page.document.genre) == ("2024-03-05", "article")


@pytest.mark.parametrize("end", [" />", ">\n"])
def test_a_trackers_unclosed_frame_does_not_swallow_the_page(end):
    tracker = f'<noscript><iframe src="//tags.example/ns.html" style="display: none"{end}</noscript>'
    assert tuple(lines(read(article().replace("<body>", f"<body>{tracker}")))) == PROSE


@pytest.mark.parametrize("label", ["Baca juga:", "<b>Soma pia:</b>", "LES EISINI :"])
def test_a_teaser_between_paragraphs_is_no_text_but_a_sentence_with_a_link_is(label):
    link = '<a href="/onnur">Nýggj ferja kemur til Suðuroyar í vár</a>'
    found = lines(read(article(PROSE[0], f"{label} {link}", PROSE[1], f"Hon segði: {link}, og tað gleðir okkum øll.")))
    assert found == [*PROSE[:2], "Hon segði: Nýggj ferja kemur til Suðuroyar í vár, og tað gleðir okkum øll."]


def test_code_and_table_rows_may_repeat():
    extra = "<pre>if a:\nend\nif b:\nend</pre>"
    extra += "<table><tr><td>Havn<td>14 stig<tr><td>Vágur<td>9 stig<tr><td>Havn<td>14 stig</table>"
    found = lines(read(article(*PROSE[:2], extra, *PROSE[2:])))
    assert found[2:-2] == ["if a:", "end", "if b:", "end", "Havn | 14 stig", "Vágur | 9 stig", "Havn | 14 stig"]
