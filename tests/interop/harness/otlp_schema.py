"""Decodes OTLP with OpenTelemetry's own schema package, from PyPI."""

import fcntl
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from support.waiting import TIMEOUT

PEER = Path(__file__).parents[1] / "peers" / "otlp-decoder"
PACKAGES = PEER / "target"
INSTALL_TIMEOUT = 600.0


def install_schema() -> None:
    requirements, installed = PEER / "requirements.txt", PACKAGES / "installed.txt"
    with requirements.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test processes share the folder
        if not installed.exists() or installed.read_text() != requirements.read_text():
            result = subprocess.run(
                [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary", ":all:",
                 "--target", PACKAGES, "--requirement", requirements],
                stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=INSTALL_TIMEOUT)
            assert result.returncode == 0, f"the schema was not installed:\n{result.stdout}{result.stderr}"
            installed.write_text(requirements.read_text())


def decode(payload: bytes) -> Any:
    """In a process of its own, which does not see the system's older protobuf."""
    result = subprocess.run([sys.executable, "-S", PEER / "decode.py"], env={"PYTHONPATH": str(PACKAGES)},
                            input=payload, capture_output=True, timeout=TIMEOUT)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)
