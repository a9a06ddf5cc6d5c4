"""What the proxies are asked to do. Another workload is a row here."""

from dataclasses import dataclass

RESPONSE_BYTES = 1024
BULK_BYTES = 1 << 30


@dataclass(frozen=True)
class Protocol:
    title: str
    tls: bool
    http2: bool


HTTP1 = Protocol("HTTP/1.1", tls=False, http2=False)
HTTP1_TLS = Protocol("HTTP/1.1 over TLS", tls=True, http2=False)
HTTP2_TLS = Protocol("HTTP/2 over TLS", tls=True, http2=True)


@dataclass(frozen=True)
class RequestWorkload:
    """Small requests as fast as they are answered; the figure is CPU time per request."""

    name: str
    protocol: Protocol
    connections: int
    streams: int = 1

    @property
    def title(self) -> str:
        streams = f" of {self.streams} streams" if self.streams > 1 else ""
        return f"{self.protocol.title}, {self.connections} connections{streams}"


@dataclass(frozen=True)
class BulkWorkload:
    """One huge body; the figure is the growth of resident memory."""

    name: str
    protocol: Protocol
    upload: bool


@dataclass(frozen=True)
class IdleWorkload:
    """Connections that are kept after one request each; the figure is resident memory per connection."""

    name: str
    protocol: Protocol
    connections: int
    unit = "KiB each"


@dataclass(frozen=True)
class StalledWorkload:
    """Downloads that nobody reads, one to a connection; the figure is the growth of resident memory."""

    name: str
    protocols: tuple[Protocol, ...]  # in equal shares
    connections: int
    body_bytes: int
    unit = "MiB in all"


HeldWorkload = IdleWorkload | StalledWorkload

REQUEST_WORKLOADS = (
    RequestWorkload("h1", HTTP1, connections=64),
    RequestWorkload("h1-tls", HTTP1_TLS, connections=64),
    RequestWorkload("h2-tls", HTTP2_TLS, connections=16, streams=16),
)

BULK_WORKLOADS = (
    BulkWorkload("h1-upload", HTTP1, upload=True),
    BulkWorkload("h1-download", HTTP1, upload=False),
    BulkWorkload("h2-upload", HTTP2_TLS, upload=True),
    BulkWorkload("h2-download", HTTP2_TLS, upload=False),
)

HELD_WORKLOADS: tuple[HeldWorkload, ...] = (
    IdleWorkload("h1-idle", HTTP1_TLS, connections=4000),
    IdleWorkload("h2-idle", HTTP2_TLS, connections=4000),
    StalledWorkload("stalled", (HTTP1_TLS, HTTP2_TLS), connections=100, body_bytes=64 << 20),
)
