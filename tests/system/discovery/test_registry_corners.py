"""Aliases, grace and saved lists where they meet each other."""

import json

from support.discovery import TO_BILLING, servers_in_use, start_serving
from support.servers.mock_consul import entry
from support.servers.mock_eureka import DELTA, instance
from support.waiting import wait_until

EVERYTHING = '[auto_routes]\ninclude = ["*"]\n'


def test_a_service_that_is_routed_by_its_vip_gets_no_route_by_leaving(gateway, eureka, backend):
    other = {"OTHER": [instance(backend.port)]}
    eureka.publish({"ORDER-SERVICE": [instance(backend.port, vipAddress="orders")], **other})
    gateway.start(eureka.table() + EVERYTHING + '[routes.open]\npath = "/public/**"\nservice = "orders"\n')
    eureka.publish(other)
    wait_until(lambda: gateway.get("/public").status == 503, "the service to leave")
    gateway.reload(eureka.table() + EVERYTHING + '[routes.open]\npath = "/open/**"\nservice = "orders"\n')
    assert gateway.get("/order-service/admin").failure == (404, "no_route")


def test_an_automatic_route_does_not_reach_an_excluded_service_by_its_vip(gateway, eureka, new_backend):
    eureka.publish({"BILLING": [instance(new_backend("public").port)],
                    "BILLING-INTERNAL": [instance(new_backend("internal").port, vipAddress="billing")]})
    gateway.start(eureka.table() + EVERYTHING + 'exclude = ["*-internal"]\n')
    assert {gateway.get("/billing/x").text for _ in range(6)} == {"public"}


def test_a_vip_that_is_down_does_not_fall_through_to_its_applications_others(gateway, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port, vipAddress="billing", status="DOWN", instanceId="a"),
                                instance(backend.port, vipAddress="billing-test", instanceId="b")]})
    gateway.start(eureka.table() + TO_BILLING)
    assert gateway.get("/").failure == (503, "no_servers")


def test_the_saved_list_gets_grace_when_a_restarted_eureka_has_a_few_clients_back(gateway, eureka, backend):
    early = {f"APP-{number}": [instance(backend.port)] for number in range(2)}
    eureka.publish({name: [instance(backend.port)] for name in ("BILLING", "C", "D", *early)})
    start_serving(gateway, eureka.table() + TO_BILLING)
    gateway.stop()
    eureka.publish_quietly(early)
    gateway.start(eureka.table() + TO_BILLING)
    assert servers_in_use(gateway) == {"backend"}


def test_the_gateways_own_registration_does_not_stand_in_the_way_of_grace(gateway, eureka, backend):
    own = {"GATEHOUSE": [instance(gateway.http_port)]}
    eureka.publish({"BILLING": [instance(backend.port)], **own})
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.publish_quietly(own)
    gateway.events.wait_for("vanished")
    assert servers_in_use(gateway) == {"backend"}


def test_dead_servers_in_grace_fail_no_request_while_a_listed_one_lives(gateway, eureka, backend,
                                                                        new_backend):
    dead = [new_backend(f"dead-{number}") for number in range(8)]
    eureka.publish({name: [instance(each.port) for each in dead] for name in ("BILLING", "OTHER")})
    start_serving(gateway, eureka.table() + TO_BILLING)
    for each in dead:
        each.stop()
    eureka.publish_quietly({"BILLING": [instance(backend.port)]})
    gateway.events.wait_for("now has 9 servers")
    eureka.wait_for_polls(2)
    assert {gateway.get("/").status for _ in range(20)} == {200}


def test_deltas_that_keep_breaking_off_are_logged_once(gateway, eureka, backend):
    def break_deltas(peer, request):
        if request.target != DELTA:
            return eureka.serve(peer, request)
        peer.send(b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n{")
        peer.close()

    eureka.publish({"BILLING": [instance(backend.port)]})
    eureka.behaviour = break_deltas
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.wait_for_polls(10)
    assert (len(gateway.events.matching("failed")), gateway.events.matching("answers again")) == (1, [])


def test_consuls_saved_list_outlives_an_answer_about_something_else(gateway, consul, backend):
    def list_only_names(peer, request):
        if "catalog" in request.target and "index" not in request.target:
            peer.respond(200, b'{"billing":[]}', {"X-Consul-Index": "5"})

    consul.publish("billing", entry(backend.port))
    start_serving(gateway, consul.table() + EVERYTHING, "/billing/")
    gateway.stop()
    consul.behaviour = list_only_names
    gateway.start(consul.table() + EVERYTHING)
    assert gateway.get("/billing/").status == 200
    gateway.stop()
    assert "billing" in json.loads((gateway.state_dir / "registries/consul.json").read_text())["services"]
