"""HTTP/2 frame by frame, for sequences that a real client library refuses to send."""

import contextlib
import ssl
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hpack import Encoder, NeverIndexedHeaderTuple  # type: ignore[import]

from support.certificates import client_context
from support.gateway import Gateway
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Truncated

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, _, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW_SIZE = 4
STREAM_CLOSED = 5
ENHANCE_YOUR_CALM = 11
MAX_WINDOW = (1 << 31) - 1
DEFAULT_WINDOW = 65_535
MARKER = b"caughtup"


def frame(kind: int, flags: int = 0, stream: int = 0, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def number_frame(kind: int, stream: int, number: int) -> bytes:
    """RST_STREAM with its code, or WINDOW_UPDATE with its increment."""
    return frame(kind, 0, stream, struct.pack(">I", number))


def field_block(fields: Iterable[tuple[str, str]]) -> bytes:
    """Adds nothing to the dynamic table, so it can be sent at any point and any number of times."""
    return bytes(Encoder().encode([NeverIndexedHeaderTuple(*field) for field in fields], huffman=False))


def request_block(method: str, target: str) -> bytes:
    return field_block(
        [(":method", method), (":scheme", "https"), (":authority", "localhost"), (":path", target)])


def request(stream: int, method: str, target: str, more_fields: bytes = b"") -> bytes:
    """A GET ends its stream. Any other method leaves it open for a body."""
    flags = END_HEADERS | (END_STREAM if method == "GET" else 0)
    return frame(HEADERS, flags, stream, request_block(method, target) + more_fields)


@dataclass(frozen=True)
class Frame:
    kind: int
    flags: int
    stream: int
    payload: bytes


def read_frame(sock: BufferedSocket) -> Frame:
    header = sock.read_exactly(9)
    kind, flags, stream = struct.unpack(">BBI", header[3:])
    return Frame(kind, flags, stream, sock.read_exactly(int.from_bytes(header[:3], "big")))


class FrameClient:
    """Exchanges settings over TLS. After that it sends and reads only when told to."""

    def __init__(self, gateway: Gateway, stream_window: int = DEFAULT_WINDOW) -> None:
        self.sock: BufferedSocket = gateway.open_tls(client_context(gateway.authority.root, ["h2"]))
        self.received: list[Frame] = []
        self.send(PREFACE + frame(SETTINGS, payload=struct.pack(">HI", INITIAL_WINDOW_SIZE, stream_window)))
        assert self.read_until(lambda got: got.kind == SETTINGS and got.flags == ACK), "no settings came"
        self.send(frame(SETTINGS, ACK))

    @property
    def goaway_codes(self) -> list[int]:
        return [int.from_bytes(got.payload[4:8], "big") for got in self.received if got.kind == GOAWAY]

    def streams_with(self, kind: int) -> set[int]:
        return {got.stream for got in self.received if got.kind == kind}

    def send(self, data: bytes) -> None:
        """What the server sent before it closed can still be read."""
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError):
            self.sock.send(data)

    def send_and_catch_up(self, data: bytes) -> bool:
        """Waits until the server has read the data; False if it closed the connection instead."""
        self.send(data + frame(PING, payload=MARKER))
        return self.read_until(lambda got: got.kind == PING and got.payload == MARKER)

    def read_until(self, is_wanted: Callable[[Frame], bool]) -> bool:
        """False if the connection ends first."""
        try:
            while True:
                self.received.append(read_frame(self.sock))
                if is_wanted(self.received[-1]):
                    return True
        except Truncated:
            return False

    def read_until_closed(self) -> None:
        self.read_until(lambda got: False)
