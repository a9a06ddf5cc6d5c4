"""HTTP/1 syntax, for both ends. Reading is strict, so that sloppy output fails a test."""

import re
from collections.abc import Iterator

from support.protocol.buffered_socket import READ_SIZE, BufferedSocket
from support.protocol.messages import Fields, Headers, Truncated

LAST_CHUNK = b"0\r\n\r\n"
FIELD_LINE = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+):[ \t]*([^\r\n\0]*?)[ \t]*")


def format_head(start_line: str, fields: Fields) -> bytes:
    lines = [start_line, *(f"{name}: {value}" for name, value in Headers(fields).fields), "", ""]
    return "\r\n".join(lines).encode("latin-1")


def format_response(status: int = 200, body: bytes = b"", headers: Fields = ()) -> bytes:
    fields = [*Headers(headers).fields, ("Content-Length", str(len(body)))]
    return format_head(f"HTTP/1.1 {status} Status", fields) + body


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def last_chunk(trailers: Fields = ()) -> bytes:
    return format_head("0", trailers)


def is_chunked(headers: Headers) -> bool:
    return headers.get("transfer-encoding") == "chunked"


def read_fields(sock: BufferedSocket) -> Headers:
    headers = Headers()
    while line := sock.read_line():
        match = FIELD_LINE.fullmatch(line)
        assert match, f"malformed field line {line!r}"
        headers.fields.append((match[1], match[2]))
    return headers


def read_body(sock: BufferedSocket, headers: Headers, trailers: Headers, *,
              until_closed: bool) -> Iterator[bytes]:
    """Yields a body as it arrives. `until_closed` says what the absence of framing fields means."""
    length = headers.get("content-length")
    if "transfer-encoding" in headers:
        assert is_chunked(headers) and length is None, f"ambiguous framing in {headers}"
        yield from _read_chunks(sock)
        trailers.fields += read_fields(sock).fields
    elif length is not None:
        yield from _read_counted(sock, int(length))
    elif until_closed:
        yield from iter(sock.read_some, b"")
        if sock.was_reset:
            raise Truncated("the connection was reset")


def _read_chunks(sock: BufferedSocket) -> Iterator[bytes]:
    while True:
        line = sock.read_line()
        assert re.fullmatch("[0-9a-fA-F]+", line), f"malformed chunk size {line!r}"
        if not (size := int(line, 16)):
            return
        yield from _read_counted(sock, size)
        assert sock.read_exactly(2) == b"\r\n", "a chunk is longer than its size"


def _read_counted(sock: BufferedSocket, remaining: int) -> Iterator[bytes]:
    while remaining:
        piece = sock.read_some(min(remaining, READ_SIZE))
        if not piece:
            raise Truncated(f"the connection ended {remaining} bytes early")
        remaining -= len(piece)
        yield piece
