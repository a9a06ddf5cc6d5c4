"""A route's edits to request headers, response headers and the query."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from support.configs import proxy_to, responder
from support.servers.backend import answer

EDITS = {
    "set": ('set = { x-a = "new" }', ["new"], ["new"]),
    "set_if_absent": ('set_if_absent = { x-a = "new" }', ["1", "2"], ["new"]),
    "add": ('add = { x-a = "new" }', ["1", "2", "new"], ["new"]),
    "remove": ('remove = ["X-a"]', [], []),
}
TWO_VALUES = [("X-A", "1"), ("X-A", "2")]


@pytest.mark.parametrize("edit, when_present, when_absent", EDITS.values(), ids=EDITS)
def test_request_header_edits(gateway, backend, edit, when_present, when_absent):
    gateway.start(proxy_to(backend, route=f"request_headers = {{ {edit} }}"))
    gateway.get("/", TWO_VALUES)
    gateway.get("/")
    assert [seen.headers.all("x-a") for seen in backend.requests] == [when_present, when_absent]


@pytest.mark.parametrize("edit, when_present, when_absent", EDITS.values(), ids=EDITS)
def test_response_header_edits(gateway, backend, edit, when_present, when_absent):
    gateway.start(proxy_to(backend, route=f"response_headers = {{ {edit} }}"))
    assert gateway.get("/").headers.all("x-a") == when_absent
    backend.behaviour = answer(headers=TWO_VALUES)
    assert gateway.get("/").headers.all("x-a") == when_present


def test_response_edits_apply_to_a_respond_route(gateway):
    gateway.start(responder("local", 'path = "/"', 'response_headers.set.x-a = "new"'))
    assert gateway.get("/").headers["x-a"] == "new"


def test_a_template_reads_keys_and_captures(gateway, backend):
    gateway.start(f"""
        [routes.orders]
        path = "/orders/{{id}}/**"
        url = "{backend.url}"
        [routes.orders.request_headers.set]
        x-all = "{{id}} {{**}} {{header:x-tenant}} {{cookie:sid}} {{query:v}} {{client_ip}}"
    """)
    gateway.get("/orders/7/a/b?v=2", {"X-Tenant": "acme", "Cookie": "a=1; sid=9"})
    assert backend.last_request.headers["x-all"] == "7 a/b acme 9 2 127.0.0.1"


def test_a_set_whose_key_is_missing_removes_what_the_client_sent(gateway, backend):
    gateway.start(proxy_to(backend, route='request_headers.set.x-user = "{cookie:user}"'))
    gateway.get("/", {"X-User": "admin"})
    assert "x-user" not in backend.last_request.headers


def test_a_template_cannot_add_a_header_line(gateway, backend):
    gateway.start(proxy_to(backend, route='request_headers.set.x-name = "{query:name}"'))
    assert gateway.get("/?name=a%0D%0AX-Extra:%201").status in (200, 400)
    assert not any("x-extra" in seen.headers for seen in backend.requests)


def test_the_connection_field_cannot_remove_a_header_that_the_route_sets(gateway, backend):
    gateway.start(proxy_to(backend, route='request_headers.set.x-gateway = "yes"'))
    gateway.get("/", {"Connection": "x-gateway"})
    assert backend.last_request.headers["x-gateway"] == "yes"


@pytest.mark.parametrize("edit, target, forwarded", [
    ('remove = ["debug"]', "/?b=x%20y&debug=1&a=c+d&debug&debugger=1", "/?b=x%20y&a=c+d&debugger=1"),
    ('remove = ["debug"]', "/?%64ebug=1&a=1", "/?a=1"),
    ('remove = ["debug"]', "/a?debug=1", "/a"),
    ('set = { v = "2" }', "/?a=%7e&v=0&v=1", "/?a=%7e&v=2"),
    ('set = { v = "2" }', "/a", "/a?v=2"),
    ('add = { v = "2" }', "/?v=1&a", "/?v=1&a&v=2"),
])
def test_query_edits_leave_the_other_parameters_as_they_were(gateway, backend, edit, target, forwarded):
    gateway.start(proxy_to(backend, route=f"query = {{ {edit} }}"))
    gateway.get(target)
    assert backend.targets == [forwarded]


def test_a_value_put_into_the_query_is_escaped(gateway, backend):
    gateway.start(proxy_to(backend, route='query.set.user = "{header:x-user}"'))
    gateway.get("/", {"X-User": "a b&admin=1+#"})
    assert parse_qsl(urlsplit(backend.last_request.target).query) == [("user", "a b&admin=1+#")]
