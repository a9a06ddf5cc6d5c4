"""Ways round a route's policy that must stay shut."""

import pytest

from support.binary import check_config
from support.configs import proxy_to, responder
from support.servers.backend import answer
from support.waiting import let_time_pass


@pytest.mark.parametrize("target", ["/api/x", "/%61pi/x", "//api/x", "/api;a/x"])
def test_no_spelling_of_a_path_escapes_a_regex_rewrite(gateway, backend, target):
    gateway.start(proxy_to(backend, route='rewrite = { regex = "/api/(?P<rest>.*)", to = "/public/{rest}" }'))
    assert gateway.get(target).status == 200
    assert backend.targets == ["/public/x"]


@pytest.mark.parametrize("target", ["/;x%2Fpub/admin%2Fsecret", "/;%5Cp/admin%5Csecret"])
def test_a_parameter_does_not_hide_an_escaped_slash(gateway, backend, target):
    gateway.start(proxy_to(backend) + responder("admin", 'path = "/admin/**"'))
    assert gateway.get(target).failure == (400, "bad_request")
    assert backend.requests == []


def test_trailers_cannot_bring_back_what_the_head_lost(gateway, backend):
    gateway.start(proxy_to(backend, route='request_headers = { set = { x-user = "anonymous" } }'))
    response = gateway.http1().request_raw(
        b"POST / HTTP/1.1\r\nHost: a\r\nConnection: x-hop\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"
        b"x_user: root\r\nx-real-ip: 192.0.2.1\r\nx-hop: 1\r\nauthorization: a\r\nx-checksum: 7\r\n\r\n")
    assert response.status == 200
    assert backend.last_request.trailers.fields == [("x-checksum", "7")]


def test_a_connection_header_with_endless_names_is_refused(gateway, backend):
    gateway.start(proxy_to(backend))
    assert gateway.get("/", {"Connection": ",".join(["a"] * 1000)}).failure == (400, "bad_request")


def test_clients_that_starve_a_backend_of_their_body_do_not_open_its_breaker(gateway, scripted):
    gateway.start(proxy_to(scripted, route="breaker = { min_requests = 2 }"))
    uploads = [gateway.http1().begin_upload("POST", "/", {"Content-Length": "9"}) for _ in range(3)]
    peers = [scripted.accept() for _ in uploads]
    let_time_pass(0.7)
    for peer in peers:
        peer.reset()
    assert [upload.read_response().status for upload in uploads] == [502] * 3

    exchange = gateway.http1().begin("GET", "/")
    scripted.accept_request().respond()
    assert exchange.read_response().status == 200


def test_a_substituted_secret_is_never_read_as_a_template(gateway, backend):
    backend.behaviour = answer()
    gateway.start(proxy_to(backend, route='request_headers.set.authorization = "Bearer ${TOKEN}"'),
                  env={"TOKEN": "a{SECRET}b"})
    gateway.get("/")
    assert backend.last_request.headers["authorization"] == "Bearer a{SECRET}b"


def test_a_password_that_looks_like_a_port_and_path_is_refused_unprinted(tmp_path):
    result = check_config(tmp_path, '[discovery.eureka]\nurls = ["http://user:${P}@127.0.0.1:1/eureka"]',
                          env={"P": "12/SECRET"})
    assert result.returncode == 1
    assert "%2F" in result.stderr and "SECRET" not in result.stderr
