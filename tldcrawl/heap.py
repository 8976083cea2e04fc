"""Tunes the garbage collector for a process that works on text."""

from __future__ import annotations

import gc

# Imports, and the pages or sentences under way, make objects by the ten thousand and leave almost no cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom() -> None:
    """Makes the search for cycles rare. By default Python searches after every 700 new objects."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
