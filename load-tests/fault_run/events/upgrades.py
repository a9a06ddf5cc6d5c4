"""One process after another takes over while requests flow."""

import time

from support.successor import Successor
from support.waiting import TIMEOUT

from ..clients import ProbeClient
from ..environment import Environment, addresses
from ..findings import Finding, none_failed, require
from ..load import GETS_AND_POSTS

UPGRADES = 10
PAUSE_SECONDS = 1


def run(env: Environment) -> list[Finding]:
    """10 upgrades under HTTP/1.1 and HTTP/2 load"""
    gateway = env.gateway(f"""
        [services.orders]
        servers = {addresses(env.backend("orders", delay=0.02))}

        [routes.orders]
        path = "/orders/**"
        service = "orders"
    """)
    load = env.load(gateway, GETS_AND_POSTS)
    clients = [env.own(ProbeClient(gateway.port.number, http2)) for http2 in (True, False)]
    processes = [env.own(Successor(gateway.command("status")["pid"]))]
    for _ in range(UPGRADES):
        time.sleep(PAUSE_SECONDS)
        processes.append(env.own(Successor(gateway.command("upgrade")["pid"])))
    time.sleep(PAUSE_SECONDS)
    left = sum(not each.has_ended(TIMEOUT) for each in processes[:-1])

    require(len({each.pid for each in processes}) == UPGRADES + 1, "an upgrade started no new process")
    return [
        none_failed("HTTP/1.1 requests", load.finish()),
        *(client.finish() for client in clients),
        Finding(f"{left} of {UPGRADES} old processes were left", "0", not left),
    ]
