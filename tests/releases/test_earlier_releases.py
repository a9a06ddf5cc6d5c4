"""A daemon of an earlier release upgrades in place to this one, and what it stored opens."""

import sqlite3

import pytest

from support.configs import HELLO, proxy_to
from support.guards import api_keys, filter_table, key_of, uses
from support.servers.backend import answer
from support.servers.mock_eureka import instance

KEYS = filter_table("keys", "api_key", api_keys("acme"))


@pytest.fixture
def start_old(gateway, installation, release):
    def start(config):
        installation.path.unlink()
        installation.path.symlink_to(release)
        gateway.start(config)
        installation.install_gatehouse()
    return start


def test_an_upgrade_keeps_connections_apps_and_lists(gateway, control, installation, start_old, eureka,
                                                     backend):
    eureka.publish({"ORDERS": [instance(backend.port)]})
    start_old(eureka.table() + '[routes.orders]\npath = "/orders/**"\nservice = "orders"\npriority = 1\n')
    control.deploy("everything", '[routes.all]\npath = "/**"\nrespond.body = "app"\n')
    assert gateway.get("/orders", {"Proxy": "x"}).status == 200 and "proxy" in backend.last_request.headers
    eureka.behaviour = answer(503)
    upload = gateway.http1().begin_upload("PUT", "/orders")
    upload.send(b"before ")

    installation.upgrade()
    upload.send(b"after")
    upload.finish()
    assert upload.read_response().status == 200 and backend.last_request.body == b"before after"
    assert [gateway.get(target, {"Proxy": "x"}).text for target in ("/a", "/orders")] == ["app", "backend"]
    assert "proxy" not in backend.last_request.headers


def test_its_saved_list_and_its_app_open_after_a_restart(gateway, control, start_old, eureka, backend):
    eureka.publish({"ORDERS": [instance(backend.port)]})
    start_old(eureka.table())
    control.deploy("everything", '[routes.all]\npath = "/**"\nservice = "orders"\n')
    gateway.stop()
    eureka.behaviour = answer(503)
    gateway.start(eureka.table())
    assert (gateway.get("/a").text, control.states()) == ("backend", {"everything": "serving"})


def test_it_keeps_serving_if_its_file_is_refused(gateway, control, installation, start_old, backend):
    admin = KEYS + '[routes.admin]\npath = "/admin/**"\nmethods = "POST"\nservice = "app"\n' + uses("keys")
    start_old(admin + proxy_to(backend))
    assert "public = true" in control.refusal("upgrade")
    assert gateway.request("POST", "/admin", key_of("acme")).status == 200 and installation.serving() is None
    installation.upgrade(admin + proxy_to(backend, route="public = true"))
    assert [gateway.get(target).status for target in ("/admin", "/Admin")] == [200, 400]


def test_it_keeps_serving_if_its_app_is_refused(gateway, control, installation, start_old):
    start_old(HELLO)
    control.deploy("shop", '[app]\nprefix = "/shop"\n[routes.all]\npath = "/shop/**"\nrespond.body = "shop"\n'
                   + filter_table("login", "jwt", 'jwks_url = "http://127.0.0.1:1/keys"'))
    assert "issuer" in control.refusal("upgrade")
    assert gateway.get("/shop").text == "shop" and installation.serving() is None


def test_its_plugin_loads_and_its_callers_stay_apart(gateway, release, backend):
    with sqlite3.connect(gateway.folder / "customers.db") as database:
        database.execute("CREATE TABLE c AS SELECT 'a' AS id UNION SELECT 'b'")
    backend.behaviour = lambda peer, request: peer.respond(200, request.headers["x-customer"].encode())
    gateway.start(filter_table("recent", "cache", 'ttl = "1m"')
                  + proxy_to(backend, route=uses("recent", "old")) + f"""
        [plugins.old]
        file = "{release.parent}/plugins/sqlite_lookup.so"
        config.database = "customers.db"
        config.query = "SELECT id FROM c WHERE id = ?"
        config.key = "header:x-who"
        config.set_header = "x-customer"
        """)
    assert [gateway.get("/", {"x-who": who}).text for who in "ab"] == ["a", "b"]
