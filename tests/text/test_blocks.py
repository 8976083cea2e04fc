import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tldcrawl.text.html import parser_limits
from tldcrawl.text.html.blocks import segment
from tldcrawl.text.html.parser_limits import MAX_ELEMENTS, _attribute_count, _most_attributes, is_ordinary, simplified


@pytest.mark.parametrize(
    ("markup", "texts"),
    [
        ("<b>Før</b><i>oyar</i> <span>o</span><span>g</span> Dan<wbr>mark<!-- x -->in", ["Føroyar og Danmarkin"]),
        ("<span>F</span><span>ØROYAR</span> <a href=x>ng</a>'ombe You<b>Tube</b>", ["FØROYAR ng'ombe YouTube"]),
        ("a<div>b</div>c<br>d<p>e<li>f<h2>g</h2>h<hr>i", list("abcdefghi")),
        ("<table><tr><td>a<td>b<tr><th>c</table><dl><dt>d<dd>e", list("abcde")),
        ("<a href=1>Heim</a><a href=2>Um</a><span>12.30</span><span>Havn</span>", ["Heim Um12.30 Havn"]),
        ("<p><span>Mc</span>Donald<p><span class=by>Heinesen</span>Nóatún", ["McDonald", "Heinesen Nóatún"]),
        ("a<img src=x>b<select><option>x</select> c<script>x</script><style>x</style>", ["a b c"]),
        ("<ruby>漢<rt>kan</rt></ruby>字<svg><text>x</text></svg><template>x</template>", ["漢字"]),
        ('one <span style="DISPLAY: none">spam</span>sentence', ["one sentence", "spam"]),
        ("<p>a\n b</p><pre>c\nd</pre>", ["a b", "c\nd"]),
    ],
)
def test_words_are_neither_glued_nor_split(markup, texts):
    assert segment(markup).texts == texts


TROUBLES = {
    "deep": "<div>" * 400,
    "deeper": "<div>" * 16_000,
    "tables": "<table><td>" * 8000,
    "formatting": "<p>" + "".join(f"<b id={n}>" for n in range(1000)) + "<p>" * 1000,
    "attributes": "<p " + " ".join(f"a{n}" for n in range(12_000)) + ">",
    "elements": "<p></p>" * (MAX_ELEMENTS + 1),
}


@pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES)
def test_a_costly_page_is_simplified_and_keeps_its_words_and_links(trouble):
    markup = f"<title>t</title><p>first</p>{trouble}<p>Før<b>oyar</b></p><div>1 < 2 <a href='/x?a>b'>last</a></div>"
    tree = segment(markup)
    assert tree.markup != markup
    assert [line for text in tree.texts for line in text.split("\n") if line] == ["first", "Føroyar", "1 < 2 last"]
    assert (tree.title, [(a.href, a.text) for a in tree.anchors]) == ("t", [("/x?a>b", "last")])


@pytest.mark.parametrize(
    "cover",
    [
        "<svg><script>@</script></svg>",
        "<math><style>@</style></math>",
        "<textarea><!--</textarea>@-->",
        '<title><p title="</title>@">',
        "<script><!--<script></script><!--</script>@-->",
    ],
)
@pytest.mark.parametrize("trouble", ["formatting", "attributes"])
def test_a_costly_part_cannot_hide_where_it_only_looks_like_text(cover, trouble):
    markup = cover.replace("@", TROUBLES[trouble]) + "<p>last"
    assert not is_ordinary(markup.encode())
    assert segment(markup).texts[-1] == "last"


@pytest.mark.parametrize("attribute", ['x="{}"', "x='{}'", "x={}", "x ={}", "x= {}", "{}"])
def test_an_open_link_with_a_long_attribute_is_costly_however_it_is_quoted(attribute):
    def page(length):
        return f"<p><a\n{attribute.format('y' * length)} >{'<p>z' * 5000}".encode()

    assert is_ordinary(page(30)) and not is_ordinary(page(100_000))


def test_a_vertical_tab_is_no_space_in_a_tag():
    assert not is_ordinary(b'<p a=\v"' + TROUBLES["attributes"].encode()[2:] + b'">')


@given(st.text("ab=<\"'/ \t\n\r\f", max_size=30).map(str.encode))
def test_the_quick_bound_on_attributes_is_never_too_low(tag):
    assert _most_attributes(tag) >= _attribute_count(tag)


@given(
    st.lists(st.sampled_from([*"<<<>>/=\"' \n\0\x85\xa0", "a", "B", "i", "div", " x=1", ' y="z"', " a b c d e f g"]))
)
def test_pcre2_finds_the_same_costly_tags_as_re(pieces):
    markup, pattern = "".join(pieces).encode("latin-1"), parser_limits._COSTLY_TAG
    ours, plain = ([tag[1] or tag[2] for tag in one.finditer(markup)] for one in (pattern, re.compile(pattern.pattern)))
    assert ours == plain


def test_ordinary_code_and_comments_do_not_make_a_page_costly():
    code = "for(i=0;i<n;i++) { if (x > y) z += '<b class=a>' }" * 1000
    assert is_ordinary(f"<script>{code}</script><!-- {code} --><p class=a>text".encode())


@pytest.mark.parametrize("card", ["<div><img src={0}.jpg></div>", "<p><em class=icon-{0}></em><b id=b{0}>text</b>"])
def test_a_long_catalogue_is_parsed_as_it_is(card):
    assert is_ordinary("".join(map(card.format, range(4900))).encode() + b"<br>" * 200)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<script>a<b</scripts></SCRIPT x>c", "<script>a< b< /scripts></script>c"),
        ("<title>open <p>", "<title>open < p></title>"),
        ("<style></style", "<style></style>"),
    ],
)
def test_raw_text_ends_only_at_its_own_end_tag(markup, expected):
    assert simplified(markup) == expected


TAGS = ["div", "p", "b", "span", "a href=x", "table", "td", "li", "br", "span hidden", "pre", "svg", "script", "body"]
PIECES = [*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS), "word", " ", "<", "<!--", '"', "\0"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_markup_gives_a_sound_tree(markup):
    for tree in (segment(markup), segment(simplified(markup))):
        assert all(text and text == text.strip() and "\0" not in text for text in tree.texts)
        assert all(0 < owner < len(tree.parents) for owner in tree.owners)
        assert all(anchor.block <= len(tree.texts) for anchor in tree.anchors)
        for box, parent in enumerate(tree.parents[1:], 1):
            assert parent < box < tree.ends[box] <= tree.ends[parent]


@pytest.mark.parametrize("around", ["<p>{}", "<ul><li>{}</ul>", "<p>text <span hidden>{}</span>"])
def test_an_anchor_knows_whether_its_page_vouches_for_it(around):
    rels = {
        "rel=nofollow": True,
        'rel="noopener UGC"': True,
        "rel=sponsored,x": True,
        "rel=no-ugc": False,
        "rel": False,
    }
    anchors = segment(around.format("".join(f"<a href=x {rel}>link</a>" for rel in [*rels, ""]))).anchors
    assert [anchor.nofollow for anchor in anchors] == [*rels.values(), False]
