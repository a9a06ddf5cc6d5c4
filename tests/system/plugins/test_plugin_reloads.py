"""When instances carry on over a reload, and how new code takes over."""

import pytest

from support.configs import HELLO, proxy_to
from support.puppet import (FILTERED, HANDLED, POOL_FULL, TWO_WORKERS, ask, library, on_each_worker, plugin,
                            puppet, script, write_edition)
from support.resources import descriptor_count, thread_count
from support.waiting import wait_until

MOST_COPIES = 1000


@pytest.fixture
def file(gateway):
    path = gateway.folder / "libpuppet.so"
    write_edition(path, 1)
    return path


def alive(gateway):
    return len(gateway.events.matching("created puppet")) - len(gateway.events.matching("destroyed puppet"))


def test_instances_are_made_and_destroyed_on_the_control_thread(gateway):
    gateway.start(puppet() + TWO_WORKERS + HANDLED)
    gateway.reload(TWO_WORKERS)
    gateway.events.wait_for("destroyed puppet", count=2)
    events = gateway.events.matching("created puppet") + gateway.events.matching("destroyed puppet")
    assert [event.thread for event in events] == ["control"] * 4


def test_there_are_no_more_instances_than_workers(gateway, control):
    gateway.start(puppet("instances = 9") + TWO_WORKERS + HANDLED)
    assert control.plugin()["instances"] == alive(gateway) == 2


def test_instances_share_the_plugins_globals_and_counters(gateway, control):
    gateway.start(puppet() + TWO_WORKERS + HANDLED)
    assert [ask(client, "count; count_globally") for client in on_each_worker(gateway)] == ["1|1", "1|2"]
    control.wait_until_all_ended(2)
    assert "requests" in control.must("status", "apps")


def test_instances_carry_on_if_nothing_of_theirs_has_changed(gateway, file):
    gateway.start(puppet(file=file) + HANDLED)
    assert ask(gateway, "count") == "1"
    write_edition(file, 1)
    gateway.reload(HELLO + puppet('except_paths = ["/x"]', file=file, timeout="2m") + HANDLED)
    assert ask(gateway, "count") == "2"
    assert len(gateway.events.matching("created puppet")) == 1


@pytest.mark.parametrize("change", ["code", "config", "number", "file read"])
def test_a_change_makes_new_instances_and_counters_last(gateway, control, file, change):
    def config(instances=2, note="old"):
        return TWO_WORKERS + HANDLED + puppet(f"instances = {instances}", file=file, note=note, key="key.txt",
                                              create="text note; file key")

    key = gateway.folder / "key.txt"
    key.write_text("old")
    gateway.start(config())
    clients = on_each_worker(gateway)
    assert [ask(client, "count") for client in clients] == ["1", "1"]

    write_edition(file, 2 if change == "code" else 1)
    key.write_text("new" if change == "file read" else "old")
    gateway.reload(config(1 if change == "number" else 2, "new" if change == "config" else "old"))
    expected = {"code": "2|old|old", "config": "1|new|old", "number": "1|old|old", "file read": "1|old|new"}
    assert ask(clients[0], "count; edition; created") == "1|" + expected[change]
    gateway.events.wait_for("destroyed puppet", count=2)
    control.wait_until_all_ended(3)


def test_overwriting_the_file_changes_nothing_until_a_reload(gateway, file):
    gateway.start(puppet(file=file) + HANDLED)
    file.write_bytes(b"being rebuilt")
    assert ask(gateway, "edition; offload - say fine") == "1|fine"
    assert not gateway.try_reload()
    assert ask(gateway, "edition") == "1"


@pytest.mark.parametrize("instances", [1, 2])
def test_requests_in_progress_finish_on_the_old_code(gateway, backend, latch, file, protocol, instances):
    gateway.start(puppet(f"instances = {instances}", file=file, response="edition; set_header x-edition @",
                         end="edition; log ended @") + TWO_WORKERS + proxy_to(backend, route=FILTERED))
    steps = script("park latch; edition; set_header x-edition @")
    exchanges = [client.begin("GET", "/", steps) for client in on_each_worker(gateway, protocol)]
    latch.wait_for(2)
    write_edition(file, 2)
    gateway.reload()
    assert gateway.get("/").headers["x-edition"] == "2"
    assert not gateway.events.matching("destroyed puppet")

    latch.open()
    for exchange in exchanges:
        response = exchange.read_response()
        assert response.headers["x-edition"] == backend.last_request.headers["x-edition"] == "1"
        gateway.events.wait_for("ended 1", response.trace_id)
    gateway.events.wait_for("destroyed puppet", count=instances)


def test_a_parked_hook_can_use_a_service_and_a_pool_that_a_reload_removed(gateway, backend, latch):
    gateway.start(puppet() + "[thread_pools.old]\n" + proxy_to(backend, route=FILTERED))
    steps = script("park latch; fetch app /; offload old say pooled; respond 200 @")
    exchange = gateway.http1().begin("GET", "/", steps)
    latch.wait_for()
    gateway.reload(HELLO)
    latch.open()
    assert exchange.read_response().text == "200 backend|pooled"


def test_a_reload_resizes_a_busy_pool(gateway, latch):
    def config(threads):
        return puppet() + HANDLED + f"[thread_pools.default]\nthreads = {threads}\nqueue = 0\n"

    gateway.start(config(1))
    exchange = gateway.http1().begin("GET", "/", script("offload - block latch; respond 200"))
    latch.wait_for()
    gateway.reload()
    assert gateway.get("/", script("offload - say")).failure == POOL_FULL
    gateway.reload(config(2))
    assert ask(gateway, "offload - say room") == "room"
    latch.open()
    assert exchange.read_response().status == 200


def test_a_refused_reload_destroys_the_instances_that_it_made(gateway):
    gateway.start(puppet() + HANDLED)
    assert not gateway.try_reload(puppet(end="say changed") + HANDLED + plugin("other", "no_symbol"))
    wait_until(lambda: alive(gateway) == 1, "only the serving instance to be left")
    assert ask(gateway, "count") == "1"


def test_many_reloads_level_off_in_threads_and_descriptors(gateway, backend, file):
    def reload_and_use(number):
        write_edition(file, 1 + number % 2)
        gateway.reload(TWO_WORKERS + f"[thread_pools.p{number}]\n" + proxy_to(backend, route=FILTERED)
                       + puppet(file=file, request=f"offload p{number} say; fetch - {backend.url}/"))
        assert [client.get("/").text for client in clients] == ["backend"] * 2

    gateway.start(TWO_WORKERS)
    clients, pid = on_each_worker(gateway), gateway.process.pid
    for number in range(4):
        reload_and_use(number)
    threads, descriptors = thread_count(pid), descriptor_count(pid)
    for number in range(4, 34):
        reload_and_use(number)
    wait_until(lambda: thread_count(pid) <= threads + 2, "the thread count to settle")
    wait_until(lambda: descriptor_count(pid) <= descriptors + 4, "the descriptor count to settle")
    wait_until(lambda: alive(gateway) == 2, "the old instances to be destroyed")


def test_after_1000_copies_a_restart_is_needed(gateway):
    def copies(numbers):
        for number in numbers:
            (gateway.folder / f"lib{number}.so").write_bytes(code + b"%d" % number)
        return HELLO + "".join(plugin(f"p{number}", gateway.folder / f"lib{number}.so") for number in numbers)

    code = library("abi_1_c").read_bytes()
    gateway.start(copies(range(MOST_COPIES)))
    gateway.reload()
    assert not gateway.try_reload(copies([MOST_COPIES]))
    assert gateway.events.matching("restart")
    assert gateway.get("/hello").text == "hello"


def test_an_open_stream_keeps_only_its_own_route(gateway, stream_backend):
    streaming = stream_backend.config()
    gateway.start(streaming + puppet() + '[routes.other]\npath = "/other"\nhandler = "puppet"\n')
    exchange = gateway.http1().begin("GET", "/")
    call = stream_backend.next_call()
    call.send_head()
    gateway.reload(streaming)
    gateway.events.wait_for("destroyed puppet")
    call.send(b"still there")
    call.finish()
    assert exchange.read_response().text == "still there"
