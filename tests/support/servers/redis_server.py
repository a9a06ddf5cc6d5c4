"""A real redis-server on a loopback port, which a test may kill, freeze and start again."""

import signal
import subprocess
from pathlib import Path

from support.certificates import CertificateAuthority
from support.ports import Port
from support.programs import run_program
from support.waiting import wait_until


class RedisServer:
    """Not yet started. It keeps nothing on disk."""

    def __init__(self, folder: Path) -> None:
        self.port = Port()
        self.address = self.port.address
        self.setting = f'redis = "redis://{self.address}"'
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._client_options: list[str] = []

    def start(self, *options: str, password: str = "", tls: CertificateAuthority | None = None) -> None:
        number = str(self.port.number)
        command = ["redis-server", "--bind", self.port.host, "--save", "", "--dir", str(self._folder),
                   "--port", "0" if tls else number, "--requirepass", password, *options]
        self._client_options = ["--no-auth-warning", "-a", password] if password else []
        if tls:
            command += ["--tls-port", number, "--tls-auth-clients", "no",
                        "--tls-cert-file", str(tls.localhost.cert), "--tls-key-file", str(tls.localhost.key)]
            self._client_options += ["--tls", "--cacert", str(tls.root)]
        log = self._folder / "redis.log"
        with log.open("wb") as output:
            process = self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                                       stderr=output)

        def is_ready() -> bool:
            assert process.poll() is None, f"redis-server exited:\n{log.read_text()}"
            return "Ready to accept connections" in log.read_text()

        wait_until(is_ready, "Redis to be ready")

    def command(self, *words: str) -> str:
        return run_program("redis-cli", "-h", self.port.host, "-p", str(self.port.number),
                           *self._client_options, *words).strip()

    def keys(self, database: int = 0) -> list[str]:
        return self.command("-n", str(database), "KEYS", "*").splitlines()

    def freeze(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = None

    def close(self) -> None:
        self.kill()
        self.port.close()
