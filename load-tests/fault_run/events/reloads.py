"""Reloads while requests flow and streams are held."""

import time

from support.servers.stream_backend import StreamBackend

from ..clients import HeldStreams, ProbeClient
from ..environment import Environment, addresses
from ..findings import Finding, none_failed, require
from ..load import GETS_AND_POSTS

RELOADS = 100
PAUSE_SECONDS = 0.1


def run(env: Environment) -> list[Finding]:
    """100 reloads under HTTP/1.1 and HTTP/2 load, with WebSockets and streams held"""
    backends = env.backend("even", delay=0.005), env.backend("odd", delay=0.005)
    stream_backend = env.own(StreamBackend("http1", None))

    def tables(number: int) -> str:
        return f"""
            [services.orders]
            servers = {addresses(backends[number % 2])}

            [routes.orders]
            path = "/orders/**"
            service = "orders"

            [routes.held-{number}]
            path = "/held"
            url = "http://{stream_backend.address}"
        """

    gateway = env.gateway(tables(0))
    held = env.own(HeldStreams(gateway.port.number, stream_backend, of_each=5))
    load = env.load(gateway, GETS_AND_POSTS)
    clients = [env.own(ProbeClient(gateway.port.number, http2)) for http2 in (True, False)]
    processes = 0
    for number in range(1, RELOADS + 1):
        gateway.configure(tables(number))
        gateway.command("reload")
        held.advance()
        processes = max(processes, gateway.daemon.process_count())
        time.sleep(PAUSE_SECONDS)
    exchanges = load.finish()

    require({"even", "odd"} <= {each.text for each in exchanges}, "the reloads changed nothing")
    return [
        none_failed("HTTP/1.1 requests", exchanges),
        *(client.finish() for client in clients),
        held.finish(),
        Finding(f"{processes} processes at most", "1", processes == 1),
    ]
