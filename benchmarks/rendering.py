"""CPU time to render one page of an application whose scripts the crawl has stored.

    python -m benchmarks.rendering [FOLDER...]

Each page takes two rounds, as in a crawl: one that asks for its data, and one that has it. The time is that of this
process, Playwright's driver and all of Chromium, from the second page on.
A FOLDER is a built application whose index.html shows `/api/story` plus the page's query; see tests/render/apps.py.
"""

import asyncio
import mimetypes
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.crawl.testweb import Reply, prose
from tests.render import apps
from tldcrawl.render.browser import Browser
from tldcrawl.render.installation import find_chromium

PAGES = 10


def cpu_seconds():
    """Of this process and all under it, those that have ended included."""
    while True:
        with suppress(psutil.NoSuchProcess):  # its time has just moved to its parent
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            return sum(sum(member.cpu_times()[:4]) for member in family)


def built(folder):
    def reply(path):
        return Reply(path.read_bytes(), headers={"Content-Type": mimetypes.guess_type(path)[0] or "text/plain"})

    files = {f"{apps.ROOT}{path.relative_to(folder)}": reply(path) for path in folder.rglob("*") if path.is_file()}
    return files | {apps.ROOT: reply(folder / "index.html")}


async def measure(name, replies):
    browser, stored = Browser(find_chromium(), "benchmark", 60, 10**9), {}
    replies = replies | apps.stories(PAGES + 1)
    for number in range(PAGES + 1):
        url = f"{apps.ROOT}?id={number}"
        rendering, rounds = await apps.render(browser, url, replies[apps.ROOT].body, replies, stored)
        assert prose(number)[0].encode() in rendering.html, rendering
        if not number:
            first_rounds, began, began_wall = rounds, cpu_seconds(), time.monotonic()
    await asyncio.sleep(1)  # until the last page's processes have ended
    seconds, wall_seconds = (cpu_seconds() - began) / PAGES, (time.monotonic() - began_wall - 1) / PAGES
    print(f"{name:<10} {first_rounds} rounds at first, then {rounds}: {seconds:.2f} CPU-s and {wall_seconds:.1f} s")
    await browser.close()


if __name__ == "__main__":
    chosen = {name: built(Path(name)) for name in sys.argv[1:]} or {"React": apps.react(), "Vue": apps.vue()}
    for name, replies in chosen.items():
        asyncio.run(measure(name, replies))
