"""A single-threaded HTTP/2 client on python3-h2 that can also send malformed requests.

A stream's window reopens only as the test reads its body, so not reading is back-pressure.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from h2 import config, connection, errors, events, settings  # type: ignore[import]

from support.clients.client import Client, Exchange
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Fields, Headers, Response, Truncated

NO_ERROR, PROTOCOL_ERROR, REFUSED_STREAM, CANCEL = 0, 1, 7, 8
FRAME_HEADER_SIZE = 9
GOAWAY_FRAME = 7
STREAM_WINDOW = 1 << 20
CONNECTION_WINDOW = 1 << 30


class Http2Stream(Exchange):
    def __init__(self, client: "Http2Client", stream_id: int) -> None:
        super().__init__()
        self.id = stream_id
        self.ended = False
        self.ended_with_head = False
        self.reset_code: int | None = None
        self._client = client
        self._heads: deque[Response] = deque()
        self._data: deque[bytes] = deque()
        self._trailers = Headers()

    def send(self, data: bytes) -> None:
        """Stops early, as a client must, once the server has reset the stream."""
        session = self._client.session
        for start in range(0, len(data), session.max_outbound_frame_size):
            self._send_frame_payload(data[start:start + session.max_outbound_frame_size])

    def finish(self, trailers: Fields = ()) -> None:
        if self.reset_code is not None:
            return
        if block := Headers(trailers).fields:
            self._client.session.send_headers(self.id, block, end_stream=True)
        else:
            self._client.session.end_stream(self.id)
        self._client.flush()

    def cancel(self) -> None:
        self._client.session.reset_stream(self.id, errors.ErrorCodes.CANCEL)
        self._client.flush()

    def read_next_head(self) -> Response:
        self._wait_for(lambda: bool(self._heads))
        return self._heads.popleft()

    def wait_until_over(self) -> None:
        self._client.receive_until(lambda: self.ended or self.reset_code is not None)

    def handle(self, event: Any) -> None:
        if isinstance(event, (events.ResponseReceived, events.InformationalResponseReceived)):
            (_, status), *fields = decode_fields(event.headers)
            self._heads.append(Response(int(status), "HTTP/2", Headers(fields)))
            self.ended_with_head = getattr(event, "stream_ended", None) is not None
        elif isinstance(event, events.DataReceived) and event.data:
            self._data.append(event.data)
        elif isinstance(event, events.TrailersReceived):
            self._trailers = Headers(decode_fields(event.headers))
        elif isinstance(event, events.StreamEnded):
            self.ended = True
        elif isinstance(event, events.StreamReset):
            self.reset_code = int(event.error_code)

    def _send_frame_payload(self, payload: bytes) -> None:
        session = self._client.session
        while payload:
            self._client.receive_until(
                lambda: self.reset_code is not None or session.local_flow_control_window(self.id) > 0)
            if self.reset_code is not None:
                return
            room = session.local_flow_control_window(self.id)
            session.send_data(self.id, payload[:room])
            self._client.flush()
            payload = payload[room:]

    def _read_piece(self, response: Response) -> bytes:
        self._wait_for(lambda: bool(self._data) or self.ended)
        if not self._data:
            response.trailers = self._trailers
            return b""
        piece = self._data.popleft()
        self._client.session.acknowledge_received_data(len(piece), self.id)
        self._client.flush()
        return piece

    def _wait_for(self, arrived: Callable[[], bool]) -> None:
        self._client.receive_until(lambda: arrived() or self.reset_code is not None)
        if not arrived():
            raise Truncated(f"stream {self.id} was reset with code {self.reset_code}")


class Http2Client(Client):
    def __init__(self, sock: BufferedSocket, authority: str, scheme: str = "https") -> None:
        super().__init__(sock, authority)
        self.scheme = scheme
        self.goaways: list[tuple[int, int]] = []  # last stream ID and error code
        self._streams: dict[int, Http2Stream] = {}
        self._has_settings = False
        self._pongs = 0
        self.session = connection.H2Connection(config.H2Configuration(
            validate_outbound_headers=False, normalize_outbound_headers=False,
            normalize_inbound_headers=False))
        self.session.initiate_connection()
        self.session.update_settings({settings.SettingCodes.INITIAL_WINDOW_SIZE: STREAM_WINDOW})
        self.session.increment_flow_control_window(CONNECTION_WINDOW)
        self.flush()
        self.receive_until(lambda: self._has_settings)

    def open_stream(self, fields: Iterable[tuple[str, str]], end_stream: bool = True) -> Http2Stream:
        """Sends a header block as it is, pseudo-fields included."""
        stream = Http2Stream(self, self.session.get_next_available_stream_id())
        self._streams[stream.id] = stream
        block = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in fields]
        self.session.send_headers(stream.id, block, end_stream=end_stream)
        self.flush()
        return stream

    def pseudo_fields(self, method: str, target: str, host: str | None = None) -> list[tuple[str, str]]:
        return [(":method", method), (":scheme", self.scheme), (":authority", host or self.authority),
                (":path", target)]

    def ping(self) -> None:
        """Returns once the server has read everything sent so far."""
        before = self._pongs
        self.session.ping(bytes(8))
        self.flush()
        self.receive_until(lambda: self._pongs > before)

    def flush(self) -> None:
        if data := self.session.data_to_send():
            try:
                self.sock.send(data)
            except TimeoutError:
                raise
            except OSError:
                pass  # What the server sent before it closed is still to be read.

    def receive_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._receive_frame()

    def wait_until_closed(self) -> None:
        try:
            self.receive_until(lambda: False)
        except Truncated:
            pass

    def _send_head(self, method: str, target: str, host: str, headers: Headers, has_body: bool) -> Exchange:
        fields = [(name.lower(), value) for name, value in headers.fields]
        return self.open_stream(self.pseudo_fields(method, target, host) + fields, end_stream=not has_body)

    def _receive_frame(self) -> None:
        header = self.sock.read_exactly(FRAME_HEADER_SIZE)
        payload = self.sock.read_exactly(int.from_bytes(header[:3], "big"))
        if header[3] == GOAWAY_FRAME:
            # Kept from h2, which would refuse the frames that follow a graceful GOAWAY.
            self.goaways.append((int.from_bytes(payload[:4], "big"), int.from_bytes(payload[4:8], "big")))
            return
        for event in self.session.receive_data(header + payload):
            if isinstance(event, events.RemoteSettingsChanged):
                self._has_settings = True
            elif isinstance(event, events.PingAckReceived):
                self._pongs += 1
            elif stream := self._streams.get(getattr(event, "stream_id", 0)):
                stream.handle(event)
        self.flush()


def decode_fields(block: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in block]
