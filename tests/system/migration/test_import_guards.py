"""An import passes the audit of guards: what Spring served stays open, and what it refused stays closed."""

import pytest

from support.importing import cloud_gateway, import_text

OFFICE = {"predicates": ["Path=/admin/**", "RemoteAddr=10.0.0.0/8"]}
FORBIDDEN = {"uri": "no://op", "predicates": ["Path=/shop/admin/**"], "filters": ["SetStatus=403"]}


def public_routes(imported):
    return [name for name, keys in imported.config["routes"].items() if keys.get("public")]


def decisions(imported):
    return [each for each in imported.report["to_do"] if each.startswith("TO DECIDE")]


@pytest.mark.parametrize("routes, name, example", [
    ([OFFICE, {"predicates": ["Path=/**"]}], "b", "GET /admin/x"),
    ([{"predicates": ["Path=/*/admin/reports"]}, FORBIDDEN], "a", "GET /shop/admin/reports"),
])
def test_a_way_round_that_spring_had_is_kept_and_reported(tmp_path, routes, name, example):
    imported = import_text(tmp_path, cloud_gateway(*routes))
    assert imported.blocked == [] and public_routes(imported) == [name]
    [decision] = decisions(imported)
    assert f"[routes.{name}]" in decision and example in decision
    assert "# TO DECIDE: as in Spring" in imported.text


def test_a_refusal_that_came_first_needs_no_decision(tmp_path):
    imported = import_text(tmp_path, cloud_gateway(FORBIDDEN, {"predicates": ["Path=/shop/*/reports"]}))
    assert imported.blocked == public_routes(imported) == decisions(imported) == []


def test_an_ignored_pattern_holds_only_where_it_did(tmp_path, gateway, backend):
    imported = import_text(tmp_path, f"""
        zuul.ignored-patterns: /a/admin/**
        zuul.routes: {{ a.url: "http://{backend.address}", b.url: "http://{backend.address}" }}
        """)
    assert public_routes(imported) == ["b"] and "GET /b/admin/x" in decisions(imported)[0]
    gateway.start(imported.without_listener())
    assert [gateway.get(path).status for path in ("/a/1", "/a/admin/1", "/b/admin/1")] == [200, 404, 200]


def test_more_ways_round_than_one_audit_reports(tmp_path):
    others = [{"id": f"r{n}", "predicates": [f"Path=/r{n}/**"], "filters": ["StripPrefix=1"]}
              for n in range(120)]
    imported = import_text(tmp_path, cloud_gateway(OFFICE, *others))
    assert len(public_routes(imported)) == len(decisions(imported)) == 120


def test_a_route_that_zuul_did_not_serve_opens_no_way_round(tmp_path):
    imported = import_text(tmp_path, """
        zuul: { prefix: /api, ignored-services: "*", ignored-patterns: /api/a/admin/** }
        zuul.routes: { a.service-id: shop, b: { path: b/**, service-id: shop } }
        """)
    assert imported.blocked == ["b"] and public_routes(imported) == []


def test_a_fallback_does_not_pass_a_refusal_that_spring_met(tmp_path):
    breaker = {"name": "CircuitBreaker", "args": {"fallbackUri": "forward:/shop/admin/spare"}}
    imported = import_text(tmp_path, cloud_gateway(
        {**FORBIDDEN, "predicates": ["Path=/shop/admin/**", "Method=POST"]},
        {"predicates": ["Path=/shop/**"]}, {"predicates": ["Path=/c"], "filters": [breaker]}))
    assert imported.route(imported.route("c")["fallback"])["respond"] == {"status": 503}


@pytest.mark.parametrize("predicate, settings", [
    ("XForwardedRemoteAddr", ""), ("RemoteAddr", "---\nserver.forward-headers-strategy: native")])
def test_a_proxy_is_not_taken_for_the_client(tmp_path, gateway, predicate, settings):
    imported = import_text(tmp_path, cloud_gateway(
        {**FORBIDDEN, "predicates": ["Path=/shop/**", f"{predicate}=192.0.2.0/24"]},
        {"predicates": ["Path=/**"]}) + settings)
    assert imported.blocked == ["a"] and "trusted_proxies" in imported.report["blocked"][0]["lost"]
    gateway.start(imported.without_listener())
    assert gateway.get("/shop/1", {"X-Forwarded-For": "192.0.2.1"}).status == 501


@pytest.mark.parametrize("key", ["spring.cloud.gateway.trusted-proxies", "server.forward-headers-strategy"])
def test_the_advice_on_proxies_names_both_keys(tmp_path, key):
    advice = import_text(tmp_path, f"{cloud_gateway({})}---\n{key}: native").verdict(key)
    assert "trusted_proxies" in advice and "trusted_headers" in advice
