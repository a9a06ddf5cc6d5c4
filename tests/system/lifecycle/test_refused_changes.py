"""What is refused, or only checked, changes nothing on disk or in what runs."""

import pytest

from support.certificates import client_context
from support.configs import HELLO
from support.listeners import certificate_shown, listener
from support.shipped_plugins import lua_plugin


def self_signed(name, port, host="localhost"):
    return listener(name, port, keys=f'self_signed = ["{host}"]')


def on_disk(gateway):
    """All but the configuration and what catches the process's output."""
    ours = {gateway.config_path, gateway.events.path, gateway.access.path}
    return {path: path.is_file() and path.read_bytes() for path in set(gateway.folder.rglob("*")) - ours}


@pytest.mark.parametrize("command, flaw", [
    ("reload", "address"), ("reload", "log"), ("reload", "workers"), ("reload", "control_socket"),
    ("upgrade", "address"), ("upgrade", "control_socket"), ("run", "none"), ("check", "none")])
def test_no_certificate_or_log_is_written(gateway, control, scripted, new_port, command, flaw):
    gateway.start(HELLO + self_signed("trial", gateway.https_port))
    context = client_context(gateway.state_dir / "self-signed" / "trial.crt")
    shown, before = certificate_shown(gateway, context=context), on_disk(gateway)

    # A second process binds ports of its own, and is refused for the control socket alone.
    port = new_port() if command == "run" else gateway.https_port
    gateway.write_config(
        HELLO + self_signed("trial", port, "other.test") + self_signed("second", new_port())
        + '[log]\noutput = "events.log"\n' + {
            "address": listener("taken", scripted.port), "log": 'access = "state"\n',
            "workers": "[gateway]\nworkers = 2\n", "none": "",
            "control_socket": '[gateway]\ncontrol_socket = "other.sock"\n'}[flaw])
    result = control.run(command)
    assert result.returncode == (0 if command == "check" else 1)
    assert flaw == "none" or flaw in result.stderr.lower()
    assert on_disk(gateway) == before
    assert certificate_shown(gateway, context=context) == shown


def test_no_folder_is_made(gateway, scripted):
    gateway.start(HELLO)
    before = on_disk(gateway)
    assert not gateway.try_reload(self_signed("trial", scripted.port) + '[gateway]\nstate_dir = "a/b"\n')
    assert on_disk(gateway) == before


def test_an_accepted_reload_stores_the_certificate_that_it_serves(gateway):
    gateway.start(HELLO + self_signed("trial", gateway.https_port))
    gateway.reload(HELLO + self_signed("trial", gateway.https_port, "other.test"))
    folder = gateway.state_dir / "self-signed"
    assert sorted(path.name for path in folder.iterdir()) == ["trial.crt", "trial.key"]
    assert certificate_shown(gateway, "other.test", client_context(folder / "trial.crt"))


def test_a_certificate_that_cannot_be_stored_refuses_the_reload(gateway, control):
    gateway.start(HELLO)
    (gateway.state_dir / "self-signed").write_text("not a folder")
    gateway.write_config(HELLO + self_signed("trial", gateway.https_port))
    assert "cannot write" in control.refusal("reload")


def test_a_plugin_keeps_its_state_when_a_refused_change_is_taken_back(gateway):
    script = 'n = 0 function on_request(request) n = n + 1 request:respond(200, "seen " .. n) end'
    route = '[routes.all]\npath = "/**"\nhandler = "script"\n'
    gateway.start(lua_plugin(gateway.folder, script) + route)
    assert gateway.get("/").text == "seen 1"
    assert not gateway.try_reload(lua_plugin(gateway.folder, script + " -- changed") + route + "typo = 1\n")
    gateway.reload(lua_plugin(gateway.folder, script) + route)
    assert gateway.get("/").text == "seen 2"
