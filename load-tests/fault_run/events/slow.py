"""How much traffic the rules that watch their servers give to a slow one."""

import time
from collections.abc import Sequence

from ..environment import Environment, addresses
from ..findings import Finding, none_failed
from ..generator import Exchange
from ..load import GETS

RULES = ("response_time", "least_loaded")
FAST_SECONDS = 0.005
SECONDS = 10


def run(env: Environment) -> list[Finding]:
    """One of four servers is 20x slower"""
    slow = env.backend("slow", delay=20 * FAST_SECONDS)
    fast = [env.backend(f"fast-{number}", delay=FAST_SECONDS) for number in range(1, 4)]
    findings = []
    everything: list[Exchange] = []
    for rule in RULES:
        gateway = env.gateway(f"""
            [services.orders]
            servers = {addresses(slow, *fast)}
            balance = "{rule}"

            [routes.orders]
            path = "/orders/**"
            service = "orders"
        """, name=rule)
        load = env.load(gateway, GETS)
        time.sleep(SECONDS)
        exchanges = load.finish()
        findings.append(_share(rule, exchanges, slow.name))
        everything += exchanges
    return [*findings, none_failed("requests", everything)]


def _share(rule: str, exchanges: Sequence[Exchange], name: str) -> Finding:
    percent = 100 * sum(each.text == name for each in exchanges) / len(exchanges)
    return Finding(f"{rule} gave it {percent:.1f}% of {len(exchanges):,} requests", "under 5%", percent < 5)
