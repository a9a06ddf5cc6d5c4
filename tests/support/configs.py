"""Configuration text that many tests need."""

from typing import Protocol


class Server(Protocol):
    @property
    def address(self) -> str:
        ...


def server_list(*servers: Server) -> str:
    return "[" + ", ".join(f'"{server.address}"' for server in servers) + "]"


def proxy_to(*servers: Server, service: str = "", route: str = "") -> str:
    """Route `all` sends every path to service `app`. The strings are further keys of those tables."""
    return (f"[services.app]\nservers = {server_list(*servers)}\n{service}\n"
            f'[routes.all]\npath = "/**"\nservice = "app"\n{route}\n')


def responder(name: str, *keys: str) -> str:
    """A route that answers 200 with its own name."""
    return "\n".join([f"[routes.{name}]", *keys, f'respond = {{ status = 200, body = "{name}" }}', ""])


HELLO = responder("hello", 'path = "/hello/**"')


def route_to(name: str, path: str, target: Server | str, *keys: str) -> str:
    """`target` is a server, or the key that says what answers, such as `service = "app"`."""
    line = target if isinstance(target, str) else f'url = "http://{target.address}"'
    return "\n".join([f"[routes.{name}]", f'path = "{path}"', line, *keys, ""])
