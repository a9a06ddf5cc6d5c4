"""Starts what one event needs in a scratch folder, and ends it all with the event."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from .load import RATE, Load
from .servers import Backend, Gateway


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)


class Environment:
    def __init__(self, folder: Path, owned: ExitStack) -> None:
        self.folder = folder
        self._owned = owned

    def own(self, thing: T) -> T:
        return self._owned.enter_context(closing(thing))

    def backend(self, name: str, delay: float = 0, other_hosts: Sequence[str] = ()) -> Backend:
        backend = self.own(Backend(name, self.folder, delay, other_hosts))
        backend.start()
        return backend

    def gateway(self, tables: str, name: str = "gatehouse") -> Gateway:
        gateway = self.own(Gateway(name, self.folder, tables))
        gateway.start()
        return gateway

    def load(self, gateway: Gateway, requests: Sequence[tuple[str, str]], rate: int = RATE) -> Load:
        return self.own(Load(gateway.port.number, requests, rate))


def addresses(*backends: Backend) -> str:
    """As a TOML list."""
    return json.dumps([backend.port.address for backend in backends])


@contextmanager
def temporary_environment() -> Iterator[Environment]:
    with tempfile.TemporaryDirectory(prefix="gatehouse-faults-") as folder, ExitStack() as owned:
        # Started by root, nginx goes on as nobody.
        os.chmod(folder, 0o755)
        yield Environment(Path(folder), owned)
