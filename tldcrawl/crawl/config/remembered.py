"""What a resumed crawl, an update or a recrawl keeps of the last run: what was chosen, unless it is chosen anew.

Paths are made absolute, since the next run may start elsewhere.
"""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from tldcrawl.crawl.config.attach import shared_redis_url
from tldcrawl.crawl.config.options import Arguments, Options
from tldcrawl.errors import UserError, require_utf8
from tldcrawl.folder.manifest import Manifest, read_manifest, require_crawl_folder

KEPT_ARGUMENTS = ("languages", "topic", "strategy", "earlier")
_POLITENESS = ("CONTACT", "USER_AGENT", "DOWNLOAD_DELAY", "ADDRESS_RATE")
_FORMER_DEFAULTS = {"DEPTH_LIMIT": 50}


def with_kept_arguments(arguments: Arguments, last_run: Manifest | None) -> Arguments:
    before = last_run.settings if last_run else {}
    values = {name: getattr(arguments, name) or before.get(name, "") for name in KEPT_ARGUMENTS}
    paths = {
        name: require_utf8(str(Path(values[name]).expanduser().resolve()))
        for name in ("topic", "earlier")
        if values[name]
    }
    return replace(arguments, **(values | paths))


def inherited_settings(arguments: Arguments, last_run: Manifest | None) -> dict[str, Any]:
    """How the earlier crawl named and paced itself, for the first run that names it."""
    if not arguments.earlier or (last_run and last_run.settings.get("earlier") == arguments.earlier):
        return {}
    lasting = _lasting(_chosen_in(read_manifest(Path(arguments.earlier))))
    return {name: value for name, value in lasting.items() if name in _POLITENESS}


def with_kept_settings(
    settings: BaseSettings, last_run: Manifest | None, is_update: bool, inherited: Mapping[str, Any]
) -> Options:
    """`-s` always counts as a choice. A settings module names every setting, so only its changes do."""
    # Scrapy's own defaults, such as no delay at all, must never stand in for ours.
    given = {name: value for name, value in settings.items() if settings.getpriority(name)}
    typed = {name: given[name] for name in given if (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["project"]}
    kept = _chosen_in(last_run) if is_update else _lasting(_chosen_in(last_run))
    options = Options.parse({**inherited, **kept, **Options.parse(given).chosen(), **typed})
    if options.language_model and os.path.exists(options.language_model):  # noqa: PTH110 (it may be any text)
        return replace(options, language_model=require_utf8(str(Path(options.language_model).absolute())))
    return options


def to_record(arguments: Arguments, options: Options, last_run: Manifest | None) -> dict[str, Any]:
    """The settings for crawl.json. What an update is given for once leaves the folder's own value there."""
    recorded = options.as_settings()
    if arguments.update:
        own = Options.parse(_chosen_in(last_run)).as_settings()
        once = recorded.keys() - _lasting(recorded).keys()
        recorded |= {name: own[name] for name in once if _is_for_once(name, recorded[name], own[name])}
    return recorded | {name: getattr(arguments, name) for name in KEPT_ARGUMENTS}


def _lasting(settings: Mapping[str, Any]) -> dict[str, Any]:
    defaults = Options.parse({}).as_settings()
    return {name: value for name, value in settings.items() if not _is_for_once(name, value, defaults.get(name))}


def _is_for_once(name: str, value: Any, usual: Any) -> bool:
    """A trial's shallow depth must not end the whole crawl early, nor its liberties make the whole crawl rude."""
    match name:
        case "DOWNLOAD_DELAY":
            return bool(value < usual)
        case "ADDRESS_RATE":
            return bool((value or math.inf) > (usual or math.inf))
    return name in ("DEPTH_LIMIT", "ALLOW_PRIVATE_ADDRESSES", "RECHECK_PERCENT") and value != usual


def _chosen_in(last_run: Manifest | None) -> dict[str, Any]:
    """A default is not kept, so that a new one in settings.py holds for old folders too."""
    if last_run is None:
        return {}
    if last_run.chosen is not None:
        return {name: value for name, value in last_run.settings.items() if name in last_run.chosen}
    chosen = Options.parse(last_run.settings).chosen()
    return {name: value for name, value in chosen.items() if value != _FORMER_DEFAULTS.get(name)}


def manifest_to_update(folder: Path) -> Manifest:
    require_crawl_folder(folder)
    if not (manifest := read_manifest(folder)) or not manifest.scope:
        raise UserError(
            f"{folder} was not written by a crawl, so it cannot be updated. To crawl its pages again, run: "
            f"tldcrawl crawl TLD --earlier {shlex.quote(str(folder))}"
        )
    return manifest


def for_update(arguments: Arguments, settings: BaseSettings) -> tuple[Arguments, BaseSettings]:
    """Gives them back as they are unless `update` names a folder."""
    if not arguments.update:
        if arguments.every:
            raise UserError("every= repeats an update. Name the crawl folder with -a update=FOLDER.")
        return arguments, settings
    folder = Path(arguments.update).expanduser()
    if arguments.out and Path(arguments.out).expanduser().resolve() != folder.resolve():
        raise UserError("an update goes into the folder that it updates. Leave out= out, or recrawl with earlier=.")
    manifest, merged = manifest_to_update(folder), BaseSettings()
    merged.update(settings)
    if not settings.get("REDIS_HOST") and not settings.get("REDIS_PORT"):
        merged.set("REDIS_URL", shared_redis_url(manifest), "project")
    return replace(arguments, tld=arguments.tld or ",".join(manifest.scope), out=str(folder)), merged
