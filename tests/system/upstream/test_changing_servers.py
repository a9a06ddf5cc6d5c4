"""A server that joins is eased in, and one that is removed finishes its requests."""

from collections import Counter

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import answers, assert_share, balance, wait_until_served_by
from support.configs import proxy_to
from support.server_lists import ServerFile, proxy_to_source
from support.servers.backend import answer
from support.servers.health_endpoint import HealthEndpoint, health
from support.waiting import let_time_pass, wait_until

VERY_SLOW_START = 'slow_start = "1h"\n'


@pytest.fixture
def old(new_backend):
    return new_backend("old")


@pytest.fixture
def new(new_backend):
    return new_backend("new")


def assert_new_is_starting(gateway):
    """It has a tenth of its usual half, or a tenth of the other's share."""
    wait_until(lambda: "new" in answers(gateway, 200), "the new server's first request")
    assert_share(answers(gateway, 500), "new", 0.05, 0.1)


@pytest.mark.parametrize("rule", ["round_robin", "random", "least_loaded", "hash"])
def test_a_server_that_joins_starts_with_a_tenth(gateway, old, new, rule):
    file = ServerFile(gateway, old)
    gateway.start(proxy_to_source(file.source, balance(rule) + VERY_SLOW_START))
    file.write(old, new)
    assert_new_is_starting(gateway)


def test_a_server_that_a_reload_adds_starts_slowly_through_further_reloads(gateway, old, new):
    gateway.start(proxy_to(old, service=VERY_SLOW_START))
    gateway.reload(proxy_to(old, new, service=VERY_SLOW_START))
    gateway.reload()
    assert_new_is_starting(gateway)


def test_a_server_that_becomes_healthy_starts_slowly(gateway, old, new):
    endpoint = HealthEndpoint(new, answer(503))
    gateway.start(proxy_to(old, new, service=VERY_SLOW_START + health(interval="100ms")))
    endpoint.verdict = answer(200)
    assert_new_is_starting(gateway)


def test_a_server_that_returns_from_an_ejection_starts_slowly(gateway, old, new):
    new.stop()
    gateway.start(proxy_to(old, new, service=VERY_SLOW_START + 'eject = { after = 1, base = "200ms" }'))
    answers(gateway, 2)
    gateway.events.wait_for("ejected", new.address)
    new.start()
    assert_new_is_starting(gateway)


def test_the_share_is_whole_after_slow_start(gateway, old, new):
    gateway.start(proxy_to(old, service='slow_start = "300ms"'))
    gateway.reload(proxy_to(old, new, service='slow_start = "300ms"'))
    let_time_pass(0.5)
    assert Counter(answers(gateway, 40)) == {"old": 20, "new": 20}


def test_by_default_the_share_is_whole_at_once(gateway, old, new):
    gateway.start(proxy_to(old))
    gateway.reload(proxy_to(old, new))
    assert Counter(answers(gateway, 40)) == {"old": 20, "new": 20}


def test_a_starting_server_takes_everything_when_it_is_the_only_one_in(gateway, old, new):
    gateway.start(proxy_to(old, service=VERY_SLOW_START))
    gateway.reload(proxy_to(old, new, service=VERY_SLOW_START))
    old.stop()
    assert answers(gateway, 40) == ["new"] * 40


@pytest.fixture(params=["file", "reload"])
def replace_old(request, gateway, old, new):
    """Starts a gateway for `old`, and gives a function that replaces that with `new`."""
    def replace():
        if request.param == "file":
            file.write(new)
        else:
            gateway.reload(proxy_to(new))
        wait_until_served_by(gateway, "new")

    file = ServerFile(gateway, old)
    gateway.start(proxy_to_source(file.source) if request.param == "file" else proxy_to(old))
    return replace


def test_a_removed_server_finishes_its_requests_and_gets_no_more(gateway, old, replace_old):
    holder = RequestHolder(old)
    waiting, streaming = holder.hold(gateway), holder.hold(gateway)
    streaming.peer.begin_chunked()
    streaming.exchange.read_head()
    upload = gateway.http1().begin_upload("POST", "/upload")
    upload.send(b"first ")
    wait_until(lambda: old.connection_count == 3, "the upload to begin")
    replace_old()

    waiting.finish()
    streaming.peer.send_chunk(b"streamed")
    streaming.peer.end_chunks()
    assert streaming.exchange.read_response().text == "streamed"
    upload.send(b"second")
    upload.finish()
    assert upload.read_response().text == "old"
    assert answers(gateway, 8) == ["new"] * 8
    assert old.last_request.body == b"first second"
    wait_until(lambda: old.open_connections == 0, "its connections to be closed")


def test_a_retry_goes_by_the_list_as_it_is_now(gateway, old, new):
    holder = RequestHolder(old)
    file = ServerFile(gateway, old)
    gateway.start(proxy_to_source(file.source))
    held = holder.hold(gateway)
    file.write(new)
    wait_until_served_by(gateway, "new")
    held.peer.reset()
    assert held.exchange.read_response().text == "new"
