"""Active health checks over HTTP take a server out, and bring it back."""

import contextlib

import pytest

from support.certificates import server_context
from support.clients.traffic import NO_RETRY_OR_BREAKER, answers, wait_until_served_by
from support.configs import HELLO, proxy_to
from support.protocol.messages import Truncated
from support.server_lists import ServerFile, proxy_to_source
from support.servers.backend import answer, reset_connection, send_raw, stay_silent
from support.servers.health_endpoint import HealthEndpoint, health
from support.waiting import Stopwatch

TWO_WORKERS = "[gateway]\nworkers = 2\n"
BOTH, OUT = {"checked", "steady"}, {"steady"}
FAILURES = {
    "redirect": answer(302, headers={"Location": "/"}),
    "404": answer(404),
    "503": answer(503),
    "reset": reset_connection,
    "garbage": send_raw(b"garbage\r\n\r\n"),
}


@pytest.fixture
def checked(new_backend):
    return HealthEndpoint(new_backend("checked"))


@pytest.fixture
def steady(new_backend):
    return HealthEndpoint(new_backend("steady"))


def in_use(gateway):
    """Asks on two connections, so on both workers if there are two."""
    return {*answers(gateway, 4), *answers(gateway, 4)}


def test_there_are_no_checks_by_default(gateway, backend):
    gateway.start(proxy_to(backend))
    gateway.get("/")
    assert (backend.targets, backend.connection_count) == (["/"], 1)


def test_each_check_asks_for_the_path_on_a_new_connection(gateway, checked):
    gateway.start(proxy_to(checked, service='health = { path = "/health/ready?deep=1", interval = "20ms" }'))
    assert gateway.get("/").text == "checked"
    checked.wait_for_more_checks(4)
    checks = checked.checks[:4]
    assert {(check.method, check.target, check.headers["host"]) for check in checks} == {
        ("GET", "/health/ready?deep=1", checked.address)}
    assert len({check.connection for check in checks}) == 4
    assert [record["path"] for record in gateway.access.wait_for_many(1)] == ["/"]


@pytest.mark.parametrize("verdict", [answer(204), answer(299), answer(200, bytes(200_000))],
                         ids=["204", "299", "large body"])
def test_any_2xx_passes(gateway, checked, steady, verdict):
    checked.verdict = verdict
    gateway.start(proxy_to(checked, steady, service=health(interval="1h")))
    assert in_use(gateway) == BOTH


@pytest.mark.parametrize("verdict", FAILURES.values(), ids=FAILURES)
def test_a_server_that_fails_its_first_check_never_gets_a_request(gateway, checked, steady, verdict):
    checked.verdict = verdict
    gateway.start(proxy_to(checked, steady, service=health("fall = 5", interval="1h")))
    assert in_use(gateway) == OUT
    gateway.events.wait_for("is unhealthy", checked.address)


def test_a_check_that_takes_too_long_fails_and_is_given_up(gateway, scripted, steady):
    gateway.start(proxy_to(scripted, steady, service=health(interval="1h", timeout="1s")))
    assert scripted.accept_request().is_dropped()
    gateway.events.wait_for("is unhealthy", scripted.address)
    assert in_use(gateway) == OUT


def test_a_check_that_hangs_holds_up_neither_the_start_nor_other_checks(gateway, checked, steady):
    checked.verdict = stay_silent
    gateway.start(proxy_to(checked, steady, service=health()))
    assert in_use(gateway) == OUT
    steady.wait_for_more_checks(3)


def test_a_server_that_stops_and_starts_is_noticed_without_any_request(gateway, backend, steady):
    gateway.start(proxy_to(backend, steady, service=health(), route=NO_RETRY_OR_BREAKER))
    backend.stop()
    gateway.events.wait_for("is unhealthy", backend.address)
    assert in_use(gateway) == OUT
    backend.start()
    gateway.events.wait_for("is healthy again", backend.address)
    assert in_use(gateway) == {"backend", "steady"}


@pytest.mark.parametrize("keys, fall, rise", [([], 2, 1), (["fall = 3", "rise = 2"], 3, 2),
                                              (["fall = 1", "rise = 4"], 1, 4)])
def test_only_results_in_a_row_count(gateway, checked, steady, keys, fall, rise):
    gateway.start(proxy_to(checked, steady, service=health(*keys)) + TWO_WORKERS)
    checked.pause()
    checked.step(*[503] * (fall - 1), 200, *[503] * (fall - 1))
    assert in_use(gateway) == BOTH
    checked.step(503)
    assert in_use(gateway) == OUT

    checked.step(*[200] * (rise - 1), 503, *[200] * (rise - 1))
    assert in_use(gateway) == OUT
    checked.step(200)
    assert in_use(gateway) == BOTH


def test_each_change_is_logged_once(gateway, checked):
    gateway.start(proxy_to(checked, service=health()))
    checked.pause()
    checked.step(*[503] * 5, *[200] * 5)
    gateway.stop()
    for change in ("is unhealthy", "is healthy again"):
        assert len(gateway.events.matching(change, checked.address)) == 1


@pytest.mark.parametrize("status, then", [(200, BOTH), (503, OUT)])
def test_a_new_server_is_out_until_its_first_check_which_decides_alone(
        gateway, checked, steady, status, then):
    file = ServerFile(gateway, steady)
    gateway.start(proxy_to_source(file.source, health("rise = 3", "fall = 3")))
    checked.verdict = None
    file.write(steady, checked)
    checked.pause()
    assert in_use(gateway) == OUT
    checked.step(status)
    assert in_use(gateway) == then


def test_two_workers_and_two_routes_make_one_check(gateway, checked):
    gateway.start(proxy_to(checked, service=health(interval="1h")) + TWO_WORKERS
                  + '[routes.second]\npath = "/second"\nservice = "app"\n')
    assert in_use(gateway) == {"checked"}
    gateway.stop()
    assert len(checked.checks) == 1


def test_reloads_do_not_multiply_the_checks(gateway, checked):
    gateway.start(proxy_to(checked, service=health(interval="50ms")) + TWO_WORKERS)
    for _ in range(8):
        gateway.reload()
    stopwatch = Stopwatch()
    checked.wait_for_more_checks(16)
    assert stopwatch.seconds > 10 * 0.05


def test_health_and_its_counts_survive_a_reload(gateway, checked, steady):
    gateway.start(proxy_to(checked, steady, service=health("rise = 2")))
    checked.pause()
    checked.step(503)
    gateway.reload()
    assert in_use(gateway) == BOTH
    checked.step(503, 200)
    gateway.reload(proxy_to(checked, steady, service=health("rise = 2") + 'connect_timeout = "9s"') + HELLO)
    assert in_use(gateway) == OUT
    checked.step(200)
    assert in_use(gateway) == BOTH


def test_health_survives_a_change_of_the_list(gateway, checked, steady, new_backend):
    file = ServerFile(gateway, checked, steady)
    gateway.start(proxy_to_source(file.source, health("rise = 3")))
    checked.pause()
    checked.step(503, 503)
    file.write(new_backend("new"), checked, steady)
    wait_until_served_by(gateway, "new", "steady")
    checked.step(200)
    assert in_use(gateway) == {"new", "steady"}


def test_a_reload_switches_checks_on_and_off(gateway, checked, steady):
    checked.verdict = answer(503)
    gateway.start(proxy_to(checked, steady))
    gateway.reload(proxy_to(checked, steady, service=health()))
    wait_until_served_by(gateway, "steady")
    gateway.reload(proxy_to(checked, steady))
    assert in_use(gateway) == BOTH


def test_a_reload_changes_the_path(gateway, checked, steady):
    checked.verdict = lambda peer, request: peer.respond(200 if request.target == "/health/new" else 404)
    gateway.start(proxy_to(checked, steady, service=health()))
    assert in_use(gateway) == OUT
    gateway.reload(proxy_to(checked, steady, service=health().replace("/health", "/health/new")))
    wait_until_served_by(gateway, *BOTH)


@pytest.mark.parametrize("removed", ["server", "service", "health"])
def test_checks_end_with_what_they_belong_to(gateway, checked, steady, new_backend, removed):
    clock = HealthEndpoint(new_backend("clock"))
    kept = (f'[services.clock]\nservers = ["{clock.address}"]\n{health()}'
            '[routes.clock]\npath = "/clock"\nservice = "clock"\n')
    gateway.start(proxy_to(checked, steady, service=health()) + kept)
    gateway.reload({"server": proxy_to(steady, service=health()), "service": "",
                    "health": proxy_to(checked, steady)}[removed] + kept)
    clock.wait_for_more_checks(10)
    count = len(checked.checks)
    clock.wait_for_more_checks(10)
    assert len(checked.checks) <= count + 1


def test_a_refused_reload_leaves_the_checks_running(gateway, checked, steady):
    gateway.start(proxy_to(checked, steady, service=health()))
    assert not gateway.try_reload(proxy_to(checked, steady, route="mistake = 1"))
    checked.verdict = answer(503)
    wait_until_served_by(gateway, "steady")


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_a_check_speaks_as_the_service_does(gateway, authority, new_stream_backend, protocol, secure):
    def stream_backend(name, status):
        def serve(call):
            # The gateway may hang up as soon as it has the declared length.
            with contextlib.suppress(Truncated, OSError):
                call.respond(status if call.request.target == "/health" else 200, name.encode())

        return new_stream_backend(protocol, server_context(authority.localhost) if secure else None,
                                  handler=serve)

    sick, well = stream_backend("sick", 503), stream_backend("well", 200)
    settings = well.settings(authority.root if secure else None)
    gateway.start(proxy_to(sick, well, service=settings + health(interval="1h")))
    assert in_use(gateway) == {"well"}
    assert [(call.request.target, call.request.version) for call in sick.calls] == [("/health", sick.version)]
