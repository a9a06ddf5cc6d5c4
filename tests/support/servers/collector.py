"""A stand-in for a collector of spans."""

import gzip
import json

from support.logs import Record
from support.protocol.messages import Request
from support.servers.backend import Backend, answer
from support.waiting import wait_until

PATHS = {"zipkin": "/api/v2/spans", "otlp": "/v1/traces"}


def export_to(url: str, kind: str = "zipkin", export: str = "", keys: str = "") -> str:
    """`export` is a further item of that table. All is sampled, unless `keys` of [tracing] say otherwise."""
    if "sample_percent" not in keys:
        keys += "\nsample_percent = 100"
    items = ", ".join(filter(None, [f'{kind} = "{url}{PATHS[kind]}"', export]))
    return f"[tracing]\nexport = {{ {items} }}\n{keys}\n"


def payload_of(request: Request) -> bytes:
    return gzip.decompress(request.body) if request.headers.get("content-encoding") else request.body


class Collector(Backend):
    """Accepts anything, and can read Zipkin's JSON."""

    def __init__(self) -> None:
        super().__init__("collector", answer(202))

    def table(self, keys: str = "") -> str:
        return export_to(self.url, keys=keys)

    def recover(self) -> None:
        self.behaviour = answer(202)

    def spans(self, **wanted: object) -> list[Record]:
        sent = [span for request in self.requests.copy() for span in json.loads(payload_of(request))]
        return [span for span in sent if all(span.get(key) == value for key, value in wanted.items())]

    def wait_for_spans(self, count: int, **wanted: object) -> list[Record]:
        wait_until(lambda: len(self.spans(**wanted)) >= count, f"{count} spans with {wanted}")
        return self.spans(**wanted)

    def trace(self, trace_id: str, attempts: int = 1) -> tuple[Record, list[Record]]:
        """The only server span, and exactly this many client spans in the order of their starts."""
        self.wait_for_spans(1 + attempts, traceId=trace_id)
        [server] = self.spans(traceId=trace_id, kind="SERVER")
        clients = self.spans(traceId=trace_id, kind="CLIENT")
        assert len(clients) == attempts, clients
        return server, sorted(clients, key=lambda span: int(span["timestamp"]))
