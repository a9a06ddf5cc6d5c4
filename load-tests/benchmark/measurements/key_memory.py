"""Measures the memory that a million distinct keys take, in a rate limit and in a cache."""

from collections.abc import Callable
from dataclasses import replace
from http.client import HTTPResponse

from .. import pacer
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE
from ..testbed import Testbed

KEYS = 1_000_000
BASELINE_REQUESTS = 20_000
TIMEOUT_SECONDS = 300
MIB = 1 << 20
TARGET = "/keys?key={n}"

# The bounds are those of docs/filters.md.
MAX_KEYS = 100_000
LIMIT_BOUND = 32 * MAX_KEYS
CACHE_SIZE = 64 * MIB
CACHE_BOUND = CACHE_SIZE * 3 // 2
# Two processes that do the same work differ by some pages.
TOLERANCE = MIB // 2


def measure_limit(bench: Bench) -> list[Finding]:
    # At this rate no bucket fills again, so each key wants a place.
    settings = f'type = "rate_limit"\nrate = "1/h"\nkey = "query:key"\nmax_keys = {MAX_KEYS}'
    growth = _growth(bench.testbed, settings, 'respond = { body = "ok" }', lambda again: again.status == 429)
    return [_judge("limit", growth, LIMIT_BOUND)]


def measure_cache(bench: Bench) -> list[Finding]:
    settings = f'type = "cache"\nmax_size = "{CACHE_SIZE // MIB}MiB"'
    growth = _growth(bench.testbed, settings, 'service = "origin"',
                     lambda again: "hit" in again.getheader("cache-status", ""))
    return [_judge("cache", growth, CACHE_BOUND)]


def _growth(testbed: Testbed, settings: str, answer: str, is_known: Callable[[HTTPResponse], bool]) -> int:
    """Over a gateway without the filter, since a table may be filled at the start."""
    route = f'[routes.keys]\npath = "/keys"\n{answer}\n'
    without, _ = _peak(testbed, route, BASELINE_REQUESTS)
    peak, again = _peak(testbed, f'{route}filters = ["keyed"]\n[filters.keyed]\n{settings}\n', KEYS)
    require(is_known(again), "the filter did not remember the last key")
    return peak - without


def _peak(testbed: Testbed, tables: str, count: int) -> tuple[int, HTTPResponse]:
    """Also gives the answer to a second request with the last key."""
    proxy = replace(GATEHOUSE, more_config=tables)
    with testbed.backend(["cache"]) as backend_port, testbed.proxy(proxy, backend_port) as running:
        with pacer.load(testbed, running.plain_port, [pacer.head(TARGET)], 64, count=count) as load:
            pacer.check_all_succeeded(load.wait(TIMEOUT_SECONDS), body_bytes=1)
        again = pacer.probe(running.plain_port, TARGET.format(n=count - 1))
        return running.daemon.peak_resident_bytes(), again


def _judge(kind: str, growth: int, bound: int) -> Finding:
    return Finding(f"{KEYS:,} {kind} keys took {growth / MIB:.1f} MiB",
                   f"{bound / MIB:.1f} MiB, measured to {TOLERANCE / MIB} MiB", growth <= bound + TOLERANCE)
