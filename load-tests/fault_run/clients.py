"""Clients beside the steady load: HTTP/2 requests, new connections, and streams that are held open."""

import socket
import threading
from collections import Counter
from collections.abc import Sequence

from support.clients.client import Client
from support.clients.held_streams import KINDS, HeldStream
from support.clients.http1_client import Http1Client
from support.clients.http2_client import Http2Client
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Truncated
from support.servers.stream_backend import StreamBackend
from support.waiting import TIMEOUT, in_background

from .findings import Finding, require

PAUSE_SECONDS = 0.01
STREAMS = 8
# The clients that the tests lend also report a broken message by assertion.
FAILURES = (OSError, Truncated, AssertionError)


def connect(port: int, http2: bool) -> Client:
    sock = BufferedSocket(socket.create_connection(("127.0.0.1", port), TIMEOUT))
    return Http2Client(sock, "localhost", "http") if http2 else Http1Client(sock, "localhost")


class ProbeClient:
    """Over HTTP/2 it keeps a connection until a GOAWAY, and over HTTP/1.1 it makes one for each request."""

    def __init__(self, port: int, http2: bool) -> None:
        self._port = port
        self._http2 = http2
        self._outcomes: Counter[str] = Counter()
        self._leaving = threading.Event()
        self._calls = in_background(self._call)

    def finish(self) -> Finding:
        self.close()
        what = "HTTP/2 requests" if self._http2 else "requests on new connections"
        failed = {outcome: count for outcome, count in self._outcomes.items() if outcome != "200"}
        require(bool(self._outcomes), f"there were no {what}")
        figure = f"{sum(failed.values())} of {self._outcomes.total():,} {what} failed"
        return Finding(f"{figure}: {failed}" if failed else figure, "0", not failed)

    def close(self) -> None:
        self._leaving.set()
        self._calls.result(2 * TIMEOUT)

    def _call(self) -> None:
        client: Client | None = None
        while not self._leaving.wait(PAUSE_SECONDS):
            unanswered, can_go_on = STREAMS if self._http2 else 1, False
            try:
                client = client or connect(self._port, self._http2)
                for exchange in [client.begin("GET", "/orders") for _ in range(unanswered)]:
                    self._outcomes[str(exchange.read_response().status)] += 1
                    unanswered -= 1
                can_go_on = isinstance(client, Http2Client) and not client.goaways
            except FAILURES as error:
                self._outcomes[type(error).__name__] += unanswered
            if client and not can_go_on:
                client.close()
                client = None
        if client:
            client.close()


class HeldStreams:
    """WebSockets, event streams and downloads to /held, in equal shares and in both protocols."""

    def __init__(self, port: int, stream_backend: StreamBackend, of_each: int) -> None:
        self._clients: list[Client] = []
        self._streams: list[HeldStream] = []
        for kind in KINDS * of_each:
            for http2 in (False, True):
                self._clients.append(connect(port, http2))
                self._streams.append(kind(self._clients[-1], stream_backend))
        self._count = len(self._streams)

    def advance(self) -> None:
        self._streams = _surviving(self._streams, finishing=False)

    def finish(self) -> Finding:
        cut = self._count - len(_surviving(self._streams, finishing=True))
        self.close()
        return Finding(f"{cut} of {self._count} WebSockets, event streams and downloads were cut",
                       "0", not cut)

    def close(self) -> None:
        for client in self._clients:
            client.close()


def _surviving(streams: Sequence[HeldStream], finishing: bool) -> list[HeldStream]:
    survivors = []
    for stream in streams:
        try:
            (stream.finish if finishing else stream.advance)()
        except FAILURES:
            continue
        survivors.append(stream)
    return survivors
