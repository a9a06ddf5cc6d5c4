"""Fixtures that the tests of several peers share."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import pytest

from interop.harness.eureka_server import EurekaServer
from support.servers.backend import Backend

_app_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[EurekaServer]:
    """Shared, because a JVM is slow to start. Tests keep apart by using `app`."""
    with contextlib.closing(EurekaServer(tmp_path_factory.mktemp("registry"))) as server:
        server.start()
        yield server


@pytest.fixture
def app() -> str:
    """An application name that no other test registers."""
    return f"orders-{next(_app_numbers)}"


@pytest.fixture
def blue(new_backend: Callable[..., Backend]) -> Backend:
    return new_backend("blue")


@pytest.fixture
def green(new_backend: Callable[..., Backend]) -> Backend:
    return new_backend("green")
