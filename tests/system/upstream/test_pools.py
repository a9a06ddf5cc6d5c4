"""Connections to backends are reused, bounded and retired."""

from support.configs import proxy_to
from support.servers.backend import answer
from support.waiting import wait_until


def test_clients_of_either_protocol_share_one_backend_connection(gateway, backend):
    gateway.start(proxy_to(backend))
    for client in ("http1", "https1", "http2") * 3:
        assert gateway.connect(client).request("POST", "/", body=b"data").status == 200
    assert backend.connection_count == 1


def test_a_client_that_asks_to_close_does_not_close_the_backend_connection(gateway, backend):
    gateway.start(proxy_to(backend))
    for _ in range(3):
        gateway.get("/", {"Connection": "close"})
    assert [seen.connection for seen in backend.requests] == [1, 1, 1]


def test_a_backend_that_asks_to_close_is_not_reused_and_the_client_stays(gateway, backend):
    backend.behaviour = answer(headers={"Connection": "close"})
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    assert [client.get("/").status for _ in range(3)] == [200] * 3
    assert [seen.connection for seen in backend.requests] == [1, 2, 3]


def test_an_idle_connection_is_closed_after_the_pools_timeout(gateway, backend):
    gateway.start(proxy_to(backend, service='pool.idle_timeout = "200ms"'))
    gateway.get("/")
    wait_until(lambda: backend.open_connections == 0, "the idle connection to be closed")
    assert gateway.get("/").status == 200
    assert backend.connection_count == 2


def test_a_connection_that_the_backend_closed_while_idle_is_not_used(gateway, scripted):
    gateway.start(proxy_to(scripted))
    for _ in range(2):
        exchange = gateway.http1().begin("POST", "/", body=b"data")
        peer = scripted.accept_request()
        peer.respond(201)
        assert exchange.read_response().status == 201
        peer.half_close()
        assert peer.is_dropped()


def test_a_connection_with_an_unfinished_upload_is_not_reused(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    upload = gateway.connect(protocol).begin_upload("POST", "/", {"Content-Length": "100"})
    upload.send(b"half")
    peer = scripted.accept()
    peer.read_head()
    peer.respond(401)
    assert upload.read_response().status == 401

    following = gateway.http1().begin("GET", "/")
    scripted.accept_request().respond(200)
    assert following.read_response().status == 200


def test_a_full_pool_refuses_until_a_connection_is_free(gateway, scripted):
    gateway.start(proxy_to(scripted, service="pool.max_connections = 1"))
    first = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    assert gateway.get("/").failure == (503, "pool_full")

    peer.respond(200)
    first.read_response()
    second = gateway.http1().begin("GET", "/second")
    assert peer.read_request().target == "/second"
    peer.respond(200)
    assert second.read_response().status == 200


def test_a_failed_connection_gives_its_place_in_the_pool_back(gateway, backend):
    gateway.start(proxy_to(backend, service="pool.max_connections = 1"))
    backend.stop()
    assert [gateway.get("/").cause for _ in range(3)] == ["connect_refused"] * 3
    backend.start()
    assert gateway.get("/").status == 200
