"""How to know a scanned page. The arguments are pdfium's own handles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pypdfium2.raw as pdfium

MOST_STAMPED_CHARACTERS = 250  # a scanner's stamp, a page number or an electronic signature

_LEAST_COVER = 0.5  # of the page
_DEEPEST_FORM = 2


def is_picture(page: Any) -> bool:
    """Whether images cover most of the page. Some scanners cut it into strips."""
    drawn = (pdfium.FPDFPage_GetObject(page, number) for number in range(pdfium.FPDFPage_CountObjects(page)))
    area = pdfium.FPDF_GetPageWidthF(page) * pdfium.FPDF_GetPageHeightF(page)
    return bool(_area_of_images(drawn, 0) > _LEAST_COVER * area)


def _area_of_images(drawn: Iterable[Any], depth: int) -> float:
    """An image is a unit square. Its matrix scales it, and so does that of each form that holds it."""
    total, matrix = 0.0, pdfium.FS_MATRIX()
    for one in drawn:
        if (kind := pdfium.FPDFPageObj_GetType(one)) == pdfium.FPDF_PAGEOBJ_IMAGE:
            area = 1.0
        elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            parts = (pdfium.FPDFFormObj_GetObject(one, part) for part in range(pdfium.FPDFFormObj_CountObjects(one)))
            area = _area_of_images(parts, depth + 1)
        else:
            continue
        pdfium.FPDFPageObj_GetMatrix(one, matrix)
        total += area * abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return total


def is_ocr_layer(text_page: Any, count: int) -> bool:
    """Whether the page's text is invisible, as that which a scanner's own OCR lays over the picture is."""
    middle = range(count // 2, min(count // 2 + 4, count))
    first = next(filter(None, (pdfium.FPDFText_GetTextObject(text_page, index) for index in middle)), None)
    return bool(first) and pdfium.FPDFTextObj_GetTextRenderMode(first) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
