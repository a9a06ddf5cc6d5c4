"""`reload`, `stop` and `status`, and what all commands of the daemon have in common."""

import json
import os
import signal
import time
from datetime import datetime

import pytest

from support.binary import run_gatehouse
from support.clients.held_streams import KINDS
from support.clients.load import ReconnectingClient, repeating
from support.configs import HELLO, proxy_to, responder
from support.control import app
from support.resources import children_of
from support.waiting import in_background, wait_until

OLD, NEW = responder("old", 'path = "/**"'), responder("new", 'path = "/**"')
BAD_REWRITE = '[routes.bad]\npath = "/bad"\nurl = "http://127.0.0.1:1"\nrewrite = "/{missing}"\n'
COMMANDS = ["reload", "upgrade", "stop", "status", "status routes", "status services", "status certificates",
            "drain app 127.0.0.1:1", "undrain app 127.0.0.1:1", "breaker all open", "log-level debug"]
WRONG_USAGE = ["reload now", "stop now", "upgrade now", "status routes services", "drain", "drain app",
               "drain app 127.0.0.1:1 --timeout soon", "undrain app", "breaker all", "breaker all ajar",
               "log-level", "log-level loud", "log-level debug --for ever", "log-level debug --route"]


def seconds_since(text):
    assert text.endswith("Z"), text
    return time.time() - datetime.fromisoformat(text).timestamp()


def test_without_a_daemon_each_command_names_the_socket_that_it_tried(tmp_path):
    for command in COMMANDS:
        result = run_gatehouse(tmp_path, *command.split(), "--socket", "absent.sock")
        assert result.returncode == 1 and "absent.sock" in result.stderr, command
        result = run_gatehouse(tmp_path, *command.split(), "--socket", "absent.sock", "--json")
        report = json.loads(result.stdout)
        assert (result.returncode, report["ok"]) == (1, False) and "absent.sock" in report["message"], command


def test_wrong_usage_exits_with_2_and_changes_nothing(gateway, control, backend):
    gateway.start(proxy_to(backend))
    statuses = {command: control.run(*command.split()).returncode for command in WRONG_USAGE}
    assert statuses == dict.fromkeys(WRONG_USAGE, 2)
    assert control.json("status")["overrides"] == []


def test_status_describes_the_process(gateway, control, backend):
    gateway.start(proxy_to(backend) + HELLO + '[gateway]\nname = "edge"\nworkers = 2\n')
    for client in (gateway.http1(), gateway.http2(), gateway.http1()):
        client.get("/")
    status = control.json("status")
    expected = {"name": "edge", "pid": gateway.process.pid, "state": "serving", "workers": 2,
                "config": str(gateway.config_path), "connections": 3, "routes": 2, "services": 1,
                "last_reload": None, "overrides": []}
    assert {key: status[key] for key in expected} == expected
    assert status["version"] in run_gatehouse(gateway.folder, "--version").stdout.split()
    assert 0 <= status["uptime_seconds"] <= seconds_since(status["started"]) + 1 < 600
    text = control.must("status")
    assert status["version"] in text and str(status["pid"]) in text


def test_reload_returns_once_every_worker_has_the_new_routes(gateway, control):
    gateway.start(OLD + "[gateway]\nworkers = 2\n")
    clients = [gateway.http1(), gateway.http1()]
    for name in ("first", "second", "third"):
        gateway.write_config(responder(name, 'path = "/**"') + "[gateway]\nworkers = 2\n")
        control.must("reload")
        assert [client.get("/").text for client in clients] == [name] * 2
    last = control.json("status")["last_reload"]
    assert last["ok"] is True and -1 < seconds_since(last["time"]) < 600


def test_a_refused_reload_prints_the_daemons_diagnostics(gateway, control):
    gateway.start(OLD)
    gateway.write_config(BAD_REWRITE + NEW)
    refusal = control.refusal("reload")
    assert "gatehouse.toml:4:" in refusal and "missing" in refusal
    result = control.run("reload", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False) and report["message"]
    assert "missing" in json.dumps(report["diagnostics"])
    assert gateway.get("/").text == "old"


def test_a_refused_signal_shows_in_status_until_the_file_is_mended(gateway, control):
    gateway.start(OLD)
    assert not gateway.try_reload(BAD_REWRITE + NEW)
    last = control.json("status")["last_reload"]
    assert last["ok"] is False and "gatehouse.toml:4:" in last["message"]
    assert "gatehouse.toml:4:" in control.must("status")
    gateway.reload(NEW)
    assert control.json("status")["last_reload"]["ok"] is True


def test_reload_fails_if_an_app_is_refused_though_the_rest_applies(gateway, control):
    folder = '[gateway]\napps = "apps.d"\n'
    control.write("apps.d/shop", app("shop"))
    gateway.start(OLD + folder)
    control.write("apps.d/shop", app("shop") + "colour = 1\n")
    gateway.write_config(NEW + folder)
    refusal = control.refusal("reload")
    assert "shop.toml:" in refusal and "colour" in refusal
    assert (gateway.get("/").text, gateway.get("/shop").text) == ("new", "shop")


@pytest.mark.parametrize("key, value", [("workers", "2"), ("control_socket", '"other.sock"'),
                                        ("state_dir", '"elsewhere"')])
def test_a_setting_that_needs_a_restart_is_named_and_nothing_is_applied(gateway, control, key, value):
    gateway.start(OLD)
    control.deploy("shop", app("shop"))
    gateway.write_config(f"{NEW}[gateway]\n{key} = {value}\n")
    assert key in control.refusal("reload")
    assert (gateway.get("/").text, gateway.get("/shop").text) == ("old", "shop")
    assert not (gateway.folder / "other.sock").exists()


def test_state_dir_may_change_while_it_holds_no_apps(gateway, control):
    gateway.start(OLD)
    gateway.write_config(NEW + '[gateway]\nstate_dir = "elsewhere"\n')
    control.must("reload")
    control.deploy("shop", app("shop"))
    assert list((gateway.folder / "elsewhere" / "apps").iterdir())


def test_reloads_at_once_each_get_an_answer(gateway, control):
    gateway.start(OLD)
    gateway.write_config(NEW)
    for pending in [in_background(lambda: control.json("reload")) for _ in range(4)]:
        pending.result()
    assert gateway.get("/").text == "new"


def test_one_process_holds_every_kind_of_stream_through_a_hundred_reloads(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http1")
    gateway.start(stream_backend.config() + HELLO)
    streams = [kind(gateway.connect(protocol), stream_backend) for kind in KINDS
               for protocol in ("http1", "http2")]
    with repeating(ReconnectingClient(gateway, "http1", "/hello", keeps=False),
                   ReconnectingClient(gateway, "http2", "/hello")):
        for number in range(100):
            gateway.reload(stream_backend.config(route=f"priority = -{number + 1}") + HELLO)
            for stream in streams:
                stream.advance()
    assert children_of(gateway.process.pid) == []
    for stream in streams:
        stream.finish()


def test_stop_waits_for_the_requests_in_hand(gateway, control, scripted):
    gateway.start(proxy_to(scripted))
    client = gateway.http1()
    exchange, peer = client.begin("GET", "/"), scripted.accept_request()
    stopping = in_background(lambda: control.json("stop"))
    wait_until(lambda: not gateway.http_port.is_accepting(), "the drain to begin")
    assert not stopping.done()

    peer.respond(200, b"finished")
    assert exchange.read_response().text == "finished"
    client.close()
    stopping.result()
    assert gateway.wait_for_exit() == 0


def test_after_stop_the_next_start_can_follow_at_once(gateway, control):
    gateway.start(OLD)
    first = gateway.process
    control.must("stop")
    gateway.start(NEW)
    assert (gateway.get("/").text, control.json("status")["pid"]) == ("new", gateway.process.pid)
    assert first.wait() == 0


def test_a_command_fails_if_the_daemon_dies_under_it(gateway, control, scripted):
    gateway.start(proxy_to(scripted))
    gateway.http1().begin("GET", "/")
    scripted.accept_request()
    draining = in_background(lambda: control.run("drain", "app", scripted.address))
    wait_until(lambda: control.json("status")["overrides"], "the drain to begin")
    gateway.signal(signal.SIGKILL)
    gateway.process.wait()
    assert draining.result().returncode == 1
    gateway.start(OLD)


def test_lines_carry_their_level_only_if_they_go_to_the_journal(gateway, refusing):
    gateway.stderr.path.touch()
    log = os.stat(gateway.stderr.path)
    for stream, prefix in ((f"{log.st_dev}:{log.st_ino}", "<4>"), (f"{log.st_dev}:{log.st_ino + 1}", "2")):
        gateway.launch(proxy_to(refusing) + HELLO, env={"JOURNAL_STREAM": stream})
        gateway.wait_until_serving("/hello")
        assert gateway.stderr.wait_for_line(gateway.get("/").trace_id).startswith(prefix)
        gateway.stop()
