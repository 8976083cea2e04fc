import asyncio
import gzip

from tldcrawl.pipelines import boilerplate

from tests.text.pages import PROSE, article, capture_of
from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.shutdown import Shutdown
from tldcrawl.records import Flag
from tldcrawl.text.page import PageOptions
from tldcrawl.text.stages import jointly, run_together
from tldcrawl.text.steps import extract, extract_in_stages


def test_each_stage_is_taken_by_all_before_the_next_and_results_keep_their_order():
    events = []

    def work(name, stages):
        for stage in range(stages):
            events.append(f"{name}{stage}")
            yield
        return name

    def works():
        for name, stages in (("a", 3), ("b", 0), ("c", 2)):
            events.append(name)
            yield work(name, stages)

    assert run_together(works()) == ["a", "b", "c"]
    assert events == ["a", "a0", "b", "c", "c0", "a1", "c1", "a2"]


def test_a_joint_step_is_called_once_and_fails_only_the_work_at_fault():
    calls = []

    def inverses(numbers):
        calls.append(numbers)
        return [1 / number for number in numbers]

    def work(number):
        try:
            return (yield from jointly(inverses, number))
        except ZeroDivisionError:
            return "failed"

    assert (run_together(map(work, [1, 2, 4])), calls) == ([1, 0.5, 0.25], [[1, 2, 4]])
    assert run_together(map(work, [2, 0, 4])) == [0.5, "failed", 0.25]


def test_a_page_is_read_alike_alone_and_among_others_even_broken_ones():
    captures = [
        capture_of(article()),
        capture_of(bytes(range(256)) * 9),
        capture_of(article(PROSE[0], title="Annað"), url="http://b.fo/"),
        capture_of("", status=404),
        capture_of("<urlset><url><loc>http://skuli.fo/x</loc></url></urlset>", "application/xml"),
    ]
    pages = run_together(extract_in_stages(capture, PageOptions(), frozenset()) for capture in captures)
    assert pages == [extract(capture, PageOptions()) for capture in captures]
    assert [page.document and Flag.BROKEN in page.document.flags for page in pages] == [False, True, False, None, None]


def test_a_crawl_reads_large_pages_in_small_batches(monkeypatch):
    sizes, captures = [], [capture_of(gzip.compress(article().encode() + b" " * 2_000_000))] * 9
    monkeypatch.setattr("tldcrawl.crawl.batching._LONGEST_INTAKE_SECONDS", 3600)
    monkeypatch.setattr(boilerplate, "run_together", lambda works: sizes.append(len(run_together(works))))
    pipeline = boilerplate.BoilerplatePipeline(PageOptions(), Shutdown())

    async def main():
        return await asyncio.gather(*(pipeline.process_item(PageItem(one.url, one)) for one in captures))

    assert [item.page.document.text for item in asyncio.run(main())] == ["\n".join(PROSE)] * 9
    assert sizes == [4, 4, 1]
