"""A client that leaves cancels its backend call and harms nobody else."""

import pytest

from support.configs import HELLO, proxy_to
from support.resources import descriptor_count, socket_count
from support.waiting import wait_until

WAYS_TO_LEAVE = {
    "cancels": lambda client, exchange: exchange.cancel(),
    "closes": lambda client, exchange: client.close(),
}
each_way_to_leave = pytest.mark.parametrize("leave", WAYS_TO_LEAVE.values(), ids=WAYS_TO_LEAVE)


@each_way_to_leave
def test_leaving_before_the_response_cancels_the_backend_call(gateway, scripted, protocol, leave):
    gateway.start(proxy_to(scripted))
    client = gateway.connect(protocol)
    exchange = client.begin("GET", "/left")
    peer = scripted.accept_request()
    leave(client, exchange)

    assert peer.is_dropped()
    record = gateway.access.wait_for(path="/left")
    assert (record["status"], record["cause"]) == (499, "client_closed")
    assert not scripted.has_waiting_connection()


@each_way_to_leave
def test_leaving_during_the_response_cancels_the_backend_call(gateway, scripted, protocol, leave):
    gateway.start(proxy_to(scripted))
    client = gateway.connect(protocol)
    exchange = client.begin("GET", "/left")
    peer = scripted.accept_request()
    peer.begin_chunked()
    peer.send_chunk(b"event")
    exchange.read_exactly(5)
    leave(client, exchange)

    assert peer.is_dropped()
    assert gateway.access.wait_for(path="/left")["cause"] == "client_closed"


@each_way_to_leave
def test_an_abandoned_upload_never_looks_complete(gateway, scripted, protocol, leave):
    gateway.start(proxy_to(scripted))
    client = gateway.connect(protocol)
    exchange = client.begin_upload("POST", "/")
    exchange.send(b"half")
    peer = scripted.accept()
    peer.read_head()
    leave(client, exchange)
    assert not peer.read_until_closed().endswith(b"0\r\n\r\n")


def test_fifty_departures_blame_neither_the_server_nor_the_route(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, service="eject.after = 1", route="breaker.min_requests = 5"))
    for number in range(50):
        client = gateway.connect(protocol)
        exchange = client.begin_upload("POST", "/") if number % 2 else client.begin("GET", "/")
        peer = scripted.accept()
        peer.read_head()
        exchange.cancel()
        assert peer.is_dropped()
    assert len(gateway.access.wait_for_many(50, cause="client_closed")) == 50

    exchange = gateway.connect(protocol).begin("GET", "/")
    scripted.accept_request().respond(200)
    assert exchange.read_response().status == 200
    assert gateway.events.matching("ejected") + gateway.events.matching("breaker opened") == []


def test_departed_clients_leave_no_descriptors_behind(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted) + HELLO)
    gateway.connect(protocol).get("/hello")
    # A log's first descriptor may still be open, which makes the count of all too high to add to.
    before, sockets_before = descriptor_count(gateway.process.pid), socket_count(gateway.process.pid)
    for _ in range(20):
        gateway.connect(protocol).begin("GET", "/")
        scripted.accept_request()
    assert socket_count(gateway.process.pid) >= sockets_before + 40

    gateway.drop_clients()
    wait_until(lambda: descriptor_count(gateway.process.pid) <= before, "the descriptors to be closed")
