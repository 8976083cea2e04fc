"""Which of a page's links are queued, and with what priority."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tldcrawl import urls
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.errors import UserError
from tldcrawl.frontier.entries import MAX_DEPTH, Entry, Kind, shape
from tldcrawl.frontier.queue import Ack, Addition, Harvest
from tldcrawl.frontier.rescoring import rescore
from tldcrawl.ordering.strategy import MAX_NOTE_BYTES, MAX_PRIORITY, Queued, Score, Strategy, Verdict, Visit
from tldcrawl.records import Link, LinkKind

logger = logging.getLogger(__name__)

TOO_DEEP = "too deep"
_KINDS = {LinkKind.PAGE: Kind.PAGE, LinkKind.FEED: Kind.FEED, LinkKind.SITEMAP: Kind.SITEMAP}
_DOUBTFUL_RUN = 3  # links found after this many pages in a row with no new text wait until their domain has no others
_DOUBTFUL_PRIORITY = 1
_REMEMBERED_LINKS = 200_000


@dataclass(frozen=True, slots=True)
class Reading:
    """A page whose text has been weighed."""

    job: Job
    ack: Ack
    new_characters: Mapping[str, int]


class Follower:
    def __init__(self, session: Session, strategy: Strategy) -> None:
        self._session, self._strategy = session, strategy
        self.depth_limit = min(session.options.depth_limit or MAX_DEPTH, _or_deepest(strategy.depth_limit()))
        self._queued: set[int] = set()  # saves sending each page's menu to Redis again
        self._has_warned = False

    def follow(self, readings: Sequence[Reading]) -> list[tuple[str, int]]:
        """Puts each page's links in its acknowledgement. Gives those cut off for their depth, with that depth."""
        too_deep: list[tuple[str, int]] = []
        visits = [self._visit(reading, too_deep) for reading in readings]
        for reading, visit, verdict in zip(readings, visits, self._verdicts(visits), strict=True):
            ack = reading.ack
            ack.additions = self._additions(ack, visit.links, verdict.scores)
            ack.bonus = None if verdict.bonus is None else max(-4 * MAX_PRIORITY, min(int(verdict.bonus), MAX_PRIORITY))
            ack.drop = bool(verdict.drop)
        return too_deep

    def remember(self, acks: Iterable[Ack]) -> None:
        """Notes the links of acknowledgements that Redis has taken."""
        if len(self._queued) > _REMEMBERED_LINKS:
            self._queued.clear()
        self._queued.update(hash(addition.entry.url) for ack in acks for addition in ack.additions)

    def rescore(self, acks: Sequence[Ack]) -> None:
        if count := self._strategy.rescore_batch * len(acks):
            linked = (urls.domain(addition.entry.url) for ack in acks for addition in ack.additions)
            preferred = list(dict.fromkeys([*(ack.lease.domain for ack in acks), *linked]))
            rescore(self._session.connection, count, preferred, self._new_priorities)

    def _visit(self, reading: Reading, too_deep: list[tuple[str, int]]) -> Visit:
        job, counts, entry = reading.job, reading.ack.counts, reading.job.lease.entry
        scope, takedowns = self._session.scope, self._session.takedowns
        links = []
        for link in job.page.links:
            reason = scope.refusal(link.target, _KINDS[link.kind]) if link.follow else "nofollow"
            if not reason and takedowns and takedowns.covers(link.target):
                reason = "forgotten"
            if not reason and entry.depth >= self.depth_limit and hash(link.target) not in self._queued:
                reason = TOO_DEEP
                too_deep.append((link.target, entry.depth + 1))
            if reason:
                counts[f"unfollowed:{reason}"] = counts.get(f"unfollowed:{reason}", 0) + 1
            else:
                links.append(link)
        return Visit(_queued(entry), job.page.document, links, reading.ack.size_bytes, reading.new_characters)

    def _additions(self, ack: Ack, links: Sequence[Link], scores: Sequence[Score | None]) -> list[Addition]:
        source, at_front = ack.lease.entry, self._strategy.newest_first
        run = 0 if ack.harvest == Harvest.TEXT else 1 if source.kind == Kind.SITEMAP else source.barren_run + 1
        parent = shape(source.url)
        additions = []
        for link, score in zip(links, scores, strict=True):
            if score is None:
                ack.counts["unfollowed:strategy"] = ack.counts.get("unfollowed:strategy", 0) + 1
            elif hash(link.target) not in self._queued:
                priority, note = self._allowed(score.priority, run), score.note[:MAX_NOTE_BYTES]
                entry = Entry(link.target, _KINDS[link.kind], priority, source.depth + 1, 0, run, 0, parent, note)
                additions.append(Addition(entry, at_front))
        return additions[::-1] if at_front else additions

    def _allowed(self, priority: int, barren_run: int) -> int:
        is_doubtful = barren_run >= _DOUBTFUL_RUN and self._session.options.trap_patience
        return max(0, min(int(priority), _DOUBTFUL_PRIORITY if is_doubtful else MAX_PRIORITY))

    def _verdicts(self, visits: list[Visit]) -> list[Verdict]:
        try:
            verdicts = self._strategy.visit(visits) if visits else []
            if [len(verdict.scores) for verdict in verdicts] != [len(visit.links) for visit in visits]:
                raise ValueError("a strategy must give a verdict for each visit, with a score for each link")
        except UserError:
            raise
        except Exception:
            self._warn()
            return [Verdict([Score(MAX_PRIORITY // 2)] * len(visit.links)) for visit in visits]
        return verdicts

    def _new_priorities(self, entries: list[Entry]) -> list[int]:
        try:
            priorities = self._strategy.rescore([_queued(entry) for entry in entries])
            return [self._allowed(new, entry.barren_run) for new, entry in zip(priorities, entries, strict=True)]
        except UserError:
            raise
        except Exception:
            self._warn()
            return [entry.priority for entry in entries]

    def _warn(self) -> None:
        if not self._has_warned:
            logger.exception("The strategy failed. The links that it cannot score get a middle priority.")
        self._has_warned = True


def _or_deepest(limit: int | None) -> int:
    return MAX_DEPTH if limit is None else limit


def _queued(entry: Entry) -> Queued:
    return Queued(entry.url, entry.depth, entry.priority, entry.note)
