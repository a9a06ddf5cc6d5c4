"""Reads /metrics each second, as a Prometheus would."""

import http.client
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from .errors import BenchmarkError

INTERVAL_SECONDS = 1


@contextmanager
def scraping(port: int) -> Iterator[None]:
    """Fails unless the last scrape shows the load."""
    leaving = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        last_scrape = pool.submit(_scrape_until, port, leaving)
        try:
            yield
        finally:
            leaving.set()
    if b"\ngatehouse_requests_total{" not in last_scrape.result():
        raise BenchmarkError("no scrape showed any request")


def _scrape_until(port: int, leaving: threading.Event) -> bytes:
    page, due = b"", time.monotonic() + INTERVAL_SECONDS * 0.8
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        while not leaving.wait(due - time.monotonic()):
            connection.request("GET", "/metrics")
            response = connection.getresponse()
            page = response.read()
            if response.status != 200:
                raise BenchmarkError(f"/metrics answered {response.status}")
            due += INTERVAL_SECONDS
    return page
