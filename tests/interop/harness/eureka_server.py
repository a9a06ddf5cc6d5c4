"""A real Spring Cloud Eureka server, driven through the REST calls that a service's own client makes."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from interop.harness.answers import route_to
from interop.harness.java_peer import JavaPeer
from interop.harness.rest import call
from support.logs import LogFile
from support.servers.backend import Backend
from support.waiting import wait_until

# Longer than any test, so that no heartbeats are needed.
LEASE_SECONDS = 3600

# As they appear in the server's access log.
FULL_FETCH = "GET /eureka/apps 200 gzip"
DELTA_FETCH = "GET /eureka/apps/delta 200 gzip"


def config_for(service: str, *urls: str, discovery: str = "") -> str:
    return f"""
        [discovery.eureka]
        urls = {json.dumps(urls)}
        refresh = "200ms"
        {discovery}
    """ + route_to(service)


class EurekaServer(JavaPeer):
    def __init__(self, folder: Path) -> None:
        super().__init__("eureka-server", folder)
        self.service_url = f"http://{self.port.address}/eureka/"
        self._access = LogFile(folder / "access.log")
        self.properties["server.tomcat.accesslog.enabled"] = "true"
        self.properties["server.tomcat.accesslog.directory"] = folder

    def replicate_to(self, peer: "EurekaServer") -> None:
        self.properties["eureka.client.service-url.defaultZone"] = peer.service_url

    def is_ready(self) -> bool:
        # The registry opens on a thread of its own, after the port does.
        return "Started Eureka Server" in self.log.text()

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
        assert call(self.port, "POST", _path(app), {"instance": instance})[0] == 204

    def override_status(self, app: str, backend: Backend, status: str) -> None:
        self._change("PUT", app, _instance_id(app, backend), f"/status?value={status}")

    def clear_override(self, app: str, backend: Backend) -> None:
        self._change("DELETE", app, _instance_id(app, backend), "/status?value=UP")

    def set_metadata(self, app: str, backend: Backend, **metadata: str) -> None:
        self._change("PUT", app, _instance_id(app, backend), f"/metadata?{urlencode(metadata)}")

    def cancel(self, app: str, backend: Backend) -> None:
        self.cancel_instance(app, _instance_id(app, backend))

    def cancel_instance(self, app: str, instance_id: str) -> None:
        self._change("DELETE", app, instance_id)

    def instances(self, app: str) -> list[dict[str, Any]]:
        status, body = call(self.port, "GET", _path(app))
        assert status in (200, 404)
        return list(body["application"]["instance"]) if status == 200 else []

    def lease(self, app: str) -> dict[str, int]:
        """That of the application's only instance."""
        [instance] = self.instances(app)
        return dict(instance["leaseInfo"])

    def fetches(self) -> list[str]:
        """Every request for the registry or a delta so far, also from before a restart."""
        return [line for line in self._access.lines()
                if line.split()[1].rstrip("/") in ("/eureka/apps", "/eureka/apps/delta")]

    def wait_for_fetches(self, count: int) -> None:
        """Waits for so many more."""
        wanted = len(self.fetches()) + count
        wait_until(lambda: len(self.fetches()) >= wanted, f"{count} fetches from {self.service_url}")

    def _change(self, method: str, app: str, instance_id: str, rest: str = "") -> None:
        assert call(self.port, method, f"{_path(app)}/{quote(instance_id, safe='')}{rest}")[0] == 200


def _path(app: str) -> str:
    return f"/eureka/apps/{app.upper()}"


def _instance_id(app: str, backend: Backend) -> str:
    """The form that Spring gives it."""
    return f"{backend.port.host}:{app}:{backend.port.number}"
