"""A measured figure beside its target."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from race.errors import RaceError

from .generator import Exchange


@dataclass(frozen=True)
class Finding:
    figure: str
    target: str
    is_met: bool

    def __str__(self) -> str:
        return f"  {'met' if self.is_met else 'MISSED':8}{self.figure}  [target: {self.target}]"


def none_failed(what: str, exchanges: Sequence[Exchange]) -> Finding:
    require(bool(exchanges), f"there were no {what}")
    failed = [each for each in exchanges if each.failed]
    return Finding(f"{len(failed)} of {len(exchanges):,} {what} failed{kinds_of(failed)}", "0", not failed)


def kinds_of(failed: Sequence[Exchange]) -> str:
    kinds = Counter(f"{each.method} {each.status or 'unanswered'} {each.text}" for each in failed)
    return f" ({', '.join(f'{count} {kind}' for kind, count in kinds.most_common())})" if kinds else ""


def require(condition: bool, otherwise: str) -> None:
    """For what an event takes for granted, so that one whose fault never struck cannot pass."""
    if not condition:
        raise RaceError(otherwise)
