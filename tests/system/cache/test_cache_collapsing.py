"""Concurrent misses wait for one call to the backend, however that call ends."""

import pytest
from h2.settings import SettingCodes

from support.clients.held_requests import enqueue
from support.protocol.messages import Truncated
from support.puppet import TWO_WORKERS, on_each_worker
from support.servers.cached_site import FRESH, OBEY_CLIENTS, CachedSite, cache_before, outcomes
from support.waiting import Stopwatch, let_time_pass, wait_until

LONG_COLLAPSE_TIMEOUT = 'collapse_timeout = "1m"'
ONCE = "retry.attempts = 1\n"
LARGE = bytes(1_000_000)


@pytest.fixture
def stream_backend(new_stream_backend):
    return new_stream_backend("http1")


def follow(clients, count, target="/"):
    """Returns once the gateway has taken up all the requests."""
    exchanges = [clients[number % len(clients)].begin("GET", target) for number in range(count)]
    for client in clients * 2:
        client.ping()
    return exchanges


def bodies(exchanges):
    return [exchange.read_response().text for exchange in exchanges]


def stall(gateway, *targets):
    """Requests of a client that takes the heads and no byte of a body until `resume`."""
    client = gateway.h2c()
    client.session.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 0})
    client.ping()
    exchanges = [client.begin("GET", target) for target in targets]
    for exchange in exchanges:
        exchange.read_head()

    def resume():
        client.session.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: len(LARGE)})
        client.flush()
        return [exchange.read_response().body for exchange in exchanges]

    return resume


def test_misses_on_two_workers_make_one_call(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT) + TWO_WORKERS)
    clients = on_each_worker(gateway, "h2c")
    exchanges = follow(clients, 20)
    call = stream_backend.next_call()
    unrelated = clients[0].begin("GET", "/unrelated")
    stream_backend.next_call().respond(200, b"unrelated")
    assert bodies([unrelated]) == ["unrelated"]

    call.respond(200, b"shared", FRESH)
    responses = [exchange.read_response() for exchange in exchanges]
    assert [response.text for response in responses] == ["shared"] * 20 and len(stream_backend.calls) == 2
    assert sorted(outcomes(gateway, *responses)) == ["hit"] * 19 + ["miss"]


def test_revalidations_on_two_workers_make_one_call(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT) + TWO_WORKERS)
    clients = on_each_worker(gateway, "h2c")
    first = follow(clients, 1)
    stream_backend.next_call().respond(200, b"kept", {"Cache-Control": "max-age=1", "ETag": '"1"'})
    assert bodies(first) == ["kept"]
    let_time_pass(1.1)
    exchanges = follow(clients, 10)
    stream_backend.next_call().respond(304, b"", {**FRESH, "ETag": '"1"'})
    assert bodies(exchanges) == ["kept"] * 10 and len(stream_backend.calls) == 2


def test_after_the_timeout_a_request_makes_its_own_call(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, 'collapse_timeout = "200ms"'))
    leader = enqueue(gateway, "/")
    slow = stream_backend.next_call()
    watch = Stopwatch()
    follower = enqueue(gateway, "/")
    stream_backend.next_call().respond(200, b"own", FRESH)
    assert 0.19 < watch.seconds < 4
    assert bodies([follower]) == ["own"]
    slow.respond(200, b"slow", FRESH)
    assert bodies([leader]) == ["slow"]


@pytest.mark.parametrize("has_begun", [False, True], ids=["before the head", "within the body"])
def test_a_leader_that_leaves_strands_nobody(gateway, stream_backend, protocol, has_begun):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT) + TWO_WORKERS)
    leader = gateway.connect(protocol).begin("GET", "/")
    call = stream_backend.next_call()
    clients = [gateway.http2(), gateway.http2()] if protocol == "http2" else on_each_worker(gateway, "h2c")
    followers = follow(clients, 6)
    if has_begun:
        call.send_head(200, FRESH)
        call.send(b"half")
        assert leader.read_exactly(4) == b"half"
    leader.cancel()
    assert call.is_cancelled()
    stream_backend.next_call().respond(200, b"whole", FRESH)
    assert bodies(followers) == ["whole"] * 6 and len(stream_backend.calls) == 2


def test_a_leader_whose_client_stalls_holds_others_up_only_briefly(gateway, backend):
    site = CachedSite(backend)
    gateway.start(cache_before(site, LONG_COLLAPSE_TIMEOUT))
    path = site.add(FRESH, body=LARGE)
    resume = stall(gateway, path)
    watch = Stopwatch()
    assert gateway.get(path).body == LARGE
    assert watch.seconds < 3 and site.calls[path] == 2
    assert resume() == [LARGE]


def test_clients_that_stall_give_their_memory_back_after_the_timeout(gateway, backend):
    def is_stored():
        return outcomes(gateway, gateway.get(path), gateway.get(path))[1] == "hit"

    site, room = CachedSite(backend), 'max_size = "2MiB"\nmax_entry = "1MiB"'
    path = site.add(FRESH, body=LARGE)
    others = [f"{path}?{number}" for number in range(3)]
    gateway.start(cache_before(site, room, LONG_COLLAPSE_TIMEOUT))
    stall(gateway, *others)
    assert not is_stored()

    gateway.reload(cache_before(site, room, 'collapse_timeout = "200ms"'))
    resume = stall(gateway, *others)
    wait_until(is_stored, "room for another body")
    assert resume() == [LARGE] * 3


def test_followers_that_leave_disturb_nobody(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT) + TWO_WORKERS)
    clients = on_each_worker(gateway, "h2c")
    leader = follow(clients, 1)
    call = stream_backend.next_call()
    followers = follow(clients, 6)
    for exchange in followers[:4]:
        exchange.cancel()
    gateway.access.wait_for_many(4, cause="client_closed")
    call.respond(200, b"shared", FRESH)
    assert bodies(leader + followers[4:]) == ["shared"] * 3 and len(stream_backend.calls) == 1


def test_after_an_answer_that_cannot_be_stored_all_call_at_once(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT, 'max_entry = "1KiB"', route=ONCE))
    client = gateway.h2c()
    for number, (status, headers, start) in enumerate((
            (200, {"Cache-Control": "no-store"}, b"a"), (503, {}, b"a"), (200, FRESH, b"a" * 2000),
            (200, {**FRESH, "Content-Type": "text/event-stream"}, b"a"))):
        follow([client], 1, f"/{number}")
        unfinished = stream_backend.next_call()
        followers = follow([client], 3, f"/{number}")
        unfinished.send_head(status, headers)
        unfinished.send(start)
        for call in [stream_backend.next_call() for _ in followers]:
            call.respond(200, b"own")
        assert bodies(followers) == ["own"] * 3


def test_a_response_that_is_cut_short_is_never_stored(gateway, scripted, protocol):
    gateway.start(cache_before(scripted, LONG_COLLAPSE_TIMEOUT, route=ONCE))
    for number, (rest, ending) in enumerate((
            (b"Content-Length: 9\r\n\r\nhalf", "close"), (b"\r\nhalf", "reset"),
            (b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", "close"))):
        leader = gateway.connect(protocol).begin("GET", f"/{number}")
        peer = scripted.accept_request()
        follower = enqueue(gateway, f"/{number}", protocol)
        peer.send(b"HTTP/1.1 200 OK\r\nCache-Control: max-age=600\r\n" + rest)
        assert leader.read_exactly(4) == b"half"
        getattr(peer, ending)()
        with pytest.raises(Truncated):
            leader.read_response()
        scripted.accept_request().respond(200, b"whole", {**FRESH, "Connection": "close"})
        assert bodies([follower]) == ["whole"]
        assert gateway.connect(protocol).get(f"/{number}").text == "whole"


def test_a_stream_that_is_reset_is_never_stored(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http2")
    gateway.start(cache_before(stream_backend, OBEY_CLIENTS, service=stream_backend.settings()))
    exchange = gateway.http1().begin("GET", "/")
    call = stream_backend.next_call()
    call.send_head(200, FRESH)
    call.send(b"half")
    assert exchange.read_exactly(4) == b"half"
    call.abort()
    with pytest.raises(Truncated):
        exchange.read_response()
    assert gateway.get("/", {"Cache-Control": "only-if-cached"}).cause == "not_cached"


def test_an_answer_that_a_write_overtook_is_not_stored(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT, OBEY_CLIENTS))
    reader = enqueue(gateway, "/")
    read = stream_backend.next_call()
    writer = enqueue(gateway, "/", method="DELETE")
    stream_backend.next_call().respond(200, b"deleted")
    assert bodies([writer]) == ["deleted"]
    read.respond(200, b"old", FRESH)
    assert bodies([reader]) == ["old"]
    assert gateway.get("/", {"Cache-Control": "only-if-cached"}).cause == "not_cached"


def test_a_reload_that_drops_the_cache_lets_its_waiting_requests_finish(gateway, stream_backend):
    gateway.start(cache_before(stream_backend, LONG_COLLAPSE_TIMEOUT) + TWO_WORKERS)
    exchanges = follow(on_each_worker(gateway, "h2c"), 4)
    call = stream_backend.next_call()
    gateway.reload(stream_backend.config() + TWO_WORKERS)
    call.respond(200, b"shared", FRESH)
    assert bodies(exchanges) == ["shared"] * 4
