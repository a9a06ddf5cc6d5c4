"""Several registries at once, and what a reload keeps of each."""

import pytest

from support.configs import HELLO
from support.discovery import TO_BILLING, servers_in_use, start_serving, wait_for_servers
from support.programs import h2load_successes
from support.servers.backend import stay_silent
from support.servers.mock_consul import entry
from support.servers.mock_eureka import FULL, eureka_table, instance
from support.waiting import Stopwatch, in_background, wait_until


@pytest.fixture
def billing(eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    return backend


def route_and_service(service, keys):
    return f'[routes.{service}]\npath = "/{service}"\nservice = "{service}"\n[services.{service}]\n{keys}\n'


def test_each_service_comes_from_its_own_registry(gateway, eureka, other_eureka, consul, billing,
                                                  new_backend):
    other_eureka.publish({"BILLING": [instance(new_backend("from old").port)]})
    consul.publish("billing", entry(new_backend("from consul").port))
    gateway.start(other_eureka.table(name="old") + eureka.table("default = true") + consul.table()
                  + TO_BILLING + route_and_service("legacy", 'discovery = "old"\nname = "Billing"')
                  + route_and_service("modern", 'discovery = "consul"\nname = "billing"'))
    wait_for_servers(gateway, "backend")
    wait_for_servers(gateway, "from old", target="/legacy")
    wait_for_servers(gateway, "from consul", target="/modern")


def test_a_silent_registry_does_not_hold_up_another(gateway, eureka, other_eureka, billing, new_backend):
    start_serving(gateway, other_eureka.table(name="old") + eureka.table("default = true") + TO_BILLING
                  + route_and_service("legacy", 'discovery = "old"'))
    other_eureka.behaviour = stay_silent
    other_eureka.wait_for_polls(1)
    eureka.publish({"BILLING": [instance(new_backend("new").port)]})
    gateway.wait_until_serving("/", "new")
    assert not gateway.events.matching("registry old", "failed")


def test_a_reload_neither_polls_nor_fetches_again(gateway, eureka, billing):
    config = eureka.table(refresh="1h") + TO_BILLING
    start_serving(gateway, config)
    for extra in ("", HELLO, route_and_service("again", 'name = "billing"')):
        gateway.reload(config + extra)
    assert gateway.get("/again").text == "backend"
    assert eureka.polls == [FULL]


def test_frequent_reloads_neither_starve_nor_hasten_polls(gateway, eureka, billing):
    start_serving(gateway, eureka.table(refresh="200ms") + TO_BILLING)
    stopwatch, wanted = Stopwatch(), len(eureka.polls) + 5
    wait_until(lambda: gateway.reload() or len(eureka.polls) >= wanted, "five polls")
    assert stopwatch.seconds > 0.7


def test_a_reload_changes_the_poll_rate(gateway, eureka, billing, new_backend):
    start_serving(gateway, eureka.table(refresh="1h") + TO_BILLING)
    gateway.reload(eureka.table() + TO_BILLING)
    eureka.wait_for_polls()


def test_a_reload_changes_prefer_ip(gateway, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port, hostName="127.0.0.2")]})
    gateway.start(eureka.table() + TO_BILLING)
    wait_until(lambda: gateway.get("/").cause == "connect_refused", "the host name to be tried")
    gateway.reload(eureka.table("prefer_ip = true") + TO_BILLING)
    gateway.wait_until_serving("/", "backend")


def test_a_reload_moves_to_other_urls(gateway, eureka, other_eureka, billing, new_backend):
    other_eureka.publish_quietly({"BILLING": [instance(new_backend("new").port)]})
    start_serving(gateway, eureka.table() + TO_BILLING)
    gateway.reload(other_eureka.table() + TO_BILLING)
    gateway.wait_until_serving("/", "new")
    assert other_eureka.polls[0] == FULL
    polls = len(eureka.polls)
    other_eureka.wait_for_polls()
    assert len(eureka.polls) == polls


def test_a_reload_to_another_registry_that_is_down_drops_the_list(gateway, eureka, billing, refusing):
    start_serving(gateway, eureka.table() + TO_BILLING)
    gateway.reload(eureka_table(f"http://{refusing.address}/eureka/") + TO_BILLING)
    wait_until(lambda: gateway.get("/").failure == (503, "no_servers"), "the list to be dropped")


def test_a_reload_that_adds_a_node_keeps_the_list(gateway, eureka, billing, refusing):
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.stop()
    gateway.reload(eureka_table(f"http://{refusing.address}/eureka/", eureka.service_url) + TO_BILLING)
    gateway.events.wait_for(refusing.address, "failed")
    assert servers_in_use(gateway) == {"backend"}


def test_another_registrys_instances_get_no_grace(gateway, eureka, other_eureka, billing):
    start_serving(gateway, eureka.table() + TO_BILLING)
    gateway.reload(other_eureka.table() + TO_BILLING)
    other_eureka.wait_for_polls()
    assert gateway.get("/").failure == (503, "no_servers")


def test_a_removed_registry_is_polled_no_more(gateway, eureka, other_eureka, billing):
    kept = eureka.table("default = true") + TO_BILLING
    start_serving(gateway, kept + other_eureka.table(name="old")
                  + route_and_service("legacy", 'discovery = "old"'))
    gateway.reload(kept)
    eureka.wait_for_polls()
    polls = len(other_eureka.polls)
    eureka.wait_for_polls(5)
    assert len(other_eureka.polls) == polls > 0


def test_a_registry_may_change_its_type_in_a_reload(gateway, eureka, consul, billing, new_backend):
    consul.publish("billing", entry(new_backend("from consul").port))
    start_serving(gateway, eureka.table(name="main") + TO_BILLING)
    gateway.reload(consul.table(name="main") + TO_BILLING)
    wait_for_servers(gateway, "from consul")


def test_a_silent_registry_stalls_neither_traffic_nor_reloads(gateway, eureka, billing):
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.behaviour = stay_silent
    eureka.wait_for_polls(1)
    gateway.reload()
    assert servers_in_use(gateway) == {"backend"}


def test_reloads_under_load_with_one_dead_url_lose_nothing(gateway, eureka, billing, refusing):
    start_serving(gateway,
                  eureka_table(f"http://{refusing.address}/eureka/", eureka.service_url) + TO_BILLING)
    load = in_background(lambda: h2load_successes(gateway.https_url, 2000, "--clients", "4", "-m", "4"))
    wait_until(lambda: gateway.reload() or load.done(), "the load to end", timeout=60)
    assert load.result() == 2000


def test_with_every_url_dead_the_list_survives_a_reload(gateway, eureka, billing, refusing):
    config = eureka_table(eureka.service_url, f"http://{refusing.address}/eureka/") + TO_BILLING
    start_serving(gateway, config)
    eureka.stop()
    gateway.events.wait_for("keeping the last good list")
    gateway.reload(config + HELLO)
    assert servers_in_use(gateway) == {"backend"}


def test_a_service_added_by_a_reload_is_found_while_the_registry_is_down(gateway, eureka, new_backend):
    eureka.publish({name.upper(): [instance(new_backend(name).port)] for name in ("billing", "stock")})
    config = eureka.table() + TO_BILLING
    start_serving(gateway, config)
    eureka.stop()
    gateway.reload(config + '[routes.stock]\npath = "/stock"\nservice = "stock"\n')
    assert gateway.get("/stock").text == "stock"
