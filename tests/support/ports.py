"""Loopback ports that no parallel test can take."""

import socket


class Port:
    """Holds a free port without listening on it.

    Connections to it are refused until a server that sets SO_REUSEADDR listens there.
    """

    def __init__(self, host: str = "127.0.0.1") -> None:
        self.host = host
        self._family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._holder = self._bind(0)
        self.number: int = self._holder.getsockname()[1]

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if self._family == socket.AF_INET6 else self.host
        return f"{host}:{self.number}"

    def listen(self, backlog: int = 512) -> socket.socket:
        listener = self._bind(self.number)
        listener.listen(backlog)
        return listener

    def is_accepting(self) -> bool:
        try:
            socket.create_connection((self.host, self.number), timeout=5).close()
        except (ConnectionRefusedError, ConnectionResetError):
            return False
        return True

    def close(self) -> None:
        self._holder.close()

    def _bind(self, number: int) -> socket.socket:
        bound = socket.socket(self._family)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((self.host, number))
        return bound


def has_ipv6_loopback() -> bool:
    try:
        Port("::1").close()
    except OSError:
        return False
    return True
