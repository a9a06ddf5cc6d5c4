"""What every run shares: a scratch folder, a certificate, and the division of the cores."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from .daemon import Daemon, free_ports, running
from .proxies import NGINX_COMMAND, Proxy
from .scraper import scraping
from .workloads import RESPONSE_BYTES, Protocol

CONFIGS = Path(__file__).resolve().parents[1] / "configs"


@dataclass(frozen=True)
class RunningProxy:
    daemon: Daemon
    plain_port: int
    tls_port: int

    def url(self, protocol: Protocol, target: str) -> str:
        scheme, port = ("https", self.tls_port) if protocol.tls else ("http", self.plain_port)
        return f"{scheme}://127.0.0.1:{port}{target}"


class Testbed:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.certificate = folder / "certificate.pem"
        self._key = folder / "key.pem"
        self._certificate_and_key = folder / "certificate-and-key.pem"
        self._make_certificate()

        # The proxy gets a core to itself, or its cost would include the others' evicting its caches.
        cores = sorted(os.sched_getaffinity(0))
        self.proxy_cores = cores[-1:]
        self.load_cores = cores[:-1] or cores

    @contextmanager
    def origin(self) -> Iterator[int]:
        """Runs the nginx origin and gives its port."""
        [port] = free_ports(1)
        body = '{"padding":"'.ljust(RESPONSE_BYTES - 2, "x") + '"}'
        config = self._write_config("origin.conf", origin_port=port, body=body)
        with running("origin", pinned(self.load_cores, [*NGINX_COMMAND, config]), self.folder, [port]):
            yield port

    @contextmanager
    def proxy(self, proxy: Proxy, origin_port: int) -> Iterator[RunningProxy]:
        plain_port, tls_port, admin_port = free_ports(3)
        config = self._write_config(
            proxy.config,
            plain_port=plain_port,
            tls_port=tls_port,
            origin_port=origin_port,
            certificate=self.certificate,
            key=self._key,
            certificate_and_key=self._certificate_and_key,
        )
        with open(config, "a") as file:
            file.write(proxy.more_config)
            if proxy.is_scraped:
                file.write(f'\n[admin]\naddress = "127.0.0.1:{admin_port}"\n')
        command = pinned(self.proxy_cores, [*proxy.command, config])
        with running(proxy.name, command, self.folder, [plain_port, tls_port]) as daemon:
            with scraping(admin_port) if proxy.is_scraped else nullcontext():
                yield RunningProxy(daemon, plain_port, tls_port)

    def _write_config(self, name: str, **values: object) -> str:
        (self.folder / name).write_text(filled_config(name, **values))
        return str(self.folder / name)

    def _make_certificate(self) -> None:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        ).split()
        outputs = ["-keyout", str(self._key), "-out", str(self.certificate)]
        subprocess.run(command + outputs, check=True, capture_output=True)
        self._certificate_and_key.write_text(self.certificate.read_text() + self._key.read_text())


def filled_config(file: str, **values: object) -> str:
    text = (CONFIGS / file).read_text()
    for placeholder, value in values.items():
        text = text.replace(f"@{placeholder}@", str(value))
    return text


def pinned(cores: Iterable[int], command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


@contextmanager
def temporary_testbed() -> Iterator[Testbed]:
    with tempfile.TemporaryDirectory(prefix="gatehouse-race-") as folder:
        # Started by root, nginx and h2o go on as nobody.
        os.chmod(folder, 0o755)
        yield Testbed(Path(folder))
