"""Requests that wait, at a backend or in a bulkhead's queue, until the test lets them go on."""

import queue
from dataclasses import dataclass

from support.clients.client import Client, Exchange
from support.clients.http2_client import Http2Client
from support.gateway import Gateway
from support.protocol.messages import Fields, Request
from support.servers.backend import Backend, Behaviour
from support.servers.scripted_backend import Peer
from support.waiting import TIMEOUT

FULL = (503, "bulkhead_full")


@dataclass(frozen=True)
class Arrival:
    server: str
    peer: Peer
    request: Request


@dataclass(frozen=True)
class HeldRequest:
    server: str
    peer: Peer
    exchange: Exchange

    def finish(self) -> None:
        self.peer.respond(200, b"finished")
        assert self.exchange.read_response().text == "finished"


class RequestHolder:
    """Makes backends keep a request unanswered if its target has "/held", and treat others as before."""

    def __init__(self, *backends: Backend) -> None:
        self._arrivals: queue.Queue[Arrival] = queue.Queue()
        for backend in backends:
            backend.behaviour = self._holding(backend.name, backend.behaviour)

    def next_arrival(self) -> Arrival:
        return self._arrivals.get(timeout=TIMEOUT)

    def take(self, exchange: Exchange) -> HeldRequest:
        """Waits for the request of an exchange that has begun."""
        arrival = self.next_arrival()
        return HeldRequest(arrival.server, arrival.peer, exchange)

    def hold(self, gateway: Gateway, target: str = "/held", protocol: str = "http1") -> HeldRequest:
        return self.take(gateway.connect(protocol).begin("GET", target))

    def _holding(self, name: str, otherwise: Behaviour) -> Behaviour:
        def behave(peer: Peer, request: Request) -> None:
            if "/held" in request.target:
                self._arrivals.put(Arrival(name, peer, request))
            else:
                otherwise(peer, request)

        return behave


def enqueue(gateway: Gateway, target: str, protocol: str = "h2c", method: str = "GET", headers: Fields = (),
            upload: bool = False) -> Exchange:
    """Begins a request, and returns once the gateway has taken it up. HTTP/1 needs a single worker."""
    client = gateway.connect(protocol)
    witness = client if isinstance(client, Http2Client) else gateway.http1()
    _round_trip(client)
    if upload:
        exchange = client.begin_upload(method, target, headers)
    else:
        exchange = client.begin(method, target, headers)
    # The first may share a turn of the worker's loop with the request.
    _round_trip(witness)
    _round_trip(witness)
    return exchange


def assert_bulkhead_capacity(gateway: Gateway, holder: RequestHolder, places: int, queued: int = 0,
                             target: str = "/held") -> None:
    """Fills a bulkhead to show that it has exactly this much room, and empties it again."""
    inside = [holder.hold(gateway, target) for _ in range(places)]
    waiting = [enqueue(gateway, target) for _ in range(queued)]
    assert gateway.get(target).failure == FULL
    for exchange in waiting:
        inside.pop().finish()
        inside.append(holder.take(exchange))
    for held in inside:
        held.finish()


def _round_trip(client: Client) -> None:
    if isinstance(client, Http2Client):
        client.ping()
    else:
        client.request("OPTIONS", "*")
