"""Random exchanges through every pairing of protocols: each arrives intact or visibly fails, and none leaks.

GATEHOUSE_SEED picks other exchanges than the usual ones.
"""

import contextlib
import os
import random
import traceback

from support.certificates import server_context
from support.clients.http2_client import Http2Client, Http2Stream
from support.generators.exchange_plans import Fault, draw_plan
from support.protocol.messages import Truncated
from support.resources import descriptor_count
from support.waiting import TIMEOUT, in_background, let_time_pass, wait_until

SEED = os.environ.get("GATEHOUSE_SEED", "1")
WORKERS = 2
CLIENTS = ("http1", "https1", "h2c", "http2")
CONNECTIONS_PER_CLIENT = 2
EXCHANGES_PER_PAIRING = 15  # on each connection
STREAMS_AT_ONCE = 5
BACKEND_FAULTS = (Fault.BACKEND_QUITS_READING, Fault.BACKEND_QUITS_BEFORE_ANSWERING,
                  Fault.BACKEND_QUITS_ANSWERING)


def maybe_pause(rng):
    if rng.random() < 0.1:
        let_time_pass(rng.uniform(0, 0.015))


def drawn(fields):
    return [(name, value) for name, value in fields if name.startswith("x-drawn")]


class Backends:
    """Plays the backend's part of each plan, and notes whatever differs from it."""

    def __init__(self):
        self.plans = {}
        self.complaints = []

    def serve(self, call):
        plan = self.plans[call.request.target]
        try:
            self._play(call, plan, random.Random(f"{SEED} backend {plan.target}"))
        except (AssertionError, TimeoutError) as error:
            self.complaints.append(f"{plan}: {error!r}")
        except (Truncated, OSError) as error:
            if plan.fault == Fault.NONE:
                self.complaints.append(f"{plan}: {error!r}")
        finally:
            with contextlib.suppress(OSError):
                call.abort()

    def _play(self, call, plan, rng):
        assert call.request.method == plan.method
        assert drawn(call.request.headers.fields) == drawn(plan.request.headers)
        received = 0
        while piece := call.read_some():
            assert piece == plan.request.body[received:received + len(piece)], f"altered after {received}"
            received += len(piece)
            if plan.fault == Fault.BACKEND_QUITS_READING and received >= plan.request.cut:
                return
            maybe_pause(rng)
        assert plan.fault != Fault.CLIENT_QUITS_UPLOADING, "an abandoned upload looks complete"
        assert received == len(plan.request.body)
        assert call.request.trailers.fields == plan.request.trailers

        maybe_pause(rng)
        if plan.fault == Fault.BACKEND_QUITS_BEFORE_ANSWERING:
            return
        if plan.hints:
            call.send_head(103, {"link": "</style.css>"})
        call.send_head(plan.status, plan.response.headers, end=not plan.response.body)
        quits = plan.fault == Fault.BACKEND_QUITS_ANSWERING
        for piece in plan.response.pieces(rng, cut_short=quits):
            call.send(piece)
            maybe_pause(rng)
        if plan.response.body and not quits:
            # A client that has counted the whole body may have left already. It judges the ending.
            with contextlib.suppress(Truncated):
                call.finish(plan.response.trailers)


def quit_exchange(exchange):
    if not (isinstance(exchange, Http2Stream) and (exchange.ended or exchange.reset_code is not None)):
        exchange.cancel()


def client_steps(client, plan, rng):
    """Plays the client's part of a plan, and yields wherever another stream may take a turn."""
    begin = client.begin_upload if plan.request.body else client.begin
    exchange = begin(plan.method, plan.target, plan.request.headers)
    for piece in plan.request.pieces(rng, cut_short=plan.fault == Fault.CLIENT_QUITS_UPLOADING):
        yield
        exchange.send(piece)
    yield
    if plan.request.body and plan.fault != Fault.CLIENT_QUITS_UPLOADING:
        exchange.finish(plan.request.trailers)
    yield
    if plan.fault in (Fault.CLIENT_QUITS_UPLOADING, Fault.CLIENT_QUITS_WAITING):
        quit_exchange(exchange)
        return

    if exchange.read_head().status == 502 and plan.fault in BACKEND_FAULTS:
        assert exchange.read_response().cause == "upstream_reset"
        return
    head = exchange.read_head()
    assert [interim.status for interim in exchange.interim] == ([103] if plan.hints else [])
    assert (head.status, drawn(head.headers.fields)) == (plan.status, drawn(plan.response.headers))
    received = 0
    while piece := exchange.read_some():
        assert piece == plan.response.body[received:received + len(piece)], f"altered after {received}"
        received += len(piece)
        if plan.fault == Fault.CLIENT_QUITS_DOWNLOADING and received >= plan.response.cut:
            quit_exchange(exchange)
            return
        yield
    assert plan.fault not in BACKEND_FAULTS, "an abandoned response looks complete"
    assert (received, head.trailers.fields) == (len(plan.response.body), plan.response.trailers)


def judged_steps(client, plan, rng):
    try:
        yield from client_steps(client, plan, rng)
    except Truncated as error:
        assert plan.fault == Fault.BACKEND_QUITS_ANSWERING, f"{plan}: {error}"
    except Exception as error:
        raise AssertionError(f"{plan}: {error!r}") from error


def run_client(gateway, protocol, plans, rng):
    client = gateway.connect(protocol)
    multiplexed = isinstance(client, Http2Client)
    waiting, running = list(plans), []
    while waiting or running:
        while waiting and len(running) < (STREAMS_AT_ONCE if multiplexed else 1):
            plan = waiting.pop()
            running.append((plan, judged_steps(client, plan, rng)))
        maybe_pause(rng)
        plan, steps = turn = rng.choice(running)
        if next(steps, "over") == "over":
            running.remove(turn)
            if plan.fault != Fault.NONE and not multiplexed:
                client.close()
                client = gateway.connect(protocol)
    client.close()


def test_random_exchanges_arrive_intact_or_visibly_fail_and_leave_nothing_behind(
        gateway, authority, new_stream_backend):
    backends = Backends()
    config = f'[gateway]\nworkers = {WORKERS}\n[log]\nlevel = "debug"\n'
    services = []
    for protocol in ("http1", "http2"):
        for secure in (False, True):
            name = f"{protocol}-{'tls' if secure else 'plain'}"
            stream_backend = new_stream_backend(
                protocol, server_context(authority.localhost) if secure else None, handler=backends.serve)
            services.append(name)
            config += (f'[services.{name}]\nservers = ["{stream_backend.address}"]\n'
                       'pool.idle_timeout = "300ms"\n'
                       f"{stream_backend.settings(authority.root if secure else None)}"
                       f'[routes.{name}]\npath = "/{name}/**"\nservice = "{name}"\nbreaker = false\n')
    gateway.start(config)
    # Counted first, since the signal behind `buffers_and_exchanges` also reopens the logs.
    # A file that is open for a moment may be among them.
    descriptors = descriptor_count(gateway.process.pid)
    assert gateway.buffers_and_exchanges(WORKERS) == [(0, 0)] * WORKERS

    def start_client(protocol, number):
        rng = random.Random(f"{SEED} {protocol} {number}")
        plans = [draw_plan(rng, f"/{service}/from-{protocol}/{number}/{index}")
                 for service in services for index in range(EXCHANGES_PER_PAIRING)]
        rng.shuffle(plans)
        backends.plans.update((plan.target, plan) for plan in plans)
        return in_background(lambda: run_client(gateway, protocol, plans, rng))

    runs = [start_client(protocol, number)
            for protocol in CLIENTS for number in range(CONNECTIONS_PER_CLIENT)]
    failures = [error for run in runs if (error := run.exception(10 * TIMEOUT))]
    reports = ["".join(traceback.format_exception(error)) for error in failures] + backends.complaints
    assert not reports, "\n".join(reports)

    wait_until(lambda: gateway.buffers_and_exchanges(WORKERS) == [(0, 0)] * WORKERS,
               "every buffer and exchange to go")
    wait_until(lambda: descriptor_count(gateway.process.pid) <= descriptors, "every connection to close")
    assert backends.complaints == []
