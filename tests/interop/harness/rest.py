"""One call to a peer's JSON interface."""

import contextlib
import http.client
import json
from collections.abc import Mapping
from typing import Any

from support.ports import Port
from support.waiting import TIMEOUT


def call(port: Port, method: str, target: str, body: object = None,
         headers: Mapping[str, str] | None = None) -> tuple[int, Any]:
    """The status, and the body: parsed if it is JSON, else as text."""
    connection = http.client.HTTPConnection(port.host, port.number, timeout=TIMEOUT)
    with contextlib.closing(connection):
        connection.request(method, target, None if body is None else json.dumps(body),
                           {"Accept": "application/json", "Content-Type": "application/json",
                            **(headers or {})})
        response = connection.getresponse()
        text = response.read().decode()
        is_json = text and "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(text) if is_json else text
