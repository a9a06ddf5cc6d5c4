"""Services made of SRV records."""

import pytest

from support.certificates import server_context
from support.discovery import TO_BILLING, servers_in_use, shares, start_serving, wait_for_servers
from support.servers.mock_dns import NO_ERROR, NO_SUCH_NAME, SERVER_FAILURE, SRV, address, share_a_port, srv

NAME, HOST = "_http._tcp.billing.example.test", "node.example.test"


@pytest.fixture
def config(dns):
    """Further keys of the service may follow."""
    dns.publish(HOST, address("127.0.0.1"))
    return f'{dns.table()}{TO_BILLING}[services.billing]\ndns = "{NAME}"\n'


def test_each_record_is_a_server_from_the_start(gateway, dns, config, new_backend):
    dns.publish("other.example.test", address("127.0.0.2"))
    dns.publish(NAME, srv(HOST, new_backend("first").port), srv(HOST, new_backend("second").port),
                srv("other.example.test", new_backend("third", host="127.0.0.2").port))
    gateway.start(config)
    assert servers_in_use(gateway) == {"first", "second", "third"}


@pytest.mark.parametrize("heavy, light, share", [(3, 1, 60), (60_000, 20_000, 60), (0, 0, 40)],
                         ids=["small", "over 1000", "all zero"])
def test_traffic_goes_by_weight(gateway, dns, config, new_backend, heavy, light, share):
    dns.publish(NAME, srv(HOST, new_backend("heavy").port, weight=heavy),
                srv(HOST, new_backend("light").port, weight=light))
    start_serving(gateway, config)
    assert shares(gateway, 80) == pytest.approx({"heavy": share, "light": 80 - share}, abs=4)


def test_a_weight_of_zero_gets_a_thousandth_of_the_largest(gateway, dns, config, new_backend):
    dns.publish(NAME, srv(HOST, new_backend("heavy").port, weight=5),
                srv(HOST, new_backend("zero").port, weight=0))
    start_serving(gateway, config)
    assert 1 <= shares(gateway, 1500)["zero"] <= 3


def test_the_next_priority_serves_only_while_the_lowest_cannot(gateway, dns, config, new_backend):
    first, second = new_backend("first"), new_backend("second")
    dns.publish(NAME, srv(HOST, new_backend("last").port, 30, 100), srv(HOST, first.port, 10),
                srv(HOST, new_backend("spare").port, 20), srv(HOST, second.port, 10))
    start_serving(gateway, config + 'eject = { base = "200ms", max = "200ms" }')
    assert servers_in_use(gateway) == {"first", "second"}
    first.stop()
    assert shares(gateway, 20) == {"second": 20}
    second.stop()
    assert shares(gateway, 20) == {"spare": 20}
    first.start()
    wait_for_servers(gateway, "first")


def test_a_target_that_does_not_resolve_gives_way(gateway, dns, config, backend, refusing):
    dns.publish(NAME, srv("missing.example.test", refusing, 1), srv(HOST, backend.port, 2))
    gateway.start(config)
    assert {gateway.request("POST", "/", body=b"data").text for _ in range(10)} == {"backend"}


def test_changed_records_are_followed(gateway, dns, config, new_backend):
    first, second = new_backend("first"), new_backend("second")
    dns.publish(NAME, srv(HOST, first.port, 1), srv(HOST, second.port, 2))
    start_serving(gateway, config)
    dns.publish(NAME, srv(HOST, first.port, 2), srv(HOST, second.port, 1))
    wait_for_servers(gateway, "second")
    dns.publish(NAME, srv(HOST, new_backend("third").port, 3))
    wait_for_servers(gateway, "third")


def test_the_records_and_their_targets_each_have_their_ttl(gateway, dns, config, backend, new_backend):
    share_a_port(backend, new_backend("moved", host="127.0.0.2"))
    dns.publish(NAME, srv(HOST, backend.port), ttl=3600)
    start_serving(gateway, config)
    dns.wait_for_questions(HOST, 2)
    dns.publish(HOST, address("127.0.0.2"))
    wait_for_servers(gateway, "moved")
    assert len(dns.times_asked(NAME, SRV)) == 1


@pytest.mark.parametrize("error", [NO_SUCH_NAME, SERVER_FAILURE, NO_ERROR],
                         ids=["no such name", "server failure", "no records"])
def test_a_failed_look_up_keeps_the_last_answer(gateway, dns, config, backend, new_backend, error):
    dns.publish(NAME, srv(HOST, backend.port))
    start_serving(gateway, config)
    dns.error = error
    dns.publish(NAME)
    gateway.events.wait_for("WARN", NAME)
    assert servers_in_use(gateway) == {"backend"}

    dns.publish(NAME, srv(HOST, new_backend("new").port))
    dns.error = NO_ERROR
    wait_for_servers(gateway, "new")


def test_a_name_that_is_missing_at_start_is_found_later(gateway, dns, config, backend):
    gateway.start(config)
    assert gateway.get("/").cause in ("dns_failed", "no_servers")
    gateway.events.wait_for("WARN", NAME)
    dns.publish(NAME, srv(HOST, backend.port))
    wait_for_servers(gateway, "backend")


def test_a_target_of_one_dot_is_no_server(gateway, dns, config, backend, refusing):
    dns.publish(NAME, srv(".", refusing), srv(HOST, backend.port))
    start_serving(gateway, config + "[defaults.routes]\nretry.attempts = 1")
    assert servers_in_use(gateway) == {"backend"}


def test_an_answer_too_large_for_a_datagram_is_fetched_over_tcp(gateway, dns, config, backend, new_port):
    spares = [srv(HOST, new_port(), priority=2) for _ in range(40)]
    dns.publish(NAME, *spares, srv(HOST, backend.port))
    start_serving(gateway, config)
    assert servers_in_use(gateway) == {"backend"}


@pytest.mark.parametrize("certified, failure", [(HOST, (200, None)),
                                                ("billing.example.test", (502, "upstream_tls"))])
def test_tls_verifies_the_target(gateway, dns, config, new_stream_backend, authority, certified, failure):
    stream_backend = new_stream_backend("http1", server_context(authority.issue(certified), ["http/1.1"]),
                                        handler=lambda call: call.respond(200, b"secure"))
    dns.publish(NAME, srv(HOST, stream_backend.port))
    gateway.start(config + f'tls.ca = "{authority.root}"')
    assert gateway.get("/").failure == failure
