"""Measures the resident memory that a proxy needs for many connections on which nothing moves."""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from ..bench import Bench
from ..bulk_backend import bulk_backend
from ..errors import BenchmarkError
from ..findings import Finding
from ..proxies import Proxy
from ..report import print_table
from ..testbed import RunningProxy, Testbed
from ..tls_client import CLIENT_ERRORS, TlsClient, context_for
from ..workloads import RESPONSE_BYTES, HeldWorkload, IdleWorkload, Protocol, StalledWorkload

SETTLE_SECONDS = 1
STALL_SECONDS = 3
# More than the kernel's buffers hold, so that only a download which is still alive can supply it.
RESUMED_BYTES = 16 << 20


def measure_all(workloads: Sequence[HeldWorkload], bench: Bench) -> list[Finding]:
    rows = [["proxy", *(f"{workload.name}, {workload.unit}" for workload in workloads)]]
    for proxy in bench.proxies:
        if proxy.holds_connections:
            rows.append([proxy.name, *(f"{_measure(bench.testbed, each, proxy):.1f}" for each in workloads)])
    if len(rows) > 1:
        print_table("Resident memory for connections that are held", rows)
    else:
        print("held: none of these proxies takes part", file=sys.stderr)
    return []


def _measure(testbed: Testbed, workload: HeldWorkload, proxy: Proxy) -> float:
    """Gives the figure in the workload's unit."""
    # The proxy inherits the limit, and needs room for a backend connection beside each client's.
    allow_descriptors(2 * workload.connections + 500)
    if isinstance(workload, IdleWorkload):
        figure = _bytes_per_idle_connection(testbed, workload, proxy) / (1 << 10)
    else:
        figure = _bytes_for_stalled_downloads(testbed, workload, proxy) / (1 << 20)
    print(f"{workload.name}: {proxy.name} {figure:.1f} {workload.unit}", file=sys.stderr)
    return figure


def _bytes_per_idle_connection(testbed: Testbed, workload: IdleWorkload, proxy: Proxy) -> float:
    with (
        testbed.backend() as backend_port,
        testbed.proxy(proxy, backend_port) as running,
        _clients(testbed, workload, running, workload.protocol) as connect,
    ):
        # More than are counted, so that paging in code and filling the free lists is not taken for growth.
        for _ in range(workload.streams):
            _use(connect(), workload)
        time.sleep(SETTLE_SECONDS)
        before = running.daemon.resident_bytes()
        held = [_use(connect(), workload) for _ in range(workload.connections)]
        time.sleep(SETTLE_SECONDS)
        growth = running.daemon.resident_bytes() - before
        # A proxy that had closed some would look cheap.
        for client in held:
            client.get("/", RESPONSE_BYTES)
    return max(0, growth) / workload.connections


def _use(client: TlsClient, workload: IdleWorkload) -> TlsClient:
    client.get("/", RESPONSE_BYTES)
    if workload.streams > 1:
        client.get_at_once("/", workload.streams)
    return client


def _bytes_for_stalled_downloads(testbed: Testbed, workload: StalledWorkload, proxy: Proxy) -> int:
    with bulk_backend() as backend_port, testbed.proxy(proxy, backend_port) as running, ExitStack() as stack:
        openers = [stack.enter_context(_clients(testbed, workload, running, each))
                   for each in workload.protocols]
        for connect in openers:
            connect().get(f"/{RESPONSE_BYTES}", RESPONSE_BYTES)
        running.daemon.forget_peak()
        before = running.daemon.resident_bytes()
        held = []
        for number in range(workload.connections):
            held.append(openers[number % len(openers)]())
            held[-1].get(f"/{workload.body_bytes}", 1)
        time.sleep(STALL_SECONDS)
        growth = running.daemon.peak_resident_bytes() - before
        for client in held:
            client.discard(RESUMED_BYTES)
            client.close()
    return max(0, growth)


@contextmanager
def _clients(
    testbed: Testbed, workload: HeldWorkload, proxy: RunningProxy, protocol: Protocol
) -> Iterator[Callable[[], TlsClient]]:
    """Gives a function that connects. The end of the block closes what it opened."""
    context = context_for(protocol, testbed.certificate)
    with ExitStack() as opened:
        def connect() -> TlsClient:
            client = opened.enter_context(closing(TlsClient(context, proxy.tls_port)))
            if client.http2 != protocol.http2:
                raise proxy.daemon.failure(f"{workload.name}: {protocol.title} was not negotiated")
            return client

        try:
            yield connect
        except CLIENT_ERRORS as error:
            raise proxy.daemon.failure(f"{workload.name}: {error!r}") from None


def allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise BenchmarkError(f"{count} open files are needed, and the hard limit is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))
