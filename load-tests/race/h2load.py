"""Runs h2load, and refuses a run that was not what the workload asked for."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .errors import RaceError
from .testbed import Testbed, pinned
from .workloads import RESPONSE_BYTES, RequestWorkload

T = TypeVar("T")

CIPHER = "TLS_AES_128_GCM_SHA256"
GRACE_SECONDS = 15

BROWSER_HEADERS = (
    "user-agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/126.0.0.0 Safari/537.36",
    "accept: application/json, text/plain, */*",
    "accept-language: en-GB,en;q=0.9",
    "accept-encoding: gzip, deflate, br",
    "referer: https://shop.example.com/account/orders",
    "cookie: session=6f1c2a9e4b7d4e0f8a3c5d2b1e9f7a60; theme=dark; consent=essential",
    "sec-fetch-dest: empty",
    "sec-fetch-mode: cors",
    "sec-fetch-site: same-origin",
)


@dataclass(frozen=True)
class Exchange:
    finished_at: float  # as time.time() counts
    seconds: float


def generate(
    testbed: Testbed, workload: RequestWorkload, url: str, seconds: float, meanwhile: Callable[[], T]
) -> tuple[list[Exchange], T]:
    """Gives the exchanges that completed, and the result of a function that is called as the load starts."""
    request_log = testbed.folder / "requests.tsv"
    request_log.unlink(missing_ok=True)  # h2load appends
    command = [
        "h2load",
        f"--clients={workload.connections}",
        f"--max-concurrent-streams={workload.streams}",
        f"--duration={round(seconds * 1000)}ms",
        f"--tls13-ciphers={CIPHER}",
        f"--log-file={request_log}",
        *([] if workload.protocol.http2 else ["--h1"]),
        *(f"--header={header}" for header in BROWSER_HEADERS),
        url,
    ]
    with subprocess.Popen(
        pinned(testbed.load_cores, command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            result = meanwhile()
            summary, _ = process.communicate(timeout=GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            raise RaceError("h2load did not finish") from None
        finally:
            process.kill()
    if process.returncode != 0:
        raise RaceError(f"h2load exited with status {process.returncode}\n{summary}")

    _check_all_succeeded(summary)
    _check_negotiated(summary, workload)
    with request_log.open() as rows:
        return [_parse_row(row) for row in rows], result


def _parse_row(row: str) -> Exchange:
    started_at, _status, microseconds = map(int, row.split("\t")[:3])
    return Exchange((started_at + microseconds) / 1e6, microseconds / 1e6)


def _check_negotiated(summary: str, workload: RequestWorkload) -> None:
    expected = ["Application protocol: " + ("h2" if workload.protocol.http2 else "http/1.1")]
    if workload.protocol.tls:
        expected.append(f"Cipher: {CIPHER}")
    for line in expected:
        if line not in summary.splitlines():
            raise RaceError(f'h2load did not report "{line}"\n{summary}')


def _check_all_succeeded(summary: str) -> None:
    def count(label: str) -> int:
        found = re.search(rf"(\d+)\)? {label}\b", summary)
        if not found:
            raise RaceError(f'h2load\'s summary has no count of "{label}"\n{summary}')
        return int(found[1])

    successes = count("succeeded")
    if successes == 0 or any(map(count, ("failed", "errored", "timeout", "3xx", "4xx", "5xx"))):
        raise RaceError(f"not every request succeeded\n{summary}")
    if count("data") < successes * RESPONSE_BYTES:
        raise RaceError(f"responses were shorter than the origin's\n{summary}")
