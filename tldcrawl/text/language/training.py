"""Training a model from labelled lines: a quantised fastText classifier and the lexicon that re-ranks it."""

from __future__ import annotations

import base64
import random
import string
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import fasttext

from tldcrawl.errors import UserError
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.language import store
from tldcrawl.text.language.features import OFTEN_UNACCENTED, clean, unaccented
from tldcrawl.text.language.lexicon import build_lexicon
from tldcrawl.text.language.model import JUNK

NEIGHBOURS = frozenset(
    {"fao", "isl", "dan", "nob", "nno", "swe", "eng"}
    | {"swh", "luo", "kam", "kik", "som"}
    | {"ind", "zsm", "jav", "sun", "mad", "min", "ban", "ace", "bjn", "bug"}
    | {"bos", "hrv", "srp"}
)
"""Faroese, Swahili, Indonesian, the languages met beside them, and the closest three, which get more training."""
_CROPS = 9000  # for each label
_CROP_WORDS = (3, 16)
_KEPT_ROWS = 270_000
_FEWEST_LINES = 20
_CODE = """
    function var let const return null void undefined typeof true false if else elif for while new this self def int
    str char bool float static public private class import document window console log push length prototype
    div span href src img alt px em rem rgba webkit moz font size margin padding border width height color important
    display none block solid nbsp amp quot td tr li ul br php echo array foreach endif isset printf std args argv
    select where varchar utf html css js json xml jpg png gif pdf http www usr bin etc lib tmp dev src conf init
"""
_FILLER = """
    lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore magna
    aliqua ut enim ad minim veniam quis nostrud exercitation ullamco laboris nisi ut aliquip ex ea commodo consequat
    duis aute irure dolor in reprehenderit in voluptate velit esse cillum dolore eu fugiat nulla pariatur excepteur
    sint occaecat cupidatat non proident sunt in culpa qui officia deserunt mollit anim id est laborum
"""
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def train_model(examples: Mapping[str, Sequence[str]], folder: Path, tell: Callable[[str], None]) -> None:
    """Writes a model folder. An older model there stays whole until the new one is ready."""
    tell(f"Cleaning {sum(map(len, examples.values())):,} lines with {len(examples)} labels")
    prepared = prepare(examples)
    if scarce := [label for label, lines in prepared.items() if len(lines) < _FEWEST_LINES and label != JUNK]:
        tell(f"Left out, with under {_FEWEST_LINES} distinct lines: {' '.join(scarce)}")
        prepared = {label: lines for label, lines in prepared.items() if label not in scarce}
    if len(prepared) < 3:
        raise UserError(
            f"training needs two languages or more, each with {_FEWEST_LINES} distinct lines. "
            "To teach the bundled model one more language, use `tldcrawl model add`."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tldcrawl-") as scratch:
        tell("Training and quantising fastText, which takes about a second for each label")
        classifier = _train_classifier(prepared, Path(scratch))
        tell("Counting words and 4-grams")
        lexicon = build_lexicon(prepared).to_bytes()
        store.write_whole(folder / store.CLASSIFIER, classifier)
    store.write_whole(folder / store.LEXICON, lexicon)
    store.write_manifest(folder, lines={label: len(lines) for label, lines in prepared.items()})
    if (folder / store.OVERLAY).exists():
        tell(f"The languages that were added to {folder} stay. To drop them, delete {folder / store.OVERLAY}.")


def prepare(examples: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each label's distinct lines as the identifier sees them, with a class of junk."""
    chance = random.Random(0)
    mixed = [line for label in sorted(examples) for line in examples[label][:50]]
    junk = junk_lines(min(6000, max(300, *map(len, examples.values()))), mixed, chance)
    prepared = {}
    for label, lines in sorted({**examples, JUNK: [*examples.get(JUNK, ()), *junk]}.items()):
        if label[:3] in OFTEN_UNACCENTED and label.endswith("_Latn"):
            lines = [unaccented(line) if chance.random() < 0.4 else line for line in lines]
        prepared[label] = [line for line in dict.fromkeys(cleaned_lines(lines)) if _suits(line, label)]
    return prepared


def cleaned_lines(lines: Sequence[str], keeps_vowel_marks: bool = False) -> Iterator[str]:
    for start in range(0, len(lines), 1000):
        yield from clean(lines[start : start + 1000], keeps_vowel_marks).lines()


def _suits(line: str, label: str) -> bool:
    """Collections in other scripts hold stray lines in Latin letters, which would be learnt as theirs."""
    if label.endswith("_Latn") or label.startswith(UNDETERMINED):
        return not line.isspace()
    return 2 * (len(line.encode("ascii", "ignore")) - line.count(" ")) < len(line) - line.count(" ")


def _train_classifier(prepared: Mapping[str, Sequence[str]], scratch: Path) -> bytes:
    """One thread and fixed seeds, so that the same text gives the same model."""
    count = _write_crops(prepared, scratch / "crops.txt")
    model = fasttext.train_supervised(
        str(scratch / "crops.txt"),
        dim=48,
        minn=2,
        maxn=5,
        bucket=min(1_000_000, max(20_000, count)),
        minCount=30,
        epoch=max(2, min(10, 200_000 // count)),
        lr=0.6,
        thread=1,
        verbose=2 if sys.stderr.isatty() else 0,
    )
    model.quantize(cutoff=min(_KEPT_ROWS, max(2000, count // 4)), dsub=2, qnorm=True)
    model.save_model(str(scratch / store.CLASSIFIER))
    return (scratch / store.CLASSIFIER).read_bytes()


def _write_crops(prepared: Mapping[str, Sequence[str]], path: Path) -> int:
    """Short random runs of words teach the model the headings and captions that the web is full of."""
    chance = random.Random(0)
    sharing = Counter(label[4:] for label in prepared)
    usual = min(_CROPS, 8 * max(map(len, prepared.values())))
    crops = []
    for label, lines in prepared.items():
        if label[:3] in NEIGHBOURS and label.endswith("_Latn"):
            count = 2 * usual
        elif label.startswith(UNDETERMINED) and label != JUNK:
            count = usual // 2
        else:
            count = usual // 4 if sharing[label[4:]] == 1 and label != JUNK else usual
        split = [line.split() for line in lines]
        for words in chance.choices(split, [min(len(words), 30) for words in split], k=count):
            size = chance.randint(*_CROP_WORDS)
            start = chance.randint(0, max(0, len(words) - size))
            crops.append(f"__label__{label} {' '.join(words[start : start + size])}\n".encode())
    chance.shuffle(crops)
    with path.open("wb") as stream:
        stream.writelines(crops)
    return len(crops)


def junk_lines(count: int, real_lines: Sequence[str], chance: random.Random) -> list[str]:
    """Made-up text for the class of non-language: code, filler, random letters, key runs, Base64 and mojibake."""
    code, filler = _CODE.split(), _FILLER.split()
    foreign = [line for line in real_lines if len(line.encode()) > 1.6 * len(line)] or ["текст"]

    def letters() -> str:
        alphabet = chance.choice((string.ascii_lowercase, "abcdef", "bcdfghjklmnpqrstvwxz"))
        return " ".join("".join(chance.choices(alphabet, k=chance.randint(1, 9))) for _ in range(10))

    def keys() -> str:
        return " ".join(chance.choice(_KEY_ROWS)[chance.randrange(4) :][: chance.randint(3, 9)] for _ in range(8))

    def repeats() -> str:
        return " ".join(chance.choice(string.ascii_lowercase) * chance.randint(3, 12) for _ in range(4))

    def mojibake() -> str:
        return chance.choice(foreign).encode().decode(chance.choice(("cp1252", "latin-1")), "replace")

    makers: tuple[Callable[[], str], ...] = (
        lambda: " ".join(chance.choices(code, k=12)),
        lambda: " ".join(filler[chance.randrange(len(filler) - 12) :][:16]),
        lambda: base64.b64encode(chance.randbytes(60), b"  ").decode().translate(str.maketrans("", "", "0123456789")),
        letters,
        keys,
        repeats,
        mojibake,
    )
    return [maker() for maker in chance.choices(makers, (6, 2, 2, 6, 2, 1, 4), k=count)]
