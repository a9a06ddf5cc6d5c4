"""A buffered socket, plain or TLS, on which every operation has a time limit."""

import contextlib
import select
import socket
import ssl
import struct

from support.protocol.messages import Truncated
from support.waiting import TIMEOUT

READ_SIZE = 256 * 1024


class BufferedSocket:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(TIMEOUT)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.was_reset = False
        self._buffer = bytearray()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def read_some(self, limit: int = READ_SIZE) -> bytes:
        """Empty once the peer has closed."""
        if not self._buffer:
            self._fill()
        return self._take(limit)

    def read_exactly(self, count: int) -> bytes:
        while len(self._buffer) < count:
            self._fill_or_fail()
        return self._take(count)

    def read_line(self) -> str:
        while (end := self._buffer.find(b"\r\n")) < 0:
            self._fill_or_fail()
        return self._take(end + 2)[:-2].decode("latin-1")

    def read_until_closed(self) -> bytes:
        while self._fill():
            pass
        return self._take(len(self._buffer))

    def has_input(self, within: float = 0) -> bool:
        """Whether bytes, or the end of the connection, are waiting."""
        if self._buffer or (isinstance(self.socket, ssl.SSLSocket) and self.socket.pending()):
            return True
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return bool(poller.poll(within * 1000))

    def half_close(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.socket.close()

    def reset(self) -> None:
        with contextlib.suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # A thread that is reading would keep the socket open. This wakes it, and sends nothing.
            self.socket.shutdown(socket.SHUT_RD)
        self.socket.close()

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken

    def _fill(self) -> bool:
        try:
            data = self.socket.recv(READ_SIZE)
        except (ConnectionError, ssl.SSLEOFError):
            self.was_reset = True
            return False
        self._buffer += data
        return bool(data)

    def _fill_or_fail(self) -> None:
        if not self._fill():
            raise Truncated(f"the connection ended with {bytes(self._buffer[:200])!r} unread")
