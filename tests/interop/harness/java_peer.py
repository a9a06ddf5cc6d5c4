"""Builds and runs the Java programs in peers/. Each is a Maven project that makes target/NAME.jar."""

import fcntl
import socket
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from support.logs import LogFile
from support.ports import Port
from support.waiting import wait_until

PEERS = Path(__file__).parents[1] / "peers"
BUILD_TIMEOUT = 900.0
START_TIMEOUT = 180.0


def build_jar(name: str) -> Path:
    """Reuses a jar that is newer than its sources."""
    project = PEERS / name
    pom = project / "pom.xml"
    jar = project / "target" / f"{name}.jar"
    # Maven writes a plain jar and then replaces it with the runnable one, so the jar alone proves nothing.
    finished = project / "target" / "build-finished"
    with pom.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test processes share target/
        last_edit = max(source.stat().st_mtime for source in [pom, *(project / "src").rglob("*")])
        if not (jar.exists() and finished.exists() and finished.stat().st_mtime >= last_edit):
            maven = subprocess.run(["mvn", "--batch-mode", "--quiet", "-Dmaven.test.skip=true", "package"],
                                   cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                                   timeout=BUILD_TIMEOUT)
            assert maven.returncode == 0, f"{name} did not build:\n{maven.stdout}{maven.stderr}"
            finished.touch()
    return jar


class JavaPeer(ABC):
    """A Spring Boot program on a free loopback port, which it keeps when it is started again."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.port = Port()
        self.log = LogFile(folder / f"{name}.log")
        self.properties: dict[str, object] = {"server.address": "127.0.0.1", "server.port": self.port.number}
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def is_ready(self) -> bool:
        """Asked once the port is open."""

    def launch(self) -> None:
        """Starts it without waiting, unless it is running."""
        if self._process:
            return
        jar = build_jar(self.name)
        # The JVM looks up its own host's name; with this file it never asks DNS.
        hosts = self.folder / "hosts"
        hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        options = [f"-Djdk.net.hosts.file={hosts}", f"-Djava.io.tmpdir={self.folder}", "-Xmx512m",
                   "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]  # the last two shorten the start
        arguments = [f"--{key}={value}" for key, value in self.properties.items()]
        with self.log.path.open("wb") as output:
            self._process = subprocess.Popen(["java", *options, "-jar", jar, *arguments], cwd=self.folder,
                                             stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def start(self) -> None:
        def probe() -> bool:
            assert self._process and self._process.poll() is None, \
                f"{self.name} exited:\n{self.log.text()[-4000:]}"
            return self.port.is_accepting() and self.is_ready()

        self.launch()
        wait_until(probe, f"{self.name} to be ready; see {self.log.path}", START_TIMEOUT)

    def shut_down(self) -> None:
        """Ends it gracefully."""
        assert self._process, f"{self.name} is not running"
        self._process.terminate()
        self._process.wait(START_TIMEOUT)
        self._process = None

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def close(self) -> None:
        self.kill()
        self.port.close()
