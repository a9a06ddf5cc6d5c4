"""Which built-in filters a request meets: lists, defaults, exceptions, fallbacks and apps."""

from support.configs import HELLO, proxy_to, responder
from support.control import app
from support.guards import (FORBIDDEN, UNAUTHENTICATED, admitted, api_keys, filter_table, key_of, preflight,
                            uses)
from support.protocol import websocket
from support.puppet import puppet, script
from support.servers.backend import answer
from support.tokens import SECRET, bearer, signer

KEYS = filter_table("keys", "api_key", api_keys("acme"))
NOBODY = filter_table("nobody", "ip_access", 'deny = ["0.0.0.0/0"]')
TWICE = filter_table("twice", "rate_limit", 'rate = "2/h"')
LOGIN = filter_table("login", "jwt", f'secret = "{SECRET}"')
ACME = key_of("acme")


def by_default(*names):
    return "[defaults.routes]\n" + uses(*names)


def at(name, *keys):
    return responder(name, f'path = "/{name}/**"', *keys)


def test_the_first_to_refuse_ends_the_request(gateway):
    gateway.start(KEYS + NOBODY + TWICE + at("a", uses("keys", "nobody")) + at("b", uses("nobody", "keys"))
                  + at("c", uses("keys", "twice")) + at("d", uses("twice", "keys")))
    assert [gateway.get(target).status for target in ("/a", "/b")] == [401, 403]
    assert [gateway.get(target).status for target in ["/c"] * 3 + ["/d"] * 3] == [401] * 5 + [429]


def test_defaults_come_first_and_only_skip_filters_leaves_one_out(gateway):
    gateway.start(KEYS + NOBODY + TWICE + by_default("keys") + at("own", uses("nobody")) + at("empty", uses())
                  + at("open", 'skip_filters = ["keys"]'))
    assert [gateway.get(target).status for target in ("/own", "/empty", "/open")] == [401, 401, 200]
    assert gateway.get("/own", ACME).failure == FORBIDDEN
    gateway.reload(TWICE + by_default("twice") + at("again", uses("twice")))
    assert admitted(gateway, 3, "/again") == 2


def test_every_filter_takes_except_paths_and_no_spelling_widens_them(gateway, backend, refusing):
    kinds = {"api_key": api_keys("acme"), "ip_access": 'deny = "0.0.0.0/0"', "jwt": f'secret = "{SECRET}"',
             "forward_auth": f'url = "http://{refusing.address}"', "rate_limit": 'rate = "1/h"',
             "cors": 'origins = "*"'}
    excepting = 'except_paths = ["/health", "/docs/**"]'
    gateway.start("".join(filter_table(kind, kind, keys, excepting) for kind, keys in kinds.items())
                  + proxy_to(backend, route=uses(*kinds)))
    for target in ("/health", "/health?full", "/docs/a/b"):
        response = gateway.get(target, {"Origin": "https://app.test"})
        assert response.status == 200 and "access-control-allow-origin" not in response.headers
    for target in ("/healthy", "/health/a", "/a/health", "/a?/health", "/a;/health", "/docs/../a",
                   "/docs/%2e%2e/a", "/docs/..%2fa", "/docs/..;/a", "/docs%2fa", "/HEALTH"):
        assert gateway.get(target).status in (400, 401), target
    assert len(backend.requests) == 3


def test_plugins_and_built_in_filters_share_one_list(gateway, backend):
    gateway.start(LOGIN + puppet(name="before") + puppet(name="after")
                  + proxy_to(backend, route=uses("before", "login", "after")))
    marks = {**script(name="before", response="add_header x-seen before"),
             **script(name="after", response="add_header x-seen after")}
    refused = gateway.get("/", marks)
    assert (refused.status, refused.headers.all("x-seen")) == (401, ["before"])
    passed = gateway.get("/", marks | bearer(signer("secret").token()))
    assert (passed.status, passed.headers.all("x-seen")) == (200, ["after", "before"])


def test_a_websocket_and_a_grpc_call_are_refused_like_any_request(gateway, backend):
    gateway.start(KEYS + proxy_to(backend, route=uses("keys")))
    for protocol in ("http1", "http2"):
        assert websocket.offer(gateway.connect(protocol), "/").read_head().status == 401
    response = gateway.h2c().request("POST", "/Shop/List", {"content-type": "application/grpc"}, bytes(5))
    assert response.headers["grpc-status"] == "16"
    assert backend.connection_count == 0


def test_a_refusal_neither_falls_back_nor_opens_the_breaker(gateway, backend, refusing):
    keys = 'fallback = "spare"\nbreaker = { min_requests = 2, open_for = "1h" }\n'
    gateway.start(KEYS + TWICE + proxy_to(backend, route=uses("keys", "twice") + keys) + responder("spare")
                  + filter_table("sso", "forward_auth", f'url = "http://{refusing.address}"')
                  + f'[routes.sso]\npath = "/sso"\nurl = "{backend.url}"\n' + uses("sso") + keys)
    assert {gateway.get("/").failure for _ in range(5)} == {UNAUTHENTICATED}
    assert {gateway.get("/sso").cause for _ in range(5)} == {"auth_unavailable"}
    responses = [gateway.get("/", ACME) for _ in range(3)]
    assert [response.cause or response.text for response in responses] == ["backend"] * 2 + ["rate_limited"]


def test_a_fallback_runs_the_filters_that_have_not_run_and_keeps_their_variables(gateway, new_backend):
    sick, spare = new_backend("sick", answer(503)), new_backend("spare")
    gateway.start(KEYS + LOGIN + filter_table("few", "rate_limit", 'rate = "3/h"')
                  + proxy_to(sick, route=uses("login", "few") + 'fallback = "spare"')
                  + f'[routes.spare]\nurl = "{spare.url}"\n' + uses("few", "keys")
                  + 'request_headers.set.x-who = "{var:jwt.sub} of {var:api_key.name}"\n')
    token = bearer(signer("secret").token())
    assert gateway.get("/", token).status in (401, 503)
    assert not spare.requests
    assert admitted(gateway, 3, "/", token | ACME) == 2
    assert spare.last_request.headers["x-who"] == "alice of acme"


def test_apps_have_filters_of_their_own_behind_the_main_files_defaults(gateway, control, admin):
    gateway.start(KEYS + TWICE + by_default("keys") + at("main", uses("twice")) + admin.table)
    for name in ("shop", "blog"):
        control.deploy(name, app(name) + uses("twice") + TWICE)
    assert gateway.get("/shop").failure == UNAUTHENTICATED
    assert [admitted(gateway, 3, target, ACME) for target in ("/shop", "/blog", "/main")] == [2, 2, 2]

    control.deploy("shop", app("shop", body="new") + uses("twice") + TWICE)
    assert gateway.access.record_of(gateway.get("/shop", ACME))["filter"] == "shop/twice"
    metrics = admin.wait_for(4, "filter_requests_total", outcome="limited")
    assert metrics.by("filter", "filter_requests_total", outcome="limited") == {
        "shop/twice": 2, "blog/twice": 1, "twice": 1}


def test_an_app_can_neither_skip_nor_replace_a_filter_of_the_main_file(gateway, control):
    gateway.start(KEYS + TWICE + by_default("keys") + HELLO)
    assert "keys" in control.refusal_of("shop", app("shop") + 'skip_filters = ["keys"]\n')
    control.deploy("shop", app("shop") + uses("keys", "browsers")
                   + filter_table("keys", "ip_access", 'allow = "0.0.0.0/0"')
                   + filter_table("browsers", "cors", 'origins = "*"'))
    assert (gateway.get("/shop").status, gateway.get("/shop", ACME).status) == (401, 200)
    assert preflight(gateway, "/shop", "https://app.test").status == 204
