"""A real Spring Boot service that registers itself with Eureka."""

from pathlib import Path
from typing import Any

from interop.harness.eureka_server import EurekaServer
from interop.harness.java_peer import JavaPeer
from interop.harness.rest import call

# Its spring.application.name, in lower case.
SERVICE = "order-service"


class SpringService(JavaPeer):
    def __init__(self, folder: Path, registry: EurekaServer) -> None:
        super().__init__("spring-service", folder)
        self._registry = registry
        self.properties["eureka.client.service-url.defaultZone"] = registry.service_url

    def is_ready(self) -> bool:
        is_listed = any(instance["status"] == "UP" for instance in self._registry.instances(SERVICE))
        return is_listed and call(self.port, "GET", "/actuator/health")[0] == 200

    def discovered(self, service: str) -> Any:
        """The URI and metadata of each instance that its DiscoveryClient knows."""
        return self._call("GET", f"/instances/{service}")

    def greeting_from(self, service: str) -> Any:
        return self._call("GET", f"/greeting-from/{service}")["greeting"]

    def set_health(self, status: str) -> None:
        self._call("PUT", f"/health/{status}")

    def _call(self, method: str, target: str) -> Any:
        status, body = call(self.port, method, target)
        assert status == 200, body
        return body
