"""One run of a scenario by a virtual user. It is written as a generator, so that several share an HTTP/2
connection by taking turns.
"""

import random
import time
from collections.abc import Generator, Mapping

from h2.exceptions import StreamClosedError  # type: ignore[import]

from support.clients.client import Client, Exchange
from support.protocol.codings import Decoder
from support.protocol.messages import Response, Truncated

from .request_spec import MIB, RequestSpec, any_size, expect_same

Steps = Generator[None, None, None]

ABORTED_SHARE = 0.08
UPLOAD_PIECE = 48 << 10
# What the death of a server may come to. None is the answer of a plugin whose fetch failed.
FAILURES = [(502, "upstream_reset"), (502, "upstream_tls"), (502, "connect_refused"), (502, None),
            (503, "auth_unavailable")]


class Failed(Exception):
    """The gateway said that it could not serve the request."""


class Aborted(Exception):
    """The caller gave up, on purpose."""


class Transaction:
    def __init__(self, client: Client, service: str) -> None:
        self.client = client
        self.service = service
        self.name = f"{random.getrandbits(128):032x}"  # also its trace ID
        self.started = time.monotonic()
        self.request = ""
        self.head: Response | None = None
        self.exchange: Exchange | None = None
        self.bytes_checked = 0
        self.closes_http1 = False

    @property
    def trace(self) -> dict[str, str]:
        return {"traceparent": f"00-{self.name}-{self.name[:16]}-01"}

    def spec(self, route: str, uploads: bool = False, most: int = 4 * MIB, mode: str = "") -> RequestSpec:
        return RequestSpec(route, self.service, self.name, any_size(most), any_size(most) if uploads else 0,
                           mode or random.choice(["sized", "sized", "chunked"]))

    def send(self, spec: RequestSpec, headers: Mapping[str, str] = {}, user: str = "nobody",
             wanted: bytes | None = None) -> Generator[None, None, Response]:
        """The backend must serve this very request, and to `user`."""
        head = yield from self.fetch(spec.path, headers, wanted or spec.download(), spec.upload())
        assert (head.headers["x-name"], head.headers["x-seen-user"]) == (spec.name, user), f"not for {user}"
        return head

    def expect_refusal(self, spec: RequestSpec, headers: Mapping[str, str], status: int) -> Steps:
        yield from self.fetch(spec.path, headers, None, status=status)

    def fetch(self, path: str, headers: Mapping[str, str], wanted: bytes | None, upload: bytes = b"",
              status: int = 200, method: str = "") -> Generator[None, None, Response]:
        """Even a body that is cut short must be right as far as it goes."""
        aborts_at = random.choice(["upload", "head", "body"]) if random.random() < ABORTED_SHARE else ""
        method = method or (random.choice(["POST", "PUT"]) if upload else "GET")
        self.request, self.head = f"{method} {path} {headers}", None
        fields = {**headers, **self.trace}
        if upload:
            if random.random() < 0.5:
                fields["content-length"] = str(len(upload))
            exchange = self.exchange = self.client.begin_upload(method, path, fields)
            for start in range(0, len(upload), UPLOAD_PIECE):
                if aborts_at == "upload" and start + UPLOAD_PIECE > len(upload) // 2:
                    raise Aborted
                exchange.send(upload[start:start + UPLOAD_PIECE])
            exchange.finish()
        else:
            exchange = self.exchange = self.client.begin(method, path, fields)
        yield
        if aborts_at == "head":
            time.sleep(random.uniform(0, 0.005))
            raise Aborted
        head = self.read_head(status)
        yield
        self._read_body(exchange, head, wanted, aborts_at == "body")
        self.exchange = None
        self.bytes_checked += len(upload)
        return head

    def read_head(self, *statuses: int) -> Response:
        assert self.exchange
        head = self.head = self.exchange.read_head()
        assert head.trace_id == self.name, "the answer belongs to another trace"
        self.closes_http1 |= head.headers.get("connection") == "close"
        if head.status not in statuses:
            self.exchange.read_response()
            assert head.failure in FAILURES, f"expected {statuses}, got {head.status}: {head.body[:300]!r}"
            raise Failed(f"{head.status}: {head.body[:300]!r}")
        return head

    def give_up(self) -> None:
        self.closes_http1 = True
        try:
            if self.exchange:
                self.exchange.cancel()
        except StreamClosedError:
            pass

    def _read_body(self, exchange: Exchange, head: Response, wanted: bytes | None, aborts: bool) -> None:
        encoding = head.headers.get("content-encoding")
        decoder = Decoder(encoding) if encoding else None
        pieces: list[bytes] = []
        is_whole = False
        try:
            for piece in iter(exchange.read_some, b""):
                pieces.append(decoder.decode(piece) if decoder else piece)
                if aborts:
                    raise Aborted
            is_whole = True
        finally:
            head.body = b"".join(pieces)
            if wanted is not None:
                expect_same("the body", head.body, wanted, is_whole)
                self.bytes_checked += len(head.body)
        assert not decoder or decoder.has_ended(), f"the {encoding} stream has no end"

    def expect_echo(self, message: bytes) -> Steps:
        assert self.exchange
        self.exchange.send(message)
        yield
        got = b""
        while len(got) < len(message):
            if not (piece := self.exchange.read_some()):
                raise Truncated(f"the echo ended early, with {self.exchange.read_head().trailers}")
            got += piece
            expect_same("the echo", got, message, is_whole=False)
        self.bytes_checked += 2 * len(message)
