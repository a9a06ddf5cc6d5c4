"""The rate_limit filter within one process."""

from support.configs import HELLO, proxy_to, responder
from support.guards import (BEHIND_PROXY, RATE_LIMITED, admitted, api_keys, filter_table, forwarded_for,
                            guarded, key_of, uses)
from support.waiting import Stopwatch, let_time_pass, wait_until

BY_USER = 'key = "header:x-user"'


def limit(name, rate, *keys):
    return guarded(name, "rate_limit", f'rate = "{rate}"', *keys)


def user(name):
    return {"X-User": str(name)}


def allowance(response):
    return tuple(int(response.headers[f"ratelimit-{name}"]) for name in ("limit", "remaining"))


def test_a_caller_is_told_what_is_left_and_then_when_to_return(gateway, admin, backend, protocol):
    gateway.start(filter_table("few", "rate_limit", 'rate = "3/h"') + admin.table
                  + proxy_to(backend, route=uses("few")))
    client = gateway.connect(protocol)
    responses = [client.get("/") for _ in range(5)]
    assert [response.failure for response in responses] == [(200, None)] * 3 + [RATE_LIMITED] * 2
    assert [allowance(response) for response in responses] == [(3, 2), (3, 1), (3, 0), (3, 0), (3, 0)]
    assert all(0 < int(response.headers["ratelimit-reset"]) <= 3600 for response in responses)
    assert 1180 < int(responses[-1].headers["retry-after"]) <= 1200
    assert "retry-after" not in responses[2].headers and len(backend.requests) == 3

    record = gateway.access.record_of(responses[-1])
    assert (record["filter"], record["reason"], record["cause"]) == ("few", "limited", "rate_limited")
    metrics = admin.wait_for(5, "filter_requests_total", filter="few", type="rate_limit")
    assert metrics.by("outcome", "filter_requests_total") == {"passed": 3, "limited": 2}


def test_each_unit_sets_the_wait_and_burst_the_bucket(gateway):
    waits = {"1/m": 60, "1/h": 3600, "2/d": 43_200, "5/1000s": 200}
    gateway.start("".join(limit(f"wait-{wait}", rate, "burst = 4") for rate, wait in waits.items()))
    for wait in waits.values():
        assert admitted(gateway, 6, f"/wait-{wait}") == 4
        assert wait - 20 < int(gateway.get(f"/wait-{wait}").headers["retry-after"]) <= wait


def test_a_bucket_refills_at_its_rate_up_to_its_burst_and_refusals_cost_nothing(gateway):
    gateway.start(limit("steady", "20/s", "burst = 5"))
    assert admitted(gateway, 1, "/steady") == 1
    let_time_pass(0.6)
    stopwatch, passed = Stopwatch(), []

    def has_passed_fifteen():
        passed.append(admitted(gateway, 20, "/steady"))
        assert sum(passed) <= 5 + 20 * stopwatch.seconds + 1
        return sum(passed) >= 15

    wait_until(has_passed_fifteen, "the bucket to refill")
    assert passed[0] >= 5 and stopwatch.seconds < 3


def test_keys_have_their_own_buckets_and_a_request_without_one_its_address(gateway):
    gateway.start(limit("users", "2/h", BY_USER) + limit("all", "2/h", "key = false") + BEHIND_PROXY)
    callers = [user("alice"), user("bob"), user("x" * 5000 + "a"), user("x" * 5000 + "b"), user("192.0.2.1"),
               forwarded_for("192.0.2.1"), forwarded_for("192.0.2.2")]
    assert [admitted(gateway, 3, "/users", caller) for caller in callers] == [2] * len(callers)
    assert admitted(gateway, 1, "/users", user("alice") | forwarded_for("192.0.2.3")) == 0
    assert sum(admitted(gateway, 1, "/all", caller) for caller in reversed(callers)) == 2


def test_an_ipv6_client_is_its_64_and_a_stranger_cannot_name_its_address(gateway):
    gateway.start(limit("one", "1/h") + BEHIND_PROXY)
    expected = {"2001:db8:0:1::1": 1, "2001:db8:0:1:ffff::2": 0, "2001:db8:0:2::1": 1, "192.0.2.1": 1,
                "::ffff:192.0.2.1": 0, "::ffff:192.0.2.2": 1}
    assert {address: admitted(gateway, 2, "/one", forwarded_for(address)) for address in expected} == expected
    stranger = gateway.http1(source="127.0.0.2")
    assert [stranger.get("/one", forwarded_for(f"10.0.0.{host}")).status for host in (1, 2)] == [200, 429]


def test_a_variable_is_a_key_only_after_the_filter_that_sets_it(gateway):
    by_name = ('rate = "2/h"', 'key = "var:api_key.name"')
    gateway.start(filter_table("keys", "api_key", api_keys("acme", "zenith"))
                  + filter_table("late", "rate_limit", *by_name)
                  + filter_table("early", "rate_limit", *by_name)
                  + responder("after", 'path = "/after"', uses("keys", "late"))
                  + responder("before", 'path = "/before"', uses("early", "keys")))
    assert [admitted(gateway, 3, target, key_of(name))
            for target in ("/after", "/before") for name in ("acme", "zenith")] == [2, 2, 2, 0]


def test_routes_share_a_filter_and_the_tightest_limit_is_shown(gateway):
    gateway.start(limit("wide", "10/h") + limit("narrow", "4/h")
                  + responder("first", 'path = "/first"', uses("wide", "narrow"))
                  + responder("second", 'path = "/second"', uses("narrow", "wide")))
    assert [allowance(gateway.get(target)) for target in ("/first", "/second")] == [(4, 3), (4, 2)]
    assert admitted(gateway, 9, "/wide") == 8
    response = gateway.get("/second")
    assert (response.status, allowance(response)) == (429, (10, 0))
    assert gateway.access.record_of(response)["filter"] == "wide"


def test_a_limit_survives_reloads_until_its_filter_is_removed(gateway):
    gateway.start(limit("few", "3/h"))
    assert admitted(gateway, 2, "/few") == 2
    gateway.reload(limit("few", "3/h") + HELLO)
    assert admitted(gateway, 2, "/few") == 1
    assert not gateway.try_reload(limit("few", "100/h") + "mistake = 1\n")
    assert admitted(gateway, 1, "/few") == 0
    gateway.reload(HELLO)
    gateway.reload(limit("few", "3/h"))
    assert admitted(gateway, 4, "/few") == 3


def test_a_new_rate_applies_to_a_caller_who_was_at_the_old_limit(gateway):
    gateway.start(limit("few", "1/d"))
    assert admitted(gateway, 2, "/few") == 1
    gateway.reload(limit("few", "100/s"))
    assert admitted(gateway, 5, "/few") == 5
    gateway.reload(limit("few", "2/h"))
    assert admitted(gateway, 5, "/few") <= 2


def test_a_flood_of_keys_frees_nobody_and_locks_nobody_out(gateway):
    gateway.start(limit("users", "3/h", BY_USER, "max_keys = 100"))
    assert admitted(gateway, 4, "/users", user("alice")) == 3
    client = gateway.http1()
    for batch in range(20):
        flood = [client.begin("GET", "/users", user(f"{batch}-{number}")) for number in range(100)]
        assert {exchange.read_response().status for exchange in flood} == {200}
    assert admitted(gateway, 1, "/users", user("alice")) == 0
    assert admitted(gateway, 5, "/users", user("bob")) == 3
