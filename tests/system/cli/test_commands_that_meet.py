"""Commands that meet an upgrade, a stop, a reload or each other still tell the truth."""

import signal

from support.clients.held_requests import RequestHolder
from support.configs import HELLO, proxy_to
from support.control import app
from support.waiting import TIMEOUT, in_background, wait_until


def test_an_upgrade_that_would_lose_an_app_is_refused(gateway, control, installation):
    file = gateway.folder / "apps.d" / "shop.toml"
    file.parent.mkdir()
    file.write_text(app("shop"))
    gateway.start('[gateway]\napps = "apps.d"\n')
    file.write_text(app("shop") + "mistake = 1\n")
    assert "mistake" in control.refusal("upgrade")
    assert gateway.get("/shop").text == "shop"


def test_a_drain_counts_the_requests_of_a_server_that_has_left(gateway, control, backend, new_backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend))
    held = holder.hold(gateway)
    drain = ("drain", "app", backend.address, "--timeout", "1ms")
    assert "1 request" in control.run(*drain).stderr
    gateway.reload(proxy_to(new_backend("other")))
    assert "1 request" in control.run(*drain).stderr
    held.finish()


def test_a_drain_waits_for_the_process_before_an_upgrade(gateway, control, installation, backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend))
    held = holder.hold(gateway)
    installation.upgrade()
    assert "before the upgrade" in control.refusal("drain", "app", backend.address, "--timeout", "1ms")
    held.finish()
    control.must("drain", "app", backend.address)


def test_a_waiting_drain_does_not_undo_an_undrain(gateway, control, backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend))
    held = holder.hold(gateway)
    draining = in_background(lambda: control.run("drain", "app", backend.address))
    wait_until(lambda: control.json("status")["overrides"], "the drain to begin")
    control.must("undrain", "app", backend.address)
    assert "undrained" in draining.result(TIMEOUT).stderr
    assert gateway.get("/").status == 200
    held.finish()


def test_a_command_that_waits_for_an_upgrade_goes_to_the_new_process(gateway, control, installation):
    gateway.start(HELLO)
    upgrading = installation.begin_slow_upgrade(installation.upgrade)
    waiting = in_background(lambda: control.must("log-level", "warn"))
    control.must("status")
    (gateway.folder / "go").touch()
    upgrading.result(TIMEOUT)
    waiting.result(TIMEOUT)
    assert [each["value"] for each in control.json("status")["overrides"]] == ["warn"]


def test_a_stop_answers_the_upgrade_that_it_ends(gateway, control, installation):
    gateway.start(HELLO)
    upgrading = installation.begin_slow_upgrade(lambda: control.run("upgrade"))
    gateway.signal(signal.SIGTERM)
    assert "is stopping" in upgrading.result(TIMEOUT).stderr
    assert gateway.wait_for_exit() == 0
