"""Which filters a request meets, and in what order."""

import pytest

from support.configs import proxy_to, responder
from support.puppet import FILTERED, HANDLED, PLUGIN_FAILED, puppet, script
from support.servers.backend import answer


def marker(name, *keys, file="parking"):
    """A filter that adds its name to x-seen on the way in and out."""
    mark = f"add_header x-seen {name}"
    return puppet(*keys, name=name, file=file, request=mark, response=mark)


THREE = marker("a") + marker("b", file="quick") + marker("c")
ALL_THREE = 'filters = ["a", "b", "c"]\n'


def seen(message):
    return "".join(message.headers.all("x-seen"))


def test_requests_go_in_order_and_responses_in_reverse(gateway, backend, protocol):
    gateway.start(THREE + proxy_to(backend, route='filters = ["c", "a", "b"]'))
    response = gateway.connect(protocol).get("/")
    assert (seen(backend.last_request), seen(response), response.text) == ("cab", "bac", "backend")


@pytest.mark.parametrize("keys, expected", [
    ("", "ab"),
    ('filters = ["c"]', "abc"),
    ("filters = []", "ab"),
    ('filters = ["c", "a"]', "abc"),
    ('filters = ["c"]\nskip_filters = ["a"]', "bc"),
    ('skip_filters = ["a", "b"]', ""),
])
def test_default_filters_come_first_and_only_skip_filters_leaves_one_out(gateway, backend, keys, expected):
    gateway.start(THREE + '[defaults.routes]\nfilters = ["a", "b"]\n' + proxy_to(backend, route=keys))
    assert seen(gateway.get("/")) == expected[::-1]
    assert seen(backend.last_request) == expected


def test_a_route_without_filters_never_meets_a_plugin(gateway, control):
    gateway.start(puppet() + responder("plain", 'path = "/"') + responder("other", 'path = "/o"', FILTERED))
    assert (gateway.get("/").text, gateway.get("/o").text) == ("plain", "other")
    control.wait_until_all_ended(1)


def test_a_filter_is_skipped_for_its_except_paths(gateway, backend):
    gateway.start(marker("a", 'except_paths = ["/health", "/open/**"]') + marker("b")
                  + proxy_to(backend, route='filters = ["a", "b"]'))
    for target in ("/health", "/health?x=1", "/open/a/b", "/%68ealth"):
        assert (seen(gateway.get(target)), seen(backend.last_request)) == ("b", "b"), target
    for target in ("/", "/healthy", "/health/x", "/x/health", "/x?/health", "/x;/health", "/Health"):
        assert (seen(gateway.get(target)), seen(backend.last_request)) == ("ba", "ab"), target


@pytest.mark.parametrize("target", ["/open/../secret", "/open/%2e%2e/secret", "/open/..%2Fsecret"])
def test_no_spelling_of_a_guarded_path_passes_as_an_exception(gateway, backend, target):
    gateway.start(puppet('except_paths = ["/open/**"]', request="forbidden")
                  + proxy_to(backend, route=FILTERED))
    assert gateway.get(target).status in (400, 403)
    assert backend.requests == []


@pytest.mark.parametrize("step, failure", [
    ("respond 418 tea", (418, None)),
    ("unauthenticated", (401, "unauthenticated")),
    ("forbidden", (403, "forbidden")),
    ("throw oops", PLUGIN_FAILED),
])
def test_only_filters_that_let_the_request_pass_see_its_response(gateway, control, backend, protocol, step,
                                                                 failure):
    gateway.start(THREE + proxy_to(backend, route=ALL_THREE))
    response = gateway.connect(protocol).get("/", script(step, name="b"))
    assert (response.failure, seen(response), backend.requests) == (failure, "a", [])
    assert gateway.access.record_of(response).get("cause") == failure[1]
    for name, requests in (("a", 1), ("b", 1), ("c", 0)):
        control.wait_until_all_ended(requests, name)


@pytest.mark.parametrize("target, failure", [
    ('respond = { status = 202, body = "fixed" }', (202, None)),
    ('redirect = { to = "/elsewhere" }', (302, None)),
    ('url = "http://{refusing}"', (502, "connect_refused")),
    ('url = "http://{silent}"\nresponse_timeout = "50ms"', (504, "response_timeout")),
], ids=["respond", "redirect", "refused", "timeout"])
def test_response_hooks_run_on_what_gatehouse_answers_itself(gateway, refusing, scripted, protocol, target,
                                                             failure):
    target = target.replace("{refusing}", refusing.address).replace("{silent}", scripted.address)
    gateway.start(THREE + f'[routes.all]\npath = "/**"\n{ALL_THREE}{target}\n')
    response = gateway.connect(protocol).get("/")
    assert (response.failure, seen(response)) == (failure, "cba")


def test_a_handler_comes_after_the_filters(gateway, protocol):
    gateway.start(THREE + puppet(request="header x-seen 2; respond 201 @") + HANDLED + ALL_THREE)
    response = gateway.connect(protocol).get("/")
    assert (response.status, response.text, seen(response)) == (201, "c", "cba")


def test_a_handler_that_does_not_respond_has_failed(gateway):
    gateway.start(puppet() + HANDLED)
    assert gateway.get("/").failure == PLUGIN_FAILED


def test_a_filter_may_skip_its_response_hook_and_still_learns_the_end(gateway, control, backend):
    gateway.start(THREE + proxy_to(backend, route=ALL_THREE))
    client = gateway.http1()
    assert seen(client.get("/", script("skip_response", name="b"))) == "ca"
    assert seen(client.get("/")) == "cba"
    control.wait_until_all_ended(2, "b")


def test_a_retry_runs_no_hook_again(gateway, backend):
    backend.behaviour = answer(503)
    gateway.start(THREE + proxy_to(backend, route=ALL_THREE + "retry.statuses = [503]"))
    assert seen(gateway.get("/")) == "cba"
    assert [seen(request) for request in backend.requests] == ["abc"] * 3


def test_a_fallback_starts_from_what_the_filters_left_and_runs_the_rest_of_its_own(gateway, backend, refusing,
                                                                                   protocol):
    gateway.start(THREE + proxy_to(refusing, route='filters = ["a", "b"]\nfallback = "spare"')
                  + f'[routes.spare]\nurl = "{backend.url}"\nfilters = ["b", "c"]\n')
    response = gateway.connect(protocol).get("/", script("set_path /changed; add_header x-seen a", name="a"))
    assert (backend.targets, seen(backend.last_request), seen(response)) == (["/changed"], "abc", "cba")


def test_a_fallbacks_own_guard_can_refuse(gateway, backend, refusing):
    gateway.start(puppet(request="forbidden") + proxy_to(refusing, route='fallback = "spare"')
                  + f'[routes.spare]\nurl = "{backend.url}"\n{FILTERED}')
    assert gateway.get("/").failure == (403, "forbidden")
    assert backend.requests == []


def test_pipelined_requests_are_answered_in_order_though_the_first_parks(gateway, backend):
    gateway.start(puppet() + proxy_to(backend, route=FILTERED))
    client = gateway.http1()
    client.send_raw(b"GET /1 HTTP/1.1\r\nHost: a\r\npuppet-request: sleep 30; respond 200 first\r\n\r\n"
                    b"GET /2 HTTP/1.1\r\nHost: a\r\n\r\n")
    assert [client.read_response().text for _ in range(2)] == ["first", "backend"]
