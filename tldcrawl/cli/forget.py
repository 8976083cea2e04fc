"""`tldcrawl forget`: a takedown, in crawls, corpora, parallel corpora and exports."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.folder.manifest import MANIFEST_FILE, is_corpus_folder, is_crawl_folder, require_crawl_folder
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, Takedowns, add_takedowns, page_key, read_takedowns
from tldcrawl.progress import counted

if TYPE_CHECKING:
    from tldcrawl.corpus.export.notes import Export
    from tldcrawl.crawl.operate.traces import Traces
    from tldcrawl.folder.forget import Holdings

_COUNTED = {"warc": "archived response", "text": "document", "links": "link", "redirects": "redirect"}
_CACHES = (".graph-cache", ".compare-cache")


@dataclass(frozen=True)
class _Given:
    """The folders that the user named, and what is in them."""

    folders: list[Path]
    crawls: list[Path]
    corpora: list[Path]
    parallel: list[Path]  # folders of `tldcrawl parallel`
    other_crawls: list[Path]  # that the corpora were built from. They are only read
    archives: list[Path]  # that belong to no crawl
    unnoted_exports: list[Export]
    strays: list[Path]  # files in an export's format that are no part of one
    caches: list[Path]  # of `graph` and `compare`, which may have text

    @property
    def with_lists(self) -> list[Path]:
        """Those that keep a takedown list."""
        return [*self.crawls, *self.corpora, *self.parallel]

    def holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in self.folders)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="a crawl, running or stopped, a corpus, exports, parallel text, or a folder of some. More may follow",
    )
    add("targets", nargs="+", metavar="URL|DOMAIN", help="a URL is that one page; a domain takes its subdomains too")
    add("--yes", "-y", action="store_true", help="do not ask first")
    add("--no-search", action="store_true", help="do not look for copies, lists and feeds that repeat the text")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.cli.derived import find_traces_in_exports, renew_exports, renew_graphs, search_exports
    from tldcrawl.corpus.forget import forget_in_corpus
    from tldcrawl.corpus.parallel.forget import forget_in_parallel
    from tldcrawl.crawl.operate.takedown import forget_in_crawl
    from tldcrawl.crawl.operate.traces import find_traces
    from tldcrawl.engine.budget import Resources

    folders, targets = [options.folder], list(options.targets)
    while len(targets) > 1 and _is_folder(targets[0]):
        folders.append(Path(targets.pop(0)))
    targets = [
        line for target in targets for line in re.split(r"\s*[\r\n]\s*", target.strip())
    ]  # as from "$(cat FILE)"
    typed, given = _parse(targets), _find(folders)
    before = read_takedowns(*given.with_lists)
    traces = find_traces([*given.crawls, *given.other_crawls], given.corpora, typed, search=not options.no_search)
    for url in sorted(typed.urls):
        print(f"To forget: the page {url}")
    for domain in sorted(typed.domains):
        print(f"To forget: {domain} and its subdomains")
    for note in traces.notes:
        print(f"  {note}")
    everything = traces.takedowns | _listed_before(typed, given)
    exports = search_exports(given.unnoted_exports, given.strays, given.corpora, everything)
    archives, unread = _search_archives(given, everything)
    if not options.yes:
        _show_holdings(given, traces.takedowns)
        _confirm()

    # Every list comes first: from then on nothing gives the text out, and a second run needs no search.
    for folder in given.with_lists:
        add_takedowns(folder, everything)
    exports.adopt()
    matched, damaged = find_traces_in_exports(given.corpora).union(*archives.values()), list[Path]()
    for crawl in given.crawls:
        removed = forget_in_crawl(crawl, everything)
        matched, damaged = matched | removed.matched, [*damaged, *removed.damaged]
        print(f"Removed {_counts(removed)}. {crawl / TAKEDOWNS_FILE} keeps it out from now on.")
    for corpus in given.corpora:
        matched |= (pages := forget_in_corpus(corpus, Resources()))
        print(
            f"Removed {counted(len(pages), 'page')} from the corpus {corpus}{', and counted it again' * bool(pages)}."
        )
    for folder in given.parallel:
        matched |= (pages := forget_in_parallel(folder))
        print(f"Removed the pairs of {counted(len(pages), 'page')} from {folder}.")
    if matched or any(map(before.covers, typed.urls)) or any(map(before.covers_host, typed.domains)):
        renew_exports(given.corpora, given.holds)
    uncleared = dict.fromkeys([*exports.staying, *unread, *_clear_archives(archives, given, everything)])
    for cache in given.caches:
        shutil.rmtree(cache)
    renew_graphs(given.crawls, given.holds)
    _name_unmatched(typed, traces, matched, before)
    _name_what_stays(given, targets, traces)
    if damaged:
        raise UserError(
            f"{', '.join(map(str, damaged))}: damaged, and may still hold some of it. "
            "Run `tldcrawl verify --repair` or restore from a copy, then run the same command again."
        )
    if uncleared:
        raise UserError(
            f"it is, or may be, still in {', '.join(map(str, uncleared))}, which could not be rewritten. Name the "
            "crawl or corpus that each was made from too, or make it anew, or delete it. Another tool's WACZ, and an "
            "archive that is compressed as a whole, can be cleared once it is unpacked."
        )


def _is_folder(argument: str) -> bool:
    """A mirror may be in a folder that is named after its domain, so such a name must be a crawl or a corpus."""
    if not os.path.isdir(argument):  # noqa: PTH112 - a long URL makes Path.is_dir raise
        return False
    is_domain = "." in argument and (name := urls.ascii_host(argument)) and urls.public_suffix(name)
    return not is_domain or is_crawl_folder(Path(argument)) or is_corpus_folder(Path(argument))


def _find(folders: list[Path]) -> _Given:
    from tldcrawl.corpus.export.contents import TAR
    from tldcrawl.corpus.export.notes import exports_of
    from tldcrawl.corpus.export.unnoted import SEARCHED_ENDINGS, files_of, recognise_export
    from tldcrawl.corpus.forget import source_crawls
    from tldcrawl.corpus.parallel.folder import is_parallel_folder
    from tldcrawl.corpus.parallel.forget import parallel_crawls
    from tldcrawl.folder.loose_archives import is_archive_name
    from tldcrawl.graph.outputs import runs_of

    found, caches, parallel = dict[Path, "Export"](), set[Path](), dict[Path, Path]()
    crawls, corpora, archives, empty = dict[Path, Path](), dict[Path, Path](), [], []
    searched = set[Path]()
    for folder in folders:
        empty.append(folder)
        for name, inner, files in os.walk(folder):
            caches |= {
                Path(name, one).resolve() for one in inner if one in _CACHES and not Path(name, one).is_symlink()
            }
            here, inner[:] = Path(name), sorted(one for one in inner if not one.startswith("."))
            # Any folder may have a text/ in it, so only one that was named can be a crawl without having a manifest.
            if is_corpus_folder(here):
                corpora.setdefault(here.resolve(), here)
                inner[:] = [one for one in inner if one not in ("converted", "languages", "work")]
            elif is_parallel_folder(here):
                parallel.setdefault(here.resolve(), here)
            elif MANIFEST_FILE in files or (here == folder and is_crawl_folder(here)):
                require_crawl_folder(here)
                crawls.setdefault(here.resolve(), here)
                inner[:] = [one for one in inner if one != "warc"]
            if folder in empty and any(here.resolve() in kind for kind in (corpora, crawls, parallel)):
                empty.remove(folder)
            archives += [here / file for file in sorted(files) if is_archive_name(file)]
            searched |= {here.resolve() / file for file in files if file.endswith(SEARCHED_ENDINGS)}
            paths = [here.resolve(), *(here.resolve() / file.removesuffix(TAR) for file in files if file.endswith(TAR))]
            found |= {export.folder: export for export in map(recognise_export, paths) if export}
    sources = sorted(
        filter(is_crawl_folder, set[Path]().union(*map(source_crawls, corpora), *map(parallel_crawls, parallel)))
    )
    crawls = {crawl: crawl for crawl in sources if any(crawl.is_relative_to(one.resolve()) for one in folders)} | crawls
    archives = [archive for archive in archives if crawls.keys().isdisjoint(map(Path.resolve, archive.parents[1:2]))]
    noted = {export.folder: export for corpus in corpora for export in exports_of(corpus)}
    strays = sorted(filter(Path.is_file, searched.difference(*map(files_of, (noted | found).values()))))
    made = [
        *noted,
        *found,
        *strays,
        *caches,
        *map(Path.resolve, archives),
        *(run.out for one in crawls for run in runs_of(one)),
    ]
    for folder in empty:
        if not folder.exists():
            require_crawl_folder(folder)
        if not (crawls or corpora) or not any(path.is_relative_to(folder.resolve()) for path in made):
            raise UserError(
                f"{folder} is not a crawl folder or a corpus, and holds none. If it has exports, archives or graph "
                "results, name the crawl or corpus that goes with them too."
            )
    others, unnoted = (
        [one for one in sources if one not in crawls],
        [found[one] for one in sorted(found.keys() - noted)],
    )
    return _Given(
        folders,
        [*crawls.values()],
        [*corpora.values()],
        [*parallel.values()],
        others,
        archives,
        unnoted,
        strays,
        sorted(caches),
    )


def _listed_before(typed: Takedowns, given: _Given) -> Takedowns:
    """The lists that have all of this takedown already, with what an earlier run found from text that is now gone."""
    lists = (read_takedowns(folder) for folder in given.with_lists)
    found = Takedowns()
    for listed in (one for one in lists if one | typed == one):
        pages = frozenset(url for url in listed.urls if urls.domain(url) in typed.domains_of_pages)
        captures = frozenset(one for one in listed.captures if urls.domain(one[0]) in typed.domains_of_pages)
        found |= Takedowns(pages, captures=captures)
    return found


def _show_holdings(given: _Given, takedowns: Takedowns) -> None:
    from tldcrawl.corpus.forget import pages_held
    from tldcrawl.corpus.parallel.forget import parallel_pages_held
    from tldcrawl.folder.forget import holdings

    for crawl in given.crawls:
        found = holdings(crawl, takedowns)
        print(f"{crawl} holds {_counts(found)}.", *found.examples, sep="\n  ")
    for corpus in given.corpora:
        print(f"{corpus} holds {counted(len(pages_held(corpus, takedowns)), 'page')}.")
    for folder in given.parallel:
        print(f"{folder} holds pairs of {counted(len(parallel_pages_held(folder, takedowns)), 'page')}.")


def _search_archives(given: _Given, takedowns: Takedowns) -> tuple[dict[Path, set[str]], list[Path]]:
    """The loose archives that hold taken-down URLs, with those URLs, and the archives that cannot be read in full."""
    from tldcrawl.folder.loose_archives import urls_held

    found, unread = {}, []
    for archive in given.archives:
        held, problems = urls_held(archive, takedowns)
        if held:
            found[archive] = held
            print(f"The archive {archive} holds {counted(len(held), 'URL')} of it.")
        if problems:
            unread.append(archive)
            print(f"Not searched in full: {problems[0]}")
    return found, unread


def _clear_archives(archives: Iterable[Path], given: _Given, takedowns: Takedowns) -> list[Path]:
    """Returns those that could not be cleared."""
    from tldcrawl.folder.loose_archives import clear_archive

    uncleared = []
    for archive in archives:
        if clear_archive(archive, takedowns, given.crawls):
            print(f"Wrote {archive} again, without it.")
        else:
            uncleared.append(archive)
    return uncleared


def _name_unmatched(typed: Takedowns, traces: Traces, matched: set[str], before: Takedowns) -> None:
    keys, hosts = set(map(page_key, matched)), {urls.host(url).rstrip(".") for url in matched}
    pages = [url for url, found in traces.addresses.items() if keys.isdisjoint(map(page_key, found))]
    names = [name for name in sorted(typed.domains) if not any(f".{host}".endswith(f".{name}") for host in hosts)]
    for target in (*pages, *names):
        was_listed = before.covers(target) if "/" in target else before.covers_host(target)
        advice = "It was on the list already." if was_listed else "Check the spelling; `tldcrawl why` can help."
        print(f"Nothing stored matched {target}. {advice}")


def _name_what_stays(given: _Given, targets: Sequence[str], traces: Traces) -> None:
    if traces.quoting:
        print("Other pages repeat some of its text, and stay. Look through them. To remove them too:")
        command = shlex.join(["tldcrawl", "forget", "--no-search", *map(str, given.folders)])
        print(f"  {command}", *map(shlex.quote, traces.quoting), sep=" \\\n    ")
    for crawl in given.other_crawls:
        if (known := read_takedowns(crawl)) | _parse(targets) != known:
            command = shlex.join(["tldcrawl", "forget", str(crawl), *targets])
            print(f"The crawl {crawl} still holds it, and a server of that crawl shows it. To remove it: {command}")
    if not given.corpora and not given.parallel:
        print("No corpus was named. Those built from it hide it from now on; name them to clear their files.")
        print("Folders of `tldcrawl parallel` keep it until they are named too.")


def _parse(targets: Iterable[str]) -> Takedowns:
    pages, domains = set(), set()
    for target in map(str.strip, targets):
        if os.path.isfile(target):  # noqa: PTH113 - a long URL makes Path.is_file raise
            raise UserError(f"{target} is a file. Give the URLs or domains themselves, as with $(cat FILE).")
        if os.path.isdir(target) and _is_folder(target):  # noqa: PTH112
            raise UserError(f"{target} is a folder. Name the folders first, and then the URLs or domains.")
        if target.startswith(("/", "./", "../", "~")) or ("/" in target and not set(".:") & set(target.split("/")[0])):
            raise UserError(f"{target} is neither a folder nor a URL. Give one such as crawls/fo or kvf.fo/grein/1.")
        if "/" in target and (url := urls.canonical(target if "://" in target else f"http://{target}")):
            pages.add(url)
        elif not (name := urls.ascii_host(target.lstrip("*."))):
            raise UserError(f"{target!r} is neither an http or https URL nor a domain. Give one such as kvf.fo.")
        elif "." not in name or name == urls.public_suffix(name):
            raise UserError(f"{name} is not one site's domain. Give one such as example.{name}.")
        else:
            domains.add(name)
    return Takedowns(frozenset(pages), frozenset(domains))


def _confirm() -> None:
    print("Forget it for good? This cannot be undone. [y/N] ", end="", flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print()
    if answer.strip().lower() not in ("y", "yes"):
        raise UserError("nothing was removed. Answer y, or add --yes.")


def _counts(found: Holdings) -> str:
    return ", ".join(counted(found.counts[part], name) for part, name in _COUNTED.items())
