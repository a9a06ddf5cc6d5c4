"""Prints the results as Markdown tables that also read well in a terminal."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from .proxies import Proxy


def host() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release()}"


def print_setting(proxies: Sequence[Proxy]) -> None:
    print(host())
    print("; ".join(proxy.version() for proxy in proxies), end="\n\n", flush=True)


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading; the first column is text and the others are numbers."""
    name_width, *number_widths = (max(map(len, column)) for column in zip(*rows))
    rule = ["-" * name_width, *(":".rjust(width, "-") for width in number_widths)]
    print(f"\n{title}\n")
    for name, *numbers in [rows[0], rule, *rows[1:]]:
        cells = [name.ljust(name_width), *map(str.rjust, numbers, number_widths)]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
