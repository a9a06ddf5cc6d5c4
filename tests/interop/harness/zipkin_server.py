"""A real Zipkin server with its storage in memory, and a Spring Boot service that reports to it."""

from pathlib import Path
from typing import Any

from interop.harness.java_peer import JavaPeer
from interop.harness.rest import call
from support.waiting import wait_until


class ZipkinServer(JavaPeer):
    def __init__(self, folder: Path) -> None:
        super().__init__("zipkin-server", folder)
        self.url = f"http://{self.port.address}"
        # It ignores server.address, and would listen on every interface.
        self.properties |= {"armeria.ports[0].ip": self.port.host, "armeria.ports[0].port": self.port.number,
                            "armeria.ports[0].protocols[0]": "http"}

    def is_ready(self) -> bool:
        return call(self.port, "GET", "/health")[0] == 200

    def api(self, target: str) -> Any:
        """None for what it does not know."""
        status, body = call(self.port, "GET", f"/api/v2/{target}")
        assert status in (200, 404), body
        return body if status == 200 else None

    def wait_for_trace(self, trace_id: str, spans: int) -> Any:
        wait_until(lambda: len(self.api(f"trace/{trace_id}") or []) >= spans, f"{spans} spans of {trace_id}")
        return self.api(f"trace/{trace_id}")


class TracedService(JavaPeer):
    """Samples nothing by itself, so it reports only what its caller has sampled."""

    def __init__(self, folder: Path, zipkin: ZipkinServer) -> None:
        super().__init__("spring-service", folder)
        self.address = self.port.address
        self.properties |= {"eureka.client.enabled": "false", "management.tracing.enabled": "true",
                            "management.tracing.sampling.probability": 0,
                            "management.zipkin.tracing.endpoint": f"{zipkin.url}/api/v2/spans"}

    def is_ready(self) -> bool:
        return call(self.port, "GET", "/actuator/health")[0] == 200
