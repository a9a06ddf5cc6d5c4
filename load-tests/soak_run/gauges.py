"""What the gateway holds over time, and whether that is level."""

import os
import time
from pathlib import Path
from statistics import median

from fault_run.findings import Finding
from support.resources import MIB, descriptor_count, resident_bytes

# In a shorter run, memory is still warming up in the second quarter.
SHORTEST_JUDGED_SECONDS = 600
SPARE_MEBIBYTES, SPARE_SHARE = 4, 0.1
SANITIZED_SPARE_SHARE = 0.25
# A caller that is held up holds connections, and gatehouse pools as many.
SPARE_DESCRIPTORS = 40


class Gauges:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._started = time.monotonic()
        self._cpu_at_start = self._cpu_seconds()
        self.mebibytes: list[float] = []
        self.descriptors: list[float] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def cores(self) -> float:
        """The mean use of the gateway, the callers and the backends together."""
        return (self._cpu_seconds() - self._cpu_at_start) / self.seconds

    def sample(self) -> None:
        self.mebibytes.append(resident_bytes(self._pid) / MIB)
        self.descriptors.append(descriptor_count(self._pid))

    def findings(self, is_sanitized: bool) -> list[Finding]:
        early, late = _quarters(self.mebibytes)
        spare = max(SPARE_MEBIBYTES, early * (SANITIZED_SPARE_SHARE if is_sanitized else SPARE_SHARE))
        is_judged = self.seconds >= SHORTEST_JUDGED_SECONDS
        few, many = _quarters(self.descriptors)
        return [
            Finding(f"{early:.1f} MiB in the second quarter and {late:.1f} in the last",
                    f"under {spare:.1f} more" if is_judged else "none in so short a run",
                    late < early + spare or not is_judged),
            Finding(f"{few:.0f} descriptors in the second quarter and {many:.0f} in the last",
                    f"under {SPARE_DESCRIPTORS} more", many < few + SPARE_DESCRIPTORS),
        ]

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return time.process_time() + (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _quarters(samples: list[float]) -> tuple[float, float]:
    """The medians of the second and the last."""
    quarter = len(samples) // 4
    return median(samples[quarter:2 * quarter + 1]), median(samples[3 * quarter:])
