"""Steady load from a process of its own, which nothing that an event does can hold up."""

import gc
import multiprocessing
import signal
from collections.abc import Sequence
from multiprocessing.connection import Connection

from benchmark.errors import BenchmarkError

from .generator import TIMEOUT_SECONDS, Exchange, Generator

RATE = 500
GETS = [("GET", "/orders")]
GETS_AND_POSTS = [("GET", "/orders"), ("POST", "/orders"), ("POST", "/orders"), ("GET", "/orders"),
                  ("POST", "/orders")]  # an odd number, so that round robin gives each server both


class Load:
    def __init__(self, port: int, requests: Sequence[tuple[str, str]], rate: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_generate, args=(far_end, port, requests, rate), daemon=True)
        self._process.start()
        far_end.close()
        self._await_message()

    def finish(self) -> list[Exchange]:
        """Gives every request that was sent, in order."""
        self._pipe.send(None)
        return self._await_message()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _await_message(self) -> list[Exchange]:
        try:
            if self._pipe.poll(4 * TIMEOUT_SECONDS):
                return list(self._pipe.recv())
        except EOFError:
            raise BenchmarkError("the load generator exited") from None
        raise BenchmarkError("the load generator hangs")


def _generate(pipe: Connection, port: int, requests: Sequence[tuple[str, str]], rate: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    gc.disable()  # a collection between reading the clock and sending would count as latency
    pipe.send([])
    pipe.send(Generator(port).run(requests, rate, pipe.poll))
