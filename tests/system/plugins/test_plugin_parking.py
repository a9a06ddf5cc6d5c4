"""`fetch` and `sleep` park only their hook, which keeps its stack and its exceptions."""

import pytest

from support.clients.held_requests import RequestHolder
from support.configs import HELLO, proxy_to, responder, server_list
from support.puppet import FILTERED, HANDLED, INVALID, Latch, ask, puppet, script
from support.servers.backend import answer, stay_silent
from support.waiting import Stopwatch, wait_until

MOST_FIBERS = 8192
STREAMS = 128


def fetching_from(*servers, keys=""):
    return puppet() + HANDLED + f"[services.app]\nservers = {server_list(*servers)}\n{keys}\n"


def test_a_parked_hook_leaves_its_worker_and_its_instance_free(gateway, latch, protocol):
    gateway.start(puppet() + HANDLED + HELLO)
    parked = gateway.connect(protocol).begin("GET", "/", script("count; park latch; count; respond 200 @"))
    latch.wait_for()
    assert gateway.get("/hello").text == "hello"
    assert ask(gateway, "sleep 1; count") == "2"
    latch.open()
    assert parked.read_response().text == "1|3"


def test_sleep_takes_at_least_its_time(gateway):
    gateway.start(puppet() + HANDLED)
    stopwatch = Stopwatch()
    assert ask(gateway, "sleep 0; sleep 200; say awake") == "awake"
    assert stopwatch.seconds > 0.15


def test_every_hook_about_a_request_can_park(gateway, backend):
    gateway.start(puppet() + proxy_to(backend, route=FILTERED))
    steps = "sleep 1; offload - say work; fetch app /; log parked @"
    trace_id = gateway.get("/", script(steps, response=steps, end=steps)).trace_id
    gateway.events.wait_for("parked work|200 backend", trace_id, count=3)


def test_a_plugin_that_never_parks_cannot(gateway, backend):
    gateway.start(puppet(file="quick") + proxy_to(backend, route=FILTERED))
    for step in ("sleep 1", "fetch app /", "offload - say work", "body 9"):
        assert ask(gateway, f"try {step}") == INVALID, step
    assert backend.requests == []


def test_a_fiber_has_room_for_400_kib_of_stack(gateway):
    gateway.start(puppet() + HANDLED)
    assert ask(gateway, "deep_stack") == str(400 << 10)


def test_fetch_carries_the_whole_request_and_the_trace(gateway, stream_backend):
    gateway.start(fetching_from(stream_backend, keys=stream_backend.settings()))
    exchange = gateway.http1().begin("GET", "/", script("fetch app /a?b=1 PUT sent x-a 1; respond 200 @"))
    call = stream_backend.next_call()
    assert (call.request.method, call.request.target, call.read_body()) == ("PUT", "/a?b=1", b"sent")
    call.respond(404, b"nothing", {"X-Note": "noted"} if stream_backend.protocol
                 == "http1" else {"x-note": "noted"})
    response = exchange.read_response()
    assert response.text == "404 nothing noted"
    assert call.request.headers["x-a"] == "1"
    assert call.request.headers["traceparent"].split("-")[1] == response.trace_id


def test_fetch_uses_a_services_balancing_and_pool(gateway, new_backend):
    first, second = new_backend("first"), new_backend("second")
    gateway.start(fetching_from(first, second))
    assert sorted(ask(gateway, "fetch app /") for _ in range(6)) == ["200 first"] * 3 + ["200 second"] * 3
    assert (first.connection_count, second.connection_count) == (1, 1)


def test_fetch_takes_a_url(gateway, backend):
    gateway.start(puppet() + HANDLED)
    response = gateway.get("/", script(f"fetch - {backend.url}/a?b=1; respond 200 @"))
    assert (response.text, backend.targets) == ("200 backend", ["/a?b=1"])
    assert backend.last_request.headers["host"] == backend.address
    assert response.trace_id in backend.last_request.headers["traceparent"]


def test_a_fetch_without_a_response_says_why(gateway, new_backend, refusing):
    silent, wordy = new_backend("silent", stay_silent), new_backend("wordy", answer(200, bytes(11)))
    huge = new_backend("huge", answer(200, bytes((1 << 20) + 1)))
    gateway.start(fetching_from(refusing))
    for arguments in ("app /", f"- http://{refusing.address}/", f"- {silent.url}/ GET - - - 50",
                      f"- {wordy.url}/ GET - - - - 10", f"- {huge.url}/"):
        status, error = ask(gateway, f"fetch {arguments}").split(" ", 1)
        assert status == "0" and error, arguments
    wait_until(lambda: silent.open_connections == 0, "the fetch that timed out to be given up")


def test_a_malformed_fetch_is_never_sent(gateway, backend):
    gateway.start(fetching_from(backend))
    for step in ("fetch unknown /", "fetch app relative", "fetch app /a%20b", "fetch app /a%0d%0ax:%201",
                 "fetch - /no-url", f"fetch - ftp://{backend.address}/", "fetch app / G%20T",
                 "fetch app / GET - x-a 1%0d%0ax-evil:%201", "fetch app / POST body content-length 0"):
        assert ask(gateway, f"try {step}").startswith((INVALID, "0 ")), step
    assert ask(gateway, "try fetch_all 65 app /") == INVALID
    assert backend.requests == []


def test_64_fetches_go_at_once_and_come_back_in_order(gateway, backend):
    holder = RequestHolder(backend)
    gateway.start(fetching_from(backend))
    exchange = gateway.http1().begin("GET", "/", script("fetch_all 64 app /held/; respond 200 @"))
    for arrival in reversed([holder.next_arrival() for _ in range(64)]):
        arrival.peer.respond(200, arrival.request.target.encode())
    assert exchange.read_response().text.split("|") == [f"200 /held/{index}" for index in range(64)]


@pytest.mark.parametrize("order", ["abc", "cba", "bac"])
def test_hooks_that_park_in_a_catch_block_each_rethrow_their_own(gateway, order):
    gateway.start(puppet() + HANDLED)
    exchanges = {}
    for name in "abc":
        steps = script(f"rethrow from-{name} park {name}; exceptions; respond 200 @")
        exchanges[name] = gateway.http1().begin("GET", "/", steps)
        Latch(gateway, name).wait_for()
    assert ask(gateway, "exceptions") == "0 none"
    for name in order:
        Latch(gateway, name).open()
        assert exchanges[name].read_response().text == f"from-{name}|0 none"


def test_a_hook_that_parks_while_unwinding_does_not_look_so_to_others(gateway, latch):
    gateway.start(puppet() + HANDLED)
    unwinding = [gateway.http1().begin("GET", "/", script("unwind latch; respond 200 @")) for _ in range(2)]
    latch.wait_for(2)
    assert ask(gateway, "exceptions") == "0 none"
    latch.open()
    assert [exchange.read_response().text for exchange in unwinding] == ["1", "1"]


def test_past_8192_fibers_a_request_is_overloaded(gateway, control):
    gateway.start(
        puppet(timeout="5m", request="sleep 300000") + puppet('on_failure = "continue"', name="lenient")
        + puppet(name="quick", file="quick") + HANDLED + responder("spare")
        + responder("lenient", 'path = "/lenient"', 'filters = ["lenient"]')
        + responder("quick", 'path = "/quick"', 'filters = ["quick"]')
        + '[routes.falls]\npath = "/falls"\nhandler = "puppet"\nfallback = "spare"\n')
    clients = [gateway.h2c() for _ in range(MOST_FIBERS // STREAMS)]
    for client in clients:
        for _ in range(STREAMS):
            client.begin("GET", "/")
    wait_until(lambda: control.counters()["requests"] == MOST_FIBERS, "every request to park")

    assert gateway.get("/").failure == (503, "overloaded")
    assert [gateway.get(f"/{name}").text for name in ("falls", "quick", "lenient")] == [
        "spare", "quick", "lenient"]
    gateway.drop_clients()
    wait_until(lambda: control.counters()["freed"] == MOST_FIBERS, "every state to be freed")
    assert ask(gateway, "sleep 1; say again") == "again"
