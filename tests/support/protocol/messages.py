"""HTTP messages as a test sees them, whichever protocol carried them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Fields = Mapping[str, str] | Iterable[tuple[str, str]]


class Truncated(Exception):
    """The connection or stream ended before the message did."""


class Headers:
    """Fields in wire order and spelling, looked up without regard to case."""

    def __init__(self, fields: Fields = ()) -> None:
        self.fields: list[tuple[str, str]] = list(fields.items() if isinstance(fields, Mapping) else fields)

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key.lower() == name.lower()]

    def get(self, name: str) -> str | None:
        """The only value of a field; a repeated one fails the test."""
        values = self.all(name)
        assert len(values) <= 1, f"{name} is repeated in {self}"
        return values[0] if values else None

    def names(self) -> list[str]:
        return [name.lower() for name, _ in self.fields]

    def __getitem__(self, name: str) -> str:
        value = self.get(name)
        assert value is not None, f"{name} is missing from {self}"
        return value

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))

    def __repr__(self) -> str:
        return repr(self.fields)


@dataclass
class Request:
    method: str
    target: str
    version: str
    headers: Headers
    body: bytes = b""
    trailers: Headers = field(default_factory=Headers)
    connection: int = 0  # which of the backend's connections carried it, counted from 1


@dataclass
class Response:
    status: int
    version: str
    headers: Headers
    body: bytes = b""
    trailers: Headers = field(default_factory=Headers)

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def trace_id(self) -> str:
        return self.headers["x-trace-id"]

    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def cause(self) -> str | None:
        """The cause of a failure that the gateway reports; None for any other response."""
        if self.headers.get("content-type") != "application/problem+json" or not self.body:
            return None
        return str(self.json()["cause"])

    @property
    def failure(self) -> tuple[int, str | None]:
        return self.status, self.cause
