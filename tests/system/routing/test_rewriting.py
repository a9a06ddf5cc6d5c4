"""The target, Host and Location as a route passes them on."""

from urllib.parse import urljoin

import pytest

from support.configs import proxy_to, route_to
from support.servers.backend import answer

UNTOUCHED_TARGETS = [
    "/find?q=red%20hat&r=a+b&s=c%2Bd&t=x=y&q=2", "/map?box=1;2;3", "/cars;colour=red/list", "/open/a//b",
    "/trailing/", "/%61%2fb%5Cc%3bd", "/back\\slash", "/caf%C3%A9", "/empty?", "/a?next=/../b&&flag",
    "/.well-known/a..b/...", "/a:b@c!$&'()*+,=~",
]


def test_targets_arrive_byte_for_byte(gateway, backend, protocol):
    gateway.start(proxy_to(backend))
    for target in UNTOUCHED_TARGETS:
        gateway.connect(protocol).get(target)
    assert backend.targets == UNTOUCHED_TARGETS


@pytest.mark.parametrize("path, setting, target, forwarded, prefix", [
    ("/git/**", "true", "/git/repos/team%2Fapp/tags", "/repos/team%2Fapp/tags", "/git"),
    ("/git/**", "true", "/git", "/", "/git"),
    ("/git/**", "true", "/git?a=1", "/?a=1", "/git"),
    ("/git/**", "true", "/git/a//b;c/", "/a//b;c/", "/git"),
    ("/api/v1/*/items", "true", "/api/v1/7/items", "/7/items", "/api/v1"),
    ("/api/v1/**", "1", "/api/v1/orders", "/v1/orders", "/api"),
    ("/health", "true", "/health", "/health", None),
    ("/git/**", "false", "/git/a", "/git/a", None),
])
def test_strip_prefix(gateway, backend, path, setting, target, forwarded, prefix):
    gateway.start(route_to("one", path, backend, f"strip_prefix = {setting}"))
    gateway.get(target)
    assert backend.targets == [forwarded]
    assert backend.last_request.headers.get("x-forwarded-prefix") == prefix


@pytest.mark.parametrize("target", ["/%67it/a", "//git/a", "/git;v=1/a"])
def test_a_prefix_is_stripped_in_any_spelling(gateway, backend, target):
    gateway.start(route_to("one", "/git/**", backend, "strip_prefix = true"))
    gateway.get(target)
    assert backend.targets == ["/a"]


@pytest.mark.parametrize("rewrite, target, forwarded", [
    ('"/v2/{id}/{**}"', "/orders/7/items/1?a=b%20c", "/v2/7/items/1?a=b%20c"),
    ('"/v2/{id}/{**}"', "/orders/7", "/v2/7"),
    ('"/v2/{id}/{**}"', "/orders/a%2Fb/c%20d", "/v2/a%2Fb/c%20d"),
    ('"/fixed"', "/orders/7/items", "/fixed"),
    ('{ regex = "/orders/(?P<rest>.*)", to = "/{rest}" }', "/orders/7/a%2Fb?c=d", "/7/a%2Fb?c=d"),
])
def test_rewrite(gateway, backend, rewrite, target, forwarded):
    gateway.start(route_to("one", "/orders/{id}/**", backend, f"rewrite = {rewrite}"))
    gateway.get(target)
    assert backend.targets == [forwarded]


def test_a_header_in_a_rewrite_is_escaped(gateway, backend):
    gateway.start(route_to("one", "/**", backend, 'rewrite = "/tenants/{header:x-tenant}/home"'))
    gateway.get("/", {"X-Tenant": "a/b c?d"})
    assert backend.targets == ["/tenants/a%2Fb%20c%3Fd/home"]


def test_a_header_in_a_rewrite_cannot_climb_out_of_its_folder(gateway, backend):
    gateway.start(route_to("one", "/**", backend, 'rewrite = "/tenants/{header:x-tenant}/home"'))
    assert gateway.get("/", {"X-Tenant": ".."}).failure == (400, "bad_request")
    assert backend.requests == []


@pytest.mark.parametrize("setting, expected", [
    ("", "shop.example.test:8080"),
    ('upstream_host = "client"', "shop.example.test:8080"),
    ('upstream_host = "server"', "{server}"),
    ('upstream_host = "orders.internal"', "orders.internal"),
])
def test_upstream_host(gateway, backend, setting, expected):
    gateway.start(proxy_to(backend, route=setting))
    gateway.get("/", {"Host": "shop.example.test:8080"})
    assert backend.last_request.headers["host"] == expected.format(server=backend.address)


def test_a_url_route_sends_the_host_of_its_url(gateway, backend):
    gateway.start(route_to("one", "/**", backend))
    gateway.get("/")
    assert backend.last_request.headers["host"] == backend.address


def test_a_retry_names_the_server_that_it_goes_to(gateway, backend, refusing):
    gateway.start(proxy_to(refusing, backend, route='upstream_host = "server"'))
    for _ in range(2):
        gateway.get("/")
    assert [seen.headers["host"] for seen in backend.requests] == [backend.address] * 2


@pytest.mark.parametrize("location, public", [
    ("http://{server}/login?next=%2F", "https://localhost/shop/login?next=%2F"),
    ("/login", "https://localhost/shop/login"),
    ("login", "https://localhost/shop/login"),
    ("https://id.example.test/login", "https://id.example.test/login"),
    ("//id.example.test/login", "https://id.example.test/login"),
])
def test_rewrite_location_makes_a_private_location_public(gateway, backend, location, public):
    backend.behaviour = answer(302, headers={"Location": location.format(server=backend.address)})
    gateway.start(route_to("one", "/shop/**", backend, "strip_prefix = true", "rewrite_location = true"))
    response = gateway.https1().get("/shop/cart")
    assert urljoin("https://localhost/shop/cart", response.headers["location"]) == public


def test_location_is_left_alone_by_default_where_the_backend_gets_the_clients_host(gateway, backend):
    backend.behaviour = answer(302, headers={"Location": f"{backend.url}/login"})
    gateway.start(route_to("one", "/shop/**", backend, 'strip_prefix = true\nupstream_host = "client"'))
    assert gateway.get("/shop/cart").headers["location"] == f"{backend.url}/login"
