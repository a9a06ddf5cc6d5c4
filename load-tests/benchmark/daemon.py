"""A server that the benchmark started, and what the kernel says that it has used."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchmarkError

START_TIMEOUT_SECONDS = 10
STOP_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class CpuTime:
    total: float
    user: float  # only to the nearest clock tick

    def __sub__(self, earlier: "CpuTime") -> "CpuTime":
        return CpuTime(self.total - earlier.total, self.user - earlier.user)


class Daemon:
    """A process and all that it has forked."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], log: Path, stop_seconds: float) -> None:
        self.name = name
        self._process = process
        self._log = log
        self._stop_seconds = stop_seconds

    def cpu_time(self) -> CpuTime:
        """Seconds used so far by every thread of every process, those that have ended included."""
        tick = 1 / os.sysconf("SC_CLK_TCK")
        total = user = 0.0
        for process in self._processes():
            # The command's name may hold spaces, so count fields from the bracket that closes it.
            fields = (process / "stat").read_text().rpartition(")")[2].split()
            own_user, _, children_user, children_system = map(int, fields[11:15])
            total += time.clock_gettime(_cpu_clock(int(process.name)))
            total += (children_user + children_system) * tick
            user += (own_user + children_user) * tick
        return CpuTime(total, user)

    def resident_bytes(self) -> int:
        return self._status_total("VmRSS")

    def peak_resident_bytes(self) -> int:
        return self._status_total("VmHWM")

    def process_ids(self) -> list[int]:
        return [int(process.name) for process in self._processes()]

    def process_count(self) -> int:
        return len(self._processes())

    def forget_peak(self) -> None:
        for process in self._processes():
            (process / "clear_refs").write_text("5")  # proc(5): sets the peak to the present size

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def failure(self, what: str) -> BenchmarkError:
        last_lines = self.output().splitlines()[-15:]
        return BenchmarkError("\n    ".join([f"{self.name}: {what}", *last_lines]))

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise self.failure(f"exited with status {self._process.returncode}")

    def wait_until_listening(self, port: int, seconds: float = START_TIMEOUT_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.check_running()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                return
            time.sleep(0.01)
        raise self.failure(f"is not listening on port {port}")

    def signal_all(self, number: int) -> None:
        os.killpg(self._process.pid, number)

    def stop(self, number: int = signal.SIGTERM) -> None:
        self._process.send_signal(number)
        try:
            self._process.wait(self._stop_seconds)
        except subprocess.TimeoutExpired:
            self.signal_all(signal.SIGKILL)
            self._process.wait()

    def _processes(self) -> list[Path]:
        self.check_running()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getsid(int(process.name)) == self._process.pid:
                    found.append(process)
        return found

    def _status_total(self, field: str) -> int:
        lines = (line for each in self._processes() for line in (each / "status").read_text().splitlines())
        return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def _cpu_clock(process_id: int) -> int:
    """As clock_getcpuclockid(3), which Python lacks. A tick of /proc would be 3% of a short run."""
    return ~process_id << 3 | 2


@contextmanager
def running(
    name: str, command: Sequence[str], folder: Path, ports: Sequence[int],
    start_seconds: float = START_TIMEOUT_SECONDS, stop_seconds: float = STOP_TIMEOUT_SECONDS,
) -> Iterator[Daemon]:
    """Runs the command in the folder for the length of the block, which starts once the ports are open."""
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        # A session of its own is how its children are found.
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    daemon = Daemon(name, process, log, stop_seconds)
    try:
        for port in ports:
            daemon.wait_until_listening(port, start_seconds)
        yield daemon
    finally:
        daemon.stop()


def free_ports(count: int) -> list[int]:
    # All are held until the last is chosen, so that they differ.
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [each.getsockname()[1] for each in sockets]
    return ports
