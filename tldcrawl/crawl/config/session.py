"""Getting a crawl ready: all that can go wrong before the first request goes wrong here, as a `UserError`."""

from __future__ import annotations

import logging
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, tee
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from tldcrawl.archive.log import read_fetches
from tldcrawl.archive.manifest import read_manifest, require_crawl_folder
from tldcrawl.archive.repair import repair
from tldcrawl.archive.takedowns import Takedowns, add_takedowns, read_takedowns
from tldcrawl.crawl.config.attach import attach, dotted, has_frontier, pair
from tldcrawl.crawl.config.options import Arguments, Options, check_setting_names
from tldcrawl.crawl.config.scope import Scope, parse_suffixes
from tldcrawl.crawl.config.seeds import (
    WHERE_TO_FIND_SEEDS,
    SeedCounts,
    built_in_seeds,
    given_hosts,
    given_seeds,
    queue_seeds,
)
from tldcrawl.errors import UserError
from tldcrawl.fetch.dns import read_proxies
from tldcrawl.frontier.connection import Connection
from tldcrawl.frontier.control import Control
from tldcrawl.ordering import load_strategy
from tldcrawl.ordering.memory import MemoryStore
from tldcrawl.ordering.strategy import Goal, Strategy
from tldcrawl.text.codes import language_code
from tldcrawl.text.language import Identifier, load_identifier
from tldcrawl.text.page import PageOptions

logger = logging.getLogger(__name__)

_REMEMBERED = ("languages", "topic", "strategy", "earlier")


@dataclass
class Session:
    """One process's hold on a crawl."""

    folder: Path
    arguments: Arguments
    options: Options
    page_options: PageOptions
    goal: Goal
    scope: Scope
    identifier: Identifier
    connection: Connection
    takedowns: Takedowns


def open_session(arguments: Arguments, settings: BaseSettings, is_leader: bool = True) -> Session:
    """The caller closes its connection. Only a leader seeds: `tldcrawl crawl` is the leader for its workers."""
    # Scrapy's own defaults, such as no delay at all, must never stand in for ours.
    chosen = {name: value for name, value in settings.items() if settings.getpriority(name)}
    if is_leader:
        typed = (name for name in chosen if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
        check_setting_names(name for name in typed if not hasattr(default_settings, name))
    suffixes, options = parse_suffixes(arguments.tld), Options.parse(chosen)
    folder = Path(arguments.out).expanduser() if arguments.out else Path("crawls") / "+".join(suffixes)
    arguments = _with_remembered(arguments, folder)
    read_proxies()
    identifier = load_identifier(options.language_model or None)
    goal = _goal(arguments, folder, identifier)
    strategy = load_strategy(arguments.strategy, goal, MemoryStore())
    page_options = PageOptions(
        extractor=options.extractor,
        max_page_bytes=options.download_maxsize,
        documents=options.documents,
        max_document_bytes=options.max_document_bytes,
        max_sitemap_bytes=options.max_sitemap_bytes,
        link_context=strategy.wants_context,
    )
    scope = Scope(suffixes, options, frozenset(given_hosts(arguments.hosts) if arguments.hosts else ()))
    counts = SeedCounts()
    seeds = _some(given_seeds(arguments.seeds, counts.rejected)) if arguments.seeds and is_leader else None
    redis_url, parameters = _redis_settings(settings)
    if not redis_url and read_manifest(folder) is None:  # a crawl with nothing to do leaves no folder behind
        seeds = _checked(seeds, _default_seeds(scope, goal, strategy), arguments, scope, counts)
    recorded = options.as_settings() | {name: getattr(arguments, name) for name in _REMEMBERED}
    with _writing_to(folder):
        connection = pair(folder, suffixes, recorded, redis_url, parameters)
    try:
        with _writing_to(folder):
            add_takedowns(folder, read_takedowns(goal.earlier) if goal.earlier else Takedowns())
            repair(folder)
        session = Session(
            folder, arguments, options, page_options, goal, scope, identifier, connection, read_takedowns(folder)
        )
        Control(connection).allow_hosts(scope.hosts)
        scope.hosts = Control(connection).allowed_hosts()
        if is_leader:
            _inherit_restraints(session)
            _seed(session, seeds, strategy, counts)
            _greet(session)
    except BaseException:
        connection.close()
        raise
    return session


def _with_remembered(arguments: Arguments, folder: Path) -> Arguments:
    """A crawl keeps its goal when it is resumed without one."""
    manifest = read_manifest(folder)
    before = manifest.settings if manifest else {}
    values = {name: getattr(arguments, name) or before.get(name, "") for name in _REMEMBERED}
    paths = {name: str(Path(values[name]).expanduser().resolve()) for name in ("topic", "earlier") if values[name]}
    return replace(arguments, **(values | paths))


def _goal(arguments: Arguments, folder: Path, identifier: Identifier) -> Goal:
    names = [name.strip() for name in arguments.languages.split(",") if name.strip()]
    languages = frozenset(name if name in identifier.languages else language_code(name) for name in names)
    if unknown := languages - identifier.languages:
        raise UserError(
            f"the language model does not know {', '.join(sorted(unknown))}. Teach it with `tldcrawl model add`, "
            "and name the result with -s LANGUAGE_MODEL=FOLDER."
        )
    topic, earlier = (Path(path) if path else None for path in (arguments.topic, arguments.earlier))
    if topic and not topic.exists():
        raise UserError(f"{topic} does not exist. The topic is a file of keywords or example text.")
    if earlier:
        require_crawl_folder(earlier)
        if earlier == folder.resolve():
            raise UserError("a recrawl needs a new folder. Name one with -a out=FOLDER.")
    return Goal(languages, topic, earlier, folder)


def _redis_settings(settings: BaseSettings) -> tuple[str, dict[str, Any]]:
    """scrapy-redis's connection settings, as a URL and further parameters."""
    url, parameters = settings.get("REDIS_URL") or "", dict(settings.getdict("REDIS_PARAMS"))
    if not url and (settings.get("REDIS_HOST") or settings.get("REDIS_PORT")):
        host, port = settings.get("REDIS_HOST") or "localhost", settings.get("REDIS_PORT") or 6379
        url = f"redis://{quote(host)}:{port}/{settings.get('REDIS_DB') or 0}"
    return url, parameters | {"decode_responses": False}


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        yield
    except OSError as error:
        raise UserError(
            f"cannot write to {folder}: {error.strerror or error}. Choose another folder with -a out=FOLDER."
        ) from None


def _some(seeds: Iterable[str]) -> Iterable[str]:
    """Reads the first seed now, so that an unreadable list is refused before anything is made. False if empty."""
    remaining = iter(seeds)
    first = next(remaining, None)
    return () if first is None else chain([first], remaining)


def _checked(
    given: Iterable[str] | None, default: Iterable[str], arguments: Arguments, scope: Scope, counts: SeedCounts
) -> Iterable[str] | None:
    """Gives back `given`, having read as far as the first seed in scope."""
    seeds, ahead = tee(default if given is None else given)
    if not any(map(scope.covers, ahead)):
        counts.rejected += Counter(map(scope.seed_refusal, seeds))
        _require_seeds(False, arguments, scope, counts)
    return None if given is None else seeds


def _default_seeds(scope: Scope, goal: Goal, strategy: Strategy) -> Iterator[str]:
    if chosen := strategy.seeds():
        yield from chosen
        return
    earlier = read_fetches(goal.earlier, containing="page") if goal.earlier else ()
    yield from _some(fetch.url for fetch in earlier if fetch.depth == 0 and fetch.kind == "page") or built_in_seeds(
        scope
    )


def _inherit_restraints(session: Session) -> None:
    """What site owners asked of the earlier crawl holds for a new recrawl too."""
    earlier, control = session.goal.earlier, Control(session.connection)
    if earlier is None or control.is_seeded() or not has_frontier(earlier):
        return
    try:
        with attach(earlier) as (_, connection):
            blocked, slowed = Control(connection).blocked(), Control(connection).slowed()
    except (UserError, OSError) as error:
        logger.warning("If domains were blocked or slowed in %s, do that again: %s", earlier, error)
        return
    for host in blocked:
        control.set_blocked(host, True)
    for domain, delay_seconds in slowed.items():
        control.slow(domain, delay_seconds)


def _seed(session: Session, given: Iterable[str] | None, strategy: Strategy, counts: SeedCounts) -> None:
    control = Control(session.connection)
    is_seeded = control.is_seeded()
    if given is None and is_seeded:
        return
    seeds = _default_seeds(session.scope, session.goal, strategy) if given is None else chain(given, strategy.seeds())
    queue_seeds(session.connection, seeds, session.scope, session.takedowns, counts)
    is_fed_otherwise = given is None and (control.has_start_urls() or control.snapshot().counts)
    _require_seeds(counts.accepted or is_fed_otherwise, session.arguments, session.scope, counts)
    control.mark_seeded()
    logger.info("Seeds: %s", counts)


def _require_seeds(found: object, arguments: Arguments, scope: Scope, counts: SeedCounts) -> None:
    if found:
        return
    if arguments.seeds:
        raise UserError(
            f"no seed in {arguments.seeds} is an address under {dotted(scope.suffixes)}: {counts}. "
            "Check the list, or allow other hosts with -a hosts=FILE."
        )
    raise UserError(f"there are no built-in seeds for {dotted(scope.suffixes)}. {WHERE_TO_FIND_SEEDS}")


def _greet(session: Session) -> None:
    logger.info(
        "Crawling %s into %s. Ctrl-C stops; the same command goes on.", dotted(session.scope.suffixes), session.folder
    )
    if not session.options.contact:
        logger.warning(
            "Site owners cannot reach you. Name a page or an e-mail address for the User-Agent with "
            "-s CONTACT=ADDRESS or the variable TLDCRAWL_CONTACT."
        )
