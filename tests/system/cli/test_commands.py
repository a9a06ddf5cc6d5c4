"""The command line: usage, exit statuses, and what `check` and `run` do before serving."""

import json
import re

import pytest

from support.binary import check_config, run_gatehouse
from support.configs import HELLO, proxy_to


def listener(address):
    return f'[listeners.http]\naddress = "{address}"\n'


def test_help_lists_the_commands(tmp_path):
    result = run_gatehouse(tmp_path, "--help")
    assert result.returncode == 0
    assert {"run", "check"} <= set(result.stdout.split())


def test_version_is_printed(tmp_path):
    result = run_gatehouse(tmp_path, "--version")
    assert result.returncode == 0
    assert re.search(r"\d+\.\d+\.\d+", result.stdout)


@pytest.mark.parametrize("arguments", [[], ["serve"], ["check", "--nonsense"], ["run", "--config"]], ids=str)
def test_wrong_usage_exits_with_2(tmp_path, arguments):
    result = run_gatehouse(tmp_path, *arguments)
    assert result.returncode == 2
    assert result.stderr


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_missing_file_is_named(tmp_path, command):
    result = run_gatehouse(tmp_path, command, "-c", "absent.toml")
    assert result.returncode == 1
    assert "absent.toml" in result.stderr
    assert "No such file" in result.stderr


def test_a_good_file_passes_a_strict_check(tmp_path, refusing):
    result = check_config(tmp_path, listener(refusing.address) + HELLO, "--strict")
    assert (result.returncode, result.stderr) == (0, "")


def test_check_reports_success_as_json(tmp_path, refusing):
    report = json.loads(check_config(tmp_path, listener(refusing.address) + HELLO, "--json").stdout)
    assert (report["ok"], report["diagnostics"]) == (True, [])


def test_check_binds_nothing_and_contacts_nobody(tmp_path, scripted):
    config = listener(scripted.address) + proxy_to(scripted)
    result = check_config(tmp_path, config + f'[discovery.eureka]\nurls = ["{scripted.url}/eureka/"]\n')
    assert result.returncode == 0, result.stderr
    assert not scripted.has_waiting_connection()


def test_check_lists_the_services_left_to_the_registry(tmp_path, refusing):
    result = check_config(tmp_path, listener(refusing.address) + f"""
        [discovery.eureka]
        urls = ["http://{refusing.address}/eureka/"]
        [routes.pay]
        path = "/pay/**"
        service = "billing"
    """)
    assert result.returncode == 0, result.stderr
    assert "billing" in result.stdout + result.stderr


def test_a_file_without_listeners_passes_check_with_a_warning(tmp_path):
    result = check_config(tmp_path, HELLO)
    assert result.returncode == 0
    assert re.search("warning: .*listener", result.stderr)


def test_strict_check_fails_on_a_warning(tmp_path):
    assert check_config(tmp_path, HELLO, "--strict").returncode == 1


def test_run_refuses_a_file_without_listeners(tmp_path):
    (tmp_path / "gatehouse.toml").write_text(HELLO)
    result = run_gatehouse(tmp_path, "run", "-c", "gatehouse.toml")
    assert result.returncode == 1
    assert "listener" in result.stderr


def test_run_refuses_a_wrong_file_with_its_position(tmp_path, refusing):
    (tmp_path / "gatehouse.toml").write_text(listener(refusing.address) + "colour = 1\n")
    result = run_gatehouse(tmp_path, "run", "-c", "gatehouse.toml")
    assert result.returncode == 1
    assert "gatehouse.toml:3:1: error:" in result.stderr


def test_run_names_a_port_that_is_in_use(tmp_path, scripted):
    (tmp_path / "gatehouse.toml").write_text(listener(scripted.address) + HELLO)
    result = run_gatehouse(tmp_path, "run", "-c", "gatehouse.toml")
    assert result.returncode == 1
    assert scripted.address in result.stderr
    assert "in use" in result.stderr


def test_run_announces_each_listener_before_it_is_ready(gateway):
    gateway.start(HELLO)
    before_ready = gateway.events.text().partition("] ready")[0]
    assert f"listening on {gateway.http_port.address}" in before_ready
    assert f"listening on {gateway.https_port.address}" in before_ready
