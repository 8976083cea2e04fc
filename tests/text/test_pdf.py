import random
from itertools import zip_longest
from textwrap import wrap

import pytest

from tests.text.pages import lines, read
from tests.text.pdfs import at, column, pdf
from tldcrawl.records import Flag
from tldcrawl.text.documents import pdf as pdf_reader
from tldcrawl.text.documents.contents import Limits, Request
from tldcrawl.text.documents.hyphens import joined
from tldcrawl.text.documents.reader import read_document
from tldcrawl.text.page import PageOptions

USUAL = Limits()
DOCUMENTS = PageOptions(documents=True, max_page_bytes=100)
FERRY = (
    "The ferry to the outer islands will sail twice a day from the first of May, and the council has promised that "
    "the fare for those who live there will stay as it is until the new harbour opens."
)
SCHOOL = (
    "Work on the school roof starts when the term ends, so the summer classes will move to the hall beside the "
    "church, where there is room for forty pupils and a kitchen for their lunch."
)


def paragraphs(*pages, limits=USUAL, **how):
    return [one.text for one in read_document(pdf(*pages, **how), Request("PDF", limits)).paragraphs]


@pytest.mark.parametrize("media_type", ["application/pdf", "application/octet-stream", "text/html"])
def test_a_pdf_gives_a_document(media_type):
    body = pdf(column([*wrap(FERRY, 60), *wrap(SCHOOL, 60)]))
    page = read(body, DOCUMENTS, media_type=media_type, headers=[("X-Robots-Tag", "noai")])
    assert (page.document.title, lines(page), page.document.flags) == ("Kunngerd", [FERRY, SCHOOL], (Flag.NOAI,))


def test_a_paragraph_goes_on_across_narrow_columns_under_a_title():
    text, title = wrap(FERRY, 20), "News from the council of the outer islands"
    page = column(text[8:], 330) + column(text[:4]) + at(50, 730, title, 16) + column(text[4:8], 190)
    assert paragraphs(page) == [title, FERRY]


def test_columns_that_are_drawn_row_by_row():
    rows = enumerate(zip_longest(wrap(FERRY, 35), wrap(SCHOOL, 35), fillvalue=""))
    assert paragraphs("".join(at(50, 700 - 12 * n, a) + at(272, 700 - 12 * n, b) for n, (a, b) in rows)) == [
        FERRY,
        SCHOOL,
    ]


@pytest.mark.parametrize("sections", [["Ferries"] * 5, ["Ferries", "Fares", "Harbours", "Islands", "Dates"]])
def test_running_heads_and_page_numbers_are_dropped(sections):
    text = wrap(FERRY, 21)
    heads = [at(50, 790, "Gazette 2026") + at(50, 778, f"Part {name}") for name in sections]
    pages = [head + column(text[2 * n : 2 * n + 2]) + at(90, 40, f"Page {n} of 5") for n, head in enumerate(heads)]
    assert paragraphs(*pages) == [" ".join(text[:10])]


def test_a_numbered_heading_that_starts_some_pages_is_kept():
    tops = ["Article 1", "Ferries", "Article 2", "Fares", "Harbours", "Article 3", "Islands"]
    found = paragraphs(*(at(50, 730, top) + column([text]) for top, text in zip(tops, wrap(FERRY, 28), strict=False)))
    assert all(top in " ".join(found) for top in tops)


def test_a_footnote_and_its_mark_stay_out_of_the_sentence():
    text, note = wrap(FERRY, 60), "Weather permitting."
    first = column(text[:2]) + at(50 + 6 * len(text[0]), 704, "1", 6) + at(50, 63, "1", 5) + at(55, 60, note, 8)
    assert paragraphs(first, column(text[2:])) == [FERRY, note]


def test_a_wide_space_in_a_footnote_is_no_gutter():
    note = at(50, 660, "See the", 8) + at(95, 660, "timetable for", 8) + at(50, 650, "the summer and autumn.", 8)
    page = column(["Ferries", "Harbour", "Tickets"]) + note
    assert paragraphs(page)[-1] == "See the timetable for the summer and autumn."


def test_a_power_is_no_note_mark():
    assert paragraphs(at(50, 700, "It has 40 km") + at(122, 704, "2", 6) + at(132, 700, "of road.")) == [
        "It has 40 km² of road."
    ]


@pytest.mark.parametrize(("x", "size"), [(30, 8), (30, 10), (480, 8)])
def test_a_margin_note_stays_out_of_the_sentence(x, size):
    text = wrap(FERRY, 40)
    first = column(["Fares and", "sailings"], x, 688, size) + column(text[:4], 150)
    assert paragraphs(first, column(text[4:], 150)) == [FERRY, "Fares and sailings"]


def test_the_labels_of_a_list_are_no_column():
    items = [FERRY, SCHOOL]
    page = "".join(
        at(50, top, label) + column(wrap(item, 50), 100, top)
        for label, item, top in zip(["(a)", "(b)"], items, [700, 652], strict=True)
    )
    assert paragraphs(page) == [f"(a) {FERRY}", f"(b) {SCHOOL}"]


def test_a_drop_cap_starts_its_word():
    text = wrap(FERRY[1:], 45)
    assert paragraphs(at(50, 676, "T", 40) + column(text[:3], 76) + column(text[3:], top=664)) == [FERRY]


def test_overprinted_bold_is_read_once():
    assert paragraphs(column(wrap(FERRY, 60)) + column(wrap(FERRY, 60), 50.3)) == [FERRY]


def test_words_are_told_by_their_places_whatever_the_order_of_drawing():
    letters = [at(50 + 6 * n, 700, letter) for n, letter in enumerate("Two ferries sail") if letter != " "]
    random.Random(1).shuffle(letters)
    assert paragraphs("".join(letters)) == ["Two ferries sail"]


def test_an_accent_that_is_drawn_apart_joins_its_letter():
    body = pdf("BT /F 10 Tf 50 700 Td [(T\xb4) 600 (orshavn)] TJ ET")
    assert lines(read(body, DOCUMENTS, media_type="application/pdf")) == ["Tórshavn"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 800 0", "-1 0 0 -1 595 842", "0 -1 1 0 -200 800"])
def test_a_turned_page_with_an_upright_stamp(turn):
    assert paragraphs(f"q {turn} cm {column(wrap(FERRY, 50))} Q {at(300, 400, 'Copy')}") == [FERRY, "Copy"]


@pytest.mark.parametrize(
    ("seen", "logical"),
    [
        (".12 םולש", "שלום 12."),
        (".בוט (Windows 10) םע 3.5% םולש", "שלום 3.5% עם (Windows 10) טוב."),
        ("בוט )םע( םולש", "שלום (עם) טוב"),
        ("The word םולש םע is one greeting", "The word עם שלום is one greeting"),
        (".ديدج 802.11n ماظن", "نظام 802.11n جديد."),
    ],
)
def test_right_to_left_text_is_put_in_logical_order(seen, logical):
    codes = {letter: chr(0xC0 + n) for n, letter in enumerate(sorted(set(seen))) if not letter.isascii()}
    page = at(50, 700, "".join(codes.get(letter, letter) for letter in seen))
    assert paragraphs(page, letters={code: letter for letter, code in codes.items()}) == [logical]


@pytest.mark.parametrize("ligature", ["لا", "\ufefb"])
def test_a_lam_alef_ligature_is_read_in_order(ligature):
    assert paragraphs(at(50, 700, "abc"), letters={"a": "م", "b": ligature, "c": "س"}) == ["سلام"]


def test_right_to_left_columns_are_read_from_the_right():
    letters = {drawn: chr(0x5D0 + n) for n, drawn in enumerate("abcdefghijklmnopqrstuvwxyz")}
    text = wrap(FERRY.lower(), 26)
    seen = [line[::-1].rjust(26) for line in text]
    page = column(seen[:4], 300) + column(seen[4:], 100)
    assert paragraphs(page, letters=letters) == [FERRY.lower().translate(str.maketrans(letters))]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_letters_that_are_drawn_singly_on_a_turned_page(degrees):
    rows = enumerate(wrap(FERRY, 60))
    page = "".join(at(50 + 6 * n, 700 - 12 * row, letter) for row, line in rows for n, letter in enumerate(line))
    assert paragraphs(page, page_entries=f"/Rotate {degrees}") == [FERRY]


def test_a_letter_that_is_drawn_after_its_line_takes_its_place():
    page = "BT /F 10 Tf 50 700 Td [(Two f) -600 (rries sail)] TJ ET " + at(50, 600, "Notice") + at(80, 700, "e")
    assert paragraphs(page) == ["Two ferries sail", "Notice"]


def test_the_cells_of_a_tight_table_are_kept_apart_across_pages():
    def row(top, *cells):
        return "".join(column(lines, 50 + 183 * n, top) for n, lines in enumerate(cells))

    texts = [
        f"{word} {text[4:]}"
        for word in ("Our", "One", "New", "Any")
        for text in (FERRY, FERRY.replace("ferry", "plane"))
    ]
    a, b, c, d, e, f, g, h = (wrap(text, 30) for text in texts)
    first = row(700, a, b) + row(600, c, d) + row(500, e[:3], f[:3])
    second = (
        row(650, e[3:], f[3:]) + row(580, g, h) + row(480, wrap(SCHOOL, 30), wrap(SCHOOL.replace("roof", "wall"), 30))
    )
    assert set(texts) < set(paragraphs(first, second))


@pytest.mark.parametrize("text", ["渡船", "배."])
def test_room_between_asian_characters_is_no_space(text):
    assert paragraphs(at(50, 700, "a") + at(58.5, 700, "b"), letters=dict(zip("ab", text, strict=True))) == [text]


ASIAN = {"x": "年", "y": "の", "z": "년"}


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["xy", "Wi Fi 6", "yx"], "年のWi Fi 6の年"),
        (["xy", "Wi Fi 6 yx"], "年の Wi Fi 6 の年"),
        (["zz", "Wi Fi 6", "zz"], "년년 Wi Fi 6년년"),
        (["zz", "Wi", "Fi", "6", "zz"], "년년 Wi Fi 6 년년"),
        ([*"zzzz", "", *"zzzz"], "년년년년 년년년년"),
    ],
    ids=["japanese", "spaced by its author", "korean", "no space is drawn", "justified korean"],
)
def test_room_beside_western_text_is_no_space(parts, text):
    drawn = " -400 ".join(f"({part})" for part in parts)
    assert paragraphs(f"BT /F 10 Tf 50 700 Td [{drawn}] TJ ET", letters=ASIAN) == [text]


def test_japanese_goes_on_without_a_space_after_a_western_word():
    assert joined([["彼はWi-Fi", "で鳴る2016", "年"]]) == ["彼はWi-Fiで鳴る2016年"]


def test_a_margin_note_goes_on_to_the_number_after_an_abbreviation():
    page = column(["Amended by", "Act No.", "394 of 2011"], 30, 688, 8) + column(wrap(FERRY, 40), 150)
    assert paragraphs(page) == [FERRY, "Amended by Act No. 394 of 2011"]


def test_a_tight_space_between_two_fonts():
    assert paragraphs(at(50, 700, "Outer") + at(81.3, 700, "islands", 10.2)) == ["Outer islands"]


def test_a_page_gives_the_same_text_in_any_batch(monkeypatch):
    line = at(50, 700, "Ferries sail")
    turned = f"q 0 1 -1 0 800 0 cm {column(wrap(SCHOOL, 50))} Q"
    pages = [line, at(124, 700, "twice") + at(156, 700, "yx"), "", line + at(50.3, 700, "Ferries sail"), turned, line]
    found = []
    for seconds in (-1, 1000):
        monkeypatch.setattr(pdf_reader, "_BATCH_SECONDS", seconds)
        found.append(pdf_reader.read(pdf(*pages, letters={"x": "年"}), Request("PDF")).paragraphs)
    assert found[0] == found[1]
    assert SCHOOL in map(" ".join, found[0])


def test_the_titles_of_chapters_are_no_running_heads():
    titles = {0: "PART ONE", 4: "PART TWO", 8: "PART THREE"}
    text = wrap(f"{FERRY} {SCHOOL}", 32)
    pages = [at(50, 740, titles.get(n, "")) + column([line]) for n, line in enumerate(text)]
    assert all(title in " ".join(paragraphs(*pages)) for title in titles.values())


def test_a_line_that_a_typist_broke_in_mid_sentence():
    start, _, end = FERRY.partition(" first")
    text = [*wrap(start, 52), *wrap(f"first{end}", 52)]
    assert paragraphs(column(text)) == [" ".join(text)]


INDONESIAN = "Warga desa itu sudah lama meminta jembatan baru kepada pemerintah daerah, karena"
FAROESE = "Kommunan hevur í ár sett meira pening av til arbeiðið, og tað er serliga innan"
GERMAN = "Die Gemeinde hat in diesem Jahr mehr Geld für die Arbeit und für die"


@pytest.mark.parametrize(
    ("start", "head", "tail", "whole"),
    [
        (INDONESIAN, "mem-", "baca", "membaca"),
        (INDONESIAN, "bertahun-", "tahun", "bertahun-tahun"),
        (INDONESIAN, "perundang-", "undangan", "perundang-undangan"),
        (INDONESIAN, "Jawa-", "Bali", "Jawa-Bali"),
        (INDONESIAN, "PEMERIN-", "TAH", "PEMERINTAH"),
        (INDONESIAN, "2020-", "2024", "2020-2024"),
        (f"Sayur-mayur. {INDONESIAN}", "sayur-", "mayur", "sayur-mayur"),
        (FAROESE, "barna-", "og ungdómsøkið", "barna- og ungdómsøkið"),
        (GERMAN, "Kinder-", "und Jugendhilfe", "Kinder- und Jugendhilfe"),
        (FERRY, "long-", "term", "long-term"),
        (FERRY, "http://ssl.fo/time-", "table", "http://ssl.fo/time-table"),
        (FERRY, "with-", "out", "without"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(start, head, tail, whole):
    assert joined([[f"{start} {head}", tail]]) == [f"{start} {whole}"]


@pytest.mark.parametrize("limits", [Limits(pages=1), Limits(characters=7)])
def test_text_past_a_limit_is_cut(limits):
    found = read_document(pdf(at(50, 700, "Ferries"), at(50, 700, "Schools")), Request("PDF", limits))
    assert ([one.text for one in found.paragraphs], found.flags) == (["Ferries"], {Flag.TRUNCATED})


@pytest.mark.parametrize("limits", [Limits(cpu_seconds=0.5), Limits(memory_bytes=250 << 20)])
def test_drawings_that_multiply_end_only_the_child(limits):
    forms = [*(f"/X{number + 1} Do " * 10 for number in range(12)), at(50, 700, "Again")]
    with pytest.raises(ValueError, match="passed a limit"):
        paragraphs("/X0 Do", forms=forms, limits=limits)
    assert paragraphs(at(50, 700, "Once"), limits=limits) == ["Once"]


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_file_gives_its_text_or_is_flagged(seed):
    chance, body = random.Random(seed), bytearray(pdf(column(wrap(FERRY, 60))))
    for _ in range(3 * seed):
        body[chance.randrange(9, len(body))] = chance.randrange(256)
    document = read(bytes(body), DOCUMENTS, media_type="application/pdf").document
    assert set(document.flags) <= {Flag.BROKEN, Flag.TRUNCATED, Flag.GARBLED}
    assert not (Flag.BROKEN in document.flags and document.paragraphs)
