"""A rolling restart, of which the registry tells the gateway too late."""

import time

from ..environment import Environment
from ..eureka_cluster import EurekaCluster
from ..findings import Finding, none_failed, require
from ..load import GETS_AND_POSTS

DOWN_SECONDS = 7
UP_SECONDS = 4
# For the last backend to pass Eureka's cache and a poll, or to end an ejection.
SETTLE_SECONDS = 15


def run(env: Environment) -> list[Finding]:
    """Four backends restart gracefully in turn while Eureka lags, and a Eureka node restarts halfway"""
    backends = [env.backend(f"orders-{number}", delay=0.02) for number in range(1, 5)]
    cluster = EurekaCluster(env, backends)
    followed = cluster.nodes[0]
    gateway = env.gateway(cluster.gateway_tables())
    load = env.load(gateway, GETS_AND_POSTS)
    time.sleep(2)

    restarted_at = {}
    for backend in backends:
        if backend is backends[len(backends) // 2]:
            followed.shut_down()
            followed.launch()
        cluster.cancel(backend)
        backend.stop_gracefully()
        time.sleep(DOWN_SECONDS)
        restarted_at[backend.name] = time.time()
        backend.start()
        cluster.register(backend)
        time.sleep(UP_SECONDS)
    followed.start()
    time.sleep(SETTLE_SECONDS)
    exchanges = load.finish()

    log = gateway.daemon.output()
    require("connect_refused" in log, "the gateway never met a stopped backend, so Eureka did not lag")
    require(bool(cluster.nodes[1].fetches()), "the gateway never turned to the second Eureka node")
    back = [name for name, moment in restarted_at.items()
            if any(each.text == name and each.started_at > moment for each in exchanges)]
    return [
        none_failed("GETs", [each for each in exchanges if each.method == "GET"]),
        none_failed("POSTs", [each for each in exchanges if each.method == "POST"]),
        Finding(f"{len(back)} of {len(backends)} backends served again", "all", len(back) == len(backends)),
    ]
