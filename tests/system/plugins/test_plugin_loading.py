"""How a plugin reads its `config`, and how one that cannot be used is reported."""

import re
from pathlib import Path

import pytest

from support.binary import check_config, run_gatehouse
from support.configs import HELLO, proxy_to, responder
from support.puppet import HANDLED, TWO_WORKERS, ask, library, plugin, puppet
from support.server_lists import proxy_to_source
from support.servers.backend import echo
from support.waiting import wait_until

SERVICE = '[services.s]\nservers = ["127.0.0.1:8081"]\n'
ROUTE = responder("a", 'path = "/a"')
FLEET = plugin("fleet", "fleet")


def reads(step, setting):
    return puppet(create=step) + setting


# Each mistake is on the last line; the second item must appear in its message.
UNLOADABLE = {
    "missing file": (plugin("p", Path("libabsent.so")), "libabsent.so"),
    "unknown shipped plugin": (plugin("p", Path("nonesuch")), "nonesuch"),
    "not a shared object": (plugin("p", Path("./gatehouse.toml")), "gatehouse.toml"),
    "truncated file": (plugin("p", Path("libhalf.so")), "libhalf.so"),
    "folder": (plugin("p", Path("./state")), "state"),
    "missing symbol": (plugin("p", "no_symbol"), "gatehouse_plugin"),
    "unresolved symbol": (plugin("p", "unresolved"), "defined_nowhere"),
    "newer ABI": (plugin("p", "newer_abi"), "libnewer_abi.so"),
    "table without a size": (plugin("p", "no_size"), "libno_size.so"),
    "hook beyond the table's size": (plugin("p", "short_table") + '[routes.a]\npath = "/"\nhandler = "p"',
                                     "on_request"),
    "refused config": (reads("refuse colour too%20loud", 'config.colour = "red"'), "too loud"),
}
MISTAKES = {
    **UNLOADABLE,
    "key never asked for": (puppet() + "config.colour = 1", "colour"),
    "text for a number": (reads("number n", 'config.n = "many"'), "n"),
    "table for a text": (reads("text t", "config.t = { a = 1 }"), "t"),
    "list for a text": (reads("text t", 'config.t = ["a", "b"]'), "list"),
    "text for a flag": (reads("flag f", 'config.f = "yes"'), "f"),
    "bad size": (reads("bytes b", 'config.b = "9 pints"'), "pints"),
    "bad duration": (reads("duration d", 'config.d = "5 parsecs"'), "parsecs"),
    "missing file of its own": (reads("file f", 'config.f = "absent.txt"'), "absent.txt"),
    "unknown pool": (reads("pool p", 'config.p = "nowhere"'), "nowhere"),
    "bad request key": (reads("request_key k", 'config.k = "heder:x"'), "heder"),
    "no instances": (puppet() + "instances = 0", "instances"),
    "unknown on_failure": (puppet() + 'on_failure = "ignore"', "continue"),
    "bad except path": (puppet() + 'except_paths = ["health"]', "/"),
    "pool without threads": ("[thread_pools.p]\nthreads = 0", "threads"),
    "unknown filter": (puppet() + ROUTE + 'filters = ["pupet"]', "pupet"),
    "unknown skipped filter": (ROUTE + 'skip_filters = ["nobody"]', "nobody"),
    "unknown handler": ('[routes.a]\npath = "/"\nhandler = "nobody"', "nobody"),
    "filter without such hooks": (FLEET + ROUTE + 'filters = ["fleet"]', "fleet"),
    "handler without on_request": (FLEET + '[routes.a]\npath = "/"\nhandler = "fleet"', "on_request"),
    "unknown rule": (SERVICE + 'balance = { plugin = "nobody" }', "nobody"),
    "rule without its hook": (puppet() + SERVICE + 'balance = { plugin = "puppet" }', "choose_server"),
    "check without its hook": (puppet() + SERVICE + 'health = { plugin = "puppet" }', "check_health"),
    "subset without its hook": (puppet() + SERVICE + 'subset = { plugin = "puppet" }', "filter_servers"),
    "list without its hook": (puppet() + '[services.s]\ndiscovery = { plugin = "puppet" }', "list_servers"),
    "app table in the main file": ("[app]", "app"),
}


def write_half_a_plugin(folder):
    code = library("parking").read_bytes()
    (folder / "libhalf.so").write_bytes(code[:20_000])


def is_reported(output, text, part):
    line = text.rstrip("\n").count("\n") + 1
    return re.search(rf"gatehouse\.toml:{line}:\d+:.*{re.escape(part)}", output)


@pytest.mark.parametrize("text, part", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_fails_check_at_its_line(tmp_path, text, part):
    write_half_a_plugin(tmp_path)
    result = check_config(tmp_path, text)
    assert result.returncode == 1 and is_reported(result.stderr, text, part), result.stderr


def test_a_plugin_that_cannot_be_used_refuses_the_reload_and_the_old_one_serves_on(gateway):
    write_half_a_plugin(gateway.folder)
    gateway.start(puppet() + HANDLED)
    for count, (text, part) in enumerate(UNLOADABLE.values(), 1):
        assert not gateway.try_reload(text + "\n" + HELLO), text
        assert is_reported(gateway.events.text(), text, part), gateway.events.text()
        assert ask(gateway, "count", "/hello") == str(count)


@pytest.mark.parametrize("text, part", [
    ("[plugins.p]\ninstances = 1", "file"),
    (puppet(create="text colour"), "colour"),
    (puppet(create="throw no-database"), "no-database"),
    (puppet(create="throw_number"), "puppet"),
    (puppet(create="sleep 1"), "puppet"),
    (puppet(create="counters 254"), "256"),
    (puppet("instances = 1", file="streaming") + TWO_WORKERS, "instance"),
    (plugin("fleet", "fleet", "instances = 1") + TWO_WORKERS + SERVICE + 'balance.plugin = "fleet"',
     "instance"),
], ids=["no file", "required key", "throws", "throws a number", "parks", "257 counters", "few for chunks",
        "few for a rule"])
def test_a_plugin_that_cannot_be_made_fails_check(tmp_path, text, part):
    result = check_config(tmp_path, text)
    assert result.returncode == 1 and re.search(r"gatehouse\.toml:\d+", result.stderr), result.stderr
    assert part in result.stderr


def test_a_gateway_does_not_start_with_a_broken_plugin(gateway):
    gateway.write_config(plugin("p", "newer_abi") + HELLO)
    result = run_gatehouse(gateway.folder, "run", "--config", gateway.config_path)
    assert result.returncode == 1 and "libnewer_abi.so" in result.stderr


def test_each_kind_of_setting_can_be_read(gateway):
    (gateway.folder / "key.txt").write_text("from a file")
    steps = ("text name; text_or absent default; number limits.count; flag on; flag off; bytes limits.size;"
             "duration wait; file key; pool pool; pool no_pool; request_key by; list many; list one;"
             "keys limits; path key")
    gateway.start(puppet(create=steps) + """
        config.name = "${NAME}"
        config.limits = { count = -7, size = "2KiB" }
        config.on = true
        config.wait = "1m30s"
        config.key = "key.txt"
        config.pool = "database"
        config.by = "cookie:sid"
        config.many = ["a", "b"]
        config.one = "c"
        [thread_pools.database]
    """ + HANDLED, env={"NAME": "substituted"})
    *values, path = ask(gateway, "created").split("|")
    assert values == ["substituted", "default", "-7", "yes", "no", "2048", "90000", "from a file", "database",
                      "default", "cookie:sid", "a,b", "c", "count,size"]
    assert gateway.folder / path == gateway.folder / "key.txt"


def test_relative_paths_start_at_the_configuration(tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    (folder / "libnear.so").symlink_to(library("parking"))
    (folder / "key.txt").touch()
    (folder / "gatehouse.toml").write_text(puppet(file=Path("libnear.so"), create="file key", key="key.txt"))
    result = run_gatehouse(tmp_path, "check", "--config", folder / "gatehouse.toml")
    assert result.returncode == 0, result.stderr


def test_a_plugin_may_have_256_counters(gateway, control):
    gateway.start(puppet(create="counters 253") + TWO_WORKERS)
    assert len(control.counters()) == 256


@pytest.mark.parametrize("name", ["abi_1_c", "abi_1_cpp"])
def test_a_plugin_built_against_the_first_headers_works(gateway, control, backend, protocol, name):
    backend.behaviour = echo
    gateway.start(plugin("old", name) + "config.factor = 2\n" + proxy_to(backend, route='filters = ["old"]'))
    response = gateway.connect(protocol).request("POST", "/path", {"x-secret": "1"}, b"body")
    assert (response.status, response.text, response.headers["x-abi"]) == (201, "400 body", "1")
    assert backend.targets == ["/path"] * 2 and "x-secret" not in backend.last_request.headers
    gateway.events.wait_for("first ABI offloaded", response.trace_id)
    wait_until(lambda: control.counters("old") == {"ended": 1}, "on_end")


def test_a_plugin_built_against_the_first_headers_keeps_its_roles_about_servers(gateway, backend):
    roles = "".join(f'{key}.plugin = "old"\n' for key in ("discovery", "subset", "health", "balance"))
    gateway.start(plugin("old", "abi_1_cpp", server=backend.address) + proxy_to_source(roles))
    assert gateway.get("/").text == "backend"
    for role in ("filtered", "checked"):
        gateway.events.wait_for(f"first ABI {role}")
