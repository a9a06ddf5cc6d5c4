"""One cause name explains a failure in the response, the access log and the event log."""

import pytest

from support.configs import HELLO, proxy_to
from support.servers.backend import answer, reset_connection, send_raw, stay_silent

NAMED_EDGE = '[gateway]\nname = "edge"\n'

BACKEND_FAULTS = {
    "connect_refused": (None, 502, "connection_refused"),
    "upstream_reset": (reset_connection, 502, "connection_terminated"),
    "upstream_protocol": (send_raw(b"garbage\r\n\r\n"), 502, "http_protocol_error"),
    "response_timeout": (stay_silent, 504, "http_response_timeout"),
}


def test_a_failure_is_a_problem_document(gateway, protocol):
    gateway.start(HELLO + NAMED_EDGE)
    response = gateway.connect(protocol).get("/unrouted")
    problem = response.json()
    assert response.headers["content-type"] == "application/problem+json"
    assert (problem["status"], problem["cause"], problem["trace_id"]) == (404, "no_route", response.trace_id)
    assert problem["title"]
    assert response.headers["proxy-status"].startswith("edge; error=")


@pytest.mark.parametrize("cause", BACKEND_FAULTS)
def test_a_backend_fault_has_one_name_everywhere(gateway, backend, cause):
    behaviour, status, proxy_error = BACKEND_FAULTS[cause]
    if behaviour:
        backend.behaviour = behaviour
    else:
        backend.stop()
    gateway.start(proxy_to(backend, route='response_timeout = "1s"') + NAMED_EDGE)
    response = gateway.get("/?access_token=abc")

    assert response.failure == (status, cause)
    assert response.headers["proxy-status"].split("; ")[:2] == ["edge", f"error={proxy_error}"]
    assert backend.address not in response.text + str(response.headers)

    record = gateway.access.record_of(response)
    assert (record["status"], record["cause"]) == (status, cause)
    assert {(each["server"], each["cause"]) for each in record["attempts"]} == {(backend.address, cause)}

    event = gateway.events.wait_for(cause, backend.address)
    assert (event.level, event.trace_id) == ("WARN", response.trace_id)
    assert "access_token=abc" not in gateway.events.text() + gateway.access.text()


def test_each_failed_attempt_is_logged_even_when_a_retry_succeeds(gateway, backend, refusing):
    gateway.start(proxy_to(refusing, backend))
    responses = [gateway.get("/") for _ in range(2)]
    trace_id = gateway.events.wait_for("connect_refused", refusing.address).trace_id
    assert trace_id in [response.trace_id for response in responses]

    record = gateway.access.wait_for(trace_id=trace_id)
    failed = record["attempts"][0]
    assert (record["status"], record["server"]) == (200, backend.address)
    assert (failed["server"], failed["cause"]) == (refusing.address, "connect_refused")
    assert failed["duration_ms"] >= 0


def test_a_backends_own_failure_passes_unchanged_and_is_logged(gateway, backend):
    backend.behaviour = answer(503, b"busy", {"Retry-After": "7"})
    gateway.start(proxy_to(backend))
    response = gateway.get("/")
    assert (response.status, response.text, response.headers["retry-after"]) == (503, "busy", "7")
    assert gateway.access.record_of(response)["cause"] == "upstream_status"


def test_a_failure_leaves_the_client_its_connection(gateway, refusing, protocol):
    gateway.start(proxy_to(refusing) + HELLO)
    client = gateway.connect(protocol)
    assert [client.get(target).status for target in ("/", "/hello")] == [502, 200]
