"""A canary that is broken from its first request, and is then mended."""

import time
from itertools import pairwise

from ..environment import Environment, addresses
from ..findings import Finding, none_failed
from ..load import GETS

PERCENT = 10
# The breaker's defaults.
MIN_REQUESTS = 20
OPEN_SECONDS = 5

FAILING_SECONDS = 12
# A probe waits for the next request that falls to the arm.
BACK_WITHIN_SECONDS = OPEN_SECONDS + 0.5


def run(env: Environment) -> list[Finding]:
    """A canary arm answers 503, and then heals"""
    stable, canary = env.backend("stable"), env.backend("canary")
    canary.start_failing()
    gateway = env.gateway(f"""
        [services.stable]
        servers = {addresses(stable)}

        [services.canary]
        servers = {addresses(canary)}

        [routes.orders]
        path = "/orders/**"
        split = [
          {{ service = "stable", weight = {100 - PERCENT} }},
          {{ service = "canary", weight = {PERCENT} }},
        ]
    """)
    load = env.load(gateway, GETS, rate=200)
    time.sleep(FAILING_SECONDS)
    recovered_at = time.time()
    canary.recover()
    time.sleep(BACK_WITHIN_SECONDS + 3)
    exchanges = load.finish()

    served = [each for each in exchanges if each.text == canary.name]
    errors = [each.started_at for each in served if each.failed]
    gaps = [later - earlier for earlier, later in pairwise([*errors, recovered_at])]
    until_out = next((count for count, gap in enumerate(gaps, 1) if gap > OPEN_SECONDS / 2), len(errors))
    probes, allowed_probes = len(errors) - until_out, FAILING_SECONDS // OPEN_SECONDS

    back_at = min((each.started_at for each in served if not each.failed), default=float("inf"))
    since = [each for each in exchanges if each.started_at >= back_at]
    percent = 100 * sum(each.text == canary.name for each in since) / max(1, len(since))
    return [
        Finding(f"out after {until_out} answers of 503", f"min_requests, {MIN_REQUESTS}",
                until_out == MIN_REQUESTS),
        Finding(f"{probes} more while it was out", f"at most {allowed_probes} probes",
                probes <= allowed_probes),
        Finding(f"back {back_at - recovered_at:.1f} s after it healed, with {percent:.1f}% of requests",
                f"within {BACK_WITHIN_SECONDS} s, with about {PERCENT}%",
                back_at - recovered_at <= BACK_WITHIN_SECONDS and PERCENT / 2 <= percent <= PERCENT * 2),
        none_failed("other requests", [each for each in exchanges if each.text != canary.name]),
    ]
