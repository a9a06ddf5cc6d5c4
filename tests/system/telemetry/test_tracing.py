"""Trace context is read, made and passed on in the W3C and B3 forms."""

import re

import pytest

from support.configs import HELLO, proxy_to
from support.servers.backend import answer

TRACE, SHORT_TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "a3ce929d0e0e4736", "00f067aa0ba902b7"
OTHER_TRACE = "1" * 32
TRACEPARENT = f"00-{TRACE}-{SPAN}-01"
B3_FIELDS = {"X-B3-TraceId": TRACE, "X-B3-SpanId": SPAN}

CALLERS = {
    "w3c": {"traceparent": TRACEPARENT},
    "w3c of a later version": {"traceparent": f"cc-{TRACE}-{SPAN}-01-future"},
    "b3 fields": B3_FIELDS,
    "b3 single": {"b3": f"{TRACE}-{SPAN}"},
    "b3 single with a parent": {"b3": f"{TRACE}-{SPAN}-1-{'2' * 16}"},
    "b3 single beats the fields": {"X-B3-TraceId": OTHER_TRACE, "X-B3-SpanId": SPAN, "b3": f"{TRACE}-{SPAN}"},
    "b3 fields beside a broken single": {**B3_FIELDS, "b3": "broken"},
    "b3 beside a broken w3c": {**B3_FIELDS, "traceparent": "broken"},
}

INVALID = {
    "version ff": {"traceparent": f"ff-{TRACE}-{SPAN}-01"},
    "upper case": {"traceparent": TRACEPARENT.upper()},
    "zero trace": {"traceparent": f"00-{'0' * 32}-{SPAN}-01"},
    "zero parent": {"traceparent": f"00-{TRACE}-{'0' * 16}-01"},
    "too long for version 00": {"traceparent": TRACEPARENT + "-more"},
    "repeated": [("traceparent", TRACEPARENT), ("traceparent", f"00-{OTHER_TRACE}-{SPAN}-01")],
    "b3 that is not hexadecimal": {"X-B3-TraceId": "z" * 32, "X-B3-SpanId": SPAN},
    "b3 without a span": {"b3": TRACE},
}


@pytest.fixture
def relay(gateway, backend):
    """Starts the gateway, sends one request, and returns the response and the fields at the backend."""
    def run(headers=(), config=""):
        gateway.start(proxy_to(backend) + config)
        return gateway.get("/", headers), backend.last_request.headers

    return run


def test_a_new_trace_is_the_same_in_both_forms_the_response_and_the_log(gateway, relay):
    response, seen = relay()
    record = gateway.access.record_of(response)
    assert re.fullmatch("[0-9a-f]{32}", response.trace_id)
    assert seen["traceparent"] == f"00-{response.trace_id}-{record['span_id']}-01"
    assert (seen["x-b3-traceid"], seen["x-b3-spanid"]) == (response.trace_id, record["span_id"])
    assert not {"x-b3-sampled", "x-b3-parentspanid", "b3", "tracestate"} & set(seen.names())


def test_each_request_on_a_connection_has_its_own_trace(gateway, protocol):
    gateway.start(HELLO)
    client = gateway.connect(protocol)
    assert client.get("/hello", {"traceparent": TRACEPARENT}).trace_id == TRACE
    assert len({client.get("/hello").trace_id for _ in range(20)} - {TRACE}) == 20


@pytest.mark.parametrize("headers", CALLERS.values(), ids=CALLERS)
def test_the_callers_trace_is_continued_with_a_new_span(relay, headers):
    response, seen = relay(headers)
    span = seen["x-b3-spanid"]
    assert response.trace_id == seen["x-b3-traceid"] == TRACE
    assert seen["traceparent"] == f"00-{TRACE}-{span}-01"
    assert span != SPAN


@pytest.mark.parametrize("headers", INVALID.values(), ids=INVALID)
def test_an_invalid_context_starts_a_new_trace(relay, headers):
    response, seen = relay(headers)
    assert response.trace_id not in (TRACE, OTHER_TRACE, "0" * 32)
    assert seen["traceparent"].split("-")[1] == seen["x-b3-traceid"] == response.trace_id


def test_forms_that_disagree_leave_as_one_trace(relay):
    response, seen = relay({"traceparent": TRACEPARENT, "b3": f"{OTHER_TRACE}-{SPAN}-1"})
    assert seen["traceparent"].split("-")[1] == seen["b3"].split("-")[0] == response.trace_id
    assert seen["x-b3-traceid"] == response.trace_id


def test_a_64_bit_id_is_padded_only_in_traceparent(gateway, relay):
    _, seen = relay({"X-B3-TraceId": SHORT_TRACE, "X-B3-SpanId": SPAN})
    assert seen["x-b3-traceid"] == gateway.access.wait_for(status=200)["trace_id"] == SHORT_TRACE
    assert seen["traceparent"].split("-")[1] == "0" * 16 + SHORT_TRACE


def test_a_caller_that_sent_b3_single_has_it_renewed(relay):
    _, seen = relay({"b3": f"{TRACE}-{SPAN}-1"})
    assert seen["b3"].split("-")[:3] == [TRACE, seen["x-b3-spanid"], "1"]


@pytest.mark.parametrize("headers, flags, sampled, debug", [
    ({"traceparent": f"00-{TRACE}-{SPAN}-00"}, "00", "0", None),
    ({"traceparent": f"00-{TRACE}-{SPAN}-f1"}, "01", "1", None),
    ({**B3_FIELDS, "X-B3-Sampled": "0"}, "00", "0", None),
    ({**B3_FIELDS, "X-B3-Sampled": "true"}, "01", "1", None),
    ({**B3_FIELDS, "X-B3-Flags": "1"}, "01", None, "1"),
    (B3_FIELDS, "01", None, None),
    ({"b3": "0"}, "00", "0", None),
], ids=["w3c no", "w3c unknown bits", "b3 no", "b3 true", "b3 debug", "b3 undecided", "decision alone"])
def test_the_sampling_decision_is_passed_on(relay, headers, flags, sampled, debug):
    _, seen = relay(headers)
    assert seen["traceparent"][-2:] == flags
    assert (seen.get("x-b3-sampled"), seen.get("x-b3-flags")) == (sampled, debug)


def test_tracestate_travels_with_its_traceparent(relay):
    _, seen = relay([("traceparent", TRACEPARENT), ("tracestate", "a=1"), ("tracestate", "b=2")])
    assert ",".join(seen.all("tracestate")).replace(" ", "") == "a=1,b=2"


def test_tracestate_is_dropped_with_an_invalid_traceparent(relay):
    _, seen = relay({"traceparent": "broken", "tracestate": "a=1"})
    assert "tracestate" not in seen


@pytest.mark.parametrize("form, field", [("w3c", "traceparent"), ("b3", "x-b3-traceid"), ("b3-single", "b3")])
def test_propagate_chooses_the_forms_that_are_sent(relay, form, field):
    response, seen = relay(config=f'[tracing]\npropagate = ["{form}"]\n')
    assert {"traceparent", "x-b3-traceid", "b3"} & set(seen.names()) == {field}
    assert response.trace_id in seen[field]


def test_the_response_header_can_be_renamed(relay):
    response, seen = relay(config='[tracing]\nresponse_header = "x-request-id"\n')
    assert response.headers["x-request-id"] == seen["x-b3-traceid"]
    assert "x-trace-id" not in response.headers


def test_the_response_has_one_trace_id_even_if_the_backend_sends_its_own(backend, relay):
    backend.behaviour = answer(headers={"X-Trace-Id": "the backend's"})
    response, seen = relay()
    assert response.headers.all("x-trace-id") == [seen["x-b3-traceid"]]


def test_trust_can_be_limited_to_trusted_proxies(gateway, backend):
    gateway.start(proxy_to(backend) + """
        [gateway]
        trusted_proxies = ["127.0.0.2/32"]
        [tracing]
        trust = "trusted_proxies"
    """)
    context = {"traceparent": f"00-{TRACE}-{SPAN}-00", "tracestate": "a=1", "b3": f"{TRACE}-{SPAN}-0"}
    assert gateway.http1(source="127.0.0.2").get("/", context).trace_id == TRACE

    assert gateway.get("/", context).trace_id != TRACE
    seen = backend.last_request.headers
    assert TRACE not in str(seen)
    assert (seen["traceparent"][-2:], seen.get("tracestate")) == ("01", None)


def test_interleaved_requests_log_under_their_own_traces(gateway, scripted):
    gateway.start(proxy_to(scripted, route="retry.attempts = 1"))
    client = gateway.http2()
    first, first_peer = client.begin("GET", "/"), scripted.accept_request()
    second, second_peer = client.begin("GET", "/"), scripted.accept_request()
    first_peer.reset()
    second_peer.send(b"garbage\r\n\r\n")
    assert gateway.events.wait_for("upstream_reset").trace_id == first.read_response().trace_id
    assert gateway.events.wait_for("upstream_protocol").trace_id == second.read_response().trace_id
