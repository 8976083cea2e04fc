"""A crawl that cannot start says why in one line, and exits with an error."""

import shutil
from dataclasses import replace

import pytest
from scrapy.settings import Settings

from tests.crawl.processes import free_port
from tests.crawl.testweb import Reply
from tldcrawl import settings as defaults
from tldcrawl.crawl.config.options import Arguments
from tldcrawl.crawl.config.remembered import with_kept_settings
from tldcrawl.crawl.config.steering_file import saved_steering
from tldcrawl.crawl.operate.steering import controlling
from tldcrawl.crawl.startup import open_session
from tldcrawl.errors import UserError
from tldcrawl.folder.manifest import Manifest, read_manifest
from tldcrawl.folder.writer import FolderWriter


@pytest.fixture
def start(tmp_path):
    """Gets a crawl ready, which sends nothing."""

    def start(settings=(), **arguments):
        given = replace(Arguments(tld="fo", out=str(tmp_path / "out")), **{k: str(v) for k, v in arguments.items()})
        session = open_session(given, Settings(dict(settings), "cmdline"))
        session.close()
        return session

    return start


def leave_a_record(folder):
    writer = FolderWriter(folder)
    writer.write_redirect("http://a.fo/", "http://b.fo/")
    writer.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tld": "faroe"}, "not a top-level domain"),
        ({"tld": "gl"}, r"no built-in seeds for \.gl.*Tranco"),
        ({"seeds": "missing.txt"}, "neither a file"),
        ({"seeds": "http://example.com/"}, "1 rejected .out of scope"),
        ({"languages": "Faroeze"}, "Faroese"),
        ({"strategy": "best"}, "no strategy named"),
        ({"topic": "missing.txt"}, "does not exist"),
        ({"settings": {"REDIS_URL": f"redis://:secret@127.0.0.1:{free_port()}"}}, r"^redis://127.*does not answer"),
        ({"settings": {"DOWNLOAD_DELAI": 30}}, "Did you mean DOWNLOAD_DELAY"),
        ({"settings": {"download-delay": 30}}, "Did you mean DOWNLOAD_DELAY"),
        ({"settings": {"REDIS_URL": "localhost"}}, "REDIS_URL must look like"),
    ],
)
def test_bad_input_leaves_nothing_behind(start, tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        start(**arguments)
    assert not (tmp_path / "out").exists()


def test_an_unwritable_folder(start, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write to"):
        start(out=tmp_path / "file/out")


def test_a_corpus_folder(start, tmp_path):
    (tmp_path / "corpus.json").write_text("{}")
    with pytest.raises(UserError, match="is a corpus"):
        start(out=tmp_path)


def test_crawls_are_not_mixed(start, crawls, tmp_path):
    shared = {"REDIS_URL": crawls.redis().url}
    start()
    leave_a_record(tmp_path / "out")
    with pytest.raises(UserError, match=r"holds a crawl of \.fo, not of \.ke"):
        start(tld="ke")
    with pytest.raises(UserError, match="holds no crawl"):
        start(shared)
    start(shared, out=tmp_path / "shared")
    with pytest.raises(UserError, match="holds another crawl"):
        start(shared)
    with pytest.raises(UserError, match=r"holds a crawl of \.fo, not of \.ke"):
        start(shared, tld="ke", out=tmp_path / "kenya")
    with pytest.raises(UserError, match="Set REDIS_URL"):
        start(out=tmp_path / "shared")
    leave_a_record(tmp_path / "ingested")
    with pytest.raises(UserError, match="no frontier"):
        start(out=tmp_path / "ingested")
    start(shared, out=tmp_path / "second machine")
    assert read_manifest(tmp_path / "second machine").id == read_manifest(tmp_path / "shared").id


def test_a_redis_that_evicts_or_wants_a_password(start, crawls, tmp_path):
    with pytest.raises(UserError, match="noeviction"):
        start({"REDIS_URL": crawls.redis("--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru").url})
    url = crawls.redis("--requirepass", "hush").url
    with pytest.raises(UserError, match="password"):
        start({"REDIS_URL": url})
    start({"REDIS_URL": url.replace("//", "//:hush@")})
    assert "hush" not in (tmp_path / "out/crawl.json").read_text()


def test_a_redis_user_that_may_not_ask_for_info_and_a_server_that_saves_nothing(start, crawls, caplog):
    server = crawls.redis("--appendonly", "no")
    server.client.execute_command("acl", "setuser", "few", "on", ">hush", "~*", "+@all", "-info")
    with pytest.raises(UserError, match="acl setuser"):
        start({"REDIS_URL": server.url.replace("//", "//few:hush@")})
    server.client.execute_command("acl", "setuser", "few", "resetkeys", "~tld:*", "+@all", "-@admin")
    start({"REDIS_URL": server.url.replace("//", "//few:hush@")})
    assert "no append-only file" in caplog.text


def test_a_folder_for_the_clocks_that_cannot_be_made(start, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TLDCRAWL_CLOCKS", str(tmp_path / "file/clocks"))
    with pytest.raises(UserError, match="TLDCRAWL_CLOCKS"):
        start()


def test_a_resumed_crawl_keeps_its_goal(start):
    start(languages="Faroese,is", strategy="bfs")
    session = start()
    assert (session.goal.languages, session.arguments.strategy) == ({"fao", "isl"}, "bfs")


def test_a_setting_that_nothing_reads_is_pointed_out(start, caplog):
    start({"DELAY": 30, "CLOSESPIDER_PAGECOUNT": 5, "DNS_SERVERS": "127.0.0.1", "REDIS_DB": 1})
    assert [record.args for record in caplog.records if "no setting" in record.msg] == [("DELAY",)]


def test_a_resumed_crawl_and_an_update_keep_each_setting_until_it_is_given_anew(start, tmp_path, caplog):
    first = start({"DOWNLOAD_DELAY": 30, "CONTACT": "me@example.org", "DOCUMENTS": 1, "SKIP_WORDS": ""}).options
    assert start().options == start(update=tmp_path / "out").options == first
    changed = replace(first, download_delay=7, documents=False, contact="")
    assert start({"DOWNLOAD_DELAY": 7, "DOCUMENTS": 0, "CONTACT": ""}).options == start().options == changed
    assert "DOWNLOAD_DELAY is 7.0 (was 30.0)" in caplog.text


def test_a_trials_depth_and_liberties_hold_for_its_updates_but_not_for_the_next_run(start, tmp_path):
    trial = start({"DEPTH_LIMIT": 3, "DOWNLOAD_DELAY": 1, "ADDRESS_RATE": 0, "ALLOW_PRIVATE_ADDRESSES": 1}).options
    assert start(update=tmp_path / "out").options == trial
    assert start().options == replace(
        trial, depth_limit=0, download_delay=7, address_rate=10, allow_private_addresses=False
    )
    assert start({"ADDRESS_RATE": 2}).options == start().options


def test_an_updates_liberties_end_with_it_and_its_care_does_not(start, tmp_path):
    own, out = start({"DOWNLOAD_DELAY": 2, "RECHECK_PERCENT": 10}).options, tmp_path / "out"
    once = {"RECHECK_PERCENT": 100, "DOWNLOAD_DELAY": 0, "ADDRESS_RATE": 0, "ALLOW_PRIVATE_ADDRESSES": 1}
    assert start(once | {"DEPTH_LIMIT": 1}, update=out).options.recheck_percent == 100
    assert start(update=out).options == own
    start({"DOWNLOAD_DELAY": 3, "RECHECK_PERCENT": 5}, update=out)
    assert start(update=out).options == replace(own, download_delay=3, recheck_percent=5)


def test_a_changed_default_holds_on_resuming_and_a_changed_settings_module_wins(start, tmp_path, monkeypatch):
    start({"CONTACT": "me@example.org", "TRAP_PATIENCE": 3})
    monkeypatch.setattr(defaults, "DOWNLOAD_DELAY", 10.0)
    monkeypatch.setattr(defaults, "CONTACT", "variable@example.org")
    module = Settings()
    module.setmodule(defaults)
    options = with_kept_settings(module, read_manifest(tmp_path / "out"), False, {})
    assert (options.download_delay, options.contact, options.trap_patience) == (10, "variable@example.org", 3)


def test_an_older_folder_keeps_its_settings_but_not_its_former_defaults():
    older = Manifest("x", ("fo",), {"DOWNLOAD_DELAY": 30.0, "DEPTH_LIMIT": 50})
    options = with_kept_settings(Settings(), older, True, {})
    assert (options.download_delay, options.depth_limit) == (30, 0)


@pytest.mark.parametrize("case", ["new", "named later", "no frontier"])
def test_a_recrawl_keeps_what_site_owners_asked_for_and_nothing_of_a_trial(start, tmp_path, case):
    polite = {"CONTACT": "me@example.org", "USER_AGENT": "unibot", "DOWNLOAD_DELAY": 30}
    start(polite | {"ADDRESS_RATE": 0, "DOMAIN_BUDGET": 5, "INCLUDE": "/news/"})
    with controlling(earlier := tmp_path / "out") as (_, control):
        control.set_blocked("kvf.fo", True)
        control.slow("portal.fo", 60)
        control.set_budget(100, "in.fo")
        control.set_patterns(control.patterns() | {"exclude": ["in.fo/members/"]})
        control.set_paused(True)
    again = tmp_path / "again"
    if case == "named later":
        start(out=again)
    elif case == "no frontier":
        shutil.rmtree(earlier / "frontier")

    options = start({"EXCLUDE": "/tag/"}, out=again, earlier=earlier).options

    assert options.chosen() == polite | {"EXCLUDE": "/tag/"}
    start({"EXCLUDE": "/print/", "DOWNLOAD_DELAY": 7}, out=again)
    assert start(out=again).options == replace(options, exclude="/print/", download_delay=7)
    assert saved_steering(again) == {
        "version": 1,
        "blocked": ["kvf.fo"],
        "slowed": {"portal.fo": 60},
        "budgets": {"in.fo": 100},
        "patterns": {"include": [], "exclude": ["in.fo/members/", "/print/"]},
        "hosts": [],
        "paused": False,
    }


def test_the_command_gives_one_line_and_an_exit_code(crawls):
    assert len(crawls.run(tld="faroe", code=2).splitlines()) == 1


def test_a_pipeline_that_always_fails_is_blamed_and_not_the_network(web, crawls, tmp_path):
    (tmp_path / "mine.py").write_text("class Broken:\n    def process_item(self, item):\n        raise KeyError(1)\n")
    given = {"environment": {"PYTHONPATH": str(tmp_path)}, "ITEM_PIPELINES": '{"mine.Broken": 500}'}
    crawl = crawls.start(web.add("http://a.fo/"), **given)
    assert crawl.wait(200) == 2
    assert "An item pipeline raised" in crawl.output


def test_no_seed_answering_is_an_error(web, crawls):
    web.otherwise = lambda url: Reply(raw=b"")
    assert "no seed answered (connection closed" in crawls.run(["a.fo", "b.fo"], code=2)
