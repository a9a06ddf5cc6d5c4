"""Fixtures for the real peers."""

import itertools
from collections.abc import Iterator

import pytest

from interop.eureka_server import EurekaServer, running_eureka_server

_app_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[EurekaServer]:
    """Shared, because a JVM is slow to start. Tests keep apart by using `app`."""
    with running_eureka_server(tmp_path_factory.mktemp("registry")) as server:
        yield server


@pytest.fixture
def own_registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[EurekaServer]:
    """For a test that stops the registry."""
    with running_eureka_server(tmp_path_factory.mktemp("own-registry")) as server:
        yield server


@pytest.fixture
def app() -> str:
    """An application name that no other test registers."""
    return f"orders-{next(_app_numbers)}"
