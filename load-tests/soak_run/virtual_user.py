"""Virtual users that run transactions at a steady rate, and the judgement of each."""

import random
import socket
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from support.certificates import client_context
from support.clients.client import Client
from support.clients.http1_client import Http1Client
from support.clients.http2_client import Http2Client
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Truncated
from support.waiting import TIMEOUT

from . import filter_scenarios as filters
from . import protocol_scenarios as protocols
from .deployment import SERVICES, Deployment
from .recorder import HUNG, UNEXPLAINED, WRONG
from .transaction import Aborted, Failed, Steps, Transaction

Scenario = Callable[[Transaction], Steps]

WEIGHTS: dict[Scenario, int] = {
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
    txn: Transaction
    steps: Steps


class VirtualUser:
    def __init__(self, deployment: Deployment, protocol: str, rate: float) -> None:
        self._deployment = deployment
        self._recorder = deployment.recorder
        self._protocol = protocol
        self._rate = rate
        self._is_http2 = protocol in ("h2c", "http2")
        self._tls = client_context(deployment.authority.root, ["h2" if self._is_http2 else "http/1.1"])
        self._scenarios = [scenario for scenario in WEIGHTS
                           if self._is_http2 or scenario is not protocols.grpc_stream]
        self._due = time.monotonic()

    def use_a_connection(self) -> None:
        client = self._connect()
        try:
            for _ in range(random.randint(1, MOST_ROUNDS_ON_A_CONNECTION)):
                count = random.randint(1, MOST_STREAMS) if self._is_http2 else 1
                # A caller that has fallen far behind does not catch up.
                self._due = max(self._due, time.monotonic() - 2) + random.expovariate(self._rate / count)
                if self._recorder.stopping.wait(self._due - time.monotonic()) or not self._round(client,
                                                                                                 count):
                    return
        finally:
            random.choice([client.sock.close, client.sock.reset])()

    def _connect(self) -> Client:
        gateway, has_tls = self._deployment.gateway, self._protocol in ("https1", "http2")
        port = gateway.https_port if has_tls else gateway.http_port
        plain = socket.create_connection((port.host, port.number), TIMEOUT)
        sock = BufferedSocket(self._tls.wrap_socket(plain, server_hostname="localhost") if has_tls else plain)
        if self._is_http2:
            return Http2Client(sock, "localhost", "https" if has_tls else "http")
        return Http1Client(sock, "localhost")

    def _round(self, client: Client, count: int) -> bool:
        """Tells whether the connection is still of use."""
        faults_before = self._recorder.faults.total()
        running = []
        for scenario in random.choices(self._scenarios, [WEIGHTS[scenario] for scenario in self._scenarios],
                                       k=count):
            txn = Transaction(client, random.choice(list(SERVICES)))
            running.append(Running(scenario.__name__, txn, scenario(txn)))
        first = running[0].txn
        while running:
            one = random.choice(running)
            if not self._advance(one):
                running.remove(one)
                self._recorder.count("transactions")
                self._recorder.count("bytes", one.txn.bytes_checked)
        return self._recorder.faults.total() == faults_before and (self._is_http2 or not first.closes_http1)

    def _advance(self, one: Running) -> bool:
        """Tells whether it has further steps."""
        try:
            next(one.steps)
            return True
        except StopIteration:
            self._recorder.count(f"transactions to {one.name}")
            return False
        except Aborted:
            self._recorder.count("aborted")
        except TimeoutError:
            self._report(HUNG, one)
        except (Failed, Truncated, OSError):
            if self._recorder.has_outage_since(one.txn.service, one.txn.started):
                self._recorder.count("explained")
            else:
                self._report(UNEXPLAINED, one)
        except Exception:
            self._report(WRONG, one)
        one.txn.give_up()
        return False

    def _report(self, kind: str, one: Running) -> None:
        txn, head = one.txn, one.txn.head
        self._recorder.report(kind, "\n".join([
              f"{one.name} over {self._protocol}, after {time.monotonic() - txn.started:.3f} s",
              f"Request: {txn.request}",
              f"Response: {head.status} {head.headers}" if head else "No response",
              traceback.format_exc(limit=-4)[-3000:],
          ]), txn.name)
