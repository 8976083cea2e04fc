"""The lines of a scanned page, as Tesseract recognises them."""

from __future__ import annotations

import math
import subprocess
from contextlib import closing
from statistics import median
from xml.etree.ElementTree import Element, fromstring

import pypdfium2

from tldcrawl.text.documents.bidi import reordered
from tldcrawl.text.documents.contents import Request
from tldcrawl.text.documents.direction import is_right_to_left
from tldcrawl.text.documents.glyphs import Run

_DPI, _MOST_PIXELS = 300, 25_000_000
_LINES = ("ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat")
_LEAST_CONFIDENCE = 40  # of 100. Under it, a line is a seal, a signature or a picture


def recognised_runs(page: pypdfium2.PdfPage, request: Request) -> list[Run]:
    """A run for each line. Tesseract inherits this process's limit on memory."""
    scale = min(_DPI / 72, math.sqrt(_MOST_PIXELS / math.prod(page.get_size())))
    with closing(page.render(scale, grayscale=True)) as bitmap:
        picture = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + bitmap.to_numpy().tobytes()
    command = [
        "tesseract",
        "-",
        "-",
        "-l",
        request.ocr,
        "--dpi",
        str(_DPI),
        "--psm",
        "1",
        "-c",
        "tessedit_create_hocr=1",
    ]
    seconds = 0.9 * request.limits.wall_seconds  # it must not outlive this process
    found = subprocess.run(command, input=picture, capture_output=True, check=True, timeout=seconds)
    lines = [element for element in fromstring(found.stdout).iter() if element.get("class") in _LINES]
    runs = [run for order, line in enumerate(lines) if (run := _run_of(line, scale, 1000 * order))]
    usual = median(run.size for run in runs) if runs else 0
    for run in runs:  # a line's measured size varies with its letters
        run.size = 10.0 if 0.78 < run.size / usual < 1.3 else round(10 * run.size / usual)
        run.left, run.right, run.baseline = (10 * place / usual for place in (run.left, run.right, run.baseline))
    return runs


def _run_of(line: Element, scale: float, order: int) -> Run | None:
    words = [word for word in line if "".join(word.itertext()).strip()]
    if not words or median(_properties(word)["x_wconf"][0] for word in words) < _LEAST_CONFIDENCE:
        return None
    found = _properties(line)
    left, top, right, bottom = found["bbox"]
    turns = round(found.get("textangle", [0])[0] / 90) % 4
    slope, offset = found.get("baseline", (0, 0))
    places = [
        (left, right, bottom + offset + slope * (right - left) / 2),
        (-bottom, -top, right),
        (-right, -left, -top),
        (top, bottom, -left),
    ][turns]
    text = " ".join("".join(word.itertext()).strip() for word in words)
    text = reordered(text, is_right_to_left(text))  # as it is seen, like the runs of any page
    return Run(text, places[0] / scale, places[1] / scale, places[2] / scale, found["x_size"][0] / scale, turns, order)


def _properties(element: Element) -> dict[str, list[float]]:
    """hOCR writes them as `bbox 10 20 30 40; x_size 12`."""
    fields = (field.split() for field in element.get("title", "").split(";"))
    return {name: [*map(float, values)] for name, *values in fields}
