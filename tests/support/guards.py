"""Tables for the filters that admit or refuse requests, and what they decided."""

import hashlib
from collections.abc import Mapping
from typing import TypeVar

from support.configs import responder
from support.gateway import Gateway
from support.protocol.messages import Fields, Response

Name = TypeVar("Name")

UNAUTHENTICATED = (401, "unauthenticated")
FORBIDDEN = (403, "forbidden")
RATE_LIMITED = (429, "rate_limited")
AUTH_UNAVAILABLE = (503, "auth_unavailable")

BEHIND_PROXY = '[gateway]\ntrusted_proxies = ["127.0.0.1/32"]\n'


def filter_table(name: str, kind: str, *keys: str) -> str:
    return "\n".join([f"[filters.{name}]", f'type = "{kind}"', *keys, ""])


def uses(*names: str) -> str:
    return "filters = [" + ", ".join(f'"{name}"' for name in names) + "]\n"


def guarded(name: str, kind: str, *keys: str) -> str:
    """A filter, and behind it a route for /NAME that answers with that name."""
    return filter_table(name, kind, *keys) + responder(name, f'path = "/{name}/**"', uses(name))


def hashed(key: str) -> str:
    """In quotes."""
    return f'"sha256:{hashlib.sha256(key.encode()).hexdigest()}"'


def api_keys(*names: str) -> str:
    """The setting by which `key_of` each name is known."""
    return "keys = { " + ", ".join(f"{name} = {hashed(f'key-of-{name}')}" for name in names) + " }"


def key_of(name: str) -> dict[str, str]:
    return {"X-Api-Key": f"key-of-{name}"}


def forwarded_for(address: str) -> dict[str, str]:
    return {"X-Forwarded-For": address}


def preflight(gateway: Gateway, target: str, origin: str, method: str = "GET", headers: str = "") -> Response:
    fields = {"Origin": origin, "Access-Control-Request-Method": method}
    if headers:
        fields["Access-Control-Request-Headers"] = headers
    return gateway.request("OPTIONS", target, fields)


def verdict(gateway: Gateway, response: Response) -> str:
    """"passed" for a 200, and otherwise the reason in the access log, or else the status."""
    if response.status == 200:
        return "passed"
    return str(gateway.access.record_of(response).get("reason", response.status))


def verdicts(gateway: Gateway, responses: Mapping[Name, Response]) -> dict[Name, str]:
    return {name: verdict(gateway, response) for name, response in responses.items()}


def admitted(gateway: Gateway, count: int, target: str, headers: Fields = ()) -> int:
    """How many of these requests pass. The others must have met a rate limit."""
    client = gateway.http1()
    responses = [client.get(target, headers) for _ in range(count)]
    client.close()
    assert {response.failure for response in responses} <= {(200, None), RATE_LIMITED}, responses
    return sum(response.status == 200 for response in responses)


def everything_logged(gateway: Gateway) -> str:
    """Stops the gateway, so that no line is still on its way."""
    gateway.stop()
    return gateway.events.text() + gateway.access.text()
