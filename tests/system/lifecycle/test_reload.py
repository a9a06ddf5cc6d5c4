"""SIGHUP applies a new configuration whole or not at all, and loses nothing."""

import shutil

import pytest

from support.binary import SANITIZED
from support.configs import HELLO, proxy_to, responder
from support.puppet import puppet
from support.resources import MIB, descriptor_count, resident_bytes, thread_count
from support.servers.backend import answer, reset_connection
from support.servers.mock_eureka import instance
from support.waiting import Stopwatch, wait_until

OLD, NEW = responder("old", 'path = "/**"'), responder("new", 'path = "/**"')


def listener(name, port, *keys):
    return "\n".join([f"[listeners.{name}]", f'address = "{port.address}"', *keys, ""])


def certificate_shown(gateway, server_name):
    return gateway.open_tls(server_name=server_name).socket.getpeercert(binary_form=True)


def test_open_connections_on_every_worker_get_the_new_routes(gateway, protocol):
    gateway.start(OLD + "[gateway]\nworkers = 2\n")
    clients = [gateway.connect(protocol) for _ in range(2)]
    assert [client.get("/").text for client in clients] == ["old", "old"]
    gateway.reload(NEW + "[gateway]\nworkers = 2\n")
    assert [client.get("/").text for client in clients] == ["new", "new"]


def test_a_service_gets_its_new_servers(gateway, new_backend):
    before, after = new_backend("before"), new_backend("after")
    gateway.start(proxy_to(before))
    gateway.get("/")
    gateway.reload(proxy_to(after))
    assert {gateway.get("/").text for _ in range(4)} == {"after"}


def test_a_request_ends_under_the_configuration_it_began_with(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='fallback = "spare"\nretry.attempts = 1') + responder("spare"))
    exchange = gateway.connect(protocol).begin("GET", "/")
    peer = scripted.accept_request()
    gateway.reload(NEW)
    peer.reset()
    assert exchange.read_response().text == "spare"


def test_streams_survive_a_hundred_reloads(gateway, scripted):
    gateway.start(proxy_to(scripted) + HELLO)
    streams = [(gateway.connect(client).begin("GET", "/"), scripted.accept_request())
               for client in ("http1", "https1", "http2")]
    for _, peer in streams:
        peer.begin_chunked()
    for number in range(100):
        gateway.reload(proxy_to(scripted, route=f"priority = -{number + 1}") + HELLO)
        assert gateway.get("/hello").status == 200
        for exchange, peer in streams:
            peer.send_chunk(b"%03d" % number)
            assert exchange.read_exactly(3) == b"%03d" % number
    for exchange, peer in streams:
        peer.end_chunks()
        assert exchange.read_some() == b""


def test_pooled_connections_survive(gateway, backend):
    gateway.start(proxy_to(backend))
    gateway.get("/")
    gateway.reload(proxy_to(backend) + HELLO)
    gateway.get("/")
    assert [seen.connection for seen in backend.requests] == [1, 1]


def test_the_pool_of_a_removed_service_is_closed(gateway, backend):
    gateway.start(proxy_to(backend, service='pool.idle_timeout = "5m"'))
    gateway.get("/")
    assert backend.open_connections == 1
    gateway.reload(NEW)
    wait_until(lambda: backend.open_connections == 0, "the pooled connection to be closed")


def test_an_open_breaker_stays_open(gateway, backend):
    backend.behaviour = answer(503)
    config = proxy_to(backend, route='breaker = { min_requests = 2, open_for = "5m" }')
    gateway.start(config)
    for _ in range(2):
        gateway.get("/")
    gateway.reload(config + HELLO)
    assert gateway.get("/").failure == (503, "breaker_open")


def test_a_breaker_takes_its_new_settings(gateway, backend):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route="breaker.min_requests = 100"))
    gateway.reload(proxy_to(backend, route="breaker.min_requests = 2"))
    assert [gateway.get("/").cause for _ in range(3)] == [None, None, "breaker_open"]


def test_an_ejected_server_stays_out(gateway, new_backend):
    bad, good = new_backend("bad", reset_connection), new_backend("good")
    config = proxy_to(bad, good, service='eject = { after = 1, base = "5m", max = "5m" }')
    gateway.start(config)
    for _ in range(2):
        gateway.get("/")
    bad.recover()
    gateway.reload(config + HELLO)
    assert {gateway.get("/").text for _ in range(6)} == {"good"}


def test_new_limits_apply_to_new_connections(gateway):
    gateway.start(HELLO)
    gateway.reload(HELLO + '[limits]\nmax_head = "4KiB"\n')
    assert gateway.get("/hello", {"X-Large": "x" * 5000}).status == 431


def test_one_mistake_refuses_the_whole_file_until_it_is_mended(gateway, backend):
    gateway.start(OLD)
    broken = f'[routes.bad]\npath = "/bad"\nurl = "{backend.url}"\nrewrite = "/{{missing}}"\n'
    assert not gateway.try_reload(broken + NEW)
    assert "gatehouse.toml:4:" in gateway.events.text().partition("reload refused")[0]
    assert gateway.get("/").text == "old"

    gateway.reload(NEW)
    assert gateway.get("/").text == "new"


@pytest.mark.parametrize("damage", [lambda path: path.write_text("[routes"), lambda path: path.unlink()],
                         ids=["half written", "deleted"])
def test_an_unreadable_file_leaves_the_old_routes_serving(gateway, damage):
    gateway.start(OLD)
    damage(gateway.config_path)
    assert not gateway.try_reload()
    assert gateway.get("/").text == "old"


def test_a_change_of_workers_is_refused(gateway):
    gateway.start(OLD)
    assert not gateway.try_reload(NEW + "[gateway]\nworkers = 2\n")
    assert gateway.events.matching("error", "workers") + gateway.events.matching("refused", "workers")
    assert gateway.get("/").text == "old"


def test_a_refused_file_does_not_touch_living_state(gateway, new_backend):
    before, after = new_backend("before"), new_backend("after")
    gateway.start(proxy_to(before))
    assert not gateway.try_reload(proxy_to(after, route='fallback = "missing"'))
    assert {gateway.get("/").text for _ in range(4)} == {"before"}


def test_a_listener_is_added_and_another_removed(gateway, new_port):
    first, second = new_port(), new_port()
    gateway.start(OLD + listener("first", first))
    gateway.reload(NEW + listener("second", second))
    assert gateway.http1(second).get("/").text == "new"
    wait_until(lambda: not first.is_accepting(), "the removed listener to close")


def test_a_removed_listener_finishes_its_requests(gateway, scripted, new_port):
    first, second = new_port(), new_port()
    gateway.start(proxy_to(scripted) + listener("first", first))
    exchange = gateway.http1(first).begin("GET", "/")
    peer = scripted.accept_request()
    gateway.reload(NEW + listener("second", second))
    peer.respond(200, b"finished")
    assert exchange.read_response().text == "finished"


def test_a_renamed_listener_keeps_its_socket_and_connections(gateway):
    gateway.start(OLD + listener("before", gateway.http_port))
    client = gateway.http1()
    client.get("/")
    gateway.reload(NEW + listener("after", gateway.http_port))
    assert [client.get("/").text, gateway.get("/").text] == ["new", "new"]


def test_a_port_in_use_refuses_the_whole_reload(gateway, scripted, new_backend, new_port):
    free, kept = new_port(), listener("http", gateway.http_port)
    gateway.start(proxy_to(new_backend("before")) + kept)
    assert not gateway.try_reload(
        proxy_to(new_backend("after")) + kept + listener("free", free) + listener("taken", scripted.port))
    assert gateway.events.matching(scripted.address, "in use")
    assert gateway.get("/").text == "before"
    assert not free.is_accepting()


def test_replaced_certificate_files_are_read_again(gateway, authority):
    names = ["default.test", "named.test"]
    installed = [authority.issue(name).copy_to(gateway.folder, name) for name in names]
    gateway.start(HELLO + listener("https", gateway.https_port,
                                   f"certificates = [{installed[0].toml}, {installed[1].toml}]"))
    connected = gateway.http2("named.test")
    renewed = [authority.issue(name).copy_to(gateway.folder, name).der for name in names]

    gateway.reload()
    assert [certificate_shown(gateway, name) for name in names] == renewed
    assert connected.get("/hello").status == 200


def test_a_mismatched_key_leaves_the_old_pair_serving(gateway, authority):
    installed = authority.localhost.copy_to(gateway.folder, "api")
    gateway.start(HELLO + listener("https", gateway.https_port, f"certificates = [{installed.toml}]"))
    shutil.copyfile(authority.issue("localhost").cert, installed.cert)
    assert not gateway.try_reload()
    assert certificate_shown(gateway, "localhost") == authority.localhost.der


def test_a_thousand_reloads_leave_resources_and_polling_level(gateway, admin, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})

    def config(number):
        return admin.table + puppet(request="offload - say") + f"""
            [limits]
            max_headers = 64
            [discovery.eureka]
            urls = ["{eureka.service_url}"]
            refresh = "200ms"
            [routes.route-{number}]
            path = "/**"
            service = "billing"
            filters = ["puppet"]
        """

    def reload_and_serve(numbers):
        for number in numbers:
            gateway.reload(config(number))
            assert client.get("/").status == 200

    gateway.start(config(0))
    gateway.wait_until_serving("/")
    client, pid = gateway.http1(), gateway.process.pid
    reload_and_serve(range(200))
    threads, descriptors, resident = thread_count(pid), descriptor_count(pid), resident_bytes(pid)
    reload_and_serve(range(200, 1000))

    wait_until(lambda: descriptor_count(pid) <= descriptors, "the descriptor count to settle")
    wait_until(lambda: thread_count(pid) <= threads + 1, "the thread count to settle")
    assert SANITIZED or resident_bytes(pid) - resident < 4 * MIB
    stopwatch = Stopwatch()
    eureka.wait_for_polls(5)
    assert stopwatch.seconds > 0.5
