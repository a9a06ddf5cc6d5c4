"""A stand-in for Eureka's full fetch, for the faults that a real server will not produce on demand."""

import gzip
import json
from collections.abc import Mapping, Sequence
from typing import Any

from support.backend import Backend
from support.messages import Request
from support.ports import Port
from support.scripted_backend import Peer

Instance = dict[str, Any]


def instance(port: Port, **overrides: object) -> Instance:
    return {
        "instanceId": port.address,
        "hostName": port.host,
        "ipAddr": port.host,
        "status": "UP",
        "overriddenStatus": "UNKNOWN",
        "port": {"$": port.number, "@enabled": "true"},
        "securePort": {"$": 443, "@enabled": "false"},
        "dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
                           "name": "MyOwn"},
        "metadata": {"@class": "java.util.Collections$EmptyMap"},
        "lastUpdatedTimestamp": "1700000000000",
        "actionType": "ADDED",
        **overrides,
    }


class MockEureka(Backend):
    """Serves `document` until it is given another behaviour."""

    def __init__(self) -> None:
        self.publish({})
        super().__init__("eureka", self._serve_registry)
        self.service_url = f"{self.url}/eureka/"

    def publish(self, applications: Mapping[str, Sequence[Instance]]) -> None:
        listed = [
            {"name": name, "instance": [{"app": name, "vipAddress": name.lower(), **one} for one in members]}
            for name, members in applications.items()]
        self.document: object = {
            "applications": {"versions__delta": "1", "apps__hashcode": "", "application": listed}}

    def recover(self) -> None:
        self.behaviour = self._serve_registry

    def wait_for_polls(self, count: int = 3) -> None:
        """A later poll shows that the gateway has dealt with the answer to an earlier one."""
        self.wait_for_requests(len(self.requests) + count)

    def _serve_registry(self, peer: Peer, request: Request) -> None:
        if request.target.rstrip("/") != "/eureka/apps":
            peer.respond(404)
        elif "json" not in (request.headers.get("accept") or ""):
            peer.respond(200, b"<applications/>", {"Content-Type": "application/xml"})
        else:
            body, headers = json.dumps(self.document).encode(), {"Content-Type": "application/json"}
            if "gzip" in (request.headers.get("accept-encoding") or ""):
                body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
            peer.respond(200, body, headers)
