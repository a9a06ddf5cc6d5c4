"""A backend that reads a request more loosely than routes do is no way round a guard."""

import re

import pytest

from support.configs import proxy_to, route_to
from support.guards import api_keys, filter_table, key_of, uses
from support.servers.backend import answer
from support.servers.mock_eureka import instance

KEYS = filter_table("keys", "api_key", api_keys("acme"))
AMBIGUOUS = (400, "ambiguous_path")
SPELLINGS = ["//x/admin/users", "/\\x/admin/users", "/Admin/users", "/admin.json", "/ADMIN.a.json",
             "/admin./x",
             "/admin%20/x", "/%09admin/x", "/%2561dmin/x", "/a/%252e%252e/admin", "/admin%3F",
             "/adm%C4%B1n/x",
             "/reports/q%E9", "/export.PDF", "/export.pdf.json", "/users/me", "/%41dmin", "/..%20/elsewhere"]
TRAVERSALS = r"/(%252e%252e|\.\.%20)/"  # These could lead to any guard.
HARMLESS = ["/Shop/Logo.png", "//shop/x", "/administrators.json", "/shop/admin.json", "/caf%C3%A9", "/q%E9",
            "/a%252Fb", "/what%3F", "/export", "/a/.../b"]


def guarded(*paths, keys=uses("keys"), target='service = "app"', name="guarded"):
    return f"[routes.{name}]\npath = {list(paths)}\n{target}\n{keys}\n"


PATHS = ("/admin/**", "/reports/{name:.+}", "/export.pdf", "/Users/**")


@pytest.mark.parametrize("guard", ["filter", "refusal"])
def test_a_spelling_that_a_backend_may_read_as_a_guarded_path_gets_400(gateway, backend, guard):
    route = guarded(*PATHS) if guard == "filter" else guarded(*PATHS, keys="", target="respond.status = 403")
    gateway.start(KEYS + proxy_to(backend) + route)
    assert [target for target in SPELLINGS if gateway.get(target).failure != AMBIGUOUS] == []
    assert backend.requests == []
    assert [target for target in HARMLESS if gateway.get(target).status != 200] == []
    assert backend.targets == HARMLESS


def test_a_route_that_has_the_guard_serves_them(gateway, backend):
    gateway.start(KEYS + proxy_to(backend, route=uses("keys")) + guarded(*PATHS))
    assert {gateway.get(target, key_of("acme")).status for target in SPELLINGS
            if not re.search(TRAVERSALS, target)} == {200}


def test_an_apps_guard_counts_and_so_does_its_claim_while_it_is_refused(gateway, control, backend):
    (gateway.folder / "apps").mkdir()
    app = '[app]\nprefix = "/admin"\n' + KEYS + guarded("/admin/**", target=f'url = "{backend.url}"')
    config = proxy_to(backend) + '[gateway]\napps = "apps"\n'
    for text in (app, app + "typo = 1"):
        control.write("apps/admin", text)
        gateway.start(config)
        assert gateway.get("/Admin/users").failure == AMBIGUOUS
        gateway.stop()


def test_open_paths_within_a_guarded_gateway_keep_their_suffixes_and_lead_nowhere_else(gateway, backend):
    gateway.start(KEYS + proxy_to(backend, route=uses("keys"))
                  + guarded("/static/**", "/favicon.ico", "/**/*.css", keys="public = true", name="open"))
    assert {gateway.get(target).status for target in ("/static/App.js", "/favicon.ico", "/a/b.css")} == {200}
    for target in ("//static/orders", "/static/%252e%252e/orders"):
        assert gateway.get(target).failure == AMBIGUOUS


def test_a_path_is_excepted_only_in_every_reading(gateway, backend):
    gateway.start(KEYS + 'except_paths = ["/open/**", "/**/*.css"]\n' + proxy_to(backend, route=uses("keys")))
    targets = ["/open/a.json", "/a.css", "//open/orders", "/open/%252e%252e/orders", "/orders%3F.css"]
    assert [gateway.get(target).status for target in targets] == [200, 200, 401, 400, 401]


def test_a_method_that_a_backend_may_take_for_a_guarded_one_gets_400(gateway, backend):
    gateway.start(KEYS + proxy_to(backend, route="public = true")
                  + guarded("/orders/**", keys=uses("keys") + 'methods = "DELETE"'))
    for method, target, headers in (("delete", "/orders/1", {}), ("POST", "/orders/1?_method=delete", {}),
                                    ("POST", "/orders/1?_method=DELETE%20", {}),
                                    ("POST", "/orders/1", {"X-HTTP-Method-Override": "DELETE, POST"}),
                                    ("POST", "/Orders/1", {"X-HTTP-Method-Override": "DELETE"})):
        assert gateway.request(method, target, headers).failure == AMBIGUOUS
    assert gateway.request("POST", "/orders/1", {"X-HTTP-Method-Override": "PATCH"}).status == 200


@pytest.mark.parametrize("edit", ["strip_prefix = true", 'rewrite = { regex = "/docs/(.*)", to = "/{1}" }'])
def test_an_edit_never_makes_a_path_that_names_a_host(gateway, backend, edit):
    gateway.start(f'[routes.docs]\npath = "/docs/**"\nurl = "{backend.url}"\n{edit}\n')
    for target in ("/docs//other.example", "/docs///other.example//a", "/docs/\\other.example"):
        gateway.get(target)
    assert backend.targets == ["/other.example", "/other.example//a", "/%5Cother.example"]


def test_an_auth_service_is_asked_about_the_path_and_host_as_matched(gateway, backend, new_backend):
    auth = new_backend("auth")
    gateway.start(filter_table("sso", "forward_auth", f'url = "{auth.url}"')
                  + proxy_to(backend, route=uses("sso")))
    gateway.get("//%61dmin;x/a%20b/?q=%61", {"Host": "Shop.Test.:81"})
    asked = auth.last_request.headers
    assert (asked["x-forwarded-host"], asked["x-forwarded-uri"]) == ("shop.test:81", "/admin/a%20b/?q=%61")
    assert backend.targets == ["//%61dmin;x/a%20b/?q=%61"]


def test_automatic_routes_hide_the_actuator_in_any_reading(gateway, eureka, backend):
    eureka.publish({"ORDERS": [instance(backend.port)]})
    config = eureka.table() + '[auto_routes]\ninclude = "*"\nprefix = "/api"\n'
    gateway.start(config)
    for below in ("actuator/heapdump", "actuator", "Actuator/env", "%61ctuator;x/env", "actuator%2Fenv",
                  "actuator.json", "/actuator/env", "a/%252e%252e/actuator/env"):
        assert gateway.get(f"/api/orders/{below}").failure == (404, "no_route"), below
    assert gateway.get("/api/orders/a/actuator").status == 200
    gateway.reload(config
                   + 'hide = "/internal/**"\n[[tests]]\nrequest = "GET /api/orders/internal"\nroute = false')
    assert [gateway.get(f"/api/orders/{below}").status for below in ("actuator", "internal/a")] == [200, 404]


def test_trace_gets_405_unless_the_route_lists_it(gateway, backend):
    gateway.start(proxy_to(backend) + guarded("/echo", keys='methods = "TRACE"'))
    for method in ("TRACE", "trace", "TRACK"):
        response = gateway.request(method, "/")
        assert response.failure == (405, "method_not_allowed") and "GET" in response.headers["allow"]
    assert gateway.request("TRACE", "/echo").status == 200


def test_only_a_post_is_a_grpc_call(gateway):
    gateway.start("")
    assert gateway.h2c().get("/", {"content-type": "application/grpc"}).failure == (404, "no_route")


@pytest.mark.parametrize("keys, is_public", [("", True), ("rewrite_location = false", False)])
def test_a_url_routes_redirect_to_its_own_address_is_made_public(gateway, backend, keys, is_public):
    backend.behaviour = answer(302, headers={"Location": f"{backend.url}/login"})
    gateway.start(f'[routes.all]\npath = "/**"\nurl = "{backend.url}"\n{keys}\n')
    assert gateway.get("/").headers["location"] == ("http://localhost"
                                                    if is_public else backend.url) + "/login"


def past_other_routes(backend, other):
    """Files in which the lenient reading meets no guarded route, each with requests that would get past."""
    admin = route_to("admin", "/admin/**", backend, uses("keys"))
    rest = route_to("all", "/**", backend)

    def sent_on(path):
        return f'[routes.others]\npath = "{path}"\nredirect.to = "/login"\n'

    return [
        (route_to("office", "/admin/**", backend, 'when.client_ip = "10.0.0.0/8"') + sent_on("/admin/**")
         + rest,
         ["/Admin/users", "//x/admin/users", "/admin.json"]),
        (route_to("ops", "/admin/**", backend, 'when."var:client_cert.common_name" = "ops"')
         + sent_on("/admin/**") + rest, ["/Admin/users"]),
        (admin + route_to("page", "/admin/{page}", other, 'methods = "GET"') + rest, ["/Admin/users"]),
        (admin + sent_on("/old/admin/**") + route_to("old", "/old/**", backend, "strip_prefix = true"),
         ["/old/Admin/x"]),
        (route_to("admin", "/admin", backend, uses("keys"))
         + route_to("feeds", "/feeds/*.json", backend, "strip_prefix = true"), ["/feeds/admin.json"]),
        (admin + route_to("assets", "/assets/**", backend, 'rewrite = "/static/{**}"'),
         ["/assets/%252e%252e/admin", "/assets/..%20/admin"]),
        (rest + uses("keys") + route_to("styles", "/**/*.css", backend, "public = true", "priority = 1"),
         ["/users%3F.css", "/users%23.css", "/users%253B.css", "/users%2500.css"]),
        (route_to("admin", "/admin.php", backend, uses("keys")) + rest, ["/admin.php/x"])]


def test_it_is_the_path_at_the_backend_that_counts(gateway, backend, new_backend):
    gateway.start(proxy_to(backend))
    for config, targets in past_other_routes(backend, new_backend("other")):
        gateway.reload(KEYS + config)
        assert {gateway.get(target).failure for target in targets} == {AMBIGUOUS}, targets
    assert backend.requests == []


@pytest.mark.parametrize("front", ["files", "server"])
def test_a_page_loads_its_assets_by_the_name_of_a_guarded_area(gateway, backend, new_backend, front):
    names = ["admin.js", "admin.3f2a1c.css", "admin.html"]
    (gateway.folder / "www").mkdir()
    for name in names:
        (gateway.folder / "www" / name).write_text("x")
    target = 'files.root = "www"' if front == "files" else f'url = "{new_backend("web").url}"'
    gateway.start(KEYS + route_to("admin", "/admin/**", backend, uses("keys"))
                  + guarded("/**", keys="", target=target))
    assert [gateway.get("/" + name).status for name in names] == [200] * 3


def test_a_public_route_for_a_suffix_keeps_it_at_the_guarded_server(gateway, backend):
    gateway.start(KEYS + proxy_to(backend) + guarded("/admin/**", "/setup.php")
                  + guarded("/admin.*.js", "/**/*.css", keys="public = true", name="assets"))
    targets = ["/admin.3f9a.js", "/admin.css", "/admin.js", "/setup.php/a.css"]
    assert [gateway.get(target).status for target in targets] == [200, 200, 400, 400]
