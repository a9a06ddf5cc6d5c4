"""The commands that reach a running gateway through its control socket."""

import json
import subprocess
from pathlib import Path
from typing import Any

from support.binary import run_gatehouse
from support.gateway import Gateway
from support.logs import Record
from support.waiting import wait_until


def app(name: str, *keys: str, body: str | None = None, target: str | None = None) -> str:
    """Claims /NAME, where its route `all` answers with `body` or its name, unless it has another target."""
    target = target or f'respond = {{ body = "{body or name}" }}'
    lines = ["[app]", f'prefix = "/{name}"', *keys, "[routes.all]", f'path = "/{name}/**"', target, ""]
    return "\n".join(lines)


class Control:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return run_gatehouse(self._gateway.folder, *arguments, "--config", self._gateway.config_path)

    def must(self, *arguments: str | Path) -> str:
        result = self.run(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def json(self, *arguments: str | Path) -> Any:
        report = json.loads(self.must(*arguments, "--json"))
        assert report["ok"] is True, report
        return report

    def refusal(self, *arguments: str | Path) -> str:
        """What a command that must fail prints."""
        result = self.run(*arguments)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr

    def routes(self) -> dict[str, Record]:
        return {route["name"]: route for route in self.json("status", "routes")["routes"]}

    def service(self, name: str = "app") -> Record:
        services: list[Record] = self.json("status", "services")["services"]
        [service] = [each for each in services if each["name"] == name]
        return service

    def servers(self, service: str = "app") -> dict[str, Record]:
        return {server["address"]: server for server in self.service(service)["servers"]}

    def write(self, name: str, text: str) -> Path:
        path = self._gateway.folder / f"{name}.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def deploy(self, name: str, text: str, *options: str) -> None:
        self.must("deploy", self.write(name, text), *options)

    def refusal_of(self, name: str, text: str, *options: str) -> str:
        """What `deploy` prints about an app that it must refuse."""
        result = self.run("deploy", self.write(name, text), *options)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr

    def status(self) -> Any:
        return json.loads(self.must("status", "apps", "--json"))

    def apps(self) -> dict[str, Record]:
        return {entry["name"]: entry for entry in self.status()["apps"]}

    def states(self) -> dict[str, str]:
        return {name: entry["state"] for name, entry in self.apps().items()}

    def plugin(self, name: str = "puppet") -> Record:
        plugins: dict[str, Record] = {entry["name"]: entry for entry in self.status()["plugins"]}
        return plugins[name]

    def counters(self, name: str = "puppet") -> dict[str, int]:
        return dict(self.plugin(name)["counters"])

    def wait_until_all_ended(self, requests: int, name: str = "puppet") -> None:
        """Fails unless the puppet has seen this many requests, and ended and freed each exactly once."""
        wait_until(lambda: self.counters(name)["freed"] >= requests, f"{requests} freed states")
        counters = self.counters(name)
        assert counters == {"requests": requests, "ends": requests, "freed": requests}, counters
