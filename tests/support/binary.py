"""Finds the gatehouse binary and runs its short-lived commands."""

import os
import re
import subprocess
import textwrap
from collections.abc import Mapping
from pathlib import Path

from support.waiting import TIMEOUT

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GATEHOUSE", REPOSITORY / "build" / "gatehouse")).resolve()
SANITIZED = os.environ.get("GATEHOUSE_SANITIZED") == "1"
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def environment_for(folder: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    state = folder / "state"
    state.mkdir(exist_ok=True)
    return {**os.environ, "STATE_DIRECTORY": str(state), **(extra or {})}


def run_gatehouse(folder: Path, *arguments: str | Path,
                  env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([BINARY, *arguments], cwd=folder, env=environment_for(folder, env),
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
                            timeout=TIMEOUT)
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def check_config(folder: Path, text: str, *options: str,
                 env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    (folder / "gatehouse.toml").write_text(textwrap.dedent(text).lstrip("\n"))
    return run_gatehouse(folder, "check", "--config", "gatehouse.toml", *options, env=env)
