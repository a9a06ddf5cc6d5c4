"""Steady requests that must all succeed while a test changes the gateway."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future

from support.client import Client
from support.gateway import Gateway
from support.waiting import PATIENCE, in_background, wait_until

PAUSE = 0.002
MAX_REQUESTS = 50_000


@contextlib.contextmanager
def steady_load(gateway: Gateway, *targets: str) -> Iterator[list[str]]:
    """Gets each target over and over in both protocols, and collects the bodies."""
    bodies: list[str] = []
    leaving = threading.Event()

    def keep_asking(client: Client, target: str) -> None:
        while not leaving.wait(PAUSE):
            assert len(bodies) < MAX_REQUESTS, "the block has not ended"
            response = client.get(target)
            assert response.status == 200, response
            bodies.append(response.text)

    def start(protocol: str, target: str) -> Future[None]:
        client = gateway.connect(protocol)
        return in_background(lambda: keep_asking(client, target))

    askers = [start(protocol, target) for target in targets for protocol in ("http1", "h2c")]
    try:
        wait_until(lambda: bodies or any(asker.done() for asker in askers), "the load to begin")
        yield bodies
    finally:
        leaving.set()
        for asker in askers:
            asker.result(PATIENCE)
