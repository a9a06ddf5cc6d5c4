"""Backends that read paths and header names as loosely as real ones do, and say whom they answered."""

import contextlib
import itertools
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote

from support.generators.request_plans import (ALLOWED_IP, IDENTITY_HEADERS, OTHER_IP, TENANTS, USERS,
                                              RequestPlan, credentials_of)
from support.protocol.messages import Request, Truncated
from support.servers.server_call import ServerCall
from support.servers.stream_backend import StreamBackend

Segments = tuple[str, ...]

CACHE_CONTROLS = ("", "", "max-age=60", "max-age=0", "public, max-age=60", "s-maxage=60")


def normalizations(target: str) -> Iterator[Segments]:
    """The paths that one backend or another takes a target for, in lower case."""
    for drops_host, decodings, drops_suffix in itertools.product((False, True), (1, 2), (False, True)):
        path = target.partition("?")[0]
        if drops_host:
            path = re.sub(r"^//+[^/]*", "", path)
        for _ in range(decodings):
            path = unquote(path)
        segments: list[str] = []
        for part in re.split(r"[/\\]", path.lower()):
            name = part.partition(";")[0].strip()
            if name == "..":
                del segments[-1:]
            elif name := name.rstrip("."):
                segments.append(name)
        if drops_suffix and segments:
            segments[-1] = segments[-1].partition(".")[0]
        yield tuple(segments)


def _callers_in(request: Request, is_shared: bool) -> list[str]:
    """What the answer depends on. One that may be shared depends only on what the gateway has said."""
    told = [value for name, value in request.headers.fields
            if re.sub("[_.]", "-", name.lower()) in (*IDENTITY_HEADERS.values(), "x-tenant", "x-copy")]
    told += parse_qs(request.target.partition("?")[2]).get("about", [])
    if not is_shared:
        # No backend takes a badge for a credential, as nothing in its name says so.
        told += [user for user in USERS for kind, (name, value) in credentials_of(user).items()
                 if kind != "lua" and value in request.headers.all(name)]
    return sorted({*told} & {*USERS, *TENANTS, ALLOWED_IP, OTHER_IP})


@dataclass(frozen=True)
class Arrival:
    server: str
    request: Request
    plan: RequestPlan


class LenientServers:
    """An answer has the number of the `arrival` that it was made for, and whom it is `about`."""

    def __init__(self, names: Iterable[str]) -> None:
        self.arrivals: dict[int, Arrival] = {}
        self._plans: dict[int, RequestPlan] = {}
        self._first_servers: dict[int, str] = {}
        self._numbers = itertools.count()
        self.stream_backends = {name: self._open(name) for name in names}

    def expect(self, plans: Iterable[RequestPlan]) -> None:
        """Forgets all earlier ones."""
        self._plans = {plan.number: plan for plan in plans}
        self._first_servers.clear()
        self.arrivals.clear()
        for stream_backend in self.stream_backends.values():
            stream_backend.calls.clear()

    def close(self) -> None:
        for stream_backend in self.stream_backends.values():
            stream_backend.close()

    def _open(self, name: str) -> StreamBackend:
        return StreamBackend("http1", handler=lambda call: self._serve(name, call))

    def _serve(self, server: str, call: ServerCall) -> None:
        request = call.request
        plan = self._plans[int(request.headers["x-plan"])]
        number = next(self._numbers)
        self.arrivals[number] = Arrival(server, request, plan)
        fault = plan.fault if self._first_servers.setdefault(plan.number, server) == server else ""
        control = CACHE_CONTROLS[zlib.crc32(plan.target.encode()) % len(CACHE_CONTROLS)]
        about = _callers_in(request, is_shared=control.startswith(("public", "s-maxage")))
        with contextlib.suppress(Truncated, OSError):
            call.read_body()
            if fault == "reset":
                call.abort()
            else:
                call.respond(503 if fault else 200, json.dumps({"arrival": number, "about": about}).encode(),
                             {"x-lenient": server, **({"cache-control": control} if control else {})})
