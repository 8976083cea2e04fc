import textwrap

import pytest

from tests.text.pages import PROSE, lines, read
from tldcrawl.records import Flag, Page
from tldcrawl.text.page import PageOptions
from tldcrawl.text.plaintext import unwrapped

DOCUMENTS = PageOptions(documents=True, max_page_bytes=100)
PARAGRAPHS = [" ".join(PROSE[:2]), " ".join(PROSE[2:])]


def pdf(pages):
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    objects.append("<< /Title (Kunngerd) >>")
    for page in pages:
        drawing = "BT /F 10 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in page) + " ET"
        resources = f"/Resources << /Font << /F {font} >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer << /Size {len(objects) + 1} /Root 1 0 R /Info 3 0 R >>\nstartxref\n{len(text)}\n%%EOF"
    return (text + table + trailer).encode("cp1252")


WRAPPED = [line for paragraph in PARAGRAPHS for line in textwrap.wrap(paragraph, 70)]
PDF = pdf([["Løgtingið 2026", *WRAPPED[start : start + 2], str(start)] for start in range(0, len(WRAPPED), 2)])


@pytest.mark.parametrize("media_type", ["application/pdf", "application/octet-stream", "text/html"])
def test_a_pdf_gives_paragraphs_without_running_heads(media_type):
    page = read(PDF, DOCUMENTS, media_type=media_type, headers=[("X-Robots-Tag", "noai")])
    assert (page.document.title, lines(page), page.document.flags) == ("Kunngerd", PARAGRAPHS, (Flag.NOAI,))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("width", [60, 1000])
def test_plain_text_however_it_was_saved(encoding, width):
    text = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS).replace("\n", "\r\n")
    assert lines(read(text.encode(encoding), DOCUMENTS, media_type="text/plain")) == PARAGRAPHS


def test_documents_are_read_only_when_asked_for():
    assert read(PDF, media_type="application/pdf") == read(PROSE[0], media_type="text/plain") == Page(None)


def test_documents_have_their_own_limit():
    small = PageOptions(documents=True, max_document_bytes=200)
    assert read("\n".join(PROSE), small, media_type="text/plain").document.flags == (Flag.TRUNCATED,)
    assert read(PDF, small, media_type="application/pdf").document.flags == (Flag.BROKEN, Flag.TRUNCATED)


def test_a_hyphen_at_the_end_of_a_line_stays_only_in_a_doubled_word_or_a_name():
    wrapped = [
        "Pada pagi hari itu ada banyak anak-",
        "anak yang datang dan ikut mem-",
        "baca buku di sekolah Jawa-",
        "Bali.",
    ]
    assert unwrapped(wrapped) == [
        "Pada pagi hari itu ada banyak anak-anak yang datang dan ikut membaca buku di sekolah Jawa-Bali."
    ]
