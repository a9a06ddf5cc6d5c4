"""Three times the load that gatehouse can take, and then half of it."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .. import pacer
from ..bench import Bench
from ..daemon import Daemon, running
from ..exchanges import Exchange, finished_between
from ..findings import Finding, require
from ..measurements.held_memory import allow_descriptors
from ..proxies import GATEHOUSE
from ..testbed import Testbed, pinned

NICENESS = 13  # about a twentieth of a core, beside a process that never sleeps
TIMEOUT_SECONDS = 1
SETTLE_SECONDS = 2
HALF_SECONDS = 3
RECOVERY_SECONDS = 5
MIB = 1 << 20


def measure(bench: Bench) -> list[Finding]:
    testbed, heads = bench.testbed, [pacer.head()]
    allow_descriptors(16_000)
    with testbed.backend() as port, testbed.proxy(GATEHOUSE, port) as proxy, _slowed(testbed, proxy.daemon):
        with pacer.load(testbed, proxy.plain_port, heads, 64) as load:
            start = time.time() + 0.5
            time.sleep(0.5 + HALF_SECONDS)
            peak = _goodput(load.stop(), start, HALF_SECONDS)
        rate = round(3 * peak)

        with (
            pacer.load(testbed, proxy.plain_port, heads, 1, rate=round(peak / 2),
                       timeout_seconds=TIMEOUT_SECONDS) as usual,
            pacer.load(testbed, proxy.plain_port, heads, 1, rate=rate - round(peak / 2),
                       timeout_seconds=TIMEOUT_SECONDS) as flood,
        ):
            start = time.time() + SETTLE_SECONDS
            time.sleep(SETTLE_SECONDS + HALF_SECONDS)
            halfway = proxy.daemon.peak_resident_bytes() / MIB
            time.sleep(HALF_SECONDS)
            at_end, ended = proxy.daemon.peak_resident_bytes() / MIB, time.time()
            flooded = flood.stop()
            time.sleep(RECOVERY_SECONDS)
            steady = usual.stop()

    during = finished_between([*flooded, *steady], start, start + 2 * HALF_SECONDS)
    offered = len(during) / (2 * HALF_SECONDS)
    require(offered > 0.9 * rate, f"only {offered:,.0f} of {rate:,} requests a second could be offered")
    goodput = _goodput(during, start, 2 * HALF_SECONDS)
    failed_starts = [each.finished_at - each.seconds for each in steady if each.status != 200]
    recovery = max([ended, *failed_starts]) - ended
    return [
        Finding(f"offered {offered:,.0f}/s, it served {goodput:,.0f}/s, {goodput / peak:.0%} of its peak of"
                f" {peak:,.0f}/s{_failures(during)}", "90% or more", goodput >= 0.9 * peak),
        Finding(f"peak memory was {halfway:.0f} MiB halfway and {at_end:.0f} MiB at the end",
                "under 10% more", at_end < 1.1 * halfway),
        Finding(f"requests failed until {recovery:.1f} s after the flood", "1 s at most", recovery <= 1),
    ]


def _goodput(exchanges: Sequence[Exchange], start: float, seconds: float) -> float:
    return sum(each.status == 200 for each in finished_between(exchanges, start, start + seconds)) / seconds


def _failures(exchanges: Sequence[Exchange]) -> str:
    kinds = Counter(each.status or "no answer" for each in exchanges if each.status != 200)
    return "".join(f"; {count / len(exchanges):.0%} got {kind}" for kind, count in kinds.items())


@contextmanager
def _slowed(testbed: Testbed, daemon: Daemon) -> Iterator[None]:
    """One core cannot make three times the requests that another can forward, so gatehouse gets less."""
    [process] = daemon.process_ids()
    for thread in Path(f"/proc/{process}/task").iterdir():
        os.setpriority(os.PRIO_PROCESS, int(thread.name), NICENESS)
    # Where the kernel shares a core out by session, only this counts: sched(7).
    if (group := Path(f"/proc/{process}/autogroup")).exists():
        group.write_text(str(NICENESS))
    rival = pinned(testbed.proxy_cores, ["sh", "-c", "while :; do :; done"])
    with running("rival", rival, testbed.folder, []):
        yield
