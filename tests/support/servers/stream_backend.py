"""A backend that speaks HTTP/1.1 and HTTP/2, plain or over TLS, and hands each call to the test."""

import contextlib
import queue
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.configs import proxy_to
from support.ports import Port
from support.protocol.messages import Truncated
from support.servers.http2_server import Http2Server
from support.servers.scripted_backend import Peer
from support.servers.server_call import Http1Call, ServerCall
from support.waiting import TIMEOUT


@dataclass(frozen=True)
class Handshake:
    resumed: bool
    client_certificate: bytes | None


class StreamBackend:
    """`protocol` is what `settings` tells the gateway to use; each connection is served as it opens.

    Calls wait for `next_call`, unless there is a `handler`, which gets each on a thread of its own.
    """

    def __init__(self, protocol: str, tls: ssl.SSLContext | None = None, max_streams: int = 100,
                 websockets: bool = True, handler: Callable[[ServerCall], None] | None = None) -> None:
        self.protocol = protocol
        self.version = {"http1": "HTTP/1.1", "http2": "HTTP/2"}[protocol]
        self.port = Port()
        self.address = self.port.address
        self.calls: list[ServerCall] = []
        self.handshakes: list[Handshake] = []
        self.connection_count = 0
        self.max_streams = max_streams  # for connections that are yet to open
        self._tls = tls
        self._websockets = websockets
        self._handler = handler
        self._is_closed = False
        self._waiting: queue.Queue[ServerCall] = queue.Queue()
        self._open: set[Peer] = set()
        self._listener = self.port.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def open_connections(self) -> int:
        return len(self._open)

    def settings(self, ca: Path | None = None) -> str:
        """The keys of a service that talks to this backend."""
        tls = f'tls = {{ ca = "{ca}", server_name = "localhost" }}\n' if ca else ""
        return f'protocol = "{self.protocol}"\n{tls}'

    def config(self, service: str = "", route: str = "") -> str:
        return proxy_to(self, service=self.settings() + service, route=route)

    def next_call(self) -> ServerCall:
        return self._waiting.get(timeout=TIMEOUT)

    def drop_connections(self) -> None:
        for peer in self._open.copy():
            _wake(peer.socket)

    def close(self) -> None:
        self._is_closed = True
        _wake(self._listener)
        self._listener.close()
        self.drop_connections()
        for call in self.calls:
            if isinstance(call, Http1Call):
                call.released.set()
        self.port.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connection_count += 1
                threading.Thread(target=self._serve, args=(connection, self.connection_count),
                                 daemon=True).start()

    def _serve(self, connection: socket.socket, number: int) -> None:
        connection.settimeout(TIMEOUT)
        with connection, contextlib.suppress(Truncated, OSError):
            if self._tls:
                secured = self._tls.wrap_socket(connection, server_side=True)
                self.handshakes.append(Handshake(bool(secured.session_reused), secured.getpeercert(True)))
                self._serve_connection(Peer(secured, number), secured.selected_alpn_protocol() == "h2")
            else:
                self._serve_connection(Peer(connection, number), connection.recv(3, socket.MSG_PEEK)
                                       == b"PRI")

    def _serve_connection(self, peer: Peer, is_http2: bool) -> None:
        self._open.add(peer)
        try:
            if is_http2:
                Http2Server(peer, self.max_streams, self._websockets).serve(self._dispatch)
                return
            while peer.socket.fileno() >= 0:
                call = Http1Call(peer)
                self._dispatch(call)
                call.released.wait()
        finally:
            self._open.remove(peer)
            peer.close()

    def _dispatch(self, call: ServerCall) -> None:
        self.calls.append(call)
        if self._handler:
            threading.Thread(target=self._handle, args=(self._handler, call), daemon=True).start()
        else:
            self._waiting.put(call)

    def _handle(self, handler: Callable[[ServerCall], None], call: ServerCall) -> None:
        # A client has its whole answer, and the test may end, before the handler has finished the stream.
        try:
            handler(call)
        except (Truncated, OSError):
            if not self._is_closed:
                raise


def echo(call: ServerCall) -> None:
    call.respond(200, call.read_body())


def _wake(blocked: socket.socket) -> None:
    # The base class's method, since a TLS socket's own would take its session from under the reader.
    with contextlib.suppress(OSError):
        socket.socket.shutdown(blocked, socket.SHUT_RDWR)
