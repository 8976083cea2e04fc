"""Changing a crawl's course, whether or not it runs. Every change is kept in the frontier, so all workers obey it."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path

from tldcrawl import urls
from tldcrawl.batches import chunks
from tldcrawl.crawl.config.attach import attach, dotted, scope_of
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.scope import OUT_OF_SCOPE, Scope
from tldcrawl.crawl.config.seeds import SeedCounts, given_hosts, given_seeds, queue_seeds
from tldcrawl.crawl.config.steering_file import save_steering
from tldcrawl.crawl.operate.formatting import DAY_SECONDS, duration, pace
from tldcrawl.crawl.operate.set_aside import (
    OTHER_REMEDIES,
    REASONS,
    SetAside,
    names_aside,
    reasons_aside,
    remedy,
    urls_aside,
)
from tldcrawl.errors import UserError
from tldcrawl.folder.manifest import Manifest
from tldcrawl.folder.writer import FolderWriter
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.queue import add
from tldcrawl.frontier.status import Aside
from tldcrawl.http.robots import MAX_CRAWL_DELAY_SECONDS
from tldcrawl.progress import counted

FAILURES = (Aside.FAILED, Aside.SUSPENDED)
_EXAMPLES = 5
_SEEDS_AT_ONCE = 50_000
_DELAY = re.compile(r"(\d{1,9}(?:\.\d*)?|\.\d+)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)?")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY_SECONDS}
_LONGEST_WAIT_SECONDS = 3600  # a domain that is due later does not keep the crawl from ending; see lua/lease.lua


@dataclass(frozen=True)
class Change:
    """What a command did."""

    count: int  # of the URLs or domains that it changed
    lines: list[str]  # for the operator


def pause(folder: Path) -> Change:
    with controlling(folder) as (_, control):
        was_paused = control.snapshot().is_paused
        control.set_paused(True)
    news = "The crawl was paused already." if was_paused else "Paused. Requests under way are finished and stored."
    return Change(int(not was_paused), [news, f"To go on: tldcrawl resume {shlex.quote(str(folder))}"])


def resume(folder: Path) -> Change:
    with controlling(folder) as (manifest, control):
        was_paused = control.snapshot().is_paused
        control.set_paused(False)
        news = "Resumed." if was_paused else "The crawl was not paused."
        return Change(int(was_paused), [news, *what_it_needs(folder, manifest, control)])


def block(folder: Path, typed: Iterable[str]) -> Change:
    """Each name is a domain, a host or a URL, and stands for that host and its subdomains."""
    hosts, count, lines = _hosts(typed), 0, []
    with controlling(folder) as (manifest, control):
        for host in hosts:
            count += (is_new := control.set_blocked(host, True))
            lines.append(f"Blocked {host} and its subdomains." if is_new else f"{host} was blocked already.")
            if host != (domain := urls.domain_of_host(host)) and domain not in hosts:
                lines.append(f"The rest of {domain} is not affected.")
            lines += spelling_doubts(host, manifest, control)
    return Change(count, [*lines, "What is stored stays; `tldcrawl forget` removes it."])


def unblock(folder: Path, typed: Iterable[str]) -> Change:
    hosts, count, lines = _hosts(typed), 0, []
    with controlling(folder) as (manifest, control):
        blocked = set(control.blocked())
        for host in hosts:
            wider = control.domain(urls.domain_of_host(host)).block_over(host)
            if wider and wider not in hosts and host not in blocked:
                raise UserError(
                    f"{host} is blocked as a part of {wider}. Unblock that, then block any part of it again."
                )
        for host in hosts:
            count += (is_lifted := host in blocked and control.set_blocked(host, False))
            lines.append(f"Unblocked {host}." if is_lifted else f"{host} was not blocked.")
        related = {name for host in hosts for name in control.domain(urls.domain_of_host(host)).blocked}
        lines += [f"{name} is still blocked." for name in sorted(related)]
        return Change(count, [*lines, *what_it_needs(folder, manifest, control)])


def slow(folder: Path, typed: str, delay_seconds: float) -> Change:
    """For the whole registrable domain, whose hosts share one clock. 0 lifts it."""
    if not 0 <= delay_seconds <= MAX_CRAWL_DELAY_SECONDS:
        raise UserError(f"the delay must be from 0 to {duration(MAX_CRAWL_DELAY_SECONDS)}. For longer, use `block`.")
    name = urls.domain_of_host(typed_host(typed))
    with controlling(folder) as (manifest, control):
        control.slow(name, delay_seconds)
        domain = control.domain(name)
        lines = [f"{name} and its subdomains get {pace(domain, control.snapshot().delay_seconds)}."]
        if 0 < delay_seconds < domain.delay_seconds - 0.001:
            lines.append(f"{duration(delay_seconds)} is shorter than that, and `slow` never makes a crawl faster.")
        if delay_seconds > _LONGEST_WAIT_SECONDS:
            lines.append("A wait of over an hour does not keep the crawl from ending. The domain's URLs stay queued.")
        return Change(1, [*lines, *spelling_doubts(name, manifest, control)])


def parse_delay(text: str) -> float:
    """The seconds in `30`, `30s`, `1.5m` or `2 hours`. `off` is 0."""
    if (text := text.strip().lower()) == "off":
        return 0
    if not (match := _DELAY.fullmatch(text)):
        raise UserError(f"{text!r} is not a delay. Give seconds, as in 30 or 7.5; or 5m, 1h, or `off` to lift it.")
    return float(match[1]) * _UNIT_SECONDS[(match[2] or "s")[0]]


def retry(folder: Path, typed: Iterable[str] = (), reasons: Collection[Aside] = FAILURES) -> Change:
    """Queues again what is set aside for these reasons: on the domains named, or on all."""
    if other := next((reason for reason in reasons if reason in OTHER_REMEDIES), None):
        raise UserError(f"URLs that are set aside as {other} would be so again. Queue them with {remedy(other)}.")
    domains = typed_domains(typed)
    with controlling(folder) as (manifest, control):
        counts = {reason: control.retry(reason, names_aside(control, reason, domains)) for reason in reasons}
        total, parts = sum(counts.values()), ", ".join(f"{n:,} {reason}" for reason, n in counts.items() if n)
        place = f" on {', '.join(sorted(domains))}" if domains else ""
        lines = [f"Queued {counted(total, 'URL')} again{place}: {parts}."]
        if not total:
            lines = [f"No URL{place} is set aside as {' or '.join(reasons)}."]
        left = control.snapshot().group("aside")
        for reason in (reason for reason in REASONS if reason in left and reason not in reasons):
            way = OTHER_REMEDIES.get(reason, f"--reason {reason}")
            lines.append(f"Still set aside: {left[reason]:,} {reason}, which {way} queues again.")
        return Change(total, [*lines, *what_it_needs(folder, manifest, control)])


def list_aside(folder: Path, typed: Iterable[str] = (), reasons: Collection[Aside] = FAILURES) -> Iterator[SetAside]:
    """What is set aside for these reasons: on the domains named, or on all."""
    domains = typed_domains(typed)
    with attach(folder) as (_, connection):
        for reason in reasons:
            yield from urls_aside(folder, Control(connection), reason, domains)


def list_skipped(folder: Path, typed: Iterable[str], rules: Collection[str]) -> Iterator[tuple[str, str]]:
    """The links that these rules of scope have kept out of the frontier, each with its rule."""
    from tldcrawl.crawl.audit import Audit

    domains = typed_domains(typed)
    with attach(folder) as (manifest, connection):
        control = Control(connection)
        found = Audit([folder], control, scope_of(folder, manifest, control), Options.parse(manifest.settings))
        for url, rule in found.refused():
            if rule in rules and (not domains or urls.domain(url) in domains):
                yield url, rule


def retry_skipped(folder: Path, typed: Iterable[str], rules: Collection[str]) -> Change:
    """Queues what `list_skipped` gives as seeds, which are exempt from the rules on file types and words."""
    counts = SeedCounts()
    with controlling(folder) as (manifest, control):
        skipped = (url for url, _ in list_skipped(folder, typed, rules))
        add_seeds(folder, control, scope_of(folder, manifest, control), skipped, counts)
        line = f"Queued {counted(counts.added, 'URL')} skipped by {' or '.join(rules)}."
        return Change(counts.added, [line, *what_it_needs(folder, manifest, control)])


def seed(folder: Path, sources: Sequence[str], hosts: str = "") -> Change:
    """Each source is a list, an earlier crawl's folder, or URLs. `hosts` lists hosts to allow outside the TLD."""
    counts = SeedCounts()
    seeds = [given_seeds(source, counts.rejected) for source in sources]
    allowed = given_hosts(hosts) if hosts else set()
    if hosts and not allowed:
        raise UserError(f"{hosts} names no host. Give a list with a domain or a URL on each line.")
    with controlling(folder) as (manifest, control):
        control.allow_hosts(allowed)
        lines = [f"Allowed {counted(len(allowed), 'host')}, each with its subdomains."] if allowed else []
        if sources:
            scope = scope_of(folder, manifest, control)
            aside = add_seeds(folder, control, scope, chain(*seeds), counts)
            lines += _seed_lines(counts, sources, scope)
            lines += [
                f"Of the known seeds, {count:,} will not be fetched: set aside as {reason}, until {remedy(reason)}."
                for reason, count in Counter(aside.values()).items()
            ]
        return Change(counts.added, [*lines, *what_it_needs(folder, manifest, control)])


def add_seeds(
    folder: Path, control: Control, scope: Scope, seeds: Iterable[str], counts: SeedCounts
) -> dict[str, Aside]:
    """Queues the new seeds. Gives those that were known and are set aside, where seeding leaves them."""
    aside: dict[str, Aside] = {}

    def looked_up() -> Iterator[str]:
        for some in chunks(map(scope.address, seeds), _SEEDS_AT_ONCE):
            aside.update(reasons_aside(control, list(compress(some, control.have_seen(some)))))
            yield from some

    with closing(FolderWriter(folder)) as writer:
        queue_seeds(control.connection, looked_up(), scope, writer, counts)
    return aside


def audit(folder: Path, may_queue: bool) -> Change:
    """Counts the URLs that the crawl has heard of and lost track of, and queues them if it may."""
    from tldcrawl.crawl.audit import Audit

    with controlling(folder) as (manifest, control):
        found = Audit([folder], control, scope_of(folder, manifest, control), Options.parse(manifest.settings))
        missing = found.missing()
        examples = list(islice(missing, _EXAMPLES))
        count = (
            add(control.connection, chain(examples, missing)) if may_queue else len(examples) + sum(1 for _ in missing)
        )
        left = ", ".join(f"{reason} {number:,}" for reason, number in found.left.most_common())
        lines = [f"URLs that the rules leave out: {left}."] if left else []
        if not count:
            return Change(0, [*lines, "Every link that may be followed is fetched, refused, queued or set aside."])
        lines += [f"{counted(count, 'URL')} neither fetched nor in the frontier, such as:"]
        lines += [f"  {addition.entry.url}" for addition in examples]
        if may_queue:
            return Change(count, [*lines, "They are queued now.", *what_it_needs(folder, manifest, control)])
        return Change(count, [*lines, f"To queue them: tldcrawl verify {shlex.quote(str(folder))} --repair"])


def _start_command(folder: Path, manifest: Manifest) -> str:
    words = ["tldcrawl", "crawl", *manifest.scope, "--out", str(folder)]
    if manifest.redis_url and not os.environ.get("REDIS_URL"):
        words += ["-s", f"REDIS_URL={manifest.redis_url}"]
    return shlex.join(words)


@contextmanager
def controlling(folder: Path) -> Iterator[tuple[Manifest, Control]]:
    with attach(folder) as (manifest, connection):
        yield manifest, Control(connection)
        save_steering(folder, Control(connection))


def typed_domains(typed: Iterable[str]) -> set[str]:
    """The registrable domains of some typed domains, hosts or URLs."""
    return set(map(urls.domain_of_host, _hosts(typed)))


def _hosts(typed: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(typed_host(word) for text in typed for word in _words(text)))


def _words(text: str) -> list[str]:
    return [text] if "/" in text else re.findall(r"[^\s,;]+", text) or [text]


def typed_host(typed: str) -> str:
    """Whoever names www.kvf.fo means the site, which answers without the www as well."""
    text = typed.strip()
    url = urls.canonical(text if "://" in text else f"http://{text.lstrip('*.')}")
    host = urls.host(url).rstrip(".") if url else ""
    if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*|\[.+\]", host):
        raise UserError(f"{typed!r} is not a domain. Give one such as kvf.fo.")
    if host == urls.public_suffix(host):
        raise UserError(f"{host} is a public suffix. Give one domain under it, such as example.{host}.")
    if "." not in host and not host.startswith("["):
        raise UserError(f"{typed!r} is not a whole domain. Give it with its ending, as in kvf.fo.")
    return host if host == urls.domain_of_host(host) else host.removeprefix("www.")


def spelling_doubts(host: str, manifest: Manifest, control: Control) -> list[str]:
    """A slip in a name would leave the real site unprotected."""
    domain = control.domain(urls.domain_of_host(host))
    if domain.queued or domain.size_bytes or domain.pages:
        return []
    if not scope_of(control.connection.folder, manifest, control).covers(f"http://{host}/"):
        return [f"Check the spelling: {host} is outside this crawl of {dotted(manifest.scope)}."]
    return [f"Check the spelling: the crawl has nothing fetched or queued on {domain.name} so far."]


def what_it_needs(folder: Path, manifest: Manifest, control: Control) -> list[str]:
    """What stands between the queue and its being fetched."""
    snapshot, lines = control.snapshot(), []
    if snapshot.queued and not snapshot.workers:
        lines.append(f"No worker is running. To go on: {_start_command(folder, manifest)}")
    if snapshot.is_paused:
        lines.append(f"The crawl is paused. To go on: tldcrawl resume {shlex.quote(str(folder))}")
    return lines


def _seed_lines(counts: SeedCounts, sources: Sequence[str], scope: Scope) -> list[str]:
    advice = [f"Hosts outside {dotted(scope.suffixes)} need --hosts."] if counts.rejected[OUT_OF_SCOPE] else []
    if not counts.accepted:
        found = str(counts).removeprefix("0 added, ") if counts.rejected else "it holds no address"
        raise UserError(
            " ".join([f"no seed in {', '.join(sources)} can be used: {found}.", *(advice or ["Check it."])])
        )
    return [f"Seeds: {counts}.", *advice]
