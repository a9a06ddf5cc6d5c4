"""Headless Chromium loads a page, an event stream and a WebSocket, all over HTTP/2."""

import contextlib
import json
import queue
import threading
from pathlib import Path

import pytest

from interop.harness.chromium import browsing
from interop.harness.websocket_echo import WebSocketEcho
from support.configs import proxy_to
from support.waiting import TIMEOUT, wait_until

PAGE = Path(__file__).parent / "peers" / "browser" / "index.html"
BROWSER_TIMEOUT = 90.0
EVENTS = ["one", "two", "three"]


class PageHandler:
    """A backend's behaviour: the other side of the scenarios in PAGE."""

    def __init__(self):
        self.reports = queue.Queue()
        self._acknowledgements = threading.Semaphore(0)

    def __call__(self, peer, request):
        if request.target == "/events":
            self._send_events(peer)
        elif request.target == "/acknowledge":
            peer.respond(200)
            self._acknowledgements.release()
        elif request.target == "/report":
            peer.respond(200)
            self.reports.put(json.loads(request.body))
        else:
            peer.respond(200, PAGE.read_bytes(), {"content-type": "text/html"})

    def _send_events(self, peer):
        peer.begin_chunked(200, {"content-type": "text/event-stream"})
        for event in EVENTS:
            peer.send_chunk(f"data: {event}\n\n".encode())
            assert self._acknowledgements.acquire(timeout=TIMEOUT), f"event {event} was held back"
        peer.send_chunk(b"event: end\ndata:\n\n")
        peer.end_chunks()


@pytest.fixture
def echo():
    with contextlib.closing(WebSocketEcho()) as created:
        yield created


@pytest.fixture
def run_scenario(gateway, new_backend, echo, authority, tmp_path):
    """Returns what the page reports. The browser stays open until the test ends."""
    site = PageHandler()
    gateway.start(proxy_to(new_backend("site", site)) + f"""
        [routes.socket]
        path = "/socket"
        url = "http://{echo.port.address}"
    """)
    with contextlib.ExitStack() as stack:
        def run(name):
            stack.enter_context(browsing(f"{gateway.https_url}/#{name}", authority.localhost, tmp_path))
            return site.reports.get(timeout=BROWSER_TIMEOUT)

        yield run


def logged(gateway, path):
    record = gateway.access.wait_for(path=path)
    return record["protocol"], record.get("cause")


def test_a_page_loads(gateway, run_scenario):
    assert run_scenario("page") == "h2"
    assert logged(gateway, "/") == ("HTTP/2", None)


def test_each_event_arrives_before_the_next_is_sent(gateway, run_scenario):
    assert run_scenario("events") == EVENTS
    assert gateway.access.wait_for(path="/events")["protocol"] == "HTTP/2"


def test_a_websocket_echoes_and_closes_cleanly(gateway, run_scenario, echo):
    assert run_scenario("websocket") == {
        "protocol": "echo", "text": "grüße", "binary_intact": True, "code": 4000, "clean": True}
    assert wait_until(lambda: echo.close_codes, "the backend to see the close") == [4000]
    assert logged(gateway, "/socket") == ("HTTP/2", None)
