"""Runs the load generator of pacer.cpp."""

import http.client
import select
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from .errors import BenchmarkError
from .exchanges import Exchange, read_log
from .findings import require
from .testbed import Testbed, pinned
from .workloads import BROWSER_HEADERS, RESPONSE_BYTES, TARGET

TIMEOUT_SECONDS = 30


def head(target: str = TARGET, *headers: str) -> str:
    return "\r\n".join([f"GET {target} HTTP/1.1", "host: localhost", *BROWSER_HEADERS, *headers, "", ""])


class Load:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process = process
        self._log = log

    def stop(self) -> list[Exchange]:
        assert self._process.stdin
        self._process.stdin.close()
        return self.wait(TIMEOUT_SECONDS)

    def wait(self, seconds: float) -> list[Exchange]:
        require(self._process.wait(seconds) == 0, "the load generator failed")
        return read_log(self._log)


@contextmanager
def load(
    testbed: Testbed, port: int, heads: Sequence[str], connections: int, *, in_flight: int | None = None,
    rate: int = 0, count: int = sys.maxsize, timeout_seconds: int = 5,
) -> Iterator[Load]:
    """The block starts once every connection has had a request. At a rate, more are opened as needed."""
    program = testbed.compiled("pacer", "pacer.cpp")
    in_flight = in_flight or (sys.maxsize if rate else connections)
    with tempfile.TemporaryDirectory(dir=testbed.folder) as folder:
        requests, log = Path(folder, "requests"), Path(folder, "log")
        requests.write_text("".join(heads))
        words = [program, port, requests, log, connections, in_flight, rate, count, timeout_seconds * 1000]
        command = pinned(testbed.load_cores, list(map(str, words)))
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout
            try:
                has_spoken = select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
                require(bool(has_spoken and process.stdout.readline()), "the load did not start")
                yield Load(process, log)
            finally:
                process.kill()


def check_all_succeeded(exchanges: Sequence[Exchange], body_bytes: int = RESPONSE_BYTES) -> None:
    failed = Counter(each.status for each in exchanges if each.status != 200 or each.body_bytes < body_bytes)
    if failed:
        kinds = ", ".join(f"{count} with status {status or 'none'}" for status, count in failed.items())
        raise BenchmarkError(f"of {len(exchanges):,} requests, some failed or were cut short: {kinds}")


def probe(port: int, target: str = TARGET) -> http.client.HTTPResponse:
    """One request, to see that a setting is at work."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("GET", target, headers={"host": "localhost"})
        response = connection.getresponse()
        response.read()
    return response
