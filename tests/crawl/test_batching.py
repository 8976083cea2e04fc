import asyncio

from tldcrawl.crawl import batching
from tldcrawl.crawl.batching import Batched


def test_waiting_items_take_the_step_together_before_any_goes_on(monkeypatch):
    monkeypatch.setattr(batching, "_LONGEST_INTAKE_SECONDS", 3600)
    events = []
    batched = Batched(lambda items: events.append(list(items)))

    async def page(item):
        await batched(item)
        events.append(f"after {item}")

    async def main():
        await asyncio.gather(page(1), page(2))
        await page(3)

    asyncio.run(main())
    assert events == [[1, 2], "after 1", "after 2", [3], "after 3"]


def test_a_failed_or_cancelled_item_costs_no_other():
    done = []
    batched = Batched(lambda items: done.extend([6 // item for item in items]))

    async def main():
        tasks = [asyncio.create_task(batched(item)) for item in (1, 0, 2, 3)]
        await asyncio.sleep(0)
        tasks[2].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    results = asyncio.run(main())
    assert [type(result) for result in results] == [type(None), ZeroDivisionError, asyncio.CancelledError, type(None)]
    assert done == [6, 2]


def test_the_loop_is_served_between_slow_pages(monkeypatch):
    events = []
    monkeypatch.setattr(batching, "monotonic", lambda: len(events))  # each step takes a second

    def step(items):
        for item in items:
            events.append(item)
            asyncio.get_running_loop().call_soon(events.append, "socket")

    async def main():
        await asyncio.gather(*map(Batched(step), "abc"))

    asyncio.run(main())
    assert events == ["a", "socket", "b", "socket", "c", "socket"]
