"""An upgrade that fails says why, and leaves the old process serving."""

import json
import signal
import subprocess

import pytest

from support.binary import BINARY
from support.clients.load import ReconnectingClient, repeating
from support.configs import responder
from support.control import app
from support.listeners import listener
from support.resources import children_of, descriptor_count
from support.waiting import TIMEOUT, in_background, let_time_pass, wait_until

OLD, NEW = responder("old", 'path = "/**"'), responder("new", 'path = "/**"')

# How to break the installation, and what the command must then say.
BREAKAGES = {
    "missing": (lambda installation: installation.path.unlink(), "installed-gatehouse"),
    "not executable": (lambda installation: installation.install_file("", 0o644), "installed-gatehouse"),
    "not a program": (lambda installation: installation.install_file("\0\1"), "installed-gatehouse"),
    "fails": (lambda installation: installation.install_script("exit 73"), "new process"),
    "ends without serving": (lambda installation: installation.install_script("exit 0"), "new process"),
    "is killed": (lambda installation: installation.install_script("kill -KILL $$"), "new process"),
}


def assert_untouched(gateway, control):
    status = control.json("status")
    assert (status["pid"], status["state"], gateway.get("/").text) == (gateway.process.pid, "serving", "old")
    wait_until(lambda: not children_of(gateway.process.pid), "the new process to be gone")


@pytest.mark.parametrize("damage, reason", BREAKAGES.values(), ids=BREAKAGES)
def test_a_binary_that_does_not_serve_costs_nothing(gateway, control, installation, damage, reason):
    gateway.start(OLD)
    descriptors = descriptor_count(gateway.process.pid)
    gateway.write_config(NEW)
    damage(installation)
    with repeating(ReconnectingClient(gateway, "http1", keeps=False)):
        refusal = control.refusal("upgrade")
    assert reason in refusal
    assert_untouched(gateway, control)
    wait_until(lambda: descriptor_count(gateway.process.pid) <= descriptors, "descriptors to be closed")

    installation.install_gatehouse()
    installation.upgrade()
    assert gateway.get("/").text == "new"


def test_a_broken_configuration_is_refused_with_its_location(gateway, control, installation):
    gateway.start(OLD)
    gateway.write_config(NEW + "colour = 1\n")
    refusal = control.refusal("upgrade")
    assert "gatehouse.toml:4:" in refusal and "colour" in refusal
    result = control.run("upgrade", "--json")
    assert (result.returncode, json.loads(result.stdout)["ok"]) == (1, False)
    assert_untouched(gateway, control)


def test_a_failure_after_a_signal_is_logged(gateway, control, installation):
    gateway.start(OLD)
    installation.path.unlink()
    gateway.signal(signal.SIGUSR2)
    gateway.events.wait_for("ERROR", "installed-gatehouse")
    assert_untouched(gateway, control)


def test_a_new_process_that_cannot_listen_takes_nothing_with_it(gateway, control, installation, admin, eureka,
                                                                scripted):
    rest = listener("http", gateway.http_port) + admin.table + eureka.table(
        'register = { listener = "http", host = "localhost" }')
    gateway.start(OLD + rest)
    wait_until(lambda: eureka.leases, "a registration")
    gateway.write_config(NEW + rest + listener("taken", scripted.port))
    assert scripted.address in control.refusal("upgrade")
    assert_untouched(gateway, control)
    assert (admin.get("/readyz").status, eureka.received("DELETE")) == (200, [])


@pytest.mark.parametrize("key, value", [("control_socket", "other.sock"), ("state_dir", "elsewhere")])
def test_a_setting_that_needs_a_restart_is_named(gateway, control, installation, key, value):
    gateway.start(OLD)
    control.deploy("shop", app("shop"))
    gateway.write_config(f'{NEW}[gateway]\n{key} = "{value}"\n')
    assert key in control.refusal("upgrade")
    assert_untouched(gateway, control)
    assert gateway.get("/shop").text == "shop"


def test_while_the_new_process_starts_the_old_serves_and_starts_no_third(gateway, control, installation):
    gateway.start(OLD)
    gateway.write_config(NEW)
    upgrading = installation.begin_slow_upgrade(installation.upgrade)
    try:
        assert (gateway.get("/").text, control.json("status")["pid"]) == ("old", gateway.process.pid)
        second = in_background(lambda: control.run("upgrade"))
        let_time_pass(0.3)
    finally:
        (gateway.folder / "go").touch()
        successor = upgrading.result()
    assert (gateway.wait_for_exit(), gateway.get("/").text) == (0, "new")
    # One that came late was the new process's to carry out.
    assert (second.result().returncode == 1) == (installation.serving() is successor)
    assert installation.serving() is successor or successor.has_ended(TIMEOUT)


def test_a_change_during_an_upgrade_is_refused_or_carried_over(gateway, control, installation, backend):
    gateway.start(f'[routes.all]\npath = "/**"\nurl = "{backend.url}"\n')
    upgrading = installation.begin_slow_upgrade(installation.upgrade)
    try:
        holding = in_background(lambda: control.run("breaker", "all", "open"))
        let_time_pass(0.3)
    finally:
        (gateway.folder / "go").touch()
        upgrading.result()
    assert gateway.wait_for_exit() == 0
    is_held = holding.result().returncode == 0
    assert gateway.get("/").status == (503 if is_held else 200)


def test_a_stop_during_an_upgrade_leaves_no_process(gateway, control, installation):
    gateway.start(OLD)
    upgrading = installation.begin_slow_upgrade(lambda: control.run("upgrade"))
    try:
        gateway.signal(signal.SIGTERM)
        assert (gateway.wait_for_exit(), upgrading.result().returncode) == (0, 1)
    finally:
        (gateway.folder / "go").touch()
    wait_until(lambda: not gateway.http_port.is_accepting(), "the port to close")
    assert installation.serving() is None


def test_process_1_of_a_container_refuses(gateway, control):
    in_a_container = "unshare --map-current-user --pid --mount-proc --kill-child"
    if subprocess.run(f"{in_a_container} true", shell=True, capture_output=True).returncode != 0:
        pytest.skip("this user may not make a PID namespace")
    # Not through `installation`, which would take the process number in there for one out here.
    gateway.binary = gateway.folder / "contained"
    gateway.binary.write_text(f'#!/bin/sh\nexec {in_a_container} "{BINARY}" "$@"\n')
    gateway.binary.chmod(0o755)
    gateway.start(OLD)
    try:
        assert "container" in control.refusal("upgrade")
        assert gateway.get("/").text == "old"
    finally:
        gateway.drop_clients()
        control.run("stop")
        assert gateway.wait_for_exit() == 0
