"""How each lease ended: the acknowledgement for the frontier, and the line for the fetch log."""

from __future__ import annotations

from tldcrawl import urls
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.attempt import Fault, FetchError, Job
from tldcrawl.crawl.worker.outage import OutageWatch
from tldcrawl.frontier.entries import Entry, Kind, shape
from tldcrawl.frontier.queue import Ack, Addition, Ending, Harvest
from tldcrawl.http.codings import inflate
from tldcrawl.http.responses import is_unavailable, redirect_target, retry_after_seconds
from tldcrawl.http.robots import MAX_ROBOTS_BYTES, MAX_ROBOTS_REDIRECTS, Robots
from tldcrawl.records import Capture, Fetch, Outcome

MAX_REDIRECTS = 10
MAX_SITEMAPS = 500  # named by one robots.txt


class Outcomes:
    def __init__(self, session: Session, outage: OutageWatch) -> None:
        self._session, self._outage = session, outage

    def ack(self, job: Job) -> Ack:
        """One whose harvest is NOTHING is a page, whose text and links are still to be weighed."""
        ack = Ack(job.lease, Ending.DONE, job.ended_monotonic)
        if job.capture:
            ack.rest_seconds, ack.size_bytes = retry_after_seconds(job.capture), len(job.capture.body)
        if job.ended_monotonic is not None:
            ack.counts |= {"requests": 1, "bytes": ack.size_bytes}
        if job.error:
            self._note_error(ack, job.error)
        else:
            assert job.capture
            self._note_response(ack, job.capture)
        return ack

    def _note_error(self, ack: Ack, error: FetchError) -> None:
        if error.fault == Fault.WITHDRAWN:
            ack.ending, ack.rest_seconds = Ending.RETURNED, max(ack.rest_seconds, error.rest_seconds)
        elif error.fault == Fault.REFUSED and ack.lease.entry.kind != Kind.ROBOTS:
            ack.counts[f"refused:{error.reason}"] = 1
        elif error.fault in (Fault.REFUSED, Fault.PRIVATE):
            ack.is_hopeless = True
            self._fail(ack, Ending.FAILED, error.reason)
        elif error.fault == Fault.UNREADABLE:
            self._fail(ack, Ending.BROKEN, error.reason)
        else:
            self._fail_unless_our_fault(ack, error.reason)

    def _note_response(self, ack: Ack, capture: Capture) -> None:
        reason = f"status {capture.status}"
        if is_unavailable(capture) and capture.status != 429:  # a proxy answers so when its own network is down
            self._fail_unless_our_fault(ack, reason)
            return
        self._outage.answered(ack.lease.domain, capture.url)
        if capture.status == 429 or capture.status >= 500:
            self._fail(ack, Ending.FAILED if capture.status == 429 else Ending.BROKEN, reason)
        elif ack.lease.entry.kind == Kind.ROBOTS:
            self._note_robots(ack, capture)
        else:
            ack.counts |= {"fetched": 1, f"status:{capture.status}": 1}
            ack.harvest = Harvest.NOTHING
            if target := redirect_target(capture):
                self._note_redirect(ack, target)

    def _fail(self, ack: Ack, ending: Ending, reason: str) -> None:
        ack.ending = Ending.FAILED if ack.lease.entry.kind == Kind.ROBOTS else ending
        ack.reason, ack.counts[f"error:{reason}"] = reason, 1

    def _fail_unless_our_fault(self, ack: Ack, reason: str) -> None:
        self._outage.failed(ack.lease.domain, was_alive=bool(ack.lease.rules))
        self._fail(ack, Ending.FAILED, reason)
        if self._outage.is_suspected:
            ack.ending, ack.rest_seconds = Ending.RETURNED, max(ack.rest_seconds, self._outage.rest_seconds)

    def _note_redirect(self, ack: Ack, target: str) -> None:
        entry = ack.lease.entry
        ack.harvest = Harvest.DETOUR if urls.domain(target) == ack.lease.domain else Harvest.ELSEWHERE
        url = urls.canonical(target) or target
        # A site that sends us to the same page with a session id gives it only under that address.
        insists = url == urls.canonical(entry.url) and target != entry.url
        reason = "too many redirects" if entry.redirects >= MAX_REDIRECTS else self._refusal(url, entry.kind)
        if reason:
            ack.counts[f"unfollowed:{reason}"] = 1
            return
        moved = entry._replace(
            url=target if insists else url,
            attempts=0,
            redirects=entry.redirects + 1,
            parent_shape=shape(entry.url),
        )
        ack.additions.append(Addition(moved, at_front=True, even_if_seen=insists))

    def _note_robots(self, ack: Ack, capture: Capture) -> None:
        """RFC 9309, 2.3.1: a redirect is followed to any host, and a file that is not there allows everything."""
        entry, target = ack.lease.entry, redirect_target(capture)
        if target and entry.redirects < MAX_ROBOTS_REDIRECTS:
            url = urls.origin(target) + urls.path_and_query(target)
            ack.additions.append(Addition(entry._replace(url=url, redirects=entry.redirects + 1), even_if_seen=True))
            return
        body = inflate(capture.body, capture.header("Content-Encoding"), MAX_ROBOTS_BYTES)[0]
        ack.ending = Ending.ROBOTS
        ack.robots = Robots(body if capture.status < 300 else b"", self._session.options.robots_agents)
        sitemaps = (urls.canonical(text, entry.url) for text in ack.robots.sitemaps[:MAX_SITEMAPS])
        ack.additions += (
            Addition(Entry(url, Kind.SITEMAP, entry.priority, entry.depth))
            for url in sitemaps
            if url and not self._refusal(url, Kind.SITEMAP)
        )

    def _refusal(self, url: str, kind: Kind) -> str:
        return self._session.scope.refusal(url, kind) or ("forgotten" if self._session.takedowns.covers(url) else "")


def log_line(job: Job, ack: Ack, worker: str) -> Fetch | None:
    """None for a lease that went back untried."""
    capture, entry = job.capture, job.lease.entry
    if ack.ended is None and job.error and job.error.fault == Fault.WITHDRAWN:
        return None
    place = capture.place if capture else None
    document = job.page.document if ack.is_document else None
    return Fetch(
        url=job.url,
        outcome=Outcome.ANSWERED if place else Outcome.UNSENT if ack.ended is None else Outcome.FAILED,
        started=round(job.started, 4),
        ended=round(job.ended or job.started, 4),
        kind=entry.kind.name.lower(),
        depth=entry.depth,
        status=capture.status if capture else 0,
        reason=job.error.reason if job.error else ack.reason,
        size_bytes=ack.size_bytes,
        address=job.route.address if job.route else "",
        worker=worker,
        warc=place,
        document=document.id if document else "",
        language=document.language if document else "",
        new_characters=ack.counts.get("new_characters", 0),
        new_words=ack.new_words,
        links=len(job.links) if ack.harvest else 0,
    )
