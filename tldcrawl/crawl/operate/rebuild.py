"""Making a lost frontier anew from the crawl folder, so that the crawl goes on without fetching its pages again."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from tldcrawl import urls
from tldcrawl.crawl import archived
from tldcrawl.crawl.archived_counts import count_archived
from tldcrawl.crawl.audit import Audit, was_challenge
from tldcrawl.crawl.audit_abroad import restore_trials
from tldcrawl.crawl.config.attach import folder_id, refuse_without_frontier, scope_of, shared_redis_url
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.steering_file import restore_steering
from tldcrawl.crawl.operate.restraints import Waits, is_denial, judge_denials, redirects_to_stand_ins
from tldcrawl.crawl.operate.steering import Change, what_it_needs
from tldcrawl.durable import exclusive
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import all_files, read_documents
from tldcrawl.folder.log import is_need_met, read_fetches
from tldcrawl.folder.manifest import Manifest, read_manifest, require_crawl_folder, write_manifest
from tldcrawl.folder.repair import repair
from tldcrawl.folder.rounds import counts_once, first_round_began_at
from tldcrawl.frontier.connection import Connection, FrontierLostError
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.entries import Entry, seen_key
from tldcrawl.frontier.leases import Addition
from tldcrawl.frontier.queue import add
from tldcrawl.frontier.restore import (
    DomainHistory,
    finish_restoring,
    restore_domains,
    restore_pages,
    restore_seen,
    restore_text,
)
from tldcrawl.frontier.subresources import restore_scripted_sites
from tldcrawl.ingest.commoncrawl.archived import archived_slices, lead_files, slice_names
from tldcrawl.ordering.strategy import MAX_PRIORITY
from tldcrawl.progress import Progress, counted
from tldcrawl.records import SITE_RULES, Fetch, Flag, Kind, Refusal
from tldcrawl.text.novelty import text_hashes

_HAD_THEIR_TURN = (Refusal.ROBOTS, Refusal.FORGOTTEN, Refusal.MIDDLEWARE, Refusal.NO_BULK)


def rebuild(folders: Sequence[Path]) -> Change:
    """`folders` are all that the crawl's workers wrote to. If it is interrupted, it is safe to run again."""
    manifest, home = _manifest(folders), folders[0]
    options = Options.parse(manifest.settings)
    with exclusive(home / ".crawl.lock"), _connect(home, manifest) as connection:
        control, counts = Control(connection), Counter[str]()
        domains: defaultdict[str, DomainHistory] = defaultdict(DomainHistory)
        scripted: set[str] = set()
        denying: set[str] = set()
        waits, diverted = Waits(options.robots_agents), redirects_to_stand_ins(folders)
        for folder in folders:
            repair(folder)
            restore_steering(folder, control)
            restore_seen(connection, _done_urls(folder, counts, domains, waits, denying, diverted))
            restore_text(connection, _text_hashes(folder, options, counts, scripted))
            restore_pages(connection, (fetch.url for fetch in read_fetches(folder) if fetch.document))
            _restore_archive(connection, folder, options, counts)
        waits.add_to(domains)
        restore_domains(connection, domains)
        add(connection, (Addition(_entry(fetch)) for fetch in diverted.values() if fetch.referrer not in diverted))
        if denying:
            _restore_denials(connection, folders, denying)
        if not options.render:
            restore_scripted_sites(connection, scripted)
        scope = scope_of(home, manifest, control)
        restore_trials(folders, connection, manifest, scope)
        add(connection, Audit(folders, control, scope, options, is_rebuilding=True).missing())
        finish_restoring(connection, counts, [folder_id(folder) for folder in folders], options.download_delay)
        write_manifest(home, replace(manifest, redis_url=shared_redis_url(manifest)))
        queued = control.snapshot().queued
        lines = [f"Rebuilt the frontier: {counted(counts['fetched'], 'URL')} fetched, and {queued:,} queued."]
        if not any(all_files(folder, "seeds") for folder in folders):
            lines.append(
                "The folder has no list of its seeds. Give them again when you go on, if some were not reached."
            )
        return Change(queued, [*lines, *what_it_needs(home, manifest, control)])


def _manifest(folders: Sequence[Path]) -> Manifest:
    manifests = []
    for folder in folders:
        require_crawl_folder(folder)
        if not (manifest := read_manifest(folder)) or not manifest.settings:
            refuse_without_frontier(folder, "It was not written by a crawl. Name a crawl's own folder.")
        manifests.append(manifest)
        if manifest.id != manifests[0].id:
            raise UserError(f"{folder} and {folders[0]} hold different crawls. Name the folders of one.")
    return manifests[0]


def _connect(folder: Path, manifest: Manifest) -> Connection:
    """To a Redis that holds nothing, or an unfinished rebuild of this crawl."""
    try:
        connection = Connection(folder, shared_redis_url(manifest))
    except FrontierLostError:
        (folder / "frontier").rename(folder / f"frontier-damaged-{os.urandom(3).hex()}")
        connection = Connection(folder)
    try:
        connection.memory()  # refuses a server that would evict
        held = connection.open_crawl(manifest.id, manifest.scope, create=True, is_rebuilding=True)
        if not held or held[0] != manifest.id:
            raise UserError(f"{connection.place} holds another crawl. Set REDIS_URL to an empty database.")
        if not connection.is_rebuilding:
            raise UserError(
                f"{connection.place} still holds this crawl's frontier. "
                "To queue whatever it lacks, run `tldcrawl verify --repair` on the folder."
            )
    except BaseException:
        connection.close()
        raise
    return connection


def _done_urls(
    folder: Path,
    counts: Counter[str],
    domains: dict[str, DomainHistory],
    waits: Waits,
    denying: set[str],
    diverted: Container[str],
) -> Iterator[str]:
    """The URLs that need no other request, but for denials. On the way, it fills `counts` to `denying`."""
    progress = Progress("Log lines read")
    updated_since = first_round_began_at(folder)
    for fetch in read_fetches(folder):
        progress.advance()
        counts.update(counts_once(fetch, updated_since))
        is_new_page = bool(fetch.document) and not (fetch.change and fetch.started >= updated_since)
        waits.note(folder, fetch)
        if fetch.warc:
            domain, site = domains[urls.domain(fetch.url)], domains[urls.site(fetch.url)]
            domain.pages += is_new_page
            site.pages += is_new_page and site is not domain
            domain.size_bytes += fetch.size_bytes * (fetch.kind != Kind.RENDER)
            site.new_words += fetch.new_words
        is_done = fetch.reason in _HAD_THEIR_TURN or (fetch.is_answer and not was_challenge(folder, fetch))
        if fetch.url in diverted and 300 <= fetch.status < 400:
            continue
        if is_denial(fetch) and is_done:
            denying.add(urls.domain(fetch.url))
        elif is_need_met(fetch):
            yield seen_key(fetch.url, fetch.kind)
        elif is_done and fetch.kind not in SITE_RULES:
            yield fetch.url


def _restore_archive(connection: Connection, folder: Path, options: Options, counts: Counter[str]) -> None:
    """The pages from Common Crawl are in no log. Once they are marked, the audit queues what they lead to."""
    names = slice_names(folder)
    archived.spare_requests(connection, archived_slices(folder, frozenset(names)), options.render)
    counts.update(count_archived(folder))
    archived.mark(connection, [*names, *lead_files(folder, options.documents)])


def _restore_denials(connection: Connection, folders: Sequence[Path], domains: set[str]) -> None:
    """What a ban may have cost is queued again, unless it has been answered since."""
    final, doubtful = list[Entry](), list[Entry]()
    for fetch, is_final in judge_denials(chain.from_iterable(map(read_fetches, folders)), domains):
        (final if is_final else doubtful).append(_entry(fetch))
    restore_seen(connection, (entry.key for entry in final))
    add(connection, map(Addition, doubtful))


def _entry(fetch: Fetch) -> Entry:
    return Entry(fetch.url, Kind(fetch.kind), MAX_PRIORITY // 2, fetch.depth, referrer=fetch.referrer)


def _text_hashes(folder: Path, options: Options, counts: Counter[str], scripted: set[str]) -> Iterator[int]:
    """On the way, it counts the flags, and notes the domains that have pages with no text without scripts."""
    progress = Progress("Documents read")
    for document in read_documents(folder, include_open=True):
        progress.advance()
        if is_shell := Flag.NEEDS_JAVASCRIPT in document.flags and Flag.RENDER_FAILED not in document.flags:
            scripted.add(urls.domain(document.url))
        if not (is_shell and options.render):
            counts.update(f"flag:{flag}" for flag in document.flags)
        yield from text_hashes(document).keys()
