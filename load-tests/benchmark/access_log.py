"""Checks that a proxy logged every request."""

import json
import time

from .testbed import RunningProxy

TIMEOUT_SECONDS = 2


def count_missing(running: RunningProxy, answered: int) -> int:
    """Gives buffers time to be written. Only records with status 200 count."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while (missing := answered - _count_records(running)) > 0 and time.monotonic() < deadline:
        time.sleep(0.05)
    return max(0, missing)


def _count_records(running: RunningProxy) -> int:
    file = running.folder / "access.log"
    # HAProxy opens no log file, but its standard output is one.
    text = file.read_text() if file.exists() else running.daemon.output()
    records = [line for line in text.splitlines() if line.startswith("{") and line.endswith("}")]
    try:
        json.loads(f"[{','.join(records[::100])}]")
    except ValueError as error:
        raise running.daemon.failure(f"its access log is not JSON: {error}") from None
    return sum('"status":200' in record for record in records)
