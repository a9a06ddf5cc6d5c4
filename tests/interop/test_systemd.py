"""The daemon's side of systemd's protocols. scripts/test-systemd tries them against systemd itself."""

import contextlib
import re
import signal
import threading
import time
import uuid
from pathlib import Path

import pytest

from interop.harness.service_manager import WATCHED, NotifySocket, Service, listening_sockets
from support.configs import HELLO, responder
from support.discovery import TO_BILLING
from support.programs import curl
from support.puppet import HANDLED, TWO_WORKERS, on_each_worker, puppet, script
from support.servers.mock_eureka import eureka_table, instance
from support.waiting import TIMEOUT, Stopwatch, let_time_pass, wait_until

CHANGED = responder("changed", 'path = "/hello/**"')
BROKEN = HELLO + "mistake = true\n"
WATCHDOG_SECONDS = 0.4
WATCHDOG = {"WATCHDOG_USEC": str(int(WATCHDOG_SECONDS * 1e6))}
WAIT_FOR_LISTS = 3


@pytest.fixture
def notify(request, tmp_path_factory):
    is_abstract = getattr(request, "param", "") == "abstract"
    address = f"@gatehouse-{uuid.uuid4()}" if is_abstract else str(tmp_path_factory.mktemp("notify") / "s")
    with contextlib.closing(NotifySocket(address)) as created:
        yield created


@pytest.fixture
def gateway(tmp_path, authority, notify):
    with contextlib.closing(Service(tmp_path, authority, notify)) as created:
        yield created
    print(created.stderr.text()[-4000:])
    print(*(notice for notice in notify.all() if "WATCHDOG" not in notice.fields), sep="\n")


@pytest.mark.parametrize("notify", ["path", "abstract"], indirect=True)
def test_it_reports_ready_with_a_status_and_then_stopping(gateway, notify):
    gateway.start_unit(HELLO)
    assert gateway.get("/hello").text == "hello"
    ready = notify.wait_for("READY", sender=gateway.process.pid)
    assert ready.fields["READY"] == "1" and ready.fields["STATUS"]
    gateway.stop()
    assert notify.states() == ["READY", "STOPPING"]
    assert not notify.having("WATCHDOG")


def test_it_is_ready_only_once_it_has_its_servers(gateway, notify, eureka, backend, new_backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    asked, may_answer = threading.Event(), threading.Event()

    def answer_late(peer, request):
        asked.set()
        may_answer.wait(TIMEOUT)
        eureka.serve(peer, request)

    since_launch = Stopwatch()
    gateway.launch_through(WATCHED, eureka_table(new_backend("slow", answer_late).url + "/eureka/")
                           + TO_BILLING)
    assert asked.wait(TIMEOUT)
    let_time_pass(0.3)
    was_ready = notify.having("READY")
    may_answer.set()
    notify.wait_for("READY")
    # On a machine that is slow enough, the daemon rightly gives up waiting.
    if since_launch.seconds < WAIT_FOR_LISTS:
        assert not was_ready
        assert gateway.get("/").text == "backend"


def test_it_is_never_ready_if_it_cannot_listen(gateway, notify):
    gateway.write_config(HELLO)
    with gateway.http_port.listen():
        result = gateway.command("run", **gateway.variables)
    assert result.returncode == 1, result.stderr
    assert not notify.having("READY")


@pytest.mark.parametrize("config, status, body", [(CHANGED, 0, "changed"), (BROKEN, 1, "hello")],
                         ids=["good", "refused"])
def test_a_reload_is_announced_and_ends_ready(gateway, notify, config, status, body):
    gateway.start_unit(HELLO)
    gateway.write_config(config)
    before = time.monotonic()
    result = gateway.command("reload")
    assert result.returncode == status, result.stderr
    assert ("mistake" in result.stderr) == (status == 1)
    assert gateway.get("/hello").text == body

    ready = notify.wait_for("READY", count=2)
    assert notify.states() == ["READY", "RELOADING", "READY"]
    assert before <= int(notify.wait_for("RELOADING").fields["MONOTONIC_USEC"]) / 1e6 <= time.monotonic()
    assert ready.fields["STATUS"]


def test_a_reload_by_signal_is_announced_too(gateway, notify):
    gateway.start_unit(HELLO)
    gateway.signal(signal.SIGHUP)
    notify.wait_for("READY", count=2)
    assert notify.states() == ["READY", "RELOADING", "READY"]


def test_the_watchdog_is_not_fed_while_a_plugin_holds_one_worker(gateway, notify, latch):
    gateway.start_unit(puppet() + TWO_WORKERS + HANDLED, **WATCHDOG)
    notify.wait_for("WATCHDOG", count=3)
    held, _ = on_each_worker(gateway)
    exchange = held.begin("GET", "/", script("block latch; respond 200"))
    latch.wait_for()

    def goes_hungry():
        fed = len(notify.having("WATCHDOG"))
        let_time_pass(3 * WATCHDOG_SECONDS)
        return len(notify.having("WATCHDOG")) == fed

    wait_until(goes_hungry, "the feeding to stop")
    assert gateway.command("status").returncode == 0
    assert goes_hungry()

    fed = len(notify.having("WATCHDOG"))
    latch.open()
    assert exchange.read_response().status == 200
    notify.wait_for("WATCHDOG", count=fed + 2)


def test_an_upgrade_passes_on_the_main_process_and_the_watchdog(gateway, notify):
    gateway.start_unit(HELLO, **WATCHDOG)
    old = gateway.process.pid
    new = gateway.upgrade()
    assert notify.wait_for("MAINPID", sender=old).fields["MAINPID"] == str(new)
    assert gateway.wait_for_exit() == 0
    assert not notify.having("STOPPING")
    notify.wait_for("WATCHDOG", count=len(notify.having("WATCHDOG", new)) + 2, sender=new)
    assert gateway.get("/hello").text == "hello"

    assert gateway.command("stop").returncode == 0
    assert notify.wait_for("STOPPING").sender == new


def hold_a_request(gateway, latch):
    """It keeps the first process draining after an upgrade."""
    gateway.start_unit(puppet() + HANDLED)
    exchange = gateway.http1().begin("GET", "/", script("park latch; respond 200"))
    latch.wait_for()
    return exchange


def test_the_new_process_is_no_child_of_the_old_one(gateway, latch):
    """systemd would not wait for such a main process to drain, but kill it."""
    hold_a_request(gateway, latch)
    status = Path(f"/proc/{gateway.upgrade()}/status").read_text()
    assert int(re.search(r"PPid:\s*(\d+)", status)[1]) != gateway.process.pid
    latch.open()
    assert gateway.wait_for_exit() == 0


def test_a_stop_of_the_whole_unit_lets_the_old_process_drain(gateway, latch):
    exchange = hold_a_request(gateway, latch)
    gateway.upgrade()
    gateway.events.wait_for("draining")
    # systemd signals all of the unit, and what is left of it again when the main process has exited.
    for _ in range(2):
        gateway.signal(signal.SIGTERM)
        let_time_pass(0.3)
    latch.open()
    assert exchange.read_response().status == 200
    assert gateway.wait_for_exit() == 0


def test_the_new_process_speaks_only_once_it_is_the_main_one(gateway, notify):
    gateway.start_unit(HELLO)
    new = gateway.upgrade()
    notify.wait_for("STATUS", sender=new)
    notices = notify.all()
    assert new not in [notice.sender for notice in notices[:notices.index(notify.wait_for("MAINPID"))]]
    assert gateway.wait_for_exit() == 0


def test_a_failed_upgrade_leaves_the_main_process_ready(gateway, notify):
    gateway.start_unit(HELLO)
    gateway.write_config(BROKEN)
    assert gateway.command("upgrade").returncode == 1
    assert gateway.get("/hello").text == "hello"
    wait_until(lambda: notify.states()[-1] == "READY", "it to be ready again")
    assert not notify.having("MAINPID") and not notify.having("STOPPING")


def test_lines_to_the_journal_begin_with_their_priority(gateway, notify, refusing):
    gateway.stderr.path.touch()
    stream = gateway.stderr.path.stat()
    config = f'[log]\nlevel = "debug"\n[routes.dead]\npath = "/**"\nurl = "http://{refusing.address}"\n'
    gateway.start_unit(config, JOURNAL_STREAM=f"{stream.st_dev}:{stream.st_ino}")
    assert gateway.get("/").status == 502
    assert not gateway.try_reload(BROKEN)
    gateway.signal(signal.SIGUSR1)

    assert gateway.events.wait_for("ready").line.startswith("<6>")
    assert gateway.events.wait_for("connect_refused", "<4>").line.startswith("<4>")
    assert gateway.events.wait_for("mistake").line.startswith("<3>")
    assert gateway.events.wait_for("holding").line.startswith("<7>")
    assert all(re.match(r"<[3467]>", line) for line in gateway.events.lines())
    # Standard output goes elsewhere.
    assert gateway.access.wait_for(status=502)


def test_lines_have_no_priority_if_the_journal_was_only_a_parents(gateway):
    gateway.start_unit(HELLO, JOURNAL_STREAM="1:1")
    assert gateway.events.wait_for("ready").level == "INFO"


def test_the_connection_that_activates_it_is_served(gateway, new_port):
    admin = new_port()
    ports = [admin, gateway.https_port, gateway.http_port]
    gateway.listen_for_it(HELLO + f'[admin]\naddress = "{admin.address}"\n', *(p.address for p in ports))
    given = [listening_sockets(port.number) for port in ports]
    assert gateway.get("/hello").text == "hello"
    assert gateway.http2().get("/hello").text == "hello"
    gateway.notify.wait_for("READY")
    curl("--fail", f"http://{admin.address}/readyz")
    assert [listening_sockets(port.number) for port in ports] == given


def test_it_binds_the_listeners_that_it_is_not_given(gateway):
    gateway.listen_for_it(HELLO, gateway.http_port.address)
    assert gateway.get("/hello").text == "hello"
    gateway.notify.wait_for("READY")
    assert gateway.http2().get("/hello").text == "hello"


def test_a_given_socket_lasts_through_a_reload_and_upgrades(gateway):
    gateway.listen_for_it(HELLO, gateway.http_port.address)
    given = listening_sockets(gateway.http_port.number)
    assert gateway.get("/hello").text == "hello"
    gateway.notify.wait_for("READY")

    gateway.write_config(CHANGED)
    assert gateway.command("reload").returncode == 0
    assert gateway.get("/hello").text == "changed"
    for _ in range(2):
        gateway.upgrade()
        assert gateway.wait_for_exit() == 0
        assert gateway.get("/hello").text == "changed"
        assert listening_sockets(gateway.http_port.number) == given
