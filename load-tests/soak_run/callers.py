"""Callers that make visits at a steady rate, and the judgement of each."""

import random
import socket
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from support.buffered_socket import BufferedSocket
from support.certificates import client_context
from support.client import Client
from support.http1_client import Http1Client
from support.http2_client import Http2Client
from support.messages import Truncated
from support.waiting import TIMEOUT

from . import filter_stories as filters
from . import protocol_stories as protocols
from .ledger import HUNG, UNEXPLAINED, WRONG
from .visit import Aborted, Failed, Steps, Visit
from .world import POOLS, World

Story = Callable[[Visit], Steps]

WEIGHTS: dict[Story, int] = {
    protocols.download: 6, protocols.upload: 6, protocols.event_stream: 2, protocols.cut_response: 1,
    protocols.tunnel: 2, protocols.grpc_stream: 4,
    filters.jwt: 3, filters.api_key: 1, filters.ip_access: 1, filters.forward_auth: 2, filters.cors: 1,
    filters.rate_limit: 2, filters.compress: 3, filters.cache: 8, filters.mirror: 2, filters.files: 2,
    filters.lua: 2, filters.sqlite_lookup: 1, filters.webhook_signature: 1, filters.stamp: 1,
    filters.gather: 1,
}
PROTOCOLS = ["http1", "https1", "h2c", "http2"]
MOST_STREAMS = 6
MOST_ROUNDS_ON_A_CONNECTION = 60


@dataclass
class Running:
    name: str
    visit: Visit
    steps: Steps


class Caller:
    def __init__(self, world: World, protocol: str, rate: float) -> None:
        self._world = world
        self._ledger = world.ledger
        self._protocol = protocol
        self._rate = rate
        self._is_http2 = protocol in ("h2c", "http2")
        self._tls = client_context(world.authority.root, ["h2" if self._is_http2 else "http/1.1"])
        self._stories = [story for story in WEIGHTS if self._is_http2 or story is not protocols.grpc_stream]
        self._due = time.monotonic()

    def use_a_connection(self) -> None:
        client = self._connect()
        try:
            for _ in range(random.randint(1, MOST_ROUNDS_ON_A_CONNECTION)):
                count = random.randint(1, MOST_STREAMS) if self._is_http2 else 1
                # A caller that has fallen far behind does not catch up.
                self._due = max(self._due, time.monotonic() - 2) + random.expovariate(self._rate / count)
                if self._ledger.stopping.wait(self._due - time.monotonic()) or not self._round(client, count):
                    return
        finally:
            random.choice([client.sock.close, client.sock.reset])()

    def _connect(self) -> Client:
        gateway, has_tls = self._world.gateway, self._protocol in ("https1", "http2")
        port = gateway.https_port if has_tls else gateway.http_port
        plain = socket.create_connection((port.host, port.number), TIMEOUT)
        sock = BufferedSocket(self._tls.wrap_socket(plain, server_hostname="localhost") if has_tls else plain)
        if self._is_http2:
            return Http2Client(sock, "localhost", "https" if has_tls else "http")
        return Http1Client(sock, "localhost")

    def _round(self, client: Client, count: int) -> bool:
        """Tells whether the connection is still of use."""
        faults_before = self._ledger.faults.total()
        running = []
        for story in random.choices(self._stories, [WEIGHTS[story] for story in self._stories], k=count):
            visit = Visit(client, random.choice(list(POOLS)))
            running.append(Running(story.__name__, visit, story(visit)))
        first = running[0].visit
        while running:
            one = random.choice(running)
            if not self._advance(one):
                running.remove(one)
                self._ledger.count("visits")
                self._ledger.count("bytes", one.visit.bytes_checked)
        return self._ledger.faults.total() == faults_before and (self._is_http2 or not first.spoils_http1)

    def _advance(self, one: Running) -> bool:
        """Tells whether it has further steps."""
        try:
            next(one.steps)
            return True
        except StopIteration:
            self._ledger.count(f"visits to {one.name}")
            return False
        except Aborted:
            self._ledger.count("aborted")
        except TimeoutError:
            self._report(HUNG, one)
        except (Failed, Truncated, OSError):
            if self._ledger.has_death_since(one.visit.pool, one.visit.started):
                self._ledger.count("explained")
            else:
                self._report(UNEXPLAINED, one)
        except Exception:
            self._report(WRONG, one)
        one.visit.give_up()
        return False

    def _report(self, kind: str, one: Running) -> None:
        visit, head = one.visit, one.visit.head
        self._ledger.report(kind, "\n".join([
            f"{one.name} over {self._protocol}, after {time.monotonic() - visit.started:.3f} s",
            f"Request: {visit.request}",
            f"Response: {head.status} {head.headers}" if head else "No response",
            traceback.format_exc(limit=-4)[-3000:],
        ]), visit.name)
