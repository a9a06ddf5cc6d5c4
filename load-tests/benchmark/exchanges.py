"""The requests of a load, as h2load and the pacer log them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Exchange(NamedTuple):
    finished_at: float  # as time.time() counts
    seconds: float
    status: int
    body_bytes: int  # only the pacer logs it


def read_log(log: Path) -> list[Exchange]:
    with log.open() as rows:
        return [_parse_row(*map(int, row.split("\t")[:4])) for row in rows]


def finished_between(exchanges: Iterable[Exchange], start: float, end: float) -> list[Exchange]:
    return [each for each in exchanges if start <= each.finished_at < end]


def percentile_milliseconds(exchanges: Iterable[Exchange], share: float) -> float:
    latencies = sorted(each.seconds for each in exchanges)
    return latencies[math.ceil(len(latencies) * share) - 1] * 1e3


def _parse_row(started_at: int, status: int, microseconds: int, body_bytes: int = 0) -> Exchange:
    return Exchange((started_at + microseconds) / 1e6, microseconds / 1e6, status, body_bytes)
