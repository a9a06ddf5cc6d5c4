"""Runs h2load, and refuses a run that was not what the workload asked for."""

import math
import re
import subprocess
from dataclasses import dataclass

from .errors import RaceError
from .testbed import Testbed, pinned
from .workloads import RESPONSE_BYTES, RequestWorkload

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
class Load:
    requests: int
    p99_seconds: float


def generate(testbed: Testbed, workload: RequestWorkload, url: str, seconds: float) -> Load:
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
    try:
        result = subprocess.run(
            pinned(testbed.load_cores, command),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=seconds + GRACE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RaceError("h2load did not finish") from None
    if result.returncode != 0:
        raise RaceError(f"h2load exited with status {result.returncode}\n{result.stdout}")

    _check_negotiated(result.stdout, workload)
    requests = _count_successes(result.stdout)
    with request_log.open() as rows:
        microseconds = sorted(int(row.split("\t")[2]) for row in rows)
    return Load(requests, microseconds[math.ceil(len(microseconds) * 0.99) - 1] / 1e6)


def _check_negotiated(summary: str, workload: RequestWorkload) -> None:
    expected = ["Application protocol: " + ("h2" if workload.protocol.http2 else "http/1.1")]
    if workload.protocol.tls:
        expected.append(f"Cipher: {CIPHER}")
    for line in expected:
        if line not in summary.splitlines():
            raise RaceError(f'h2load did not report "{line}"\n{summary}')


def _count_successes(summary: str) -> int:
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
    return successes
