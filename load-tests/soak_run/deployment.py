"""The gateway and everything around it."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from fault_run.environment import Environment
from support.certificates import CertificateAuthority, server_context
from support.configs import server_list
from support.gateway import Gateway
from support.servers.mock_eureka import MockEureka, instance
from support.servers.redis_server import RedisServer
from support.servers.server_call import ServerCall
from support.tokens import key_set, signer
from support.waiting import TIMEOUT, wait_until

from .backends import RestartableBackend, serve
from .configuration import SCRIPT, USERS, configuration
from .recorder import Recorder
from .request_spec import KIB, MIB, content

# The protocol of each, and whether it has TLS. The servers of "listed" come from the registry.
SERVICES = {"http1": ("http1", False), "https1": ("http1", True), "h2c": ("http2", False),
            "http2": ("http2", True), "listed": ("http1", False)}
SERVERS_PER_SERVICE = 4
RULES = ["round_robin", "least_loaded", "random", "response_time"]
FILE_SIZES = [1, 700, 5 * KIB, 16 * KIB, 65 * KIB, 300 * KIB, 2 * MIB]
PLUGINS = ["lua.so", "sqlite_lookup.so", "webhook_signature.so", "examples/libstamp.so",
           "examples/libgather.so"]
# Freed memory that ASan holds back would pass for growth.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "quarantine_size_mb=64", "UBSAN_OPTIONS": "print_stacktrace=1"}


class Deployment:
    def __init__(self, env: Environment, binary: Path) -> None:
        self.folder = env.folder
        self.authority = CertificateAuthority(self.folder)
        self.gateway = Gateway(self.folder, self.authority)
        self.recorder = Recorder([self.gateway.events.path, self.gateway.access.path])
        self.generation = 0
        self.keys = key_set(signer(kid="lasting"))
        self.key_provider = env.own(RestartableBackend("http1", handler=self._serve_keys))
        self.redis = env.own(RedisServer(self.folder))
        self.registry = env.own(MockEureka())
        self.servers_by_service = {name: [env.own(self._server(*kind)) for _ in range(SERVERS_PER_SERVICE)]
                                   for name, kind in SERVICES.items()}
        self.shadow = env.own(self._server("http1", False))
        self._copy_programs(binary)
        self._write_data()
        self._stamp_plugin = (self.folder / "plugins" / "libstamp.so").read_bytes()

    def start(self) -> None:
        self.redis.start()
        self.publish(self.servers_by_service["listed"])
        options = {name: f"{ours}:{os.environ.get(name, '')}" for name, ours in SANITIZER_OPTIONS.items()}
        self.gateway.launch(self._next_configuration("info"), options)
        self._wait_for_event(0, "] ready")

    def publish(self, servers: list[RestartableBackend]) -> None:
        self.registry.publish({"LISTED": [instance(server.port) for server in servers]})

    def reload(self, log_level: str = "info") -> None:
        self._reload(self._next_configuration(log_level), "configuration reloaded")

    def reload_with_mistake(self) -> None:
        mistake = '[routes.mistaken]\npath = "/mistaken"\nfilters = ["none"]\nrespond = { body = "" }\n'
        self._reload(self._next_configuration("info") + mistake, "reload refused")

    def _reload(self, text: str, outcome: str) -> None:
        self.gateway.write_config(text)
        start = self.gateway.events.path.stat().st_size
        self.gateway.signal(signal.SIGHUP)
        self._wait_for_event(start, outcome)

    def _wait_for_event(self, start: int, part: str) -> None:
        def is_logged() -> bool:
            assert self.gateway.process.poll() is None, f"it exited:\n{self.gateway.events.text(start)}"
            return part in self.gateway.events.text(start)

        wait_until(is_logged, f"{part!r} in the event log", TIMEOUT)

    def _next_configuration(self, log_level: str) -> str:
        self.generation += 1
        (self.folder / "script.lua").write_text(SCRIPT.format(generation=self.generation // 2))
        # A byte after its end makes it another build. Two take turns, since none is ever unloaded.
        rebuilt = self.folder / "rebuilt.so"
        rebuilt.write_bytes(self._stamp_plugin + b"%d" % (self.generation // 3 % 2))
        rebuilt.replace(self.folder / "plugins" / "libstamp.so")

        services = {name: self._service(name) for name in SERVICES}
        services["http1"] += 'health = { path = "/health", interval = "2s", timeout = "1m" }\n'
        services["users"] = services["orders"] = self._service("http1")
        services["shadow"] = f"servers = {server_list(self.shadow)}"
        return configuration(self.generation, services, list(SERVICES), self.registry.table(refresh="500ms"),
                             f"http://{self.key_provider.address}/jwks.json", self.redis.setting, log_level)

    def _service(self, service: str) -> str:
        servers = self.servers_by_service[service]
        source = "" if service == "listed" else f"servers = {server_list(*servers)}\n"
        return (source + servers[0].settings(self.authority.root if SERVICES[service][1] else None)
                + f'balance = "{RULES[self.generation // 2 % len(RULES)]}"\n')

    def _server(self, protocol: str, has_tls: bool) -> RestartableBackend:
        tls = server_context(self.authority.localhost) if has_tls else None
        return RestartableBackend(protocol, tls, handler=partial(serve, self.recorder))

    def _serve_keys(self, call: ServerCall) -> None:
        try:
            call.respond(200, self.keys.encode(), {"content-type": "application/json"})
            self.recorder.count("fetches of the keys")
        except OSError:
            call.abort()

    def _copy_programs(self, binary: Path) -> None:
        """So that a build may go on beside the soak."""
        self.gateway.binary = Path(shutil.copy(binary, self.folder / "gatehouse"))
        (self.folder / "plugins").mkdir()
        for plugin in PLUGINS:
            shutil.copy(binary.parent / "plugins" / plugin, self.folder / "plugins")

    def _write_data(self) -> None:
        (self.folder / "site").mkdir()
        for size in FILE_SIZES:
            (self.folder / "site" / f"{size}.txt").write_bytes(content(f"file {size}", size))
        with closing(sqlite3.connect(self.folder / "customers.db")) as database, database:
            database.execute("CREATE TABLE customers (api_key TEXT PRIMARY KEY, name TEXT)")
            database.executemany("INSERT INTO customers VALUES (?, ?)",
                                 [(f"key-of-{user}", user) for user in USERS])
