"""Measures what plugins add to gatehouse's own cost."""

import socket
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .. import added_cost, request_cost
from ..bench import Bench
from ..errors import BenchmarkError
from ..findings import Finding
from ..proxies import GATEHOUSE, REPOSITORY, Proxy
from ..testbed import CONFIGS, Testbed
from ..workloads import H1
from .held_memory import allow_descriptors

PARKED_REQUESTS = 5000
PAUSE_SECONDS = 8


def measure(bench: Bench) -> list[Finding]:
    direct, fiber = (_compiled(bench.testbed, never_parks) for never_parks in (True, False))
    limits = {
        _with_plugin("never parks", direct): 0.03,
        _with_plugin("on a fiber", fiber): 0.08,
        _with_plugin("Lua", "lua", f'script = "{CONFIGS}/header_filter.lua"'): 0.25,
    }
    unused = _with_plugin("loaded, on no route", fiber, used=False)
    variants = [replace(GATEHOUSE, name="no plugin"), unused, *limits]
    samples = request_cost.compare(bench, replace(H1, name="plugins"), variants)
    findings = added_cost.judge("A plugin that sets a header", samples, limits)
    parked = _kibibytes_per_parked_request(bench.testbed, fiber)
    return [*findings, Finding(f"a parked request holds {parked:.1f} KiB", "under 32 KiB", parked < 32)]


def _compiled(testbed: Testbed, never_parks: bool) -> Path:
    return testbed.compiled(
        "direct.so" if never_parks else "fiber.so", "header_filter.cpp", f"-DNEVER_PARKS={never_parks:d}",
        "-shared", "-fPIC", "-fvisibility=hidden", f"-I{REPOSITORY}/plugins/include",
    )


def _with_plugin(name: str, file: Path | str, config: str = "", used: bool = True) -> Proxy:
    table = f'[plugins.measured]\nfile = "{file}"\ntimeout = "1m"\nconfig = {{ {config} }}\n'
    use = '[defaults.routes]\nfilters = ["measured"]' if used else ""
    return replace(GATEHOUSE, name=name, more_config=table + use)


def _kibibytes_per_parked_request(testbed: Testbed, plugin: Path) -> float:
    """For all that a request holds, of which its fiber is a part."""
    allow_descriptors(2 * PARKED_REQUESTS + 500)
    parking = _with_plugin("parked", plugin, f'pause = "{PAUSE_SECONDS}s"')
    answering = '\n[routes.parked]\npath = "/parked"\nrespond = { status = 204 }'
    proxy = replace(parking, more_config=parking.more_config + answering)
    with testbed.backend() as backend_port, testbed.proxy(proxy,
                                                          backend_port) as running, ExitStack() as stack:
        before, start = running.daemon.resident_bytes(), time.monotonic()
        clients = []
        for _ in range(PARKED_REQUESTS):
            client = socket.create_connection(("127.0.0.1", running.plain_port), timeout=30)
            clients.append(stack.enter_context(client))
            clients[-1].sendall(b"GET /parked HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(1)
        growth = running.daemon.resident_bytes() - before
        if time.monotonic() - start >= PAUSE_SECONDS:
            raise BenchmarkError("parked: the first requests ended before the last began")
        if not all(client.recv(1024).startswith(b"HTTP/1.1 204") for client in clients):
            raise running.daemon.failure("parked: a request failed")
    return growth / PARKED_REQUESTS / 1024
