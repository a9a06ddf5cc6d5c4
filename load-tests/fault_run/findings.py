"""Findings about the requests of a load."""

from collections import Counter
from collections.abc import Sequence

from benchmark.findings import Finding, require

from .generator import Exchange

__all__ = ["Finding", "kinds_of", "none_failed", "require"]


def none_failed(what: str, exchanges: Sequence[Exchange]) -> Finding:
    require(bool(exchanges), f"there were no {what}")
    failed = [each for each in exchanges if each.failed]
    return Finding(f"{len(failed)} of {len(exchanges):,} {what} failed{kinds_of(failed)}", "0", not failed)


def kinds_of(failed: Sequence[Exchange]) -> str:
    kinds = Counter(f"{each.method} {each.status or 'unanswered'} {each.text}" for each in failed)
    return f" ({', '.join(f'{count} {kind}' for kind, count in kinds.most_common())})" if kinds else ""
