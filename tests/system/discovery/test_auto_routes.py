"""A route for each service that a registry lists."""

from collections import Counter

import pytest

from support.configs import HELLO, responder
from support.discovery import servers_in_use, start_serving, wait_for_servers
from support.servers.backend import answer
from support.servers.mock_consul import HEALTH, entry
from support.servers.mock_eureka import instance
from support.waiting import wait_until

EVERYTHING = '[auto_routes]\ninclude = ["*"]\n'
NO_ROUTE = (404, "no_route")


@pytest.fixture
def publish(eureka, backend):
    """Lists applications in Eureka, all served by `backend`."""
    return lambda *names: eureka.publish({name: [instance(backend.port)] for name in names})


def routed(gateway, *names):
    return [name for name in names if gateway.get(f"/{name}/x").failure != NO_ROUTE]


def test_there_are_none_unless_asked_for(gateway, eureka, publish):
    publish("BILLING")
    gateway.start(eureka.table() + "[services.billing]")
    eureka.wait_for_polls()
    assert routed(gateway, "billing") == []


@pytest.mark.parametrize("prefix, stripped", [("", "/billing"), ("/api/v1", "/api/v1/billing")])
def test_a_service_is_routed_from_the_start_without_its_prefix(gateway, eureka, backend, publish, prefix,
                                                               stripped):
    publish("BILLING")
    gateway.start(eureka.table() + EVERYTHING + (f'prefix = "{prefix}"' if prefix else ""))
    record = gateway.access.record_of(gateway.get(f"{stripped}/a%2Fb/c?d=e"))
    assert (record["route"], record["service"], record["status"]) == ("auto:billing", "billing", 200)
    assert backend.last_request.headers["x-forwarded-prefix"] == stripped
    gateway.get(stripped)
    assert backend.targets == ["/a%2Fb/c?d=e", "/"]
    assert routed(gateway, "BILLING", "billings", "api/billing") == []


def test_include_and_exclude_take_wildcards_in_any_case(gateway, eureka, publish):
    names = ["shop-cart", "shop-internal", "shop", "v1", "v10", "other"]
    publish(*(name.upper() for name in names))
    auto_routes = '[auto_routes]\ninclude = ["Shop-*", "v?"]\nexclude = ["*-INTERNAL"]'
    start_serving(gateway, eureka.table() + auto_routes, "/v1")
    assert routed(gateway, *names) == ["shop-cart", "v1"]


def test_an_excluded_service_is_not_reached_by_its_virtual_address(gateway, eureka, backend, new_backend):
    eureka.publish({"BILLING": [instance(backend.port)],
                    "LEDGER-INTERNAL": [instance(new_backend("internal").port, vipAddress="ledger")]})
    start_serving(gateway, eureka.table() + EVERYTHING + 'exclude = ["*-internal"]', "/billing")
    assert routed(gateway, "ledger-internal", "ledger") == []


def test_a_new_service_gets_a_route_without_a_reload(gateway, eureka, publish):
    publish("BILLING")
    start_serving(gateway, eureka.table() + EVERYTHING, "/billing")
    kept = gateway.http2()
    assert kept.get("/stock").failure == NO_ROUTE
    publish("BILLING", "STOCK")
    assert wait_until(lambda: (status := kept.get("/stock").status) != 404 and status, "a route") == 200


def test_a_request_in_flight_survives_new_routes(gateway, eureka, backend, scripted):
    slow = {"SLOW": [instance(scripted.port)]}
    eureka.publish(slow)
    gateway.start(eureka.table() + EVERYTHING)
    exchange = gateway.http1().begin("GET", "/slow")
    peer = scripted.accept_request()
    eureka.publish({**slow, "STOCK": [instance(backend.port)]})
    gateway.wait_until_serving("/stock")
    peer.respond(200, b"finished")
    assert exchange.read_response().text == "finished"


def test_new_routes_and_reloads_keep_pools_and_breakers(gateway, eureka, backend, new_backend):
    listed = {"BILLING": [instance(backend.port)],
              "BROKEN": [instance(new_backend("broken", answer(503)).port)]}
    eureka.publish(listed)
    config = (eureka.table() + EVERYTHING
              + '[defaults.routes]\nbreaker = { min_requests = 3, open_for = "1m" }\n')
    start_serving(gateway, config, "/billing")
    wait_for_servers(gateway, "breaker_open", target="/broken")
    eureka.publish({**listed, "STOCK": [instance(new_backend("stock").port)]})
    gateway.wait_until_serving("/stock")
    gateway.reload(config + HELLO)
    assert gateway.get("/broken").cause == "breaker_open"
    assert [gateway.get(target).text for target in ("/billing", "/stock")] == ["backend", "stock"]
    assert backend.connection_count == 1


def test_a_service_that_leaves_keeps_its_route(gateway, eureka, publish):
    publish("BILLING", "STOCK")
    start_serving(gateway, eureka.table() + EVERYTHING, "/billing")
    publish("STOCK")
    wait_for_servers(gateway, "no_servers", target="/billing")
    publish("STOCK", "NEW")
    gateway.wait_until_serving("/new")
    gateway.reload()
    assert gateway.get("/billing").failure == (503, "no_servers")
    publish("BILLING", "STOCK", "NEW")
    gateway.wait_until_serving("/billing")


def test_the_routes_take_the_defaults(gateway, eureka, publish):
    publish("BILLING", "STOCK")
    start_serving(gateway, eureka.table() + EVERYTHING + responder("spare") + """
        [defaults.routes]
        response_headers = { set = { x-edge = "yes" } }
        fallback = "spare"
    """, "/billing")
    assert gateway.get("/billing").headers["x-edge"] == "yes"
    publish("STOCK")
    gateway.wait_until_serving("/billing", "spare")


@pytest.mark.parametrize("table", ["services.billing", "defaults.services"])
def test_the_services_settings_apply(gateway, eureka, new_backend, table):
    eureka.publish({"BILLING": [instance(new_backend(lane).port, metadata={"lane": lane})
                                for lane in ("blue", "green")]})
    start_serving(gateway, eureka.table() + EVERYTHING + f'[{table}]\nsubset.metadata.lane = "blue"',
                  "/billing")
    assert servers_in_use(gateway, "/billing") == {"blue"}


def test_every_written_route_ranks_higher(gateway, eureka, publish):
    publish("BILLING")
    gateway.start(eureka.table() + EVERYTHING
                  + responder("written", 'path = "/**"', "priority = -1000", 'when = { "query:w" = true }'))
    assert gateway.get("/billing/x").text == "backend"
    assert gateway.get("/billing/x?w").text == "written"


@pytest.mark.parametrize("written", [
    'service = "Billing"',
    'service = "invoices"',
    'service = "money"\n[services.money]\nname = "billing"',
    'split = [{ service = "billing", weight = 1 }]',
], ids=["by name", "by virtual address", "by another name", "in a split"])
def test_a_service_that_a_written_route_names_gets_none(gateway, eureka, backend, publish, written):
    eureka.publish({"BILLING": [instance(backend.port, vipAddress="billing,invoices")],
                    "STOCK": [instance(backend.port)]})
    start_serving(gateway, eureka.table() + EVERYTHING + f'[routes.pay]\npath = "/pay"\n{written}\n', "/pay")
    assert routed(gateway, "billing", "invoices", "money", "stock") == ["stock"]


def test_the_gateways_own_name_and_odd_names_get_none(gateway, eureka, publish):
    publish("EDGE", "A.B_C~D-1", "A B", "A/B", "A:B", "*", "**", "{ID}", "É", "..", ".", "")
    start_serving(gateway, '[gateway]\nname = "Edge"\n' + eureka.table() + EVERYTHING, "/a.b_c~d-1")
    assert routed(gateway, "edge", "a%20b", "a/b", "a:b", "*", "%C3%89", "%C3%A9", "anything") == []


def test_consuls_catalog_is_followed_but_for_consul_itself(gateway, consul, backend):
    for name in ("consul", "Billing", "db-internal"):
        consul.publish(name, entry(backend.port))
    gateway.start(consul.table() + EVERYTHING + 'exclude = ["*-internal"]')
    assert gateway.get("/billing").text == "backend"
    consul.publish("stock", entry(backend.port))
    assert wait_until(lambda: (status := gateway.get("/stock").status) != 404 and status, "a route") == 200
    assert routed(gateway, "consul", "db-internal") == []
    assert HEALTH + "db-internal" not in {query.path for query in consul.queries}
    consul.publish("stock")
    wait_for_servers(gateway, "no_servers", target="/stock")


@pytest.mark.parametrize("default", ["eureka", "consul"])
def test_every_registry_counts_and_the_default_has_a_shared_name(gateway, eureka, consul, new_backend,
                                                                 default):
    in_eureka, in_consul = new_backend("eureka"), new_backend("consul")
    eureka.publish({name: [instance(in_eureka.port)] for name in ("SHARED", "OLD")})
    for name in ("shared", "new"):
        consul.publish(name, entry(in_consul.port))
    gateway.start("".join(each.table(f"default = {str(each.name == default).lower()}")
                          for each in (eureka, consul)) + EVERYTHING)
    gateway.wait_until_serving("/old", "eureka")
    gateway.wait_until_serving("/new", "consul")
    assert servers_in_use(gateway, "/shared") == {default}


def test_a_name_moves_to_the_default_registry_once_that_lists_it(gateway, eureka, other_eureka, publish,
                                                                 new_backend):
    other_eureka.publish({"BILLING": [instance(new_backend("old").port)]})
    start_serving(gateway, eureka.table("default = true") + other_eureka.table(name="old") + EVERYTHING,
                  "/billing")
    publish("BILLING")
    wait_for_servers(gateway, "backend", target="/billing")


def test_a_reload_adds_narrows_and_removes_the_routes(gateway, eureka, publish):
    publish("BILLING", "STOCK")
    gateway.start(eureka.table() + HELLO)
    for keys, expected in [(EVERYTHING, ["billing", "stock"]),
                           (EVERYTHING + 'exclude = ["stock"]', ["billing"]),
                           ("", [])]:
        gateway.reload(eureka.table() + HELLO + keys)
        assert routed(gateway, "billing", "stock") == expected


def test_a_refused_reload_leaves_the_routes_following_the_registry(gateway, eureka, publish):
    publish("BILLING")
    start_serving(gateway, eureka.table() + EVERYTHING, "/billing")
    assert not gateway.try_reload(eureka.table() + EVERYTHING + 'prefix = "/api"\nnonsense = 1')
    publish("BILLING", "STOCK")
    gateway.wait_until_serving("/stock", "backend")


def test_there_are_at_most_ten_thousand(gateway, eureka, publish):
    names = [f"s{number}" for number in range(10_020)]
    publish(*(name.upper() for name in names))
    # With no server in the subset, a route answers 503 and opens no connection.
    gateway.launch(eureka.table(refresh="1h") + EVERYTHING + '[log]\nlevel = "info"\naccess = "off"\n'
                   + '[defaults.services]\nsubset.metadata.lane = "none"\n')
    wait_until(lambda: "ready: " in gateway.events.text(), "a start that is slow under a sanitizer", 120)
    wait_until(lambda: routed(gateway, "s0", "s5000", "s9999"), "the routes", 120)
    client = gateway.http1()
    assert Counter(client.get(f"/{name}").status for name in names) == {503: 10_000, 404: 20}
