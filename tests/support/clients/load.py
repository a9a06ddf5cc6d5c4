"""Steady requests that must all succeed while a test changes the gateway."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from support.clients.client import Client
from support.clients.http2_client import Http2Client
from support.gateway import Gateway
from support.waiting import TIMEOUT, in_background, wait_until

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
            asker.result(TIMEOUT)


@contextlib.contextmanager
def repeating(*jobs: Callable[[], object], pause: float = PAUSE) -> Iterator[Callable[[], None]]:
    """Runs each job over and over on a thread of its own. Gives a function that waits for a new round."""
    rounds = [0] * len(jobs)
    leaving = threading.Event()

    def repeat(place: int) -> None:
        while not leaving.wait(pause):
            assert rounds[place] < MAX_REQUESTS, "the block has not ended"
            jobs[place]()
            rounds[place] += 1

    def wait_for_a_round() -> None:
        before = rounds.copy()
        wait_until(lambda: all(now >= then + 2 for now, then in zip(rounds, before))
                   or any(runner.done() for runner in runners), "a round of each job")

    runners = [in_background(functools.partial(repeat, place)) for place in range(len(jobs))]
    try:
        wait_for_a_round()
        yield wait_for_a_round
    finally:
        leaving.set()
        for runner in runners:
            runner.result(TIMEOUT)


class ReconnectingClient:
    """Makes one request at each call, and connects again only when told to. It never retries."""

    def __init__(self, gateway: Gateway, protocol: str, target: str = "/", keeps: bool = True) -> None:
        self._gateway = gateway
        self._protocol = protocol
        self._target = target
        self._keeps = keeps
        self._client: Client | None = None
        self.count = 0

    def __call__(self) -> None:
        client = self._client = self._client or self._gateway.connect(self._protocol)
        response = client.get(self._target)
        assert response.status == 200, response
        self.count += 1
        is_sent_away = isinstance(client, Http2Client) and client.goaways
        if is_sent_away or response.headers.get("connection") == "close" or not self._keeps:
            client.close()
            self._client = None
