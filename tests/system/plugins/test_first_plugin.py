"""Follows the start of docs/plugins.md outside the checkout, from an empty folder to a served request."""

import re
import shlex
import subprocess

from support.binary import BINARY, REPOSITORY, environment_for
from support.programs import run_program
from support.waiting import TIMEOUT

CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_first_plugin_builds_against_an_installation_and_serves(gateway, tmp_path_factory, monkeypatch):
    prefix = tmp_path_factory.mktemp("prefix")
    run_program("cmake", "--install", BINARY.parent, "--prefix", prefix)
    section = (REPOSITORY / "docs" / "plugins.md").read_text().split("## A first plugin")[1].split("\n## ")[0]
    *files, (_, commands) = CODE_BLOCK.findall(section)
    for _, text in files:
        (gateway.folder / text.split()[1]).write_text(text)
    build, run = commands.splitlines()

    # CMake finds the package from the folder in PATH, as it does after a real installation.
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=":")
    built = subprocess.run(build, shell=True, cwd=gateway.folder, env=environment_for(gateway.folder),
                           capture_output=True, text=True, timeout=6 * TIMEOUT)
    assert built.returncode == 0 and "warning" not in built.stderr.lower(), built.stdout + built.stderr

    assert shlex.split(run, comments=True) == ["gatehouse", "run", "-c", gateway.config_path.name]
    monkeypatch.setattr("support.gateway.BINARY", prefix / "bin" / "gatehouse")
    gateway.start(gateway.config_path.read_text().replace("127.0.0.1:8080", gateway.http_port.address))
    assert gateway.get("/?name=you").text == "Welcome, you"
    assert gateway.get("/").text == "Who is there?"
