"""`attempt_timeout` ends one attempt, so that another may still serve."""

from collections import Counter

import pytest

from support.clients.traffic import answers, eject
from support.configs import proxy_to, responder
from support.servers.backend import stay_silent
from support.waiting import Stopwatch, let_time_pass

TIMED_OUT = (504, "attempt_timeout")


def within(duration):
    return f'retry.attempt_timeout = "{duration}"\n'


def test_a_silent_attempt_is_given_up_and_retried(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config(route=within("700ms")))
    exchange = gateway.connect(protocol).begin("PUT", "/", body=b"data")
    first, second = stream_backend.next_call(), stream_backend.next_call()
    second.respond(200, second.read_body())
    response = exchange.read_response()
    assert response.body == b"data"
    assert first.is_cancelled()
    assert gateway.access.record_of(response)["attempts"][0]["cause"] == "attempt_timeout"


def test_each_attempt_has_the_whole_time_and_the_last_gives_504(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("200ms")))
    stopwatch = Stopwatch()
    response = gateway.get("/")
    assert response.failure == TIMED_OUT
    assert stopwatch.seconds > 0.5
    assert "proxy-status" in response.headers
    record = gateway.access.record_of(response)
    assert [part["cause"] for part in (record, *record["attempts"])] == ["attempt_timeout"] * 4
    gateway.events.wait_for("attempt_timeout", scripted.address, response.trace_id)


def test_a_post_that_timed_out_is_not_sent_again(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("500ms")))
    exchange = gateway.http1().begin("POST", "/", body=b"data")
    scripted.accept_request()
    assert exchange.read_response().failure == TIMED_OUT
    assert not scripted.has_waiting_connection()


def test_a_post_that_timed_out_while_connecting_is_retried(gateway, backend, unreachable):
    gateway.start(proxy_to(unreachable, backend, service=eject("after = 1") + 'connect_timeout = "1m"',
                           route=within("700ms")))
    assert [gateway.request("POST", "/", body=b"data").status for _ in range(2)] == [200, 200]
    gateway.events.wait_for("timeout", unreachable.address)


def test_a_shorter_deadline_wins_and_no_retry_follows(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("4s") + 'response_timeout = "500ms"'))
    exchange = gateway.http1().begin("GET", "/")
    scripted.accept_request()
    assert exchange.read_response().failure == (504, "response_timeout")
    assert not scripted.has_waiting_connection()


def test_the_deadline_ends_a_later_attempt(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("400ms") + 'retry.attempts = 10\nresponse_timeout = "1s"'))
    response = gateway.get("/")
    assert response.failure == (504, "response_timeout")
    assert len(gateway.access.record_of(response)["attempts"]) <= 3


def test_it_runs_when_the_deadline_is_off(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("100ms") + "response_timeout = false"))
    assert gateway.get("/").failure == TIMED_OUT


def test_it_stands_still_while_the_client_is_slow_and_then_runs(gateway, backend, protocol):
    backend.behaviour = stay_silent
    gateway.start(proxy_to(backend, route=within("500ms")))
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    exchange.send(b"slow")
    let_time_pass(0.9)
    exchange.finish()
    assert exchange.read_response().failure == TIMED_OUT
    backend.wait_for_requests(1)
    assert backend.last_request.body == b"slow"


def test_it_ends_with_the_responses_head(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("700ms")))
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    let_time_pass(1)
    peer.send_chunk(b"late")
    peer.end_chunks()
    assert exchange.read_response().text == "late"


@pytest.mark.parametrize("faults, tries", [('["timeout"]', 1), ('["connect", "reset"]', 2)])
def test_it_ejects_as_a_timeout(gateway, new_backend, faults, tries):
    gateway.start(proxy_to(new_backend("silent", stay_silent), new_backend("good"),
                           service=eject("after = 1", f"on = {faults}"),
                           route=within("700ms") + "retry.attempts = 1"))
    assert Counter(answers(gateway, 4)) == {"attempt_timeout": tries, "good": 4 - tries}


def test_it_counts_against_the_breaker_and_falls_back(gateway, scripted):
    gateway.start(proxy_to(scripted, route=within("50ms") + """
        breaker = { min_requests = 2, window = "1m", open_for = "5m" }
        fallback = "spare"
    """) + responder("spare"))
    assert answers(gateway, 3) == ["spare"] * 3
    assert [record["cause"] for record in gateway.access.wait_for_many(3)] == [
        "attempt_timeout", "attempt_timeout", "breaker_open"]
