"""The commands that steer a crawl: `pause`, `resume`, `block`, `unblock`, `slow`, `retry` and `seed`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path

from tldcrawl.errors import UserError

_REASONS = ("failed", "parked", "barren", "redundant", "twin", "dropped", "excluded", "budget", "blocked", "abroad")
_RULES = ("file-type", "excluded-word")  # of scope: such links never enter the frontier


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    add = parser.add_argument
    match parser.get_default("command"):
        case "block":
            add("domains", nargs="+", metavar="DOMAIN", help="a domain, a host or a URL; subdomains go with it")
        case "unblock":
            add("domains", nargs="+", metavar="DOMAIN", help="as it was given to block")
        case "slow":
            add("domain", metavar="DOMAIN", help="a domain, or any host or URL under it")
            add("delay", metavar="DELAY", help="seconds between requests, or 5m, or 1h; 0 or off lifts it")
        case "retry":
            _add_optional_words(parser, "domains", "DOMAIN", "only these domains (default: all)")
            meaning = "why they were set aside; may be repeated (default: failed and parked)"
            add("--reason", action="append", choices=_REASONS + _RULES, help=meaning)
            add("--list", action="store_true", help="change nothing, and print URL, reason and last error")
        case "seed":
            meaning = "a URL or a domain, a list of them (- for standard input), or the folder of an earlier crawl"
            _add_optional_words(parser, "sources", "SOURCE", meaning)
            add("--hosts", default="", metavar="FILE", help="hosts outside the TLD that may be crawled too")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate import steering

    match options.command:
        case "pause":
            show(steering.pause(options.folder).lines)
        case "resume":
            show(steering.resume(options.folder).lines)
        case "block":
            show(steering.block(options.folder, options.domains).lines)
        case "unblock":
            show(steering.unblock(options.folder, options.domains).lines)
        case "slow":
            show(steering.slow(options.folder, options.domain, steering.parse_delay(options.delay)).lines)
        case "retry":
            _retry(options)
        case "seed":
            if not (options.sources or options.hosts):
                raise UserError("say what to add, as in: tldcrawl seed crawls/fo seeds.txt")
            show(steering.seed(options.folder, options.sources, options.hosts).lines)


def _retry(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate import steering
    from tldcrawl.frontier.status import Aside

    folder, domains, typed = options.folder, options.domains, dict.fromkeys(options.reason or steering.FAILURES)
    reasons = [Aside(reason) for reason in typed if reason not in _RULES]
    rules = [reason.replace("-", " ") for reason in typed if reason in _RULES]
    if reasons and options.list:
        show(f"{one.url}\t{one.reason}\t{one.error}" for one in steering.list_aside(folder, domains, reasons))
    elif reasons:
        show(steering.retry(folder, domains, reasons).lines)
    if rules and options.list:
        show(f"{url}\t{rule.replace(' ', '-')}\t" for url, rule in steering.list_skipped(folder, domains, rules))
    elif rules:
        show(steering.retry_skipped(folder, domains, rules).lines)


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the crawl, running or stopped")
    parser.epilog = "For a crawl on a shared Redis with a password, set REDIS_URL as for its workers."


def _add_optional_words(parser: argparse.ArgumentParser, name: str, metavar: str, meaning: str) -> None:
    """With nargs="*", argparse would refuse words that come after a flag."""
    parser.add_argument(name, nargs="+", default=[], metavar=metavar, help=meaning).required = False
    parser.usage = f"%(prog)s [options] FOLDER [{metavar} ...]"


def show(lines: Iterable[str]) -> None:
    """Prints lines that may hold crawled text, with control characters replaced."""
    for line in lines:
        print("".join(sign if sign.isprintable() or sign == "\t" else "\ufffd" for sign in line))
