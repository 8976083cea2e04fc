"""Pages of up to 8 MiB in the shapes that make parsers and extractors quadratic."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from string import ascii_lowercase

from tldcrawl.http.codings import MAX_INFLATED_BYTES

SIZE = MAX_INFLATED_BYTES
PROSE = "Hetta er ein setningur, sum er nóg langur til at telja sum tekstur á eini síðu. "


def filled(unit: str, start: str = "", most: int = SIZE) -> str:
    """A unit repeated after a start, with a new word for `@` each time."""
    count = min(most, (SIZE - len(start)) // len(unit.replace("@", "words").encode()))
    if "@" not in unit:
        return start + unit * count
    words = map("".join, product(ascii_lowercase, repeat=5))
    return start + "".join(unit.replace("@", next(words)) for _ in range(count))


SHAPES: dict[str, Callable[[], str]] = {
    "nested boxes": lambda: filled("<div>@"),
    "nested tables": lambda: filled("<table><td>x"),
    "nested lists": lambda: filled("<li><dd>"),
    "nested formatting": lambda: filled("<b id=@>x"),
    "stray end tags": lambda: filled("</q>", "<span>" * 80_000),
    "reopened formatting": lambda: filled("<p>x", filled("<b id=@>", "<p>", 1000)),
    "reopened formatting, few tags": lambda: filled("<p>x", filled("<b id=@>", "<p>", 100), 5800),
    "reopened plain formatting": lambda: filled(
        "<p>x", "<p>" + "<b><i><u><s><em><tt><big><font><code><small>" * 3, 14_900
    ),
    "stray end tags, few tags": lambda: filled("</q>", "<span>" * 14_900, 14_900),
    "attribute names, few tags": lambda: filled("<p @1 @2 @3 @4 @5 @6 @7 @8>", most=14_900),
    "reopened long link": lambda: filled("<div>x</div>", f'<p><a href="{"x" * 500_000}">'),
    "one tag's attributes": lambda: filled(" @", "<p")[:-1] + ">",
    "attributes in a drawing's script": lambda: filled(" @", "<svg><script><p")[:-1] + ">",
    "formatting after a false comment": lambda: filled("<p>x", filled("<b id=@>", "<xmp><!--</xmp><p>", 1000), 8000),
    "tags in tags' names": lambda: filled("x", "<a" * 14_000 + ' b=" >'),
    "tags in quoted values": lambda: filled("x", "<p a='<p " * 7000 + 'b="'),
    "many attribute names": lambda: filled(" @", "<p").replace("a ", "><p ") + ">",
    "merged attributes": lambda: filled("<body @>"),
    "many tag names": lambda: filled("<@>"),
    "many class names": lambda: filled(" @", '<p class="').replace("a ", '">x<p class="'),
    "one huge table": lambda: filled("<tr><td>@<td>1", "<table>"),
    "one huge row": lambda: filled("<td>x", "<table><tr>"),
    "paragraphs": lambda: filled("<p>@"),
    "line breaks": lambda: filled("@<br>"),
    "preformatted lines": lambda: filled("@\n", "<pre>"),
    "links": lambda: filled("<a href=@>x"),
    "links on a long base": lambda: filled("<a href=@>x", f'<base href="/{"y" * 4000}/">'),
    "hidden links": lambda: filled("x<a hidden href=1>y</a>"),
    "licence links in one paragraph": lambda: filled(f"<a href=/licence>{PROSE[:100]}</a>", "<p>", 14_900),
    "spam": lambda: filled("<a href=//@.com>slot gacor</a><br>", '<div style="left:-999px">'),
    "unfinished tags": lambda: filled('<a b="'),
    "less-than signs": lambda: filled("< "),
    "unfinished comments": lambda: filled("<!--"),
    "scripts": lambda: filled("<script>" + '"/a<a ' * 1500 + "</script>"),
    "debris": lambda: filled("[vc_a [a_b c='Warning: &amp;amp; on line ", "<article><b></b> on line <b>"),
    "wrapped lines and drop caps": lambda: filled(f"<p>A</p>{PROSE[1:60]} @<br>{PROSE[:60]} @<br>", most=10_000),
    "teasers": lambda: filled(f"{PROSE} Read also: <a href=@>{PROSE}</a>", "<p>", 10_000),
    "one word": lambda: filled("a"),
    "combining marks": lambda: filled("\u0301\u0316", "a"),
    "prose in paragraphs": lambda: filled(f"<p>@ {PROSE}", most=2000),
    "prose in boxes": lambda: filled(f"<div>@ {PROSE}</div>", most=2000),
    "prose in inline elements": lambda: filled(f"<b>@</b> {PROSE * 3}", "<p>", 14_900),
    "prose in nested cells": lambda: filled(f"<p>@ {PROSE}", "<table><tr><td>" * 60, 2000),
    "words in nested quotations": lambda: filled("<p>@", "<blockquote><ul><li>" * 60, 14_700),
    "words in cells": lambda: filled("<td colspan=999>@", "<table>", 14_900),
}
