"""Bounded waits for conditions and for work on another thread."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# Seconds before any wait gives up: long enough for a sanitized build on a busy machine.
TIMEOUT = 20.0


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Returns the first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


def let_time_pass(seconds: float) -> None:
    """For tests whose input is elapsed time, such as a slow peer. Never a way to synchronise."""
    time.sleep(seconds)


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started
