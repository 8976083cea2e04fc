"""A made-up country for focused crawls, whose sentences are those of Debian's package debian-handbook.

Most sites are in Spanish, and a few in Catalan, Portuguese or English. Each of a site's sections has one language and
one topic, and most links stay in their section. A URL says nothing about its page. Half of the anchors are a headline
in the language and topic of their target. A quarter of the sites are shops, with much markup and no prose.
"""

from __future__ import annotations

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from tldcrawl.text.sentences import split_sentences

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
TRANSLATIONS = {"eng": "en-US", "spa": "es-ES", "cat": "ca-ES", "por": "pt-BR"}
SITE_SHARES = {"spa": 0.84, "eng": 0.09, "por": 0.04, "cat": 0.03}
CHAPTERS = {
    "project": (1, 2, 7),
    "installation": (3, 4),
    "packages": (5, 6, 15),
    "system": (8, 9),
    "networks": (10, 11),
    "administration": (12,),
    "desktop": (13,),
    "security": (14,),
}
SITES, SECTIONS, SECTION_PAGES, SEEDS, EXAMPLES = 300, 8, 40, 20, 20
SHOP_SHARE, BILINGUAL_SHARE = 0.25, 0.1


@dataclass(frozen=True)
class Section:
    """The truth about a page, which no strategy sees."""

    language: str
    topic: str
    has_prose: bool


def handbook_sentences(handbook: Path) -> dict[tuple[str, str], list[str]]:
    """By language and topic. Paragraphs that a translation left in English are passed over."""
    topics = {chapter: topic for topic, chapters in CHAPTERS.items() for chapter in chapters}
    found, english = defaultdict(list), set()
    for language, folder in TRANSLATIONS.items():
        for path in sorted(handbook.glob(f"{folder}/*.html")):
            tree = LexborHTMLParser(path.read_bytes())
            chapter = re.match(r"(?:\w+\s)?(\d+)\.", tree.css_first("title").text())
            paragraphs = [" ".join(node.text().split()) for node in tree.css("div.para")]
            if chapter and (topic := topics.get(int(chapter[1]))):
                own = (text for text in paragraphs if language == "eng" or text not in english)
                sentences = (one for text in own for one in split_sentences(text, language))
                found[language, topic] += (one for one in sentences if 40 < len(one) < 300)
            if language == "eng":
                english.update(paragraphs)
    return found


class FocusWeb:
    def __init__(self, handbook: Path, seed: int) -> None:
        self._seed, self._sentences, chance = seed, handbook_sentences(handbook), random.Random(seed)
        self.examples: dict[str, list[str]] = {}  # of each topic, in Spanish; they are not on the web
        for topic in CHAPTERS:
            chance.shuffle(pool := self._sentences["spa", topic])
            self.examples[topic] = [pool.pop() for _ in range(EXAMPLES)]
        self._sites = [self._sections(chance) for _ in range(SITES)]
        self._alike: dict[Section, list[tuple[int, int]]] = defaultdict(list)
        for site, sections in enumerate(self._sites):
            for number, section in enumerate(sections):
                self._alike[section].append((site, number))
        spanish = [site for site, sections in enumerate(self._sites) if sections[0].language == "spa"]
        self.seeds = [_url(site, 0) for site in spanish[:SEEDS]]

    @staticmethod
    def _sections(chance: random.Random) -> list[Section]:
        languages = chance.choices(list(SITE_SHARES), list(SITE_SHARES.values())) * SECTIONS
        if chance.random() < BILINGUAL_SHARE:
            languages[-1] = "cat"
        has_prose = chance.random() > SHOP_SHARE
        return [Section(language, chance.choice(list(CHAPTERS)), has_prose) for language in languages]

    def truth(self, url: str) -> Section | None:
        place = _place(url)
        return place and self._sites[place[0]][place[1] % SECTIONS]

    def body(self, url: str) -> bytes | None:
        if not (place := _place(url)):
            return None
        (site, page), chance = place, random.Random(f"{self._seed} {url}")
        section = self._sites[site][page % SECTIONS]
        near = [(site, page % SECTIONS)] * 6 + [(site, chance.randrange(SECTIONS)) for _ in range(3)]
        near.append(chance.choice(self._alike[section]))
        targets = [_url(where, number + SECTIONS * chance.randrange(SECTION_PAGES)) for where, number in near]
        targets.append(_url(chance.randrange(SITES), 0))
        chance.shuffle(targets)
        links = "".join(f'<li><a href="{target}">{self._anchor(target, chance)}</a>' for target in targets)
        if section.has_prose:
            content = "".join(f"<p>{escape(' '.join(self._drawn(section, 3, chance)))}</p>" for _ in range(4))
        else:
            content = "".join(f'<div class="card"><img src="/{page}-{n}.png"><b>{n},99 €</b></div>' for n in range(150))
        head = f"<!DOCTYPE html><meta charset=utf-8><title>{site}/{page}</title>"
        return f"{head}<main>{content}</main><nav><ul>{links}</ul></nav>".encode()

    def _drawn(self, section: Section, count: int, chance: random.Random) -> list[str]:
        return chance.sample(self._sentences[section.language, section.topic], count)

    def _anchor(self, target: str, chance: random.Random) -> str:
        [sentence] = self._drawn(self.truth(target), 1, chance)
        return escape(" ".join(sentence.split()[:7])) if chance.random() < 0.5 else "→"


def _url(site: int, page: int) -> str:
    return f"http://sitio{site}.es/{page}"


def _place(url: str) -> tuple[int, int] | None:
    match = re.fullmatch(r"http://sitio(\d+)\.es/(\d+)", url)
    return match and (int(match[1]), int(match[2]))
