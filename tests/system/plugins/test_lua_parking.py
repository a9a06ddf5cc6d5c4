"""Lua hooks that wait: they interleave, and they end when their request does."""

import pytest

from support.clients.held_requests import RequestHolder
from support.configs import server_list
from support.servers.backend import answer
from support.shipped_plugins import PLUGIN_FAILED, start_script


@pytest.fixture
def side(new_backend):
    return new_backend("side")


def side_service(side):
    return f"[services.side]\nservers = {server_list(side)}\n"


def test_a_fetch_goes_to_a_service_with_all_its_fields(gateway, backend, side):
    side.behaviour = answer(201, b"made", {"X-Id": "7"})
    start_script(gateway, backend, """
        function on_request(request)
            local got = gatehouse.fetch {
                service = "side", target = "/new?a=1", method = "POST", body = "data",
                headers = { ["x-a"] = { "1", 2 } }, timeout = 60000, max_body = 4,
            }
            assert(got.ok and got.error == nil)
            request:respond(got.status, got.body .. got.headers["x-id"])
        end
    """, tables=side_service(side))
    response = gateway.get("/")
    assert (response.status, response.text) == (201, "made7")
    seen = side.last_request
    assert (seen.method, seen.target, seen.body) == ("POST", "/new?a=1", b"data")
    assert seen.headers.all("x-a") == ["1", "2"]


def test_a_fetch_without_a_response_says_why(gateway, backend, refusing):
    start_script(gateway, backend, """
        function on_request(request)
            local got = gatehouse.fetch(gatehouse.values.url)
            request:respond(200, ("%d %s %s"):format(got.status, got.ok, #got.error > 0))
        end
    """, f'values = {{ url = "http://{refusing.address}/" }}')
    assert gateway.get("/").text == "0 false true"


def test_fetch_all_asks_at_once_and_answers_in_order(gateway, backend, side):
    holder = RequestHolder(side)
    start_script(gateway, backend, f"""
        function on_request(request)
            assert(#gatehouse.fetch_all {{}} == 0)
            local second = {{ service = "side", target = "/held/2" }}
            local got = gatehouse.fetch_all {{ "{side.url}/held/1", second }}
            request:respond(200, got[1].body .. got[2].body)
        end
    """, tables=side_service(side))
    exchange = gateway.http1().begin("GET", "/")
    arrivals = [holder.next_arrival(), holder.next_arrival()]
    for arrival in sorted(arrivals, key=lambda each: each.request.target, reverse=True):
        arrival.peer.respond(200, arrival.request.target.encode())
    assert exchange.read_response().text == "/held/1/held/2"


def test_parked_hooks_keep_their_locals_and_share_globals(gateway, backend, side):
    holder = RequestHolder(side)
    start_script(gateway, backend, """
        begun = 0
        function on_request(request)
            begun = begun + 1
            local mine = begun
            local _, why = pcall(function()
                error(gatehouse.fetch { service = "side", target = "/held" }.body, 0)
            end)
            request:respond(200, table.concat({ request:path(), mine, begun, why }, " "))
        end
    """, tables=side_service(side))
    count = 150  # More than the Lua threads that are kept.
    held = [holder.hold(gateway, f"/{number}") for number in range(1, count + 1)]
    for number in [*range(1, count + 1, 2), *range(count, 0, -2)]:
        held[number - 1].peer.respond(200, b"for-%d" % number)
        assert held[number - 1].exchange.read_response().text == f"/{number} {number} {count} for-{number}"


def test_an_object_is_of_no_use_outside_its_hook(gateway, backend, side):
    holder = RequestHolder(side)
    start_script(gateway, backend, """
        function on_request(request)
            if request:path() == "/use" then return kept:set_header("x-stolen", "1") end
            kept = request
            gatehouse.fetch { service = "side", target = "/held" }
        end
    """, tables=side_service(side))
    held = holder.hold(gateway, "/keep")
    assert gateway.get("/use").failure == PLUGIN_FAILED
    held.peer.respond(200)
    assert held.exchange.read_response().status == 200
    assert gateway.get("/use").failure == PLUGIN_FAILED

    gateway.events.wait_for("only be used in the hook that was given it")
    assert "x-stolen" not in backend.last_request.headers


UNENDING_SCRIPT = """
    function on_request(request)
        if request:path() == "/calm" then return end
        print("waiting")
        while true do
            xpcall(gatehouse.sleep, function() while true do end end, 3600000)
            print("swallowed")
        end
    end
"""
NO_LIMIT = "instructions = 1_000_000_000_000"


def test_a_script_cannot_outlast_its_timeout(gateway, backend):
    start_script(gateway, backend, UNENDING_SCRIPT, NO_LIMIT, keys='timeout = "50ms"')
    assert gateway.get("/").failure == PLUGIN_FAILED
    gateway.stop()
    assert gateway.events.matching("swallowed") == []


def test_a_script_cannot_outlast_its_client(gateway, backend, protocol):
    start_script(gateway, backend, UNENDING_SCRIPT, NO_LIMIT)
    exchange = gateway.connect(protocol).begin("GET", "/left")
    gateway.events.wait_for("waiting")
    exchange.cancel()

    assert gateway.access.wait_for(path="/left")["cause"] == "client_closed"
    assert gateway.get("/calm").status == 200
    gateway.stop()
    assert gateway.events.matching("swallowed") == []


def test_a_parked_hook_finishes_on_the_script_it_began_with(gateway, backend, side):
    holder = RequestHolder(side)
    start_script(gateway, backend, """
        function on_request(request)
            gatehouse.fetch { service = "side", target = "/held" }
            request:respond(200, "finished")
        end
    """, tables=side_service(side))
    held = holder.hold(gateway)
    (gateway.folder / "script.lua").write_text("function on_request(request) request:respond(200, 'new') end")
    gateway.reload()
    assert gateway.get("/").text == "new"
    held.finish()
