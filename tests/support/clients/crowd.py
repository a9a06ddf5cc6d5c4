"""Many connections that ask for something and then do nothing."""

import contextlib
import resource
import select
import socket
import ssl
import struct
from collections.abc import Sequence

from support.ports import Port
from support.protocol import http2_frames as frames
from support.waiting import TIMEOUT

WEBSOCKET_KEY, WEBSOCKET_ACCEPT = "dGhlIHNhbXBsZSBub25jZQ==", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="  # RFC 6455
UPGRADE = ("upgrade: websocket\r\nconnection: upgrade\r\nsec-websocket-version: 13\r\n"
           f"sec-websocket-key: {WEBSOCKET_KEY}\r\n")


def allow_many_descriptors() -> int:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


def trusting_context(*protocols: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(protocols)
    return context


class Crowd:
    """Its connections all come from `source`, and stay open until it is closed."""

    def __init__(self, source: str = "127.0.0.1") -> None:
        allow_many_descriptors()
        self.sockets: list[socket.socket] = []
        self._source = source

    def connect(self, port: Port, small_window: bool = False) -> socket.socket:
        connection = socket.socket()
        self.sockets.append(connection)
        if small_window:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        if self._source != "127.0.0.1":
            connection.bind((self._source, 0))
        connection.settimeout(TIMEOUT)
        connection.connect((port.host, port.number))
        return connection

    def ask(self, port: Port, target: str, count: int = 1, fields: str = "") -> list[socket.socket]:
        """Over HTTP/1.1. Nothing is read."""
        connections = [self.connect(port, small_window=True) for _ in range(count)]
        for each in connections:
            each.sendall(f"GET {target} HTTP/1.1\r\nhost: localhost\r\n{fields}\r\n".encode())
        return connections

    def open_websockets(self, port: Port, target: str, count: int) -> list[int]:
        """The status of each, or 0 where none came. It stops after a batch with a refusal."""
        statuses: list[int] = []
        while len(statuses) < count and set(statuses) <= {101}:
            for each in self.ask(port, target, min(32, count - len(statuses)), UPGRADE):
                statuses.append(0)
                with contextlib.suppress(OSError, ValueError):
                    statuses[-1] = int(each.recv(4096)[9:12])
                if statuses[-1] != 101:
                    each.close()
        return statuses

    def open_streams(self, tls_port: Port, targets: Sequence[str], connections: int,
                     streams: int = 128) -> None:
        """Over HTTP/2 with a window of 0, so that no body can be sent. The targets take turns."""
        requests = [frames.request(1 + 2 * index, "GET", targets[index % len(targets)])
                    for index in range(streams)]
        context = trusting_context("h2")
        opened = []
        for _ in range(connections):
            opened.append(context.wrap_socket(self.connect(tls_port)))
            self.sockets[-1] = opened[-1]
        no_window = frames.frame(frames.SETTINGS, payload=struct.pack(">HI", frames.INITIAL_WINDOW_SIZE, 0))
        for each in opened:
            each.sendall(frames.PREFACE + no_window + b"".join(requests))

    @staticmethod
    def say_hello(connections: Sequence[socket.socket]) -> None:
        """Begins a TLS handshake on each."""
        outgoing = ssl.MemoryBIO()
        with contextlib.suppress(ssl.SSLWantReadError):
            trusting_context("h2").wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
        hello = outgoing.read()
        for each in connections:
            each.sendall(hello)

    @staticmethod
    def count_with_input(connections: Sequence[socket.socket]) -> int:
        """One that has been closed has input too."""
        poller = select.poll()
        for each in connections:
            poller.register(each, select.POLLIN)
        return len(poller.poll(0))

    def close(self) -> None:
        while self.sockets:
            self.sockets.pop().close()
