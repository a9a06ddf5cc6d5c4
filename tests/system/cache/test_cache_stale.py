"""The last good answer stands in for a service that fails."""

import pytest

from support.clients.held_requests import enqueue
from support.configs import responder
from support.servers.backend import answer, reset_connection, send_raw, stay_silent
from support.servers.cached_site import CACHED, EXPIRED, FRESH, CachedSite, cache_before, outcomes, texts
from support.waiting import let_time_pass, wait_until

STALE = 'stale_if_error = "1h"'
UNGUARDED = "breaker = false\nretry.attempts = 1\n"


@pytest.fixture
def site(backend):
    return CachedSite(backend)


def survives(gateway, site, headers):
    path = site.add(headers)
    gateway.get(path)
    site.put(path, {}, 503)
    return gateway.get(path).status == 200


def expired(directives):
    """For 100 seconds."""
    return {**EXPIRED, "Cache-Control": f"max-age=600, {directives}"}


def test_each_kind_of_failure_gets_the_last_good_answer(gateway, backend, site, protocol):
    gateway.start(cache_before(site, STALE, route=UNGUARDED + 'response_timeout = "700ms"',
                               service="eject = false"))
    client, path = gateway.connect(protocol), site.add(EXPIRED)
    assert [client.get(path).text for _ in range(2)] == ["1", "2"]
    responses = []
    for fault in (*(answer(status, b"sorry", FRESH) for status in (500, 502, 503, 504)), reset_connection,
                  send_raw(b"garbage\r\n\r\n"), stay_silent):
        site.pages[path] = fault
        responses.append(client.get(path))
    backend.stop()
    responses.append(client.get(path))
    backend.start()
    assert [(response.status, response.text) for response in responses] == [(200, "2")] * 8
    assert outcomes(gateway, *responses) == ["stale"] * 8
    assert int(responses[-1].headers["age"]) >= 700
    assert gateway.access.record_of(responses[-1])["cause"] == "connect_refused"

    site.put(path, FRESH, body=b"recovered")
    assert client.get(path).text == "recovered"


def test_other_statuses_and_writes_get_the_backends_answer(gateway, site):
    gateway.start(cache_before(site, STALE, route=UNGUARDED))
    for method, status in (("GET", 403), ("GET", 404), ("GET", 429), ("GET", 501), ("POST", 503)):
        path = site.add(EXPIRED)
        gateway.get(path)
        site.put(path, {}, status)
        assert gateway.request(method, path).status == status


def test_the_backends_directives_replace_the_setting_or_rule_it_out(gateway, site):
    gateway.start(cache_before(site, STALE, route=UNGUARDED))
    kept = [EXPIRED, expired("stale-if-error=200"), {**expired("stale-if-error=9000"), "Age": "8000"}]
    lost = [{**EXPIRED, "Age": "4300"}, *map(expired, (
        "stale-if-error=50", "stale-if-error=0", "must-revalidate", "proxy-revalidate", "no-cache",
        "s-maxage=600", "stale-if-error=200, must-revalidate"))]
    assert [headers for headers in kept + lost if survives(gateway, site, headers)] == kept


def test_without_the_setting_only_the_backend_allows_it(gateway, site):
    gateway.start(cache_before(site, route=UNGUARDED))
    assert not survives(gateway, site, {**EXPIRED, "ETag": '"1"'})
    assert survives(gateway, site, expired("stale-if-error=200"))


def test_an_open_breaker_gets_the_answer_that_a_ttl_of_zero_kept(gateway, site):
    gateway.start(cache_before(site, STALE, 'ttl = "0s"',
                               route='breaker = { min_requests = 4, open_for = "5m" }'))
    path = site.add({})
    assert texts(gateway, path, {}, {}) == "1 2"
    site.put(path, {}, 503)
    responses = [gateway.get(path) for _ in range(6)]
    assert [response.text for response in responses] == ["2"] * 6 and site.calls[path] == 4
    record = gateway.access.record_of(responses[-1])
    assert (record["cache"], record["cause"]) == ("stale", "breaker_open")
    assert gateway.get("/unknown").failure == (503, "breaker_open")


def test_hits_neither_need_nor_close_an_open_breaker(gateway, site):
    gateway.start(cache_before(site, route='breaker = { min_requests = 2, open_for = "5m" }'))
    assert texts(gateway, "/", *[{}] * 5) == "1 1 1 1 1"
    assert gateway.get(site.add({}, 503)).status == 503
    assert gateway.get("/").text == "1"
    assert gateway.get("/unknown").failure == (503, "breaker_open")


@pytest.mark.parametrize("forwards", [False, True], ids=["respond", "url"])
def test_it_comes_before_the_fallback_whose_answers_are_not_stored(gateway, site, new_backend, forwards):
    spare = new_backend("spare", answer(200, b"spare", FRESH))
    gateway.start(cache_before(site, STALE, 'ttl = "10m"', route=UNGUARDED + 'fallback = "spare"')
                  + (f'[routes.spare]\nurl = "{spare.url}"\n' if forwards else responder("spare")))
    known, unknown = site.add(EXPIRED), site.add({}, 503)
    gateway.get(known)
    site.put(known, {}, 503)
    assert [gateway.get(path).text for path in (known, unknown)] == ["1", "spare"]
    site.put(unknown, FRESH, body=b"recovered")
    assert gateway.get(unknown).text == "recovered"


def test_a_fallback_with_the_same_cache_does_not_take_the_routes_place(gateway, site, new_backend):
    spare = new_backend("spare", answer(200, b"spare", FRESH))
    gateway.start(cache_before(site, 'collapse_timeout = "1m"', route=UNGUARDED + 'fallback = "spare"')
                  + f'[routes.spare]\nurl = "{spare.url}"\nupstream_host = "client"\nfilters = ["recent"]\n')
    path = site.add({}, 503)
    assert gateway.get(path).text == "spare"
    site.put(path, FRESH, body=b"recovered")
    assert gateway.get(path).text == "recovered"


def test_requests_that_waited_for_a_failed_call_get_it_too(gateway, site):
    gateway.start(cache_before(site, STALE, 'collapse_timeout = "1m"', route=UNGUARDED))
    path, held = site.add({"Cache-Control": "max-age=1"}), []
    gateway.get(path)
    let_time_pass(1.1)
    site.pages[path] = lambda peer, request: held.append(peer)
    exchanges = [enqueue(gateway, path, "http1") for _ in range(4)]
    wait_until(lambda: held, "the call")
    site.put(path, {}, 503)
    held[0].respond(503)
    assert [exchange.read_response().text for exchange in exchanges] == ["1"] * 4


@pytest.mark.parametrize("fallback", ["", 'fallback = "spare"\n' + responder("spare")], ids=["none", "spare"])
def test_a_request_that_waits_past_its_idle_timeout_fails_like_a_call(gateway, site, fallback):
    patient = f'[routes.patient]\npath = "/**"\nwhen."header:x-patient" = true\nservice = "app"\n{CACHED}'
    gateway.start(patient + cache_before(site, STALE, 'collapse_timeout = "1m"',
                                         route=f'{UNGUARDED}idle_timeout = "500ms"\n{fallback}'))
    known, unknown, held = site.add({"Cache-Control": "max-age=1"}), site.add(FRESH), []
    gateway.get(known)
    let_time_pass(1.1)
    for path in (known, unknown):
        site.pages[path] = lambda peer, request: held.append(peer)
        enqueue(gateway, path, headers={"x-patient": "1"})
    wait_until(lambda: len(held) == 2, "the leaders' calls")
    exchanges = [gateway.http1().begin("GET", path) for path in (known, unknown)]
    stale, other = (exchange.read_response() for exchange in exchanges)
    assert stale.text == "1" and len(held) == 2
    assert other.text == "spare" if fallback else other.failure == (504, "idle_timeout")
    assert [gateway.access.record_of(each)["cause"] for each in (stale, other)] == ["idle_timeout"] * 2


def test_an_answer_that_was_withdrawn_does_not_come_back(gateway, site):
    gateway.start(cache_before(site, STALE, route=UNGUARDED))
    for method, headers, status in (("DELETE", {}, 204), ("GET", {}, 404),
                                    ("GET", {"Cache-Control": "private"}, 200)):
        path = site.add(EXPIRED)
        gateway.get(path)
        site.put(path, headers, status)
        assert gateway.request(method, path).status == status
        site.put(path, {}, 503)
        assert gateway.get(path).status == 503, (method, status)
