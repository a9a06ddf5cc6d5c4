"""A gateway's binary at a path where a test can install another, and the processes that upgrades start."""

import contextlib
import json
import shlex
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from support.binary import BINARY
from support.control import Control
from support.gateway import Gateway
from support.successor import Successor
from support.waiting import in_background, wait_until

T = TypeVar("T")

RUN_GATEHOUSE = f'exec -a "$0" {shlex.quote(str(BINARY))} "$@"'


class Installation:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._control = Control(gateway)
        self._successors: dict[int, Successor] = {}
        self.path = gateway.binary = gateway.folder / "installed-gatehouse"
        self.install_gatehouse()

    def install_gatehouse(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.symlink_to(BINARY)

    def install_file(self, content: str, mode: int = 0o755) -> None:
        self.path.unlink()
        self.path.write_text(content)
        self.path.chmod(mode)

    def install_script(self, *lines: str) -> None:
        self.install_file("\n".join(["#!/bin/bash", *lines, ""]))

    def upgrade(self, config: str | None = None) -> Successor:
        if config is not None:
            self._gateway.write_config(config)
        return self._track(self._control.json("upgrade")["pid"])

    def begin_slow_upgrade(self, command: Callable[[], T]) -> Future[T]:
        """The new process waits until the file "go" exists, or for half a minute."""
        self.install_script(
            f"cd {self._gateway.folder}", "touch waiting",
            "until [[ -e go ]] || ((SECONDS > 30)); do sleep 0.02; done", "[[ -e go ]] || exit 1",
            RUN_GATEHOUSE)
        pending = in_background(command)
        wait_until((self._gateway.folder / "waiting").exists, "the new process to start")
        return pending

    def serving(self) -> Successor | None:
        """Whoever answers on the control socket, unless that is the first process or nobody."""
        pid = json.loads(self._control.run("status", "--json").stdout).get("pid")
        return self._track(pid) if pid and pid != self._gateway.process.pid else None

    def close(self) -> None:
        """Also ends a process that a failed test did not hear of."""
        self._gateway.drop_clients()
        try:
            if self._gateway.is_launched:
                with contextlib.suppress(ProcessLookupError):
                    self.serving()
        finally:
            self._end_successors()

    def _track(self, pid: int) -> Successor:
        if pid not in self._successors:
            self._successors[pid] = Successor(pid)
        return self._successors[pid]

    def _end_successors(self) -> None:
        with contextlib.ExitStack() as stack:
            for successor in self._successors.values():
                stack.callback(successor.close)
