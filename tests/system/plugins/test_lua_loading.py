"""How a Lua script is checked, loaded and reloaded."""

import re

import pytest

from support.binary import check_config, run_gatehouse
from support.shipped_plugins import lua_plugin, start_script

EMPTY_HOOK = "function on_request() end"
COUNTING = """
    local seen = 0
    function on_request(request)
        seen = seen + 1
        request:respond(200, "seen " .. seen)
    end
"""

MISTAKES = {
    "syntax error": ("-- fine\nfunction on_request()\n  local = 1\nend", [], "script.lua:3:"),
    "error at the top level": (f"{EMPTY_HOOK}\nerror('on purpose')", [], "script.lua:2: on purpose"),
    "empty script": ("", [], "neither"),
    "local hook": ("local " + EMPTY_HOOK, [], "neither"),
    "hook that is no function": ("on_response = 1", [], "on_response must be a function"),
    "sleep at the top level": (f"{EMPTY_HOOK}\ngatehouse.sleep(1)", [], "script.lua:2:"),
    "compiled code": ("\x1bLuaT", [], "binary"),
    "too much at the top level": ("big = ('x'):rep(1 << 20)", ['memory = "512KiB"'], '"memory"'),
    "too little memory": (EMPTY_HOOK, ['memory = "1KiB"'], "256KiB"),
    "no instructions": (EMPTY_HOOK, ["instructions = 0"], "instructions"),
    "value that is no text": (EMPTY_HOOK, ["values = { a = { b = 1 } }"], "values"),
    "values that are no table": (EMPTY_HOOK, ['values = "a"'], "values"),
    "unknown key": (EMPTY_HOOK, ["instrutcions = 5000"], "instrutcions"),
}


@pytest.mark.parametrize("script, config, words", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_fails_check_at_its_line(tmp_path, script, config, words):
    result = check_config(tmp_path, lua_plugin(tmp_path, script, *config))
    assert result.returncode != 0
    assert "gatehouse.toml:3" in result.stderr and words in result.stderr, result.stderr


@pytest.mark.parametrize("config, words", [('{ script = "absent.lua" }', "absent.lua"), ("{}", "script")])
def test_a_missing_script_fails_check(tmp_path, config, words):
    result = check_config(tmp_path, f'[plugins.script]\nfile = "lua"\nconfig = {config}\n')
    assert result.returncode != 0
    assert words in result.stderr


@pytest.mark.parametrize("first_line", ["\ufeff-- from Notepad", "#!/usr/bin/lua", "\ufeff#!/usr/bin/lua"])
def test_a_bom_a_shebang_and_crlf_work_and_keep_the_line_numbers(tmp_path, first_line):
    script = f"{first_line}\r\n{EMPTY_HOOK}\r\n"
    assert check_config(tmp_path, lua_plugin(tmp_path, script)).returncode == 0
    assert "script.lua:3:" in check_config(tmp_path, lua_plugin(tmp_path, script + "= 1\r\n")).stderr


def test_a_script_may_forbid_unknown_globals(tmp_path):
    script = EMPTY_HOOK + " setmetatable(_G, { __index = function(_, name) error(name) end })"
    assert check_config(tmp_path, lua_plugin(tmp_path, script)).returncode == 0


def test_values_may_have_any_name(gateway, backend):
    start_script(gateway, backend, """
        function on_request(request)
            request:respond(200, gatehouse.values["shop.example.com"] .. gatehouse.values["a b"])
        end
    """, 'values = { "shop.example.com" = "1", "a b" = "2" }')
    assert gateway.get("/").text == "12"


def test_globals_last_over_a_reload_unless_the_script_has_changed(gateway, backend):
    start_script(gateway, backend, COUNTING)
    assert gateway.get("/").text == "seen 1"
    gateway.reload()
    assert gateway.get("/").text == "seen 2"
    (gateway.folder / "script.lua").write_text(COUNTING.replace('"seen "', '"now "'))
    gateway.reload()
    assert gateway.get("/").text == "now 1"


def test_a_broken_script_leaves_the_old_one_serving(gateway, backend):
    start_script(gateway, backend, COUNTING)
    gateway.get("/")
    (gateway.folder / "script.lua").write_text("\nfunction (")
    assert not gateway.try_reload()
    gateway.events.wait_for("script.lua:2:")
    assert gateway.get("/").text == "seen 2"


def test_one_instance_serves_every_worker(gateway, backend):
    start_script(gateway, backend, COUNTING, keys="instances = 1", tables="[gateway]\nworkers = 2\n")
    exchanges = [gateway.http1().begin("GET", "/") for _ in range(40)]
    assert {each.read_response().text for each in exchanges} == {f"seen {n}" for n in range(1, 41)}


def test_a_counter_shows_in_the_status(gateway, backend):
    start_script(gateway, backend, """
        local widgets = gatehouse.counter("widgets")
        function on_request() widgets:add() widgets:add(4710) end
    """)
    gateway.get("/")
    status = run_gatehouse(gateway.folder, "status", "apps", "--config", gateway.config_path)
    assert re.search(r"widgets\W+4711\b", status.stdout), status.stdout + status.stderr
