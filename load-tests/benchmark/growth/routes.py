"""From 10 routes to 10,000."""

import random
import subprocess
import time
from dataclasses import replace
from statistics import median

from .. import added_cost, pacer, request_cost
from ..bench import Bench
from ..exchanges import finished_between, percentile_milliseconds
from ..findings import Finding, require
from ..proxies import GATEHOUSE, Proxy, gatehouse_binary
from ..testbed import RunningProxy, Testbed
from ..workloads import H1, RequestWorkload

FEW = 10
MANY = 10_000
FEATURES = ("own-routes",)
RELOADS = 5
RATE = 1000


def measure(bench: Bench) -> list[Finding]:
    entries = dict(_entry(routes, in_use) for routes, in_use in ((FEW, FEW), (MANY, FEW), (MANY, MANY)))
    _, *large = entries
    samples = request_cost.compare_each(bench, entries)
    findings = added_cost.judge("Routes", samples, dict.fromkeys(large, 0.05))
    return findings + _load_and_reload(bench.testbed, large[0])


def _entry(routes: int, in_use: int) -> tuple[Proxy, RequestWorkload]:
    proxy = replace(GATEHOUSE, name=f"{routes:,} routes, {in_use:,} in use",
                    more_config="".join(map(_route, range(routes))))
    # Shuffled, since walking through memory in order is cheaper than real traffic.
    heads = tuple(pacer.head(_target(number)) for number in random.Random(0).sample(range(routes), in_use))
    return proxy, replace(H1, name="routes", features=FEATURES, heads=heads, warm_up_seconds=0.4)


def _route(number: int) -> str:
    return f'[routes.r{number}]\npath = "/api/team-{number:05}/orders/**"\nservice = "origin"\n'


def _target(number: int) -> str:
    return f"/api/team-{number:05}/orders/1042?expand=items"


def _load_and_reload(testbed: Testbed, proxy: Proxy) -> list[Finding]:
    # On one core, the thread that loads the file would take turns with the worker.
    proxy = replace(proxy, cores=2)
    with testbed.backend() as backend_port:
        started = time.monotonic()
        with testbed.proxy(proxy, backend_port, FEATURES) as running:
            require(pacer.probe(running.plain_port, _target(MANY - 1)).status == 200, "a route is missing")
            load_seconds = time.monotonic() - started
            with pacer.load(testbed, running.plain_port, [pacer.head(_target(0))], 8, rate=RATE) as load:
                time.sleep(0.2)
                start = time.time()
                reload_seconds = median(_reload(running, MANY + number) for number in range(RELOADS))
                exchanges = load.stop()
    pacer.check_all_succeeded(exchanges)
    during = finished_between(exchanges, start, time.time())
    delay = percentile_milliseconds(during, 1) - percentile_milliseconds(during, 0.5)
    return [
        Finding(f"{MANY:,} routes loaded in {load_seconds:.2f} s", "under 0.5 s", load_seconds < 0.5),
        Finding(f"{MANY:,} routes reloaded in {reload_seconds:.2f} s", "under 0.5 s", reload_seconds < 0.5),
        Finding(f"{RELOADS} reloads delayed a request by {delay:.1f} ms at most", "10 ms", delay <= 10),
    ]


def _reload(running: RunningProxy, new_route: int) -> float:
    config = running.folder / GATEHOUSE.config
    with config.open("a") as file:
        file.write(_route(new_route))
    started = time.monotonic()
    command = [gatehouse_binary(), "reload", "-c", str(config)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=60)
    seconds = time.monotonic() - started
    require(pacer.probe(running.plain_port, _target(new_route)).status == 200, "a reload changed nothing")
    time.sleep(0.2)  # freeing the old routes may delay requests too
    return seconds
