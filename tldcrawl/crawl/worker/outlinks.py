"""Outlink selection: which of a page's links are queued, and with what priority."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tldcrawl import urls
from tldcrawl.crawl.config.abroad import finding_of
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.abroad import ForeignLinks
from tldcrawl.crawl.worker.kinds.contract import Stored, Unfollowed
from tldcrawl.crawl.worker.new_text import NewText
from tldcrawl.crawl.worker.translations import translations
from tldcrawl.errors import UserError
from tldcrawl.frontier.entries import MAX_DEPTH, Entry
from tldcrawl.frontier.evidence import Finding
from tldcrawl.frontier.families import Prior, classify
from tldcrawl.frontier.leases import Addition, Standing
from tldcrawl.frontier.rescoring import rescore
from tldcrawl.ordering.strategy import MAX_NOTE_BYTES, MAX_PRIORITY, Queued, Score, Strategy, Verdict, Visit
from tldcrawl.records import Kind, Link, Refusal
from tldcrawl.text.documents.addresses import looks_like_document

logger = logging.getLogger(__name__)

_DOUBTFUL_RUN = 3  # links found after this many pages in a row with no new text wait until their domain has no others
_DOUBTFUL_PRIORITY = 1
_REMEMBERED_LINKS = 200_000


@dataclass(frozen=True, slots=True)
class ScoredLinks:
    """A page's links, as the strategy has judged them."""

    additions: Sequence[Addition]
    declined: Sequence[Link]
    standing: Standing


@dataclass(frozen=True, slots=True)
class ScoredPage:
    """An answered URL that is no redirect, with its new text and the links that the scope allows."""

    entry: Entry
    text: NewText
    visit: Visit  # as the strategy is shown it
    out_of_scope: Sequence[str]  # a reason for each link
    too_deep: Sequence[Unfollowed]
    finding: Finding | None = None  # under `--abroad` or `--parallel`
    translations: Sequence[Link] = ()  # queued whatever the strategy says
    links: ScoredLinks | None = None  # None until the strategy has answered

    def unfollowed_counts(self) -> dict[str, int]:
        declined = [Refusal.STRATEGY] * len(self.links.declined) if self.links else []
        reasons = Counter([*self.out_of_scope, *(one.reason for one in self.too_deep), *declined])
        return {f"unfollowed:{reason}": count for reason, count in reasons.items()}


class Outlinks:
    """Chooses and ranks the links to queue. `verdicts` and `rescore` run on the strategy's thread, and the other
    methods on the commit thread."""

    def __init__(self, session: Session, strategy: Strategy) -> None:
        self._session, self._strategy = session, strategy
        own_limit = strategy.depth_limit()
        self.depth_limit = min(session.options.depth_limit or MAX_DEPTH, MAX_DEPTH if own_limit is None else own_limit)
        self._queued: dict[str, set[int]] = {}  # by Redis's run; saves sending each page's menu to it again
        self._has_warned = False
        self._foreign = ForeignLinks(session.scope, session.goal.languages) if session.scope.is_abroad else None

    def select(self, stored: Stored, text: NewText) -> ScoredPage:
        """Applies the rules of scope and depth to a page's links. Most are its site's menu, and are known already."""
        entry, scope, queued = stored.entry, self._session.scope, self._known()
        skipped = frozenset() if self._strategy.scores_known_links else queued
        links, known, reasons, too_deep = [], [], [], []
        is_parallel, foreign, found = self._session.options.parallel, self._foreign, stored.item.page.links
        finding = finding_of(text.document, self._session.goal.languages) if foreign or is_parallel else None
        if foreign:
            found = tuple({(url := scope.address(one.target)): one._replace(target=url) for one in found}.values())
        for link in found:
            if hash(link.target) in skipped:
                known.append(link)
            elif reason := self._refusal(link, entry, finding):
                reasons.append(reason)
            elif entry.depth >= self.depth_limit and hash(link.target) not in queued:
                too_deep.append(Unfollowed(link.target, entry.depth + 1, Refusal.TOO_DEEP))
            else:
                links.append(link)
        visit = Visit(_queued(entry), text.document, links, len(stored.item.capture.body), text.characters, known)
        named: Sequence[Link] = ()
        if is_parallel and text.document and finding == Finding.WANTED:
            wanted, modelled = self._session.goal.languages, self._session.identifier.languages
            named = translations(text.document, [*links, *known], wanted, modelled)
        if foreign and text.document and not (is_parallel and foreign.may_be_translation(entry, found)):
            text = replace(text, document=foreign.flagged(text.document))
        return ScoredPage(entry, text, visit, reasons, too_deep, finding, named)

    def verdicts(self, visits: Sequence[Visit]) -> list[Verdict]:
        try:
            verdicts = self._strategy.visit(visits)
            if [len(verdict.scores) for verdict in verdicts] != [len(visit.links) for visit in visits]:
                raise ValueError("a strategy must give a verdict for each visit, with a score for each link")
        except UserError:
            raise
        except Exception:
            self._warn()
            return list(map(neutral_verdict, visits))
        return verdicts

    def scored(self, page: ScoredPage, verdict: Verdict) -> ScoredLinks:
        """Makes a queue entry of each link that the strategy has scored."""
        source, at_front, queued = page.entry, self._strategy.newest_first, self._known()
        run = 0 if page.text.is_enough else 1 if source.kind == Kind.SITEMAP else source.barren_run + 1
        # A front page often has no text, and what it offers of its own site is no trap for that.
        is_entrance = source.kind == Kind.PAGE and not source.family and not source.barren_run
        own_run, is_recrawl = 0 if is_entrance else run, bool(self._session.goal.earlier)
        highest, depth = self._highest_priority(run), source.depth + 1
        is_stand_in, may_be_file = page.text.is_stand_in, self._session.scope.may_be_file
        additions, sitemaps, declined = [], [], []
        translated = {link.target for link in page.translations}
        for link, score in zip(page.visit.links, verdict.scores, strict=True):
            if link.target in translated:
                continue
            if score is None:
                declined.append(link)
            elif hash(link.target) not in queued:
                priority, note = max(0, min(int(score.priority), highest)), score.note[:MAX_NOTE_BYTES]
                priority = 0 if self._goes_last(link.target) else priority
                family, prior = classify(link, source.url, is_stand_in, may_be_file(link.target))
                link_run = own_run if family else run
                if source.is_revisit and prior <= Prior.ORDINARY:  # news, which no verdict on older links holds back
                    family, prior, link_run = 0, Prior.VOUCHED, 0
                entry = Entry(
                    *(link.target, link.kind, priority, depth, 0, link_run, 0, note),
                    referrer=source.url,
                    family=family,
                    prior=prior,
                    modified=link.modified if is_recrawl else 0,
                )
                if link.kind is Kind.SITEMAP and self._session.options.sitemaps_go_first:
                    sitemaps.append(Addition(entry._replace(priority=max(priority, source.priority)), at_front=True))
                else:
                    additions.append(Addition(entry, at_front))
        if at_front:
            additions.reverse()
        additions += reversed(sitemaps)
        if self._foreign and page.finding:
            additions = self._foreign.additions(additions, page.visit.links, source, page.finding)
        additions += (_translation(link, source) for link in page.translations)
        return ScoredLinks(additions, declined, _standing(verdict, source))

    def remember(self, additions: Iterable[Addition], run_id: str) -> None:
        """Notes the links that a run of Redis has taken. Its next run may have lost them, so it starts with none."""
        queued = self._queued.get(run_id, set())
        self._queued = {run_id: queued if len(queued) < _REMEMBERED_LINKS else set()}
        certain = (one for one in additions if not one.entry.redirects and not one.is_tentative)
        self._queued[run_id].update(hash(addition.entry.key) for addition in certain)

    def is_queued(self, key: str) -> bool:
        return hash(key) in self._known()

    def rescore(self, pages: Sequence[ScoredPage]) -> None:
        if count := self._strategy.rescore_batch * len(pages):
            linked = (addition.entry for page in pages if page.links for addition in page.links.additions)
            entries = (*(page.entry for page in pages), *linked)
            preferred = list(dict.fromkeys(urls.domain(entry.url) for entry in entries))
            rescore(self._session.connection, count, preferred, self._new_priorities)

    def _refusal(self, link: Link, source: Entry, finding: Finding | None) -> str:
        reason = self._session.scope.refusal(link.target, link.kind) if link.follow else "nofollow"
        return self._foreign.refusal(link, source.url, finding) if self._foreign and not reason else reason

    def _known(self) -> set[int]:
        return self._queued.get(self._session.connection.run_id, set())

    def _goes_last(self, url: str) -> bool:
        """A site's documents are fetched after its pages."""
        return self._session.options.documents and looks_like_document(url)

    def _highest_priority(self, barren_run: int) -> int:
        is_doubtful = barren_run >= _DOUBTFUL_RUN and self._session.options.trap_patience
        return _DOUBTFUL_PRIORITY if is_doubtful else MAX_PRIORITY

    def _new_priorities(self, entries: list[Entry]) -> list[int]:
        try:
            priorities = self._strategy.rescore([_queued(entry) for entry in entries])
            limits = [0 if self._goes_last(one.url) else self._highest_priority(one.barren_run) for one in entries]
            return [
                entry.priority if entry.is_translation else max(0, min(int(new), highest))
                for entry, new, highest in zip(entries, priorities, limits, strict=True)
            ]
        except UserError:
            raise
        except Exception:
            self._warn()
            return [entry.priority for entry in entries]

    def _warn(self) -> None:
        if not self._has_warned:
            logger.exception("The strategy failed. The links that it cannot score get a middle priority.")
        self._has_warned = True


def neutral_verdict(visit: Visit) -> Verdict:
    return Verdict([Score(MAX_PRIORITY // 2)] * len(visit.links))


def _standing(verdict: Verdict, source: Entry) -> Standing:
    """What one blog shows must not lower or end all the others on its platform."""
    if urls.domain(source.url) in urls.BLOG_PLATFORMS:
        return Standing()
    bonus = None if verdict.bonus is None else max(-4 * MAX_PRIORITY, min(int(verdict.bonus), MAX_PRIORITY))
    return Standing(bonus, bool(verdict.drop))


def _translation(link: Link, source: Entry) -> Addition:
    entry = Entry(link.target, depth=source.depth + 1, is_sample=True, referrer=source.url, is_translation=True)
    return Addition(entry, at_front=True)


def _queued(entry: Entry) -> Queued:
    return Queued(entry.url, entry.depth, entry.priority, entry.note)
