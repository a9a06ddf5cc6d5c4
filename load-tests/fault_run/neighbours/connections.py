"""Neighbours that hold connections, streams and memory."""

import time
import urllib.request
from contextlib import suppress

from ..findings import Finding, require
from .scene import Neighbour, Scene

BOTH_PEERS = ("nginx", "haproxy")


def windows(scene: Scene) -> list[Finding]:
    """8 HTTP/2 connections of 128 streams with window 0 ask for a 200 KB page"""
    scene.crowd().open_streams(scene.tls, ["/page"], 8 * scene.size)
    return []


def open_websockets(scene: Scene, count: int) -> list[Finding]:
    statuses = scene.crowd().open_websockets(scene.plain, "/chat", count)
    opened = statuses.count(101)
    require(opened > 0, f"no WebSocket was opened: {set(statuses)}")
    if not scene.is_gatehouse:
        return []
    is_met = opened == count or (set(statuses) == {101, 503} and "refusing a" in scene.proxy.daemon.output())
    return [Finding(f"{opened:,} of {count:,} WebSockets were opened under {scene.descriptors:,} descriptors",
                    "all, or a refusal that names the limit", is_met)]


def websockets(scene: Scene) -> list[Finding]:
    """1,024 WebSockets are idle"""
    return open_websockets(scene, 1024 * scene.size)


def chat(scene: Scene) -> list[Finding]:
    """15,000 WebSockets are idle, or as many as the descriptors allow"""
    return open_websockets(scene, 15_000)


def stalls(scene: Scene) -> list[Finding]:
    """A server stalls after the heads of 1,024 responses"""
    scene.crowd().open_streams(scene.tls, ["/stall"], 8 * scene.size)
    return []


def unread(scene: Scene) -> list[Finding]:
    """100 connections of 128 streams leave a 100 KB `respond` and a file unread"""
    scene.crowd().open_streams(scene.tls, ["/canned", "/files/page"], 100 * scene.size)
    return []


def hanging(scene: Scene) -> list[Finding]:
    """33 HTTP/2 connections wait for five hanging servers, under 4,096 descriptors"""
    scene.crowd().open_streams(scene.tls, ["/hang"], 33 * scene.size)
    if not scene.is_gatehouse:
        return []
    time.sleep(0.5)
    is_reloaded = scene.reload()["ok"]
    is_blamed = "is unhealthy" in scene.proxy.daemon.output()
    return [Finding(f"a reload {'worked' if is_reloaded else 'failed'}, and the healthy server was "
                    f"{'' if is_blamed else 'not '}blamed", "so", is_reloaded and not is_blamed)]


def handshakes(scene: Scene) -> list[Finding]:
    """600 TLS handshakes with an RSA key begin together"""
    count = min(600 * scene.size, scene.descriptors // 3)
    crowd = scene.crowd()
    crowd.say_hello([crowd.connect(scene.tls) for _ in range(count)])
    answered = 0
    for each in crowd.sockets:
        with suppress(OSError):
            answered += len(each.recv(1))
    return [Finding(f"{answered:,} of {count:,} hellos were answered", "all", answered == count)]


def busy_routes(scene: Scene) -> str:
    return "".join(f'[routes.m{index}]\npath = "/m{index}"\nrespond = {{ status = 200 }}\n'
                   for index in range(5000))


def scrapes(scene: Scene) -> list[Finding]:
    """30 scrapes of a large /metrics are not read"""
    for index in range(0, 5000, 100):
        connection = scene.crowd().connect(scene.plain)
        connection.sendall("".join(f"GET /m{each} HTTP/1.1\r\nhost: a\r\n\r\n"
                                   for each in range(index, index + 100)).encode())
        received = b""
        while received.count(b" 200 ") < 100:
            received += connection.recv(1 << 16)
        connection.close()
    with urllib.request.urlopen(f"http://{scene.admin.address}/metrics", timeout=20) as page:
        size = len(page.read())
    before = scene.proxy.daemon.resident_bytes()
    scene.crowd().ask(scene.admin, "/metrics", 30 * scene.size)
    time.sleep(2)
    grown = (scene.proxy.daemon.resident_bytes() - before) / 2**20
    return [Finding(f"the page has {size / 2**20:.0f} MiB, and memory grew by {grown:.0f} MiB",
                    "under 64 MiB", grown < 64)]


NEIGHBOURS = [
    Neighbour("windows", windows, peers=BOTH_PEERS),
    Neighbour("websockets", websockets, peers=BOTH_PEERS),
    Neighbour("chat", chat, peers=BOTH_PEERS, sizes=(1,)),
    Neighbour("stalls", stalls, peers=BOTH_PEERS),
    Neighbour("unread", unread, peers=("nginx",)),
    Neighbour("hanging", hanging, peers=BOTH_PEERS, descriptors=4096),
    Neighbour("handshakes", handshakes, peers=BOTH_PEERS),
    Neighbour("scrapes", scrapes, busy_routes),
]
