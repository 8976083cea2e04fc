"""Crawls with `--render`, of applications on real React and Vue."""

import threading
from collections import Counter
from contextlib import closing

import psutil

from tests.crawl.processes import wait_until
from tests.crawl.testweb import Reply, prose
from tests.render import apps
from tldcrawl.crawl.operate.status import read_status
from tldcrawl.crawl.update.learning import learn
from tldcrawl.folder.layout import part_lines, read_documents
from tldcrawl.folder.rounds import Round, read_rounds
from tldcrawl.folder.schedule import Schedule
from tldcrawl.folder.verify import verify
from tldcrawl.records import Flag

pytestmark = [apps.needs_chromium, apps.needs_libraries]
REACT, VUE, LOOP = "http://react.fo/", "http://vue.fo/", "http://loop.fo/"


def texts(folder):
    return {document.url: document.text for document in read_documents(folder) if document.text}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_crawl_asks_for_rendering_gets_the_text_and_survives_kill_9(web, crawls, tldcrawl, tmp_path):
    for root, application in ((REACT, apps.react(REACT)), (VUE, apps.vue(VUE))):
        web.replies |= application | apps.stories(1, root, application[root])
    whole = web.add("http://whole.fo/", head="<script src=/unneeded.js></script>")
    assert "2 sites need --render" in crawls.run([REACT, VUE, whole])

    web.replies[data := f"{VUE}api/story"].held = held = threading.Event()
    worker = crawls.start(RENDER=1, LEASE_SECONDS=5)
    wait_until(lambda: data in web.requested(), 120)
    browser = [one for one in psutil.Process(worker.pid).children(recursive=True) if "chrom" in one.name()]
    worker.kill()
    wait_until(lambda: not any(map(is_running, browser)))
    held.set()
    summary = crawls.run(RENDER=1)

    assert "pages to render 2" in summary
    assert browser and "4 pages rendered" in summary and "need --render" not in summary
    wanted = {root: prose(root) for root in (REACT, VUE, whole)} | {f"{root}?id=0": prose(0) for root in (REACT, VUE)}
    assert texts(crawls.out) == {url: "\n".join(lines) for url, lines in wanted.items()}
    assert f"{VUE}\t{VUE}?id=0\tmore".encode() in map(bytes.strip, part_lines(crawls.out, "links"))
    sent = Counter(web.requested())
    assert [sent[url] for url in (REACT, VUE, f"{apps.CDN}vue.js", data)] == [1, 1, 1, 2]
    assert not sent.keys() & {f"{whole}unneeded.js", f"{REACT}photo.png"}
    assert web.smallest_gap() >= 0.02
    assert verify(crawls.out).faults == []

    tldcrawl("ingest", crawls.out, "--out", tmp_path / "again")
    assert texts(tmp_path / "again") == texts(crawls.out)


def test_an_update_finds_the_news_in_an_applications_data(web, crawls):
    application = apps.vue(VUE)
    application[library := f"{apps.CDN}vue.js"].headers["Cache-Control"] = "max-age=31536000"
    web.replies |= application | apps.stories(2, VUE, application[VUE])
    crawls.run([VUE], RENDER=1)
    web.replies |= apps.stories(3, VUE, application[VUE])
    web.replies[f"{VUE}api/story?id=0"] = web.replies[f"{VUE}api/story?id=1"]
    web.hits.clear()

    crawls.run(update=crawls.out, RECHECK_PERCENT=100)

    newest = {one.url: one.text for one in sorted(read_documents(crawls.out), key=lambda one: one.date)}
    assert [newest[f"{VUE}?id={n}"] for n in range(3)] == ["\n".join(prose(n)) for n in (1, 1, 2)]
    [only] = read_rounds(crawls.out)
    assert (only.new, only.changed, only.unchanged, read_status(crawls.out).pages) == (1, 1, 1, 4)
    with closing(Schedule(crawls.out)) as schedule:  # as the next round learns it
        learn(crawls.out, schedule, [only, Round(2, "2200-01-01T00:00:00Z")])
        assert [schedule.known(f"{VUE}?id={n}").changes for n in range(3)] == [1, 0, 0]
        assert sum(one.leads for one in schedule.select("1")) == 3
    assert library not in web.requested() and max(Counter(web.requested()).values()) == 1


def test_a_page_that_loops_is_flagged(web, crawls):
    web.replies[LOOP] = Reply(b"<div id=root></div><script>for (;;);</script>")
    assert "1 ended by a time limit" in crawls.run([LOOP], RENDER=1, RENDER_SECONDS=1)
    assert Flag.RENDER_FAILED in max(read_documents(crawls.out), key=lambda document: document.date).flags


def test_without_a_browser_nothing_is_fetched(web, crawls):
    assert "apt install chromium" in crawls.run([REACT], code=2, RENDER=1, CHROMIUM="/no/chromium")
    assert web.hits == []
