"""The proxies that are compared. Another one is a row here and a file in configs/."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .daemon import START_TIMEOUT_SECONDS, STOP_TIMEOUT_SECONDS
from .errors import BenchmarkError
from .workloads import RequestWorkload

REPOSITORY = Path(__file__).resolve().parents[2]

# The backends, the load generator, the client for large bodies, and the maker of the certificate.
BACKEND_PACKAGES = ("nginx", "libnginx-mod-http-echo", "nghttp2-server")
CLIENT_PACKAGES = ("nghttp2-client", "curl", "openssl")
# Without these options nginx opens the system's log and resolves relative paths in a system folder.
NGINX_COMMAND = ("nginx", "-e", "stderr", "-p", ".", "-c")


@dataclass(frozen=True)
class Proxy:
    name: str
    package: str | None  # followed by ":UNIT" if its systemd unit has another name
    config: str
    command: tuple[str, ...]  # the configuration's path follows it, in the same word after a "="
    version_option: str
    holds_connections: bool = True  # whether it takes part in the idle and stalled workloads
    lacks: tuple[str, ...] = ()  # features; it sits out the workloads that need one
    cores: int = 1
    more_config: str = ""
    is_scraped: bool = False  # gatehouse only: it has an admin listener, whose metrics are read
    has_tls: bool = True
    start_seconds: int = START_TIMEOUT_SECONDS
    stop_seconds: int = STOP_TIMEOUT_SECONDS

    def command_for(self, config: Path) -> list[str]:
        *words, last = self.command
        return [*words, f"{last}{config}"] if last.endswith("=") else [*words, last, str(config)]

    def can_run(self, workload: RequestWorkload) -> bool:
        return set(self.lacks).isdisjoint(workload.features)

    def version(self) -> str:
        result = subprocess.run([self.command[0], self.version_option], capture_output=True, text=True)
        line = (result.stdout + result.stderr).strip().partition("\n")[0].partition(" - ")[0]
        return line.replace(self.command[0], os.path.basename(self.command[0]))


def gatehouse_binary() -> str:
    return os.path.abspath(os.environ.get("GATEHOUSE") or REPOSITORY / "build/gatehouse")


GATEHOUSE = Proxy("gatehouse", None, "gatehouse.toml", (gatehouse_binary(), "run", "-c"), "--version")

PROXIES = (
    GATEHOUSE,
    Proxy("haproxy", "haproxy", "haproxy.cfg", ("haproxy", "-db", "-f"), "-v"),
    Proxy("nginx", "nginx", "nginx.conf", NGINX_COMMAND, "-v"),
    Proxy("h2o", "h2o", "h2o.yaml", ("h2o", "-c"), "--version", holds_connections=False,
          lacks=("h2-backend",)),
    Proxy("nghttpx", "nghttp2-proxy:nghttpx", "nghttpx.conf", ("nghttpx", "--conf"), "--version",
          holds_connections=False),
)


def install(proxies: Sequence[Proxy]) -> None:
    install_packages(*CLIENT_PACKAGES)
    install_servers(*BACKEND_PACKAGES, *(proxy.package for proxy in proxies if proxy.package))
    if GATEHOUSE in proxies and not os.environ.get("GATEHOUSE"):
        if subprocess.call([REPOSITORY / "scripts/build"]):
            raise BenchmarkError("gatehouse could not be built")


def install_packages(*packages: str) -> None:
    _call_installer("need_packages", packages)


def install_servers(*packages: str) -> None:
    _call_installer("need_server_packages", packages)


def _call_installer(function: str, packages: Sequence[str]) -> None:
    installer = REPOSITORY / "scripts/lib/packages.sh"
    if subprocess.call(["bash", "-ec", f'source "$0"; {function} "$@"', installer, *sorted(set(packages))]):
        raise BenchmarkError("the packages could not be installed")
