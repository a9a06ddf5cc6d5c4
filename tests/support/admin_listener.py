"""A gateway's admin listener: its table, and clients for it."""

import contextlib
import json
import socket
from collections.abc import Iterator
from typing import Any

from support.clients.client import Exchange
from support.clients.http1_client import Http1Client
from support.exposition import Metrics
from support.gateway import Gateway
from support.logs import Record
from support.ports import Port
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Fields, Response
from support.waiting import TIMEOUT, wait_until

API = ["status", "routes", "services", "certificates", "apps", "failures", "history"]


class AdminListener:
    """`table` may be followed by further keys."""

    def __init__(self, gateway: Gateway, port: Port) -> None:
        self._gateway = gateway
        self.port = port
        self.table = f'[admin]\naddress = "{port.address}"\n'

    def connect(self) -> Http1Client:
        return self._gateway.http1(self.port)

    def connect_with_small_window(self) -> Http1Client:
        """With so small a window that a client that does not read soon holds the sender up."""
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.settimeout(TIMEOUT)
        connection.connect((self.port.host, self.port.number))
        return Http1Client(BufferedSocket(connection), "localhost")

    def request(self, method: str, target: str, headers: Fields = (), body: bytes | None = None) -> Response:
        with contextlib.closing(self.connect()) as client:
            return client.request(method, target, headers, body)

    def get(self, target: str, headers: Fields = ()) -> Response:
        return self.request("GET", target, headers)

    def api(self, name: str) -> Any:
        response = self.get(f"/api/{name}")
        assert response.status == 200 and response.json()["ok"], response
        return response.json()

    def metrics(self) -> Metrics:
        response = self.get("/metrics")
        assert response.status == 200, response
        return Metrics(response.text)

    def wait_for(self, total: float, name: str, /, **labels: str) -> Metrics:
        """The first scrape in which the matching series add up to exactly this."""
        scrapes: list[Metrics] = []

        def has_total() -> bool:
            scrapes[:] = [self.metrics()]
            return scrapes[0].total(name, **labels) == total

        try:
            wait_until(has_total, f"{name} {labels} to be {total}")
        except TimeoutError as error:
            error.add_note(f"its series: {[each.matching(name) for each in scrapes]}")
            raise
        return scrapes[0]

    def open_stream(self, target: str = "/hystrix.stream") -> Exchange:
        return self.connect().begin("GET", target)


def events_of(stream: Exchange) -> Iterator[str]:
    """Each event of an event stream, without the blank line that ends it."""
    unread = b""
    for piece in iter(stream.read_some, b""):
        *events, unread = (unread + piece).split(b"\n\n")
        yield from (event.decode() for event in events)


def next_command(events: Iterator[str], **wanted: object) -> Record:
    """The next event of a Hystrix stream that has these values."""
    seen: list[Record] = []

    def next_matches() -> bool:
        kind, _, data = next(events).partition(":")
        if kind != "data":
            return False
        seen.append(json.loads(data))
        return all(seen[-1].get(key) == value for key, value in wanted.items())

    try:
        wait_until(next_matches, f"a command with {wanted}")
    except TimeoutError as error:
        error.add_note(f"the last: {seen[-1:]}")
        raise
    return seen[-1]
