import re

import httpx
import pytest

from tests.web.servers import client_of, form_secret, json_of, running
from tldcrawl.web.safety import MAX_POST_BYTES
from tldcrawl.web.server import access_for, bind

PAUSE = "/api/crawls/fo/pause"


def state(client):
    return json_of(client, "/crawls/fo")["status"]["state"]


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST.", "127.0.0.1", "[::1]:80", "corpus.example.org:443"])
def test_own_host_names_are_answered(tmp_path, host):
    client = client_of(tmp_path, host_names=frozenset({"corpus.example.org"}))
    assert client.get("/api", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org", "127.0.0.1.example.org", "a@localhost", ""])
def test_other_host_names_learn_nothing(viewer, host):
    for path in ("/", "/api/fao", "/static/style.css", "/openapi.json", "/metrics"):
        response = viewer.get(path, headers={"Host": host})
        assert response.status_code == 400 and "does not answer" in response.text and "Faroese" not in response.text


def test_another_site_cannot_act(demo_copy):
    client = client_of(demo_copy)
    form = {"secret": form_secret(client)}
    for headers in ({"Origin": "http://example.org"}, {"Origin": "http://localhost:81"}, {"Origin": "null"},
                    {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site"}):  # fmt: skip
        assert client.post(PAUSE, json={}, headers=headers).status_code == 403
        assert client.post("/crawls/fo/pause", data=form, headers=headers).status_code == 403
    assert client.post(PAUSE, content="{}", headers={"Content-Type": "text/plain"}).status_code == 403
    assert client.post("/crawls/fo/pause", data={"secret": "gæti"}).status_code == 403
    assert client.post("/crawls/fo/pause").status_code == 403
    assert client.get(PAUSE).status_code in (404, 405)
    assert client.post(PAUSE, json={"targets": ["x" * MAX_POST_BYTES]}).status_code == 413
    assert state(client) == "finished"
    assert "Paused." in client.post("/crawls/fo/pause", data=form, headers={"Origin": "http://localhost"}).text
    assert state(client) == "paused"


def test_control_needs_the_token_if_there_is_one(demo_copy):
    client = client_of(demo_copy, token="open sesame")
    form = {"secret": form_secret(client)}
    assert "Add seeds" not in client.get("/crawls/fo").text
    assert client.post(PAUSE, json={}).status_code == 403
    assert client.post(PAUSE, json={}, headers={"Authorization": "Bearer open"}).status_code == 403
    assert client.post("/crawls/fo/pause", data=form).status_code == 403
    assert client.post("/crawls/fo/unlock", data=form | {"token": "wrong"}).status_code == 403
    assert client.post(PAUSE, json={}, headers={"Authorization": "Bearer open sesame"}).json()["count"] == 1
    unlocked = client.post("/crawls/fo/unlock", data=form | {"token": "open sesame"})
    assert "Add seeds" in unlocked.text and "sesame" not in unlocked.text + str(dict(client.cookies))
    assert "Resumed." in client.post("/crawls/fo/resume", data=form).text


def test_a_read_only_server_has_no_control(demo):
    client = client_of(demo.folder, is_read_only=True)
    assert client.post(PAUSE, json={}).status_code == 403
    for path in ("/crawls/fo", "/crawls/fo/domains/demo-vedur.fo", "/openapi.json"):
        assert '"post"' not in client.get(path).text


def test_only_plain_loopback_goes_without_a_token(monkeypatch):
    monkeypatch.delenv("TLDCRAWL_TOKEN", raising=False)
    with bind("127.0.0.1", 0) as loopback, bind("0.0.0.0", 0) as everywhere:  # bound, but neither listens
        assert not access_for(loopback, ["127.0.0.1", "localhost", "::1"]).token
        assert len(access_for(everywhere).token) > 20
        assert access_for(loopback, ["https://Corpus.example.org/"]).host_names == {"corpus.example.org"}
        monkeypatch.setenv("TLDCRAWL_TOKEN", "mine\n")
        assert access_for(everywhere).token == access_for(loopback).token == "mine"


def test_the_command_prints_the_token_that_it_made_up(demo_copy, tmp_path):
    with running(tmp_path, "serve", demo_copy, "--allow-host", "corpus.example.org") as server:
        token = re.search(r"Control token: (\S+)", server.output)[1]
        with httpx.Client(base_url=server.address, trust_env=False, timeout=60) as client:
            assert client.post(PAUSE, json={}).status_code == 403
            assert client.post(PAUSE, json={}, headers={"Authorization": f"Bearer {token}"}).status_code == 200
            head = client.head("/fao")
            assert (head.status_code, head.content) == (200, b"")
        server.terminate()
        server.ends(0)


def test_posted_seeds_are_never_read_as_files(demo_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = client_of(demo_copy)
    for name in ("seeds.txt", "list.fo"):
        (tmp_path / name).write_text("http://from-a-file.fo/\n")
    for name in (str(tmp_path / "seeds.txt"), "seeds.txt", f"file://{tmp_path}/seeds.txt", "-", "copy/crawls/fo"):
        assert client.post("/api/crawls/fo/seed", json={"targets": [name]}).status_code == 400
    assert client.post("/api/crawls/fo/seed", json={"targets": ["list.fo"]}).json()["count"] == 1
    assert [one["name"] for one in json_of(client, "/crawls/fo")["status"]["longest_queues"]] == ["list.fo"]
