"""Making DEPTH_LIMIT mean the shortest path from a seed.

A polite crawl is not breadth-first, so it may first meet a page by a long path and cut off links that a shorter path
puts within the limit. When the queue runs dry, the link graph says which those are.
"""

from __future__ import annotations

from tldcrawl.archive.log import read_fetches
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.outlinks import TOO_DEEP
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.queue import Addition, add


def queue_wrongly_cut(session: Session, limit: int) -> int:
    from tldcrawl.graph.depths import within_depth

    seeds, cut = set(), set()
    for fetch in read_fetches(session.folder):
        if fetch.depth == 0:
            seeds.add(fetch.url)
        elif fetch.reason == TOO_DEEP:
            cut.add(hash(fetch.url))
    reached = within_depth(session.folder, seeds, limit)
    return add(session.connection, (Addition(Entry(url, depth=depth)) for url, depth in reached if hash(url) in cut))
