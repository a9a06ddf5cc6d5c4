"""What the proxies are asked to do. Another workload is a row here."""

from dataclasses import dataclass

RESPONSE_BYTES = 1024
MESSAGE_BYTES = 128
LARGE_BYTES = 1 << 20
BULK_BYTES = 1 << 30
TARGET = "/api/orders/1042?expand=items"

BROWSER_HEADERS = (
    "user-agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/126.0.0.0 Safari/537.36",
    "accept: application/json, text/plain, */*",
    "accept-language: en-GB,en;q=0.9",
    "accept-encoding: gzip, deflate, br",
    "referer: https://shop.example.com/account/orders",
    "cookie: session=6f1c2a9e4b7d4e0f8a3c5d2b1e9f7a60; theme=dark; consent=essential",
    "sec-fetch-dest: empty",
    "sec-fetch-mode: cors",
    "sec-fetch-site: same-origin",
)
GRPC_HEADERS = ("content-type: application/grpc", "te: trailers", "user-agent: grpc-java-netty/1.64.0")
GRPC_METHOD = "/shop.Orders/Get.grpc"  # nghttpd takes the answer's type from the ending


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
    """Requests as fast as they are answered; the figure is CPU time per request."""

    name: str
    protocol: Protocol
    connections: int
    streams: int = 1
    goal: float = 1  # for gatehouse, as a ratio to the best peer
    shared_core_goal: float | None = None  # where it is another
    detail: str = ""
    features: tuple[str, ...] = ()  # they choose lines of the files in configs/
    warm_up_seconds: float = 0.2
    # For h2load:
    target: str = TARGET
    headers: tuple[str, ...] = BROWSER_HEADERS
    reconnects: bool = False
    request_bytes: int = 0
    response_bytes: int = RESPONSE_BYTES
    # For the pacer, which takes h2load's place if there are heads:
    heads: tuple[str, ...] = ()
    in_flight: int | None = None
    rate: int = 0

    @property
    def summary(self) -> str:
        return f"{self.protocol.title}, {self.detail}" if self.detail else self.protocol.title

    @property
    def title(self) -> str:
        streams = f" of {self.streams} streams" if self.streams > 1 else ""
        return f"{self.summary}, {self.connections} connections{streams}"


@dataclass(frozen=True)
class BulkWorkload:
    """One huge body; the figure is the growth of resident memory."""

    name: str
    protocol: Protocol
    upload: bool


@dataclass(frozen=True)
class IdleWorkload:
    """Connections that are kept after their requests; the figure is resident memory per connection."""

    name: str
    protocol: Protocol
    connections: int
    streams: int = 1  # if more, that many follow at once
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

H1 = RequestWorkload("h1", HTTP1, connections=64, goal=0.8, shared_core_goal=0.65)

REQUEST_WORKLOADS = (
    H1,
    RequestWorkload("h1-tls", HTTP1_TLS, connections=64, goal=0.8, shared_core_goal=0.65),
    RequestWorkload("h2-tls", HTTP2_TLS, connections=16, streams=16, goal=0.8, shared_core_goal=0.75),
    RequestWorkload("h2-h2", HTTP2_TLS, connections=16, streams=16, goal=0.85, detail="to an HTTP/2 backend",
                    features=("h2-backend",), target=GRPC_METHOD, headers=GRPC_HEADERS,
                    request_bytes=MESSAGE_BYTES, response_bytes=MESSAGE_BYTES),
    RequestWorkload("large-down", HTTP1_TLS, connections=8, goal=0.8, detail="1 MiB responses",
                    features=("large",), target="/large", response_bytes=LARGE_BYTES),
    RequestWorkload("large-up", HTTP1_TLS, connections=8, goal=0.8, detail="1 MiB uploads",
                    features=("large",), target="/upload", request_bytes=LARGE_BYTES, response_bytes=2),
    RequestWorkload("h2-large", HTTP2_TLS, connections=8, goal=0.8, detail="1 MiB responses",
                    features=("large",), target="/large", response_bytes=LARGE_BYTES),
    RequestWorkload("handshake", HTTP1_TLS, connections=16, detail="a handshake per request",
                    reconnects=True),
    RequestWorkload("h2-log", HTTP2_TLS, connections=16, streams=16, goal=0.6, detail="JSON access log",
                    features=("log",)),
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
    IdleWorkload("h2-used", HTTP2_TLS, connections=500, streams=128),
    StalledWorkload("stalled", (HTTP1_TLS, HTTP2_TLS), connections=100, body_bytes=64 << 20),
)
