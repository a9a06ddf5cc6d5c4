"""Judges the figures of pick_benchmark, which is built beside gatehouse."""

import re
import subprocess
from pathlib import Path

from benchmark.errors import BenchmarkError
from benchmark.proxies import gatehouse_binary

from ..environment import Environment
from ..findings import Finding, require

TIMEOUT_SECONDS = 60


def run(env: Environment) -> list[Finding]:
    """Picking among 1,000 servers, against picking among 10"""
    program = Path(gatehouse_binary()).with_name("pick_benchmark")
    result = subprocess.run([program], cwd=env.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            text=True, check=True, timeout=TIMEOUT_SECONDS)
    require(bool(result.stdout), f"{program} printed nothing")
    return [_judge(line) for line in result.stdout.splitlines()]


def _judge(line: str) -> Finding:
    fields = re.fullmatch(r"\s*(\S+)\s+(\d+\.?\d*)\s+(\d+\.?\d*)\s*", line)
    if not fields or not float(fields[2]):
        raise BenchmarkError(f'pick_benchmark printed "{line}", not "RULE NS_AMONG_10 NS_AMONG_1000"')
    rule, few, many = fields[1], float(fields[2]), float(fields[3])
    return Finding(f"{rule} took {many:.1f} ns, {many / few:.2f}x its {few:.1f} ns among 10", "within 2x",
                   many <= 2 * few)
