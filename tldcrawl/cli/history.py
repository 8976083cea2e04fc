"""`tldcrawl history`: the requests that a crawl has logged for a domain."""

from __future__ import annotations

import argparse
from datetime import UTC, datetime
from pathlib import Path

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.folder.history import Request, history
from tldcrawl.folder.layout import all_files
from tldcrawl.folder.manifest import require_crawl_folder
from tldcrawl.progress import counted

_UNLOGGED = (
    "A request is logged once it has ended, so each killed worker or power cut can leave out one to a domain. "
    "It kept the delay too."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the crawl, running or stopped")
    parser.add_argument("domain", metavar="DOMAIN", help="a domain or a blog, or any host or URL under it")


def run(options: argparse.Namespace) -> None:
    require_crawl_folder(options.folder)
    typed = options.domain.strip()
    if not (url := urls.canonical(typed if "://" in typed else f"http://{typed.lstrip('*.')}")):
        raise UserError(f"{typed!r} is not a domain. Give one such as kvf.fo.")
    domain = urls.site(url)
    requests = history(options.folder, domain)
    if not requests:
        if domain == urls.public_suffix(domain):
            raise UserError(f"{domain} is a public suffix. Give one domain under it, such as example.{domain}.")
        if not all_files(options.folder, "log") and all_files(options.folder, "text"):
            raise UserError(f"{options.folder} has pages but no log of requests. Name the crawl that fetched them.")
        print(f"The log of {options.folder} has no request to {domain}.\n{_UNLOGGED}")
        return
    print(f"{'started (UTC)':<23} {'gap s':>9} {'took s':>7} {'bytes':>9} {'status':<6} URL")
    print("\n".join(map(_line, requests)))
    size = sum(request.fetch.size_bytes for request in requests)
    print(f"\nThe log has {counted(len(requests), 'request')} to {domain} and its subdomains, {size:,} bytes.")
    if gaps := [(one.gap_seconds, one.fetch.started) for one in requests if one.gap_seconds is not None]:
        seconds, started = min(gaps)
        print(f"The smallest gap, from the end of one to the start of the next: {seconds:.2f} s, at {_time(started)}.")
    print(_UNLOGGED)


def _line(request: Request) -> str:
    fetch = request.fetch
    gap = "" if request.gap_seconds is None else f"{request.gap_seconds:.2f}"
    reason = f"  ({''.join(filter(str.isprintable, fetch.reason))})" if fetch.reason else ""
    took, status = fetch.ended - fetch.started, fetch.status or "failed"
    return f"{_time(fetch.started)} {gap:>9} {took:7.2f} {fetch.size_bytes:9} {status:<6} {fetch.url}{reason}"


def _time(unix_seconds: float) -> str:
    return datetime.fromtimestamp(unix_seconds, UTC).isoformat(" ", "milliseconds")[:23]
