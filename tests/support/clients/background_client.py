"""A well-behaved client that must be served, in bounded memory, whatever another client does."""

import threading
from types import TracebackType

from support.binary import SANITIZED
from support.gateway import Gateway
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.waiting import TIMEOUT, in_background, wait_until

ALLOWED_GROWTH = 8 * MIB
PAUSE = 0.02
MAX_ROUNDS = 5000


class BackgroundClient:
    """Gets /hello throughout a `with` block, on a kept HTTP/2 connection and on new HTTP/1 ones.

    The block fails if one request did, or if the gateway's peak memory grew by ALLOWED_GROWTH.
    """

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._kept = gateway.http2()
        self._rounds = 0
        self._leaving = threading.Event()

    def __enter__(self) -> "BackgroundClient":
        self._probe()
        self._resident_before = resident_bytes(self._gateway.process.pid)
        self._probes = in_background(self._keep_probing)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        self._leaving.set()
        if error:
            return
        self._probes.result(TIMEOUT)
        self._probe()
        if not SANITIZED:
            growth = peak_resident_bytes(self._gateway.process.pid) - self._resident_before
            assert growth < ALLOWED_GROWTH, f"memory grew by {growth / MIB:.1f} MiB"

    def wait_until_served(self) -> None:
        """Waits for a round of requests that began after this call."""
        wanted = self._rounds + 2
        wait_until(lambda: self._rounds >= wanted or self._probes.done(),
                   "the background client to be served")
        if self._probes.done():
            self._probes.result()

    def _keep_probing(self) -> None:
        while not self._leaving.is_set():
            assert self._rounds < MAX_ROUNDS, "the block has not ended"
            self._probe()
            self._leaving.wait(PAUSE)

    def _probe(self) -> None:
        for response in (self._kept.get("/hello"), self._gateway.get("/hello")):
            assert (response.status, response.text) == (200, "hello"), f"the background client got {response}"
        self._rounds += 1
