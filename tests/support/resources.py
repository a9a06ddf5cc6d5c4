"""What a running process holds, read from /proc."""

import re
from pathlib import Path

MIB = 1 << 20


def resident_bytes(pid: int) -> int:
    return _status_number(pid, "VmRSS") * 1024


def peak_resident_bytes(pid: int) -> int:
    return _status_number(pid, "VmHWM") * 1024


def thread_count(pid: int) -> int:
    return _status_number(pid, "Threads")


def descriptor_count(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def _status_number(pid: int, name: str) -> int:
    match = re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    assert match, f"/proc/{pid}/status has no {name}"
    return int(match[1])
