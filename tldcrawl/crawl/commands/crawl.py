"""`scrapy crawl`, with a clear message for a crawl that cannot start, and progress in place of Scrapy's own log."""

from __future__ import annotations

import argparse
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path

from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import SETTINGS_PRIORITIES, Settings

from tldcrawl.errors import UserError
from tldcrawl.heap import collect_seldom

SUPERVISED = "_supervised"  # an argument from `tldcrawl crawl`, which seeds and reports for its workers
CANNOT_START = 2
_SCRAPYD_JOB = "_job"


class Command(crawl.Command):
    """The `scrapy crawl` command of this project."""

    requires_crawler_process = False

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args != ["tld"]:
            raise UsageError("this project has one spider. Run: scrapy crawl tld -a tld=fo", print_help=False)
        assert self.settings
        collect_seldom()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if _SCRAPYD_JOB in opts.spargs and self.settings["LOG_FILE"]:
            _print_to(self.settings["LOG_FILE"])
        try:
            (_repeat if opts.spargs.get("every") and opts.spargs.get("update") else _crawl)(self.settings, opts.spargs)
        except UserError as error:
            print(f"tldcrawl: {error}", file=sys.stderr)
            self.exitcode = CANNOT_START
        except KeyboardInterrupt:
            print("Stopped before the first request. The same command starts again.", file=sys.stderr)


def _print_to(log_file: str) -> None:
    """Scrapyd shows a job's log but not its output, which has the summary, or why the crawl could not start."""
    sys.stdout = sys.stderr = Path(log_file).open("a", buffering=1, encoding="utf-8")  # noqa: SIM115


def _crawl(settings: Settings, given: dict[str, str]) -> None:
    from tldcrawl.crawl.config.options import Arguments
    from tldcrawl.crawl.operate.summary import reporting
    from tldcrawl.crawl.startup import open_session
    from tldcrawl.crawl.worker.worker import Worker

    process, parent = _quiet_process(settings), os.getppid()
    is_leader = SUPERVISED not in given
    session = open_session(Arguments.parse(given), settings, is_leader)
    with closing(session), reporting(session) if is_leader else nullcontext():
        worker = Worker(session)
        if not is_leader:
            threading.Thread(target=_stop_when_orphaned, args=[session.shutdown.begin], daemon=True).start()
        elif _SCRAPYD_JOB in given:
            threading.Thread(target=_stop_with_parent, args=[parent, session.shutdown.begin], daemon=True).start()
        task = process.crawl("tld", worker=worker)
        gc.freeze()  # the libraries and the model need no looking through at each collection
        process.start()
        if error := worker.state.error or (task.done() and not task.cancelled() and task.exception()):
            raise error


def _repeat(settings: Settings, given: dict[str, str]) -> None:
    """Rounds of an update, with one worker each."""
    from tldcrawl.crawl.config.options import Arguments
    from tldcrawl.crawl.update.repeat import repeat

    stop = threading.Event()
    if _SCRAPYD_JOB in given:
        threading.Thread(target=_stop_with_parent, args=[os.getppid(), stop.set], daemon=True).start()
    typed = (name for name in settings if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
    overrides = {str(name): settings[name] for name in typed if isinstance(settings[name], str)}
    repeat(Arguments.parse(given), overrides, 1, stop)


def _quiet_process(settings: Settings) -> AsyncCrawlerProcess:
    """Scrapy's own chatter is shown only to a user who sets LOG_LEVEL."""
    is_chosen = (settings.getpriority("LOG_LEVEL") or 0) > SETTINGS_PRIORITIES["project"]
    logging.disable(logging.NOTSET if is_chosen else logging.INFO)
    try:
        process = AsyncCrawlerProcess(settings)
    except (ValueError, OSError) as error:
        raise UserError(f"cannot set up the log: {error}. Check LOG_LEVEL and LOG_FILE.") from None
    finally:
        logging.disable(logging.NOTSET)
    if not is_chosen:
        logging.getLogger().setLevel(logging.WARNING)
        logging.getLogger("scrapy").setLevel(logging.WARNING)
        logging.getLogger("tldcrawl").setLevel(logging.INFO)
    return process


def _stop_with_parent(parent: int, stop: Callable[[], None]) -> None:
    """Scrapyd sends its jobs no signal when it ends."""
    while os.getppid() == parent:
        time.sleep(0.25)
    stop()


def _stop_when_orphaned(stop: Callable[[], None]) -> None:
    """The supervisor holds the other end of standard input, and closes it to stop us, or by dying."""
    os.read(sys.stdin.fileno(), 1)
    stop()
