"""What every run shares: a scratch folder, a certificate, and the division of the cores."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .daemon import Daemon, free_ports, running
from .proxies import NGINX_COMMAND, Proxy
from .scraper import scraping
from .workloads import GRPC_METHOD, LARGE_BYTES, MESSAGE_BYTES, RESPONSE_BYTES, Protocol

CONFIGS = Path(__file__).resolve().parents[1] / "configs"


@dataclass(frozen=True)
class RunningProxy:
    daemon: Daemon
    folder: Path
    plain_port: int
    tls_port: int

    def url(self, protocol: Protocol, target: str) -> str:
        scheme, port = ("https", self.tls_port) if protocol.tls else ("http", self.plain_port)
        return f"{scheme}://127.0.0.1:{port}{target}"


class Testbed:
    def __init__(self, folder: Path, shares_core: bool) -> None:
        self.folder = folder
        self.shares_core = shares_core
        self.certificate = folder / "certificate.pem"
        self._key = folder / "key.pem"
        self._certificate_and_key = folder / "certificate-and-key.pem"
        self._make_certificate()

        # A core of its own spares the proxy's caches. A shared one spares it waking the others across cores.
        self._cores = sorted(os.sched_getaffinity(0))
        self.proxy_cores = self._cores[-1:]
        self.load_cores = self.proxy_cores if shares_core else self._cores[:-2] or self._cores[:1]

    @contextmanager
    def backend(self, features: Collection[str] = ()) -> Iterator[int]:
        """Runs the backend and gives its port."""
        [port] = free_ports(1)
        command = self._http2_backend(port) if "h2-backend" in features else self._http1_backend(port,
                                                                                                 features)
        with running("backend", pinned(self.load_cores, command), self.folder, [port]):
            yield port

    @contextmanager
    def proxy(self, proxy: Proxy, backend_port: int,
              features: Collection[str] = ()) -> Iterator[RunningProxy]:
        """Runs it in a fresh folder, so that it finds no state, log or cache from an earlier run."""
        plain_port, tls_port, admin_port = free_ports(3)
        text = filled_config(
            proxy.config,
            features,
            plain_port=plain_port,
            tls_port=tls_port,
            backend_port=backend_port,
            certificate=self.certificate,
            key=self._key,
            certificate_and_key=self._certificate_and_key,
        )
        admin = f'\n[admin]\naddress = "127.0.0.1:{admin_port}"\n' if proxy.is_scraped else ""
        with ExitStack() as stack:
            folder = stack.enter_context(_open_folder(self.folder))
            config = folder / proxy.config
            config.write_text(text + proxy.more_config + admin)
            command = pinned(self._cores[-proxy.cores:], proxy.command_for(config))
            ports = [plain_port, tls_port] if proxy.has_tls else [plain_port]
            daemon = stack.enter_context(
                running(proxy.name, command, folder, ports, proxy.start_seconds, proxy.stop_seconds))
            if proxy.is_scraped:
                stack.enter_context(scraping(admin_port))
            yield RunningProxy(daemon, folder, plain_port, tls_port)

    def compiled(self, name: str, source: str, *options: str) -> Path:
        """Compiles a file of load-tests/, the first time that it is asked for."""
        output = self.folder / name
        if not output.exists():
            command = ["g++", "-std=c++20", "-O2", *options, str(CONFIGS.parent / source), "-o", str(output)]
            subprocess.run(command, check=True)
        return output

    def body(self, size: int) -> Path:
        """A file of that size, which is also one gRPC message."""
        file = self.folder / f"{size}.body"
        if not file.exists():
            file.write_bytes((size - 5).to_bytes(5, "big").ljust(size, b"x"))
            file.chmod(0o644)
        return file

    def _http1_backend(self, port: int, features: Collection[str]) -> list[str]:
        body = '{"padding":"'.ljust(RESPONSE_BYTES - 2, "x") + '"}'
        config = self.folder / "benchmark-backend.conf"
        config.write_text(
            filled_config(config.name, features, backend_port=port, body=body, large=self.body(LARGE_BYTES)))
        return [*NGINX_COMMAND, str(config)]

    def _http2_backend(self, port: int) -> list[str]:
        """Unlike nginx, nghttpd reads a request to its end before it answers."""
        root, types = self.folder / "methods", self.folder / "mime.types"
        answer = root / GRPC_METHOD.lstrip("/")
        answer.parent.mkdir(parents=True, exist_ok=True)
        answer.write_bytes(self.body(MESSAGE_BYTES).read_bytes())
        types.write_text("application/grpc grpc\n")
        return ["nghttpd", "--no-tls", "--address=127.0.0.1", f"--htdocs={root}",
                f"--mime-types-file={types}", "--trailer=grpc-status: 0", "--no-content-length", str(port)]

    def _make_certificate(self) -> None:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        ).split()
        outputs = ["-keyout", str(self._key), "-out", str(self.certificate)]
        subprocess.run(command + outputs, check=True, capture_output=True)
        self._certificate_and_key.write_text(self.certificate.read_text() + self._key.read_text())


def filled_config(file: str, features: Collection[str] = (), **values: object) -> str:
    """A line that starts with `@if FEATURE@` or `@unless FEATURE@` is kept only then."""
    def chosen(line: re.Match[str]) -> str:
        return line[1] + line[4] if (line[3] in features) == (line[2] == "if") else ""

    text = re.sub(r"(?m)^( *)@(if|unless) (\S+)@ (.*\n)", chosen, (CONFIGS / file).read_text())
    for placeholder, value in values.items():
        text = text.replace(f"@{placeholder}@", str(value))
    return text


def pinned(cores: Iterable[int], command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


@contextmanager
def temporary_testbed(shares_core: bool = False) -> Iterator[Testbed]:
    with _open_folder(None) as folder:
        yield Testbed(folder, shares_core)


@contextmanager
def _open_folder(parent: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gatehouse-benchmark-", dir=parent) as folder:
        # Started by root, nginx and h2o go on as nobody.
        os.chmod(folder, 0o755)
        yield Path(folder)
