"""Who answers a run of requests, and whether their shares are as they should be."""

import contextlib
import math
from collections.abc import Iterable

from support.gateway import Gateway
from support.protocol.messages import Fields
from support.waiting import wait_until

RULES = ["round_robin", "random", "least_loaded", "response_time", "hash"]
NO_RETRY_OR_BREAKER = "retry.attempts = 1\nbreaker = false\n"
FALSE_POSITIVE_RATE = 1e-8


def balance(rule: str) -> str:
    """A service's keys for a rule, such that `hash` takes each request of `answers` for another caller."""
    return f'balance = "{rule}"\n' + ('hash_key = "cookie:sid"\n' if rule == "hash" else "")


def eject(*keys: str) -> str:
    """An ejection that outlasts the test."""
    return "eject = { " + ", ".join(['base = "5m"', 'max = "5m"', *keys]) + " }\n"


def answers_to(gateway: Gateway, requests: Iterable[tuple[str, Fields]]) -> list[str]:
    """For each target and headers in turn, the body or else the cause of the gateway's failure."""
    with contextlib.closing(gateway.http1()) as client:
        responses = [client.get(target, headers) for target, headers in requests]
    return [response.cause or response.text for response in responses]


def answers(gateway: Gateway, count: int, target: str = "/") -> list[str]:
    """The n-th request has the cookie `sid=caller-n`."""
    return answers_to(gateway, ((target, {"Cookie": f"sid=caller-{number}"}) for number in range(count)))


def wait_until_served_by(gateway: Gateway, *names: str) -> None:
    """For round robin: waits for a run of requests that all of these answer, and nobody else."""
    wait_until(lambda: set(answers(gateway, 4 * len(names) + 12)) == set(names), f"answers from just {names}")


def assert_share(seen: list[str], name: str, least: float, most: float | None = None) -> None:
    """Fails if chance cannot explain the share of `name`, going by Chernoff's bound."""
    share = seen.count(name) / len(seen)
    nearest = min(max(share, least), least if most is None else most)
    pairs = ((share, nearest), (1 - share, 1 - nearest))
    divergence = sum(observed * math.log(observed / expected) for observed, expected in pairs if observed)
    assert math.exp(-len(seen) * divergence) > FALSE_POSITIVE_RATE, (
        f"{name} answered {seen.count(name)} of {len(seen)}, and should have about {nearest:.1%}")
