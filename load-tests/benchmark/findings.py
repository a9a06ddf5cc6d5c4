"""A measured figure beside its target."""

from dataclasses import dataclass

from .errors import BenchmarkError


@dataclass(frozen=True)
class Finding:
    figure: str
    target: str
    is_met: bool

    def __str__(self) -> str:
        return f"  {'met' if self.is_met else 'MISSED':8}{self.figure}  [target: {self.target}]"


def require(condition: bool, otherwise: str) -> None:
    """For what a measurement takes for granted, so that one which measured nothing cannot pass."""
    if not condition:
        raise BenchmarkError(otherwise)
