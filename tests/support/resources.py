"""What a running process holds, read from /proc."""

import contextlib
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


def socket_count(pid: int) -> int:
    return sum(each.is_socket() for each in Path(f"/proc/{pid}/fd").iterdir())


def children_of(pid: int) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if _status_number(int(process.name), "PPid") == pid:
                found.append(int(process.name))
    return found


def _status_number(pid: int, name: str) -> int:
    match = re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    assert match, f"/proc/{pid}/status has no {name}"
    return int(match[1])
