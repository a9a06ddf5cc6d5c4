"""Where watching and steering cross threads: scrapes, overrides, spans and reloads, all under load."""

import itertools

from support.admin_listener import API, events_of, next_command
from support.clients.load import ReconnectingClient, repeating
from support.configs import HELLO, proxy_to, responder
from support.discovery import TO_BILLING, start_serving
from support.programs import h2load_successes
from support.puppet import HANDLED, TWO_WORKERS, ask, on_each_worker, puppet, script
from support.servers.backend import answer
from support.servers.mock_eureka import instance
from support.waiting import Stopwatch, wait_until

REQUESTS = 400


def watching(admin):
    """A job that reads every page, and fails if a counter goes back."""
    counts = {}

    def read_all():
        for name in API:
            admin.api(name)
        metrics = admin.metrics()
        for each in metrics.samples:
            key = each.name, str(each.labels)
            if metrics.types[each.family] != "gauge":
                assert each.value >= counts.get(key, 0), each
                counts[key] = each.value
            assert 0 <= each.value < 2**53, each
        for each in metrics.matching("request_duration_seconds_count"):
            assert metrics.value("request_duration_seconds_bucket", le="+Inf", **each.labels) == each.value

    return read_all


def callers(gateway, target="/"):
    return [ReconnectingClient(gateway, protocol, target) for protocol in ("http1", "h2c")]


def test_counts_and_spans_are_exact_under_load_scrapes_and_reloads(gateway, admin, collector, new_backend):
    sick = new_backend("sick", answer(503))
    gateway.start(proxy_to(sick, route='breaker = false\nfallback = "spare"') + responder("spare") + HELLO
                  + collector.table() + admin.table + TWO_WORKERS)
    events = events_of(admin.open_stream())
    with repeating(watching(admin), gateway.reload, pause=0.02):
        for target, options in itertools.product(("/", "/hello"), (["--h1"], ["-m", "4"])):
            url = gateway.http_url + target
            assert h2load_successes(url, REQUESTS, "--clients", "4", *options) == REQUESTS
    next_command(events, name="all")

    each = 2 * REQUESTS
    metrics = admin.wait_for(2 * each, "requests_total")
    assert metrics.by("route", "request_duration_seconds_count") == {"all": each, "hello": each}
    assert metrics.total("fallbacks_total") == metrics.total("failures_total") == each
    assert metrics.total("response_bytes_total") == 2 * each * len("hello")
    admin.wait_for(0, "requests_in_flight")
    assert admin.wait_for(3 * each, "spans_exported_total").value("spans_dropped_total") == 0
    assert len({span["id"] for span in collector.spans()}) == 3 * each


def test_overrides_come_and_go_under_load(gateway, control, admin, new_backend):
    pair = new_backend("first"), new_backend("second")
    gateway.start(proxy_to(*pair, route='fallback = "spare"') + responder("spare") + admin.table
                  + TWO_WORKERS)
    with repeating(*callers(gateway), watching(admin), pause=0.005) as wait_for_a_round:
        for backend in pair * 2:
            control.must("drain", "app", backend.address)
            seen = len(backend.requests)
            for command in ("breaker all open", "log-level debug --route all", "reload", "breaker all closed",
                            "log-level debug --for 20ms", "breaker all auto", "log-level auto --route all"):
                control.must(*command.split())
            wait_for_a_round()
            assert len(backend.requests) == seen
            control.must("undrain", "app", backend.address)


def test_servers_and_routes_come_and_go_while_they_are_watched(gateway, admin, eureka, new_backend, refusing):
    stays, leaves = instance(new_backend("stays").port), instance(new_backend("leaves").port)
    eureka.publish({"BILLING": [stays]})
    config = eureka.table("grace = false", refresh="10ms") + admin.table + TWO_WORKERS
    start_serving(gateway, config + TO_BILLING)

    def read_all():
        admin.api("services"), admin.api("routes"), admin.metrics()

    with repeating(*callers(gateway), read_all):
        for number in range(10):
            eureka.publish({"BILLING": [stays, instance(refusing) if number % 2 else leaves]})
            eureka.wait_for_polls(2)
            gateway.reload(config + TO_BILLING.replace("routes.all", f"routes.r{number}"))


def test_the_admin_listener_and_the_export_come_and_go_under_load(gateway, admin, collector, backend):
    config = proxy_to(backend) + TWO_WORKERS
    gateway.start(config)
    with repeating(*callers(gateway)) as wait_for_a_round:
        for _ in range(5):
            gateway.reload(config + admin.table + collector.table())
            admin.open_stream().read_head()
            wait_for_a_round()
            watching(admin)()
            admin.connect().begin("GET", "/metrics")
            gateway.reload(config)


def test_an_upgrade_reads_what_busy_workers_write(gateway, control, installation, admin, collector, backend):
    gateway.start(proxy_to(backend) + collector.table() + admin.table + TWO_WORKERS)
    control.must("breaker", "all", "closed")
    jobs = [*callers(gateway), ReconnectingClient(gateway, "https1", keeps=False)]
    with repeating(*jobs, admin.metrics) as wait_for_a_round:
        installation.upgrade()
        assert gateway.wait_for_exit() == 0
        wait_for_a_round()
    collector.wait_for_spans(sum(job.count for job in jobs), kind="SERVER")


def test_a_stuck_worker_fails_healthz_and_stops_no_page_or_command(gateway, control, admin, latch):
    gateway.start(puppet() + HANDLED + admin.table + TWO_WORKERS)
    stuck, free = on_each_worker(gateway)
    stopwatch = Stopwatch()
    exchange = stuck.begin("GET", "/", script("block latch; respond 200"))
    latch.wait_for()
    watching(admin)()
    control.must("status", "services")
    wait_until(lambda: admin.get("/healthz").status == 503, "/healthz to fail")
    assert stopwatch.seconds > 4.5 and ask(free, "say free") == "free"
    metrics = admin.metrics()
    assert max(metrics.by("worker", "worker_lag_seconds").values()) > 4
    assert metrics.value("plugin_stalls_total", plugin="puppet") >= 1

    latch.open()
    assert exchange.read_response().status == 200
    wait_until(lambda: admin.get("/healthz").status == 200, "/healthz to recover")
