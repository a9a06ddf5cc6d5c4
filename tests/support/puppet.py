"""Configures and drives the plugins in tests/plugins, above all the puppet, whose hooks run scripts."""

import json
from pathlib import Path

from support.binary import BINARY
from support.clients.client import Client
from support.gateway import Gateway
from support.logs import Event

FILTERED = 'filters = ["puppet"]\n'
HANDLED = '[routes.all]\npath = "/**"\nhandler = "puppet"\n'
TWO_WORKERS = "[gateway]\nworkers = 2\n"
PLUGIN_FAILED = (500, "plugin_failed")
POOL_FULL = (503, "pool_full")

# What the step "try" gives for each gh_status.
INVALID, CANCELLED, FULL, TOO_LARGE = (f"error {status}" for status in (2, 3, 4, 5))

EDITION = b"puppet edition "


def library(name: str) -> Path:
    return BINARY.parent / "test-plugins" / f"lib{name}.so"


def plugin(name: str, file: str | Path, *keys: str, **config: str) -> str:
    """`file` is a path, or the name of a test plugin."""
    path = file if isinstance(file, Path) else library(file)
    settings = [f"config.{key} = {json.dumps(value)}" for key, value in config.items()]
    return "\n".join([f"[plugins.{name}]", f'file = "{path}"', *keys, *settings, ""])


def puppet(*keys: str, name: str = "puppet", file: str | Path = "parking", timeout: str = "1m",
           **scripts: str) -> str:
    """Its variants are "parking", "quick" (which never parks) and "streaming" (which has chunk hooks)."""
    return plugin(name, file, f'timeout = "{timeout}"', *keys, label=name, **scripts)


def script(request: str = "", *, name: str = "puppet", **others: str) -> dict[str, str]:
    """The headers that give one request's scripts to a puppet: `request`, `response` and `end`."""
    return {f"{name}-{hook}": text for hook, text in {"request": request, **others}.items() if text}


def ask(client: Client | Gateway, steps: str, target: str = "/") -> str:
    """The results of these steps in on_request."""
    response = client.get(target, script(f"{steps}; respond 200 @"))
    assert response.status == 200, response
    return response.text


def write_edition(path: Path, edition: int) -> None:
    """Overwrites the file in place with a puppet whose step "edition" gives this digit."""
    code = library("parking").read_bytes()
    assert EDITION + b"1" in code
    path.write_bytes(code.replace(EDITION + b"1", EDITION + b"%d" % edition))


def on_each_worker(gateway: Gateway, protocol: str = "http1") -> list[Client]:
    """Two new connections, which two workers get one each of if they had equally many."""
    clients = []
    for _ in range(2):
        clients.append(gateway.connect(protocol))
        clients[-1].request("OPTIONS", "*")
    return clients


class Latch:
    """Holds the steps "park NAME" and "block NAME" until it is opened."""

    def __init__(self, gateway: Gateway, name: str = "latch") -> None:
        self._gateway = gateway
        self._name = name

    @property
    def arrivals(self) -> list[Event]:
        return self._gateway.events.matching(f"waiting at {self._name}")

    def wait_for(self, count: int = 1) -> Event:
        return self._gateway.events.wait_for(f"waiting at {self._name}", count=count)

    def open(self) -> None:
        (self._gateway.folder / self._name).touch()
