"""The server's end of an HTTP/2 connection, on python3-h2. One thread reads; any may drive a call.

A stream's window reopens only as the test reads its body, so not reading is back-pressure.
"""

import struct
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from h2 import config, connection, events, settings  # type: ignore[import]

from support.clients.http2_client import CONNECTION_WINDOW, GOAWAY_FRAME, NO_ERROR, decode_fields
from support.protocol.messages import Fields, Headers, Request, Truncated
from support.servers.scripted_backend import Peer
from support.servers.server_call import ServerCall
from support.waiting import TIMEOUT

INTERNAL_ERROR = 2


class Http2Call(ServerCall):
    def __init__(self, server: "Http2Server", stream_id: int, block: list[tuple[str, str]]) -> None:
        self.pseudo = {name: value for name, value in block if name.startswith(":")}
        headers = Headers(field for field in block if field[0] not in self.pseudo)
        super().__init__(Request(self.pseudo[":method"], self.pseudo[":path"], "HTTP/2", headers,
                                 connection=server.peer.number))
        self.server = server
        self.id = stream_id
        self.reset_code: int | None = None
        self._data: deque[bytes] = deque()
        self._ended = False

    def read_some(self) -> bytes:
        with self.server.changed:
            self.server.wait_for(lambda: bool(self._data) or self._ended or self._is_cut())
            if not self._data:
                if not self._ended:
                    self._fail_if_cut()
                return b""
            piece = self._data.popleft()
            if not self._is_cut():
                self.server.session.acknowledge_received_data(len(piece), self.id)
                self.server.flush()
            return piece

    def send_head(self, status: int = 200, headers: Fields = (), end: bool = False) -> None:
        self._send_block([(":status", str(status)), *Headers(headers).fields], end)

    def send(self, data: bytes) -> None:
        session = self.server.session
        rest = memoryview(data)
        while rest:
            with self.server.changed:
                self.server.wait_for(lambda: self._is_cut() or session.local_flow_control_window(self.id) > 0)
                self._fail_if_cut()
                room = min(session.local_flow_control_window(self.id), session.max_outbound_frame_size)
                session.send_data(self.id, bytes(rest[:room]))
                self.server.flush()
            rest = rest[room:]

    def finish(self, trailers: Fields = ()) -> None:
        if block := Headers(trailers).fields:
            self._send_block(block, end=True)
            return
        with self.server.changed:
            self._fail_if_cut()
            self.server.session.end_stream(self.id)
            self.server.flush()

    def abort(self, code: int = INTERNAL_ERROR) -> None:
        with self.server.changed:
            stream = self.server.session.streams.get(self.id)
            if stream and not stream.closed and not self._is_cut():
                self.reset_code = code
                self.server.session.reset_stream(self.id, code)
                self.server.flush()

    def is_cancelled(self) -> bool:
        with self.server.changed:
            return self.server.changed.wait_for(self._is_cut, TIMEOUT)

    def handle(self, event: Any) -> None:
        if isinstance(event, events.DataReceived) and event.data:
            self._data.append(event.data)
        elif isinstance(event, events.TrailersReceived):
            self.request.trailers = Headers(decode_fields(event.headers))
        elif isinstance(event, events.StreamEnded):
            self._ended = True
        elif isinstance(event, events.StreamReset):
            self.reset_code = int(event.error_code)

    def _send_block(self, block: list[tuple[str, str]], end: bool) -> None:
        with self.server.changed:
            self._fail_if_cut()
            self.server.session.send_headers(self.id, block, end_stream=end)
            self.server.flush()

    def _is_cut(self) -> bool:
        return self.reset_code is not None or self.server.closed

    def _fail_if_cut(self) -> None:
        if self._is_cut():
            raise Truncated(f"stream {self.id} was cut off, with code {self.reset_code}")


class Http2Server:
    def __init__(self, peer: Peer, max_streams: int, websockets: bool) -> None:
        self.peer = peer
        self.closed = False
        self.changed = threading.Condition()  # its lock guards the session and the socket
        self._calls: dict[int, Http2Call] = {}
        self._pongs = 0
        self.session = connection.H2Connection(config.H2Configuration(
            client_side=False, validate_outbound_headers=False, normalize_inbound_headers=False))
        self.session.local_settings = settings.Settings(client=False, initial_values={
            settings.SettingCodes.MAX_CONCURRENT_STREAMS: max_streams,
            settings.SettingCodes.ENABLE_CONNECT_PROTOCOL: int(websockets)})
        self.session.initiate_connection()
        self.session.increment_flow_control_window(CONNECTION_WINDOW)

    def serve(self, on_call: Callable[[ServerCall], None]) -> None:
        """Returns when the connection ends, and raises if the gateway breaks the protocol."""
        try:
            self.flush()
            while not self.closed:
                if self.peer.has_input(within=TIMEOUT):
                    with self.changed:
                        self._receive(on_call)
                        self.changed.notify_all()
        finally:
            with self.changed:
                self.closed = True
                self.changed.notify_all()

    def go_away(self, last_stream: int) -> None:
        """Written past h2, which would refuse to finish the streams that remain."""
        with self.changed:
            self.peer.send(struct.pack(">xHBxIII", 8, GOAWAY_FRAME, 0, last_stream, NO_ERROR))

    def limit_streams(self, count: int) -> None:
        with self.changed:
            self.session.update_settings({settings.SettingCodes.MAX_CONCURRENT_STREAMS: count})
            self.flush()

    def ping(self) -> None:
        """Returns once the gateway has read everything sent so far."""
        with self.changed:
            before = self._pongs
            self.session.ping(bytes(8))
            self.flush()
            self.wait_for(lambda: self._pongs > before)

    def flush(self) -> None:
        if data := self.session.data_to_send():
            self.peer.send(data)

    def wait_for(self, condition: Callable[[], bool]) -> None:
        if not self.changed.wait_for(condition, TIMEOUT):
            raise TimeoutError("the gateway sent nothing that the HTTP/2 backend was waiting for")

    def _receive(self, on_call: Callable[[ServerCall], None]) -> None:
        data = self.peer.read_some()
        self.closed = not data
        for event in self.session.receive_data(data):
            if isinstance(event, events.RequestReceived):
                self._calls[event.stream_id] = Http2Call(self, event.stream_id, decode_fields(event.headers))
                on_call(self._calls[event.stream_id])
            elif isinstance(event, events.PingAckReceived):
                self._pongs += 1
            elif isinstance(event, events.ConnectionTerminated):
                self.closed = True
            elif call := self._calls.get(getattr(event, "stream_id", 0)):
                call.handle(event)
        self.flush()
