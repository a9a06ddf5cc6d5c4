"""Listeners behind a TCP balancer that announces each client with a PROXY header."""

import contextlib
import ipaddress
import ssl
import struct

import pytest

from support.binary import check_config
from support.certificates import client_context
from support.clients.http1_client import Http1Client
from support.clients.http2_client import Http2Client
from support.configs import HELLO, proxy_to, responder
from support.listeners import listener
from support.programs import curl
from support.protocol.buffered_socket import BufferedSocket
from support.waiting import let_time_pass

SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"
LOCAL, PROXIED = 0x20, 0x21
UNSPECIFIED, TCP4, TCP6, UNIX = 0x00, 0x11, 0x21, 0x31
REQUEST = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"


def binary(command, family, payload=b""):
    return SIGNATURE + struct.pack(">BBH", command, family, len(payload)) + payload


def addresses(source, destination):
    return b"".join(ipaddress.ip_address(ip).packed for ip in (source, destination)) + b"\xc7\x38\x01\xbb"


IPV4 = addresses("192.0.2.7", "192.0.2.1")
VERSION_1 = b"PROXY TCP4 192.0.2.7 192.0.2.1 51000 443\r\n"
VERSION_2 = binary(PROXIED, TCP4, IPV4)
each_version = pytest.mark.parametrize("header", [VERSION_1, VERSION_2], ids=["v1", "v2"])

GOOD = {
    "v1-ipv4": (VERSION_1, "192.0.2.7"),
    "v1-ipv6": (b"PROXY TCP6 2001:db8::7 2001:db8::1 51000 443\r\n", "2001:db8::7"),
    "v1-unknown": (b"PROXY UNKNOWN\r\n", "127.0.0.1"),
    "v1-unknown-with-addresses": (b"PROXY UNKNOWN 192.0.2.7 192.0.2.1 51000 443\r\n", "127.0.0.1"),
    "v2-ipv4": (VERSION_2, "192.0.2.7"),
    "v2-ipv6": (binary(PROXIED, TCP6, addresses("2001:db8::7", "2001:db8::1")), "2001:db8::7"),
    "v2-extension": (binary(PROXIED, TCP4, IPV4 + b"\x04\x01\x00" + bytes(256)), "192.0.2.7"),
    "v2-local": (binary(LOCAL, UNSPECIFIED), "127.0.0.1"),
    "v2-local-with-addresses": (binary(LOCAL, TCP4, IPV4), "127.0.0.1"),
    "v2-unix": (binary(PROXIED, UNIX, bytes(216)), "127.0.0.1"),
}

BAD = {
    "none": b"",
    "v1-lower-case": VERSION_1.lower(),
    "v1-bare-line-feed": VERSION_1.replace(b"\r", b""),
    "v1-other-family": VERSION_1.replace(b"TCP4", b"TCP6"),
    "v1-host-name": VERSION_1.replace(b"192.0.2.7", b"example.test"),
    "v1-large-port": VERSION_1.replace(b"51000", b"65536"),
    "v1-missing-port": VERSION_1.replace(b" 443", b""),
    "v1-extra-word": VERSION_1.replace(b"443", b"443 x"),
    "v1-too-long": b"PROXY UNKNOWN " + b"x" * 100 + b"\r\n",
    "v2-other-version": binary(0x31, TCP4, IPV4),
    "v2-other-command": binary(0x22, TCP4, IPV4),
    "v2-other-family": binary(PROXIED, 0x41, IPV4),
    "v2-short-addresses": binary(PROXIED, TCP6, IPV4),
}


def listeners(gateway, trusted=("127.0.0.1",)):
    keys = "proxy_protocol = true"
    return (listener("http", gateway.http_port, keys=keys)
            + listener("https", gateway.https_port, gateway.authority.localhost, keys=keys)
            + f"[gateway]\ntrusted_proxies = {list(trusted)}\n")


def announced(gateway, header, port=None, source=None):
    sock = gateway.open_socket(port, source)
    sock.send(header)
    return sock


def test_a_good_header_names_the_client(gateway, backend):
    gateway.start(proxy_to(backend) + listeners(gateway))
    for name, (header, client) in GOOD.items():
        response = Http1Client(announced(gateway, header + REQUEST), "a").read_response()
        assert response.status == 200, name
        assert backend.last_request.headers["x-forwarded-for"] == client, name
        assert gateway.access.record_of(response)["client"] == client, name


def test_a_bad_header_closes_the_connection(gateway, backend):
    gateway.start(proxy_to(backend) + listeners(gateway))
    for name, header in BAD.items():
        assert announced(gateway, header + REQUEST).read_some() == b"", name
    assert backend.requests == []
    assert Http1Client(announced(gateway, VERSION_1), "a").get("/").status == 200


@each_version
def test_a_header_may_arrive_a_byte_at_a_time(gateway, backend, header):
    gateway.start(proxy_to(backend) + listeners(gateway))
    client = gateway.http1()
    for byte in header:
        client.send_raw(bytes([byte]))
        let_time_pass(0.002)
    assert client.get("/").status == 200
    assert backend.last_request.headers["x-forwarded-for"] == "192.0.2.7"


@each_version
@pytest.mark.parametrize("tls", [True, False], ids=["tls", "h2c"])
def test_http2_follows_the_header(gateway, authority, backend, header, tls):
    gateway.start(proxy_to(backend) + listeners(gateway))
    sock = announced(gateway, header, gateway.https_port if tls else gateway.http_port)
    if tls:
        context = client_context(authority.root, ["h2"])
        sock = BufferedSocket(context.wrap_socket(sock.socket, server_hostname="localhost"))
    with contextlib.closing(Http2Client(sock, "localhost", "https" if tls else "http")) as client:
        assert client.get("/").status == 200
    assert backend.last_request.headers["x-forwarded-for"] == "192.0.2.7"


@each_version
def test_the_tls_handshake_may_share_a_packet_with_the_header(gateway, authority, header):
    gateway.start(HELLO + listeners(gateway))
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = client_context(authority.root).wrap_bio(incoming, outgoing, server_hostname="localhost")
    with pytest.raises(ssl.SSLWantReadError):
        session.do_handshake()
    sock = announced(gateway, header + outgoing.read(), gateway.https_port)
    while session.version() is None:
        piece = sock.read_some()
        assert piece, "the connection was closed"
        incoming.write(piece)
        with contextlib.suppress(ssl.SSLWantReadError):
            session.do_handshake()
    assert session.getpeercert(binary_form=True) == authority.localhost.der


def test_curl_is_served_with_its_header_and_refused_without(gateway, authority):
    gateway.start(HELLO + listeners(gateway))
    assert curl("--haproxy-protocol", "--cacert", authority.root, f"{gateway.https_url}/hello") == "hello"
    with pytest.raises((ssl.SSLError, ConnectionError)):
        gateway.open_tls()


def test_conditions_see_the_announced_client(gateway):
    gateway.start(responder("office", 'path = "/"', 'when = { client_ip = ["192.0.2.0/24"] }')
                  + listeners(gateway))
    assert Http1Client(announced(gateway, VERSION_1), "a").get("/").status == 200
    assert Http1Client(announced(gateway, b"PROXY UNKNOWN\r\n"), "a").get("/").status == 404


@pytest.mark.parametrize("trusted, forwarded", [
    ("127.0.0.0/8", "192.0.2.7"), ("192.0.2.0/24", "198.51.100.9, 192.0.2.7")])
def test_trust_goes_by_the_announced_address(gateway, backend, trusted, forwarded):
    gateway.start(proxy_to(backend) + listeners(gateway, ["127.0.0.1", trusted]))
    Http1Client(announced(gateway, VERSION_1), "a").get("/", {"X-Forwarded-For": "198.51.100.9"})
    assert backend.last_request.headers["x-forwarded-for"] == forwarded


def test_a_header_is_believed_only_once_and_only_where_it_is_expected(gateway, backend, new_port):
    ordinary = new_port()
    gateway.start(proxy_to(backend) + listeners(gateway) + listener("ordinary", ordinary))
    for headers, port in [(VERSION_1 * 2, gateway.http_port), (VERSION_1, ordinary)]:
        assert Http1Client(announced(gateway, headers + REQUEST, port), "a").read_response().status == 400
    assert backend.requests == []


def test_an_unfinished_header_is_closed_at_the_head_timeout(gateway):
    gateway.start(HELLO + listeners(gateway) + '[limits]\nhead_timeout = "300ms"\n')
    socks = [announced(gateway, header[:-1], port)
             for header in (VERSION_1, VERSION_2) for port in (gateway.http_port, gateway.https_port)]
    assert [sock.read_until_closed() for sock in socks] == [b""] * 4


@pytest.mark.parametrize("name", ["v1-unknown", "v2-local", "v2-unix"])
def test_a_client_that_is_not_named_does_not_get_the_balancers_trust(gateway, backend, name):
    gateway.start(proxy_to(backend) + listeners(gateway))
    Http1Client(announced(gateway, GOOD[name][0]), "a").get("/", {"X-Forwarded-For": "198.51.100.9"})
    assert backend.last_request.headers["x-forwarded-for"] == "127.0.0.1"


def is_turned_away(gateway, source, port=None):
    try:
        claim = b"PROXY TCP4 127.0.0.1 127.0.0.1 51000 443\r\n"
        return announced(gateway, claim + REQUEST, port, source).read_some() == b""
    except ConnectionError:
        return True


def test_a_peer_that_is_not_trusted_is_closed_and_logged_once(gateway, backend, new_port):
    ordinary = new_port()
    gateway.start(proxy_to(backend) + listeners(gateway) + listener("ordinary", ordinary))
    for port in [gateway.http_port, gateway.https_port] * 5:
        assert is_turned_away(gateway, "127.0.0.2", port)
    assert backend.requests == []
    assert gateway.http1(ordinary, "127.0.0.2").get("/").status == 200
    gateway.stop()
    [event] = gateway.events.matching("trusted_proxies")
    assert "127.0.0.2" in event.message


def test_a_reload_changes_who_is_trusted(gateway):
    gateway.start(HELLO + listeners(gateway, ["127.0.0.1", "127.0.0.2"]))
    kept, dropped = (Http1Client(announced(gateway, VERSION_1, source=source), "a")
                     for source in ("127.0.0.1", "127.0.0.2"))
    assert [client.get("/hello").status for client in (kept, dropped)] == [200, 200]
    assert is_turned_away(gateway, "127.0.0.3")

    gateway.reload(HELLO + listeners(gateway, ["127.0.0.1", "127.0.0.3"]))
    assert is_turned_away(gateway, "127.0.0.2") and not is_turned_away(gateway, "127.0.0.3")
    assert dropped.closes_silently()
    assert kept.get("/hello").status == 200


@pytest.mark.parametrize("table", ["", "[gateway]\ntrusted_proxies = []\n"])
def test_such_a_listener_needs_trusted_proxies(tmp_path, table):
    result = check_config(tmp_path, f'[listeners.a]\naddress = "0.0.0.0:80"\nproxy_protocol = true\n{table}')
    assert result.returncode == 1
    assert "gatehouse.toml:3" in result.stderr and 'trusted_proxies = ["' in result.stderr
