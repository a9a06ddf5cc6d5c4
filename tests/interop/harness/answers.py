"""Tells which backends serve a route, by asking with curl over HTTP/2."""

from collections import Counter

import pytest

from support.programs import curl
from support.waiting import wait_until

BATCH = 4


def route_to(service, name="orders"):
    return f"""
        [routes.{name}]
        path = "/{name}/**"
        service = "{service}"
        breaker = false  # the tests poll through spells without servers, which would open it
    """.rstrip(" ")


def answers(gateway, prefix="/orders", count=BATCH):
    """Sends a batch of requests on one connection. Counts each backend's name, or else the status."""
    output = curl("--http2", "--cacert", gateway.authority.root,
                  "--write-out", "\t%{http_version}\t%{http_code}\f",
                  f"{gateway.https_url}{prefix}/[1-{count}]")
    counts = Counter()
    for response in output.split("\f")[:-1]:
        body, version, status = response.rsplit("\t", 2)
        assert version == "2"
        counts[body if status == "200" else int(status)] += 1
    return counts


def shared_evenly(*backends):
    return {backend.name: BATCH // len(backends) for backend in backends}


def wait_for_answers(gateway, expected, prefix="/orders"):
    seen = []

    def probe():
        seen.append(answers(gateway, prefix))
        return seen[-1] == expected

    try:
        wait_until(probe, "the expected answers")
    except TimeoutError:
        pytest.fail(f"expected {expected}, but the last answers were {dict(seen[-1])}")
    return seen


def wait_for_change_without_failures(gateway, expected, prefix="/orders"):
    seen = wait_for_answers(gateway, expected, prefix)
    assert not [answer for batch in seen for answer in batch if isinstance(answer, int)]
    assert answers(gateway, prefix) == expected
