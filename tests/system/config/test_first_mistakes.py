"""What a newcomer tries, or gets wrong, is met with advice."""

import pytest

from support.binary import check_config, run_gatehouse
from support.configs import HELLO, proxy_to


@pytest.mark.parametrize("content, advice", [
    ("# café".encode("cp1252"), "save the file as UTF-8"),
    (HELLO.encode("utf-16"), "save the file as UTF-8"),
    ("[gateway]\nname = “edge”".encode(), "curly quotes"),
    ("[routes.café]".encode(), 'a name that needs "quotes"'),
], ids=["cp1252", "utf-16", "quotes", "name"])
def test_a_file_that_an_editor_spoilt(tmp_path, content, advice):
    (tmp_path / "g.toml").write_bytes(content)
    result = run_gatehouse(tmp_path, "check", "g.toml")
    assert result.returncode == 1 and advice in result.stderr


def test_help_is_a_command_too(tmp_path):
    for command in [[], ["drain"]]:
        result = run_gatehouse(tmp_path, "help", *command)
        assert result.returncode == 0 and result.stdout == run_gatehouse(tmp_path, *command, "--help").stdout


@pytest.mark.parametrize("version, warns", [("2", False), ("v2", True)])
def test_an_arm_that_no_written_server_belongs_to(tmp_path, version, warns):
    result = check_config(tmp_path, f"""
        [services.shop]
        servers = ["127.0.0.1:8081", {{ address = "127.0.0.1:8082", metadata.version = "2" }}]
        [routes.shop]
        path = "/**"
        split = [{{ service = "shop", weight = 9 }},
                 {{ service = "shop", weight = 1, name = "canary", metadata.version = "{version}" }}]
    """)
    assert result.returncode == 0 and ("none of its servers" in result.stderr) == warns


def test_draining_the_last_server_says_so(gateway, control, backend, refusing):
    gateway.start(proxy_to(backend, refusing))
    assert "no other" not in control.must("drain", "app", refusing.address)
    assert "the service has no other" in control.must("drain", "app", backend.address)


def test_ending_the_log_level_names_a_route_that_keeps_its_own(gateway, control):
    gateway.start(HELLO)
    control.must("log-level", "debug", "--route", "hello")
    assert "--route hello still has its own" in control.must("log-level", "auto")
