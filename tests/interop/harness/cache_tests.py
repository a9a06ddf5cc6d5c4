"""Fetches and runs http-cache-tests, the suite behind cache-tests.fyi, from npm."""

import base64
import hashlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from support.ports import Port

PEER = Path(__file__).parents[1] / "peers" / "cache-tests"
PACKAGES = PEER / "target"
FETCH_TIMEOUT = 600.0
RUN_TIMEOUT = 180.0


def fetch_suite() -> None:
    """Unpacks just the pinned packages, since the suite also declares dependencies that it never loads."""
    pins, installed = (PEER / "packages.json").read_text(), PACKAGES / "installed.json"
    if installed.exists() and installed.read_text() == pins:
        return
    shutil.rmtree(PACKAGES, ignore_errors=True)
    for package, integrity in json.loads(pins).items():
        folder = PACKAGES / package.partition("@")[0]
        folder.mkdir(parents=True)
        archive = folder / _run(folder, FETCH_TIMEOUT, "npm", "pack", "--silent", package).strip()
        digest = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
        assert f"sha512-{digest}" == integrity, f"{package} is not what was pinned"
        _run(folder, FETCH_TIMEOUT, "tar", "--extract", "--strip-components=1", "--file", str(archive))
    installed.write_text(pins)


def run_suite(server: Port, cache_url: str) -> Any:
    """For each case its `kind`, the `status` of its last response, and its `failure` or None."""
    return json.loads(_run(PEER, RUN_TIMEOUT, "node", "run.mjs", str(server.number), cache_url))


def _run(folder: Path, timeout: float, *command: str) -> str:
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            timeout=timeout)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout
