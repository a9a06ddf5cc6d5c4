"""Builds earlier releases from the repository's history."""

import os
import subprocess
from pathlib import Path

import pytest

from support.binary import REPOSITORY

COMMITS = {"0.1.0": "4d9febd"}


@pytest.fixture(scope="session", params=COMMITS)
def release(request: pytest.FixtureRequest) -> Path:
    """Its daemon, with the shipped plugins beside it."""
    folder = REPOSITORY / f"build-release-{request.param}"
    if not (folder / "CMakeLists.txt").exists():
        folder.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMITS[request.param]], cwd=REPOSITORY)
        subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
    subprocess.run(["cmake", "-B", "build", "-G", "Ninja", "-DGATEHOUSE_WERROR=ON"], cwd=folder, check=True)
    subprocess.run(["ninja", "-C", "build", f"-j{os.cpu_count()}", "gatehouse", "lua", "sqlite_lookup"],
                   cwd=folder, check=True)
    return folder / "build" / "gatehouse"
