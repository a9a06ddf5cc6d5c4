"""NTLM and Negotiate log in a backend connection, which must then serve that client connection alone."""

import pytest

from support.configs import proxy_to, server_list
from support.guards import filter_table, uses
from support.servers.backend import answer, reset_connection
from support.servers.cached_site import cache_before
from support.shipped_plugins import start_script
from support.waiting import wait_until

MOST_SERVERS, MOST_IDLE = 8, 4
NOBODY = (401, "")


def windows(peer, request):
    """Takes "SCHEME hello" and then "SCHEME USER" on one connection, or "SCHEME ticket-USER" at once."""
    token = (request.headers.all("authorization") or [""])[-1].partition(" ")[2]
    was_challenged, peer.is_challenged = getattr(peer, "is_challenged", False), token == "hello"
    if token:
        is_good = token.startswith("ticket-") or (was_challenged and token != "hello")
        peer.user = token.removeprefix("ticket-") if is_good else None
    if getattr(peer, "user", None):
        peer.respond(200, peer.user.encode())
    else:
        peer.respond(401, headers={"WWW-Authenticate": "NTLM nonce" if peer.is_challenged else "NTLM"})


def ticket(user):
    return {"Authorization": f"Negotiate ticket-{user}"}


def seen_as(client, target="/", headers=()):
    response = client.get(target, headers)
    return response.status, response.text


def log_in(client, user, scheme="NTLM"):
    assert seen_as(client, "/", {"Authorization": f"{scheme} hello"}) == NOBODY
    assert seen_as(client, "/", {"Authorization": f"{scheme} {user}"}) == (200, user)
    return client


@pytest.fixture
def server(new_backend):
    return new_backend("server", windows)


@pytest.fixture
def servers(new_backend):
    return [new_backend(name, windows) for name in "abc"]


@pytest.mark.parametrize("scheme", ["NTLM", "negotiate"])
def test_each_client_keeps_its_own_login_whatever_the_balancer_says(gateway, servers, protocol, scheme):
    gateway.start(proxy_to(*servers))
    clients = {user: log_in(gateway.connect(protocol), user, scheme) for user in ("ann", "bob", "cy", "di")}
    stranger = gateway.connect(protocol)
    for _ in range(4):
        assert [seen_as(client) for client in clients.values()] == [(200, user) for user in clients]
        assert seen_as(stranger) == NOBODY
    for client in clients.values():
        client.close()
    wait_until(lambda: [each.open_connections for each in servers] == [1, 1, 1], "only shared ones to stay")


def test_a_connection_is_private_in_every_pairing_and_ends_with_its_client(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())

    def connection_of(client, headers=()):
        exchange, call = client.begin("GET", "/", headers), stream_backend.next_call()
        call.respond(200, b"ok")
        assert exchange.read_response().status == 200
        return call.request.connection

    ann, stranger = gateway.connect(protocol), gateway.connect(protocol)
    assert [connection_of(ann), connection_of(ann, ticket("ann")), connection_of(stranger),
            connection_of(ann)] == [1, 2, 1, 2]
    ann.close()
    wait_until(lambda: stream_backend.open_connections == 1, "the private connection to close")
    assert connection_of(stranger) == 1


@pytest.mark.parametrize("route, headers", [
    ('request_headers = { set = { authorization = "Negotiate {header:x-ticket}" } }',
     {"X-Ticket": "ticket-ann"}),
    ("", [("Authorization", "Basic eDp5"), ("Authorization", "NTLM ticket-ann")]),
], ids=["set by the route", "in a second field"])
def test_a_login_is_seen_as_the_backend_sees_it(gateway, server, route, headers):
    gateway.start(proxy_to(server) + f'[routes.login]\npath = "/login"\nservice = "app"\n{route}\n')
    ann = gateway.http1()
    assert seen_as(ann, "/login", headers) == (200, "ann")
    assert [seen_as(gateway.http1()), seen_as(ann)] == [NOBODY, (200, "ann")]


def test_pipelined_requests_keep_the_login(gateway, server):
    gateway.start(proxy_to(server))
    ann = log_in(gateway.http1(), "ann")
    ann.send_raw(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n" * 3)
    assert [ann.read_response().text for _ in range(3)] == ["ann"] * 3


@pytest.mark.parametrize("challenge, connections", [("Negotiate, NTLM", 1), ('Basic realm="a b"', 1),
                                                    ("Basic, NTLM nonce", 3)])
def test_a_challenge_ends_sharing_only_in_the_middle_of_a_handshake(gateway, backend, challenge, connections):
    backend.behaviour = answer(401, headers={"WWW-Authenticate": challenge})
    gateway.start(proxy_to(backend))
    assert [gateway.get("/", {"Authorization": "Bearer ntlm"}).status for _ in range(3)] == [401] * 3
    assert backend.connection_count == connections


def test_a_split_keeps_a_login_on_one_arm(gateway, servers):
    gateway.start("".join(f"[services.{each.name}]\nservers = {server_list(each)}\n" for each in servers)
                  + '[routes.all]\npath = "/**"\nsplit = ['
                  + ", ".join(f'{{ name = "{each}", service = "{each}", weight = 1 }}' for each in "abc")
                  + "]\n")
    for _ in range(60):
        assert seen_as(log_in(gateway.http1(), "ann")) == (200, "ann")
    assert all(each.requests for each in servers)


def test_a_fallback_keeps_its_login_private(gateway, server, refusing):
    gateway.start(proxy_to(refusing, route='fallback = "spare"') + f'[routes.spare]\nurl = "{server.url}"\n')
    ann = log_in(gateway.http1(), "ann")
    assert [seen_as(gateway.http1()), seen_as(ann)] == [NOBODY, (200, "ann")]


def test_a_retry_takes_the_login_to_another_server(gateway, servers):
    gateway.start(proxy_to(*servers))
    ann = log_in(gateway.http1(), "ann")
    [first] = [each for each in servers if each.requests]
    first.behaviour = reset_connection
    assert seen_as(ann, "/", ticket("ann")) == (200, "ann")
    first.behaviour = windows
    assert [seen_as(ann) for _ in range(3)] == [(200, "ann")] * 3
    assert [seen_as(gateway.http1()) for _ in range(3)] == [NOBODY] * 3
    assert len(first.requests) <= 4


def test_a_login_outlasts_a_reload_but_not_its_server(gateway, servers):
    gateway.start(proxy_to(servers[0]))
    ann = log_in(gateway.http1(), "ann")
    gateway.reload(proxy_to(*servers))
    assert [seen_as(ann) for _ in range(3)] == [(200, "ann")] * 3
    gateway.reload(proxy_to(*servers[1:]))
    assert seen_as(ann) == NOBODY
    log_in(ann, "ann")
    wait_until(lambda: servers[0].open_connections == 0, "the connection to the old server to close")


def test_a_drained_server_loses_its_logins(gateway, control, servers):
    gateway.start(proxy_to(*servers))
    ann = log_in(gateway.http1(), "ann")
    [first] = [each for each in servers if each.requests]
    control.must("drain", "app", first.address)
    log_in(ann, "ann")
    assert len(first.requests) == 2


def test_an_idle_login_closes_and_can_be_made_again(gateway, server):
    gateway.start(proxy_to(server, service='pool = { idle_timeout = "100ms" }'))
    ann = gateway.http1()
    assert seen_as(ann, "/", ticket("ann")) == (200, "ann")
    wait_until(lambda: server.open_connections == 0, "the idle connection to close")
    assert [seen_as(ann), seen_as(ann, "/", ticket("ann"))] == [NOBODY, (200, "ann")]


def test_idle_logins_keep_nobody_out_of_a_full_pool(gateway, server):
    gateway.start(proxy_to(server, service="pool = { max_connections = 2 }"))
    assert seen_as(gateway.http1()) == NOBODY
    ann, bob = (log_in(gateway.http1(), user) for user in ("ann", "bob"))
    assert [seen_as(ann), seen_as(bob)] == [(200, "ann"), (200, "bob")]
    cy = log_in(gateway.http1(), "cy")
    assert [seen_as(gateway.http1()), seen_as(bob), seen_as(cy)] == [NOBODY, (200, "bob"), (200, "cy")]
    wait_until(lambda: server.open_connections == 2, "the pool to be within its limit")
    assert seen_as(ann) == NOBODY


def test_a_client_keeps_logins_at_only_so_many_servers(gateway, server):
    names = [f"s{index}" for index in range(MOST_SERVERS + 2)]
    gateway.start("".join(f"[services.{name}]\nservers = {server_list(server)}\n"
                          f'[routes.{name}]\npath = "/{name}"\nservice = "{name}"\n' for name in names))
    ann = gateway.http1()
    assert {seen_as(ann, f"/{name}", ticket("ann")) for name in names} == {(200, "ann")}
    wait_until(lambda: server.open_connections == MOST_SERVERS, "the oldest logins to end")
    assert [seen_as(ann, f"/{name}") for name in names] == [NOBODY] * 2 + [(200, "ann")] * MOST_SERVERS


def test_parallel_streams_get_private_connections_of_which_few_are_kept(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http1")
    gateway.start(stream_backend.config())
    ann = gateway.http2()
    exchanges = [ann.begin("GET", "/", ticket("ann")) for _ in range(10)]
    for call in [stream_backend.next_call() for _ in exchanges]:
        call.respond(200)
    assert {each.read_response().status for each in exchanges} == {200}
    wait_until(lambda: stream_backend.open_connections == MOST_IDLE, "the surplus to close")
    gateway.http1().begin("GET", "/")
    assert stream_backend.next_call().request.connection == 11


def test_a_handshake_goes_on_where_it_was_challenged(gateway, scripted):
    gateway.start(proxy_to(scripted))
    ann = gateway.http2()
    slow, logged_in = ann.begin("GET", "/", ticket("ann")), scripted.accept_request()
    hello, challenged = ann.begin("GET", "/", {"Authorization": "NTLM hello"}), scripted.accept_request()
    challenged.respond(401, headers={"WWW-Authenticate": "NTLM nonce"})
    assert hello.read_response().status == 401
    logged_in.respond(200)
    assert slow.read_response().status == 200
    ann.begin("GET", "/answer", {"Authorization": "NTLM ann"})
    assert challenged.read_request().target == "/answer"


def assert_used_once(gateway, server):
    ann = gateway.http1()
    for count in (1, 2):
        assert ann.get("/", ticket("ann")).status == 200
        server.wait_for_requests(count)
        wait_until(lambda: server.open_connections == 0, "the connection to close")
    assert server.connection_count == 2


def test_a_mirror_does_not_keep_a_login(gateway, backend, server):
    gateway.start(f"[services.next]\nservers = {server_list(server)}\n"
                  + proxy_to(backend, route='mirror = { service = "next" }'))
    assert_used_once(gateway, server)


def test_forward_auth_does_not_keep_a_login(gateway, backend, server):
    gateway.start(filter_table("sso", "forward_auth", f'url = "{server.url}"')
                  + proxy_to(backend, route=uses("sso")))
    assert_used_once(gateway, server)
    assert gateway.get("/").status == 401


def test_a_plugins_fetch_does_not_keep_a_login(gateway, backend, server):
    start_script(gateway, backend, f"""
        function on_request()
            gatehouse.fetch({{ target = "{server.url}/", headers = {{ authorization = "NTLM ticket-x" }} }})
        end""")
    assert_used_once(gateway, server)


def test_the_cache_shares_nothing_with_or_of_a_connection_that_is_logged_in(gateway, server):
    gateway.start(cache_before(server, 'ttl = "10m"'))
    ann = log_in(gateway.http1(), "ann")
    assert [seen_as(ann), seen_as(gateway.http1())] == [(200, "ann"), NOBODY]
    assert seen_as(log_in(gateway.http1(), "bob")) == (200, "bob")
