"""Builds and runs the Java programs in peers/. Each is a Maven project that makes target/NAME.jar."""

import fcntl
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from support.logs import LogFile
from support.ports import Port
from support.waiting import wait_until

PEERS = Path(__file__).parent / "peers"
BUILD_PATIENCE = 900.0
START_PATIENCE = 180.0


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
                                   timeout=BUILD_PATIENCE)
            assert maven.returncode == 0, f"{name} did not build:\n{maven.stdout}{maven.stderr}"
            finished.touch()
    return jar


class JavaPeer:
    """A Spring Boot program on a free loopback port. The arguments go to the program."""

    def __init__(self, name: str, folder: Path, *arguments: str) -> None:
        jar = build_jar(name)
        self.name = name
        self.port = Port()
        self.log = LogFile(folder / f"{name}.log")

        # The JVM looks up its own host's name; with this file it never asks DNS.
        hosts = folder / "hosts"
        hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        options = [f"-Djdk.net.hosts.file={hosts}", f"-Djava.io.tmpdir={folder}", "-Xmx512m",
                   "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]  # the last two shorten the start
        with self.log.path.open("wb") as output:
            self._process = subprocess.Popen(
                ["java", *options, "-jar", jar, "--server.address=127.0.0.1",
                 f"--server.port={self.port.number}", *arguments],
                cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def wait_until_ready(self, is_ready: Callable[[], bool]) -> None:
        def probe() -> bool:
            assert self._process.poll() is None, f"{self.name} exited:\n{self.log.text()[-4000:]}"
            return self.port.is_accepting() and is_ready()

        wait_until(probe, f"{self.name} to be ready; see {self.log.path}", START_PATIENCE)

    def stop(self) -> None:
        """Ends it as a crash would, and keeps its port from other tests."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.stop()
        self.port.close()
