import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.crawl.processes import Crawls
from tests.crawl.stopped import StoppedCrawl
from tests.crawl.testweb import Reply, Web, page, plain, redirect
from tldcrawl.crawl.config.attach import attach
from tldcrawl.crawl.operate import steering
from tldcrawl.crawl.operate.why import url_statuses
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns, add_takedowns
from tldcrawl.frontier.evidence import Evidence, Yield
from tldcrawl.frontier.leases import Ack, Answered, Standing
from tldcrawl.frontier.spill import Spill

FATES = [
    ("http://a.fo/", "fetched", "", "status 200 OK"),
    ("HTTP://A.fo/?utm_source=x#top", "fetched", "", "language eng"),
    ("secure.fo", "fetched", "", "status 200"),
    ("http://a.fo/gone", "fetched", "", "status 404 Not Found"),
    ("http://a.fo/robots.txt", "fetched", "", "Stored in"),
    ("http://a.fo/flaky", "fetched", "", "Tried at"),
    ("http://a.fo/old", "redirected", "", "to http://a.fo/new"),
    ("http://a.fo/broken", "failed", "", "status 500"),
    ("http://down.fo/", "parked", "", "status 503"),
    ("http://down.fo/robots.txt", "failed", "", "5 attempts"),
    ("http://a.fo/private/linked", "refused", "robots.txt", "`Disallow: /private/`"),
    ("http://a.fo/private/unlinked", "refused", "robots.txt", "`Disallow: /private/`"),
    ("http://example.com/", "refused", "out of scope", "not under .fo"),
    ("http://a.fo/photo.JPG", "refused", "file type", "SKIP_EXTENSIONS"),
    ("http://a.fo/Search?q=1", "refused", "excluded word", "'search'"),
    ("http://me:secret@a.fo/", "refused", "has a user name", "never logs in"),
    ("http://a.fo/unloved", "refused", "nofollow", "http://a.fo/aloof"),
    ("http://a.fo/deep/3", "refused", "too deep", "3 links from a seed"),
    ("http://a.fo/hop/11", "refused", "too many redirects", "http://a.fo/hop/10"),
    ("http://a.fo/takedown", "forgotten", "", "tldcrawl forget"),
    ("http://a.fo/deep", "unlinked", "", "no fetched page links to it"),
    ("https://www.a.fo/new/", "unlinked", "", "does know http://a.fo/new"),
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    web = Web()
    crawls = Crawls(web, tmp_path_factory.mktemp("why"))
    links = "gone flaky old broken private/linked photo.JPG Search?q=1 aloof deep/1 hop/0 takedown".split()  # noqa: SIM905
    web.add("http://a.fo/", [*links, web.add("https://secure.fo/"), "http://down.fo/", "http://example.com/"])
    web.add("http://a.fo/aloof", ["/unloved"], head='<meta name="robots" content="nofollow">')
    for n in range(12):
        web.add(f"http://a.fo/deep/{n}", [f"/deep/{n + 1}"])
        web.replies[f"http://a.fo/hop/{n}"] = redirect(f"/hop/{n + 1}")
    web.replies |= {
        "http://a.fo/robots.txt": plain(
            "User-agent: *\nDisallow: /pri\nDisallow: /private/\nDisallow: /unrelated/path"
        ),
        "http://a.fo/flaky": [Reply(raw=b""), page(["At last."])],
        "http://a.fo/old": redirect(web.add("http://a.fo/new")),
        "http://a.fo/broken": Reply(status=500),
        "http://down.fo/robots.txt": Reply(status=503),
    }
    try:
        crawls.run("http://a.fo/", DEPTH_LIMIT=2, DOWNLOAD_DELAY=0.01)
    finally:
        crawls.close()
        web.close()
    add_takedowns(crawls.out, Takedowns(urls=frozenset({"http://a.fo/takedown"})))
    with attach(crawls.out):  # keeps its Redis up between the questions
        yield crawls.out


def told(folder, url):
    found = url_statuses(folder, url)[0]
    return found.verdict, found.rule, " ".join([found.summary, *found.details])


def test_every_fate_in_a_finished_crawl(finished):
    for url, verdict, rule, words in FATES:
        found = told(finished, url)
        assert found[:2] == (verdict, rule), (url, found)
        assert words in found[2], (url, found)


def test_the_command_follows_a_redirect_to_the_stored_record(finished, tldcrawl):
    said = tldcrawl("why", finished, "a.fo/old").stdout

    path, offset, length = re.findall(r"Stored in (.+) at offset (\d+), length (\d+)", said)[-1]
    record = gzip.decompress(Path(path).read_bytes()[int(offset) :][: int(length)])
    assert b"WARC-Target-URI: http://a.fo/new\r\n" in record
    chain = map(json.loads, tldcrawl("why", finished, "a.fo/old", "--json").stdout.splitlines())
    assert [found["verdict"] for found in chain] == ["redirected", "fetched"]


def test_links_that_are_skipped_by_their_look_can_be_listed_and_queued(finished, tmp_path, tldcrawl):
    listed = tldcrawl("retry", finished, "--list", "--reason", "file-type", "--reason", "excluded-word").stdout
    assert sorted(listed.splitlines()) == [
        "http://a.fo/Search?q=1\texcluded-word\t",
        "http://a.fo/photo.JPG\tfile-type\t",
    ]

    copy = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns("frontier"))
    tldcrawl("rebuild", copy)
    with attach(copy):
        assert steering.retry_skipped(copy, ["down.fo"], ["excluded word"]).count == 0
        assert steering.retry_skipped(copy, ["a.fo"], ["excluded word"]).count == 1
        assert [told(copy, f"a.fo/{path}")[0] for path in ("Search?q=1", "photo.JPG")] == ["queued", "refused"]


def test_a_copy_without_its_frontier_or_its_log_still_answers(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns("frontier"))
    assert told(copy, "http://a.fo/private/linked")[:2] == ("refused", "robots.txt")
    assert told(copy, "http://a.fo/broken")[0] == "failed"
    assert told(copy, "http://down.fo/") == ("unknown", "", "Not fetched, though http://a.fo/ links to it.")

    shutil.rmtree(copy / "log")
    assert [found.verdict for found in url_statuses(copy, "a.fo/old")] == ["redirected", "fetched"]
    assert told(copy, "secure.fo")[0] == "fetched"


def test_a_forgotten_page_is_not_named_as_where_a_url_was_found(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns("frontier"))
    assert "found on http://a.fo/deep/1." in told(copy, "http://a.fo/deep/2")[2]
    add_takedowns(copy, Takedowns(urls=frozenset({"http://a.fo/deep/1"})))
    assert "deep/1" not in str(url_statuses(copy, "http://a.fo/deep/2"))


def test_an_ingested_folder_answers_from_its_text(finished, tmp_path, tldcrawl):
    tldcrawl("ingest", *finished.glob("warc/*.warc.gz"), "--out", tmp_path / "ingested", "--workers", 1)

    (found,) = url_statuses(tmp_path / "ingested", "http://a.fo/new")

    assert found.verdict == "fetched"
    assert found.warc.offset == url_statuses(finished, "http://a.fo/new")[0].warc.offset
    assert json.loads(tldcrawl("status", tmp_path / "ingested", "--json").stdout)["state"] == "archived"


def test_a_queued_url_has_a_place_and_a_time(tmp_path):
    with StoppedCrawl(folder := tmp_path / "fo") as crawl:
        crawl.add(f"http://a.fo/{n}" for n in range(1000))
        assert "behind 60 URLs of a.fo. The crawl is stopped" in told(folder, "http://a.fo/60")[2]
        crawl.answer_robots("User-agent: *\nDisallow: /9$")
        assert "in about 7.1 minutes" in told(folder, "http://a.fo/60")[2]
        assert told(folder, "http://a.fo/9")[:2] == ("refused", "robots.txt")
        Spill(crawl.connection, folder, 0).balance()
        assert "Queued on disk, behind" in told(folder, "http://a.fo/999")[2]
        steering.block(folder, ["a.fo"])
        assert {told(folder, f"http://a.fo/{path}")[0] for path in (60, 999, "unseen")} == {"blocked"}


@pytest.mark.parametrize(
    ("verdict", "how"),
    [
        ("dropped", {"standing": Standing(drop=True), "evidence": Evidence(Yield.TEXT)}),
        ("barren", {"evidence": Evidence(Yield.NOTHING)}),
    ],
)
def test_what_the_crawl_gave_up_is_told_and_can_be_queued_again(tmp_path, verdict, how):
    with StoppedCrawl(folder := tmp_path / "fo", delay_seconds=0, patience=1) as crawl:
        crawl.add(f"http://a.fo/{n}" for n in range(3))
        crawl.answer_robots()
        while not crawl.control.snapshot().is_drained:
            crawl.frontier.acknowledge(Ack(lease, Answered(), **how) for lease in crawl.lease())

        assert told(folder, "http://a.fo/2")[0] == verdict
        assert f"2 {verdict}, which --reason {verdict}" in steering.retry(folder).lines[1]
        assert steering.retry(folder, reasons=[verdict]).count == 2
        assert told(folder, "http://a.fo/2")[0] == "queued"
        assert [lease.entry.url for lease in crawl.lease()] == ["http://a.fo/1"]


@pytest.mark.parametrize("typed", ["", "kvf", "mailto:me@a.fo", "ftp://a.fo/", "http://", "http://a.fo/" + "x" * 5000])
def test_what_is_no_url_is_refused(tmp_path, typed):
    with pytest.raises(UserError, match="not an http or https URL"):
        url_statuses(tmp_path, typed)


def test_many_urls_come_from_arguments_files_and_standard_input(finished, tmp_path, tldcrawl):
    rows = ["Pages to ask about", "", "Name;URL", "Old;a.fo/old", ";", "Mail;mailto:me@a.fo", "Deep;http://a.fo/deep"]
    (sheet := tmp_path / "urls.csv").write_bytes("\r\n".join(rows).encode("utf-16"))

    done = tldcrawl("why", finished, "secure.fo", sheet, "-", "--json", stdin="# one more\nhttp://a.fo/broken\n")

    assert [(row["asked"], row["url"], row["verdict"]) for row in map(json.loads, done.stdout.splitlines())] == [
        ("http://secure.fo/", "https://secure.fo/", "fetched"),
        ("http://a.fo/old", "http://a.fo/old", "redirected"),
        ("http://a.fo/old", "http://a.fo/new", "fetched"),
        ("http://a.fo/deep", "http://a.fo/deep", "unlinked"),
        ("http://a.fo/broken", "http://a.fo/broken", "failed"),
    ]
    assert "1 row that got no answer (not http or https)" in done.stderr


def test_a_bad_argument_does_not_cost_the_other_answers(finished, tldcrawl):
    done = tldcrawl("why", finished, "kvf", "a.fo", "missing.txt", "-", "a.fo/old", code=1)

    assert done.stdout.endswith("\n2 URLs: 2 fetched.\n")
    for fault in ("'kvf' is not an http", "missing.txt is neither a file", "standard input has no URL"):
        assert fault in done.stderr


def test_a_fetched_url_is_answered_without_the_frontier(finished):
    code = "import sys, tldcrawl.cli; tldcrawl.cli.main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", code, "why", finished, "a.fo/old", "secure.fo"]
    said = subprocess.run(words, capture_output=True, text=True, check=True).stdout

    assert "2 URLs: 2 fetched." in said and not {"redis", "numpy", "warcio"} & set(said.split())
