"""Bursts take their turns, loads have limits, and nothing lingers. The fault run says how fast."""

import gzip
import json
import resource
from pathlib import Path

import pytest

from support.binary import SANITIZED, check_config
from support.configs import HELLO, proxy_to
from support.protocol import http2_frames as frames
from support.puppet import Latch, on_each_worker, puppet, script
from support.resources import MIB, resident_bytes
from support.servers.backend import answer
from support.servers.mock_dns import address, srv
from support.servers.mock_eureka import DELTA, instance
from support.shares import QUIET, by_path, cap
from support.waiting import let_time_pass, wait_until

measures_memory = pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own idea of memory")


def lines(count, line):
    return "".join(line.replace("#", str(index)) + "\n" for index in range(count))


def test_a_request_goes_before_the_handshakes_that_came_first(gateway, crowd):
    gateway.start(HELLO)
    newcomers = [crowd.connect(gateway.https_port) for _ in range(300)]
    kept = gateway.http1()
    assert kept.get("/hello").status == 200
    with gateway.frozen():
        crowd.say_hello(newcomers)
        exchange = kept.begin("GET", "/hello")
    assert exchange.read_response().status == 200
    with gateway.frozen():
        assert crowd.count_with_input(newcomers) < 250
    wait_until(lambda: crowd.count_with_input(newcomers) == 300, "all hellos to be answered")


@pytest.mark.skipif(SANITIZED, reason="so many handshakes take too long")
def test_hellos_that_outnumber_the_buffers_of_a_ring_wait_their_turn_too(gateway, backend, crowd):
    gateway.start(puppet() + proxy_to(backend, route='filters = ["puppet"]') + HELLO
                  + "[gateway]\nworkers = 2\n")
    # The first worker goes on accepting, and deals half of them to the second.
    latch, (_, kept) = Latch(gateway), on_each_worker(gateway)
    blocking = kept.begin("GET", "/", script("block latch; respond 200"))
    latch.wait_for()
    try:
        crowd.say_hello([crowd.connect(gateway.https_port) for _ in range(1400)])
        wait_until(lambda: crowd.count_with_input(crowd.sockets) == 700, "the first worker's answers")
    finally:
        latch.open()
    assert [blocking.read_response().status, kept.get("/hello").status] == [200, 200]
    with gateway.frozen():
        assert crowd.count_with_input(crowd.sockets) < 700 + 350


def test_a_request_goes_before_the_rest_of_a_burst(gateway):
    gateway.start(HELLO + "[limits]\nmax_streams = 1000\n")
    burst, kept = frames.FrameClient(gateway), gateway.http1()
    assert kept.get("/hello").status == 200
    with gateway.frozen():
        burst.send(b"".join(frames.request(1 + 2 * index, "GET", "/hello/burst") for index in range(400)))
        kept.begin("GET", "/hello/kept")
    paths = [each["path"] for each in gateway.access.wait_for_many(402)]
    assert paths.index("/hello/kept") < 100


def test_an_idle_worker_waits_in_its_ring(gateway):
    """Anywhere else, the kernel may take 20 ms to tell it of a request."""
    gateway.start(HELLO)
    if not gateway.events.matching("the workers use io_uring"):
        pytest.skip("the workers use epoll")
    assert gateway.get("/hello").status == 200
    let_time_pass(0.1)
    threads = Path(f"/proc/{gateway.process.pid}/task").iterdir()
    worker = next(each for each in threads if (each / "comm").read_text() == "worker-0\n")
    io_uring_enter = "426 "
    wait_until(lambda: (worker / "syscall").read_text().startswith(io_uring_enter), "a wait in the ring")


def test_at_most_100_mistakes_are_shown(tmp_path):
    result = check_config(tmp_path, lines(2000, '[routes.r#]\npath = "/r#"\nservice = "s#"'))
    assert result.stderr.count(": error: ") == 101
    assert "and 1900 more mistakes" in result.stderr


def strings(prefix):
    return json.dumps([f"{prefix}{index}" for index in range(2000)])


@pytest.mark.parametrize("tables, limit", [
    ("[limits]\nx = [" + "1," * (2 << 20) + "]", "1000000 keys and list items"),
    (f'[routes.wide]\nhosts = {strings("h")}\npath = {strings("/")}\nurl = "http://a"', "limit is 50000"),
], ids=["list", "route"])
def test_a_reload_over_a_limit_is_refused_by_its_name(gateway, tables, limit):
    gateway.start(HELLO)
    assert not gateway.try_reload(HELLO + tables)
    gateway.events.wait_for(limit)
    assert gateway.get("/hello").status == 200


@measures_memory
@pytest.mark.parametrize("tables", [
    "[limits]\nx = [" + "1," * 990_000 + "]",
    "[defaults.routes]\nrequest_headers.remove = " + strings("x-") + "\n"
    + lines(5000, '[routes.r#]\npath = "/r#"\nurl = "http://127.0.0.1:1"'),
], ids=["in parsing", "in reading"])
def test_a_reload_that_memory_has_no_room_for_is_refused(gateway, tables):
    gateway.start(HELLO)
    cap(gateway, resource.RLIMIT_AS, 512 * MIB)
    assert not gateway.try_reload(HELLO + tables)
    gateway.events.wait_for("not enough memory", "512 MiB")
    assert gateway.get("/hello").status == 200
    gateway.reload(HELLO)


@measures_memory
def test_services_that_memory_has_no_room_to_run_are_refused(gateway):
    gateway.start(HELLO)
    cap(gateway, resource.RLIMIT_DATA, 330 * MIB)
    services = lines(30_000, '[services.s#]\nservers = ["127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1"]')
    assert not gateway.try_reload(HELLO + services)
    gateway.events.wait_for("not enough memory")
    assert gateway.get("/hello").status == 200


@measures_memory
def test_instances_that_memory_has_no_room_to_serve_are_refused(gateway, backend, eureka):
    eureka.publish({"APP": [instance(backend.port)]})
    gateway.start(eureka.table() + '[routes.all]\npath = "/**"\nservice = "app"\n')
    cap(gateway, resource.RLIMIT_DATA, 250 * MIB)
    many = [{"instanceId": str(index), "hostName": f"127.1.{index >> 8 & 255}.{index & 255}", "status": "UP",
             "port": {"$": 1 + (index >> 16), "@enabled": "true"}} for index in range(70_000)]
    document = {"applications": {"application": [{"name": "APP", "instance": many}]}}
    eureka.behaviour = answer(200, json.dumps(document).encode())
    gateway.events.wait_for("not enough memory for its answer")
    assert gateway.get("/").text == "backend"


@measures_memory
def test_a_file_of_servers_that_memory_has_no_room_for_leaves_the_old_list(gateway, backend):
    servers = gateway.folder / "servers.toml"
    servers.write_text(f'servers = ["{backend.address}"]')
    gateway.start('[services.app]\nfile = "servers.toml"\n[routes.all]\npath = "/**"\nservice = "app"\n')
    cap(gateway, resource.RLIMIT_DATA, 330 * MIB)
    servers.write_text("servers = [" + "1,\n" * 990_000 + "]")
    gateway.events.wait_for("keeping the last good server list", "not enough memory")
    assert gateway.get("/").text == "backend"


def test_a_delta_that_is_not_json_fails_no_node(gateway, backend, eureka):
    eureka.publish({"APP": [instance(backend.port)]})
    eureka.behaviour = lambda peer, request: (
        peer.respond(200, b"<html>") if request.target == DELTA else eureka.serve(peer, request))
    gateway.start(eureka.table() + '[routes.all]\npath = "/**"\nservice = "app"\n')
    eureka.wait_for_polls(5)
    assert not gateway.events.matching("not JSON")


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_registry_answer_over_a_limit_leaves_the_old_list(gateway, backend, eureka, is_packed):
    eureka.publish({"APP": [instance(backend.port)]})
    gateway.start(eureka.table() + '[routes.all]\npath = "/**"\nservice = "app"\n')
    body = b'{"applications":{"application":[{"name":"APP","instance":[' + b"{}," * (2 << 20) + b"{}]}]}}"
    eureka.behaviour = (answer(200, gzip.compress(body), {"content-encoding": "gzip"}) if is_packed
                        else answer(200, body))
    gateway.events.wait_for("over the limit of 100000 instances")
    assert gateway.get("/").text == "backend"


def test_a_thousand_names_all_resolve_before_it_is_ready(gateway, dns, control):
    for index in range(1000):
        dns.publish(f"s{index}.test", address("127.0.0.9"), ttl=60)
    gateway.start(dns.table() + lines(1000, '[services.s#]\ndns = "s#.test:80"') + HELLO)
    assert len(dns.questions) == 2000
    assert not gateway.events.matching("cannot resolve")


def test_it_is_not_ready_while_the_targets_of_srv_records_wait_their_turn(gateway, dns, backend):
    dns.delay = 0.07
    for index in range(600):
        dns.publish(f"_http._tcp.s{index}.test", srv(f"h{index}.test", backend.port), ttl=60)
        dns.publish(f"h{index}.test", address("127.0.0.1"), ttl=60)
    services = lines(600, '[services.s#]\ndns = "_http._tcp.s#.test"\n'
                          '[routes.r#]\npath = "/#"\nservice = "s#"')
    gateway.start(dns.table() + services + QUIET)
    client = gateway.http1()
    assert {client.get(f"/{index}").status for index in range(0, 600, 10)} == {200}


def test_a_guarded_service_that_waits_for_a_name_keeps_its_servers_from_automatic_routes(
        gateway, dns, backend, eureka):
    dns.ignored.add("silent.test")
    eureka.publish({"ALIAS": [instance(backend.port)]})
    (gateway.folder / "inner.toml").write_text(f'servers = ["{backend.address}", "silent.test:80"]')
    gateway.start(dns.table() + eureka.table() + """
        [auto_routes]
        include = ["*"]
        [services.inner]
        file = "inner.toml"
        [filters.inside]
        type = "ip_access"
        allow = "10.0.0.0/8"
        [routes.inner]
        path = "/inner/**"
        service = "inner"
        filters = ["inside"]
    """)
    gateway.reload()
    assert gateway.get("/alias/").cause == "no_servers"
    assert not gateway.events.matching("service alias now has 1")


def test_a_reload_of_many_services_keeps_their_names(gateway, dns, control):
    for index in range(1200):
        dns.publish(f"s{index}.test", address("127.0.0.9"), ttl=60)
    gateway.start(dns.table() + lines(1200, '[services.a#]\ndns = "s#.test:80"') + HELLO)
    gateway.reload(dns.table() + lines(1200, '[services.b#]\ndns = "s#.test:80"') + HELLO)
    assert len(dns.questions) == 2400


def test_repeated_warnings_are_counted(gateway, refusing):
    gateway.start(proxy_to(refusing, service="eject = false", route="breaker = false\nretry.attempts = 1"))
    client = gateway.http1()
    assert {client.get("/").cause for _ in range(300)} == {"connect_refused"}
    gateway.stop()
    assert len(gateway.events.matching("connect_refused")) < 20
    written = [each.message for each in gateway.events.matching("connect_refused")]
    assert sum(int(each.split()[1]) if each.startswith("repeated") else 1 for each in written) == 300


GUARDED_ROUTES = lines(1500, '[routes.r#]\npath = "/r#/**"\nurl = "{url}"\nfilters = ["inside"]')
CHAT = '[filters.inside]\ntype = "ip_access"\nallow = "127.0.0.1"\n' \
       '[routes.chat]\npath = "/chat"\nurl = "{url}"\n'


@measures_memory
@pytest.mark.parametrize("is_app", [False, True], ids=["main file", "app"])
def test_a_websocket_keeps_only_its_own_route(gateway, backend, crowd, control, is_app):
    backend.behaviour = by_path
    routes = (CHAT + GUARDED_ROUTES).replace("{url}", backend.url)
    gateway.start(QUIET + ("" if is_app else routes))
    sizes = []
    for _ in range(12):
        control.deploy("big", '[app]\nhosts = "localhost"\n' + routes) if is_app else gateway.reload()
        assert crowd.open_websockets(gateway.http_port, "/chat", 1) == [101]
        sizes.append(resident_bytes(gateway.process.pid))
    assert sizes[-1] - sizes[3] < 4 * MIB


@measures_memory
def test_unread_scrapes_hold_little_and_a_read_one_is_whole(gateway, crowd, admin):
    gateway.start(lines(3000, '[routes.r#]\npath = "/r#"\nrespond = { status = 204 }') + admin.table + QUIET)
    client = gateway.http1()
    for index in range(3000):
        client.get(f"/r{index}")
    before = resident_bytes(gateway.process.pid)
    crowd.ask(admin.port, "/metrics", 30)
    assert admin.metrics().total("gatehouse_requests_total") == 3000
    assert admin.get("/healthz").status == 200
    assert resident_bytes(gateway.process.pid) - before < 64 * MIB
