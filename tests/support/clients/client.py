"""What the HTTP/1 and HTTP/2 clients have in common, so that one test can drive both."""

from abc import ABC, abstractmethod

from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Fields, Headers, Response


class Exchange(ABC):
    """One request and its response, step by step. Reads raise Truncated when it is cut short."""

    def __init__(self) -> None:
        self.interim: list[Response] = []
        self._final: Response | None = None
        self._unread = b""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Sends a piece of the request body."""

    @abstractmethod
    def finish(self, trailers: Fields = ()) -> None:
        """Ends the request body."""

    @abstractmethod
    def cancel(self) -> None:
        """Gives up: resets the stream, or in HTTP/1 the connection."""

    @abstractmethod
    def read_next_head(self) -> Response:
        """The next head, whether interim or final."""

    @abstractmethod
    def _read_piece(self, response: Response) -> bytes:
        """The next piece of the body; empty at its end."""

    def read_head(self) -> Response:
        while self._final is None:
            head = self.read_next_head()
            if head.status >= 200 or head.status == 101:
                self._final = head
            else:
                self.interim.append(head)
        return self._final

    def read_some(self) -> bytes:
        piece, self._unread = self._unread, b""
        return piece or self._read_piece(self.read_head())

    def read_exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            piece = self.read_some()
            assert piece, f"the body ended after {data!r}"
            data += piece
        self._unread = data[count:]
        return data[:count]

    def read_response(self) -> Response:
        """The final response, with as much of the body as has not been read yet."""
        response = self.read_head()
        response.body = b"".join(iter(self.read_some, b""))
        return response


class Client(ABC):
    def __init__(self, sock: BufferedSocket, authority: str) -> None:
        self.sock = sock
        self.authority = authority

    @abstractmethod
    def _send_head(self, method: str, target: str, host: str, headers: Headers, has_body: bool) -> Exchange:
        ...

    def begin_upload(self, method: str, target: str, headers: Fields = ()) -> Exchange:
        """Sends only the head. Without a Content-Length the body is of unknown length."""
        return self._begin(method, target, Headers(headers), has_body=True)

    def begin(self, method: str, target: str, headers: Fields = (), body: bytes | None = None) -> Exchange:
        """Sends a whole request and leaves the response unread."""
        fields = Headers(headers)
        if body is not None:
            fields.fields.append(("Content-Length", str(len(body))))
        exchange = self._begin(method, target, fields, has_body=bool(body))
        if body:
            exchange.send(body)
            exchange.finish()
        return exchange

    def request(self, method: str, target: str, headers: Fields = (), body: bytes | None = None) -> Response:
        return self.begin(method, target, headers, body).read_response()

    def get(self, target: str, headers: Fields = ()) -> Response:
        return self.request("GET", target, headers)

    def close(self) -> None:
        self.sock.close()

    def _begin(self, method: str, target: str, headers: Headers, has_body: bool) -> Exchange:
        others = Headers(field for field in headers.fields if field[0].lower() != "host")
        return self._send_head(method, target, headers.get("host") or self.authority, others, has_body)
