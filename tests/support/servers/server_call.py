"""The backend's end of one exchange, in either protocol, so that one test can drive both."""

import threading
from abc import ABC, abstractmethod

from support.protocol import http1
from support.protocol.messages import Fields, Headers, Request
from support.servers.scripted_backend import Peer


class ServerCall(ABC):
    """Begins once the request's head has arrived. Reads raise Truncated when the request is cut short."""

    def __init__(self, request: Request) -> None:
        self.request = request

    @abstractmethod
    def read_some(self) -> bytes:
        """The next piece of the request body; empty at its end."""

    @abstractmethod
    def send_head(self, status: int = 200, headers: Fields = (), end: bool = False) -> None:
        """Interim or final. Without a Content-Length or `end`, a body of unknown length follows."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Sends a piece of the response body."""

    @abstractmethod
    def finish(self, trailers: Fields = ()) -> None:
        """Ends the response body."""

    @abstractmethod
    def abort(self) -> None:
        """Resets the stream, or in HTTP/1 the connection."""

    @abstractmethod
    def is_cancelled(self) -> bool:
        """Waits for the gateway to give the call up; False if it never does."""

    def read_body(self) -> bytes:
        return b"".join(iter(self.read_some, b""))

    def read_exactly(self, count: int) -> bytes:
        """For when no more than `count` bytes are on their way."""
        data = b""
        while len(data) < count:
            piece = self.read_some()
            assert piece, f"the body ended after {data!r}"
            data += piece
        return data

    def respond(self, status: int = 200, body: bytes = b"", headers: Fields = ()) -> None:
        self.send_head(status, [*Headers(headers).fields, ("content-length", str(len(body)))], end=not body)
        if body:
            self.send(body)
            self.finish()


class Http1Call(ServerCall):
    """After a 101, the bodies are the connection's raw bytes and `finish` is a half-close."""

    def __init__(self, peer: Peer) -> None:
        super().__init__(peer.read_head())
        self.peer = peer
        self.released = threading.Event()  # the connection may go on to its next request
        self._pieces = peer.body_pieces(self.request)
        self._reading = (http1.is_chunked(self.request.headers)
                         or self.request.headers.get("content-length") not in (None, "0"))
        self._writing = True
        self._chunked = False
        self._upgraded = False

    def read_some(self) -> bytes:
        if self._upgraded:
            return self.peer.read_some()
        piece = next(self._pieces, b"")
        if not piece:
            self._reading = False
            self._release_if_over()
        return piece

    def send_head(self, status: int = 200, headers: Fields = (), end: bool = False) -> None:
        fields = Headers(headers)
        self._upgraded = status == 101
        self._chunked = status >= 200 and not end and "content-length" not in fields
        if self._chunked:
            fields.fields.append(("Transfer-Encoding", "chunked"))
        self.peer.send(http1.format_head(f"HTTP/1.1 {status} Status", fields.fields))
        if end:
            self.finish()

    def send(self, data: bytes) -> None:
        self.peer.send(http1.chunk(data) if self._chunked else data)

    def finish(self, trailers: Fields = ()) -> None:
        if self._upgraded:
            self.peer.half_close()
            return
        if self._chunked:
            self.peer.send(http1.last_chunk(trailers))
        self._writing = False
        self._release_if_over()

    def abort(self) -> None:
        if not self.released.is_set():
            self.peer.reset()
            self.released.set()

    def is_cancelled(self) -> bool:
        return self.peer.is_dropped()

    def _release_if_over(self) -> None:
        if not self._reading and not self._writing:
            self.released.set()
