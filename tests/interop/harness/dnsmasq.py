"""A real dnsmasq that knows only the records it is given, and has no upstream to ask."""

import getpass
import os
import shutil
import subprocess
from pathlib import Path

from support.logs import LogFile
from support.ports import Port
from support.waiting import TIMEOUT, wait_until


class Dnsmasq:
    """It answers "no such name" for any other name under .test, and refuses the rest."""

    def __init__(self, folder: Path) -> None:
        self.port = Port()
        self.log = LogFile(folder / "dnsmasq.log")
        self._config = folder / "dnsmasq.conf"
        self._process: subprocess.Popen[bytes] | None = None

    def serve(self, *records: str, ttl: int = 1) -> None:
        """Starts, or restarts, with these lines of configuration."""
        self.stop()
        self._config.write_text("\n".join([
            "no-resolv", "no-hosts", "local=/test/", "bind-interfaces", f"listen-address={self.port.host}",
            f"port={self.port.number}", f"user={getpass.getuser()}", "pid-file=", "log-queries",
            "log-facility=-", f"local-ttl={ttl}", *records, ""]))
        # Debian puts it in sbin, which a normal user's PATH leaves out.
        program = shutil.which("dnsmasq", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "dnsmasq is not installed"
        with self.log.path.open("wb") as output:
            self._process = subprocess.Popen([program, "--keep-in-foreground", f"--conf-file={self._config}"],
                                             stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        wait_until(self._is_ready, "dnsmasq to start")

    def queries(self, kind: str, name: str) -> int:
        """How many it has had since it last started."""
        return self.log.text().count(f"query[{kind}] {name} ")

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait(TIMEOUT)

    def close(self) -> None:
        self.stop()
        self.port.close()

    def _is_ready(self) -> bool:
        assert self._process and self._process.poll() is None, f"dnsmasq exited:\n{self.log.text()}"
        return "started, version" in self.log.text()
