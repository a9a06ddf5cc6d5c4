"""A threaded HTTP/1.1 backend that records each request and answers as its behaviour says."""

import contextlib
import socket
import threading
from collections.abc import Callable

from support.ports import Port
from support.protocol import http1
from support.protocol.messages import Fields, Request, Truncated
from support.servers.scripted_backend import Peer
from support.waiting import TIMEOUT, wait_until

Behaviour = Callable[[Peer, Request], None]


def answer(status: int = 200, body: bytes = b"", headers: Fields = ()) -> Behaviour:
    response = http1.format_response(status, body, headers)
    head = response[:len(response) - len(body)]
    return lambda peer, request: peer.send(head if request.method == "HEAD" else response)


def send_raw(data: bytes) -> Behaviour:
    return lambda peer, request: peer.send(data)


def echo(peer: Peer, request: Request) -> None:
    peer.respond(200, request.body)


def reset_connection(peer: Peer, request: Request) -> None:
    peer.reset()


def stay_silent(peer: Peer, request: Request) -> None:
    pass


class Backend:
    """Answers 200 with its own name until it is given another behaviour."""

    def __init__(self, name: str = "backend", behaviour: Behaviour | None = None,
                 host: str = "127.0.0.1") -> None:
        self.name = name
        self.behaviour = behaviour or answer(200, name.encode())
        self.port = Port(host)
        self.address = self.port.address
        self.url = f"http://{self.address}"
        self.requests: list[Request] = []
        self.connection_count = 0
        self._serving: dict[Peer, threading.Thread] = {}
        self.start()

    @property
    def targets(self) -> list[str]:
        return [request.target for request in self.requests]

    @property
    def last_request(self) -> Request:
        assert self.requests, f"{self.name} has received no request"
        return self.requests[-1]

    @property
    def open_connections(self) -> int:
        return len(self._serving)

    def wait_for_requests(self, count: int) -> None:
        wait_until(lambda: len(self.requests) >= count, f"{count} requests at {self.name}")

    def recover(self) -> None:
        self.behaviour = answer(200, self.name.encode())

    def start(self) -> None:
        self._listener = self.port.listen()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        """Closes every connection and refuses new ones, but keeps the port for `start`."""
        _wake(self._listener)
        self._acceptor.join(TIMEOUT)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self) -> None:
        for peer, thread in self._serving.copy().items():
            _wake(peer.socket)
            thread.join(TIMEOUT)

    def close(self) -> None:
        self.stop()
        self.port.close()

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            self.connection_count += 1
            peer = Peer(connection, self.connection_count)
            connection.settimeout(None)
            thread = threading.Thread(target=self._serve, args=(peer,), daemon=True)
            self._serving[peer] = thread
            thread.start()

    def _serve(self, peer: Peer) -> None:
        try:
            while True:
                request = peer.read_request()
                behaviour = self.behaviour
                self.requests.append(request)
                behaviour(peer, request)
        except (Truncated, OSError):
            pass
        finally:
            peer.close()
            del self._serving[peer]


def _wake(blocked: socket.socket) -> None:
    with contextlib.suppress(OSError):
        blocked.shutdown(socket.SHUT_RDWR)
