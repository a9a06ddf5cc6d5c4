"""A gateway that is full, of connections or of descriptors, makes room, does not spin, and recovers."""

import itertools
import os
import resource
from pathlib import Path

import pytest

from support.binary import SANITIZED
from support.clients.http2_client import NO_ERROR
from support.configs import HELLO, proxy_to
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.waiting import Stopwatch, let_time_pass

ROOM = 4
UNFINISHED_HEAD = b"GET /hello HTTP/1.1\r\nHost: a\r\n"


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def limit_descriptors(gateway):
    """Leaves the process no unused descriptor, and returns its limits as they were."""
    pid = gateway.process.pid
    used = {int(path.name) for path in Path(f"/proc/{pid}/fd").iterdir()}
    first_unused = next(number for number in itertools.count() if number not in used)
    _, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    return resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_unused, hard))


@pytest.fixture(params=["max_connections", "descriptors"])
def make_full(request, gateway, scripted):
    """Starts the gateway. Call the result once ROOM connections have been accepted."""
    config = proxy_to(scripted) + HELLO + '[limits]\nhead_timeout = "5m"\n'
    if request.param == "max_connections":
        gateway.start(config + f"max_connections = {ROOM}\n")
        return lambda: None
    gateway.start(config)
    return lambda: limit_descriptors(gateway)


def idle_client(gateway, protocol="http1"):
    client = gateway.connect(protocol)
    assert client.get("/hello").status == 200
    return client


def slow_client(gateway):
    client = gateway.http1()
    client.send_raw(UNFINISHED_HEAD)
    return client


def busy_clients(gateway, scripted, count):
    return [(gateway.http1().begin("GET", "/"), scripted.accept_request()) for _ in range(count)]


def finish(busy):
    for exchange, peer in busy:
        peer.respond(200)
        assert exchange.read_response().status == 200


def test_only_the_connection_that_is_idle_longest_makes_room(gateway, make_full):
    first, second, *others = [idle_client(gateway) for _ in range(ROOM)]
    first.get("/hello")
    make_full()
    idle_client(gateway)
    assert second.closes_silently()
    assert [client.get("/hello").status for client in (first, *others)] == [200] * (ROOM - 1)


def test_an_idle_http2_connection_is_shed_with_goaway(gateway, make_full):
    oldest, *_ = [idle_client(gateway, "http2") for _ in range(ROOM)]
    make_full()
    idle_client(gateway)
    oldest.wait_until_closed()
    assert oldest.goaways[-1:] == [(1, NO_ERROR)]


def test_an_idle_connection_is_shed_before_an_older_slow_one(gateway, scripted, make_full):
    slow = slow_client(gateway)
    busy = busy_clients(gateway, scripted, ROOM - 2)
    let_time_pass(1.2)
    idle = idle_client(gateway)
    make_full()
    idle_client(gateway)
    assert idle.closes_silently()
    assert slow.request_raw(b"\r\n").status == 200
    finish(busy)


def test_a_slow_head_is_shed_once_it_has_had_a_second(gateway, scripted, make_full):
    stopwatch = Stopwatch()
    slow = slow_client(gateway)
    busy = busy_clients(gateway, scripted, ROOM - 1)
    make_full()
    idle_client(gateway)
    assert stopwatch.seconds > 0.9
    assert not slow.sock.read_until_closed().startswith(b"HTTP/1.1 200")
    finish(busy)


def test_with_nothing_to_shed_newcomers_wait_and_nothing_spins(gateway, scripted, make_full):
    busy = busy_clients(gateway, scripted, ROOM)
    make_full()
    resident_before = resident_bytes(gateway.process.pid)
    waiting = [gateway.http1().begin("GET", "/hello", {"Connection": "close"}) for _ in range(50)]
    cpu_before = cpu_seconds(gateway.process.pid)
    let_time_pass(1.2)
    assert cpu_seconds(gateway.process.pid) - cpu_before < 0.4
    assert gateway.access.records() == []
    assert len(gateway.events.lines()) < 20

    finish(busy)
    for exchange in waiting:
        assert exchange.read_response().status == 200
        exchange.cancel()
    if not SANITIZED:
        assert peak_resident_bytes(gateway.process.pid) - resident_before < 8 * MIB


def test_an_idle_connection_on_any_worker_makes_room(gateway, scripted):
    gateway.start(proxy_to(scripted) + HELLO + f"[gateway]\nworkers = 2\n[limits]\nmax_connections = {ROOM}")
    busy = busy_clients(gateway, scripted, ROOM - 1)
    idle = idle_client(gateway)
    for _ in range(6):
        shed, idle = idle, idle_client(gateway)
        assert shed.closes_silently()
    finish(busy)


def test_no_descriptor_for_a_backend_is_overloaded_and_blames_no_server(gateway, backend):
    gateway.start(proxy_to(backend) + HELLO)
    client = idle_client(gateway)
    limits = limit_descriptors(gateway)
    assert {client.get("/").failure for _ in range(30)} == {(503, "overloaded")}
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, limits)
    assert client.get("/").text == "backend"
    assert not gateway.events.matching("eject")


def test_accepting_resumes_when_descriptors_return_without_a_connection_closing(gateway):
    gateway.start(HELLO)
    limits = limit_descriptors(gateway)
    client = gateway.http1()
    exchange = client.begin("GET", "/hello")
    assert not client.sock.has_input(within=0.3)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, limits)
    assert exchange.read_response().status == 200


def test_idle_connections_do_not_starve_newcomers_of_backend_connections(gateway, backend):
    gateway.start(proxy_to(backend) + HELLO)
    for _ in range(20):
        idle_client(gateway)
    limit_descriptors(gateway)
    gateway.wait_until_serving("/", "backend")
    assert backend.targets == ["/"]
