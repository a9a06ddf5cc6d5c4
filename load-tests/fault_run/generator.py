"""Sends HTTP/1.1 requests at a fixed rate, whether or not earlier ones are answered, and never retries.

h2load cannot do this job: it neither mixes methods nor says which request met which server.
"""

import itertools
import json
import re
import selectors
import socket
import struct
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

CONNECTIONS = 8  # more are opened while all are busy
TIMEOUT_SECONDS = 5  # for a connection, and for the last answers
POST_BODY = '{"item":1042,"quantity":1}'
REFUSED = "ConnectionRefusedError"

SO_TIMESTAMPNS = 35  # socket(7); Python has no name for it
TIMESPEC = struct.Struct("ll")


@dataclass(slots=True)
class Exchange:
    method: str
    target: str  # no two of one load are the same
    started_at: float  # as time.time() counts
    finished_at: float = 0
    status: int = 0  # stays 0 without a whole answer
    text: str = ""  # the backend's name, the cause that gatehouse gave, or what became of the connection

    @property
    def failed(self) -> bool:
        return self.status != 200

    @property
    def milliseconds(self) -> float:
        return (self.finished_at - self.started_at) * 1e3


class Generator:
    def __init__(self, port: int) -> None:
        self._port = port
        self._selector = selectors.DefaultSelector()
        self._idle: deque[socket.socket] = deque()
        self._busy: dict[socket.socket, tuple[Exchange, bytearray]] = {}

    def run(self, requests: Sequence[tuple[str, str]], rate: int, ends: Callable[[], bool]) -> list[Exchange]:
        """Takes the methods and paths in turn, at `rate` a second."""
        exchanges: list[Exchange] = []
        due = time.monotonic()
        for method, path in itertools.cycle(requests):
            if ends():
                break
            exchanges.append(Exchange(method, f"{path}?n={len(exchanges)}", time.time()))
            self._send(exchanges[-1])
            # Turns that this process was too late for are left out, since a burst is no steady load.
            due = max(due + 1 / rate, time.monotonic())
            self._receive(0)
            while (wait := due - time.monotonic()) > 0:
                self._receive(wait)

        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._busy and (wait := deadline - time.monotonic()) > 0:
            self._receive(wait)
        for connection in [*self._busy, *self._idle]:
            self._close(connection, "timed out")
        return exchanges

    def _send(self, exchange: Exchange) -> None:
        try:
            is_short = not self._idle or len(self._idle) + len(self._busy) < CONNECTIONS
            connection = self._connect() if is_short else self._idle.popleft()
        except OSError as error:
            exchange.finished_at, exchange.text = time.time(), type(error).__name__
            return
        rest = f"content-length: {len(POST_BODY)}\r\n\r\n{POST_BODY}" if exchange.method == "POST" else "\r\n"
        message = f"{exchange.method} {exchange.target} HTTP/1.1\r\nhost: localhost\r\n{rest}".encode()
        self._busy[connection] = exchange, bytearray()
        exchange.started_at = time.time()
        try:
            connection.sendall(message)
        except OSError as error:
            self._close(connection, type(error).__name__)

    def _connect(self) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self._port), TIMEOUT_SECONDS)
        # The kernel says when an answer arrived, so this process's wait for a core is not counted.
        connection.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self._selector.register(connection, selectors.EVENT_READ, connection)
        return connection

    def _receive(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            try:
                self._read(key.data)
            except OSError as error:
                self._close(key.data, type(error).__name__)

    def _read(self, connection: socket.socket) -> None:
        data, stamps, _, _ = connection.recvmsg(1 << 16, socket.CMSG_SPACE(TIMESPEC.size))
        if not data or connection not in self._busy:
            return self._close(connection, "closed")
        exchange, received = self._busy[connection]
        received += data
        head, separator, rest = received.decode("latin-1").partition("\r\n\r\n")
        head = head.lower()
        if not separator or (body := _whole_body(head, rest)) is None:
            return

        seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2]) if stamps else (time.time(), 0)
        exchange.finished_at = seconds + nanoseconds / 1e9
        exchange.status = int(head.split()[1])
        exchange.text = json.loads(body)["cause"] if "application/problem+json" in head else body
        del self._busy[connection]
        self._idle.append(connection)
        if "\r\nconnection: close" in head:
            self._close(connection, "closed")

    def _close(self, connection: socket.socket, reason: str) -> None:
        if connection in self._busy:
            exchange, _ = self._busy.pop(connection)
            exchange.finished_at, exchange.text = time.time(), reason
        else:
            self._idle.remove(connection)
        self._selector.unregister(connection)
        connection.close()


def _whole_body(head: str, received: str) -> str | None:
    if length := re.search(r"\r\ncontent-length: *(\d+)", head):
        return received if len(received) >= int(length[1]) else None
    # No body in this run holds a line break, so chunks and their sizes alternate.
    lines = received.split("\r\n")
    return "".join(lines[1::2]) if lines[-3:] == ["0", "", ""] else None
