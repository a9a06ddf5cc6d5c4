"""No client gets past a filter, or uses up what other routes' plugins need."""

import subprocess
from pathlib import Path

import pytest

from support.configs import proxy_to
from support.puppet import FILTERED, PLUGIN_FAILED, puppet, script
from support.servers.backend import send_raw
from support.waiting import TIMEOUT, wait_until

HEADERS = Path(__file__).parents[3] / "plugins/include"
CONTINUE = 'on_failure = "continue"'
ANSWERING = '[routes.all]\npath = "/**"\nrespond.status = 204\n' + FILTERED
OVERLOADED = (503, "overloaded")


@pytest.mark.parametrize("afterwards", ["throw oops", "sleep 60000"])
def test_a_refusal_stands_whatever_goes_wrong_after_it(gateway, backend, afterwards):
    gateway.start(proxy_to(backend, route=FILTERED) + puppet(CONTINUE, timeout="200ms"))
    assert gateway.get("/", script(f"forbidden; {afterwards}")).failure == (403, "forbidden")


def test_a_negative_status_is_a_failure_like_any_other(gateway, backend):
    gateway.start(proxy_to(backend, route=FILTERED) + puppet())
    assert gateway.get("/", script("fail -1")).failure == PLUGIN_FAILED


def test_a_path_that_is_changed_loses_its_exception(gateway, backend):
    gateway.start(proxy_to(backend, route='filters = ["puppet", "guard"]') + puppet()
                  + puppet('except_paths = "/health"', name="guard", request="forbidden"))
    assert gateway.get("/health").status == 200
    assert gateway.get("/health", script("set_path /admin")).failure == (403, "forbidden")


def test_a_removed_header_does_not_come_back_as_a_trailer(gateway, scripted):
    gateway.start(proxy_to(scripted, route=FILTERED) + puppet(request="remove_header x-admin"))
    gateway.http1().send_raw(b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
                             b"1\r\nx\r\n0\r\nx_admin: 1\r\nx-sum: 2\r\n\r\n")
    request = scripted.accept().read_request()
    assert request.trailers.fields == [("x-sum", "2")]


def test_a_replaced_response_keeps_its_trailers(gateway, backend):
    backend.behaviour = send_raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                 b"3\r\nold\r\n0\r\ngrpc-status: 0\r\n\r\n")
    gateway.start(proxy_to(backend, route=FILTERED) + puppet(response="body 100; set_body newer"))
    response = gateway.connect("http2").get("/")
    assert (response.text, response.trailers["grpc-status"]) == ("newer", "0")


@pytest.mark.parametrize("change", ["set_body newer", "stream_body"])
def test_a_head_response_whose_body_would_change_states_no_length(gateway, backend, change):
    gateway.start(proxy_to(backend, route=FILTERED) + puppet(file="streaming", response=change))
    response = gateway.request("HEAD", "/")
    assert (response.status, "content-length" in response.headers) == (200, False)


def test_a_grpc_call_that_keeps_a_hook_waiting_for_its_body_times_out(gateway):
    gateway.start(ANSWERING + puppet(request="body 100") + '[limits]\nbody_timeout = "200ms"\n')
    gateway.connect("h2c").begin_upload("POST", "/", {"content-type": "application/grpc"})
    assert gateway.access.wait_for(path="/")["cause"] == "client_timeout"


def test_hooks_that_wait_for_bodies_leave_half_of_the_fibers_to_others(gateway):
    gateway.start(ANSWERING + puppet(CONTINUE) + "[gateway]\nworkers = 64\n")
    client = gateway.connect("h2c")
    uploads = [client.begin_upload("POST", "/", script("body 100")) for _ in range(8192 // 2 // 64 + 1)]
    assert uploads[0].read_response().failure == (408, "client_timeout")
    assert client.get("/").status == 204


def test_requests_are_turned_away_while_on_end_cannot_keep_up(gateway):
    gateway.start(ANSWERING + puppet(end="sleep 60000") + '[gateway]\ndrain_timeout = "0s"\n')
    client = gateway.http1()
    assert {client.get("/").status for _ in range(2048)} == {204}
    wait_until(lambda: client.get("/").failure == OVERLOADED, "a refusal")


def test_a_request_that_a_reload_leaves_behind_still_reaches_its_services(gateway, backend, latch):
    gateway.start(ANSWERING + puppet() + f'[services.old]\nservers = ["{backend.address}"]\n')
    exchange = gateway.http1().begin("GET", "/", script("park latch; fetch old / GET"))
    latch.wait_for()
    gateway.reload(ANSWERING + puppet())
    latch.open()
    assert (exchange.read_response().status, backend.targets) == (204, ["/"])


def test_a_private_hook_does_not_compile():
    source = ("#include <gatehouse/plugin.hpp>\n"
              "class Guard { void on_request(gatehouse::Request&) {} };\nGATEHOUSE_PLUGIN(Guard)\n")
    result = subprocess.run(["g++", "-std=c++17", "-fsyntax-only", f"-I{HEADERS}", "-xc++", "-"],
                            input=source, capture_output=True, text=True, timeout=3 * TIMEOUT)
    assert "on_request must be public" in result.stderr
