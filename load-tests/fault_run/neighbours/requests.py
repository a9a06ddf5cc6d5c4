"""Neighbours whose requests take a worker's time."""

import http.client
import time
from collections.abc import Mapping
from contextlib import closing

from ..findings import Finding, require
from .scene import Neighbour, Scene

ANSWER = "respond = { status = 204 }"
SCRIPT = """
local hogs = {
    trim = function(request) return request:header("x-text"):match("^%s*(.-)%s*$") end,
    rep = function() return (""):rep(1 << 60), ("x"):rep(1 << 40) end,
    find = function() return ("a"):rep(1 << 23):find(("a"):rep(1 << 22) .. "b", 1, true) end,
    move = function() table.move({}, 1, 1 << 60, 2) end,
    backtrack = function(request) return request:header("x-text"):match("(.-)(.-)%2%1y") end,
    spin = function() while true do end end,
    nap = function() while true do gatehouse.sleep(0) end end,
}
function on_request(request) hogs[request:query()](request) end
"""


def ask(scene: Scene, target: str, headers: Mapping[str, str], count: int = 1) -> tuple[set[int], float]:
    """The statuses, and the median of the seconds that a request took."""
    statuses, times = set(), []
    with closing(http.client.HTTPConnection(scene.plain.host, scene.plain.number, timeout=30)) as client:
        for _ in range(count):
            began = time.monotonic()
            client.request("GET", target, headers=dict(headers))
            response = client.getresponse()
            response.read()
            times.append(time.monotonic() - began)
            statuses.add(response.status)
    return statuses, sorted(times)[count // 2]


def routes_for_long_requests(scene: Scene) -> str:
    by_query = (f'[routes.q{index}]\npath = "/q"\nwhen = {{ "query:k{index}" = "v" }}\n{ANSWER}\n'
                for index in range(1000 * scene.size))
    by_suffix = (f'[routes.s{index}]\npath = "/s/**/*.e{index}"\n{ANSWER}\n'
                 for index in range(100 * scene.size))
    by_word = (f'[routes.w{index}]\npath = "/w"\nwhen."header:x-text".regex = ".*w{index}x.*"\n{ANSWER}\n'
               for index in range(300 * scene.size))
    return "".join([*by_query, *by_suffix, *by_word])


def long_requests(scene: Scene) -> list[Finding]:
    """60 KB requests meet 1,000 routes by query, 100 by suffix, and 300 by a word in a header"""
    findings = []
    words = "".join(f"w{index * 7 % 300}{'' if index % 30 else 'x'}" for index in range(15_000))
    for what, target in [("query", "/q?" + "".join(f"{index:x}=1&" for index in range(9000))),
                         ("path", "/s" + "/a" * 30_000), ("segment", "/s/" + "a.e" * 20_000),
                         ("header", "/w")]:
        statuses, seconds = ask(scene, target, {"x-text": words} if what == "header" else {}, 11)
        require(statuses <= {204, 404}, f"a long {what} got {statuses}")
        findings.append(Finding(f"a long {what} took {seconds * 1e3:.1f} ms", f"under {10 * scene.size} ms",
                                seconds < 0.01 * scene.size))
    return findings


def many_alike_routes(scene: Scene) -> str:
    by_header = (f'[routes.h{index}]\npath = "/h"\nwhen = {{ "header:x-tenant" = "t{index}" }}\n{ANSWER}\n'
                 for index in range(alike_routes(scene)))
    by_regex = (f'[routes.x{index}]\npath = "/x/{{id:[a-z]+-{index}}}"\n{ANSWER}\n'
                for index in range(alike_routes(scene)))
    return "".join([*by_header, *by_regex])


def alike_routes(scene: Scene) -> int:
    """Ten times as many would not fit under the cap on memory, and be refused at the start."""
    return 10_000 * min(scene.size, 3)


def many_routes(scene: Scene) -> list[Finding]:
    """Ordinary requests meet 10,000 routes by header, and as many by regular expression"""
    findings = []
    for what, target in [("header", "/h"), ("expression", "/x/abc-9999")]:
        before = scene.proxy.daemon.cpu_time()
        statuses, _ = ask(scene, target, {"x-tenant": "t9999"}, 3000)
        micros = (scene.proxy.daemon.cpu_time() - before).total / 3000 * 1e6
        require(statuses == {204}, f"a request by {what} got {statuses}")
        findings.append(Finding(f"one of {alike_routes(scene):,} by {what} took {micros:.0f} µs of CPU",
                                f"under {100 * scene.size} µs", micros < 100 * scene.size))
    return findings


def script_tables(scene: Scene) -> str:
    (scene.folder / "hogs.lua").write_text(SCRIPT)
    return f"""
        [plugins.hogs]
        file = "lua"
        config = {{ script = "hogs.lua" }}
        timeout = "500ms"
        guard = false
        [routes.hogs]
        path = "/lua"
        filters = ["hogs"]
        {ANSWER}
    """


def scripts(scene: Scene) -> list[Finding]:
    """A Lua script trims a 60 KB header, calls its library with huge sizes, and loops"""
    text = {"x-text": "x" + " " * 60_000 + "x"}
    wanted = {"trim": 204, "rep": 500, "find": 204, "move": 500, "backtrack": 500, "spin": 500, "nap": 500}
    wrong = [name for name, status in wanted.items()
             if ask(scene, f"/lua?{name}", text, scene.size)[0] != {status}]
    stalls = scene.proxy.daemon.output().count("blocking work belongs in offload")
    return [Finding(f"calls that ended wrongly: {', '.join(wrong) or 'none'}", "none", not wrong),
            Finding(f"a worker was held for over 100 ms {stalls} times", "0", not stalls)]


def dead_route(scene: Scene) -> str:
    return f'[routes.dead]\npath = "/dead"\nurl = "http://{scene.refusing.address}"\nbreaker = false\n'


def warnings(scene: Scene) -> list[Finding]:
    """3,000 requests fail"""
    statuses, _ = ask(scene, "/dead", {}, 3000 * scene.size)
    require(statuses == {502}, f"they got {statuses}")
    lines = scene.proxy.daemon.output().count("route dead")
    return [Finding(f"they left {lines} warnings", "under 50", lines < 50)]


NEIGHBOURS = [
    Neighbour("long-requests", long_requests, routes_for_long_requests),
    Neighbour("many-routes", many_routes, many_alike_routes),
    Neighbour("scripts", scripts, script_tables),
    Neighbour("warnings", warnings, dead_route),
]
