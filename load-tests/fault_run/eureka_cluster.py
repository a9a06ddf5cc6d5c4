"""Two real Eureka nodes that replicate to each other, and whose answers lag as they do in production."""

import json
from collections.abc import Sequence

from interop.harness.eureka_server import LEASE_SECONDS, EurekaServer
from interop.harness.rest import call
from support.servers.mock_eureka import instance
from support.waiting import wait_until

from .environment import Environment
from .findings import require
from .servers import Backend

APP = "ORDERS"
CACHE_SECONDS = 5  # Eureka's own 30 would hide a whole restart of a backend from the gateway


class EurekaCluster:
    def __init__(self, env: Environment, backends: Sequence[Backend]) -> None:
        """Returns once both nodes list the backends."""
        self.nodes = first, second = [_new_node(env, name) for name in ("eureka-1", "eureka-2")]
        first.replicate_to(second)
        second.replicate_to(first)
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.start()
        for backend in backends:
            self.register(backend)
        wait_until(lambda: all(len(node.instances(APP)) == len(backends) for node in self.nodes),
                   "the Eureka nodes to replicate", 60)

    def gateway_tables(self) -> str:
        """The gateway follows the first node for as long as that answers."""
        return f"""
            [discovery.eureka]
            urls = {json.dumps([node.service_url for node in self.nodes])}

            [routes.orders]
            path = "/orders/**"
            service = "{APP}"
        """

    def register(self, backend: Backend) -> None:
        lease = {"durationInSecs": LEASE_SECONDS}
        body = {"instance": instance(backend.port, app=APP, vipAddress=APP.lower(), leaseInfo=lease)}
        self._tell("POST", f"/eureka/apps/{APP}", body)

    def cancel(self, backend: Backend) -> None:
        self._tell("DELETE", f"/eureka/apps/{APP}/{backend.port.address}")

    def _tell(self, method: str, target: str, body: object = None) -> None:
        """Backends talk to the second node, so the gateway's news of them comes by replication."""
        status, _ = call(self.nodes[1].port, method, target, body)
        require(status in (200, 204), f"Eureka answered {status} to {method} {target}")


def _new_node(env: Environment, name: str) -> EurekaServer:
    (env.folder / name).mkdir()
    node = env.own(EurekaServer(env.folder / name))
    node.properties["eureka.server.use-read-only-response-cache"] = "true"
    node.properties["eureka.server.response-cache-update-interval-ms"] = CACHE_SECONDS * 1000
    return node
