"""The examples in plugins/examples work, with the configurations that their comments show."""

import re
import shutil

from support.binary import BINARY, REPOSITORY, check_config
from support.clients.held_requests import RequestHolder
from support.configs import proxy_to, server_list
from support.servers.backend import answer
from support.shipped_plugins import PLUGIN_FAILED
from support.waiting import wait_until

SOURCES = REPOSITORY / "plugins" / "examples"
BUILT = BINARY.parent / "plugins" / "examples"


def shown_in(source):
    """The indented lines of its first comment."""
    lines = re.findall(r"^(?://| \*|--)   (\S.*\n)", (SOURCES / source).read_text(), re.MULTILINE)
    return "".join(lines).replace('file = "lib', f'file = "{BUILT}/lib')


def service(name, *servers):
    return f"[services.{name}]\nservers = {server_list(*servers)}\n"


TO_ORDERS = '[routes.all]\npath = "/**"\nservice = "orders"\n'


def test_stamp_sets_its_header(gateway, backend):
    gateway.start(shown_in("stamp.c") + proxy_to(backend, route='filters = ["stamp"]'))
    gateway.get("/", {"x-stamp": "forged"})
    assert backend.last_request.headers["x-stamp"] == "edge-1"


def test_stamp_needs_its_value(tmp_path):
    result = check_config(tmp_path, f'[plugins.stamp]\nfile = "{BUILT}/libstamp.so"\n')
    assert result.returncode != 0
    assert 'needs "value"' in result.stderr


def test_fill_first_uses_the_second_server_only_while_the_first_is_full(gateway, new_backend):
    servers = [new_backend("one"), new_backend("two")]
    holder = RequestHolder(*servers)
    gateway.start(shown_in("fill_first.cpp") + f"servers = {server_list(*servers)}\n" + TO_ORDERS)
    held = [holder.hold(gateway) for _ in range(12)]
    first, second = held[0].server, held[-1].server
    assert first != second
    assert [each.server for each in held] == [first] * 10 + [second] * 2
    for each in held:
        each.finish()
    assert gateway.get("/").text == first


def test_inventory_follows_its_list_and_keeps_the_last_good_one(gateway, new_backend):
    one, two = new_backend("one"), new_backend("two")
    inventory = new_backend("inventory", answer(200, f"{one.address}\n".encode()))
    config = shown_in("inventory.cpp").replace("http://127.0.0.1:7000", inventory.url)
    gateway.start(config.replace('"5s"', '"100ms"') + TO_ORDERS)
    gateway.wait_until_serving("/", "one")
    assert inventory.last_request.target == "/servers/orders"

    inventory.behaviour = answer(200, f"{one.address}\r\n{two.address}\r\n".encode())
    gateway.wait_until_serving("/", "two")
    inventory.behaviour = answer(500)
    inventory.wait_for_requests(len(inventory.requests) + 3)
    assert gateway.get("/").text in ("one", "two")


def test_gather_asks_both_services_at_once(gateway, new_backend):
    users, orders = new_backend("users"), new_backend("orders", answer(200, b"[1, 2]"))
    holder = RequestHolder(users)
    gateway.start(shown_in("gather.cpp") + service("users", users) + service("orders", orders))
    held = holder.hold(gateway, "/customers/held")
    wait_until(lambda: orders.requests, "orders to be asked before users has answered")
    held.peer.respond(200, b'{"name": "ada"}')

    response = held.exchange.read_response()
    assert response.headers["content-type"] == "application/json"
    assert response.json() == {"user": {"name": "ada"}, "orders": [1, 2]}


def test_gather_can_do_without_the_orders_but_not_the_user(gateway, new_backend, refusing):
    users = new_backend("users", answer(200, b'"ada"'))
    gateway.start(shown_in("gather.cpp") + service("users", users) + service("orders", refusing))
    assert gateway.get("/customers/1").json() == {"user": "ada", "orders": None}
    for status, expected in ((404, 404), (500, 502)):
        users.behaviour = answer(status)
        assert gateway.get("/customers/1").status == expected


def know_one_session(peer, request):
    if request.headers.get("x-session") == "s1":
        peer.respond(200, b"ada")
    else:
        peer.respond(401)


def test_session_names_the_user_or_refuses(gateway, backend, new_backend):
    sessions = new_backend("sessions", know_one_session)
    shutil.copy(SOURCES / "session.lua", gateway.folder)
    gateway.start(shown_in("session.lua") + service("sessions", sessions)
                  + proxy_to(backend, route='filters = ["session"]'))

    response = gateway.get("/", {"cookie": "session=s1", "x-user": "forged"})
    assert response.headers["cache-control"] == "private"
    for headers in ({}, {"cookie": "session=s2"}):
        assert gateway.get("/", headers).failure == (401, "unauthenticated")
    sessions.behaviour = answer(500)
    assert gateway.get("/", {"cookie": "session=s1"}).failure == PLUGIN_FAILED
    assert [request.headers["x-user"] for request in backend.requests] == ["ada"]


def test_the_example_configuration_guards_all_but_the_login(gateway, backend, new_backend):
    sessions = new_backend("sessions", know_one_session)
    config = (REPOSITORY / "config" / "plugins.toml").read_text()
    config = config.replace("0.0.0.0:8080", gateway.http_port.address).replace('"../', f'"{REPOSITORY}/')
    config = config.replace('["10.0.2.1:8080"]', server_list(sessions))
    config = config.replace('["10.0.1.1:8080", "10.0.1.2:8080"]', server_list(backend))
    assert "10.0." not in config and "0.0.0.0" not in config
    gateway.start(config)

    assert gateway.get("/cart", {"cookie": "session=s1"}).text == "backend"
    assert gateway.get("/cart").failure == (401, "unauthenticated")
    gateway.get("/login", {"x-user": "forged"})
    assert sessions.last_request.target == "/login"
    assert "x-user" not in sessions.last_request.headers
