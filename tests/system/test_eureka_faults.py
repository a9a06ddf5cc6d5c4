"""Discovery against a mock registry that says odd things, fails or falls silent."""

import base64

import pytest

from support.backend import answer, reset_connection, send_raw, stay_silent
from support.configs import HELLO
from support.mock_eureka import instance
from support.programs import h2load_successes
from support.waiting import in_background, wait_until

JSON = {"Content-Type": "application/json"}

REGISTRY_FAULTS = {
    "500": answer(500),
    "403 while starting": answer(403),
    "reset": reset_connection,
    "not HTTP": send_raw(b"garbage\r\n\r\n"),
    "HTML": answer(200, b"<html>Please sign in</html>", {"Content-Type": "text/html"}),
    "empty body": answer(200, b"", JSON),
    "cut-off JSON": answer(200, b'{"applications":{"application":[', JSON),
    "other JSON": answer(200, b'{"error":"maintenance"}', JSON),
    "wrong types": answer(200, b'{"applications":[1,2]}', JSON),
    "corrupt gzip": answer(200, b"\x1f\x8b\x08\x00corrupt", {**JSON, "Content-Encoding": "gzip"}),
}


def discovering(*urls, registry="", route=""):
    listed = ", ".join(f'"{url}"' for url in urls)
    return (f'[discovery.eureka]\nurls = [{listed}]\nrefresh = "100ms"\n{registry}\n'
            f'[routes.all]\npath = "/**"\nservice = "billing"\n{route}\n')


def servers_in_use(gateway):
    responses = [gateway.get("/") for _ in range(6)]
    return {response.cause or response.text for response in responses}


@pytest.fixture
def billing(eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    return backend


def start_serving(gateway, config):
    gateway.start(config)
    gateway.wait_until_serving("/")


def test_a_route_finds_its_service_whatever_the_case(gateway, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port, vipAddress="BILLING")]})
    start_serving(gateway, discovering(eureka.service_url))
    record = gateway.access.record_of(gateway.get("/"))
    assert (record["service"], record["server"]) == ("billing", backend.address)


def test_the_virtual_address_counts_before_the_application_name(gateway, eureka, new_backend):
    eureka.publish({"BILLING": [instance(new_backend("by name").port, vipAddress="legacy")],
                    "PAYMENTS": [instance(new_backend("by address").port, vipAddress="payments,billing")]})
    start_serving(gateway, discovering(eureka.service_url))
    assert servers_in_use(gateway) == {"by address"}


def test_a_service_may_have_another_name_in_another_registry(gateway, eureka, backend, refusing):
    eureka.publish({"INVOICES": [instance(backend.port)]})
    start_serving(gateway, discovering(f"http://{refusing.address}/eureka/", registry="default = true") + f"""
        [discovery.old]
        type = "eureka"
        urls = ["{eureka.service_url}"]
        [services.billing]
        discovery = "old"
        name = "invoices"
    """)
    assert servers_in_use(gateway) == {"backend"}


def test_only_instances_that_are_up_get_traffic(gateway, eureka, new_backend):
    statuses = ["UP", "DOWN", "STARTING", "OUT_OF_SERVICE", "UNKNOWN", "RESTING"]
    eureka.publish({"BILLING": [instance(new_backend(status).port, status=status) for status in statuses]})
    start_serving(gateway, discovering(eureka.service_url))
    assert servers_in_use(gateway) == {"UP"}


def test_the_older_spellings_of_the_document_are_read(gateway, eureka, backend):
    lone = {"hostName": "127.0.0.1", "port": {"$": str(backend.port.number), "@enabled": True}}
    eureka.document = {"applications": {"application": {"name": "BILLING", "instance": lone}}}
    start_serving(gateway, discovering(eureka.service_url.rstrip("/")))
    assert servers_in_use(gateway) == {"backend"}


def test_an_unusable_instance_does_not_spoil_the_others(gateway, eureka, backend, refusing):
    unusable = {**instance(refusing), "port": {"$": "many", "@enabled": "true"}}
    eureka.publish({"BILLING": [unusable, instance(backend.port)]})
    start_serving(gateway, discovering(eureka.service_url))
    assert servers_in_use(gateway) == {"backend"}


@pytest.mark.parametrize("setting, host_name, ip_address", [
    ("", "localhost", "127.0.0.2"), ("prefer_ip = true", "127.0.0.2", "127.0.0.1")], ids=["name", "ip"])
def test_prefer_ip_chooses_the_address(gateway, eureka, backend, setting, host_name, ip_address):
    eureka.publish({"BILLING": [instance(backend.port, hostName=host_name, ipAddr=ip_address)]})
    start_serving(gateway, discovering(eureka.service_url, registry=setting))
    assert servers_in_use(gateway) == {"backend"}


def test_credentials_in_the_url_are_sent_and_never_logged(gateway, eureka, billing):
    gateway.start(discovering(f"http://reader:${{PASSWORD}}@{eureka.address}/eureka/"),
                  env={"PASSWORD": "open%40sesame"})
    eureka.wait_for_polls(1)
    expected = base64.b64encode(b"reader:open@sesame").decode()
    assert eureka.last_request.headers["authorization"] == f"Basic {expected}"

    eureka.behaviour = answer(401)
    gateway.events.wait_for("401", eureka.address)
    assert "sesame" not in gateway.events.text()


def test_a_listed_server_that_refuses_costs_no_request(gateway, eureka, backend, refusing):
    eureka.publish({"BILLING": [instance(refusing), instance(backend.port)]})
    start_serving(gateway, discovering(eureka.service_url))
    assert {gateway.request("POST", "/", body=b"data").status for _ in range(10)} == {200}


@pytest.mark.parametrize("still_listed", [False, True], ids=["removed", "out of service"])
def test_a_withdrawn_server_gets_nothing_after_the_next_poll(gateway, eureka, new_backend, still_listed):
    leaving, staying = new_backend("leaving"), new_backend("staying")
    eureka.publish({"BILLING": [instance(leaving.port), instance(staying.port)]})
    start_serving(gateway, discovering(eureka.service_url))
    assert servers_in_use(gateway) == {"leaving", "staying"}

    remains = [instance(leaving.port, status="OUT_OF_SERVICE")] if still_listed else []
    eureka.publish({"BILLING": [*remains, instance(staying.port)]})
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"staying"}
    assert staying.connection_count == 1


def test_an_application_that_scales_to_zero_gets_503(gateway, eureka, backend):
    others = {name: [instance(backend.port)] for name in ("A", "B", "C", "D")}
    eureka.publish({**others, "BILLING": [instance(backend.port)]})
    start_serving(gateway, discovering(eureka.service_url))
    eureka.publish(others)
    eureka.wait_for_polls()
    assert gateway.get("/").failure == (503, "no_servers")


def test_an_unknown_name_gets_503_and_is_logged(gateway, eureka, backend):
    eureka.publish({"OTHER": [instance(backend.port)]})
    gateway.start(discovering(eureka.service_url))
    eureka.wait_for_polls()
    assert gateway.get("/").failure == (503, "no_servers")
    gateway.events.wait_for("WARN", "billing")


@pytest.mark.parametrize("fault", REGISTRY_FAULTS.values(), ids=REGISTRY_FAULTS)
def test_a_faulty_registry_leaves_the_last_good_list_serving(gateway, eureka, billing, new_backend, fault):
    start_serving(gateway, discovering(eureka.service_url))
    eureka.behaviour = fault
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"backend"}
    gateway.events.wait_for("WARN", "eureka")

    eureka.publish({"BILLING": [instance(new_backend("new").port)]})
    eureka.recover()
    gateway.wait_until_serving("/", "new")


def test_a_silent_registry_stalls_neither_traffic_nor_reloads(gateway, eureka, billing):
    start_serving(gateway, discovering(eureka.service_url))
    eureka.behaviour = stay_silent
    eureka.wait_for_polls(1)
    gateway.reload()
    assert servers_in_use(gateway) == {"backend"}


def test_the_gateway_starts_without_its_registry_and_catches_up(gateway, eureka, billing):
    eureka.stop()
    gateway.start(discovering(eureka.service_url) + HELLO)
    assert gateway.get("/hello").status == 200
    assert gateway.get("/").failure == (503, "no_servers")
    eureka.start()
    gateway.wait_until_serving("/", "backend")


def test_a_url_that_answers_badly_gives_way_to_the_next(gateway, eureka, billing, new_backend):
    start_serving(gateway, discovering(f"{new_backend('starting', answer(403)).url}/eureka/",
                                       eureka.service_url))
    assert servers_in_use(gateway) == {"backend"}


def test_reloads_under_load_with_one_dead_url_lose_nothing(gateway, eureka, billing, refusing):
    start_serving(gateway, discovering(f"http://{refusing.address}/eureka/", eureka.service_url))
    load = in_background(lambda: h2load_successes(gateway.https_url, 2000, "--clients", "4", "-m", "4"))
    wait_until(lambda: gateway.reload() or load.done(), "the load to end", patience=60)
    assert load.result() == 2000


def test_with_every_url_dead_the_list_survives_a_reload(gateway, eureka, billing, refusing):
    config = discovering(eureka.service_url, f"http://{refusing.address}/eureka/")
    start_serving(gateway, config)
    eureka.stop()
    gateway.events.wait_for("WARN", "eureka")
    gateway.reload(config + HELLO)
    assert servers_in_use(gateway) == {"backend"}


def test_a_service_added_by_a_reload_is_found_while_the_registry_is_down(gateway, eureka, new_backend):
    eureka.publish({name.upper(): [instance(new_backend(name).port)] for name in ("billing", "stock")})
    config = discovering(eureka.service_url)
    start_serving(gateway, config)
    eureka.stop()
    gateway.reload(config + '[routes.stock]\npath = "/stock"\nservice = "stock"\n')
    assert gateway.get("/stock").text == "stock"
