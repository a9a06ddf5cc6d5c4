"""What gatehouse sends over OTLP/HTTP is what OpenTelemetry's own schema reads."""

import base64
import time

import pytest

from interop.harness.otlp_schema import decode, install_schema
from support.configs import HELLO, proxy_to
from support.servers.backend import answer
from support.servers.collector import export_to, payload_of

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture(scope="module", autouse=True)
def schema():
    install_schema()


@pytest.fixture
def otlp(collector, admin):
    collector.behaviour = answer(200)
    return export_to(collector.url, "otlp") + admin.table + '[gateway]\nname = "edge"\n'


def attributes(holder):
    """Keeps the types apart, although protobuf's JSON writes an integer as a string."""
    found = {each["key"]: int(each["value"]["int_value"]) if "int_value" in each["value"]
             else each["value"]["string_value"] for each in holder["attributes"]}
    assert len(found) == len(holder["attributes"])
    return found


def hex_of(span, key):
    return base64.b64decode(span.get(key, "")).hex()


def exported(collector, admin, count):
    """The spans, in the order of their starts."""
    admin.wait_for(count, "spans_exported_total")
    spans = []
    for request in collector.requests:
        for group in decode(payload_of(request))["resource_spans"]:
            assert attributes(group["resource"])["service.name"] == "edge"
            spans += [span for scope in group["scope_spans"] for span in scope["spans"]]
    assert len(spans) == count
    return sorted(spans, key=lambda span: ("CLIENT" in span["kind"], int(span["start_time_unix_nano"])))


def test_a_retried_request_has_its_parents_times_and_attributes(gateway, admin, collector, backend, otlp):
    backend.behaviour = lambda peer, request: peer.respond(503 if len(backend.requests) == 1 else 200)
    gateway.start(proxy_to(backend, route="retry.statuses = [503]") + otlp)
    before = time.time()
    gateway.get("/orders/7?token=secret", {"traceparent": f"00-{TRACE}-{SPAN}-01"})
    spans = server, failed, retried = exported(collector, admin, 3)

    assert [span["kind"] for span in spans] == ["SPAN_KIND_SERVER", "SPAN_KIND_CLIENT", "SPAN_KIND_CLIENT"]
    assert {hex_of(span, "trace_id") for span in spans} == {TRACE}
    assert [hex_of(span, "parent_span_id") for span in spans] == [SPAN, *[hex_of(server, "span_id")] * 2]
    assert [request.headers["traceparent"].split("-")[2] for request in backend.requests] == [
        hex_of(failed, "span_id"), hex_of(retried, "span_id")]
    for span in spans:
        start, end = (int(span[f"{edge}_time_unix_nano"]) / 1e9 for edge in ("start", "end"))
        assert before - 1 < start <= end < time.time()
    assert [span.get("status", {}).get("code") for span in spans] == [None, "STATUS_CODE_ERROR", None]

    assert server["name"].startswith("GET ") and "secret" not in str(spans)
    assert {"http.request.method": "GET", "url.path": "/orders/7", "url.scheme": "http",
            "http.response.status_code": 200}.items() <= attributes(server).items()
    assert {"http.request.method": "GET", "server.address": "127.0.0.1", "server.port": backend.port.number,
            "http.request.resend_count": 1}.items() <= attributes(retried).items()
    assert attributes(failed)["http.response.status_code"] == 503


def test_a_failure_is_an_error_with_its_cause(gateway, admin, collector, refusing, otlp):
    gateway.start(proxy_to(refusing, route="retry.attempts = 1") + otlp)
    gateway.get("/")
    spans = exported(collector, admin, 2)
    assert "parent_span_id" not in spans[0]
    assert {(span["status"]["code"], attributes(span)["error.type"]) for span in spans} == {
        ("STATUS_CODE_ERROR", "connect_refused")}


def test_a_batch_with_long_values_and_bytes_that_are_not_text_is_read(gateway, admin, collector, otlp):
    gateway.start(HELLO + otlp)
    client = gateway.http1()
    # These sizes cross the points where a length needs another byte.
    traces = [client.get("/hello/" + "x" * size).trace_id for size in [*range(200), 16_000, 17_000]]
    odd = b"GET /hello HTTP/1.1\r\nHost: localhost\r\nUser-Agent: \xfe\xed\xa0\x80\r\n\r\n"
    traces.append(client.request_raw(odd).trace_id)
    assert {hex_of(span, "trace_id") for span in exported(collector, admin, len(traces))} == set(traces)
