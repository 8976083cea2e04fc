"""`steering.json`: a copy of what the operator has told the frontier, so that no block is lost with it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from tldcrawl.durable import read_versioned, write_json
from tldcrawl.frontier.control import Control

STEERING_FILE = "steering.json"
_VERSION = 1


def save_steering(folder: Path, control: Control) -> None:
    """A folder that cannot be written keeps its old copy."""
    row: dict[str, Any]
    row = {"blocked": control.blocked(), "slowed": control.slowed(), "hosts": sorted(control.allowed_hosts())}
    row |= {"patterns": control.patterns(), "budgets": control.budgets()}
    with suppress(OSError):
        if row != {name: _read(folder).get(name, type(value)()) for name, value in row.items()}:
            write_json(folder / STEERING_FILE, {"version": _VERSION} | row)


def restore_steering(folder: Path, control: Control, with_hosts: bool) -> None:
    """Without `with_hosts`, only what site owners asked for is restored, and nothing of the crawl's scope."""
    row = _read(folder)
    for host in row.get("blocked", ()):
        control.set_blocked(host, True)
    for domain, delay_seconds in row.get("slowed", {}).items():
        control.slow(domain, delay_seconds)
    if with_hosts:
        control.allow_hosts(row.get("hosts", ()))
        if patterns := row.get("patterns"):
            control.set_patterns(patterns)
        for domain, pages in row.get("budgets", {}).items():
            control.set_budget(pages, domain)


def _read(folder: Path) -> dict[str, Any]:
    path = folder / STEERING_FILE
    return read_versioned(path, _VERSION) if path.exists() else {}
