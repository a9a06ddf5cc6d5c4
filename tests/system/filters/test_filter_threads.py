"""Where filters cross threads: limits, keys and Redis on two workers, under load and reloads."""

import contextlib
import itertools

import pytest

from support.clients.load import ReconnectingClient, repeating
from support.configs import responder
from support.guards import admitted, filter_table, guarded, uses
from support.programs import h2load_successes
from support.puppet import TWO_WORKERS, on_each_worker
from support.servers.redis_server import RedisServer
from support.tokens import KeyProvider, bearer, signer
from support.waiting import wait_until

LIMIT = 500
# One token a day, so that none is added while a test runs.
EXACT = ('rate = "1/d"', f"burst = {LIMIT}")


@pytest.fixture
def redis(tmp_path):
    with contextlib.closing(RedisServer(tmp_path)) as created:
        created.start()
        yield created


@pytest.fixture
def provider():
    with contextlib.closing(KeyProvider()) as created:
        yield created


def offer_twice_the_limit(gateway, target):
    return sum(h2load_successes(gateway.http_url + target, LIMIT // 2, "--clients", "4", *options)
               for options in (["--h1"], ["-m", "8"]) * 2)


def asking(client, target, headers, statuses=(200,)):
    """A job whose n-th request has `headers(n)`."""
    numbers = itertools.count()

    def ask():
        response = client.get(target, headers(next(numbers)))
        assert response.status in statuses, response

    return ask


def test_a_limit_is_exact_across_workers_reloads_and_a_flood_of_keys(gateway, admin):
    gateway.start(guarded("few", "rate_limit", *EXACT, 'key = "header:x-user"', "max_keys = 64")
                  + admin.table + TWO_WORKERS)
    assert admitted(gateway, 10, "/few") == 10
    floods = [asking(client, "/few", lambda number, name=name: {"X-User": f"{name}-{number}"})
              for name, client in zip("ab", on_each_worker(gateway))]
    with repeating(*floods), repeating(gateway.reload, admin.metrics, pause=0.02):
        assert offer_twice_the_limit(gateway, "/few") == LIMIT - 10
    admin.wait_for(LIMIT + 10, "filter_requests_total", outcome="limited")


def test_a_limit_changes_its_settings_under_load(gateway, redis):
    editions = [guarded("many", "rate_limit", *keys) + TWO_WORKERS for keys in (
        ['rate = "100000/s"'], ['rate = "200000/s"', "max_keys = 10"], ['rate = "100000/s"', redis.setting])]
    gateway.start(editions[0])
    callers = [ReconnectingClient(gateway, protocol, "/many") for protocol in ("http1", "h2c")]
    with repeating(*callers) as wait_for_a_round:
        for config in editions * 4:
            gateway.reload(config)
            wait_for_a_round()


def test_redis_counts_each_request_once_across_workers_and_reloads(gateway, admin, redis):
    config = guarded("few", "rate_limit", *EXACT, redis.setting, 'redis_timeout = "20s"') + TWO_WORKERS
    gateway.start(config)
    assert admitted(gateway, 100, "/few") == 100
    gateway.stop()
    gateway.start(config + admin.table)
    with repeating(gateway.reload, admin.metrics, pause=0.02):
        assert offer_twice_the_limit(gateway, "/few") == LIMIT - 100


def test_no_request_fails_while_redis_comes_and_goes(gateway, admin, redis):
    gateway.start(guarded("many", "rate_limit", 'rate = "100000/s"', redis.setting) + admin.table
                  + TWO_WORKERS)
    callers = [ReconnectingClient(gateway, protocol, "/many") for protocol in ("http1", "h2c")]
    with repeating(*callers), repeating(gateway.reload, pause=0.1):
        for fail, recover in ((redis.freeze, redis.thaw), (redis.kill, redis.start)):
            admin.wait_for(1, "redis_up")
            fail()
            admin.wait_for(0, "redis_up")
            recover()
        admin.wait_for(1, "redis_up")


def test_keys_rotate_under_load_and_reloads_and_each_worker_follows(gateway, admin, provider):
    lasting, passing = signer("P-256", "lasting"), [signer("P-256", f"key-{number}") for number in range(4)]
    provider.publish(lasting)
    gateway.start(filter_table("login", "jwt", provider.setting, 'jwks_refresh = "100ms"')
                  + filter_table("many", "rate_limit", 'rate = "100000/s"', 'key = "var:jwt.sub"')
                  + responder("all", 'path = "/**"', uses("login", "many")) + admin.table + TWO_WORKERS)
    tokens = [bearer(lasting.token(sub=f"user-{number}")) for number in range(50)]
    changing = [bearer(key.token()) for key in passing]
    probes = on_each_worker(gateway)
    jobs = [asking(client, "/", lambda number: tokens[number % 50]) for client in on_each_worker(gateway)]
    jobs += [asking(client, "/", lambda number: changing[number % 4], (200, 401))
             for client in on_each_worker(gateway, "h2c")]

    def statuses(token):
        return {probe.get("/", token).status for probe in probes}

    with repeating(*jobs), repeating(gateway.reload, admin.metrics, pause=0.05):
        for key, token in zip(passing, changing):
            provider.publish(lasting, key)
            wait_until(lambda: statuses(token) == {200}, "both workers to know the new key")
            provider.publish(lasting)
            wait_until(lambda: statuses(token) == {401}, "both workers to forget it")


def test_requests_on_both_workers_wait_together_for_the_keys(gateway, provider):
    key = signer("P-256", "lasting")
    gateway.start(TWO_WORKERS)
    clients = on_each_worker(gateway, "h2c")
    provider.publish(key)
    provider.open.clear()
    gateway.reload(guarded("login", "jwt", provider.setting) + TWO_WORKERS)
    waiting = [client.begin("GET", "/login", bearer(key.token())) for client in clients * 10]
    for exchange in waiting[:4]:
        exchange.cancel()
    for client in clients:
        assert client.get("/login").status == 401
    provider.open.set()
    assert {exchange.read_response().status for exchange in waiting[4:]} == {200}
    assert provider.fetches <= 2
