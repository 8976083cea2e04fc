"""Servers for the tests: in this process, or the real command."""

import atexit
import re
import sys
from contextlib import ExitStack, contextmanager
from functools import cache

from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient

from tests.crawl.processes import Process, wait_until
from tldcrawl.web.app import make_app
from tldcrawl.web.library import Library
from tldcrawl.web.safety import Access


def client_of(*folders, include_opt_outs=False, **access):
    client = TestClient(make_app(Library(folders, include_opt_outs), Access(**access)), base_url="http://localhost")
    client.portal = _event_loop()
    return client


@cache
def _event_loop():
    """One for all requests, as in a real server. A client would start a loop and its threads for each."""
    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(start_blocking_portal())


def json_of(client, path, **query):
    response = client.get(f"/api{path}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def form_secret(client):
    return re.search(r'name="secret" value="([^"]+)"', client.get("/crawls/fo").text)[1]


def all_lines(client, language="fao", **query):
    found = json_of(client, f"/{language}/concordance", **query)
    pages = range(2, found["paging"]["pages"] + 1)
    more = (json_of(client, f"/{language}/concordance", page=page, **query)["lines"] for page in pages)
    return [*found["lines"], *(line for lines in more for line in lines)]


@contextmanager
def running(scratch, *words, environment=None, port=0, prefix=()):
    """A command that ends by serving. It has the `address` that it printed."""
    command = [*prefix, sys.executable, "-m", "tldcrawl", *words, "--port", port]
    process = Process(command, scratch / "server.log", {"TLDCRAWL_TOKEN": ""} | (environment or {}), cwd=scratch)
    try:
        wait_until(lambda: "Ctrl-C to stop" in process.output or process.poll() is not None, 200)
        assert process.poll() is None, process.output
        process.address = re.search(r"Serving at (http://\S+)/", process.output)[1]
        yield process
    finally:
        process.crash()
