"""One proxy under caps on memory and descriptors, the servers behind it, and a neighbour."""

import json
import subprocess
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Any

from benchmark.proxies import NGINX_COMMAND, gatehouse_binary
from benchmark.testbed import filled_config
from support.certificates import CertificateAuthority
from support.clients.crowd import WEBSOCKET_ACCEPT, Crowd, allow_many_descriptors
from support.ports import Port

from ..environment import Environment
from ..findings import Finding
from ..servers import Server

MEMORY_CAP = 2 << 30  # Twice that for all neighbours together, whose routes alone take a fifth of it.
SLOWEST_COMMAND_SECONDS = 120
COMMANDS = {
    "gatehouse": (gatehouse_binary(), "run", "-c"),
    "nginx": NGINX_COMMAND,
    "haproxy": ("haproxy", "-db", "-f"),
}


@dataclass(frozen=True)
class Neighbour:
    name: str
    disturb: Callable[["Scene"], list[Finding]]  # its docstring says what it does
    tables: Callable[["Scene"], str] = field(default=lambda scene: "")  # for gatehouse
    peers: Sequence[str] = ()
    descriptors: int | None = None  # else as many as there may be
    sizes: Sequence[int] = (1, 10)


class Scene:
    """`size` multiplies what the neighbours do."""

    def __init__(self, env: Environment, proxy: str, neighbours: Sequence[Neighbour], size: int) -> None:
        self.env, self.folder, self.size = env, env.folder, size
        self.is_gatehouse = proxy == "gatehouse"
        self.gateway_keys = ""
        self.authority = CertificateAuthority(self.folder)
        self.certificate = self.authority.issue("localhost", key_type="rsa")
        self.files = self.folder / "files"
        self.files.mkdir()
        (self.files / "page").write_bytes(bytes(200_000))
        (self.files / "canned").write_bytes(b"x" * 100_000)
        most = allow_many_descriptors()
        self.servers = [self._start_server(name, min(most, 40_000)) for name in ("first", "second")]
        self.hanging = [env.own(Port()) for _ in range(5)]
        for port in self.hanging:
            env.own(port.listen(4096))
        self.tls, self.admin, self.refusing = (env.own(Port()) for _ in range(3))
        self._one_change = threading.Lock()

        self.descriptors = min([most, 40_000, *(each.descriptors for each in neighbours if each.descriptors)])
        caps = ["prlimit", f"--as={MEMORY_CAP * min(len(neighbours), 2)}", f"--nofile={self.descriptors}"]
        self.proxy = env.own(Server(proxy, self.folder, [*caps, *COMMANDS[proxy]]))
        self.plain = self.proxy.port
        if self.is_gatehouse:
            tables = "".join(dedent(each.tables(self)) for each in neighbours)
            self.config = self._common_tables() + tables
        else:
            self.config = self._config_of_peer(proxy)
        self.proxy.config.write_text(self.config)
        self.proxy.start(SLOWEST_COMMAND_SECONDS)

    def crowd(self) -> Crowd:
        return self.env.own(Crowd())

    def command(self, *arguments: str, config: str | None = None) -> Any:
        """The report of one of gatehouse's commands, whatever its outcome."""
        result = subprocess.run(
            [gatehouse_binary(), *arguments, "--json", "--config", config or self.proxy.config],
            capture_output=True, text=True, timeout=SLOWEST_COMMAND_SECONDS)
        if not result.stdout:
            raise self.proxy.daemon.failure(f"{arguments[0]} failed: {result.stderr}")
        return json.loads(result.stdout)

    def reload(self, more_tables: str = "") -> Any:
        with self._one_change:
            self.proxy.config.write_text(self.config + more_tables)
            try:
                return self.command("reload")
            finally:
                self.proxy.config.write_text(self.config)

    def _start_server(self, name: str, descriptors: int) -> Server:
        server = self.env.own(Server(name, self.folder, NGINX_COMMAND))
        server.config.write_text(filled_config(
            "neighbours-backend.conf", name=name, address=server.port.address, files=self.files,
            descriptors=descriptors, websocket_accept=WEBSOCKET_ACCEPT))
        server.start()
        return server

    def _common_tables(self) -> str:
        first, second = (each.port.address for each in self.servers)
        return dedent(f"""
            [gateway]
            workers = 2
            state_dir = "state"
            {self.gateway_keys}
            [log]
            access = "off"
            [admin]
            address = "{self.admin.address}"
            [listeners.plain]
            address = "{self.plain.address}"
            [listeners.tls]
            address = "{self.tls.address}"
            certificates = [{self.certificate.toml}]
            [services]
            orders = {{ servers = ["{first}"], health = {{ path = "/health", interval = "200ms" }} }}
            chat = {{ servers = ["{first}", "{second}"] }}
            hanging = {{ servers = {json.dumps([each.address for each in self.hanging])} }}
            [routes]
            orders = {{ path = ["/orders", "/page", "/stall"], service = "orders" }}
            chat = {{ path = "/chat", service = "chat" }}
            hanging = {{ path = "/hang", service = "hanging" }}
            files = {{ path = "/files/**", files = {{ root = "files" }}, strip_prefix = true }}
            canned = {{ path = "/canned", respond = {{ file = "files/canned" }} }}
        """)

    def _config_of_peer(self, proxy: str) -> str:
        both = self.folder / "both.pem"
        both.write_text(self.certificate.cert.read_text() + self.certificate.key.read_text())
        line = "server {1};" if proxy == "nginx" else "server s{0} {1}"
        return filled_config(
            "neighbours-nginx.conf" if proxy == "nginx" else "neighbours-haproxy.cfg",
            plain=self.plain.address, tls=self.tls.address, descriptors=self.descriptors, files=self.files,
            first=self.servers[0].port.address, second=self.servers[1].port.address,
            hanging="\n    ".join(line.format(at, each.address) for at, each in enumerate(self.hanging)),
            certificate=self.certificate.cert, key=self.certificate.key, certificate_and_key=both)
