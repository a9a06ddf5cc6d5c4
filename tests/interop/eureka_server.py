"""A real Spring Cloud Eureka server, driven through the REST calls that a service's own client makes."""

import contextlib
import http.client
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from interop.java_peer import JavaPeer
from support.backend import Backend
from support.waiting import PATIENCE

# Longer than any test, so that no heartbeats are needed.
LEASE_SECONDS = 3600


class EurekaServer(JavaPeer):
    def __init__(self, folder: Path) -> None:
        super().__init__("eureka-server", folder)
        self.service_url = f"http://{self.port.address}/eureka/"

    def register(self, app: str, backend: Backend, **overrides: object) -> None:
        instance = {
            "instanceId": _instance_id(app, backend),
            "app": app.upper(),
            "vipAddress": app,
            "hostName": backend.port.host,
            "ipAddr": backend.port.host,
            "port": {"$": backend.port.number, "@enabled": "true"},
            "status": "UP",
            "dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
                               "name": "MyOwn"},
            "leaseInfo": {"durationInSecs": LEASE_SECONDS},
            **overrides,
        }
        assert self._call("POST", f"apps/{app.upper()}", json.dumps({"instance": instance})) == 204

    def override_status(self, app: str, backend: Backend, status: str) -> None:
        assert self._call("PUT", f"{_instance_path(app, backend)}/status?value={status}") == 200

    def clear_override(self, app: str, backend: Backend) -> None:
        assert self._call("DELETE", f"{_instance_path(app, backend)}/status?value=UP") == 200

    def cancel(self, app: str, backend: Backend) -> None:
        assert self._call("DELETE", _instance_path(app, backend)) == 200

    def serves_registry(self) -> bool:
        # The registry opens on a thread of its own, after the port does.
        return "Started Eureka Server" in self.log.text() and self._call("GET", "apps") == 200

    def _call(self, method: str, path: str, body: str | None = None) -> int:
        connection = http.client.HTTPConnection(self.port.host, self.port.number, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(method, f"/eureka/{path}", body,
                               {"Accept": "application/json", "Content-Type": "application/json"})
            response = connection.getresponse()
            response.read()
            return response.status


@contextlib.contextmanager
def running_eureka_server(folder: Path) -> Iterator[EurekaServer]:
    with contextlib.closing(EurekaServer(folder)) as server:
        server.wait_until_ready(server.serves_registry)
        yield server


def _instance_id(app: str, backend: Backend) -> str:
    """The form that Spring gives it."""
    return f"{backend.port.host}:{app}:{backend.port.number}"


def _instance_path(app: str, backend: Backend) -> str:
    return f"apps/{app.upper()}/{quote(_instance_id(app, backend), safe='')}"
