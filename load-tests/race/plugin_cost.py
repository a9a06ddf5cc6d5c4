"""Measures what plugins add to gatehouse's own cost."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .errors import RaceError
from .held_memory import allow_descriptors
from .proxies import GATEHOUSE, REPOSITORY, Proxy, gatehouse_binary
from .testbed import CONFIGS, Testbed

PARKED_REQUESTS = 5000
PAUSE_SECONDS = 8
FOLDER = Path(gatehouse_binary()).parent


def _with_plugin(name: str, file: Path | str, config: str = "", used: bool = True) -> Proxy:
    table = f'[plugins.measured]\nfile = "{file}"\ntimeout = "1m"\nconfig = {{ {config} }}\n'
    use = '[defaults.routes]\nfilters = ["measured"]' if used else ""
    return replace(GATEHOUSE, name=name, more_config=table + use)


VARIANTS = (
    GATEHOUSE,
    _with_plugin("loaded, on no route", FOLDER / "libfiber_filter.so", used=False),
    _with_plugin("never parks", FOLDER / "libdirect_filter.so"),
    _with_plugin("on a fiber", FOLDER / "libfiber_filter.so"),
    _with_plugin("Lua", "lua", f'script = "{CONFIGS}/header_filter.lua"'),
)


def build() -> None:
    command = ["cmake", "--build", str(REPOSITORY / "build"), "--target", "direct_filter", "fiber_filter"]
    if not os.environ.get("GATEHOUSE") and subprocess.call(command, stdout=subprocess.DEVNULL):
        raise RaceError("the plugins could not be built")


def kibibytes_per_parked_request(testbed: Testbed) -> float:
    """For all that a request holds, of which its fiber is a part."""
    allow_descriptors(2 * PARKED_REQUESTS + 500)
    parking = _with_plugin("parked", FOLDER / "libfiber_filter.so", f'pause = "{PAUSE_SECONDS}s"')
    answering = '\n[routes.parked]\npath = "/parked"\nrespond = { status = 204 }'
    proxy = replace(parking, more_config=parking.more_config + answering)
    with testbed.origin() as origin_port, testbed.proxy(proxy, origin_port) as running, ExitStack() as stack:
        before, start = running.daemon.resident_bytes(), time.monotonic()
        clients = []
        for _ in range(PARKED_REQUESTS):
            client = socket.create_connection(("127.0.0.1", running.plain_port), timeout=30)
            clients.append(stack.enter_context(client))
            clients[-1].sendall(b"GET /parked HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(1)
        growth = running.daemon.resident_bytes() - before
        if time.monotonic() - start >= PAUSE_SECONDS:
            raise RaceError("parked: the first requests ended before the last began")
        if not all(client.recv(1024).startswith(b"HTTP/1.1 204") for client in clients):
            raise running.daemon.failure("parked: a request failed")
    return growth / PARKED_REQUESTS / 1024
