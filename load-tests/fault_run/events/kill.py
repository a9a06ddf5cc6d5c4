"""A backend that dies with requests in its hands."""

import time
from collections import Counter

from ..environment import Environment, addresses
from ..findings import Finding, kinds_of, none_failed, require
from ..load import GETS_AND_POSTS

# Past the end of the first ejection, when the dead server is tried again.
SECONDS_AFTER = 12


def run(env: Environment) -> list[Finding]:
    """One of two backends is killed"""
    victim, survivor = env.backend("victim", delay=0.05), env.backend("survivor", delay=0.05)
    gateway = env.gateway(f"""
        [services.orders]
        servers = {addresses(victim, survivor)}

        [routes.orders]
        path = "/orders/**"
        service = "orders"
    """)
    load = env.load(gateway, GETS_AND_POSTS)
    time.sleep(2)
    alive_at = time.time()
    victim.kill()
    dead_at = time.time()
    time.sleep(SECONDS_AFTER)
    exchanges = load.finish()

    posts = [each for each in exchanges if each.method == "POST"]
    at_victim = {target for _, target in victim.arrivals()}
    deliveries = Counter(target for _, target in victim.arrivals() + survivor.arrivals())
    require(all(deliveries[each.target] for each in posts if not each.failed), "arrivals went unlogged")
    require(any(each.target in at_victim and each.text != victim.name for each in posts),
            "the backend held no POST when it was killed")

    failed = [each for each in posts if each.failed]
    others = [each for each in failed if each.finished_at < alive_at or each.started_at > dead_at]
    repeated = sum(deliveries[each.target] > 1 for each in posts)
    return [
        none_failed("GETs", [each for each in exchanges if each.method == "GET"]),
        Finding(f"{len(failed)} of {len(posts):,} POSTs failed{kinds_of(failed)}, "
                f"{len(others)} of them not in flight at the kill", "only those in flight", not others),
        Finding(f"{repeated} POSTs were delivered twice", "0", not repeated),
    ]
