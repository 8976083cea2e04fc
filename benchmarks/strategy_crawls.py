"""The default strategy in the real crawler, behind a proxy on loopback.

    python -m benchmarks.strategy_crawls cost FOLDER    CPU for each real page, Redis included, beside bfs
    python -m benchmarks.strategy_crawls idle           Catalan pages of the focus web when the delay leaves slots idle

The crawls of `cost` are measured side by side over the same time, so that other work weighs on all alike.
"""

from __future__ import annotations

import argparse
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

from benchmarks.focus_web import HANDBOOK, FocusWeb
from benchmarks.real_pages import FOLDER_HELP, read_bodies
from tests.crawl.processes import Crawls, Process
from tests.crawl.testweb import Reply, Web

SITES, WARM_UP_PAGES = 200, 400  # past the seeds and their robots.txt
KEYWORDS = "police, court, government, election, minister, Regierung, Polizei"


class Crawl:
    def __init__(self, web: Web, worker: Process) -> None:
        self._web, self._worker = web, worker

    def pages(self) -> list[str]:
        if self._worker.poll() is not None:
            sys.exit(f"The crawl ended early:\n{self._worker.output}")
        return [hit.url for hit in list(self._web.hits) if hit.reply.status == 200]

    def cpu_seconds(self) -> float:
        worker = psutil.Process(self._worker.pid)
        return sum(sum(member.cpu_times()[:2]) for member in (worker, *worker.children(recursive=True)))


@contextmanager
def crawling(body_of: Callable[[str], bytes | None], seeds: list[str], **given: object) -> Iterator[Crawl]:
    with tempfile.TemporaryDirectory() as scratch, closing(Web()) as web, closing(Crawls(web, Path(scratch))) as crawls:
        web.otherwise = lambda url: (body := body_of(url)) and Reply(body)
        yield Crawl(web, crawls.start(seeds, **given))


def wait_for(crawls: list[Crawl], pages: int) -> None:
    while min(len(crawl.pages()) for crawl in crawls) < pages:
        time.sleep(0.5)


def cost(folder: Path, pages: int) -> None:
    """Only pages of a middling size are served, since each crawl meets others, and a few large ones would decide."""
    bodies = sorted(read_bodies(folder), key=len)
    bodies = bodies[len(bodies) * 2 // 5 : len(bodies) * 3 // 5 + 1]

    def body_of(url: str) -> bytes | None:
        if not re.fullmatch(r"http://sida\d+\.fo/\d+", url):
            return None
        chance = random.Random(url)
        targets = (f"http://sida{chance.randrange(SITES)}.fo/{chance.randrange(10**6)}" for _ in range(10))
        numbered = re.sub(rb"<p\b[^>]*>", rb"\g<0>%d " % chance.randrange(10**6), chance.choice(bodies))  # new text
        return numbered + "".join(f'<a href="{target}">more</a>' for target in targets).encode()

    seeds = [f"http://sida{site}.fo/0" for site in range(SITES)]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        (topic := Path(scratch, "topic.txt")).write_text(KEYWORDS)
        cases = {"bfs": {"strategy": "bfs"}, "default": {}, "languages": {"languages": "eng,deu"}}
        cases["topic"] = {"topic": topic}
        crawls = [stack.enter_context(crawling(body_of, seeds, DOWNLOAD_DELAY=0.5, **one)) for one in cases.values()]
        wait_for(crawls, WARM_UP_PAGES)
        marks = [(len(crawl.pages()), crawl.cpu_seconds()) for crawl in crawls]
        wait_for(crawls, max(count for count, _ in marks) + pages)
        costs = [
            (crawl.cpu_seconds() - seconds) / (len(crawl.pages()) - count)
            for crawl, (count, seconds) in zip(crawls, marks, strict=True)
        ]
    for name, seconds in zip(cases, costs, strict=True):
        print(f"{name:10} {seconds * 1000:5.2f} ms a page, {seconds / costs[0]:.2f} of bfs")


def idle(pages: int, delay_seconds: float, seed: int) -> None:
    if not HANDBOOK.is_dir():
        sys.exit("Install Debian's package debian-handbook.")
    web, started = FocusWeb(HANDBOOK, seed), time.monotonic()
    with crawling(web.body, web.seeds, tld="es", languages="cat", DOWNLOAD_DELAY=delay_seconds) as crawl:
        wait_for([crawl], pages)
        sections = map(web.truth, crawl.pages()[:pages])
    share = sum(section.has_prose and section.language == "cat" for section in sections) / pages
    print(f"{share:.1%} of {pages:,} pages are Catalan, in {time.monotonic() - started:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=1000)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("cost").add_argument("folder", type=Path, help=FOLDER_HELP)
    idling = commands.add_parser("idle")
    idling.add_argument("--delay", type=float, default=1.0, help="in seconds")
    idling.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.command == "cost":
        cost(options.folder, options.pages)
    else:
        idle(options.pages, options.delay, options.seed)


if __name__ == "__main__":
    main()
