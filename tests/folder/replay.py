"""Webrecorder's tools: pywb, wacz and ReplayWeb.page. .ci/run installs them in folders of their own under .venv."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.conftest import ROOT
from tests.crawl.processes import Process, free_port, wait_until


def program(name):
    return shutil.which(name, path=f"{ROOT / '.venv/pywb/bin'}:{os.environ['PATH']}") or pytest.skip(f"needs {name}")


def run(name, *words, cwd=None):
    done = subprocess.run([program(name), *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def pywb(folder):
    """A client for the collection `fo` under this folder."""
    port = free_port()
    server = Process([program("wayback"), "--bind", "127.0.0.1", "--port", port], folder / "pywb.log", cwd=folder)
    try:
        wait_until(lambda: "Starting Gevent Server" in server.output)
        transport = httpx.HTTPTransport(retries=8)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/fo", transport=transport, trust_env=False) as client:
            client.timeout = 60
            client.get("/")
            yield client
    finally:
        server.crash()


class _Viewer(SimpleHTTPRequestHandler):
    """Serves the files of ReplayWeb.page, and byte ranges of the server's `package`."""

    def do_GET(self):
        if self.path != f"/{self.server.package.name}":
            return super().do_GET()
        data = self.server.package.read_bytes()
        first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
        start = int(first) if first else max(len(data) - int(last), 0)
        piece = data[start : int(last) + 1 if first and last else None]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {start}-{start + len(piece) - 1}/{len(data)}")
        self.send_header("Content-Length", len(piece))
        self.end_headers()
        return self.wfile.write(piece)

    def log_message(self, *_):
        pass


@contextmanager
def replaywebpage(package):
    """The address at which ReplayWeb.page opens this WACZ."""
    version = re.search(r"^\s*replaywebpage=(.+)", (ROOT / ".ci/run").read_text(), re.MULTILINE)[1]
    if not (files := ROOT / f".venv/replaywebpage-{version}").is_dir():
        pytest.skip("needs ReplayWeb.page, which .ci/run installs")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Viewer, directory=files)) as server:
        server.package = package
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            yield f"{address}/?source={address}/{package.name}"
        finally:
            server.shutdown()
