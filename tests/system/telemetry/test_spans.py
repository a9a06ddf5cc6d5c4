"""Which spans a request gives and what is in them, as Zipkin's JSON shows it."""

import json
import re
import time

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import assert_share
from support.configs import HELLO, proxy_to, responder
from support.servers.backend import answer

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SAMPLED = {"traceparent": f"00-{TRACE}-{SPAN}-01"}


def parent_at(request):
    return request.headers["traceparent"].split("-")[2]


def is_sampled(request):
    flag = request.headers["traceparent"][-1]
    assert request.headers.get("x-b3-flags") or request.headers.get("x-b3-sampled") == flag
    return flag == "1"


def test_a_request_has_a_server_span_and_its_attempt_a_client_span(gateway, collector, backend, protocol):
    gateway.start(proxy_to(backend) + collector.table() + '[gateway]\nname = "edge"\n')
    before = time.time()
    response = gateway.connect(protocol).get("/orders/7?token=secret", {"User-Agent": "tester"})
    server, [client] = collector.trace(response.trace_id)
    assert "parentId" not in server and client["parentId"] == server["id"] != client["id"]
    assert parent_at(backend.last_request) == backend.last_request.headers["x-b3-spanid"] == client["id"]
    assert gateway.access.record_of(response)["span_id"] == server["id"]

    for span in (server, client):
        assert re.fullmatch("[0-9a-f]{16}", span["id"]) and span["localEndpoint"]["serviceName"] == "edge"
        assert span["name"].upper().startswith("GET") and "/orders/7" not in span["name"]
        assert isinstance(span["timestamp"] + span["duration"], int) and span["duration"] > 0
        assert before - 1 < span["timestamp"] / 1e6 < time.time()
        tags = span["tags"]
        assert all(isinstance(value, str) for value in tags.values()) and "error" not in tags
        assert (tags["http.request.method"], tags["http.response.status_code"]) == ("GET", "200")
    assert server["timestamp"] <= client["timestamp"] and client["duration"] <= server["duration"]
    scheme, version = ("https", "2") if protocol == "http2" else ("http", "1.1")
    assert {"url.path": "/orders/7", "url.scheme": scheme, "gatehouse.route": "all",
            "client.address": "127.0.0.1"}.items() <= server["tags"].items()
    assert server["tags"]["network.protocol.version"] == version
    assert {"server.address": "127.0.0.1",
            "server.port": str(backend.port.number)}.items() <= client["tags"].items()
    assert "secret" not in json.dumps([server, client])


def test_a_server_span_has_its_routes_pattern(gateway, collector):
    gateway.start(responder("users", 'path = "/users/{id}"') + collector.table())
    server, _ = collector.trace(gateway.get("/users/7").trace_id, attempts=0)
    assert server["tags"].get("http.route") == "/users/{id}"


@pytest.mark.parametrize("headers", [SAMPLED, {"b3": f"{TRACE}-{SPAN}-1"},
                                     {"X-B3-TraceId": TRACE, "X-B3-SpanId": SPAN, "X-B3-Flags": "1"}],
                         ids=["w3c", "b3", "b3 debug"])
def test_a_callers_span_is_the_parent_and_its_decision_holds(gateway, collector, backend, headers):
    gateway.start(proxy_to(backend) + collector.table("sample_percent = 0"))
    gateway.get("/", headers)
    server, _ = collector.trace(TRACE)
    assert server["parentId"] == SPAN != server["id"] and is_sampled(backend.last_request)


def test_a_caller_that_does_not_sample_gets_no_spans(gateway, collector, backend):
    gateway.start(proxy_to(backend) + collector.table())
    for headers in ({"traceparent": f"00-{TRACE}-{SPAN}-00"}, {"b3": f"{TRACE}-{SPAN}-0"}, {"b3": "0"}):
        gateway.get("/", headers)
        assert not is_sampled(backend.last_request)
    last = gateway.get("/").trace_id
    collector.trace(last)
    assert {span["traceId"] for span in collector.spans()} == {last}


@pytest.mark.parametrize("keys, share", [("", 0.1), ("sample_percent = 50", 0.5)], ids=["default", "half"])
def test_a_share_is_sampled_and_the_backends_are_told_which(gateway, collector, backend, keys, share):
    gateway.start(proxy_to(backend) + f'[tracing]\nexport.zipkin = "{collector.url}/spans"\n{keys}\n')
    client = gateway.http1()
    traces = [client.get("/").trace_id for _ in range(400)]
    decisions = [is_sampled(request) for request in backend.requests]
    assert_share([str(decision) for decision in decisions], "True", share)
    client.get("/", SAMPLED)
    collector.trace(TRACE)
    assert {span["traceId"] for span in collector.spans()} - {TRACE} == {
        trace for trace, decision in zip(traces, decisions) if decision}


@pytest.mark.parametrize("table, decision", [("", None), ("[tracing]\nsample_percent = 100\n", "1"),
                                             ("[tracing]\nsample_percent = 0\n", "0")],
                         ids=["none", "100", "0"])
def test_without_export_only_sample_percent_decides(gateway, backend, table, decision):
    gateway.start(proxy_to(backend) + table)
    gateway.get("/")
    assert backend.last_request.headers.get("x-b3-sampled") == decision


def test_each_attempt_is_a_span_and_the_parent_of_its_backends(gateway, collector, backend):
    backend.behaviour = lambda peer, request: peer.respond(503 if len(backend.requests) < 3 else 200)
    gateway.start(proxy_to(backend, route="retry.statuses = [503]") + collector.table())
    server, clients = collector.trace(gateway.get("/").trace_id, attempts=3)
    assert [span["id"] for span in clients] == [parent_at(request) for request in backend.requests]
    assert len({span["id"] for span in clients}) == 3
    assert {span["parentId"] for span in clients} == {server["id"]}
    assert [(tags["http.response.status_code"], tags.get("http.request.resend_count"), "error" in tags)
            for tags in (span["tags"] for span in clients)] == [
        ("503", None, True), ("503", "1", True), ("200", "2", False)]
    assert "error" not in server["tags"]


def test_a_failure_is_an_error_with_its_cause(gateway, collector, refusing):
    gateway.start(proxy_to(refusing, route="retry.attempts = 1") + collector.table())
    server, [client] = collector.trace(gateway.get("/").trace_id)
    for span in (server, client):
        assert "error" in span["tags"] and span["tags"]["error.type"] == "connect_refused"
    assert server["tags"]["http.response.status_code"] == "502"
    assert "http.response.status_code" not in client["tags"]


def test_a_fallbacks_attempt_is_under_the_same_server_span(gateway, collector, new_backend):
    sick, spare = new_backend("sick", answer(503)), new_backend("spare")
    gateway.start(proxy_to(sick, route='fallback = "spare"') + f'[routes.spare]\nurl = "{spare.url}"\n'
                  + collector.table())
    server, clients = collector.trace(gateway.get("/").trace_id, attempts=2)
    assert [(span["id"], span["parentId"]) for span in clients] == [
        (parent_at(each.last_request), server["id"]) for each in (sick, spare)]


def test_what_the_gateway_answers_itself_has_only_a_server_span(gateway, collector):
    gateway.start(HELLO + collector.table())
    for response in [gateway.get("/hello"), gateway.get("/nowhere")]:
        server, _ = collector.trace(response.trace_id, attempts=0)
        assert server["tags"]["http.response.status_code"] == str(response.status)
        assert "error" not in server["tags"]


def test_a_request_whose_client_left_still_has_its_server_span(gateway, collector, backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend) + collector.table())
    holder.take(gateway.http1().begin("GET", "/held", SAMPLED)).exchange.cancel()
    collector.wait_for_spans(1, traceId=TRACE, kind="SERVER")


def test_bytes_that_are_not_text_leave_the_batch_readable(gateway, collector):
    gateway.start(responder("all", 'path = "/**"') + collector.table())
    response = gateway.http1().request_raw(
        b'GET /"%ff HTTP/1.1\r\nHost: localhost\r\nUser-Agent: "\\\t\xfe\r\n\r\n')
    server, _ = collector.trace(response.trace_id, attempts=0)
    assert server["tags"]["url.path"] == '/"%ff'
