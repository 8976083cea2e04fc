"""Gambling and link spam that was injected into a page, found block by block.

A word alone proves nothing, since newspapers write about gambling. Spam is such words where nobody can see them, in
links to other sites that consist of little else, or piled up as no writer would.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import compress
from operator import or_

import numpy as np
from numpy.typing import NDArray

from tldcrawl import urls
from tldcrawl.text.blocks import Anchor, Layout
from tldcrawl.text.hints import BITS, CONCEALED, HIDDEN

_TERM = re.compile(
    r"\b(?:(?:situs |link |daftar |agen |rtp |demo |bandar )(?:slot|togel|judi|toto)|gacor\w*|togel\w*|maxwin|sbobet\w*"
    r"|slot ?(?:online|gacor|demo|dana|pulsa|deposit|resmi|thailand|\d{2,4})|\w{0,12}toto ?(?:\d{1,4}d?|macau|slot)"
    r"|judi (?:online|bola)|(?:idn ?)?poker(?: online|\d+)|online [ck]asinos?|[ck]asino (?:online|bonus\w*|siteleri)"
    r"|bahis siteleri|deneme bonusu|(?:buy |cheap |generic )?(?:viagra|cialis)(?: online)?|payday loans?"
    r"|replica (?:watches|rolex|handbags)|essay writing services?|porno?|bokep|escort bayan)\b"
    r"|สล็อต(?:ออนไลน์|เว็บตรง)?|บาคาร่า|博彩|娱乐城|онлайн казино"
)
# Every term has one of these in it, and looking for them is far quicker than looking for the terms.
_STEMS = (
    (
        "slot|gacor|togel|toto|judi|maxwin|sbobet|poker|asino|bahis site|deneme bonusu|viagra|cialis|payday|replica "
        "|essay writing|porn|bokep|escort bayan|สล็อต|บาคาร่า|博彩|娱乐城|казино"
    )
    .encode()
    .split(b"|")
)


def _gram_hashes(text: bytes) -> NDArray[np.uint32]:
    """16 bits for each run of four bytes. One pass for these rules out most stems, which would each take a pass."""
    grams: NDArray[np.uint32] = np.ndarray(max(len(text) - 3, 0), "<u4", text, strides=1)
    return (grams * np.uint32(0x9E3779B1)) >> np.uint32(16)


_STEM_GRAMS = np.concatenate([_gram_hashes(stem) for stem in _STEMS])
_STEM_STARTS = np.cumsum([0, *(len(stem) - 3 for stem in _STEMS[:-1])])
_BAIT = re.compile(r"gacor|maxwin|terpercaya|hari ini|gampang menang|jackpot|\brtp\b|\bbonus\w*|deposit|terbaru|resmi")
_SOCIAL = re.compile(r"(?:facebook|twitter|x|instagram|youtube|linkedin|pinterest|whatsapp|google|tiktok)\.com")
_UNSEEN = HIDDEN | CONCEALED | BITS["marquee"] | BITS["unseen"]
_FARM_DOMAINS = 4  # so many other sites in one concealed box are a link farm, whatever the words


@dataclass(slots=True)
class Spam:
    blocks: set[int] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    whole_page: bool = False


def find_spam(layout: Layout, url: str, resolve: Callable[[str], str | None]) -> Spam:
    suspects = _suspect_blocks(layout)
    if not suspects and not reduce(or_, layout.marks) & CONCEALED:
        return Spam()
    own = urls.domain(url)

    def foreign_domain(anchor: Anchor) -> str:
        target = resolve(anchor.href) if "//" in anchor.href else None
        return domain if target and (domain := urls.domain(target)) != own and not _SOCIAL.fullmatch(domain) else ""

    boxes = {*_link_farms(layout, foreign_domain), *_unseen_spam(layout, suspects, foreign_domain)}
    inside = _inside(layout, boxes)
    blocks = {number for number, owner in enumerate(layout.owners) if inside[owner]}
    blocks.update(number for number, text in suspects.items() if _is_stuffed(text))
    lines = {number: text.count("\n") + 1 for number, text in suspects.items()}
    planted = [a for a in layout.anchors if a.block in suspects and _is_keyword(a.text) and foreign_domain(a)]
    counts = Counter(anchor.block for anchor in planted)
    planted = [a for a in planted if counts[a.block] > 2 or 2 * layout.linked[a.block] > len(layout.texts[a.block])]
    blocks.update(a.block for a in planted if 2 * counts[a.block] > lines[a.block])  # not the site's own menu
    anchors = planted + [a for a in layout.anchors if inside[a.box] or (a.text and a.block in blocks)]
    targets = {resolve(anchor.href) for anchor in anchors}
    if not (whole_page := _is_doorway(layout, suspects)):
        # A hacked page may hide a copy of its own menu with the spam.
        flagged = set(anchors)
        targets -= {resolve(anchor.href) for anchor in layout.anchors if anchor not in flagged} if anchors else set()
    return Spam(blocks, {target for target in targets if target}, whole_page)


def _suspect_blocks(layout: Layout) -> dict[int, str]:
    """The blocks that have a term, in lower case."""
    whole = "\0".join(layout.texts).encode().lower()
    present = np.zeros(1 << 16, bool)
    present[_gram_hashes(whole)] = True
    may_occur = np.logical_and.reduceat(present[_STEM_GRAMS], _STEM_STARTS)
    stems = [stem for stem in compress(_STEMS, may_occur.tolist()) if stem in whole]
    blocks = whole.split(b"\0") if stems else []
    numbers = sorted({number for stem in stems for number, block in enumerate(blocks) if stem in block})
    return {number: text for number in numbers if _TERM.search(text := layout.texts[number].lower())}


def _link_farms(layout: Layout, foreign_domain: Callable[[Anchor], str]) -> Iterator[int]:
    nearest = layout.nearest(CONCEALED)
    anchors = defaultdict(list)
    for anchor in layout.anchors:
        if (box := nearest[anchor.box]) and anchor.text and not layout.marks[box] & BITS["navigation"]:
            anchors[box].append(anchor)
    for box, found in anchors.items():
        domains = [domain for domain in map(foreign_domain, found) if domain]
        if len(set(domains)) >= _FARM_DOMAINS and len(domains) >= 0.8 * len(found):
            yield box


def _unseen_spam(layout: Layout, suspects: dict[int, str], foreign_domain: Callable[[Anchor], str]) -> Iterator[int]:
    """Unseen boxes where the terms are not a small part of something else, such as a headline in a closed tab."""
    if not suspects:
        return
    nearest = layout.nearest(_UNSEEN)
    lines: Counter[int] = Counter()
    terms: Counter[int] = Counter()
    for number, (text, owner) in enumerate(zip(layout.texts, layout.owners, strict=True)):
        lines[nearest[owner]] += text.count("\n") + 1
        terms[nearest[owner]] += len(_TERM.findall(suspects.get(number, "")))
    for anchor in layout.anchors:
        box = nearest[anchor.box]
        if not box or anchor.block not in suspects or 4 * terms[box] < lines[box]:
            continue
        if _is_keyword(anchor.text) or (foreign_domain(anchor) and not layout.marks[box] & BITS["marquee"]):
            yield box


def _inside(layout: Layout, boxes: set[int]) -> list[bool]:
    inside = [False] * len(layout.parents)
    if boxes:
        for box, parent in enumerate(layout.parents):
            inside[box] = box in boxes or inside[parent]
    return inside


def _is_keyword(anchor_text: str) -> bool:
    text = " ".join(anchor_text.lower().split())
    return bool(_TERM.search(text)) and _bait_share(text) >= 0.5


def _is_stuffed(text: str) -> bool:
    terms = _TERM.findall(text)
    return len(terms) >= 4 and len(set(terms)) >= 3 and _bait_share(text) >= 0.45


def _is_doorway(layout: Layout, suspects: dict[int, str]) -> bool:
    """A whole page of advertising, put on a hacked site for the sake of its good name."""
    title = layout.title[:300].lower()
    if not suspects or not _TERM.search(title) or _bait_share(title) < 0.4:
        return False
    text = " ".join(suspects.values())
    return len({*_TERM.findall(text), *_BAIT.findall(text)}) >= 5 and _bait_share(text) >= 0.15


def _bait_share(text: str) -> float:
    rest = _BAIT.sub("", _TERM.sub("", text))
    return 1 - len(rest.replace(" ", "")) / max(len(text.replace(" ", "")), 1)
