"""A script's time is charged inside library calls too, and a long hook lets the worker serve others."""

import subprocess
from pathlib import Path

import pytest

from support.binary import SANITIZED
from support.configs import HELLO
from support.protocol import http2_frames as frames
from support.shipped_plugins import PLUGIN_FAILED, start_script

CASES = Path(__file__).with_name("lua_library_cases.lua")
ENDLESS = "instructions = 1_000_000_000_000"


def test_the_replaced_functions_do_as_luas_own(gateway, backend):
    start_script(gateway, backend, CASES.read_text(), ENDLESS)
    wanted = subprocess.run(["lua5.4", CASES], capture_output=True, check=True).stdout.split(b"\n")
    got = gateway.get("/").body.split(b"\n")
    assert len(wanted) > 25_000
    assert [pair for pair in zip(got, wanted, strict=True) if pair[0] != pair[1]][:5] == []


@pytest.mark.parametrize("call, result", [
    ('#text:match("^%s*(.-)%s*$")', "60002"),
    ('#text:gsub("%s+$", "")', "60002"),
    ('text:find(".-x.- .-y")', "nil"),
    ('(" "):rep(1 << 20):find((" "):rep(1 << 19) .. "y", 1, true)', "nil"),
    ('#(""):rep(1 << 60)', "0"),
])
def test_what_was_quadratic_fits_the_usual_limit(gateway, backend, call, result):
    start_script(gateway, backend, f"""
        function on_request(request)
            local text = request:header("x-text")
            request:respond(200, tostring({call}))
        end
    """, *(["instructions = 100_000_000"] if SANITIZED else []))
    assert gateway.get("/", {"x-text": "x" + " " * 60_000 + "x"}).text == result


HUGE = "setmetatable({}, { __len = function() return 1 << 30 end, __index = rawlen, __newindex = rawlen })"


@pytest.mark.parametrize("call", [
    '(" "):rep(60000):find("(.-)(.-)%2%1y")',
    '("("):rep(1 << 20):find("%b()")',
    '("x"):rep(1 << 20):gsub("", ("%0"):rep(1 << 20))',
    "table.move({}, 1, 1 << 60, 2)",
    f"table.insert({HUGE}, 1, 1)",
    f"table.remove({HUGE}, 1)",
    f"table.sort({HUGE})",
    f"table.concat({HUGE})",
    'local text = ("x"):rep(1 << 24) while true do utf8.len(text) end',
    'local text = ("\\1"):rep(1 << 20) while true do text.format("%q", text) end',
    "while true do request:body() end",
    'while true do pcall(request.set_header, request, "bad name", "x") end',
    'local text = ("x"):rep(20000) while true do table.concat({ text, text, text }) end',
])
def test_a_long_library_call_uses_up_the_instructions(gateway, backend, call):
    start_script(gateway, backend, f"function on_request(request) {call} end", "instructions = 500_000")
    assert gateway.get("/").failure == PLUGIN_FAILED
    gateway.events.wait_for("instructions")


def test_other_routes_are_served_while_a_hook_computes(gateway, backend):
    start_script(gateway, backend, 'function on_request() print("begun") while true do end end', ENDLESS,
                 tables=HELLO)
    exchange = gateway.http1().begin("GET", "/")
    gateway.events.wait_for("begun")
    assert gateway.get("/hello").status == 200
    assert gateway.access.records(path="/") == []
    exchange.cancel()
    gateway.drop_clients()
    gateway.access.wait_for(path="/", cause="client_closed")


def test_globals_stay_as_they_are_while_a_hook_yields(gateway, backend):
    start_script(gateway, backend, """
        function on_request(request)
            caller = request:query()
            for _ = 1, 3000000 do end
            request:respond(200, caller)
        end
    """, ENDLESS)
    exchanges = [gateway.http1().begin("GET", f"/?{index}") for index in range(6)]
    assert [each.read_response().text for each in exchanges] == list("012345")


def test_a_hook_whose_client_leaves_while_it_yields_gets_to_finish(gateway, backend):
    start_script(gateway, backend, """
        busy = 0
        function on_request(request)
            if request:query() == "look" then return request:respond(200, tostring(busy)) end
            busy = busy + 1
            print("begun")
            local start = os.clock()
            repeat until os.clock() > start + 0.015
            busy = busy - 1
        end
    """, ENDLESS)
    client = frames.FrameClient(gateway)
    client.send(frames.request(1, "GET", "/"))
    client.send(frames.number_frame(frames.RST_STREAM, 1, 8))
    gateway.events.wait_for("begun")
    assert gateway.get("/?look").text == "0"


@pytest.mark.parametrize("call, message", [
    ('("x"):find(("a?"):rep(1 << 20))', "pattern too complex"),
    ('os.date(("%c"):rep(1 << 20))', "up to 64 KiB"),
    ('("x"):rep(1 << 20):pack()', "up to 64 KiB"),
])
def test_a_huge_pattern_or_format_is_refused(gateway, backend, call, message):
    start_script(gateway, backend, f"function on_request() {call} end")
    assert gateway.get("/").failure == PLUGIN_FAILED
    gateway.events.wait_for(message)


def test_a_plugin_that_floods_the_log_leaves_another_its_say(gateway, backend):
    (gateway.folder / "other.lua").write_text('function on_request() gatehouse.log("warn", "only once") end')
    other = """
        [plugins.other]
        file = "lua"
        config = { script = "other.lua" }
        [routes.other]
        path = "/other"
        filters = ["other"]
        respond = { status = 204 }
    """
    flood = 'function on_request() for n = 1, 300 do gatehouse.log("warn", n .. "") end end'
    start_script(gateway, backend, flood, tables=other)
    assert (gateway.get("/").status, gateway.get("/other").status) == (200, 204)
    assert gateway.events.wait_for("only once").message == "plugin other: only once"


def test_many_keys_parse_a_long_query_once(gateway, backend):
    start_script(gateway, backend, """
        function on_request(request)
            for index = 1, 1000 do request:key("query:k" .. index) end
            request:respond(200, request:key("query:last"))
        end
    """, ENDLESS)
    assert gateway.get("/?" + "a&" * 30_000 + "last=1").text == "1"


@pytest.mark.parametrize("loop", ["gatehouse.sleep(0)", "pcall(gatehouse.sleep, 0)", ""])
def test_a_loop_ends_at_its_timeout(gateway, backend, loop):
    start_script(gateway, backend, f"function on_request() while true do {loop} end end", ENDLESS,
                 keys='timeout = "100ms"')
    assert gateway.get("/").failure == PLUGIN_FAILED
    gateway.events.wait_for("longer than 100ms")
