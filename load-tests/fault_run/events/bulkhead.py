"""What a service that hangs costs its neighbour."""

import time
from collections.abc import Sequence
from statistics import quantiles

from ..environment import Environment, addresses
from ..findings import Finding, none_failed, require
from ..generator import Exchange
from ..load import GETS

# Usual and hanging intervals alternate, so that a drift in the host's speed falls on both.
ROUNDS = 5
INTERVAL_SECONDS = 2.5
RECOVERY_SECONDS = 0.5

Interval = tuple[float, float]


def run(env: Environment) -> list[Finding]:
    """One service hangs behind a bulkhead"""
    orders, legacy = env.backend("orders"), env.backend("legacy")
    gateway = env.gateway(f"""
        [services.orders]
        servers = {addresses(orders)}

        [services.legacy]
        servers = {addresses(legacy)}

        [routes.orders]
        path = "/orders/**"
        service = "orders"

        [routes.legacy]
        path = "/legacy/**"
        service = "legacy"
        bulkhead = {{ max_concurrent = 100 }}
    """)
    orders_load, legacy_load = env.load(gateway, GETS), env.load(gateway, [("GET", "/legacy")])
    usual, hanging = [], []
    for _ in range(ROUNDS):
        time.sleep(RECOVERY_SECONDS)
        usual.append(_interval())
        with legacy.hanging():
            hanging.append(_interval())
    exchanges = orders_load.finish()

    require(any(each.text == "bulkhead_full" for each in legacy_load.finish()), "the bulkhead never filled")
    before, during = _p99(exchanges, usual), _p99(exchanges, hanging)
    return [
        Finding(f"another route's p99 was {during:.2f} ms, {during / before:.2f}x its usual {before:.2f} ms",
                "within 2x", during <= 2 * before),
        none_failed("requests on that route", exchanges),
    ]


def _interval() -> Interval:
    start = time.time()
    time.sleep(INTERVAL_SECONDS)
    return start, time.time()


def _p99(exchanges: Sequence[Exchange], intervals: Sequence[Interval]) -> float:
    inside = [each for each in exchanges if any(start <= each.started_at < end for start, end in intervals)]
    return quantiles((each.milliseconds for each in inside), n=100)[-1]
