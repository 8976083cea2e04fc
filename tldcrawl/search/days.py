"""Days as an index stores them."""

from __future__ import annotations

from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa

from tldcrawl.arrays import Integers


def ordinals(dates: pa.ChunkedArray) -> Integers:
    """From YYYY-MM-DD. Any other text gives 0."""
    coded = dates.fill_null("").combine_chunks().dictionary_encode()
    days = np.array(list(map(_ordinal, coded.dictionary.to_pylist())), np.int32)
    return np.asarray(days[coded.indices.to_numpy()])


def written(day: int) -> str:
    """An ordinal as YYYY-MM-DD, and 0 as the empty string."""
    return date.fromordinal(day).isoformat() if day else ""


def _ordinal(text: str) -> int:
    with suppress(ValueError):
        return date.fromisoformat(text).toordinal()
    return 0
