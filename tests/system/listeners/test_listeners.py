"""Plain HTTP/2, redirects to HTTPS, misdirected requests, and reloads that change a listener's policy."""

import pytest

from support.binary import check_config
from support.clients.http1_client import Http1Client
from support.clients.http2_client import NO_ERROR, Http2Client
from support.configs import HELLO, proxy_to
from support.listeners import any_hostname_context, listener
from support.programs import curl, h2load_successes
from support.protocol.http2_frames import PREFACE, SETTINGS, frame
from support.servers.backend import echo
from support.waiting import let_time_pass


def h2c(gateway):
    return Http2Client(gateway.open_socket(), "localhost", "http")


def redirecting(gateway, value="true"):
    return (listener("http", gateway.http_port, keys=f"redirect_to_https = {value}")
            + listener("https", gateway.https_port, gateway.authority.localhost))


def test_real_clients_speak_http2_with_prior_knowledge(gateway, backend):
    gateway.start(proxy_to(backend))
    assert curl("--http2-prior-knowledge", "--write-out", " %{http_version}", gateway.http_url) == "backend 2"
    assert h2load_successes(gateway.http_url, 200, "--clients=2", "--max-concurrent-streams=8") == 200


def test_plain_http2_carries_bodies_and_cannot_claim_to_be_https(gateway, backend):
    backend.behaviour = echo
    gateway.start(proxy_to(backend))
    body = bytes(range(256)) * 2000
    assert Http2Client(gateway.open_socket(), "localhost", "https").request("PUT", "/",
                                                                            body=body).body == body
    assert backend.last_request.headers["x-forwarded-proto"] == "http"


def test_the_preface_may_arrive_a_byte_at_a_time(gateway):
    gateway.start(HELLO)
    sock = gateway.open_socket()
    for byte in PREFACE + frame(SETTINGS):
        sock.send(bytes([byte]))
        let_time_pass(0.002)
    assert sock.read_exactly(9)[3] == SETTINGS


def test_a_method_that_begins_like_the_preface_is_http1(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    client.send_raw(b"PRI")
    let_time_pass(0.05)
    assert client.request_raw(b"NT / HTTP/1.1\r\nHost: a\r\n\r\n").status == 200
    assert backend.last_request.method == "PRINT"


def test_a_redirect_keeps_host_and_target_and_names_the_tls_port(gateway, backend):
    gateway.start(proxy_to(backend) + redirecting(gateway))
    port, target = gateway.https_port.number, "//a%2Fb;c?q=red%20hat&q=2"
    for client in (gateway.http1(), h2c(gateway)):
        for host, kept in [("a.test", "a.test"), ("a.test:8080", "a.test"), ("[::1]:8080", "[::1]")]:
            response = client.get(target, {"Host": host})
            assert (response.status, response.headers["location"]) == (308, f"https://{kept}:{port}{target}")
    assert backend.requests == []


@pytest.mark.parametrize("port, location", [(443, "https://localhost/x"), (8443, "https://localhost:8443/x")])
def test_a_redirect_to_a_given_port_needs_no_tls_listener_or_route(gateway, port, location):
    gateway.start(HELLO + listener("http", gateway.http_port, keys=f"redirect_to_https = {port}"))
    assert gateway.get("/x").headers["location"] == location


def test_curl_follows_the_redirect_with_its_body(gateway, authority, backend):
    backend.behaviour = echo
    gateway.start(proxy_to(backend) + redirecting(gateway))
    assert curl("--location", "--cacert", authority.root, "--data", "a=1", gateway.http_url) == "a=1"
    assert [(seen.method, seen.headers["x-forwarded-proto"]) for seen in backend.requests] == [
        ("POST", "https")]


@pytest.mark.parametrize("trusted, said, status", [
    ("127.0.0.0/8", "https", 200), ("127.0.0.0/8", "http", 308), ("10.0.0.0/8", "https", 308)])
def test_only_a_trusted_proxy_can_say_that_it_was_https(gateway, trusted, said, status):
    gateway.start(HELLO + redirecting(gateway) + f'[gateway]\ntrusted_proxies = ["{trusted}"]\n')
    assert gateway.get("/hello", {"X-Forwarded-Proto": said}).status == status


def test_a_request_without_a_host_is_not_redirected_to_nowhere(gateway):
    gateway.start(HELLO + redirecting(gateway))
    assert gateway.http1().request_raw(b"GET /hello HTTP/1.0\r\n\r\n").failure == (400, "bad_request")


@pytest.mark.parametrize("value", ["0", "65536", '"yes"'])
def test_a_redirect_to_something_other_than_a_port_is_a_mistake(gateway, value):
    result = check_config(gateway.folder, redirecting(gateway, value) + HELLO)
    assert result.returncode == 1
    assert "gatehouse.toml:3:" in result.stderr + result.stdout


@pytest.fixture(scope="module")
def sites(authority):
    return [authority.issue("default.test"), authority.issue("*.example.test"),
            authority.issue("own.example.test", "alias.test")]


@pytest.mark.parametrize("server_name, host, is_misdirected", [
    ("a.example.test", "b.example.test", False),
    ("own.example.test", "alias.test", False),
    ("own.example.test", "OWN.example.test.:443", False),
    ("default.test", "unknown.test", False),
    ("a.example.test", "own.example.test", True),
    ("a.example.test", "OWN.example.test.:443", True),
    ("own.example.test", "a.example.test", True),
    ("a.example.test", "default.test", True),
])
def test_a_host_with_another_certificate_gets_421(gateway, backend, sites, server_name, host, is_misdirected):
    gateway.start(proxy_to(backend) + listener("https", gateway.https_port, *sites))
    for client in (gateway.https1(server_name), gateway.http2(server_name)):
        response = client.get("/", {"Host": host})
        assert response.failure == ((421, "misdirected") if is_misdirected else (200, None))
    assert len(backend.requests) == (0 if is_misdirected else 2)


def test_421_comes_before_404_and_leaves_the_connection_serving(gateway, sites):
    gateway.start(HELLO + listener("https", gateway.https_port, *sites))
    client = gateway.http2("a.example.test")
    response = client.get("/unrouted", {"Host": "alias.test"})
    assert gateway.access.record_of(response)["cause"] == "misdirected"
    assert client.get("/hello").status == 200


def test_a_client_that_sent_no_sni_is_never_misdirected(gateway, sites):
    gateway.start(HELLO + listener("https", gateway.https_port, *sites))
    client = Http1Client(gateway.open_tls(any_hostname_context(gateway), None), "alias.test")
    assert client.get("/hello").status == 200


@pytest.mark.parametrize("change", ["tls", "client_certificates", "proxy_protocol"])
def test_a_change_of_policy_drains_that_listener_alone(gateway, authority, scripted, change):
    routes = proxy_to(scripted) + HELLO + listener("other", gateway.http_port)
    port, certificate = gateway.https_port, authority.localhost
    gateway.start(routes + listener("changed", port, *([] if change == "tls" else [certificate])))
    if change == "tls":
        idle, busy = gateway.http1(port), Http2Client(gateway.open_socket(port), "localhost", "http")
    else:
        idle, busy = gateway.https1(), gateway.http2()
    elsewhere = gateway.http1()
    assert [client.get("/hello").status for client in (idle, elsewhere)] == [200, 200]
    exchange, peer = busy.begin("GET", "/"), scripted.accept_request()

    gateway.reload(routes + listener("changed", port, certificate, keys={
        "tls": "",
        "client_certificates": f'client_certificates = {{ ca = "{authority.root}", required = true }}',
        "proxy_protocol": 'proxy_protocol = true\n[gateway]\ntrusted_proxies = ["127.0.0.1"]'}[change]))
    assert idle.closes_silently()
    peer.respond(200, b"finished")
    assert exchange.read_response().text == "finished"
    busy.wait_until_closed()
    assert busy.goaways[-1] == (1, NO_ERROR)
    assert elsewhere.get("/hello").status == 200


def test_a_reload_that_keeps_the_policy_drains_nothing(gateway, authority):
    keys = f'client_certificates = {{ ca = "{authority.root}", required = false }}'
    gateway.start(HELLO + listener("https", gateway.https_port, authority.localhost, keys=keys))
    client = gateway.http2()
    gateway.reload()
    assert client.get("/hello").status == 200
    client.ping()
    assert client.goaways == []
