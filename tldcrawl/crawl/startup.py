"""Getting a crawl ready: all that can go wrong before the first request goes wrong here, as a `UserError`."""

from __future__ import annotations

import logging
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy_redis.connection import get_redis_from_settings

from tldcrawl.crawl.config.abroad import require_languages, set_abroad
from tldcrawl.crawl.config.attach import attach, dotted, folder_id, has_frontier, start_or_join
from tldcrawl.crawl.config.options import Arguments, Options, check_setting_names
from tldcrawl.crawl.config.remembered import (
    for_update,
    inherited_settings,
    to_record,
    with_kept_arguments,
    with_kept_settings,
)
from tldcrawl.crawl.config.scope import Scope, parse_suffixes
from tldcrawl.crawl.config.seeds import (
    WHERE_TO_FIND_SEEDS,
    SeedCounts,
    built_in_seeds,
    earlier_seeds,
    given_hosts,
    given_seeds,
    queue_seeds,
)
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.config.steering_file import add_restraints, save_steering, saved_steering, steering_of
from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.crawl.update.rounds import start_round
from tldcrawl.crawl.worker.archived import take_in_archive
from tldcrawl.errors import UserError
from tldcrawl.fetch.proxies import EnvironmentProxies
from tldcrawl.folder.layout import common_crawl_warcs
from tldcrawl.folder.manifest import read_manifest, require_crawl_folder
from tldcrawl.folder.repair import repair
from tldcrawl.folder.takedowns import Takedowns, add_takedowns, read_takedowns
from tldcrawl.frontier.control import Control
from tldcrawl.http.codings import inflation_limit
from tldcrawl.ingest.commoncrawl.archived import read_hosts
from tldcrawl.ordering import load_strategy
from tldcrawl.ordering.memory import MemoryStore
from tldcrawl.ordering.strategy import Goal, Strategy
from tldcrawl.render.installation import check_chromium
from tldcrawl.text.codes import language_code
from tldcrawl.text.language import Identifier, load_identifier
from tldcrawl.text.page import PageOptions

logger = logging.getLogger(__name__)


def open_session(arguments: Arguments, settings: BaseSettings, is_leader: bool = True) -> Session:
    """The caller closes it. Only a leader seeds: `tldcrawl crawl` is the leader for its workers."""
    arguments, settings = for_update(arguments, settings)
    if is_leader:
        typed = (str(name) for name in settings if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
        check_setting_names(name for name in typed if not hasattr(default_settings, name))
    suffixes = parse_suffixes(arguments.tld)
    folder = Path(arguments.out).expanduser() if arguments.out else Path("crawls") / "+".join(suffixes)
    last_run = read_manifest(folder)
    arguments = with_kept_arguments(arguments, last_run)
    before, inherited = last_run.settings if last_run else {}, inherited_settings(arguments, last_run)
    options = with_kept_settings(settings, last_run, bool(arguments.update), inherited)
    EnvironmentProxies()  # refuses one that cannot be used
    if options.render and is_leader:
        check_chromium(options.chromium)
    identifier = load_identifier(options.language_model or None)
    goal = _goal(arguments, folder, identifier)
    require_languages(options, goal.languages)
    strategy = load_strategy(arguments.strategy, goal, MemoryStore())
    page_options = PageOptions(
        extractor=options.extractor,
        max_page_bytes=inflation_limit(options.download_maxsize),
        documents=options.documents,
        max_document_bytes=options.max_document_bytes,
        max_sitemap_bytes=options.max_sitemap_bytes,
        link_context=strategy.wants_context,
    )
    scope = Scope(suffixes, options, frozenset(given_hosts(arguments.hosts) if arguments.hosts else ()))
    patterns = UrlPatterns(options.include.split(), options.exclude.split())
    counts = SeedCounts()
    seeds = _some(given_seeds(arguments.seeds, counts.rejected)) if arguments.seeds and is_leader else None
    redis_url = _redis_url(settings)
    if not redis_url and read_manifest(folder) is None:  # a crawl with nothing to do leaves no folder behind
        seeds = _checked(seeds, _default_seeds(scope, goal, strategy), arguments, scope, counts)
    recorded = to_record(arguments, options, last_run)
    with _writing_to(folder):
        connection = start_or_join(folder, suffixes, recorded, redis_url, partial(_redis_client, settings))
    try:
        with _writing_to(folder):
            add_takedowns(folder, read_takedowns(goal.earlier) if goal.earlier else Takedowns())
            repair(folder)
        scope.takedowns = read_takedowns(folder)
        session = Session(folder, arguments, options, page_options, goal, scope, identifier, connection)
        _ = session.clocks  # refuses a folder that cannot be used
        Control(connection).allow_hosts(scope.hosts | read_hosts(folder))
        scope.hosts = Control(connection).allowed_hosts()
        if is_leader:
            set_abroad(connection, options, goal.languages, before)
            _narrow(Control(connection), patterns, options, before)
            _inherit_restraints(session, before)
            save_steering(folder, Control(connection))
            _prepare_index(session)
            if options.documents and last_run and not Options.parse(before).documents:
                from tldcrawl.crawl.worker.unread_files import queue_unread_files  # it loads DuckDB

                queue_unread_files(session)
            with _writing_to(folder):
                _seed(session, seeds, strategy, counts)
            _greet(session, inherited | before)
        scope.patterns = UrlPatterns(**Control(connection).patterns())
        if is_leader:
            with _writing_to(folder):
                take_in_archive(session)
            if arguments.update:
                start_round(session)
    except BaseException:
        connection.close()
        raise
    return session


def _goal(arguments: Arguments, folder: Path, identifier: Identifier) -> Goal:
    names = [name.strip() for name in arguments.languages.split(",") if name.strip()]
    languages = frozenset(name if name in identifier.languages else language_code(name) for name in names)
    if unknown := languages - identifier.languages:
        raise UserError(
            f"the language model does not know {', '.join(sorted(unknown))}. Teach it with `tldcrawl model add`, "
            "and name the result with -s LANGUAGE_MODEL=FOLDER."
        )
    topic, earlier = (Path(path) if path else None for path in (arguments.topic, arguments.earlier))
    if arguments.update and earlier and not earlier.exists():  # the folder has all its text, so it may have gone
        earlier = None
    if topic and not topic.exists():
        raise UserError(f"{topic} does not exist. The topic is a file of keywords or example text.")
    if earlier:
        require_crawl_folder(earlier)
        if earlier == folder.resolve():
            raise UserError("a recrawl needs a new folder. Name one with -a out=FOLDER.")
    return Goal(languages, topic, earlier, folder, identifier)


def _redis_url(settings: BaseSettings) -> str:
    """From scrapy-redis's settings. Empty if they name no server."""
    if not settings.get("REDIS_URL") and (settings.get("REDIS_HOST") or settings.get("REDIS_PORT")):
        host, port = settings.get("REDIS_HOST") or "localhost", settings.get("REDIS_PORT") or 6379
        return f"redis://{quote(host)}:{port}/{settings.get('REDIS_DB') or 0}"
    return settings.get("REDIS_URL") or ""


def _redis_client(settings: BaseSettings, url: str, **defaults: Any) -> Any:
    """scrapy-redis makes the client, so REDIS_PARAMS means what it does there, `redis_cls` included."""
    parameters = defaults | settings.getdict("REDIS_PARAMS") | {"retry_on_timeout": False, "decode_responses": False}
    return get_redis_from_settings(BaseSettings({"REDIS_URL": url, "REDIS_PARAMS": parameters}))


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
    yield from (earlier_seeds(goal.earlier) if goal.earlier else []) or built_in_seeds(scope)


def _inherit_restraints(session: Session, last_run: Mapping[str, Any]) -> None:
    """What site owners asked of the earlier crawl holds for a recrawl too. It is taken once, so it can be lifted."""
    earlier, control, named = session.goal.earlier, Control(session.connection), session.arguments.earlier
    if earlier is None or (control.is_seeded() and last_run.get("earlier", named) == named):
        return
    steering = None
    try:
        if has_frontier(earlier):
            with attach(earlier) as (_, connection):
                steering = steering_of(Control(connection))
    except (UserError, OSError) as error:
        logger.warning(
            "If domains were blocked or slowed in %s just before it ended, do that again: %s", earlier, error
        )
    add_restraints(steering or saved_steering(earlier), control)
    logger.info("The blocks, delays and exclusions of %s hold here too, as do its single domains' budgets.", earlier)


def _narrow(control: Control, patterns: UrlPatterns, options: Options, last_run: Mapping[str, Any]) -> None:
    """A setting replaces only what it gave before, and only if it has changed, so as not to undo `tldcrawl scope`."""
    before = Options.parse(last_run if control.is_seeded() else {})
    for name, given in patterns.lists().items():
        if given and given != (old := getattr(before, name).split()):
            held = control.patterns()
            others = [pattern for pattern in held.get(name, ()) if pattern not in old]
            control.set_patterns(UrlPatterns(**held | {name: [*others, *given]}).lists())
    if options.domain_budget not in (0, before.domain_budget):
        control.set_budget(options.domain_budget)


def _prepare_index(session: Session) -> None:
    if session.options.keeps_index:
        session.stored.prepare()
    if session.options.render and Control(session.connection).snapshot().audits.keys() - {folder_id(session.folder)}:
        logger.warning(
            "This frontier has had workers in another folder. A page can be rendered only from scripts and data that "
            "are stored in its own, so give all workers one folder."
        )


def _seed(session: Session, given: Iterable[str] | None, strategy: Strategy, counts: SeedCounts) -> None:
    control = Control(session.connection)
    is_seeded = control.is_seeded()
    if given is None and is_seeded:
        return
    seeds = _default_seeds(session.scope, session.goal, strategy) if given is None else chain(given, strategy.seeds())
    queue_seeds(session.connection, seeds, session.scope, session.writer, counts)
    session.writer.close()
    is_fed_otherwise = given is None and (
        control.has_start_urls() or control.snapshot().counts or common_crawl_warcs(session.folder)
    )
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


def _greet(session: Session, last_run: Mapping[str, Any]) -> None:
    logger.info(
        "Crawling %s into %s. Ctrl-C stops; the same command goes on.", dotted(session.scope.suffixes), session.folder
    )
    chosen = session.options.chosen()
    if kept := [f"{name}={value!r:.60}" for name, value in chosen.items() if last_run.get(name) == value]:
        logger.info("As in the last run, until -s gives others: %s.", ", ".join(kept))
    if not session.options.contact:
        logger.warning(
            "Site owners cannot reach you. Name a page or an e-mail address for the User-Agent with "
            "-s CONTACT=ADDRESS or the variable TLDCRAWL_CONTACT."
        )
    is_new_flag = session.options.requisites and not Options.parse(last_run).requisites
    if is_new_flag and Control(session.connection).snapshot().counts.get("documents"):
        logger.warning(
            "The last run had no --requisites, and the pages that it stored get none. For those, crawl into a new "
            "folder with --earlier %s.",
            session.folder,
        )
