"""Services made of A and AAAA records, and host names from every other source."""

import contextlib
import itertools

import pytest

from support.certificates import server_context
from support.configs import HELLO
from support.discovery import TO_BILLING, servers_in_use, start_serving, wait_for_servers
from support.ports import has_ipv6_loopback
from support.servers.mock_consul import entry
from support.servers.mock_dns import (NO_ERROR, NO_SUCH_NAME, REFUSED, SERVER_FAILURE, MockNameServer,
                                      address, share_a_port)
from support.servers.mock_eureka import eureka_table, instance
from support.waiting import let_time_pass, wait_until

NAME = "billing.example.test"
FIRST, SECOND = address("127.0.0.1"), address("127.0.0.2")


def by_name(port, keys="", name=NAME):
    return f'{TO_BILLING}[services.billing]\ndns = "{name}:{port.number}"\n{keys}\n'


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


@pytest.fixture
def port(new_backend):
    """Where the backends "first" and "second" listen, each on its own address."""
    first = new_backend("first")
    share_a_port(first, new_backend("second", host="127.0.0.2"))
    return first.port


def test_each_a_record_is_a_server_from_the_start(gateway, dns, port):
    dns.publish(NAME, FIRST, SECOND)
    gateway.start(dns.table() + by_name(port))
    assert servers_in_use(gateway) == {"first", "second"}


@pytest.mark.skipif(not has_ipv6_loopback(), reason="no IPv6 on loopback")
@pytest.mark.parametrize("others", [[], [FIRST]], ids=["alone", "beside an A record"])
def test_each_aaaa_record_is_a_server(gateway, dns, new_backend, others):
    four = new_backend("four")
    share_a_port(four, new_backend("six", host="::1"))
    dns.publish(NAME, address("::1"), *others)
    start_serving(gateway, dns.table() + by_name(four.port))
    assert servers_in_use(gateway) == ({"four", "six"} if others else {"six"})


def test_a_record_that_refuses_costs_no_request(gateway, dns, backend):
    dns.publish(NAME, SECOND, FIRST)
    start_serving(gateway, dns.table() + by_name(backend.port))
    assert {gateway.request("POST", "/", body=b"data").status for _ in range(10)} == {200}


def test_records_come_and_go_and_the_others_keep_their_connections(gateway, dns, backend, new_backend):
    share_a_port(backend, new_backend("new", host="127.0.0.2"))
    dns.publish(NAME, FIRST)
    start_serving(gateway, dns.table() + by_name(backend.port))
    dns.publish(NAME, SECOND, FIRST)
    wait_for_servers(gateway, "backend", "new")
    dns.publish(NAME, FIRST)
    wait_for_servers(gateway, "backend")
    assert backend.connection_count == 1


@pytest.mark.parametrize("ttl, seconds", [(0, 1), (2, 2)])
def test_a_name_is_looked_up_as_its_ttl_ends_but_not_within_a_second(gateway, dns, port, ttl, seconds):
    dns.publish(NAME, FIRST, ttl=ttl)
    start_serving(gateway, dns.table() + by_name(port))
    wait_until(lambda: gateway.is_serving("/") and len(dns.times_asked(NAME)) >= 3, "three look-ups")
    assert seconds - 0.2 < min(gaps(dns.times_asked(NAME))) < seconds + 0.9


def test_a_long_ttl_outlasts_requests_and_reloads(gateway, dns, port):
    dns.publish(NAME, FIRST, ttl=3600)
    start_serving(gateway, dns.table() + by_name(port))
    gateway.reload(dns.table() + by_name(port) + HELLO)
    let_time_pass(1.2)
    assert servers_in_use(gateway) == {"first"}
    assert len(dns.times_asked(NAME)) == 1


@pytest.mark.parametrize("error", [NO_SUCH_NAME, SERVER_FAILURE, REFUSED, NO_ERROR, None],
                         ids=["no such name", "server failure", "refused", "no records", "silence"])
def test_a_failed_look_up_keeps_the_last_answer(gateway, dns, port, error):
    dns.publish(NAME, FIRST)
    start_serving(gateway, dns.table() + by_name(port))
    dns.error = error
    dns.publish(NAME)
    gateway.events.wait_for("WARN", NAME)
    assert servers_in_use(gateway) == {"first"}

    dns.publish(NAME, SECOND)
    dns.error = NO_ERROR
    wait_for_servers(gateway, "second")


def test_a_missing_name_is_tried_every_two_seconds_and_logged_once(gateway, dns, port):
    gateway.start(dns.table() + by_name(port))
    assert gateway.get("/").failure == (502, "dns_failed")
    wait_until(lambda: len(dns.times_asked(NAME)) >= 2, "a second look-up")
    dns.publish(NAME, FIRST, ttl=60)
    wait_for_servers(gateway, "first")
    assert 1.8 < min(gaps(dns.times_asked(NAME))) < 2.9
    assert len(gateway.events.matching("WARN", "cannot resolve")) == 1


def test_a_silent_name_server_holds_up_no_other_route(gateway, dns, port):
    dns.error = None
    gateway.start(dns.table() + by_name(port) + HELLO)
    assert gateway.get("/hello").status == 200
    assert gateway.get("/").cause in ("dns_failed", "no_servers")


def test_the_hosts_file_goes_before_dns(gateway, dns, port):
    dns.publish("localhost", SECOND)
    start_serving(gateway, dns.table() + by_name(port, name="localhost"))
    assert servers_in_use(gateway) == {"first"}


def test_a_dead_name_server_gives_way_to_the_next(gateway, dns, port):
    dns.publish(NAME, FIRST)
    with contextlib.closing(MockNameServer()) as failing:
        failing.error = SERVER_FAILURE
        start_serving(gateway,
                      f'[gateway]\nnameservers = ["{failing.address}", "{dns.address}"]\n' + by_name(port))
        assert failing.times_asked(NAME)


def test_a_reload_changes_the_name_servers(gateway, dns, port):
    dns.publish(NAME, FIRST)
    start_serving(gateway, dns.table() + by_name(port))
    with contextlib.closing(MockNameServer()) as other:
        other.publish(NAME, SECOND)
        gateway.reload(other.table() + by_name(port))
        wait_for_servers(gateway, "second")


@pytest.mark.parametrize("certified, failure", [(NAME, (200, None)), ("127.0.0.1", (502, "upstream_tls"))])
def test_tls_verifies_the_name_and_not_the_address(gateway, dns, new_stream_backend, authority, certified,
                                                   failure):
    stream_backend = new_stream_backend("http1", server_context(authority.issue(certified), ["http/1.1"]),
                                        handler=lambda call: call.respond(200, b"secure"))
    dns.publish(NAME, FIRST)
    gateway.start(dns.table() + by_name(stream_backend.port, f'tls.ca = "{authority.root}"'))
    assert gateway.get("/").failure == failure


@pytest.mark.parametrize("source", ["list", "url", "file", "eureka", "consul"])
def test_a_host_name_from_any_source_is_refreshed(gateway, dns, eureka, consul, port, source):
    listing = f'servers = ["{NAME}:{port.number}"]\n'
    (gateway.folder / "billing.toml").write_text(listing)
    eureka.publish({"BILLING": [instance(port, hostName=NAME)]})
    consul.publish("billing", entry(port, Address=NAME))
    dns.publish(NAME, FIRST)
    start_serving(gateway, dns.table() + {
        "list": f"{TO_BILLING}[services.billing]\n{listing}",
        "url": f'[routes.all]\npath = "/**"\nurl = "http://{NAME}:{port.number}"\n',
        "file": f'{TO_BILLING}[services.billing]\nfile = "billing.toml"\n',
        "eureka": TO_BILLING + eureka.table(),
        "consul": TO_BILLING + consul.table(),
    }[source])
    assert servers_in_use(gateway) == {"first"}
    dns.publish(NAME, SECOND)
    wait_for_servers(gateway, "second")


def test_a_listed_name_that_does_not_resolve_is_dns_failed(gateway, dns, port):
    gateway.start(dns.table() + TO_BILLING + f'[services.billing]\nservers = ["{NAME}:{port.number}"]')
    response = gateway.get("/")
    assert response.failure == (502, "dns_failed")
    assert NAME not in response.text


def test_a_registrys_own_name_is_refreshed(gateway, dns, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    dns.publish("eureka.example.test", SECOND)
    gateway.start(dns.table() + eureka_table(f"http://eureka.example.test:{eureka.port.number}/eureka/")
                  + TO_BILLING)
    gateway.events.wait_for("registry eureka", "failed")
    dns.publish("eureka.example.test", FIRST)
    wait_for_servers(gateway, "backend")
    assert eureka.last_request.headers["host"] == f"eureka.example.test:{eureka.port.number}"
