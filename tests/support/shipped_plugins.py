"""Configurations for the shipped plugins, and the examples in their manual."""

import re
import textwrap
from pathlib import Path

from support.binary import REPOSITORY
from support.configs import proxy_to
from support.gateway import Gateway
from support.servers.backend import Backend

PLUGIN_FAILED = (500, "plugin_failed")


def lua_plugin(folder: Path, script: str, *config: str, keys: str = "") -> str:
    """Writes script.lua for the plugin `script`. `config` has further items of that table."""
    (folder / "script.lua").write_text(textwrap.dedent(script).lstrip("\n"))
    items = ", ".join(['script = "script.lua"', *config])
    return f'[plugins.script]\nfile = "lua"\nconfig = {{ {items} }}\n{keys}\n'


def start_script(gateway: Gateway, backend: Backend, script: str, *config: str, keys: str = "",
                 tables: str = "") -> None:
    """The script filters every request on its way to the backend. Only tests of `timeout` meet it."""
    patient = keys if "timeout" in keys else f'timeout = "1m"\n{keys}'
    gateway.start(lua_plugin(gateway.folder, script, *config, keys=patient)
                  + proxy_to(backend, route='filters = ["script"]') + tables)


def manual_section(heading: str) -> str:
    page = (REPOSITORY / "docs" / "shipped-plugins.md").read_text()
    return page.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def manual_example(heading: str, language: str, backend: Backend) -> str:
    """The section's only block in that language, leading to this backend."""
    [block] = re.findall(rf"^```{language}\n(.*?)^```", manual_section(heading), re.MULTILINE | re.DOTALL)
    return str(block).replace("http://127.0.0.1:3000", backend.url)
