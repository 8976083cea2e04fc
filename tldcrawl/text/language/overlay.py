"""Adding a user's language to a model, from running text or a word list."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path

from tldcrawl.errors import UserError
from tldcrawl.text.language import store
from tldcrawl.text.language.examples import full_label
from tldcrawl.text.language.lexicon import build_lexicon
from tldcrawl.text.language.training import cleaned_lines

FEWEST_WORDS = 100
# A small sample knows fewer of its language's words than the model knows of a neighbour's, and a list has neither
# frequencies nor word order. These boosts even that out; they were set by adding known languages as if new.
_LIST_BOOST = 1.38
_SMALL_TEXT_BOOST = 0.045  # for each factor of e by which a text falls short of `_AMPLE_WORDS`
_AMPLE_WORDS = 40_000


def add_language(code: str, lines: Sequence[str], folder: Path, model: str | None) -> str:
    """Writes a model folder: `model`, or else what the folder held, with the language. Returns its label."""
    own = [line for line in dict.fromkeys(cleaned_lines(lines, keeps_vowel_marks=True)) if not line.isspace()]
    if (words := len({word for line in own for word in line.split()})) < FEWEST_WORDS:
        raise UserError(
            f"the text has {words} different words, and {FEWEST_WORDS} are the least. "
            "Give a few hundred sentences, or a list of a thousand common words or more."
        )
    is_model = (folder / store.MANIFEST).exists()
    source = model or (str(folder) if is_model else None)
    store.load_parts(source)
    base, added = _base_and_added(source)
    is_in_place = base == str(folder.resolve())
    if (folder / store.CLASSIFIER).exists() and not is_in_place:
        raise UserError(f"{folder} holds a trained model other than {model}. Choose another --out.")
    label = full_label(code, own)
    added[label] = own
    keeps_vowel_marks = store.load_parts(base).keeps_vowel_marks
    added = {label: list(cleaned_lines(lines, keeps_vowel_marks)) for label, lines in added.items()}
    folder.mkdir(parents=True, exist_ok=True)
    overlay = build_lexicon(added, {label: _boost(lines) for label, lines in added.items()})
    store.write_whole(folder / store.ADDED, json.dumps(added, ensure_ascii=False).encode())
    store.write_whole(folder / store.OVERLAY, overlay.to_bytes())
    if not is_in_place:
        store.write_manifest(folder, base=base)
    return label


def _base_and_added(model: str | None) -> tuple[str | None, dict[str, list[str]]]:
    if model is None or not (path := Path(model).expanduser().resolve()).exists():
        return model, {}
    if not path.is_dir():
        return str(path), {}
    try:
        added = json.loads((path / store.ADDED).read_bytes()) if (path / store.OVERLAY).exists() else {}
    except (FileNotFoundError, ValueError):
        raise UserError(f"{path / store.ADDED} is missing or damaged. Add the languages to a new folder.") from None
    return store.read_manifest(path).get("base", str(path)), added


def _boost(lines: Sequence[str]) -> float:
    words = sum(len(line.split()) for line in lines)
    if words < 2 * len(lines):
        return _LIST_BOOST
    return 1 + _SMALL_TEXT_BOOST * max(0, math.log(_AMPLE_WORDS / words))
