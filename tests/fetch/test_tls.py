import asyncio
import socket
import ssl
import threading
from contextlib import suppress

import pytest

from tests.crawl.testweb import self_signed
from tldcrawl.fetch.client import HttpClient
from tldcrawl.fetch.tls import TlsSessions
from tldcrawl.http.messages import BodyReader

BODY = bytes(range(256)) * 4000
HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


def get(serve, host="a.fo", sessions=None):
    """Gives the body and why it is cut. `serve` gets the server's end of the connection."""

    def run():
        with listener.accept()[0] as connection, suppress(OSError):
            serve(connection)

    async def exchange():
        client = HttpClient(f"https://{host}:{listener.getsockname()[1]}/", tls_sessions=sessions)
        reader = BodyReader(is_chunked=False)
        try:
            await client.connect(["127.0.0.1"])
            client.send([])
            await client.read_head()
            cut = await client.read_body(reader, 2 * len(BODY))
            return bytes(reader.body), cut
        finally:
            client.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, daemon=True).start()
        return asyncio.run(exchange())


def answering(context, then=lambda tls: None):
    def serve(connection):
        with context.wrap_socket(connection, server_side=True) as tls:
            tls.recv(4096)
            tls.sendall(HEAD + BODY)
            then(tls)

    return serve


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")
@pytest.mark.parametrize("version", ["TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3"])
def test_each_version_of_tls_is_spoken(version):
    context = self_signed.__wrapped__()
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    assert get(answering(context)) == (BODY, "")


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
@pytest.mark.parametrize("curve", ["prime256v1", "secp384r1", "secp521r1"])
def test_a_server_that_knows_one_curve_is_reached(curve, version):
    context = self_signed.__wrapped__()
    context.set_ecdh_curve(curve)
    context.maximum_version = ssl.TLSVersion[version]
    assert get(answering(context)) == (BODY, "")


def test_a_body_ends_at_the_closing_message():
    assert get(answering(self_signed(), ssl.SSLSocket.unwrap)) == (BODY, "")


def test_a_damaged_record_cuts_the_body_and_keeps_what_came_before():
    def damage(tls):
        socket.socket.sendall(tls, b"\x17\x03\x03\x00\x20" + bytes(32))

    assert get(answering(self_signed(), damage)) == (BODY, "disconnect")


@pytest.mark.parametrize(
    ("host", "name"), [("www.a.fo", "www.a.fo"), ("a.fo.", "a.fo"), ("192.0.2.1", None), ("[2001:db8::1]", None)]
)
def test_the_server_is_told_a_name_but_not_an_address(host, name):
    context, told = self_signed.__wrapped__(), []
    context.sni_callback = lambda _, server_name, __: told.append(server_name)
    get(answering(context), host)
    assert told == [name]


@pytest.mark.parametrize(("reply", "error"), [(b"HTTP/1.1 400 Bad\r\n\r\n", ssl.SSLError), (b"", ConnectionError)])
def test_a_server_without_tls_fails_the_handshake(reply, error):
    with pytest.raises(error):
        get(lambda connection: (connection.recv(8192), connection.sendall(reply)))


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_a_session_is_resumed_with_its_own_site_and_not_after_a_failure(version):
    context, sessions, resumed = self_signed.__wrapped__(), TlsSessions(), []
    context.maximum_version = ssl.TLSVersion[version]
    serve = answering(context, lambda tls: resumed.append(tls.session_reused))
    for host in ("a.fo", "a.fo", "b.fo", "a.fo"):
        assert get(serve, host, sessions) == (BODY, "")
    with pytest.raises(OSError):
        get(lambda connection: connection.recv(4096), "a.fo", sessions)
    assert get(serve, "a.fo", sessions) == (BODY, "")
    assert resumed == [False, True, False, True, False]


@pytest.mark.parametrize("versions", [("TLSv1_2", "TLSv1_3"), ("TLSv1_3", "TLSv1_2"), ("TLSv1_3", "TLSv1_3")])
def test_a_server_that_does_not_know_the_session_is_read_all_the_same(versions):
    sessions = TlsSessions()
    for version in versions:
        context = self_signed.__wrapped__()
        context.maximum_version = ssl.TLSVersion[version]
        assert get(answering(context), sessions=sessions) == (BODY, "")
