"""What hooks read and change in the heads of requests and responses, and what they learn at the end."""

import pytest

from support.configs import proxy_to, server_list
from support.puppet import FILTERED, INVALID, PLUGIN_FAILED, TWO_WORKERS, ask, on_each_worker, puppet, script
from support.servers.backend import answer

GH_CONFIG, GH_PATH, GH_HOST, GH_STATUS, GH_CHUNK, GH_SERVER_CHOSEN = 1, 21, 23, 40, 50, 76
PLACEMENTS = {
    "on a fiber": puppet(),
    "never parking": puppet(file="quick"),
    "on one of two workers": puppet("instances = 1") + TWO_WORKERS,
}


@pytest.fixture(params=PLACEMENTS.values(), ids=PLACEMENTS)
def clients(request, gateway, backend, protocol):
    gateway.start(request.param + proxy_to(backend, route=FILTERED))
    return on_each_worker(gateway, protocol)


@pytest.fixture
def client(gateway, backend):
    gateway.start(puppet() + proxy_to(backend, route=FILTERED))
    return gateway.http1()


def test_a_request_can_be_read(clients, protocol):
    steps = ("method; scheme; host; path; query; route; key client_ip; key cookie:sid; key query:v;"
             "key header:x-a; key query:none; header X-Twice 1; header x-twice 2; trace_id; respond 200 @")
    fields = [("Host", "API.Example.com:81"), ("Cookie", "a=1; sid=s7"), ("X-A", "one"), ("x-twice", "1"),
              ("x-twice", "2"), *script(steps).items()]
    for client in clients:
        response = client.request("DELETE", "/a%20b?v=x%21&w", fields)
        assert response.text.split("|") == [
            "DELETE", "http" if protocol == "http1" else "https", "api.example.com", "/a%20b", "v=x%21&w",
            "all", "127.0.0.1", "s7", "x!", "one", "absent", "2", "absent", response.trace_id]


def test_a_request_can_be_changed(gateway, clients, backend):
    steps = ("set_method PUT; set_path /new%2520path; set_query b=2; set_header x-user root;"
             "add_header x-list 2; remove_header X-Secret; path; key query:b; set_header x-now @")
    fields = {"x-user": "me", "x_user": "me", "x-list": "1", "x-secret": "s", "x_secret": "s"}
    for client in clients:
        response = client.get("/old?a=1", fields | script(steps))
        sent = backend.last_request
        assert (sent.method, sent.target) == ("PUT", "/new%20path?b=2")
        assert (sent.headers["x-user"], sent.headers.all("x-list")) == ("root", ["1", "2"])
        assert sent.headers["x-now"] == "/new%20path|2"
        assert not {"x_user", "x-secret", "x_secret"} & set(sent.headers.names())
        record = gateway.access.record_of(response)
        assert (record["method"], record["path"], record["query"][0]) == ("GET", "/old", "a")


def test_a_response_can_be_read_and_changed(gateway, clients, backend):
    backend.behaviour = answer(404, b"body", {"x-a": "1", "x-list": "1", "server": "old"})
    steps = ("status; header x-a; path; set_header x-a @; add_header x-list 2; remove_header server;"
             "set_status 410")
    for client in clients:
        response = client.get("/p", script(response=steps))
        assert (response.status, response.text, response.headers["x-a"]) == (410, "body", "404|1|/p")
        assert response.headers.all("x-list") == ["1", "2"] and "server" not in response.headers
        assert gateway.access.record_of(response)["status"] == 410


def test_responding_in_on_response_replaces_headers_and_all(clients, backend):
    backend.behaviour = answer(500, b"a stack trace", {"x-internal": "1"})
    for client in clients * 2:
        response = client.get("/", script(response="respond 503 sorry retry-after 5"))
        assert (response.status, response.text, response.headers["retry-after"]) == (503, "sorry", "5")
        assert "x-internal" not in response.headers


def test_state_and_variables_are_carried_to_the_end(gateway, clients, backend):
    steps = script("recall; remember kept; set_variable a 1", response="set_variable b 2",
                   end="recall; key var:a; key var:b; status; cause; service; server; bytes_in; bytes_out;"
                       "microseconds; log ended @")
    for client in clients:
        response = client.request("POST", "/", steps, b"12345")
        record = gateway.access.record_of(response)
        *facts, microseconds = gateway.events.wait_for("ended", response.trace_id).message.split("|")
        assert facts[0].endswith("ended kept")
        assert facts[1:] == ["1", "2", "200", "absent", "app", backend.address, str(record["bytes_in"]),
                             str(record["bytes_out"])]
        assert int(microseconds) > 0


def test_on_end_learns_the_cause_of_a_failure(gateway, refusing):
    gateway.start(puppet(end="status; cause; log ended @") + proxy_to(refusing, route=FILTERED))
    gateway.events.wait_for("ended 502|connect_refused", gateway.get("/").trace_id)


def test_all_headers_can_be_listed(client, backend):
    backend.behaviour = answer(200, b"", [("x-b", "1"), ("x-b", "2")])
    asked = client.get("/", [("x-a", "1"), ("x-a", "2"), *script("headers; respond 200 @").items()])
    assert "x-a=1,x-a=2" in asked.text
    assert "x-b=1,x-b=2" in client.get("/", script(response="headers; respond 200 @")).text


def test_an_own_answer_has_no_body_where_none_belongs(client):
    head = client.request("HEAD", "/", script("respond 200 hello"))
    assert (head.status, head.headers["content-length"]) == (200, "5")
    assert client.get("/", script("respond 204 hello")).status in (204, 500)
    assert client.get("/", script(response="set_status 204")).status in (204, 500)
    assert client.get("/").text == "backend"


def test_the_route_stays_and_its_edits_apply_to_what_the_filters_leave(gateway, backend):
    gateway.start(puppet() + f"""
        [routes.api]
        path = "/api/**"
        url = "{backend.url}"
        filters = ["puppet"]
        strip_prefix = true
        request_headers = {{ set = {{ x-who = "{{var:who}}" }}, remove = ["x-gone"] }}
        query = {{ set = {{ source = "edge" }} }}
        [routes.other]
        path = "/api/other"
        respond = {{ body = "other" }}
    """)
    steps = script("set_path /api/other; set_query a=1; set_variable who me; set_header x-gone 1")
    assert gateway.get("/api/first", steps).text == "backend"
    assert backend.targets == ["/other?a=1&source=edge"]
    assert backend.last_request.headers["x-who"] == "me" and "x-gone" not in backend.last_request.headers


def test_a_rewrite_applies_to_the_changed_path(gateway, backend):
    gateway.start(puppet(request="set_path /b/7") + proxy_to(
        backend, route=FILTERED + 'rewrite = { regex = "/b/(?P<id>.*)", to = "/items/{id}" }'))
    gateway.get("/a")
    assert backend.targets == ["/items/7"]


@pytest.mark.parametrize("place", PLACEMENTS.values(), ids=PLACEMENTS)
def test_a_filter_can_choose_the_service(gateway, backend, new_backend, place):
    gateway.start(place + proxy_to(backend, route=FILTERED)
                  + f"[services.other]\nservers = {server_list(new_backend('other'))}\n")
    for client in on_each_worker(gateway):
        response = client.get("/", script("set_service other"))
        assert (response.text, gateway.access.record_of(response)["service"]) == ("other", "other")
        assert client.get("/").text == "backend"
        assert ask(client, "try set_service unknown") == INVALID


def test_a_chosen_service_shares_the_routes_breaker(gateway, backend, new_backend):
    gateway.start(puppet() + f"[services.ill]\nservers = {server_list(new_backend('ill', answer(503)))}\n"
                  + proxy_to(backend, route=FILTERED + 'breaker = { min_requests = 2, open_for = "5m" }'))
    assert [gateway.get("/", script("set_service ill")).status for _ in range(2)] == [503, 503]
    assert gateway.get("/").failure == (503, "breaker_open")


def test_a_service_that_only_a_route_names_can_be_used(gateway, backend, eureka):
    gateway.start(puppet() + proxy_to(backend, route=FILTERED) + eureka.table()
                  + '[routes.bills]\npath = "/bills"\nservice = "billing"\n')
    assert gateway.get("/", script("set_service billing")).failure == (503, "no_servers")
    assert ask(gateway, "fetch billing /").startswith("0 no_servers")


BAD_HEADERS = [
    *(f"x-a one%{code}two" for code in ("0d", "0a", "00", "01", "7f")), "x-a 1%0d%0ax-evil:%201",
    "x%0aa 1", "x%20a 1", "x:a 1", ":path /", "- 1",
    "Host evil", "content-length 0", "Transfer-Encoding chunked", "connection close", "upgrade websocket",
]


@pytest.mark.parametrize("step", ["set_header", "add_header"])
def test_a_header_that_could_split_or_reframe_a_message_is_refused(client, backend, step):
    for header in BAD_HEADERS:
        assert ask(client, f"try {step} {header}") == INVALID, header
        assert client.get("/", script(f"{step} {header}")).failure == PLUGIN_FAILED, header
    assert backend.requests == []
    for header in BAD_HEADERS:
        if not header.startswith("Host"):
            assert client.get("/", script(response=f"{step} {header}")).failure == PLUGIN_FAILED, header
            assert client.get("/", script(f"respond 200 body {header}")).failure == PLUGIN_FAILED, header


def test_a_variable_cannot_carry_a_line_break_into_a_header(gateway, backend):
    gateway.start(puppet() + proxy_to(backend, route=FILTERED + 'request_headers.set.x-who = "{var:who}"'))
    gateway.get("/", script("set_variable who me%0d%0ax-evil:%201"))
    assert not any("x-evil" in request.headers for request in backend.requests)


def test_other_values_that_make_no_request_are_refused(client):
    for step in ("remove_header host", "remove_header content-length", "set_method HEAD", "set_method G%20T",
                 "set_method -", "set_method CONNECT", "set_path relative", "set_path -", "set_path /a%20b",
                 "set_path /a%0d%0ab", "set_path /a?b", "set_path /a/../b", "set_path /%25zz",
                 "set_query a%20b", "set_query a%0ab", "respond 0", "respond 101", "respond 600",
                 "key nonsense", "get 9999", f"set {GH_HOST} - other"):
        assert ask(client, f"try {step}") == INVALID, step
    assert client.request("HEAD", "/", script("set_method GET")).status == 500


def test_a_part_is_refused_outside_its_hooks(gateway, client):
    for step in (f"get {GH_CONFIG} label", f"get {GH_CHUNK}", f"set_number {GH_STATUS} 200",
                 f"set_number {GH_SERVER_CHOSEN} 0"):
        assert ask(client, f"try {step}") == INVALID, step
    late = f"try set {GH_PATH} - /late"
    response = client.get("/", script(response=f"{late}; set_header x-result @", end=f"{late}; log late @"))
    assert response.headers["x-result"] == INVALID
    gateway.events.wait_for(f"late {INVALID}")


def test_log_lines_have_their_level_and_stay_one_line(gateway, client):
    trace_id = client.get("/", script("log_at 0 quiet; log_at 2 careful; log_at 3 two%0alines")).trace_id
    assert gateway.events.wait_for("two", "lines", trace_id).level == "ERROR"
    assert gateway.events.wait_for("careful", trace_id).level == "WARN"
    assert not gateway.events.matching("quiet")
