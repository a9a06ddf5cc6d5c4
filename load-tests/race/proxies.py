"""The contenders. Another one is a row here and a file in configs/."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import RaceError

REPOSITORY = Path(__file__).resolve().parents[2]

# The origin, the load generator, the client for large bodies, and the maker of the certificate.
ORIGIN_PACKAGE = "nginx"
CLIENT_PACKAGES = "nghttp2-client curl openssl"
# Without these options nginx opens the system's log and resolves relative paths in a system folder.
NGINX_COMMAND = ("nginx", "-e", "stderr", "-p", ".", "-c")


@dataclass(frozen=True)
class Proxy:
    name: str
    package: str | None  # followed by ":UNIT" if its systemd unit has another name
    config: str
    command: tuple[str, ...]  # the configuration's path follows it
    version_option: str
    holds_connections: bool = True  # whether it takes part in the idle and stalled workloads
    more_config: str = ""
    is_scraped: bool = False  # gatehouse only: it has an admin listener, whose metrics are read

    def version(self) -> str:
        result = subprocess.run([self.command[0], self.version_option], capture_output=True, text=True)
        return (result.stdout + result.stderr).partition("\n")[0].partition(" - ")[0]


def gatehouse_binary() -> str:
    return os.path.abspath(os.environ.get("GATEHOUSE") or REPOSITORY / "build/gatehouse")


GATEHOUSE = Proxy("gatehouse", None, "gatehouse.toml", (gatehouse_binary(), "run", "-c"), "--version")

PROXIES = (
    GATEHOUSE,
    Proxy("haproxy", "haproxy", "haproxy.cfg", ("haproxy", "-db", "-f"), "-v"),
    Proxy("nginx", "nginx", "nginx.conf", NGINX_COMMAND, "-v"),
    Proxy("h2o", "h2o", "h2o.yaml", ("h2o", "-c"), "--version", holds_connections=False),
    Proxy("nghttpx", "nghttp2-proxy:nghttpx", "nghttpx.conf", ("nghttpx", "--conf"), "--version",
          holds_connections=False),
)


def install(proxies: Sequence[Proxy]) -> None:
    packages = {ORIGIN_PACKAGE, *(proxy.package for proxy in proxies if proxy.package)}
    installer = REPOSITORY / "scripts/lib/packages.sh"
    script = f'source "$0"; need_packages {CLIENT_PACKAGES}; need_server_packages "$@"'
    if subprocess.call(["bash", "-ec", script, installer, *sorted(packages)]):
        raise RaceError("the packages could not be installed")
    if GATEHOUSE in proxies and not os.environ.get("GATEHOUSE"):
        if subprocess.call([REPOSITORY / "scripts/build"]):
            raise RaceError("gatehouse could not be built")
