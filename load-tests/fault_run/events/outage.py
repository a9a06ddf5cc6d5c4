"""A gateway that has only its saved list to start from."""

import time

from support.waiting import wait_until

from ..environment import Environment
from ..eureka_cluster import EurekaCluster
from ..findings import Finding, none_failed
from ..generator import REFUSED
from ..load import GETS_AND_POSTS


def run(env: Environment) -> list[Finding]:
    """Every Eureka node is killed, and then gatehouse restarts"""
    cluster = EurekaCluster(env, [env.backend(f"orders-{number}") for number in (1, 2)])
    gateway = env.gateway(cluster.gateway_tables())
    load = env.load(gateway, GETS_AND_POSTS)
    time.sleep(2)

    for node in cluster.nodes:
        node.kill()
    wait_until(lambda: all(node.port.address in gateway.daemon.output() for node in cluster.nodes),
               "the gateway to log the loss of both nodes")
    time.sleep(2)
    stopping_at = time.time()
    gateway.stop()
    stopped_at = time.time()
    gateway.start()
    listening_at = time.time()
    time.sleep(7)  # past another poll
    exchanges = load.finish()

    before = [each for each in exchanges if each.finished_at < stopping_at]
    # A request can find the port open before this process does, and counts too.
    after = [each for each in exchanges
             if each.started_at > (listening_at if each.text == REFUSED else stopped_at)]
    return [
        none_failed("requests before the restart", before),
        none_failed(f"requests once it listened (after {listening_at - stopped_at:.2f} s)", after),
    ]
