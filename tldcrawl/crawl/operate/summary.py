"""What a crawl tells its user: a progress line while it runs, and a summary at the end."""

from __future__ import annotations

import logging
import shlex
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.operate.formatting import (
    ASIDE_MEANINGS,
    BY_DESIGN,
    may_be_missing,
    named_counts,
    needs_met,
    render_advice,
)
from tldcrawl.crawl.update.rounds import gains, tallied
from tldcrawl.errors import UserError
from tldcrawl.folder.rounds import read_rounds
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.rounds import SharedRound
from tldcrawl.frontier.status import Aside, Snapshot
from tldcrawl.progress import counted
from tldcrawl.records import Change

logger = logging.getLogger(__name__)

_REMEDIES = {  # for a crawl that no seed answered, by the first of these errors that it met
    "private address": "To crawl private addresses, add -s ALLOW_PRIVATE_ADDRESSES=true.",
    "challenge": "A firewall tests for a browser there. Ask the sites' owners to let tldcrawl in.",
    "pipeline error": "An item pipeline raised the errors above. Mend it, and run the same command again.",
}
_USUAL_REMEDY = "Check the seeds, the network and any proxy, and run the same command again."


@contextmanager
def reporting(session: Session) -> Iterator[None]:
    """Shows progress while the block runs, and then the summary."""
    control, done = Control(session.connection), threading.Event()
    before = control.snapshot()
    if before.is_finished and before.fetched and not before.suspended_sites and not session.round:
        logger.info("This crawl is already finished. `tldcrawl update`, `seed` and `retry` can give it more to do.")

    def show() -> None:
        while not done.wait(session.options.progress_seconds):
            with suppress(UserError):
                logger.info("%s", progress_line(_of_run(control.snapshot(), session.round)))

    threading.Thread(target=show, name="progress", daemon=True).start()
    try:
        yield
    finally:
        done.set()
    try:
        snapshot, suspended = control.snapshot(), control.suspended_by_reason()
    except RedisAwayError:
        print(f"Stopped. The same command goes on from here. The files are in {session.folder}.")
        return
    if session.round:
        print(round_summary(snapshot, session.round, session.folder, suspended), flush=True)
        return
    _require_an_answer(snapshot)
    print(summary(snapshot, session.folder, session.goal.languages, suspended), flush=True)


def progress_line(snapshot: Snapshot) -> str:
    rate = sum(worker.pages_per_second for worker in snapshot.workers)
    parts = [
        f"{counted(snapshot.counts.get('documents', 0), 'page')} ({rate:.1f}/s)",
        f"{snapshot.queued:,} queued on {counted(snapshot.domains, 'domain')}",
        f"{snapshot.counts.get('new_words', 0):,} words",
        _shares(snapshot.group("language"), 3) or listed(snapshot.group("error")),
    ]
    if (rules := snapshot.counts.get("site rules", 0)) > 2 * snapshot.fetched:
        parts.append(f"each site is first asked for robots.txt and tdmrep.json: {rules:,} read")
    obstacle = "paused" if snapshot.is_paused else next((w.waiting for w in snapshot.workers if w.waiting), "")
    return " | ".join(filter(None, [*parts, obstacle and f"waiting: {obstacle}"]))


def summary(snapshot: Snapshot, folder: Path, wanted: Collection[str], suspended: Mapping[str, int]) -> str:
    """`wanted` are the languages asked for, and `suspended` counts the URLs on such sites by their last error."""
    counts, path = snapshot.counts, shlex.quote(str(folder))
    aside = {ASIDE_MEANINGS[Aside(name)]: n for name, n in snapshot.group("aside").items() if name in ASIDE_MEANINGS}
    reasons = {ASIDE_MEANINGS[Aside.SUSPENDED]: f" ({listed(suspended)})"}
    statuses = {status: count for status, count in snapshot.group("status").items() if status >= "400"}
    rows = {
        "Pages": f"{counts.get('documents', 0):,} from {counts.get('requests', 0):,} requests, "
        f"{counts.get('bytes', 0) / 1e6:,.1f} MB, {counts.get('new_words', 0):,} words of new text",
        "Recrawl": _since_earlier(snapshot, folder),
        "Requests": listed(snapshot.group("bought")),
        "No request": listed(snapshot.group("saved")),
        "Languages": _shares(snapshot.group("language"), 10),
        "Wanted": ", ".join(_yield_in(code, counts) for code in sorted(wanted)),
        "Error pages": ", ".join(f"{count:,} with status {status}" for status, count in statuses.items()),
        "Flagged": listed(snapshot.group("flag")),
        "Documents": _passed_over(counts.get("passed documents", 0)),
        "Not read": listed(snapshot.group("unread")),
        "Page needs": needs_met(snapshot.group("needs"), snapshot.group("render fault")),
        "JavaScript": render_advice(counts.get("scripted sites", 0), snapshot.group("needs")),
        "Refused": listed(snapshot.group("refused")),
        "Links left": listed(snapshot.group("unfollowed")),
        "Errors": listed(snapshot.group("error")),
        "Set aside": ", ".join(f"{count:,} {meaning}{reasons.get(meaning, '')}" for meaning, count in aside.items()),
        "Not needed": ", ".join(
            f"{n:,} {why}" for name, why in BY_DESIGN.items() if (n := counts.get(f"aside:{name}"))
        ),
        "Missing": may_be_missing(snapshot.missing),
        "Files": f"{folder}: warc/, text/, links/, redirects/ and log/",
    }
    steps = [f"tldcrawl corpus build {path} --out corpus", f"tldcrawl graph languages {path} --out graph"]
    steps += [f"tldcrawl serve {path}", *([f"tldcrawl retry {path}"] if aside else [])]
    steps += [f"tldcrawl scans {path}"] if counts.get("flag:scanned") or counts.get("flag:has-scans") else []
    lines = [f"  {name:<11} {text}" for name, text in rows.items() if text]
    if 2 * (statuses.get("403", 0) + counts.get("error:challenge", 0)) > snapshot.fetched:
        lines.append(
            "Most answers were status 403 or a firewall's challenge, so these sites keep crawlers out. "
            "Give a CONTACT, and ask their owners to let tldcrawl in."
        )
    return "\n".join([_headline(snapshot, sum(aside.values())), *lines, "Next:", *(f"  {step}" for step in steps)])


def round_summary(snapshot: Snapshot, shared: SharedRound, folder: Path, suspended: Mapping[str, int]) -> str:
    """What one round of `update` has found."""
    found, own = tallied(shared, snapshot.counts), _of_run(snapshot, shared)
    rows = {
        "New": f"{counted(found.new, 'page')} from {counted(found.requests, 'request')}, "
        f"{counted(found.new_words, 'word')} of new text",
        "Changed": counted(found.changed, "page"),
        "Gone": counted(found.gone, "page"),
        "Unchanged": counted(found.unchanged, "page"),
        "Requests": listed(own.group("bought")),
        "No request": listed(own.group("saved")),
        "Flagged": listed(own.group("flag")),
        "Refused": listed(own.group("refused")),
        "Errors": listed(own.group("error")),
        "Set aside": f"{counted(sum(suspended.values()), 'URL')} {ASIDE_MEANINGS[Aside.SUSPENDED]}" * bool(suspended),
        "In all": f"{counted(snapshot.stored_counts.get('documents', 0), 'page')} in {folder}",
    }
    headline = f"Round {found.number} is finished."
    if not snapshot.is_finished:
        headline = f"Round {found.number} stopped with {snapshot.queued:,} URLs queued. The same command goes on."
    return "\n".join([headline, *(f"  {name:<11} {text}" for name, text in rows.items() if text)])


def _of_run(snapshot: Snapshot, shared: SharedRound | None) -> Snapshot:
    """In a round, with only what that has added to the counters."""
    if not shared:
        return snapshot
    gained = {name: count for name, count in gains(shared, snapshot.counts).items() if count > 0}
    queued = {name: count for name, count in snapshot.counts.items() if name.startswith(("queued", "aside:"))}
    return replace(snapshot, counts=gained | queued)


def _since_earlier(snapshot: Snapshot, folder: Path) -> str:
    """How a recrawl's pages compare with the earlier crawl's."""
    changes = snapshot.group("change")
    if not changes or read_rounds(folder):
        return ""
    new = snapshot.counts.get("documents", 0) - changes.get(Change.CHANGED, 0) - changes.get(Change.UNCHANGED, 0)
    return listed({"new": max(new, 0), **changes})


def _passed_over(documents: int) -> str:
    return f"{counted(documents, 'linked file')} passed over; --documents fetches and reads such" if documents else ""


def _yield_in(language: str, counts: Mapping[str, int]) -> str:
    pages, words = counts.get(f"language:{language}", 0), counts.get(f"words:{language}", 0)
    return f"{language} {counted(pages, 'page')} and {counted(words, 'word')}"


def _require_an_answer(snapshot: Snapshot) -> None:
    if snapshot.is_finished and not snapshot.fetched and snapshot.suspended_sites and not snapshot.group("refused"):
        errors = snapshot.group("error")
        remedy = next((remedy for error, remedy in _REMEDIES.items() if error in errors), _USUAL_REMEDY)
        raise UserError(f"no seed answered ({listed(errors)}). {remedy}")


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(named_counts(counts))


def _headline(snapshot: Snapshot, aside: int) -> str:
    if not snapshot.is_finished:
        return f"Stopped with {snapshot.queued:,} URLs queued. The same command goes on from here."
    if snapshot.queued:
        resting = f"{counted(snapshot.queued, 'URL')} on sites that asked for a rest of over an hour"
        return f"The crawl is finished, but for {resting}{f', and {aside:,} set aside' if aside else ''}."
    if aside:
        return f"The crawl is finished, but for {counted(aside, 'URL')} set aside: see below."
    return "The crawl is finished."


def _shares(counts: Mapping[str, int], most: int) -> str:
    total = sum(counts.values())
    shown = ", ".join(f"{name} {count / total:.0%}" for name, count in islice(counts.items(), most))
    return shown + (f" and {len(counts) - most} more" if len(counts) > most else "")
