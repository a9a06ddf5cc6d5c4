"""Runs the real clients: curl, openssl, nghttp and h2load."""

import re
import subprocess
from pathlib import Path

from support.waiting import TIMEOUT


def run_program(*command: str | Path) -> str:
    """Returns the standard output of a program that must succeed."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", timeout=3 * TIMEOUT)
    assert result.returncode == 0, f"{command} exited with {result.returncode}: {result.stderr}"
    return result.stdout


def curl(*arguments: str | Path) -> str:
    """Ignores the user's curlrc and proxy settings."""
    return run_program("curl", "--disable", "--silent", "--show-error", "--noproxy", "*", *arguments)


def h2load_successes(url: str, requests: int, *options: str) -> int:
    """Returns how many of the requests got a 2xx."""
    report = run_program("h2load", "--requests", str(requests), *options, url)
    match = re.search(r"status codes: (\d+) 2xx", report)
    assert match, report
    return int(match[1])
