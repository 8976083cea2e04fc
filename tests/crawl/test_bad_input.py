"""Arguments that are not UTF-8, and a steering.json of the wrong shape, get a message that says what to do."""

import os

import orjson
import pytest

from tests.crawl.stopped import StoppedCrawl
from tldcrawl.cli import main
from tldcrawl.crawl.config.options import Arguments, Options
from tldcrawl.crawl.config.steering_file import restore_steering, save_steering
from tldcrawl.errors import UserError

LATIN_1 = os.fsdecode(b"f\xf8royar")


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with StoppedCrawl(tmp_path_factory.mktemp("crawl")) as crawl:
        yield crawl


@pytest.mark.parametrize("command", ["scope --exclude", "pack --out a.wacz --title", "block", "forget", "why", "seed"])
def test_text_in_latin_1_is_refused(crawl, command, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    name, *words = command.split()
    assert main([name, str(crawl.folder), *words, LATIN_1]) == 1
    assert r"f\xf8royar is not UTF-8" in capsys.readouterr().err


def test_so_are_a_spiders_arguments_and_settings_but_not_the_name_of_a_file(tmp_path):
    for parse, name in [(Arguments.parse, "out"), (Options.parse, "CONTACT"), (Options.parse, "SKIP_WORDS")]:
        with pytest.raises(UserError, match="not UTF-8"):
            parse({name: LATIN_1})
    (seeds := tmp_path / LATIN_1).touch()
    assert Arguments.parse({"seeds": seeds}).seeds == str(seeds)


@pytest.mark.parametrize(
    "row",
    [
        {"slowed": ["a.fo"]},
        {"slowed": {"a.fo": "30"}},
        {"slowed": {"a.fo": -1}},
        {"blocked": "a.fo"},
        {"blocked": [1]},
        {"hosts": None},
        {"paused": "no"},
        {"budgets": {"a.fo": 1e300}},
        {"patterns": ["/tag/"]},
        {"patterns": {"exclude": "/tag/"}},
        {"patterns": {"leave out": []}},
    ],
)
def test_a_steering_file_of_the_wrong_shape_is_refused_whole(crawl, tmp_path, row):
    (tmp_path / "steering.json").write_bytes(orjson.dumps({"version": 1, "blocked": ["b.fo"]} | row))
    with pytest.raises(UserError, match=f'steering.json is damaged: "{next(iter(row))}" must look like'):
        restore_steering(tmp_path, crawl.control)
    assert not crawl.control.blocked()

    save_steering(tmp_path, crawl.control)
    restore_steering(tmp_path, crawl.control)
