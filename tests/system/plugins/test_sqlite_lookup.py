"""The shipped plugin that looks a request's key up in a SQLite database."""

import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from support.binary import check_config
from support.clients.held_requests import enqueue
from support.configs import HELLO, proxy_to
from support.shipped_plugins import PLUGIN_FAILED, manual_example
from support.waiting import TIMEOUT, wait_until

FORBIDDEN = (403, "forbidden")
ADA = {"x-api-key": "k1"}
SETTINGS = {"database": "customers.db", "query": "SELECT name FROM customers WHERE api_key = ?",
            "key": "header:x-api-key", "set_header": "x-customer", "wait": "1m"}
ONE_THREAD = "[thread_pools.one]\nthreads = 1\n"


def create(path, *rows):
    connection = sqlite3.connect(path, timeout=TIMEOUT, isolation_level=None)
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("CREATE TABLE customers (api_key TEXT, name TEXT)")
    connection.executemany("INSERT INTO customers VALUES (?, ?)", rows)
    return connection


@pytest.fixture
def database(tmp_path):
    rows = [("k1", "ada"), ("k2", "bob"), ("nameless", None), ("", "nobody"), ("broken", "a\r\nx-b: 1")]
    with contextlib.closing(create(tmp_path / "customers.db", *rows)) as connection:
        yield connection


def plugin(keys='timeout = "1m"', **changes):
    settings = "".join(f'{key} = "{value}"\n' for key, value in {**SETTINGS, **changes}.items())
    return f'[plugins.lookup]\nfile = "sqlite_lookup"\n{keys}\n[plugins.lookup.config]\n{settings}'


def filtered(backend):
    return proxy_to(backend, route='filters = ["lookup"]') + HELLO


def open_connections(gateway):
    count = 0
    for descriptor in Path(f"/proc/{gateway.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += os.readlink(descriptor).endswith("customers.db")
    return count


def test_the_example_in_the_manual(gateway, backend, database):
    gateway.start(manual_example("sqlite_lookup", "toml", backend))
    assert gateway.get("/", {**ADA, "X-Customer": "forged", "x_customer": "forged"}).status == 200
    assert backend.last_request.headers["x-customer"] == "ada"
    assert "x_customer" not in backend.last_request.headers


def test_without_a_key_a_row_or_a_value_a_request_is_forbidden(gateway, backend, database):
    gateway.start(plugin() + filtered(backend))
    assert gateway.get("/", {"x-customer": "ada"}).failure == FORBIDDEN
    for key in ("unknown", "", "nameless", "' OR ''='"):
        assert gateway.get("/", {"x-api-key": key}).failure == FORBIDDEN
    assert backend.requests == []


def test_the_header_may_replace_the_key(gateway, backend, database):
    gateway.start(plugin(set_header="x-api-key") + filtered(backend))
    gateway.get("/", ADA)
    assert backend.last_request.headers["x-api-key"] == "ada"


def test_a_key_from_the_query_finds_a_number(gateway, backend, database):
    gateway.start(plugin(key="query:id", query="SELECT length(name), name FROM customers WHERE rowid = :id;")
                  + filtered(backend))
    gateway.get("/?id=2")
    assert backend.last_request.headers["x-customer"] == "3"


def test_a_value_that_is_no_header_fails_its_request(gateway, backend, database):
    gateway.start(plugin() + filtered(backend))
    assert gateway.get("/", {"x-api-key": "broken"}).failure == PLUGIN_FAILED


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_one_connection_serves_in_turn_and_sees_changes(gateway, backend, database, journal):
    database.execute(f"PRAGMA journal_mode = {journal}")
    gateway.start(plugin() + filtered(backend))
    for number in range(10):
        database.execute("UPDATE customers SET name = ?", [number])
        gateway.get("/", ADA)
        assert backend.last_request.headers["x-customer"] == str(number)
        assert open_connections(gateway) == 1


def test_a_database_can_be_replaced_or_go_missing(gateway, backend, database, tmp_path):
    gateway.start(plugin() + filtered(backend))
    gateway.get("/", ADA)
    create(tmp_path / "next.db", ("k1", "eve")).close()
    (tmp_path / "next.db").rename(tmp_path / "customers.db")
    gateway.get("/", ADA)
    assert backend.last_request.headers["x-customer"] == "eve"

    (tmp_path / "customers.db").unlink()
    assert gateway.get("/", ADA).failure == PLUGIN_FAILED
    assert not (tmp_path / "customers.db").exists()


def test_lookups_wait_side_by_side_for_a_lock_while_the_worker_serves(gateway, backend, database):
    database.execute("BEGIN EXCLUSIVE")
    gateway.start(plugin() + filtered(backend))
    exchanges = [gateway.http1().begin("GET", "/", ADA) for _ in range(4)]
    wait_until(lambda: open_connections(gateway) == 4, "four lookups at once")
    assert gateway.get("/hello").text == "hello"
    assert backend.requests == []

    database.execute("COMMIT")
    assert [exchange.read_response().status for exchange in exchanges] == [200] * 4


def test_waiting_ends_after_wait(gateway, backend, database):
    gateway.start(plugin(wait="50ms") + filtered(backend))
    database.execute("BEGIN EXCLUSIVE")
    assert gateway.get("/", ADA).failure == PLUGIN_FAILED
    gateway.events.wait_for("database is locked")
    database.execute("COMMIT")
    assert gateway.get("/", ADA).status == 200


def test_a_forged_header_does_not_survive_a_failure(gateway, backend, database):
    gateway.start(plugin('on_failure = "continue"', wait="10ms") + filtered(backend))
    database.execute("BEGIN EXCLUSIVE")
    assert gateway.get("/", {**ADA, "x-customer": "forged"}).status == 200
    assert "x-customer" not in backend.last_request.headers


def test_waiting_ends_when_the_client_leaves(gateway, backend, database, protocol):
    gateway.start(plugin() + filtered(backend))
    database.execute("BEGIN EXCLUSIVE")
    exchange = gateway.connect(protocol).begin("GET", "/", ADA)
    wait_until(lambda: open_connections(gateway) == 1, "the lookup to begin")
    exchange.cancel()
    wait_until(lambda: open_connections(gateway) == 0, "the lookup to give up")


def test_an_endless_query_frees_its_thread_when_the_client_leaves(gateway, backend, database):
    query = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 0 + ?"
    gateway.start(plugin(query=query, pool="one") + ONE_THREAD + filtered(backend))
    endless = gateway.http1().begin("GET", "/", {"x-api-key": "0"})
    wait_until(lambda: open_connections(gateway) == 1, "the lookup to begin")
    queued = enqueue(gateway, "/", headers={"x-api-key": "5"})
    endless.cancel()
    assert queued.read_response().status == 200


def test_a_full_pool_refuses(gateway, backend, database):
    gateway.start(plugin(pool="one") + ONE_THREAD + "queue = 1\n" + filtered(backend))
    database.execute("BEGIN EXCLUSIVE")
    running = gateway.http1().begin("GET", "/", ADA)
    wait_until(lambda: open_connections(gateway) == 1, "the lookup to begin")
    queued = enqueue(gateway, "/", headers=ADA)
    assert gateway.get("/", ADA).failure == (503, "pool_full")
    database.execute("COMMIT")
    assert [running.read_response().status, queued.read_response().status] == [200, 200]


MISTAKES = {
    "missing database": ("database", "absent.db", "absent.db"),
    "not a database": ("database", "gatehouse.toml", "not a database"),
    "syntax error": ("query", "SELEC ?", "syntax error"),
    "unknown table": ("query", "SELECT name FROM clients WHERE api_key = ?", "clients"),
    "empty query": ("query", "", "SELECT"),
    "no parameter": ("query", "SELECT name FROM customers", "one parameter"),
    "two parameters": ("query", "SELECT ?, ?", "one parameter"),
    "two statements": ("query", "SELECT ?; SELECT 2", "single"),
    "writing": ("query", "DELETE FROM customers WHERE api_key = ? RETURNING name", "only reads"),
    "bad key": ("key", "heder:x", "heder"),
    "bad header": ("set_header", "x customer", "x customer"),
    "unknown pool": ("pool", "nowhere", "nowhere"),
}


@pytest.mark.parametrize("key, value, words", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_fails_check_at_its_key(tmp_path, database, key, value, words):
    config = plugin(**{key: value})
    line = config.splitlines().index(f'{key} = "{value}"') + 1
    result = check_config(tmp_path, config)
    assert result.returncode != 0
    assert f"gatehouse.toml:{line}:" in result.stderr and words in result.stderr, result.stderr
    assert not (tmp_path / "absent.db").exists()


def test_a_locked_database_passes_check(tmp_path, database):
    database.execute("BEGIN EXCLUSIVE")
    result = check_config(tmp_path, plugin())
    assert result.returncode == 0, result.stderr
