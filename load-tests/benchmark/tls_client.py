"""A small client over TLS. Unlike curl and h2load it can keep thousands of connections and do nothing."""

import socket
import ssl
from http.client import HTTPException, HTTPResponse
from pathlib import Path

from h2 import connection, events, exceptions, settings  # type: ignore[import]

from .workloads import Protocol

TIMEOUT_SECONDS = 10
READ_BYTES = 1 << 16
# Larger than any body, so that only TCP holds a proxy back.
HTTP2_WINDOW = 1 << 30


class ClientError(Exception):
    """A proxy did not answer as the backend did."""


CLIENT_ERRORS = (ClientError, OSError, HTTPException, exceptions.H2Error)


def context_for(protocol: Protocol, trusted: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=trusted)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.set_alpn_protocols(["h2" if protocol.http2 else "http/1.1"])
    return context


class TlsClient:
    """Speaks whichever protocol the handshake chose."""

    def __init__(self, context: ssl.SSLContext, port: int) -> None:
        plain = socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = context.wrap_socket(plain, server_hostname="localhost")
        self.http2 = self._socket.selected_alpn_protocol() == "h2"
        if self.http2:
            self._session = connection.H2Connection()
            self._session.initiate_connection()
            self._session.update_settings({settings.SettingCodes.INITIAL_WINDOW_SIZE: HTTP2_WINDOW})
            self._session.increment_flow_control_window(HTTP2_WINDOW)

    def get(self, target: str, size: int) -> None:
        """Returns once a 200 and `size` bytes of its body have arrived. Any more is left unread."""
        status, arrived = self._get_http2(target, size) if self.http2 else self._get_http1(target, size)
        if status != 200 or arrived < size:
            raise ClientError(f"got status {status} and {arrived} of {size} bytes")

    def get_at_once(self, target: str, count: int) -> None:
        """Over HTTP/2, on that many streams."""
        for _ in range(count):
            self._send_request(target)
        self._socket.sendall(self._session.data_to_send())
        while count > 0:
            for event in self._session.receive_data(self._receive()):
                if isinstance(event, events.ResponseReceived) and dict(event.headers)[b":status"] != b"200":
                    raise ClientError(f"got {event.headers}")
                count -= isinstance(event, events.StreamEnded)

    def discard(self, size: int) -> None:
        """Reads on in an unfinished response, without parsing it."""
        while size > 0:
            size -= len(self._receive())

    def close(self) -> None:
        self._socket.close()

    def _get_http1(self, target: str, size: int) -> tuple[int, int]:
        self._socket.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        with HTTPResponse(self._socket) as response:
            response.begin()
            return response.status, len(response.read(size))

    def _get_http2(self, target: str, size: int) -> tuple[int, int]:
        stream = self._send_request(target)
        self._socket.sendall(self._session.data_to_send())
        status, arrived, is_over = 0, 0, False
        while arrived < size and not is_over:
            for event in self._session.receive_data(self._receive()):
                if isinstance(event, events.ResponseReceived):
                    status = int(dict(event.headers)[b":status"])
                elif isinstance(event, events.DataReceived):
                    arrived += len(event.data)
                elif isinstance(event, (events.StreamEnded, events.StreamReset)):
                    is_over |= event.stream_id == stream
            self._socket.sendall(self._session.data_to_send())
        return status, arrived

    def _send_request(self, target: str) -> int:
        fields = [(":method", "GET"), (":scheme", "https"), (":authority", "localhost"), (":path", target)]
        stream: int = self._session.get_next_available_stream_id()
        self._session.send_headers(stream, fields, end_stream=True)
        return stream

    def _receive(self) -> bytes:
        if not (data := self._socket.recv(READ_BYTES)):
            raise ClientError("the proxy closed a connection")
        return data
