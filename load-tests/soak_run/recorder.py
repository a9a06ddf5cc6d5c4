"""What was done to the gateway and what came of it. A fault is printed as soon as it is known."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path

WRONG, HUNG, UNEXPLAINED, CRASH = "wrong answer", "hung request", "unexplained failure", "crash"
MOST_REPORTS = 20
# For so long after a server died, the gateway may still meet one of its connections.
GRACE_SECONDS = 2
LOG_TAIL_BYTES = 4 << 20


def clock() -> str:
    """In UTC, like the gateway's logs."""
    now = time.time()
    return time.strftime("%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}"


def last_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - LOG_TAIL_BYTES))
        return file.read().decode(errors="replace").splitlines()


class Recorder:
    def __init__(self, logs: Sequence[Path]) -> None:
        self.stopping = threading.Event()
        self.counts: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self._logs = logs
        self._lock = threading.Lock()
        self._recent: deque[str] = deque(maxlen=10)
        self._explained_until: dict[str, float] = {}

    def count(self, what: str, amount: int = 1) -> None:
        with self._lock:
            self.counts[what] += amount

    def note(self, event: str) -> None:
        with self._lock:
            self._recent.append(f"{clock()} {event}")

    def outage_begins(self, service: str) -> None:
        self._explained_until[service] = float("inf")

    def outage_ends(self, service: str) -> None:
        self._explained_until[service] = time.monotonic() + GRACE_SECONDS

    def has_outage_since(self, service: str, moment: float) -> bool:
        return self._explained_until.get(service, 0) > moment

    def report(self, kind: str, details: str, mark: str = "") -> None:
        """With the lines of the gateway's logs that hold `mark`."""
        with self._lock:
            self.faults[kind] += 1
            if self.faults.total() >= MOST_REPORTS:
                self.stopping.set()
            if self.faults.total() > MOST_REPORTS and kind != CRASH:
                return
            heading, recent = f"FAULT at {clock()}: {kind}", list(self._recent)
        lines = details.splitlines()
        if mark:
            time.sleep(0.5)  # the logs are written in the background
            lines += [line for log in self._logs for line in last_lines(log) if mark in line][-10:]
        print("\n    ".join([heading, *lines, "Before it:", *recent]) + "\n", end="", flush=True)
