"""A backend for huge bodies. Unlike nginx it can say how much of an upload arrived, and be slow on cue."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import IO

BLOCK_BYTES = 1 << 20
# Long enough for a proxy without back-pressure to swallow hundreds of megabytes.
STALL_SECONDS = 1


def stall_then_count(source: IO[bytes], limit: int) -> int:
    """Plays a receiver that is slow to start; gives the number of bytes that it got."""
    received = len(source.read(1))
    if limit > BLOCK_BYTES:
        time.sleep(STALL_SECONDS)
    while received < limit and (block := source.read(min(BLOCK_BYTES, limit - received))):
        received += len(block)
    return received


class Handler(BaseHTTPRequestHandler):
    """GET /N sends N bytes. PUT answers with the number of bytes received."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        size = int(self.path.lstrip("/"))
        self._send_head(size)
        block = bytes(BLOCK_BYTES)
        for sent in range(0, size, BLOCK_BYTES):
            self.wfile.write(block[: size - sent])

    def do_PUT(self) -> None:
        answer = str(stall_then_count(self.rfile, int(self.headers["content-length"]))).encode()
        self._send_head(len(answer))
        self.wfile.write(answer)

    def handle(self) -> None:
        # A proxy may reset its pooled connections as it stops. A cut transfer shows in the client's count.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send_head(self, length: int) -> None:
        self.send_response(200)
        self.send_header("content-length", str(length))
        self.end_headers()


@contextmanager
def bulk_backend() -> Iterator[int]:
    """Serves for the length of the block and gives the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
