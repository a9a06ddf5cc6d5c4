"""A backend's health endpoint, whose verdicts the test controls."""

import queue

from support.protocol.messages import Request
from support.servers.backend import Backend, Behaviour, answer
from support.servers.scripted_backend import Peer
from support.waiting import TIMEOUT, wait_until


def health(*keys: str, interval: str = "20ms", timeout: str = "1m") -> str:
    keys = ('path = "/health"', f'interval = "{interval}"', f'timeout = "{timeout}"', *keys)
    return "health = { " + ", ".join(keys) + " }\n"


class HealthEndpoint:
    """Answers /health as `verdict` says. While that is None, each check waits for `step`."""

    def __init__(self, backend: Backend, verdict: Behaviour | None = answer(200)) -> None:
        self.address = backend.address
        self.verdict = verdict
        self.checks: list[Request] = []
        self._waiting: queue.Queue[Peer] = queue.Queue()
        self._otherwise = backend.behaviour
        backend.behaviour = self._behave

    def pause(self) -> None:
        """Returns when the next check is waiting, so the gateway has acted on all earlier ones."""
        self.verdict = None
        wait_until(lambda: not self._waiting.empty(), "the next health check")

    def step(self, *statuses: int) -> None:
        for status in statuses:
            self._waiting.get(timeout=TIMEOUT).respond(status)
            self.pause()

    def wait_for_more_checks(self, count: int) -> None:
        goal = len(self.checks) + count
        wait_until(lambda: len(self.checks) >= goal, f"{count} more health checks")

    def _behave(self, peer: Peer, request: Request) -> None:
        if not request.target.startswith("/health"):
            self._otherwise(peer, request)
            return
        verdict = self.verdict
        self.checks.append(request)
        if verdict:
            verdict(peer, request)
        else:
            self._waiting.put(peer)
