"""Which route a request meets."""

import pytest

from support.configs import responder

PATTERNS = {
    "/orders": (["/orders", "/orders/", "/orders?x=1"], ["/", "/orders/7", "/ordersx", "/Orders"]),
    "/orders/**": (["/orders", "/orders/", "/orders/7", "/orders/7/items"], ["/ordersx", "/x/orders"]),
    "/orders/*": (["/orders/7"], ["/orders", "/orders/7/items"]),
    "/orders/{id}/items": (["/orders/7/items", "/orders/a%2Fb/items"], ["/orders/items", "/orders/7"]),
    "/orders/{id:[0-9]+}": (["/orders/42"], ["/orders/4x", "/orders/x4"]),
    "/years/{year:[0-9]{4}}": (["/years/2026"], ["/years/26"]),
    "/v?/ping": (["/v1/ping", "/vx/ping"], ["/v/ping", "/v10/ping"]),
    "/files/*.json": (["/files/a.json", "/files/a.b.json"], ["/files/ajson", "/files/a/b.json"]),
    "/docs/**/index": (["/docs/index", "/docs/a/index", "/docs/index/b/index"], ["/docs/a", "/docs/index/a"]),
    "/": (["/", "/?x=1"], ["/a"]),
}

DOT_SEGMENTS = [
    "/open/../staff", "/open/./a", "/open/..", "/open/%2e%2e/staff", "/open/%2E./staff", "/open/.%2e/staff",
    "/open/%2e/a", "/open/..;x/staff", "/open/..%2fstaff", "/open/a%2F..%2F..%2Fstaff", "/open/..%5cstaff",
    "/open/..\\staff", "/open/a\\..\\b",
]


def chosen(gateway, target, headers=()):
    response = gateway.get(target, headers)
    return response.text if response.status == 200 else response.cause


@pytest.mark.parametrize("pattern", PATTERNS)
def test_an_ant_pattern_matches_whole_segments(gateway, pattern):
    hits, misses = PATTERNS[pattern]
    gateway.start(responder("hit", f'path = "{pattern}"'))
    expected = {**dict.fromkeys(hits, "hit"), **dict.fromkeys(misses, "no_route")}
    assert {target: chosen(gateway, target) for target in expected} == expected


def test_a_route_may_list_several_patterns(gateway):
    gateway.start(responder("hit", 'path = ["/a/**", "/b"]'))
    assert [chosen(gateway, target) for target in ("/a/1", "/b", "/c")] == ["hit", "hit", "no_route"]


@pytest.mark.parametrize("target", ["/%61dmin", "//admin", "/admin;x", "/admin;x=1//users/", "/;x/admin"])
def test_other_spellings_of_a_path_meet_its_route(gateway, target):
    gateway.start(responder("admin", 'path = "/admin/**"') + responder("rest", 'path = "/**"'))
    assert chosen(gateway, target) == "admin"


def test_escapes_are_decoded_only_once(gateway):
    gateway.start(responder("admin", 'path = "/admin/**"') + responder("rest", 'path = "/**"'))
    assert chosen(gateway, "/%2561dmin") == "rest"


def test_dot_segments_in_any_spelling_get_400(gateway, backend, protocol):
    gateway.start(f'[routes.open]\npath = "/open/**"\nurl = "{backend.url}"\n')
    causes = {target: gateway.connect(protocol).get(target).cause for target in DOT_SEGMENTS}
    assert causes == dict.fromkeys(DOT_SEGMENTS, "bad_request")
    assert backend.requests == []


@pytest.mark.parametrize("target", ["/admin%2Fusers", "/admin%5cusers", "/admin\\users", "/admin%3Bx/users"])
def test_a_hidden_separator_that_leads_to_another_route_gets_400(gateway, target):
    gateway.start(responder("admin", 'path = "/admin/**"') + responder("rest", 'path = "/**"'))
    assert chosen(gateway, target) == "bad_request"


@pytest.mark.parametrize("step", [1, -1], ids=["specific first", "general first"])
def test_the_most_specific_path_wins_whatever_the_file_order(gateway, step):
    routes = [responder("literal", 'path = "/a/new.json"'), responder("pattern", 'path = "/a/*.json"'),
              responder("segment", 'path = "/a/{name}"'), responder("rest", 'path = "/a/**"')]
    gateway.start("".join(routes[::step]))
    assert [chosen(gateway, target) for target in ("/a/new.json", "/a/old.json", "/a/old", "/a/b/c")] == [
        "literal", "pattern", "segment", "rest"]


def test_an_earlier_segment_decides_before_a_later_one(gateway):
    gateway.start(responder("late", 'path = "/*/b/c"') + responder("soon", 'path = "/a/**"'))
    assert chosen(gateway, "/a/b/c") == "soon"


def test_a_literal_that_leads_nowhere_gives_way_to_a_wildcard(gateway):
    gateway.start(responder("literal", 'path = "/a/b/c"') + responder("wildcard", 'path = "/*/b/d"'))
    assert chosen(gateway, "/a/b/d") == "wildcard"


def test_the_host_decides_before_the_path(gateway):
    gateway.start(responder("any", 'path = "/a/b"')
                  + responder("wildcard", 'path = "/a/*"', 'hosts = ["*.example.test"]')
                  + responder("exact", 'path = "/**"', 'hosts = ["api.example.test"]'))
    hosts = ["api.example.test", "shop.example.test", "example.test", "badexample.test"]
    assert [chosen(gateway, "/a/b", {"Host": host}) for host in hosts] == ["exact", "wildcard", "any", "any"]


def test_a_host_with_routes_of_its_own_still_meets_the_general_ones(gateway):
    gateway.start(responder("any", 'path = "/a"') + responder("own", 'path = "/b"', 'hosts = ["api.test"]'))
    assert chosen(gateway, "/a", {"Host": "api.test"}) == "any"


def test_priority_decides_before_everything_else(gateway):
    gateway.start(responder("exact", 'path = "/a"', 'hosts = ["localhost"]')
                  + responder("urgent", 'path = "/**"', "priority = 1"))
    assert chosen(gateway, "/a") == "urgent"


def test_more_conditions_then_the_name_break_a_tie(gateway):
    gateway.start(responder("c", 'path = "/"', 'when = { "query:x" = true, "query:z" = true }')
                  + responder("b", 'path = "/"', 'when = { "query:x" = true }')
                  + responder("a", 'path = "/"', 'when = { "query:y" = true }'))
    assert [chosen(gateway, target) for target in ("/?x=1&y=1&z=1", "/?x=1&y=1")] == ["c", "a"]


@pytest.mark.parametrize("host", ["api.example.test:443", "API.Example.Test", "api.example.test."])
def test_hosts_match_without_case_port_or_final_dot(gateway, protocol, host):
    gateway.start(responder("api", 'path = "/"', 'hosts = ["api.example.test"]'))
    assert gateway.connect(protocol).get("/", {"Host": host}).text == "api"


def test_the_authority_of_an_absolute_target_overrides_host(gateway):
    gateway.start(responder("api", 'path = "/a"', 'hosts = ["api.example.test"]'))
    assert chosen(gateway, "http://api.example.test/a", {"Host": "other.test"}) == "api"


def test_a_route_whose_method_misses_is_passed_over(gateway):
    gateway.start(responder("write", 'path = "/a"', 'methods = ["POST"]') + responder("rest", 'path = "/**"'))
    assert [gateway.request(method, "/a").text for method in ("POST", "GET")] == ["write", "rest"]


def test_405_lists_the_methods_of_every_route_on_the_path(gateway):
    gateway.start(responder("read", 'path = "/a"', 'methods = ["GET"]')
                  + responder("write", 'path = "/a"', 'methods = ["PUT"]'))
    response = gateway.request("DELETE", "/a")
    assert response.failure == (405, "method_not_allowed")
    assert sorted(response.headers["allow"].replace(",", " ").split()) == ["GET", "HEAD", "PUT"]


def test_get_implies_head(gateway):
    gateway.start(responder("read", 'path = "/a"', 'methods = ["GET"]'))
    assert gateway.request("HEAD", "/a").status == 200


@pytest.mark.parametrize("condition, hit, miss", [
    ('"header:x-canary" = "yes"', ("/", {"X-Canary": "yes"}), ("/", {"X-Canary": "yes!"})),
    ('"header:x-canary" = true', ("/", {"X-Canary": "no"}), ("/", {})),
    ('"header:x-canary" = false', ("/", {}), ("/", {"X-Canary": "no"})),
    ('"query:v" = { regex = "2|3" }', ("/?a=1&v=3", {}), ("/?v=23", {})),
    ('"query:q" = "red hat"', ("/?q=red%20hat", {}), ("/?qq=red%20hat", {})),
    ('"cookie:beta" = true', ("/", {"Cookie": "a=1; beta=on"}), ("/", {"Cookie": "notbeta=on; a=beta"})),
    ('"query:a" = "1", "query:b" = "2"', ("/?b=2&a=1", {}), ("/?a=1", {})),
], ids=["value", "present", "absent", "regex", "escaped", "cookie", "all must hold"])
def test_a_route_whose_condition_misses_is_passed_over(gateway, condition, hit, miss):
    gateway.start(responder("special", 'path = "/"', f"when = {{ {condition} }}")
                  + responder("plain", 'path = "/"'))
    assert [chosen(gateway, *hit), chosen(gateway, *miss)] == ["special", "plain"]


def test_a_route_may_be_for_some_client_addresses(gateway):
    gateway.start(responder("office", 'path = "/"', 'when = { client_ip = ["127.0.1.0/24"] }'))
    assert gateway.http1(source="127.0.1.9").get("/").text == "office"
    assert chosen(gateway, "/", {"X-Forwarded-For": "127.0.1.9"}) == "no_route"


def test_a_route_may_be_for_some_listeners(gateway):
    gateway.start(responder("secure", 'path = "/"', 'listeners = ["https"]'))
    assert gateway.https1().get("/").text == "secure"
    assert chosen(gateway, "/") == "no_route"


def test_each_of_many_routes_is_found(gateway):
    gateway.start("".join(responder(f"r{n}", f'path = "/service-{n}/**"') for n in range(1000)))
    assert [chosen(gateway, f"/service-{n}/x") for n in (0, 99, 999)] == ["r0", "r99", "r999"]
