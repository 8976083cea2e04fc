"""`steering.json`: a copy of what the operator has told the frontier, so that no block is lost with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.durable import read_versioned, write_json
from tldcrawl.errors import UserError
from tldcrawl.frontier.control import Control
from tldcrawl.http.robots import MAX_CRAWL_DELAY_SECONDS

STEERING_FILE = "steering.json"
_VERSION = 1
_MAX_BUDGET = 2**53


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) and name.strip() for name in value)


def _is_numbers(value: object, most: float) -> bool:
    return isinstance(value, dict) and all(type(n) in (int, float) and 0 <= n <= most for n in value.values())


def _is_patterns(value: object) -> bool:
    return isinstance(value, dict) and value.keys() <= {"include", "exclude"} and all(map(_is_names, value.values()))


_SHAPES: dict[str, tuple[Callable[[Any], bool], str]] = {  # each field's test, and an example
    "paused": (lambda value: isinstance(value, bool), "true"),
    "blocked": (_is_names, '["a.fo"]'),
    "hosts": (_is_names, '["a.com"]'),
    "slowed": (partial(_is_numbers, most=MAX_CRAWL_DELAY_SECONDS), '{"a.fo": 30}'),
    "budgets": (partial(_is_numbers, most=_MAX_BUDGET), '{"a.fo": 1000}'),
    "patterns": (_is_patterns, '{"include": [], "exclude": ["/tag/"]}'),
}


def steering_of(control: Control) -> dict[str, Any]:
    """The snapshot is taken last. It raises if the frontier was lost meanwhile, which would look like no steering."""
    row: dict[str, Any]
    row = {"blocked": control.blocked(), "slowed": control.slowed(), "hosts": sorted(control.allowed_hosts())}
    return row | {"patterns": control.patterns(), "budgets": control.budgets(), "paused": control.snapshot().is_paused}


def save_steering(folder: Path, control: Control) -> None:
    """A folder that cannot be written keeps its old copy."""
    row = steering_of(control)
    with suppress(OSError):
        if row != {name: _read(folder).get(name, type(value)()) for name, value in row.items()}:
            write_json(folder / STEERING_FILE, {"version": _VERSION} | row)


def saved_blocks(folder: Path) -> list[str]:
    """The blocked domains and hosts of a crawl that was copied without its frontier."""
    return sorted(saved_steering(folder).get("blocked", ()))


def saved_steering(folder: Path) -> dict[str, Any]:
    row = _read(folder)
    for name, (is_right, example) in _SHAPES.items():
        if name in row and not is_right(row[name]):
            raise UserError(
                f'{folder / STEERING_FILE} is damaged: "{name}" must look like {example}. '
                "Mend it, or restore it from a copy."
            )
    return row


def restore_steering(folder: Path, control: Control) -> None:
    """Adds to what the frontier has, so a restraint holds if any of a crawl's folders has it."""
    row = saved_steering(folder)
    add_restraints(row, control)
    if row.get("paused"):
        control.set_paused(True)
    control.allow_hosts(row.get("hosts", ()))
    if include := row.get("patterns", {}).get("include"):
        control.set_patterns(UrlPatterns(**control.patterns() | {"include": include}).lists())
    if pages := row.get("budgets", {}).get(""):
        control.set_budget(int(pages))


def add_restraints(steering: Mapping[str, Any], control: Control) -> None:
    """The part that a site's owner may have asked for: blocks, delays, exclusions and single domains' budgets."""
    for host in steering.get("blocked", ()):
        control.set_blocked(host, True)
    slowed, budgets, patterns = control.slowed(), control.budgets(), UrlPatterns(**control.patterns())
    for domain, delay_seconds in steering.get("slowed", {}).items():
        control.slow(domain, max(delay_seconds, slowed.get(domain, 0)))
    for domain, pages in steering.get("budgets", {}).items():
        if domain:
            control.set_budget(int(min(pages, budgets.get(domain, pages))), domain)
    if exclude := steering.get("patterns", {}).get("exclude"):
        control.set_patterns(UrlPatterns(patterns.include, [*patterns.exclude, *exclude]).lists())


def _read(folder: Path) -> dict[str, Any]:
    path = folder / STEERING_FILE
    return read_versioned(path, _VERSION) if path.exists() else {}
