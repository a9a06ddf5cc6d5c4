"""Random exchanges, drawn from a seed before anything is sent, so that both ends know what to expect."""

import enum
import random
from collections.abc import Iterator
from dataclasses import dataclass

SIZES = (1, 2, 100, 4096, 16_383, 16_384, 16_385, 65_535, 65_536, 65_537, 400_000)


class Fault(enum.Enum):
    NONE = enum.auto()
    CLIENT_QUITS_UPLOADING = enum.auto()
    CLIENT_QUITS_WAITING = enum.auto()
    CLIENT_QUITS_DOWNLOADING = enum.auto()
    BACKEND_QUITS_READING = enum.auto()
    BACKEND_QUITS_BEFORE_ANSWERING = enum.auto()
    BACKEND_QUITS_ANSWERING = enum.auto()


@dataclass(frozen=True)
class Message:
    headers: list[tuple[str, str]]
    body: bytes
    trailers: list[tuple[str, str]]
    cut: int  # where a fault that concerns this body strikes; before its last byte

    def pieces(self, rng: random.Random, cut_short: bool) -> Iterator[bytes]:
        rest = self.body[:self.cut] if cut_short else self.body
        while rest:
            size = rng.choice((1, 10, 1000, 16_384, 70_000, rng.randint(1, len(rest))))
            yield rest[:size]
            rest = rest[size:]


@dataclass(frozen=True)
class Plan:
    method: str
    target: str
    request: Message
    hints: bool  # a 103 comes first
    status: int
    response: Message
    fault: Fault

    def __str__(self) -> str:
        return (f"{self.method} {self.target} ({self.fault.name}, {len(self.request.body)} bytes up, "
                f"{self.status} with {len(self.response.body)} bytes down)")


def draw_plan(rng: random.Random, target: str) -> Plan:
    fault = rng.choice(list(Fault)) if rng.random() < 0.4 else Fault.NONE
    uploads = fault in (Fault.CLIENT_QUITS_UPLOADING, Fault.BACKEND_QUITS_READING) or rng.random() < 0.6
    downloads = fault != Fault.NONE or rng.random() < 0.85
    return Plan(method=rng.choice(("POST", "PUT", "PATCH") if uploads else ("GET", "DELETE")),
                target=f"{target}?q=a%20b+{rng.getrandbits(32)}",
                request=_draw_message(rng, uploads),
                hints=fault == Fault.NONE and rng.random() < 0.2,
                status=rng.choice((200, 201, 404, 500) if downloads else (204, 304)),
                response=_draw_message(rng, downloads),
                fault=fault)


def _draw_message(rng: random.Random, has_body: bool) -> Message:
    headers = _draw_fields(rng, rng.randint(0, 6))
    if not has_body:
        return Message(headers, b"", [], 0)
    body = rng.randbytes(rng.choice((rng.choice(SIZES), rng.randint(1, 100_000))))
    trailers = []
    if rng.random() < 0.5:
        headers.append(("content-length", str(len(body))))
    else:
        trailers = _draw_fields(rng, rng.randint(0, 2))
    return Message(headers, body, trailers, rng.randrange(len(body)))


def _draw_fields(rng: random.Random, count: int) -> list[tuple[str, str]]:
    return [(f"x-drawn-{rng.randrange(4)}", rng.randbytes(rng.choice((1, 10, 700))).hex())
            for _ in range(count)]
