"""A route's breaker opens on failures, lets one probe through, and closes on its success."""

import pytest

from support.configs import proxy_to, server_list
from support.servers.backend import answer, reset_connection
from support.waiting import let_time_pass, wait_until

OPEN_FOR = 1.0
STAYS_OPEN = '{ min_requests = 4, window = "1m", open_for = "5m" }'
PROBES_SOON = f'{{ min_requests = 4, window = "1m", open_for = "{OPEN_FOR:g}s" }}'
REFUSED = (503, "breaker_open")


def status_from_path(peer, request):
    peer.respond(int(request.target.rpartition("/")[2]))


def call(gateway, *statuses, prefix=""):
    """Asks the backend for each status in turn; the result has "open" where the breaker refused."""
    responses = [gateway.get(f"{prefix}/{status}") for status in statuses]
    return ["open" if response.failure == REFUSED else response.status for response in responses]


def two_routes(backend, setting):
    routes = (f'[routes.{name}]\npath = "/{name}/**"\nservice = "app"\n{setting}\n' for name in "ab")
    return f"[services.app]\nservers = {server_list(backend)}\n" + "".join(routes)


@pytest.fixture
def status_backend(backend):
    backend.behaviour = status_from_path
    return backend


class Held:
    """A backend behaviour that keeps requests for /held unanswered and obliges all others."""

    def __init__(self, backend):
        self._peers = []
        backend.behaviour = self

    def __call__(self, peer, request):
        if request.target == "/held":
            self._peers.append(peer)
        else:
            status_from_path(peer, request)

    def begin(self, gateway):
        exchange = gateway.http1().begin("GET", "/held")
        wait_until(lambda: self._peers, "the held request")
        return exchange, self._peers.pop()


def trip_and_wait_for_the_probe(gateway):
    assert call(gateway, 503, 503, 503, 503) == [503] * 4
    let_time_pass(OPEN_FOR + 0.2)


def test_by_default_twenty_failures_open_the_breaker(gateway, status_backend):
    gateway.start(proxy_to(status_backend))
    assert call(gateway, *[503] * 20, 200) == [503] * 20 + ["open"]
    assert len(status_backend.requests) == 20
    gateway.events.wait_for("breaker opened", "all")


def test_it_opens_when_the_error_percentage_is_reached(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {STAYS_OPEN}"))
    assert call(gateway, 200, 200, 200, 502, 503, 504, 200) == [200, 200, 200, 502, 503, 504, "open"]


def test_other_statuses_are_not_failures(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {STAYS_OPEN}"))
    assert call(gateway, *[500, 404, 429] * 3) == [500, 404, 429] * 3


@pytest.mark.parametrize("statuses", ["[500]", '["5xx"]'])
def test_a_route_chooses_its_failure_statuses(gateway, status_backend, statuses):
    gateway.start(proxy_to(status_backend, route=f"breaker = {STAYS_OPEN}\nfailure_statuses = {statuses}"))
    assert call(gateway, *[500] * 5) == [500] * 4 + ["open"]


def test_a_request_counts_once_however_many_attempts_it_took(gateway, backend):
    backend.behaviour = reset_connection
    gateway.start(proxy_to(backend, route=f"breaker = {STAYS_OPEN}"))
    assert [gateway.get("/").cause for _ in range(5)] == ["upstream_reset"] * 4 + ["breaker_open"]


def test_timeouts_open_the_breaker(gateway, scripted):
    gateway.start(proxy_to(scripted, route=f'breaker = {STAYS_OPEN}\nresponse_timeout = "100ms"'))
    assert [gateway.get("/").cause for _ in range(5)] == ["response_timeout"] * 4 + ["breaker_open"]


def test_a_failure_that_a_retry_mends_does_not_count(gateway, backend, refusing):
    gateway.start(proxy_to(refusing, backend, service="eject = false", route=f"breaker = {STAYS_OPEN}"))
    assert call(gateway, *[200] * 12) == [200] * 12


def test_the_clients_own_faults_do_not_count(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f'breaker = {STAYS_OPEN}\nmax_body = "1B"'))
    for _ in range(6):
        upload = gateway.http1().begin_upload("POST", "/200")
        upload.send(b"too much")
        assert upload.read_response().status == 413
    assert call(gateway, 200) == [200]


def test_an_empty_service_does_not_count(gateway):
    (gateway.folder / "servers.toml").write_text("servers = []\n")
    gateway.start(f"""
        [services.app]
        file = "servers.toml"
        [routes.all]
        path = "/**"
        service = "app"
        breaker = {STAYS_OPEN}
    """)
    assert [gateway.get("/").cause for _ in range(8)] == ["no_servers"] * 8


def test_failures_are_forgotten_after_the_window(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route='breaker = { min_requests = 4, window = "500ms" }'))
    call(gateway, 503, 503, 503)
    let_time_pass(0.8)
    assert call(gateway, 503, 503, 503, 200) == [503, 503, 503, 200]


def test_a_breaker_can_be_switched_off(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route="breaker = false"))
    assert call(gateway, *[503] * 30) == [503] * 30


def test_all_workers_share_one_breaker(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {STAYS_OPEN}") + "[gateway]\nworkers = 2\n")
    assert call(gateway, *[503] * 6) == [503] * 4 + ["open"] * 2


def test_a_default_breaker_is_one_per_route(gateway, status_backend):
    gateway.start(two_routes(status_backend, "") + f"[defaults.routes]\nbreaker = {STAYS_OPEN}\n")
    assert call(gateway, *[503] * 5, prefix="/a")[-1] == "open"
    assert call(gateway, 200, prefix="/b") == [200]


def test_a_named_breaker_is_shared(gateway, status_backend):
    gateway.start(two_routes(status_backend, 'breaker = "legacy"') + f"[breakers]\nlegacy = {STAYS_OPEN}\n")
    call(gateway, *[503] * 4, prefix="/a")
    assert call(gateway, 200, prefix="/b") == ["open"]


def test_a_good_probe_closes_the_breaker_and_clears_its_count(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {PROBES_SOON}"))
    trip_and_wait_for_the_probe(gateway)
    assert call(gateway, 200, 503, 200) == [200, 503, 200]
    gateway.events.wait_for("breaker closed", "all")


def test_a_bad_probe_opens_the_breaker_again(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {PROBES_SOON}"))
    trip_and_wait_for_the_probe(gateway)
    assert call(gateway, 503, 200) == [503, "open"]
    gateway.wait_until_serving("/200")


def test_only_one_probe_is_out_at_a_time(gateway, backend):
    held = Held(backend)
    gateway.start(proxy_to(backend, route=f"breaker = {PROBES_SOON}"))
    trip_and_wait_for_the_probe(gateway)
    probe, peer = held.begin(gateway)
    assert call(gateway, 200, 200) == ["open", "open"]

    peer.respond(200)
    assert probe.read_response().status == 200
    assert call(gateway, 200) == [200]


def test_a_probe_whose_client_leaves_frees_its_slot(gateway, backend):
    held = Held(backend)
    gateway.start(proxy_to(backend, route=f"breaker = {PROBES_SOON}"))
    trip_and_wait_for_the_probe(gateway)
    probe, _ = held.begin(gateway)
    probe.cancel()
    gateway.access.wait_for(cause="client_closed")
    assert call(gateway, 200) == [200]


def test_a_probe_that_is_still_uploading_gives_its_slot_up(gateway, status_backend):
    gateway.start(proxy_to(status_backend, route=f"breaker = {PROBES_SOON}")
                  + '[limits]\nbody_timeout = "5m"\n')
    trip_and_wait_for_the_probe(gateway)
    uploader = gateway.http1()
    uploader.begin_upload("POST", "/200").send(b"never finished")
    gateway.wait_until_serving("/200")
    assert not uploader.sock.has_input()


def test_a_late_success_from_before_the_trip_does_not_close_the_breaker(gateway, backend):
    held = Held(backend)
    gateway.start(proxy_to(backend, route=f"breaker = {STAYS_OPEN}"))
    straggler, peer = held.begin(gateway)
    call(gateway, *[503] * 4)
    peer.respond(200)
    assert straggler.read_response().status == 200
    assert call(gateway, 200) == ["open"]


def test_a_refusal_is_logged_without_a_server(gateway, backend):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route=f"breaker = {STAYS_OPEN}"))
    call(gateway, *[503] * 4)
    record = gateway.access.record_of(gateway.get("/"))
    assert (record["cause"], record["route"], record["server"]) == ("breaker_open", "all", None)


@pytest.mark.parametrize("counts, afterwards", [("false", 200), ("true", "open")])
def test_a_full_pool_counts_only_with_count_rejections(gateway, backend, counts, afterwards):
    held = Held(backend)
    gateway.start(proxy_to(backend, service="pool.max_connections = 1",
                           route=f"breaker = {STAYS_OPEN}")
                  + f"[defaults.routes]\nbreaker.count_rejections = {counts}\n")
    exchange, peer = held.begin(gateway)
    assert [gateway.get("/200").cause for _ in range(4)] == ["pool_full"] * 4
    peer.respond(200)
    exchange.read_response()
    assert call(gateway, 200) == [afterwards]
