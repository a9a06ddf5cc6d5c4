"""A route copies its requests to another service, and never waits for that."""

import random

import pytest

from support.clients.traffic import answers, assert_share
from support.configs import proxy_to, server_list
from support.protocol import websocket
from support.puppet import TWO_WORKERS, on_each_worker, puppet, script
from support.servers.backend import answer, echo, reset_connection, send_raw, stay_silent
from support.servers.cached_site import FRESH, cache
from support.waiting import wait_until

BODY = random.Random(1).randbytes(64 * 1024)


@pytest.fixture
def shadow(new_backend):
    return new_backend("shadow")


def mirrored(server, shadow, *keys, route="", service=""):
    settings = ", ".join(['service = "next"', *keys])
    return (f"[services.next]\nservers = {server_list(shadow)}\n"
            + proxy_to(server, service=service, route=f"mirror = {{ {settings} }}\n{route}"))


def wait_for(admin, count, outcome):
    admin.wait_for(count, "filter_requests_total", filter="all", type="mirror", outcome=outcome)


def copies_so_far(gateway, shadow):
    """The targets that were copied before one more request was."""
    gateway.get("/last")
    wait_until(lambda: "/last" in shadow.targets, "the last copy")
    return [target for target in shadow.targets if target != "/last"]


def test_the_copy_is_the_backends_request_with_a_mark(gateway, admin, backend, shadow, protocol):
    gateway.start(mirrored(backend, shadow, route="""
        rewrite = "/v2/{**}"
        query.set.source = "edge"
        request_headers = { set = { x-tenant = "acme" }, remove = ["cookie"] }
        """) + admin.table)
    client = gateway.connect(protocol)
    for count, (method, body) in enumerate((("GET", None), ("HEAD", None), ("POST", BODY), ("PUT", b"")), 1):
        response = client.request(method, "/a%20b?x=1", {"Cookie": "sid=1", "X-Own": "1"}, body)
        assert response.text == ("" if method == "HEAD" else "backend")
        wait_for(admin, count, "answered")
        real, copy = backend.last_request, shadow.last_request
        assert (copy.method, copy.target, copy.body) == (method, "/v2/a%20b?x=1&source=edge", body or b"")
        assert (real.method, real.target, real.body) == (copy.method, copy.target, copy.body)
        for name in ("host", "x-own", "x-tenant", "cookie", "x-forwarded-for", "x-forwarded-proto", "via"):
            assert copy.headers.all(name) == real.headers.all(name), name
        assert (copy.headers["x-mirror"], real.headers.get("x-mirror")) == ("true", None)
        assert response.trace_id in copy.headers["traceparent"]
    assert len(gateway.access.wait_for_many(4)) == 4


def test_a_client_cannot_pass_its_request_off_as_a_copy(gateway, backend, shadow, protocol):
    def marks(request):
        return [value for name, value in request.headers.fields if "mirror" in name.lower()]

    gateway.start(mirrored(backend, shadow))
    gateway.connect(protocol).get("/", [("X-Mirror", "true"), ("x-mirror", "false"), ("X_Mirror", "true")])
    shadow.wait_for_requests(1)
    assert (marks(backend.last_request), marks(shadow.last_request)) == ([], ["true"])


def test_an_upload_streams_to_the_backend_and_is_copied_when_complete(gateway, stream_backend, shadow,
                                                                      protocol):
    gateway.start(mirrored(stream_backend, shadow, service=stream_backend.settings()))
    abandoned = gateway.connect(protocol).begin_upload("POST", "/abandoned")
    abandoned.send(b"half")
    call = stream_backend.next_call()
    assert call.read_exactly(4) == b"half"
    abandoned.cancel()
    assert call.is_cancelled()

    exchange = gateway.connect(protocol).begin_upload("POST", "/whole")
    exchange.send(b"one")
    call = stream_backend.next_call()
    assert call.read_exactly(3) == b"one" and shadow.connection_count == 0
    exchange.send(b"two")
    exchange.finish()
    shadow.wait_for_requests(1)
    assert [(copy.target, copy.body) for copy in shadow.requests] == [("/whole", b"onetwo")]
    call.respond(201, call.read_body())
    assert exchange.read_response().text == "two"


def test_a_body_over_the_limit_reaches_only_the_backend(gateway, admin, backend, shadow, protocol):
    backend.behaviour = echo
    gateway.start(mirrored(backend, shadow) + admin.table)
    client = gateway.connect(protocol)
    assert client.request("POST", "/counted", body=BODY + b"!").body == BODY + b"!"
    exchange = client.begin_upload("POST", "/chunked")
    for piece in (BODY, b"!"):
        exchange.send(piece)
    exchange.finish()
    assert exchange.read_response().body == BODY + b"!"
    wait_for(admin, 2, "dropped")
    assert copies_so_far(gateway, shadow) == []


def test_copies_over_max_concurrent_are_dropped_and_no_request_waits(gateway, admin, backend, shadow):
    held = []
    shadow.behaviour = lambda peer, request: held.append(peer)
    gateway.start(mirrored(backend, shadow, "max_concurrent = 2", 'timeout = "1m"')
                  + admin.table + TWO_WORKERS)
    for client in on_each_worker(gateway) * 3:
        assert client.get("/").text == "backend"
    wait_for(admin, 4, "dropped")
    wait_until(lambda: len(held) == 2, "two copies")
    shadow.recover()
    for peer in held:
        peer.respond(200, bytes(3_000_000))
    wait_for(admin, 2, "answered")
    assert copies_so_far(gateway, shadow) == ["/", "/"]


def test_a_mirror_that_fails_costs_the_route_nothing(gateway, admin, backend, shadow):
    gateway.start(mirrored(backend, shadow, 'timeout = "300ms"', "max_concurrent = 1",
                           route='breaker = { min_requests = 2, error_percent = 10, open_for = "5m" }')
                  + admin.table)
    faults = [reset_connection, send_raw(b"garbage\r\n\r\n"), stay_silent,
              send_raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")]
    for count, fault in enumerate(faults, 1):
        shadow.behaviour = fault
        response = gateway.request("POST", "/", body=b"x")
        assert response.text == "backend" and "cause" not in gateway.access.record_of(response)
        wait_for(admin, count, "failed")
    assert len(shadow.requests) == len(faults)
    wait_until(lambda: shadow.open_connections == 0, "the copies to be given up")


def test_a_request_is_copied_once_however_often_it_is_tried(gateway, backend, shadow):
    backend.behaviour = answer(503)
    gateway.start(mirrored(backend, shadow, route="retry.statuses = [503]"))
    assert gateway.request("PUT", "/tried", body=b"x").status == 503
    assert len(backend.requests) == 3
    assert copies_so_far(gateway, shadow) == ["/tried"]


def test_percent_sets_the_share(gateway, backend, shadow):
    gateway.start(mirrored(backend, shadow, "percent = 0"))
    answers(gateway, 20, "/never")
    gateway.reload(mirrored(backend, shadow, "percent = 25", "max_concurrent = 400"))
    answers(gateway, 400, "/some")
    gateway.reload(mirrored(backend, shadow))
    copies = copies_so_far(gateway, shadow)
    assert "/never" not in copies
    assert_share(copies + [""] * (400 - len(copies)), "/some", 0.25)


def test_hits_and_refusals_are_not_copied_and_a_plugins_edits_are(gateway, backend, shadow):
    backend.behaviour = answer(200, b"page", FRESH)
    gateway.start(cache() + puppet() + mirrored(backend, shadow, route='filters = ["recent", "puppet"]'))
    assert [gateway.get("/page").text for _ in range(3)] == ["page"] * 3
    assert gateway.get("/refused", script("forbidden")).status == 403
    shadow.wait_for_requests(1)
    gateway.request("POST", "/edited", script("set_body new"), b"old")
    shadow.wait_for_requests(2)
    assert shadow.last_request.body == b"new"
    assert copies_so_far(gateway, shadow) == ["/page", "/edited"]


def test_a_websocket_is_not_copied(gateway, new_stream_backend, shadow, protocol):
    stream_backend = new_stream_backend("http1", handler=lambda call: websocket.accept(call)
                                        if "upgrade" in call.request.headers else call.respond())
    gateway.start(mirrored(stream_backend, shadow))
    websocket.expect_accepted(websocket.offer(gateway.connect(protocol)))
    assert copies_so_far(gateway, shadow) == []


def test_a_copy_outlives_its_client_and_a_reload_and_holds_up_no_exit(gateway, backend, scripted):
    gateway.start(mirrored(backend, scripted, 'timeout = "1m"'))
    for _ in range(2):
        assert gateway.get("/").text == "backend"
    answered, _ = scripted.accept_request(), scripted.accept_request()
    gateway.reload(proxy_to(backend))
    assert not answered.has_input()
    answered.respond(200, b"late")
    assert gateway.get("/").text == "backend"
    gateway.stop()


def test_a_request_that_fails_at_once_behind_a_waiting_filter_is_still_copied(gateway, control, backend,
                                                                              shadow):
    gateway.start(puppet() + mirrored(backend, shadow, route='filters = ["puppet"]'))
    control.must("breaker", "all", "open")
    assert gateway.request("POST", "/read", script("body 99"), b"whole").status == 503
    assert gateway.get("/slept", script("sleep 1")).status == 503
    shadow.wait_for_requests(2)
    assert {request.target: request.body for request in shadow.requests} == {"/read": b"whole", "/slept": b""}


def test_a_service_that_is_mirror_and_fallback_gets_a_request_once(gateway, backend, shadow):
    gateway.start(mirrored(backend, shadow, route='fallback = "spare"')
                  + '[routes.spare]\nservice = "next"\n')
    backend.behaviour = answer(503)
    assert gateway.get("/failed").text == "shadow"
    backend.recover()
    assert copies_so_far(gateway, shadow) == ["/failed"]
    assert ["x-mirror" in request.headers for request in shadow.requests] == [False, True]
