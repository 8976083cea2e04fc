"""How much a text is like natural running text, and not a list, a menu or a pile of keywords.

The features are ratios of punctuation, capitals, digits and repetition. None knows a word or a spelling, so a small
language and an informal style lose nothing by being rare.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.maintext.forest import bundled_forest

MODEL_FILE = "quality.json"
SAMPLE_LENGTH = 1000
_LETTER, _CAPITAL, _DIGIT, _SPACE, _STOP, _PAUSE, _COLON, _DASH, _QUOTE, _BRACKET, _SYMBOL, _CLASSES = range(12)
_MARKS = {
    _SPACE: " \n་፡",
    _STOP: ".!?。！？؟۔।॥።։။។།᱾꯫᙮",
    _PAUSE: ",;，、；،؛፣၊",
    _COLON: ":：",
    _DASH: "-–—",
    _QUOTE: "\"'“”„‘’«»「」『』",
    _BRACKET: "()[]（）《》",
}


def sample_of(text: str) -> str:
    """The start of a text and a stretch from its middle, so that a long page costs no more than a short one."""
    if len(text) <= SAMPLE_LENGTH:
        return text
    half = SAMPLE_LENGTH // 2
    return f"{text[:half]} {text[max(len(text) // 2, half) :][:half]}"


def text_quality(text: str) -> float:
    return qualities_of([(sample := sample_of(text), sample.lower().split())])[0]


def qualities_of(samples: Sequence[tuple[str, list[str]]]) -> list[float]:
    """From 0 to 1, given each text's sample and its words in lower case. Many in one call cost least."""
    forest = bundled_forest("tldcrawl.text.metadata", MODEL_FILE)
    columns = [quality_features(sample, words) for sample, words in samples if words]
    qualities = iter(forest.probabilities(np.stack(columns, axis=1)).tolist() if columns else ())
    return [round(next(qualities), 3) if words else 0.0 for _, words in samples]


def quality_features(sample: str, words: list[str]) -> NDArray[np.float32]:
    codes = np.frombuffer(f". {sample} ".encode("utf-32-le", "replace"), "<u4")
    classes = _class_table().take(codes, mode="clip")
    marks = classes[classes != _SPACE]
    length = len(sample)
    shares = np.bincount(marks[1:], minlength=_CLASSES) / length
    openings = np.bincount(marks[1:][marks[:-1] == _STOP], minlength=_CLASSES) / length  # what follows a stop
    stops = ((classes[:-1] == _STOP) & ((classes[1:] == _SPACE) | (codes[:-1] > 127))).nonzero()[0].tolist()
    sentences = [end - start for start, end in pairwise([*stops, length + 3])]
    counts = Counter(words)
    repeated = [(len(word), count) for word, count in counts.items() if count > 1]
    others = (
        max(sentences) / length,
        max(sentences),
        sum([size for size in sentences if 40 <= size <= 250]) / length,
        sum([size for size in sentences if size < 25]) / length,
        shares[_LETTER] + shares[_CAPITAL],
        len(counts) / len(words),
        sum([count for letters, count in repeated if letters < 4]) / len(words),
        max([count - 1 for letters, count in repeated if letters > 4], default=0) / len(words),
        sum([size for size in map(len, sample.split("\n")) if size < 40]) / length,
        length,
    )
    return np.concatenate([shares, openings, _repeated_runs(codes) / length, others], dtype=np.float32)


def _repeated_runs(codes: NDArray[np.uint32]) -> NDArray[np.intp]:
    """How many of the runs of 4, 8 and 16 characters have come before. Each is hashed from its two halves."""
    runs = np.zeros((4, len(codes) + 8), np.uint32)
    runs[0, : len(codes) - 1] = codes[:-1] * np.uint32(65599) + codes[1:]
    for row, half in enumerate((2, 4, 8)):
        runs[row + 1, :-half] = runs[row, :-half] * np.uint32(2654435761 + 2 * half) + runs[row, half:]
    runs = np.sort(runs[1:, : len(codes) - 1])
    repeats: NDArray[np.intp] = (runs[:, 1:] == runs[:, :-1]).sum(axis=1)
    return repeats


@cache
def _class_table() -> NDArray[np.uint8]:
    """The class of each character of the basic plane. The last stands for the other planes, which are mostly emoji."""
    of_category = {"Lu": _CAPITAL, "Nd": _DIGIT, "Cf": _LETTER}
    table = np.zeros(1 << 16, np.uint8)
    for code in (*range(0x3400), *range(0xFE00, 0xFFFF)):
        category = unicodedata.category(chr(code))
        table[code] = of_category.get(category, _LETTER if category[0] in "LM" else _SYMBOL)
    for kind, marks in _MARKS.items():
        table[[*map(ord, marks)]] = kind
    return table
