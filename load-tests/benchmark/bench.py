"""What a measurement is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .findings import Finding
from .proxies import Proxy
from .testbed import Testbed


@dataclass(frozen=True)
class Comparison:
    """A part of the chart. Less is better."""

    title: str
    unit: str
    figures: dict[Proxy, float]


@dataclass(frozen=True)
class Bench:
    testbed: Testbed
    proxies: Sequence[Proxy]
    rounds: int
    seconds: float
    counts_syscalls: bool
    jvm_warm_up_seconds: float
    comparisons: list[Comparison] = field(default_factory=list)


# It prints its table, if it has one.
Measurement = Callable[[Bench], list[Finding]]
