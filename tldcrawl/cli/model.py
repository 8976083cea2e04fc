"""`tldcrawl model`: train, extend or evaluate a language model."""

from __future__ import annotations

import argparse
import sys
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING

from tldcrawl.cli.identify import MODEL_HELP
from tldcrawl.errors import UserError
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.codes import language_code, language_name

if TYPE_CHECKING:
    from tldcrawl.text.language.evaluation import Evaluation

_MAX_ADDED_MEGABYTES = 50
_MOST_GROUP_PARAGRAPHS = 50_000
_LABELLED_HELP = "files, or folders of them, whose lines are LANGUAGE TAB TEXT or LANGUAGE TAB SOURCE TAB TEXT"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    add = actions.add_parser("add", help="add a language of your own, from a few hundred lines or a word list")
    add.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a sentence, a paragraph or a word a line")
    add.add_argument("--corpus", type=Path, help="a corpus whose report has text that is possibly another language")
    add.add_argument("--group", action="append", default=[], help="a group of that text, by its name; may be repeated")
    add.add_argument("--language", required=True, help="its ISO 639 code or name; qaa to qtz if it has none")
    add.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="the model folder to make or extend")
    add.add_argument("--model", help=f"the model to start from: {MODEL_HELP}")
    add.set_defaults(run=_add)

    train = actions.add_parser("train", help="train a model from labelled text")
    train.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=_LABELLED_HELP)
    train.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="the model folder to make")
    train.set_defaults(run=_train)

    evaluate = actions.add_parser("evaluate", help="score a model on labelled text that it was not trained on")
    evaluate.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=_LABELLED_HELP)
    evaluate.add_argument("--model", help=MODEL_HELP)
    evaluate.add_argument("--join", type=int, default=1, metavar="N", help="score N lines as one text, as a paragraph")
    evaluate.add_argument(
        "--neighbour", metavar="LANGUAGE", help="the language that outnumbers the others; default: each one's worst"
    )
    evaluate.set_defaults(run=_evaluate)

    languages = actions.add_parser("languages", help="list the languages that a model knows")
    languages.add_argument("--model", help=MODEL_HELP)
    languages.set_defaults(run=_languages)


def _add(options: argparse.Namespace) -> None:
    from tldcrawl.text.language.overlay import add_language
    from tldcrawl.userfiles import read_whole

    code = language_code(options.language)
    _check_out(options.out)
    if bool(options.corpus) != bool(options.group) or not (options.files or options.group):
        raise UserError("name a file of text in the language, or both a --corpus and a --group from its report.")
    texts = read_whole(options.files, _MAX_ADDED_MEGABYTES, "A few thousand sentences are enough: give a part of it.")
    lines = [line for text in texts for line in text]
    lines += [line for name in options.group for line in _group_text(options.corpus, name)]
    label = add_language(code, lines, options.out, options.model)
    use = "Build the corpus again with:" if options.group else "Try it with: tldcrawl identify"
    print(f"Added {label}. {use} --model {options.out}")


def _group_text(folder: Path, name: str) -> list[str]:
    from tldcrawl.corpus.folder import open_corpus
    from tldcrawl.corpus.unknown.groups import group_paragraphs

    return list(islice(group_paragraphs(open_corpus(folder), name), _MOST_GROUP_PARAGRAPHS))


def _train(options: argparse.Namespace) -> None:
    from tldcrawl.text.language.examples import read_examples
    from tldcrawl.text.language.training import train_model

    _check_out(options.out)
    train_model(read_examples(options.inputs, _tell), options.out, _tell)
    print(f"Wrote {options.out}. Score it on other text with: tldcrawl model evaluate FILE --model {options.out}")


def _evaluate(options: argparse.Namespace) -> None:
    from tldcrawl.text.language import load_identifier
    from tldcrawl.text.language.evaluation import OUTNUMBERED, evaluate
    from tldcrawl.text.language.examples import read_examples

    if options.join < 1:
        raise UserError("--join must be 1 or more.")
    neighbour = language_code(options.neighbour) if options.neighbour else ""
    identifier = load_identifier(options.model)
    evaluation = evaluate(identifier, read_examples(options.inputs, _tell), options.join)
    if not evaluation.answers:
        raise UserError(f"no language has {options.join} lines. Give more text, or a smaller --join.")
    if neighbour and neighbour not in evaluation.answers:
        raise UserError(f"the text has no {neighbour}. Add some, or name another --neighbour.")
    print(f"language\ttexts\tprecision\trecall\tf1\tneighbour\tprecision_at_1_to_{OUTNUMBERED}")
    for score in evaluation.scores(neighbour):
        figures = (f"{figure:.3f}" for figure in (score.precision, score.recall, score.f1))
        print(
            score.language,
            score.texts,
            *figures,
            score.neighbour or "-",
            f"{score.outnumbered_precision:.3f}",
            sep="\t",
        )
    sys.stdout.flush()
    if lacking := sorted(set(evaluation.answers) - identifier.languages - {UNDETERMINED}):
        _tell(f"The model lacks: {' '.join(lacking)}")
    _summarise(evaluation)


def _summarise(evaluation: Evaluation) -> None:
    scores = evaluation.scores()
    undetermined = sum(answers[UNDETERMINED] for answers in evaluation.answers.values())
    texts = sum(score.texts for score in scores)
    _tell(f"Mean F1 {mean(score.f1 for score in scores):.3f} over {len(scores)} languages")
    _tell(f"{undetermined:,} of {texts:,} texts are {UNDETERMINED}")
    for band in evaluation.bands:
        _tell(
            f"Confidence from {band.least_confidence}: {band.texts:,} texts, "
            f"mean confidence {band.confidence:.3f}, right {band.accuracy:.3f}"
        )


def _languages(options: argparse.Namespace) -> None:
    from tldcrawl.text.language import load_identifier

    for code in sorted(load_identifier(options.model).languages):
        print(code, language_name(code), sep="\t")


def _check_out(folder: Path) -> None:
    from tldcrawl.text.language.store import MANIFEST, read_manifest

    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and a model is a folder. Choose another --out.")
    if (folder / MANIFEST).exists():
        read_manifest(folder)


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
