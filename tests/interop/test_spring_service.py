"""gatehouse and a real Spring Boot service find each other through a real Eureka server."""

import contextlib

import pytest

from interop.harness.answers import (BATCH, answers, shared_evenly, wait_for_answers,
                                     wait_for_change_without_failures)
from interop.harness.eureka_server import config_for
from interop.harness.spring_service import SERVICE, SpringService
from support.configs import HELLO
from support.programs import curl
from support.waiting import in_background, wait_until

ONLY_SPRING = {"spring": BATCH}
SHARED_WITH_BLUE = {"spring": BATCH // 2, "blue": BATCH // 2}


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory, registry):
    with contextlib.closing(SpringService(tmp_path_factory.mktemp("spring"), registry)) as created:
        yield created


@pytest.fixture
def service(shared_service):
    shared_service.start()
    return shared_service


@pytest.fixture
def sibling(registry, blue):
    """A second instance of the service."""
    registry.register(SERVICE, blue)
    yield blue
    registry.cancel(SERVICE, blue)


def test_a_route_reaches_the_service(gateway, registry, service):
    gateway.start(config_for(SERVICE, registry.service_url))

    assert answers(gateway) == ONLY_SPRING


def test_an_automatic_route_reaches_it_and_it_knows_its_public_url(gateway, registry, service):
    gateway.start(config_for("other", registry.service_url)
                  + '[auto_routes]\ninclude = ["*-service"]\nprefix = "/api"\n')
    url = f"{gateway.https_url}/api/{SERVICE}/self?page=2"
    body = bytes(range(256)) * 1024

    assert curl("--cacert", gateway.authority.root, url) == url
    echoed = gateway.request("POST", f"/api/{SERVICE}/echo",
                             {"Content-Type": "application/octet-stream"}, body)
    assert (echoed.status, echoed.body) == (200, body)
    assert gateway.access.record_of(echoed)["route"] == f"auto:{SERVICE}"


def test_its_metadata_selects_it(gateway, registry, service, sibling):
    gateway.start(config_for(SERVICE, registry.service_url)
                  + f'[services.{SERVICE}]\ndiscovery = "eureka"\n'
                  + 'subset = { metadata = { version = "2" } }\n')

    assert answers(gateway) == ONLY_SPRING


def test_a_health_check_follows_the_actuator(gateway, registry, service, sibling):
    gateway.start(config_for(SERVICE, registry.service_url)
                  + f'[services.{SERVICE}]\ndiscovery = "eureka"\n'
                  + 'health = { path = "/actuator/health", interval = "200ms" }\n')
    wait_for_answers(gateway, SHARED_WITH_BLUE)

    service.set_health("DOWN")
    try:
        wait_for_change_without_failures(gateway, shared_evenly(sibling))
        assert [instance["status"] for instance in registry.instances(SERVICE)] == ["UP", "UP"]
    finally:
        service.set_health("UP")
    wait_for_change_without_failures(gateway, SHARED_WITH_BLUE)


def start_registered(gateway, registry, name, listener):
    register = f'register = {{ listener = "{listener}", host = "localhost" }}'
    gateway.start(config_for(SERVICE, registry.service_url, discovery=register)
                  + HELLO + f'[gateway]\nname = "{name}"\nzone = "b"\n')


def test_the_service_finds_and_calls_the_gateway_until_it_stops(gateway, registry, service, app):
    start_registered(gateway, registry, app, "http")

    [instance] = wait_until(lambda: service.discovered(app), "the service to see the gateway")
    assert instance["uri"] == f"http://localhost:{gateway.http_port.number}"
    assert instance["metadata"]["zone"] == "b"
    assert service.greeting_from(app) == "hello"

    gateway.stop()
    wait_until(lambda: not service.discovered(app), "the service to see the cancellation")


def test_the_service_sees_a_tls_listener_as_https(gateway, registry, service, app):
    start_registered(gateway, registry, app, "https")

    [instance] = wait_until(lambda: service.discovered(app), "the service to see the gateway")
    assert instance["uri"] == f"https://localhost:{gateway.https_port.number}"


def test_a_graceful_shutdown_of_the_service_fails_no_request(gateway, registry, service, sibling):
    gateway.start(config_for(SERVICE, registry.service_url))
    wait_for_answers(gateway, SHARED_WITH_BLUE)
    client = gateway.http1()

    shutdown = in_background(service.shut_down)
    while not shutdown.done():
        assert client.get("/orders/1").status == 200
    shutdown.result()

    assert len(registry.instances(SERVICE)) == 1
    assert answers(gateway) == shared_evenly(sibling)
