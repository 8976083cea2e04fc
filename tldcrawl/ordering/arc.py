"""HITS in which a link weighs 1, plus 1 for each topic word in or near it. It also lists the topic's best pages.

Chakrabarti, Dom, Raghavan, Rajagopalan, Gibson and Kleinberg, "Automatic resource compilation by analyzing hyperlink
structure and associated text", WWW 1998.
"""

from __future__ import annotations

import numpy as np

from tldcrawl.durable import replacing
from tldcrawl.errors import UserError
from tldcrawl.graph.model import Floats
from tldcrawl.ordering.ranked import Graph, Ranked, Row
from tldcrawl.ordering.strategy import Goal, Store, Visit
from tldcrawl.ordering.terms import words
from tldcrawl.ordering.topic import read_topic
from tldcrawl.ordering.vocabulary import Keywords, language_of
from tldcrawl.records import Link
from tldcrawl.reports.tables import csv_lines

WINDOW = 50  # characters on each side of the anchor
ROUNDS = 5
LISTED = 15
REPORT = "arc-resources.csv"


class Arc(Ranked):
    wants_context = True

    def __init__(self, goal: Goal, store: Store) -> None:
        if goal.topic is None:
            raise UserError("the strategy arc needs topic words. Give it `topic`, a file of keywords or example text.")
        super().__init__(goal, store)
        self._keywords = Keywords(read_topic(goal.topic))

    def row(self, visit: Visit) -> Row:
        language = language_of(visit.document)
        return Row({link.target: 1 + self._keywords.count(_window(link), language) for link in visit.links})

    def rank(self, graph: Graph) -> Floats:
        return _hubs_and_authorities(graph)[1]

    def close(self) -> None:
        """Lists the best of the pages that were fetched."""
        if self.goal.out is None or not (graph := self.graph.read()).fetched:
            return
        rows = []
        for role, scores in zip(("hub", "authority"), _hubs_and_authorities(graph), strict=True):
            best = sorted((-float(scores[page]), url) for page, url in graph.fetched.items() if scores[page] > 0)
            rows += [(role, place, url, round(-score, 6)) for place, (score, url) in enumerate(best[:LISTED], 1)]
        with replacing(self.goal.out / REPORT) as stream:
            stream.write("".join(csv_lines(("role", "rank", "url", "score"), rows)).encode())


def _window(link: Link) -> list[str]:
    return words(f"{link.before[-WINDOW:]} {link.anchor} {link.after[:WINDOW]}")


def _hubs_and_authorities(graph: Graph) -> tuple[Floats, Floats]:
    """The paper stops after a few rounds: only the order matters, and convergence drifts away from the topic."""
    hubs = authorities = np.ones(len(graph.hashes))
    for _ in range(ROUNDS):
        authorities = graph.links.T @ hubs
        authorities /= authorities.sum() or 1
        hubs = graph.links @ authorities
        hubs /= hubs.sum() or 1
    return hubs, authorities
