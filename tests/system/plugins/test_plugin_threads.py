"""Where plugins cross threads: instances on another worker, pools, foreign threads and the watchdog."""

import re

import pytest

from support.clients.held_requests import enqueue
from support.clients.load import steady_load
from support.configs import HELLO, proxy_to, responder
from support.programs import h2load_successes
from support.puppet import (CANCELLED, FILTERED, HANDLED, POOL_FULL, TWO_WORKERS, ask, on_each_worker, puppet,
                            script, write_edition)
from support.resources import thread_count
from support.servers.backend import echo
from support.waiting import let_time_pass, wait_until

SINGLE = "instances = 1"
PLACEMENTS = {"on each worker": puppet() + TWO_WORKERS, "on one of two workers": puppet(SINGLE) + TWO_WORKERS}
in_both_placements = pytest.mark.parametrize("place", PLACEMENTS.values(), ids=PLACEMENTS)


def pool(threads, queue, *keys, name="small"):
    return "\n".join([f"[thread_pools.{name}]", f"threads = {threads}", f"queue = {queue}", *keys, ""])


def trace_and_span(event):
    return re.search(r"\[[^,\]]*,([0-9a-f]*),([0-9a-f]*)\]", event.line).groups()


def test_by_default_each_worker_has_an_instance_of_its_own(gateway):
    gateway.start(puppet() + TWO_WORKERS + HANDLED)
    homes = [{ask(client, "instance; thread") for _ in range(3)} for client in on_each_worker(gateway)]
    assert [len(home) for home in homes] == [1, 1]
    instances, threads = zip(*(home.pop().split("|") for home in homes))
    assert sorted(instances) == ["0", "1"] and len(set(threads)) == 2


@pytest.mark.parametrize("file", ["parking", "quick"])
def test_fewer_instances_are_called_in_turn_each_on_its_own_thread(gateway, file):
    gateway.start(puppet("instances = 2", file=file) + "[gateway]\nworkers = 3\n" + HANDLED)
    for client in [gateway.http1() for _ in range(3)]:
        homes = [ask(client, "instance; thread") for _ in range(6)]
        assert homes == homes[:2] * 3 and sorted(home[0] for home in homes[:2]) == ["0", "1"]


@in_both_placements
def test_a_hook_resumes_on_its_worker_and_later_hooks_follow_it_there(gateway, backend, place):
    gateway.start(place + proxy_to(backend, route=FILTERED))
    steps = "log here; sleep 1; log here; fetch app /; log here; offload - say; log here; body 9; log here"
    for client in on_each_worker(gateway):
        trace_id = client.request("POST", "/", script(steps, response=steps, end="log here"), b"x").trace_id
        gateway.events.wait_for("here", trace_id, count=11)
        (thread,) = {event.thread for event in gateway.events.matching("here", trace_id)}
        assert thread.startswith("worker-")


@pytest.mark.parametrize("file, steps", [("quick", "count"), ("parking", "count; sleep 0; offload - say")],
                         ids=["never parking", "parking"])
@pytest.mark.parametrize("instances", [1, 2])
def test_an_unlocked_counter_is_exact_under_load(gateway, control, instances, file, steps):
    requests = 1000
    gateway.start(puppet(f"instances = {instances}", file=file, request=steps, response="count") + TWO_WORKERS
                  + responder("all", 'path = "/**"', FILTERED))
    clients = on_each_worker(gateway)
    for options in (["--h1"], ["--max-concurrent-streams", "8"]):
        assert h2load_successes(gateway.http_url, requests, "--clients", "4", *options) == requests
    control.wait_until_all_ended(2 * requests)
    counts = dict(ask(client, "instance; count").split("|") for client in clients)
    assert len(counts) == instances
    assert sum(map(int, counts.values())) == 4 * requests + len(clients)


def test_bodies_reach_an_instance_on_another_worker_and_come_back(gateway, control, backend, protocol):
    backend.behaviour = echo
    gateway.start(puppet(SINGLE, request="body 999999; say in; set_body @",
                         response="body 999999; say out; set_body @")
                  + TWO_WORKERS + proxy_to(backend, route=FILTERED))
    bodies = [letter * 200_000 for letter in (b"a", b"b")]
    clients = on_each_worker(gateway, protocol)
    exchanges = [client.begin("POST", "/", body=body) for client, body in zip(clients, bodies)]
    assert [exchange.read_response().body for exchange in exchanges] == [body + b"|in|out" for body in bodies]
    control.wait_until_all_ended(2)


@pytest.mark.parametrize("hook", ["request", "response"])
@pytest.mark.parametrize("step", ["sleep 60000", "fetch app /", "fetch_all 3 app /", "offload - block latch",
                                  "body 99"], ids=lambda step: step.split()[0])
@in_both_placements
def test_a_client_that_leaves_cancels_the_call_and_every_later_one(gateway, control, new_stream_backend,
                                                                   latch,
                                                                   protocol, place, step, hook):
    stream_backend = new_stream_backend("http1", handler=lambda call: call.request.method == "POST"
                                        and call.send_head())
    gateway.start(place + stream_backend.config(route=FILTERED))
    steps = script(**{hook: f"remember mine; log parking; try {step}; try sleep 0; path; log woke @"},
                   end="recall; cause; log ended @")
    exchanges = [client.begin_upload("POST", "/p", steps) for client in on_each_worker(gateway, protocol)]
    gateway.events.wait_for("parking", count=2)
    for exchange in exchanges:
        exchange.cancel()

    gateway.events.wait_for(f"woke {CANCELLED}|{CANCELLED}|/p", count=2)
    gateway.events.wait_for("ended mine|client_closed", count=2)
    control.wait_until_all_ended(2)
    assert all(call.is_cancelled() for call in stream_backend.calls.copy() if call.request.method == "GET")


@in_both_placements
def test_clients_that_leave_at_any_moment_leave_nothing_behind(gateway, control, backend, place):
    gateway.start(place + proxy_to(backend, route=FILTERED))
    steps = ["sleep 1", "offload - say", "fetch app /", "body 9", "say nothing"]
    clients = on_each_worker(gateway, "h2c")
    for number in range(100):
        client, step = clients[number % 2], steps[number % 5]
        exchange = client.begin("POST", "/", script(step, response=step, end="sleep 1"), b"x")
        for _ in range(number % 7):
            client.ping()
        if not exchange.ended:
            exchange.cancel()
    for client in clients:
        client.get("/")
    control.wait_until_all_ended(control.counters()["requests"])


def test_four_blocked_offloads_overlap_while_the_only_worker_serves_others(gateway, latch, protocol):
    gateway.start(puppet(request="offload - block latch; respond 200 done") + HANDLED + HELLO)
    exchanges = [gateway.connect(protocol).begin("GET", "/") for _ in range(4)]
    latch.wait_for(4)
    assert len({event.thread for event in latch.arrivals}) == 4
    assert gateway.connect(protocol).get("/hello").text == "hello"
    latch.open()
    assert [exchange.read_response().text for exchange in exchanges] == ["done"] * 4


def test_offloaded_work_gives_back_its_result_or_its_exception(gateway):
    gateway.start(puppet() + HANDLED)
    assert ask(gateway, "offload - say result; try offload default fail 5") == "result|error 5"
    assert ask(gateway, "try offload unknown say") == "error 2"


def test_a_full_pool_refuses_or_falls_back_and_spares_other_pools(gateway, latch):
    gateway.start(puppet() + HANDLED + pool(2, 1) + responder("spare")
                  + '[routes.falls]\npath = "/falls"\nhandler = "puppet"\nfallback = "spare"\n')
    blocks = script("offload small block latch; respond 200 done")
    exchanges = [enqueue(gateway, "/", headers=blocks) for _ in range(3)]
    latch.wait_for(2)
    assert gateway.get("/", script("offload_cargo small say")).failure == POOL_FULL
    gateway.events.wait_for("cargo released")
    assert gateway.get("/falls", blocks).text == "spare"
    assert ask(gateway, "offload - say free") == "free"
    assert len(latch.arrivals) == 2

    latch.open()
    assert [exchange.read_response().text for exchange in exchanges] == ["done"] * 3
    assert ask(gateway, "offload small say again") == "again"


def test_work_that_has_begun_outlives_its_request_and_queued_work_is_dropped(gateway, control, latch):
    gateway.start(puppet() + HANDLED + pool(1, 1))
    running = enqueue(gateway, "/", headers=script("offload_cargo small block latch"))
    trace_id = latch.wait_for().trace_id
    queued = enqueue(gateway, "/", headers=script("offload_cargo small log never"))
    for exchange in (running, queued):
        exchange.cancel()
    control.wait_until_all_ended(2)

    latch.open()
    gateway.events.wait_for("passed latch", trace_id)
    gateway.events.wait_for("cargo released", count=2)
    assert ask(gateway, "offload small say next") == "next"
    assert len(gateway.events.matching("cargo released")) == 2 and not gateway.events.matching("never")


def test_threads_start_when_needed_and_retire_when_idle(gateway, latch):
    gateway.start(puppet() + HANDLED + pool(50, 0, 'idle_timeout = "50ms"'))
    ask(gateway, "say warm")
    pid = gateway.process.pid
    before = thread_count(pid)
    assert before < 50
    blocks = script("offload small block latch; respond 200")
    exchanges = [gateway.http1().begin("GET", "/", blocks) for _ in range(6)]
    latch.wait_for(6)
    assert thread_count(pid) >= before + 6
    latch.open()
    assert [exchange.read_response().status for exchange in exchanges] == [200] * 6
    wait_until(lambda: thread_count(pid) <= before, "the pool's threads to retire")
    assert ask(gateway, "offload small say again") == "again"


@in_both_placements
def test_log_lines_have_the_trace_on_every_thread_and_only_their_own(gateway, place):
    gateway.start(place + HANDLED + pool(1, 9))
    steps = script("log first; offload small log pooled; log resumed; foreign; offload small foreign;"
                   "respond 200", end="log ended")
    for turn, client in enumerate(on_each_worker(gateway) * 2, 1):
        record = gateway.access.record_of(client.get("/", steps))
        for line, count in (("first", turn), ("pooled", turn), ("resumed", turn), ("ended", turn),
                            ("foreign inside", 2 * turn - 1), ("foreign inside", 2 * turn)):
            event = gateway.events.wait_for(line, count=count)
            assert trace_and_span(event) == (record["trace_id"], record["span_id"]), event
    (thread,) = {event.thread for event in gateway.events.matching("pooled")}
    assert "small" in thread
    outside = gateway.events.matching("foreign before") + gateway.events.matching("foreign after")
    assert [event.trace_id for event in outside] == [""] * 16


def test_interleaved_hooks_keep_their_own_traces(gateway, latch):
    gateway.start(puppet(request="trace_id; park latch; log mine @; respond 200") + HANDLED)
    client = gateway.h2c()
    exchanges = [client.begin("GET", "/") for _ in range(5)]
    latch.wait_for(5)
    latch.open()
    for exchange in exchanges:
        trace_id = exchange.read_response().trace_id
        assert gateway.events.wait_for(f"mine {trace_id}").trace_id == trace_id


@pytest.mark.parametrize("file, hook, first", [
    ("quick", "request", "say"), ("parking", "request", "sleep 1"), ("parking", "response", "say"),
    ("parking", "end", "say")])
def test_the_watchdog_names_a_hook_while_it_holds_its_worker(gateway, control, latch, file, hook, first):
    gateway.start(puppet(name="hog", file=file) + responder("sluggish", 'path = "/"', 'filters = ["hog"]'))
    exchange = gateway.http1().begin("GET", "/", script(name="hog", **{hook: f"{first}; block latch"}))
    trace_id = latch.wait_for().trace_id
    gateway.events.wait_for("hog", f"on_{hook}", "sluggish", trace_id)
    reports, stalls = gateway.events.matching("sluggish", trace_id), control.plugin("hog")["stalls"]
    assert stalls >= 1
    let_time_pass(0.25)
    assert gateway.events.matching("sluggish", trace_id) == reports
    assert control.plugin("hog")["stalls"] == stalls
    latch.open()
    assert exchange.read_response().text == "sluggish"


def test_a_parked_hook_is_not_a_stall(gateway, control, latch):
    gateway.start(puppet(request="offload - block latch; respond 200") + HANDLED)
    exchange = gateway.http1().begin("GET", "/")
    latch.wait_for()
    let_time_pass(0.15)
    # A busy machine may have held the hook up on its way there.
    stalls = control.plugin()["stalls"]
    let_time_pass(0.3)
    assert control.plugin()["stalls"] == stalls
    latch.open()
    assert exchange.read_response().status == 200


def test_an_instance_is_destroyed_only_after_its_offloaded_work(gateway, latch):
    gateway.start(puppet(request="offload - block latch") + HANDLED)
    exchange = gateway.http1().begin("GET", "/")
    latch.wait_for()
    exchange.cancel()
    gateway.access.wait_for(cause="client_closed")
    gateway.reload(HELLO)
    assert gateway.get("/hello").text == "hello"
    assert not gateway.events.matching("destroyed puppet")
    latch.open()
    assert gateway.events.wait_for("destroyed puppet").thread == "control"


def test_reloads_that_change_the_code_and_the_instances_fail_no_request(gateway):
    file = gateway.folder / "libpuppet.so"

    def config(edition):
        write_edition(file, edition)
        return TWO_WORKERS + HANDLED + pool(edition + 1, 100) + puppet(
            f"instances = {1 + edition % 2}", file=file, end="sleep 1",
            request="count; sleep 1; offload small say; edition; respond 200 @")

    gateway.start(config(1))
    with steady_load(gateway, "/", "/") as bodies:
        for edition in range(2, 8):
            gateway.reload(config(edition))
            wait_until(lambda: bodies[-1].endswith(f"|{edition}"), f"edition {edition} to answer")
    gateway.drop_clients()
    wait_until(lambda: len(gateway.events.matching("created puppet"))
               == len(gateway.events.matching("destroyed puppet")) + 2, "the old instances to be destroyed")


def test_a_stalled_worker_holds_up_no_other(gateway, latch):
    gateway.start(puppet() + TWO_WORKERS + HANDLED)
    stalled, free = on_each_worker(gateway)
    exchange = stalled.begin("GET", "/", script("block latch; respond 200"))
    latch.wait_for()
    assert ask(free, "say free") == "free"
    latch.open()
    assert exchange.read_response().status == 200
