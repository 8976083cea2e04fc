"""`update --every`: a round at a fixed period. Each is a process of its own, so one that fails ends no others."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import tldcrawl
from tldcrawl.crawl.config.options import Arguments
from tldcrawl.crawl.config.remembered import manifest_to_update
from tldcrawl.crawl.update.rounds import JOINED_SECONDS
from tldcrawl.errors import UserError
from tldcrawl.folder.rounds import read_rounds
from tldcrawl.progress import timestamp

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_RETRY_SECONDS = 600


def period_seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(s|m|h|d|w)(?:ec|in|econd|inute|our|ay|eek)?s?", text.strip().lower())
    if not found or not float(found[1]):
        raise UserError(f"{text!r} is no period. Give a number and a unit, such as 30m, 12h, 7d or 2w.")
    return float(found[1]) * _UNIT_SECONDS[found[2]]


def repeat(arguments: Arguments, overrides: Mapping[str, str], workers: int, stop: threading.Event) -> None:
    """Runs until a signal comes or `stop` is set. A round is due one period after the last began, whoever began it,
    so a restart adds none, and several of these loops on one folder share their rounds."""
    period, folder = period_seconds(arguments.every), Path(arguments.update).expanduser()
    manifest_to_update(folder)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    announced, has_worked = 0.0, False
    while not stop.is_set():
        last = next(reversed(read_rounds(folder)), None)
        due = last.began_at + period if last and last.ended else 0
        if time.time() < due:
            if due != announced:
                print(f"The next round begins at {timestamp(announced := due)}.", flush=True)
            stop.wait(min(due - time.time(), 60))
        elif _run_round(replace(arguments, every=""), overrides, workers, stop, max(period, JOINED_SECONDS + 60)):
            has_worked = True
        elif not has_worked and not stop.is_set():
            raise UserError("the first round could not run. Its messages above say why, and what to do.")
        else:
            stop.wait(min(period, _RETRY_SECONDS))


def _run_round(
    arguments: Arguments, overrides: Mapping[str, str], workers: int, stop: threading.Event, seconds: float
) -> bool:
    """Whether it ran well. After `seconds` it is stopped, and the next takes over."""
    deadline = time.monotonic() + seconds
    given, settings = {name: value for name, value in asdict(arguments).items() if value}, dict(overrides)
    # A command line, with its password, is open to every user of the machine.
    environment = os.environ | ({"REDIS_URL": settings.pop("REDIS_URL")} if "REDIS_URL" in settings else {})
    if (home := Path(tldcrawl.__file__).parent.parent).suffix == ".egg":  # as Scrapyd deploys it
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-m", "tldcrawl", "update", f"--workers={workers}"]
    for flag, pairs in (("-a", given), ("-s", settings)):
        command += [word for name, value in pairs.items() for word in (flag, f"{name}={value}")]
    with subprocess.Popen(
        [*command, "--", arguments.update], env=environment, stdout=sys.stdout, stderr=sys.stderr
    ) as run:
        while run.poll() is None and time.monotonic() < deadline and not stop.wait(0.1):
            pass
        run.terminate()
    return run.returncode == 0
