"""`tldcrawl corpus`: build corpora, export them, and train a parser for them."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tldcrawl.cli import drops, newwords
from tldcrawl.cli.identify import MODEL_HELP
from tldcrawl.corpus.days import typed_day
from tldcrawl.corpus.options import (
    BALANCES,
    FORMATS,
    STANDARD_SIZES,
    TRAINING_ITERATIONS,
    BuildOptions,
    ExportOptions,
    Filters,
)
from tldcrawl.engine.sizes import parse_size
from tldcrawl.errors import UserError
from tldcrawl.records import Genre
from tldcrawl.text.codes import language_code

if TYPE_CHECKING:
    from tldcrawl.engine.budget import Resources

_LANGUAGES_SHOWN, _GROUPS_SHOWN = 15, 5
_OTHER_FORMAT_NAMES = {"conll-u": "conllu", "hf": "huggingface", "txt": "text", "plain": "text", "vert": "vertical"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, summary, add, action in (
        ("build", "build a corpus for each language of crawls or archives", _add_build, _build),
        ("export", "write a corpus in a format that other tools read", _add_export, _export),
        ("drops", "list the documents, paragraphs and sentences that a build dropped", drops.add_arguments, drops.run),
        ("new-words", "list the new or the rising words of a period", newwords.add_arguments, newwords.run),
        ("train", "train a UDPipe tagger and parser from CoNLL-U treebanks", _add_train, _train),
    ):
        command = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add(command)
        command.set_defaults(run=action)


def _add_build(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a crawl folder, an archive, or a dataset such as HPLT")
    add("--out", type=Path, required=True, metavar="CORPUS", help="the same command again resumes or updates it")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--as-is", metavar="LANG", help="the inputs are text files, a finished sentence a line; change nothing")
    only("--languages", metavar="LANG[,LANG]", help="such as fao,isl; default: all")
    add("--model", help=f"{MODEL_HELP}, or the one that all the crawls used")
    add(
        "--sentences",
        choices=("leipzig", "all"),
        default="leipzig",
        help="leipzig, the default: only well-formed ones, once each; all: every sentence in the language, in order",
    )
    add("--no-mask", action="store_true", help="keep e-mail addresses, phone numbers and identity numbers")
    add("--include-spam", action="store_true", help="keep whole pages of spam, for an export that asks for them")
    add("--abbreviations", type=Path, metavar="FILE", help="more abbreviations, one a line")
    add("--udpipe", action="append", default=[], metavar="LANG=MODEL", help="tag and parse a language; may be repeated")
    add("--counts", choices=("all", "leipzig"), default="all", help="leipzig: only words and its two co-occurrences")
    add(
        "--min-frequency",
        type=_count,
        default=BuildOptions.min_frequency,
        metavar="N",
        help="of the n-grams and subtrees that are listed; default: %(default)s",
    )
    add_resources(parser)


def _add_export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a folder that `corpus build` wrote")
    add("--language", metavar="LANG[,LANG]", help="such as fao, fo or Faroese; default: all")
    add("--format", required=True, type=_format, choices=FORMATS)
    add("--out", type=Path, required=True, metavar="DIR")
    add("--size", help="a random sample of so many sentences: 10K, 30K,1M, or standard for all that fit; default: all")
    add("--max-per-site", type=_count, metavar="N", help="take at most so many sentences from one site")
    add("--balance", type=_balance, choices=BALANCES, help="give each an equal share of the --size, as far as it can")
    add("--tar", action="store_true", help="also pack each folder as .tar.gz")
    add = parser.add_argument_group(
        "which pages", "The corpus's report shows how many there are of each kind."
    ).add_argument
    listed: dict[str, Any] = {"type": _names, "action": "extend", "default": []}
    add("--genre", metavar="GENRE[,GENRE]", help=", ".join(Genre), **listed)
    add("--topic", metavar="TOPIC[,TOPIC]", help="such as sports, or the number of a found topic", **listed)
    add("--license", metavar="NAME[,NAME]", help="such as CC-BY-4.0; CC-BY for all its versions; or any", **listed)
    add("--years", type=_years, metavar="YEAR[-YEAR]", help="of publication, such as 2024, 2015-2020 or 2015-")
    add("--since", metavar="DATE", help="first seen on this day or later, such as 2026-01-31")
    add(
        "--without",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="DATASET",
        help="leave out the text that it has: files or folders of HPLT or FineWeb-2, an export, or a crawl",
    )
    add("--min-quality", type=_quality, default=0, metavar="Q", help="from 0 to 1; 0.5 leaves out most lists and junk")
    add("--include-opt-outs", action="store_true", help="also export pages whose publishers opted out")
    add("--include-adult", action="store_true", help="also export pornography")
    add("--include-spam", action="store_true", help="also export pages of spam, if the build had this option too")
    add_resources(parser)


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("treebanks", nargs="+", type=Path, metavar="TREEBANK", help="a CoNLL-U file")
    add("--out", type=Path, required=True, metavar="MODEL", help="such as fao.udpipe")
    add("--iterations", type=_count, default=TRAINING_ITERATIONS, metavar="N", help="default: %(default)s")


def add_resources(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=_count, metavar="N", help="processes; default: one a core, as far as memory allows")
    where("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://10.0.0.1:8786")
    parser.add_argument(
        "--memory", metavar="SIZE", help="such as 2GB; default: half of the machine's. On a cluster: for each worker"
    )


def _count(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})([km]?)", text.strip().lower())
    if not match or not int(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0, such as 500, 10K or 1M")
    return int(match[1]) * {"": 1, "k": 1000, "m": 1_000_000}[match[2]]


def _format(text: str) -> str:
    return _OTHER_FORMAT_NAMES.get(text.lower(), text.lower())


def _names(text: str) -> list[str]:
    if not (names := [name.strip() for name in text.lower().split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("it names nothing")
    return names


def _balance(text: str) -> str:
    return text.lower().replace("_", "-").removesuffix("s")


def _years(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{4})? *(?:([-–]|\.\.) *([0-9]{4})?)?", text.strip())
    if not match or not (match[1] or match[3]) or (match[1] or "") > (match[3] or "9999"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a year or a span of years, such as 2024, 2015-2020 or 2015-")
    return int(match[1] or 0), int(match[3] or 9999) if match[2] else int(match[1])


def _quality(text: str) -> float:
    if not re.fullmatch(r"0?[.,][0-9]+|0|1(?:[.,]0*)?", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, such as 0.5")
    return float(text.replace(",", "."))


def _codes(names: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(language_code(name) for name in (names or "").split(",") if name.strip()))


def resources_of(options: argparse.Namespace) -> Resources:
    from tldcrawl.engine.budget import Resources

    return Resources(options.workers, parse_size(options.memory) if options.memory else None, options.scheduler)


def _build_options(options: argparse.Namespace) -> BuildOptions:
    from tldcrawl.text.tokens import read_abbreviations

    models = {}
    for pair in options.udpipe:
        language, _, path = pair.partition("=")
        if not path:
            raise UserError(f"--udpipe needs the model's language too, as in --udpipe fao={pair}")
        models[language_code(language)] = Path(path).expanduser().resolve()
    is_local = options.model and Path(options.model).exists()
    return BuildOptions(
        as_is="" if options.as_is is None else language_code(options.as_is),
        languages=frozenset(_codes(options.languages)),
        model=str(Path(options.model).resolve()) if is_local else options.model,
        abbreviations=read_abbreviations(options.abbreviations) if options.abbreviations else frozenset(),
        udpipe_models=models,
        all_counts=options.counts == "all",
        min_frequency=options.min_frequency,
        all_sentences=options.sentences == "all",
        mask=not options.no_mask,
        include_spam=options.include_spam,
    )


def _build(options: argparse.Namespace) -> None:
    from tldcrawl.corpus.build import build_corpus
    from tldcrawl.corpus.contributions import headlines, read_contributions
    from tldcrawl.corpus.folder import REPORT_FILE, open_corpus
    from tldcrawl.corpus.report import drops_table, languages_table
    from tldcrawl.corpus.unknown.groups import read_groups
    from tldcrawl.corpus.unknown.report import groups_table

    chosen = _build_options(options)
    _warn_of_lost_parses(options.out, chosen)
    counts = build_corpus(options.inputs, options.out, chosen, resources_of(options))
    languages = open_corpus(options.out).languages
    unknown = groups_table(read_groups(options.out)).head(_GROUPS_SHOWN)
    for table in (drops_table(counts), unknown, languages_table(languages).head(_LANGUAGES_SHOWN)):
        if table.rows:
            print(f"{table.as_text()}\n{table.caption}".rstrip(), end="\n\n")
    if added := headlines(read_contributions(options.out)):
        print(*added, sep="\n", end="\n\n")
    for code in sorted({*chosen.languages, *chosen.udpipe_models} - languages.keys()):
        print(f"warning: the corpus has no text in {code}.", file=sys.stderr)
    print(f"report  {options.out / REPORT_FILE}")
    if languages:
        corpus = shlex.quote(str(options.out))
        print(
            f"next    tldcrawl corpus export {corpus} --language {next(iter(languages))} --format leipzig --out exports"
        )
    else:
        print("warning: no sentence was kept. The reasons are above.", file=sys.stderr)


def _warn_of_lost_parses(folder: Path, chosen: BuildOptions) -> None:
    from tldcrawl.corpus.folder import open_corpus

    with suppress(UserError):  # the folder holds no finished corpus
        parsed = {code for code, language in open_corpus(folder).languages.items() if language.parsed}
        for code in sorted(parsed - chosen.udpipe_models.keys()):
            print(
                f"warning: {code} will lose its lemmas and parses. Give --udpipe {code}=MODEL again.", file=sys.stderr
            )


def _export(options: argparse.Namespace) -> None:
    from tldcrawl.corpus.export import export_corpus

    is_standard = (options.size or "").lower() == "standard"
    try:
        sizes = STANDARD_SIZES if is_standard else tuple(map(_count, options.size.split(","))) if options.size else ()
    except argparse.ArgumentTypeError as error:
        raise UserError(f"--size: {error}.") from None
    chosen = ExportOptions(
        format=options.format,
        languages=_codes(options.language),
        sizes=sizes,
        sizes_that_fit=is_standard,
        max_per_domain=options.max_per_site,
        include_opt_outs=options.include_opt_outs,
        tar=options.tar,
        filters=Filters(
            genres=tuple(dict.fromkeys(options.genre)),
            topics=tuple(dict.fromkeys(options.topic)),
            licenses=tuple(dict.fromkeys(name.replace(" ", "-") for name in options.license)),
            years=options.years,
            since="" if options.since is None else typed_day(options.since).isoformat(),
            without=tuple(dict.fromkeys(str(path.resolve()) for path in options.without)),
            min_quality=options.min_quality,
            include_adult=options.include_adult,
            include_spam=options.include_spam,
        ),
        balance=options.balance or "",
    )
    for line in export_corpus(options.corpus, options.out, chosen, resources_of(options)):
        print(line)


def _train(options: argparse.Namespace) -> None:
    from tldcrawl.corpus.annotate.udpipe import train_model

    sentences = train_model(options.treebanks, options.out, options.iterations)
    print(f"Trained {options.out} on {sentences:,} sentences. Use it with: corpus build --udpipe LANG={options.out}")
