"""Sets each neighbour beside a well-behaved client: alone, at ten times its size, and with all the others."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from benchmark.errors import BenchmarkError

from ..environment import Environment, temporary_environment
from ..findings import Finding, kinds_of
from ..generator import Exchange
from ..load import GETS, Load
from . import connections, loading, requests
from .scene import Neighbour, Scene

NEIGHBOURS = [*connections.NEIGHBOURS, *requests.NEIGHBOURS, *loading.NEIGHBOURS]
SECONDS_AFTER = 3


@dataclass(frozen=True)
class Outcome:
    exchanges: list[Exchange]
    health_checks: list[Exchange]
    findings: list[Finding]
    seconds: float
    peak_mib: float

    @property
    def failed(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.failed]

    def milliseconds_at(self, quantile: float) -> float:
        times = sorted(each.milliseconds for each in self.exchanges)
        return times[round(quantile * (len(times) - 1))]

    def __str__(self) -> str:
        return (f"{len(self.failed)} of {len(self.exchanges):,} failed{kinds_of(self.failed)}, "
                f"p99 {self.milliseconds_at(0.99):.0f} ms, slowest {self.milliseconds_at(1):.0f} ms, "
                f"{self.peak_mib:.0f} MiB")


def give_way() -> None:
    """A neighbour's own work, and that of the commands that it runs, belongs on another machine."""
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def observe(proxy: str, neighbours: Sequence[Neighbour], size: int) -> Outcome:
    with temporary_environment() as env:
        scene = Scene(env, proxy, neighbours, size)
        load = env.own(Load(scene.plain.number, GETS, 200))
        health = env.own(Load(scene.admin.number, [("GET", "/healthz")], 50)) if scene.is_gatehouse else None
        time.sleep(0.2)
        began = time.monotonic()
        with ThreadPoolExecutor(len(neighbours), initializer=give_way) as threads:
            disturbances = [threads.submit(each.disturb, scene) for each in neighbours]
        findings = [finding for each in disturbances for finding in each.result()]
        seconds = time.monotonic() - began
        time.sleep(SECONDS_AFTER)
        return Outcome(load.finish(), health.finish() if health else [], findings, seconds,
                       scene.proxy.daemon.peak_resident_bytes() / 2**20)


def findings_of(outcome: Outcome, label: str) -> list[Finding]:
    slowest = max(each.milliseconds for each in outcome.health_checks)
    failed = [each for each in outcome.health_checks if each.failed]
    return [
        Finding(f"{label}: {outcome}", "no failure, p99 under 50 ms",
                not outcome.failed and outcome.milliseconds_at(0.99) < 50),
        Finding(f"  /healthz took up to {slowest:.0f} ms, and {len(failed)} failed{kinds_of(failed)}",
                "under 100 ms", slowest < 100 and not failed),
    ]


def compare_with(peer: str, neighbour: Neighbour, own: Outcome) -> list[Finding]:
    try:
        outcome = observe(peer, [neighbour], 1)
    except (BenchmarkError, OSError) as error:
        print(f"          {peer}: {str(error).splitlines()[0]}")
        return []
    print(f"          {peer}: {outcome}")
    if (peer, neighbour.name) != ("haproxy", "handshakes"):
        return []
    waits = own.milliseconds_at(1), outcome.milliseconds_at(1)
    return [Finding("a kept connection waited {:.0f} ms, and {:.0f} ms at HAProxy".format(*waits),
                    "no longer", waits[0] <= waits[1])]


def event_for(neighbour: Neighbour) -> Callable[[Environment], list[Finding]]:
    def run(_: Environment) -> list[Finding]:
        outcomes = {size: observe("gatehouse", [neighbour], size) for size in neighbour.sizes}
        findings = []
        for size, outcome in outcomes.items():
            findings += findings_of(outcome, f"size {size}")
            findings += [replace(each, figure=f"  {each.figure}") for each in outcome.findings]
        if 10 in outcomes:
            # A tenth of a second is within the noise of starting a thread or a command.
            seconds = outcomes[10].seconds / max(outcomes[1].seconds, 0.1)
            memory = outcomes[10].peak_mib / outcomes[1].peak_mib
            findings.append(Finding(f"  that is {seconds:.1f}x the time and {memory:.1f}x the memory",
                                    "at most 10", max(seconds, memory) <= 10))
        for peer in neighbour.peers:
            findings += compare_with(peer, neighbour, outcomes[1])
        return findings

    run.__doc__ = neighbour.disturb.__doc__
    return run


def together(_: Environment) -> list[Finding]:
    """All of those at once"""
    # A neighbour's own figures say nothing here, and 4,096 descriptors would leave the others none.
    everybody = [replace(each, descriptors=None) for each in NEIGHBOURS if each.name != "chat"]
    return findings_of(observe("gatehouse", everybody, 1), "size 1")


EVENTS = {f"neighbours/{each.name}": event_for(each) for each in NEIGHBOURS}
EVENTS["neighbours/together"] = together
