"""Files are loaded on a thread of their own, while the control thread goes on. A FIFO blocks the load."""

import errno
import os
import signal
from pathlib import Path

import pytest

from support.servers.backend import answer
from support.servers.health_endpoint import HealthEndpoint, health
from support.configs import HELLO, proxy_to, responder
from support.control import app
from support.guards import filter_table
from support.clients.load import repeating
from support.servers.mock_eureka import instance
from support.puppet import HANDLED, puppet, script
from support.waiting import TIMEOUT, in_background, let_time_pass, wait_until

AUTOMATIC = '[auto_routes]\ninclude = ["*"]\n'
SERVERS = 'servers = ["127.0.0.1:1"]\n'


class SlowFile:
    """A service's file of servers, whose reader waits until `finish`."""

    def __init__(self, folder):
        self.path = folder / "slow-servers.toml"
        self.table = f'[services.slow]\nfile = "{self.path}"\n'
        self.writer = None
        os.mkfifo(self.path)

    def wait_for_reader(self):
        def open_for_writing():
            try:
                return os.fdopen(os.open(self.path, os.O_WRONLY | os.O_NONBLOCK), "w")
            except OSError as error:
                assert error.errno == errno.ENXIO
                return None

        self.writer = wait_until(open_for_writing, "the load to reach the file")

    def finish(self, text=SERVERS):
        """Later readers find an ordinary file."""
        self.path.unlink()
        self.path.write_text(text)
        with self.writer:
            self.writer.write(text)


@pytest.fixture
def slow(gateway):
    created = SlowFile(gateway.folder)
    yield created
    if created.writer:
        created.writer.close()


@pytest.fixture(params=["reload", "deploy"])
def begin_change(request, gateway, control, slow):
    """Adds the route /new to `config`, and returns the command's future once its load is blocked."""
    def begin(config, more=""):
        if request.param == "reload":
            gateway.write_config(config + responder("new", 'path = "/new"') + more + slow.table)
            arguments = ["reload"]
        else:
            arguments = ["deploy", control.write("new", app("new") + more + slow.table)]
        changing = in_background(lambda: control.run(*arguments))
        slow.wait_for_reader()
        return changing

    return begin


def test_the_admin_listener_and_health_checks_go_on(gateway, control, admin, backend, slow, begin_change):
    checked = HealthEndpoint(backend)
    config = proxy_to(checked, service=health()) + admin.table
    gateway.start(config)
    changing = begin_change(config)

    assert [admin.get(page).status for page in ("/healthz", "/readyz")] == [200, 200]
    assert admin.metrics().total("reloads_total") == 0
    for status, state in ((503, "unhealthy"), (200, "up")):
        checked.verdict = answer(status)
        wait_until(lambda: control.servers()[backend.address]["health"] == state, f"the server to be {state}")
    assert gateway.get("/new").text == "backend" and not changing.done()

    slow.finish()
    assert changing.result(TIMEOUT).returncode == 0
    assert gateway.get("/new").text == "new"


@pytest.mark.parametrize("is_accepted", [True, False])
def test_automatic_routes_come_and_go_meanwhile(gateway, eureka, backend, slow, begin_change, is_accepted):
    eureka.publish({"LEAVES": [instance(backend.port)]})
    config = eureka.table("grace = false", refresh="10ms") + AUTOMATIC
    gateway.start(config)
    changing = begin_change(config)

    eureka.publish({"COMES": [instance(backend.port)]})
    gateway.wait_until_serving("/comes/x")
    wait_until(lambda: not gateway.is_serving("/leaves/x"), "the service to leave")
    slow.finish(SERVERS if is_accepted else "mistake = 1")
    assert (changing.result(TIMEOUT).returncode == 0) == is_accepted
    assert [gateway.is_serving(path) for path in ("/comes/x", "/leaves/x", "/new")] == [True, False,
                                                                                        is_accepted]


def test_every_load_has_the_same_thread_and_so_the_same_heap(gateway):
    gateway.start(HELLO)
    for _ in range(3):
        gateway.reload(HELLO)
    names = [(each / "comm").read_text() for each in Path(f"/proc/{gateway.process.pid}/task").iterdir()]
    assert [name for name in names if name.startswith("loader")] == ["loader-1\n"]


def test_later_changes_wait_their_turn(gateway, control, slow):
    gateway.start(HELLO)
    gateway.write_config(responder("first", 'path = "/"') + slow.table)
    gateway.signal(signal.SIGHUP)
    slow.wait_for_reader()
    gateway.write_config(responder("second", 'path = "/"'))
    gateway.signal(signal.SIGHUP)
    overriding = in_background(lambda: control.must("log-level", "debug", "--route", "second"))
    assert list(control.routes()) == ["hello"]

    slow.finish()
    overriding.result(TIMEOUT)
    gateway.events.wait_for("by command")
    assert len(gateway.events.matching("configuration reloaded")) == 2
    assert list(control.routes()) == ["second"]


def test_an_upgrade_waits_for_it_and_hands_on_what_it_stored(gateway, control, installation, slow):
    gateway.start(HELLO)
    deploying = in_background(lambda: control.deploy("new", app("new") + slow.table))
    slow.wait_for_reader()
    gateway.signal(signal.SIGUSR2)
    control.must("status")
    assert not gateway.events.matching("starting a new process")

    slow.finish()
    deploying.result(TIMEOUT)
    assert gateway.wait_for_exit() == 0
    assert gateway.get("/new").text == "new"


def test_a_stop_does_not_wait_for_it_for_ever(gateway, begin_change):
    gateway.start(HELLO + '[gateway]\ndrain_timeout = "100ms"\n')
    changing = begin_change(HELLO)
    response = gateway.get("/hello")
    gateway.signal(signal.SIGTERM)
    assert "is stopping" in changing.result(TIMEOUT).stderr
    gateway.events.wait_for("draining")
    with pytest.raises(ConnectionRefusedError):
        gateway.get("/hello")
    assert gateway.wait_for_exit() == 0
    assert gateway.events.matching("stopped") and gateway.access.record_of(response)


def test_a_load_that_ends_during_a_stop_leaves_nothing(gateway, control, latch, slow, begin_change):
    config = puppet() + HANDLED
    gateway.start(config)
    changing = begin_change(config, puppet(name="other"))
    parked = gateway.http1().begin("GET", "/", script("park latch; respond 200"))
    latch.wait_for()
    gateway.signal(signal.SIGTERM)
    assert "is stopping" in changing.result(TIMEOUT).stderr

    slow.finish()
    gateway.events.wait_for("destroyed other")
    latch.open()
    assert parked.read_response().status == 200
    gateway.drop_clients()
    assert gateway.wait_for_exit() == 0
    assert [event.thread for event in gateway.events.matching("created ")] == ["control"] * 2
    assert [event.thread for event in gateway.events.matching("destroyed ")] == ["control"] * 2
    assert not list(gateway.state_dir.glob("apps/*"))


def test_a_stop_during_a_long_load_still_destroys_the_plugins(gateway, slow, begin_change):
    gateway.start(puppet() + HANDLED)
    begin_change(puppet() + HANDLED)
    gateway.signal(signal.SIGTERM)
    let_time_pass(3.5)
    slow.finish()
    assert gateway.wait_for_exit() == 0
    assert gateway.events.matching("destroyed puppet")


def test_loads_share_living_state_with_scrapes_and_automatic_routes(gateway, control, admin, eureka, backend):
    config = eureka.table("grace = false", refresh="10ms") + AUTOMATIC + admin.table
    gateway.start(config)
    numbers = iter(range(10**6))

    def publish():
        eureka.publish({f"S{next(numbers) % 50}": [instance(backend.port)]})

    with repeating(publish, admin.metrics, control.status, pause=0.005):
        for number in range(10):
            own = filter_table(f"f{number}", "rate_limit", 'rate = "9/s"') + puppet(name=f"p{number}")
            gateway.reload(config + own + f'[routes.r{number}]\npath = "/r"\nservice = "s{number}"\n')
            control.deploy("shop", app("shop", body=str(number)) + own)
            assert gateway.get("/shop").text == str(number)


def test_an_error_that_both_versions_of_an_app_have_is_reported_once(gateway, control):
    folder = '[gateway]\napps = "apps"\n'
    control.write("apps/shop", app("shop") + '[[tests]]\nrequest = "GET /shop/x"\nroute = "all"\n')
    gateway.start(folder)
    gateway.write_config(folder + '[routes.rival]\npath = "/shop/x"\nrespond = { body = "rival" }\n')
    assert control.refusal("reload").count("the test fails") == 1
    gateway.events.wait_for("reload refused")
    assert len(gateway.events.matching("the test fails")) == 1
