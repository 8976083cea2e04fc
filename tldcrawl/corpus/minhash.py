"""Near-duplicates by MinHash (Broder 1997): bands find candidates, and a sketch confirms them.

Bands alone take two pages for copies whenever a band happens to fall in a footer that they share, which on a large
site is most of the time. So each band carries the lowest bit of every hash (Li and König 2010), from which the pair's
similarity is estimated again.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import xxhash
from numpy.typing import NDArray
from rensa import RMinHash

MIN_SIMILARITY = 0.75  # Jaccard
BANDS = 16

_HASHES, _BAND_HASHES = 256, 6
MAX_DIFFERING_BITS = int(_HASHES * (1 - MIN_SIMILARITY) / 2)  # half of the unequal hashes agree in a bit by chance

# One changed word spoils five 5-grams, too many for a short text. Texts in the overlap are shingled both ways.
_MOST_WORDS_FOR_PAIRS, _FEWEST_WORDS_FOR_FIVES = 100, 80
_LONGEST_MEAN_WORD = 15  # characters; above it, the script has no spaces between words
_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # any large odd number

_Hashes = NDArray[np.uint64]


def bands(text: str) -> Iterator[tuple[int, bytes]]:
    """A key for each band of the text's signature, with the sketch."""
    words = _words(text)
    if len(words) <= _MOST_WORDS_FOR_PAIRS:
        yield from _bands(np.append(words, _shingles(words, 2)))
    if len(words) >= _FEWEST_WORDS_FOR_FIVES:
        yield from _bands(_shingles(words, 5))


def sketch(text: str) -> bytes:
    """For comparing two captures of one page. A text of any length is shingled in one way."""
    words = _words(text)
    return next(_bands(np.append(words, _shingles(words, 2))))[1]


def _words(text: str) -> _Hashes:
    words = (lower := text.lower()).encode().split()
    if len(text) > _LONGEST_MEAN_WORD * len(words):
        words = [character.encode() for character in "".join(lower.split())]
    return np.fromiter(map(xxhash.xxh3_64_intdigest, words), np.uint64, len(words))


def _shingles(words: _Hashes, size: int) -> _Hashes:
    """A polynomial hash of each run of so many words."""
    shingles = words
    for last in range(1, size):
        shingles = shingles[:-1] * _FACTOR + words[last:]
    return shingles


def _bands(shingles: _Hashes) -> Iterator[tuple[int, bytes]]:
    [digest] = RMinHash.digest_matrix_from_flat_token_hashes(shingles, [0, len(shingles)], _HASHES, 0).to_rows()
    signature = np.array(digest, "<u4")
    bits = np.packbits(signature & 1).tobytes()
    for number, band in enumerate(signature[: BANDS * _BAND_HASHES].reshape(BANDS, _BAND_HASHES)):
        yield xxhash.xxh3_64_intdigest(band.tobytes(), seed=number), bits
