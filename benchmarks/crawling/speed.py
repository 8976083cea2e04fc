"""Real pages for each CPU-second, Redis included, beside the stock stack and a client that only fetches; and pages a
second with one worker and with two. The crawlers take short turns, so that a machine's drifting speed favours none.
The web has DNS, TLS and gzip, in a network namespace. It needs root, an idle machine, and about seven minutes.

    python -m benchmarks.crawling.speed FOLDER_OF_HTML_FILES
"""

import argparse
import os
import signal
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.crawling.namespace import enter_namespace
from benchmarks.crawling.server import Plan
from benchmarks.crawling.trial import FETCH_ONLY, OURS, STOCK, family, trial
from benchmarks.real_pages import FOLDER_HELP
from tests.crawl.processes import wait_until

RUNS = {
    STOCK: (STOCK, 0),
    FETCH_ONLY: (FETCH_ONLY, 0),
    "tldcrawl, 1 worker": (OURS, 1),
    "tldcrawl, 2 workers": (OURS, 2),
}
STOCK_SETTINGS = {"CONCURRENT_REQUESTS": 64}  # more only lengthens its backlog
WARM_UP_PAGES = 1000  # by then the sites' robots.txt have been fetched
TURNS, TURN_SECONDS = 24, 2.5


def signal_all(running, number):
    for process in family(running.crawler.pid):
        process.send_signal(number)


def measure(plan, runs, settings):
    """For each run: seconds, pages, and the CPU seconds of the crawler, Redis and the server."""
    with ExitStack() as stack:
        trials = {}
        for name, (crawler, workers) in runs.items():
            own = STOCK_SETTINGS if crawler == STOCK else settings
            trials[name] = running = stack.enter_context(trial(crawler, plan, 0.5, workers, own))
            wait_until(lambda running=running: running.server.pages >= WARM_UP_PAGES, 900)
            signal_all(running, signal.SIGSTOP)
            for frozen in trials.values():  # so that none is frozen for long enough to lose its leases
                take_turn(frozen)
        first = {name: (running.server.pages, *running.cpu_seconds()) for name, running in trials.items()}
        seconds = Counter()
        for _ in range(TURNS):
            seconds.update({name: take_turn(running) for name, running in trials.items()})
        last = {name: (running.server.pages, *running.cpu_seconds()) for name, running in trials.items()}
    return {name: (seconds[name], *np.subtract(last[name], first[name])) for name in runs}


def take_turn(running):
    began = time.monotonic()
    signal_all(running, signal.SIGCONT)
    time.sleep(TURN_SECONDS)
    signal_all(running, signal.SIGSTOP)
    return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", type=Path, help=FOLDER_HELP)
    parser.add_argument("--only", default="", help="the runs whose name has this in it")
    parser.add_argument("-s", dest="settings", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    enter_namespace()
    plan, settings = (
        Plan(1000, real_pages=options.pages, is_live=True),
        [pair.split("=", 1) for pair in options.settings],
    )
    print(f"{'':22}{'pages/CPU-s':>12}{'pages/s':>9}{'less server':>13}{'Redis ms/page':>15}")
    by_cpu, by_clock = {}, {}
    runs = {name: run for name, run in RUNS.items() if options.only in name}
    for name, (seconds, pages, crawler, redis, server) in measure(plan, runs, settings).items():
        # The server takes time from the workers only when they could use every core.
        stolen = server / os.cpu_count() if runs[name][1] >= os.cpu_count() else 0
        by_cpu[name], by_clock[name] = pages / (crawler + redis), pages / (seconds - stolen)
        row = f"{by_cpu[name]:12.1f}{pages / seconds:9.1f}{by_clock[name]:13.1f}{1000 * redis / pages:15.2f}"
        print(f"{name:22}{row}")
    stock, _, one, two = RUNS
    if {stock, one} <= by_cpu.keys():
        print(f"tldcrawl does {by_cpu[one] / by_cpu[stock]:.1f} times the stock stack's pages for each CPU-second")
    if {one, two} <= by_clock.keys():
        print(f"two workers are {by_clock[two] / by_clock[one]:.2f} times as fast as one")


if __name__ == "__main__":
    main()
