import base64
import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from tldcrawl.reports.charts import chart, log_scale, svg
from tldcrawl.reports.page import Facts, Folded, Gallery, Heading, Note, Picture, ShellCommand, report_html
from tldcrawl.reports.tables import Share, Table, write_csv

HOSTILE = '"><script>alert(1)</script> $\\frac{$ \x1b[2J ꦗꦮ'


def written(tmp_path, row):
    write_csv(tmp_path / "a.csv", [f"c{n}" for n in range(len(row))], [row])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "＝1"])
def test_text_that_looks_like_a_formula_stays_text(tmp_path, text):
    assert written(tmp_path, [text]) == [f"'{text}"]


def test_numbers_stay_numbers_and_plain_text_is_unchanged(tmp_path):
    row = [-3, -0.5, np.int32(-7), np.float64(-1.25), Share(0.25), True, None, float("nan"), 'fór, "a"\nb']
    assert written(tmp_path, row) == ["-3", "-0.5", "-7", "-1.25", "0.25", "true", "", "", 'fór, "a"\nb']


def test_a_text_table_aligns_numbers_and_holds_no_control_characters():
    table = Table(["word", "count", "share"], [["a\x1b[2J", 12345, Share(0.5)], ["b", 1, Share(0.0001)]])
    assert table.as_text().splitlines() == ["word    count  share", "a [2J  12,345  50.0%", "b           1  <0.1%"]
    assert table.head(1).caption == "First 1 of 2."


def test_crawled_text_stays_text_in_every_block_and_chart(recwarn):
    with chart() as axes:
        axes.plot([1, 1000], [1, 10], label=HOSTILE)
        axes.legend()
        log_scale(axes)
        picture = Picture(svg(axes), HOSTILE)
    blocks = [Heading(HOSTILE), Note(HOSTILE), Facts({HOSTILE: HOSTILE}), ShellCommand(HOSTILE), Gallery([picture])]
    blocks += [picture, Table([HOSTILE], [[HOSTILE]], HOSTILE)]
    page = LexborHTMLParser(report_html(HOSTILE, HOSTILE, [*blocks, Folded(HOSTILE, blocks)]))
    assert not page.css("script")
    assert [cell.text() for cell in page.css("td")] == [HOSTILE, HOSTILE]
    assert page.css_first(page.css_first("nav a").attributes["href"]).text() == HOSTILE
    drawing = ElementTree.fromstring(base64.b64decode(page.css_first("img").attributes["src"].partition(",")[2]))
    labels = [text.text for text in drawing.iter("{http://www.w3.org/2000/svg}text")]
    assert HOSTILE.replace("\x1b", "\ufffd") in labels
    assert "1,000" in labels
    assert not recwarn
