"""curl, over HTTP/2, reaches backends that gatehouse found in a real Spring Cloud Eureka server."""

import json
from collections import Counter

import pytest

from support.programs import curl
from support.waiting import PATIENCE, wait_until

BATCH = 4


@pytest.fixture
def blue(new_backend):
    return new_backend("blue")


@pytest.fixture
def green(new_backend):
    return new_backend("green")


def config_for(service, *urls, discovery=""):
    return f"""
        [discovery.eureka]
        urls = {json.dumps(urls)}
        refresh = "200ms"
        {discovery}

        [routes.orders]
        path = "/orders/**"
        service = "{service}"
        breaker = false  # the tests poll through spells without servers, which would open it
    """


def answers(gateway):
    """Sends a batch of requests on one connection. Counts each backend's name, or else the status."""
    output = curl("--http2", "--cacert", gateway.authority.root,
                  "--write-out", "\t%{http_version}\t%{http_code}\f",
                  f"{gateway.https_url}/orders/[1-{BATCH}]")
    counts = Counter()
    for response in output.split("\f")[:-1]:
        body, version, status = response.rsplit("\t", 2)
        assert version == "2"
        counts[body if status == "200" else int(status)] += 1
    return counts


def shared_evenly(*backends):
    return {backend.name: BATCH // len(backends) for backend in backends}


def wait_for_answers(gateway, expected):
    seen = []

    def probe():
        seen.append(answers(gateway))
        return seen[-1] == expected

    try:
        wait_until(probe, "the expected answers")
    except TimeoutError:
        pytest.fail(f"expected {expected}, but the last answers were {dict(seen[-1])}")
    return seen


def wait_for_change_without_failures(gateway, expected):
    seen = wait_for_answers(gateway, expected)
    assert not [answer for batch in seen for answer in batch if isinstance(answer, int)]
    assert answers(gateway) == expected


def start_with(gateway, registry, app, *backends):
    for backend in backends:
        registry.register(app, backend)
    gateway.start(config_for(app, registry.service_url))
    wait_for_answers(gateway, shared_evenly(*backends))


def test_requests_are_shared_between_two_registered_backends(gateway, registry, app, blue, green):
    start_with(gateway, registry, app, blue, green)

    assert answers(gateway) == shared_evenly(blue, green)
    assert sorted(blue.targets[-2:] + green.targets[-2:]) == [f"/orders/{n}" for n in range(1, BATCH + 1)]


def test_a_service_that_registers_after_the_start_is_found(gateway, registry, app, blue):
    gateway.start(config_for(app, registry.service_url))
    assert answers(gateway) == {503: BATCH}

    registry.register(app, blue)
    wait_for_answers(gateway, shared_evenly(blue))


def test_an_instance_out_of_service_gets_no_traffic_until_it_is_back(gateway, registry, app, blue, green):
    start_with(gateway, registry, app, blue, green)

    registry.override_status(app, blue, "OUT_OF_SERVICE")
    wait_for_change_without_failures(gateway, shared_evenly(green))

    registry.clear_override(app, blue)
    wait_for_change_without_failures(gateway, shared_evenly(blue, green))


def test_a_cancelled_instance_gets_no_traffic(gateway, registry, app, blue, green):
    start_with(gateway, registry, app, blue, green)

    registry.cancel(app, green)
    wait_for_change_without_failures(gateway, shared_evenly(blue))


@pytest.mark.parametrize("spell", [str.upper, str.title])
def test_the_service_name_may_be_in_another_letter_case(gateway, registry, app, blue, spell):
    registry.register(app, blue)
    gateway.start(config_for(spell(app), registry.service_url))

    wait_for_answers(gateway, shared_evenly(blue))


def test_prefer_ip_connects_to_the_address_instead_of_the_host_name(gateway, registry, app, blue):
    # The backend does not listen on this other loopback address.
    registry.register(app, blue, hostName="127.0.0.2")
    gateway.start(config_for(app, registry.service_url, discovery="prefer_ip = true"))

    wait_for_answers(gateway, shared_evenly(blue))


@pytest.mark.parametrize("dead_position", [0, 1])
def test_one_dead_url_of_two_does_not_stop_discovery(gateway, registry, app, blue, green, refusing,
                                                     dead_position):
    urls = [registry.service_url]
    urls.insert(dead_position, f"http://{refusing.address}/eureka/")
    registry.register(app, blue)
    gateway.start(config_for(app, *urls))
    wait_for_answers(gateway, shared_evenly(blue))

    registry.register(app, green)
    wait_for_change_without_failures(gateway, shared_evenly(blue, green))


def test_the_last_list_is_kept_once_the_registry_stops(gateway, own_registry, app, blue, green):
    start_with(gateway, own_registry, app, blue, green)

    own_registry.stop()
    # Hanging up on a few polls proves that the gateway has seen the registry fail.
    with own_registry.port.listen() as listener:
        listener.settimeout(PATIENCE)
        for _ in range(3):
            listener.accept()[0].close()

    assert answers(gateway) == shared_evenly(blue, green)
