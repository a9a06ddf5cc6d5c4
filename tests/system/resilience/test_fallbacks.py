"""When a route fails, another may serve in its place."""

import pytest

from support.configs import proxy_to, responder
from support.protocol.messages import Truncated
from support.servers.backend import answer, echo, reset_connection, send_raw, stay_silent

FALLS_BACK = 'fallback = "spare"\n'
CANNED = responder("spare")

FAULTS = {
    "upstream_status": answer(503, b"busy"),
    "upstream_reset": reset_connection,
    "upstream_protocol": send_raw(b"garbage\r\n\r\n"),
    "response_timeout": stay_silent,
}


def forwarding(server, *keys, name="spare"):
    return "\n".join([f"[routes.{name}]", f'url = "http://{server.address}"', *keys, ""])


@pytest.fixture
def spare(new_backend):
    return new_backend("spare")


@pytest.mark.parametrize("cause", FAULTS)
def test_each_kind_of_failure_falls_back_and_is_logged(gateway, backend, protocol, cause):
    backend.behaviour = FAULTS[cause]
    gateway.start(proxy_to(backend, route=FALLS_BACK + 'response_timeout = "700ms"') + CANNED)
    response = gateway.connect(protocol).get("/")
    assert (response.status, response.text) == (200, "spare")
    record = gateway.access.record_of(response)
    assert [record[key] for key in ("status", "route", "fallback", "cause")] == [200, "all", "spare", cause]


def test_an_open_breaker_falls_back_without_calling_the_backend(gateway, backend):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route=FALLS_BACK + 'breaker = { min_requests = 2, open_for = "5m" }')
                  + CANNED)
    responses = [gateway.get("/") for _ in range(5)]
    assert [response.text for response in responses] == ["spare"] * 5
    assert len(backend.requests) == 2
    assert gateway.access.record_of(responses[-1])["cause"] == "breaker_open"


def test_a_service_without_servers_falls_back(gateway, eureka):
    gateway.start(f"""
        [discovery.eureka]
        urls = ["{eureka.service_url}"]
        [routes.all]
        path = "/**"
        service = "billing"
    """ + FALLS_BACK + CANNED)
    assert gateway.get("/").text == "spare"


@pytest.mark.parametrize("status", [200, 404, 500])
def test_other_statuses_do_not_fall_back(gateway, backend, status):
    backend.behaviour = answer(status, b"own")
    gateway.start(proxy_to(backend, route=FALLS_BACK) + CANNED)
    response = gateway.get("/")
    assert (response.status, response.text) == (status, "own")


def test_a_clients_fault_does_not_fall_back(gateway, backend):
    gateway.start(proxy_to(backend, route=FALLS_BACK + 'max_body = "1B"') + CANNED)
    assert gateway.request("GET", "/", body=b"too much").failure == (413, "body_too_large")


def test_a_response_that_has_begun_does_not_fall_back(gateway, scripted):
    gateway.start(proxy_to(scripted, route=FALLS_BACK) + CANNED)
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    exchange.read_head()
    peer.reset()
    with pytest.raises(Truncated):
        exchange.read_some()


def test_a_route_without_a_path_cannot_be_requested(gateway, backend):
    gateway.start(f'[routes.orders]\npath = "/orders"\nurl = "{backend.url}"\n' + FALLS_BACK + CANNED)
    assert [gateway.get(target).cause for target in ("/", "/spare")] == ["no_route"] * 2


def test_a_canned_success_never_hides_a_failed_write(gateway, refusing):
    gateway.start(proxy_to(refusing, route=FALLS_BACK) + CANNED)
    methods = ["GET", "HEAD", "POST", "PUT", "DELETE"]
    assert [gateway.request(method, "/").status for method in methods] == [200, 200, 502, 502, 502]


def test_a_canned_success_serves_the_methods_that_it_lists(gateway, refusing):
    gateway.start(proxy_to(refusing, route=FALLS_BACK) + responder("spare", 'methods = ["POST"]'))
    assert gateway.request("POST", "/", body=b"data").text == "spare"


def test_a_canned_error_serves_a_write(gateway, backend):
    backend.behaviour = reset_connection
    gateway.start(proxy_to(backend, route=FALLS_BACK)
                  + '[routes.spare]\nrespond = { status = 503, body = "try later" }\n')
    assert gateway.request("POST", "/", body=b"data").text == "try later"


def test_a_fallback_starts_from_the_original_path_and_keeps_what_was_removed_and_set(gateway, refusing,
                                                                                     spare):
    gateway.start(proxy_to(refusing, route=FALLS_BACK + """
        strip_prefix = 1
        request_headers = { set = { x-first = "1" }, remove = ["x-client"], add = { x-added = "1" } }
        query.remove = ["debug"]
    """) + forwarding(spare, 'request_headers.set.x-second = "2"'))
    gateway.get("/api/orders?debug=1", {"X-Client": "0"})
    seen = spare.last_request
    assert (seen.target, seen.headers.get("x-added")) == ("/api/orders", None)
    assert [seen.headers.get(name) for name in ("x-client", "x-first", "x-second", "x-forwarded-prefix")] == [
        None, "1", "2", None]
    assert seen.headers["x-forwarded-for"] == "127.0.0.1"


def test_a_post_that_was_never_sent_is_forwarded_whole(gateway, refusing, spare, protocol):
    spare.behaviour = echo
    gateway.start(proxy_to(refusing, route=FALLS_BACK) + forwarding(spare))
    body = bytes(range(256)) * 1000
    assert gateway.connect(protocol).request("POST", "/", body=body).body == body


@pytest.mark.parametrize("cause, status", [("upstream_reset", 502), ("upstream_status", 503)])
def test_a_post_that_was_sent_is_not_forwarded_again(gateway, backend, spare, cause, status):
    backend.behaviour = FAULTS[cause]
    gateway.start(proxy_to(backend, route=FALLS_BACK) + forwarding(spare))
    assert gateway.request("POST", "/", body=b"data").status == status
    assert spare.requests == []


@pytest.mark.parametrize("method, setting", [("PUT", ""), ("POST", "retry.non_idempotent = true")])
def test_a_request_that_may_be_repeated_is_forwarded_with_its_body(gateway, backend, spare, method, setting):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route=FALLS_BACK + setting) + forwarding(spare))
    assert gateway.request(method, "/", body=b"data").text == "spare"
    assert spare.last_request.body == b"data"


def test_a_body_beyond_the_replay_buffer_is_not_forwarded_again(gateway, backend, spare):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route=FALLS_BACK) + forwarding(spare))
    assert gateway.request("PUT", "/", body=bytes(100_000)).status == 503
    assert spare.requests == []


def test_a_fallback_has_its_own_timeout(gateway, backend, scripted):
    backend.behaviour = stay_silent
    gateway.start(proxy_to(backend, route=FALLS_BACK + 'response_timeout = "200ms"') + forwarding(scripted))
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    assert not peer.has_input(within=0.5)
    peer.respond(200, b"in its own time")
    assert exchange.read_response().text == "in its own time"


def test_a_fallback_may_have_a_fallback(gateway, new_port):
    gateway.start(proxy_to(new_port(), route=FALLS_BACK) + forwarding(new_port(), 'fallback = "last"')
                  + responder("last"))
    response = gateway.get("/")
    assert response.text == "last"
    assert gateway.access.record_of(response)["fallback"] == "last"


def test_a_route_takes_the_default_fallback(gateway, refusing):
    gateway.start(proxy_to(refusing) + CANNED + "[defaults.routes]\n" + FALLS_BACK)
    assert gateway.get("/").text == "spare"


def test_a_route_reached_as_a_fallback_takes_no_default_fallback(gateway, new_port):
    gateway.start(proxy_to(new_port(), route=FALLS_BACK) + forwarding(new_port(), 'path = "/spare"')
                  + responder("last") + '[defaults.routes]\nfallback = "last"\n')
    assert gateway.get("/").failure == (502, "connect_refused")
    assert gateway.get("/spare").text == "last"


@pytest.mark.parametrize("second_fault", ["upstream_reset", "upstream_status"])
def test_when_the_fallback_fails_the_client_sees_the_first_failure(gateway, refusing, spare, second_fault):
    spare.behaviour = FAULTS[second_fault]
    gateway.start(proxy_to(refusing, route=FALLS_BACK) + forwarding(spare))
    assert gateway.get("/").failure == (502, "connect_refused")
    assert spare.requests


def test_when_the_fallback_fails_the_first_503_keeps_its_body(gateway, backend, refusing, protocol):
    body = b"busy " * 40_000
    backend.behaviour = answer(503, body, {"Retry-After": "7"})
    gateway.start(proxy_to(backend, route=FALLS_BACK) + forwarding(refusing))
    response = gateway.connect(protocol).get("/")
    assert (response.status, response.headers["retry-after"], response.body) == (503, "7", body)


def test_the_discarded_503_does_not_answer_a_later_request(gateway, backend):
    backend.behaviour = answer(503, b"busy " * 40_000)
    gateway.start(proxy_to(backend, route=FALLS_BACK) + CANNED)
    client = gateway.http1()
    assert client.get("/").text == "spare"
    backend.recover()
    assert client.get("/").text == "backend"


def test_a_fallbacks_response_says_what_failed(gateway, refusing, spare):
    gateway.start(proxy_to(refusing, route=FALLS_BACK) + forwarding(spare))
    response = gateway.get("/")
    assert response.text == "spare"
    assert "error=connection_refused" in response.headers["proxy-status"]


@pytest.mark.parametrize("kind", ["canned", "forwarding"])
@pytest.mark.parametrize("cause, error", [
    ("upstream_status", "http_protocol_error"), ("upstream_protocol", "http_protocol_error"),
    ("upstream_reset", "connection_terminated")])
def test_a_fallbacks_proxy_status_ends_with_the_cause(gateway, backend, spare, kind, cause, error):
    backend.behaviour = FAULTS[cause]
    gateway.start(proxy_to(backend, route=FALLS_BACK) + (CANNED if kind == "canned" else forwarding(spare)))
    response = gateway.get("/")
    assert response.text == "spare"
    assert response.headers["proxy-status"].endswith(f'; error={error}; details="{cause}"')


@pytest.mark.parametrize("method, status", [("POST", 200), ("PUT", 503)])
def test_retry_methods_decide_what_is_forwarded_again(gateway, backend, spare, method, status):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route=FALLS_BACK + 'retry.methods = ["POST"]') + forwarding(spare))
    assert gateway.request(method, "/", body=b"data").status == status


def test_a_chain_may_be_eight_deep_and_no_deeper(gateway, refusing):
    def chain(depth):
        links = (forwarding(refusing, f'fallback = "link-{number + 1}"', name=f"link-{number}")
                 for number in range(1, depth))
        return proxy_to(refusing, route='fallback = "link-1"') + "".join(links) + responder(f"link-{depth}")

    gateway.start(chain(8))
    assert gateway.get("/").text == "link-8"
    assert not gateway.try_reload(chain(9))
