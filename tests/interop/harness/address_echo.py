"""HTTP servers on one port of several loopback addresses, as the A and AAAA records of one name need."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.connection.getsockname()[0].encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        """HTTPServer's own would look the address up in DNS."""
        self.socket.bind(self.server_address)


@contextlib.contextmanager
def address_echo(*hosts: str) -> Iterator[int]:
    """Gives the port. Each server answers with its own address."""
    port = 0
    with contextlib.ExitStack() as stack:
        for host in hosts:
            server = stack.enter_context(_Server(host, port))
            port = server.socket.getsockname()[1]
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
        yield port
