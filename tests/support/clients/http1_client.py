"""An HTTP/1 client that sends exactly what it is told to."""

import re
from collections.abc import Iterator

from support.clients.client import Client, Exchange
from support.protocol import http1
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Fields, Headers, Response

STATUS_LINE = re.compile(r"(HTTP/1\.[01]) ([1-5]\d\d) [^\r\n]*")


class Http1Exchange(Exchange):
    def __init__(self, sock: BufferedSocket, method: str, chunked: bool = False) -> None:
        super().__init__()
        self._sock = sock
        self._method = method
        self._chunked = chunked
        self._pieces: Iterator[bytes] | None = None

    def send(self, data: bytes) -> None:
        self._sock.send(http1.chunk(data) if self._chunked else data)

    def finish(self, trailers: Fields = ()) -> None:
        if self._chunked:
            self._sock.send(http1.last_chunk(trailers))

    def cancel(self) -> None:
        self._sock.reset()

    def read_next_head(self) -> Response:
        line = self._sock.read_line()
        match = STATUS_LINE.fullmatch(line)
        assert match, f"malformed status line {line!r}"
        return Response(int(match[2]), match[1], http1.read_fields(self._sock))

    def _read_piece(self, response: Response) -> bytes:
        if self._method == "HEAD" or response.status in (101, 204, 304):
            return b""
        if self._pieces is None:
            self._pieces = http1.read_body(self._sock, response.headers, response.trailers, until_closed=True)
        return next(self._pieces, b"")


class Http1Client(Client):
    def send_raw(self, data: bytes) -> None:
        self.sock.send(data)

    def read_response(self, method: str = "GET") -> Response:
        """The response to a request that was sent raw."""
        return Http1Exchange(self.sock, method).read_response()

    def request_raw(self, data: bytes) -> Response:
        self.send_raw(data)
        return self.read_response()

    def closes_silently(self) -> bool:
        """Waits for the server to close, and tells whether it sent nothing more."""
        return self.sock.read_until_closed() == b""

    def _send_head(self, method: str, target: str, host: str, headers: Headers, has_body: bool) -> Exchange:
        fields = [("Host", host), *headers.fields]
        chunked = has_body and "content-length" not in headers
        if chunked:
            fields.append(("Transfer-Encoding", "chunked"))
        self.sock.send(http1.format_head(f"{method} {target} HTTP/1.1", fields))
        return Http1Exchange(self.sock, method, chunked)
