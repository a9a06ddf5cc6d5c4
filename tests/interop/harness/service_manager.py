"""What systemd is to a service: its environment, its notify socket, and the keeper of its main process."""

import contextlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from support.binary import BINARY, environment_for, run_gatehouse
from support.certificates import CertificateAuthority
from support.gateway import Gateway
from support.waiting import TIMEOUT, wait_until

CREDENTIALS = struct.Struct("iII")
# As systemd does, it names the process that is to feed the watchdog.
WATCHED = ("sh", "-c", 'export WATCHDOG_PID=$$; exec "$@"', "sh")


@dataclass(frozen=True)
class Notice:
    sender: int
    fields: dict[str, str]


class NotifySocket:
    """Read on demand, so whatever was sent before a call is part of its answer."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket.bind("\0" + address[1:] if address.startswith("@") else address)
        self._notices: list[Notice] = []

    def all(self) -> list[Notice]:
        with contextlib.suppress(BlockingIOError):
            while True:
                text, [(_, _, credentials)], _, _ = self._socket.recvmsg(
                    65536, socket.CMSG_SPACE(CREDENTIALS.size))
                fields = dict(line.split("=", 1) for line in text.decode().splitlines())
                self._notices.append(Notice(CREDENTIALS.unpack(credentials)[0], fields))
        return self._notices

    def having(self, key: str, sender: int | None = None) -> list[Notice]:
        return [notice for notice in self.all() if key in notice.fields and sender in (None, notice.sender)]

    def wait_for(self, key: str, count: int = 1, sender: int | None = None) -> Notice:
        return wait_until(lambda: self.having(key, sender)[count - 1:], f"notice {count} with {key}")[0]

    def states(self) -> list[str]:
        return [key for notice in self.all() for key in notice.fields
                if key in ("READY", "RELOADING", "STOPPING")]

    def close(self) -> None:
        self._socket.close()


class Service(Gateway):
    """A gateway that is started as a unit would be, and whose successors are stopped with it."""

    def __init__(self, folder: Path, authority: CertificateAuthority, notify: NotifySocket) -> None:
        super().__init__(folder, authority)
        self.notify = notify
        self._successors: list[int] = []
        (folder / "run").mkdir()
        self.variables = {"NOTIFY_SOCKET": notify.address, "RUNTIME_DIRECTORY": str(folder / "run"),
                          "STATE_DIRECTORY": str(self.state_dir)}

    def launch_through(self, wrapper: Sequence[str], config: str,
                       env: Mapping[str, str] | None = None) -> None:
        self.write_config(config)
        with self.access.path.open("ab") as access_file, self.stderr.path.open("ab") as event_file:
            self._process = subprocess.Popen(
                [*wrapper, BINARY, "run", "--config", self.config_path], cwd=self.folder,
                env=environment_for(self.folder, {**self.variables, **(env or {})}),
                stdin=subprocess.DEVNULL, stdout=access_file, stderr=event_file)

    def start_unit(self, config: str, **env: str) -> None:
        self.launch_through(WATCHED, config, env)
        self.notify.wait_for("READY")

    def listen_for_it(self, config: str, *addresses: str) -> None:
        """systemd-socket-activate becomes the daemon when the first client connects."""
        self.launch_through(["systemd-socket-activate", *(f"--listen={each}" for each in addresses),
                             *(f"--setenv={name}" for name in self.variables)], config)
        self.stderr.wait_for("Listening on", count=len(addresses))

    def command(self, *arguments: str, **env: str) -> subprocess.CompletedProcess[str]:
        return run_gatehouse(self.folder, *arguments, "--config", self.config_path,
                             env={"RUNTIME_DIRECTORY": self.variables["RUNTIME_DIRECTORY"], **env})

    def upgrade(self) -> int:
        """Returns the new process's ID."""
        result = self.command("upgrade", "--json")
        assert result.returncode == 0, result.stdout + result.stderr
        pid = json.loads(result.stdout)["pid"]
        self._successors.append(os.pidfd_open(pid))
        return pid

    def close(self) -> None:
        try:
            self.drop_clients()
            for successor in self._successors:
                _end(successor)
        finally:
            super().close()


def _end(pidfd: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGTERM)
        if not select.select([pidfd], [], [], TIMEOUT)[0]:
            signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


def listening_sockets(port: int) -> list[str]:
    """The inodes of the IPv4 sockets that listen on a port."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sorted({row[9] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")})
