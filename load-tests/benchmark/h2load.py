"""Runs h2load, and refuses a run that was not what the workload asked for."""

import re
import subprocess
from collections.abc import Callable
from typing import TypeVar

from .errors import BenchmarkError
from .exchanges import Exchange, read_log
from .testbed import Testbed, pinned
from .workloads import RequestWorkload

T = TypeVar("T")

CIPHER = "TLS_AES_128_GCM_SHA256"
GROUP = "X25519"
GRACE_SECONDS = 15
HANDSHAKES_PER_SECOND = 2000  # roughly


def generate(
    testbed: Testbed, workload: RequestWorkload, url: str, seconds: float, meanwhile: Callable[[], T]
) -> tuple[list[Exchange], T]:
    """Gives the exchanges that completed, and the result of a function that is called as the load starts."""
    return _run(testbed, workload, url, _extent(workload, seconds), GRACE_SECONDS + 3 * seconds, meanwhile)


def send(testbed: Testbed, workload: RequestWorkload, url: str, requests: int) -> None:
    """For a proxy that may be very slow."""
    _run(testbed, workload, url, [f"--requests={requests}"], GRACE_SECONDS + requests / 20, lambda: None)


def _run(
    testbed: Testbed, workload: RequestWorkload, url: str, extent: list[str], timeout: float,
    meanwhile: Callable[[], T],
) -> tuple[list[Exchange], T]:
    request_log = testbed.folder / "requests.tsv"
    request_log.unlink(missing_ok=True)  # h2load appends
    command = [
        "h2load",
        f"--clients={workload.connections}",
        f"--max-concurrent-streams={workload.streams}",
        *extent,
        f"--tls13-ciphers={CIPHER}",
        f"--groups={GROUP}",
        f"--log-file={request_log}",
        *([] if workload.protocol.http2 else ["--h1"]),
        *(f"--header={header}" for header in workload.headers),
        *([f"--data={testbed.body(workload.request_bytes)}"] if workload.request_bytes else []),
        url,
    ]
    with subprocess.Popen(
        pinned(testbed.load_cores, command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            result = meanwhile()
            summary, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise BenchmarkError("h2load did not finish") from None
        finally:
            process.kill()
    if process.returncode != 0:
        raise BenchmarkError(f"h2load exited with status {process.returncode}\n{summary}")

    _check_all_succeeded(summary, workload)
    _check_negotiated(summary, workload)
    return read_log(request_log), result


def _extent(workload: RequestWorkload, seconds: float) -> list[str]:
    if not workload.reconnects:
        return [f"--duration={round(seconds * 1000)}ms"]
    # Given a duration, an h2load that has reconnected never ends.
    return ["--header=connection: close", f"--requests={round(seconds * HANDSHAKES_PER_SECOND)}"]


def _check_negotiated(summary: str, workload: RequestWorkload) -> None:
    expected = ["Application protocol: " + ("h2" if workload.protocol.http2 else "http/1.1")]
    if workload.protocol.tls:
        expected.append(f"Cipher: {CIPHER}")
    for line in expected:
        if line not in summary.splitlines():
            raise BenchmarkError(f'h2load did not report "{line}"\n{summary}')


def _check_all_succeeded(summary: str, workload: RequestWorkload) -> None:
    def count(label: str) -> int:
        found = re.search(rf"(\d+)\)? {label}\b", summary)
        if not found:
            raise BenchmarkError(f'h2load\'s summary has no count of "{label}"\n{summary}')
        return int(found[1])

    successes = count("succeeded")
    if successes == 0 or any(map(count, ("failed", "errored", "timeout", "3xx", "4xx", "5xx"))):
        raise BenchmarkError(f"not every request succeeded\n{summary}")
    if count("data") < successes * workload.response_bytes:
        raise BenchmarkError(f"responses were shorter than the backend's\n{summary}")
