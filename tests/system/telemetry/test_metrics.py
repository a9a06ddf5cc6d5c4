"""What /metrics counts of requests, and where its labels come from."""

import math

from support.certificates import Certificate
from support.clients.held_requests import RequestHolder
from support.clients.traffic import answers
from support.configs import HELLO, proxy_to, responder
from support.listeners import listener
from support.server_lists import split_between
from support.servers.backend import answer, echo, reset_connection
from support.servers.mock_eureka import instance
from support.waiting import Stopwatch, let_time_pass

ALL = {"route": "all", "arm": "", "service": "app"}


def test_requests_are_counted_by_route_service_and_class_of_status(gateway, admin, backend, protocol):
    backend.behaviour = lambda peer, request: peer.respond(int(request.target[1:]))
    gateway.start(proxy_to(backend) + HELLO + admin.table)
    assert admin.metrics().matching("requests_total", route="all") == []
    client = gateway.connect(protocol)
    for target in ("/200", "/201", "/204", "/302", "/404", "/418", "/500", "/503", "/hello"):
        client.get(target)
    metrics = admin.wait_for(9, "requests_total")
    assert metrics.by("status", "requests_total", **ALL) == {"2xx": 3, "3xx": 1, "4xx": 2, "5xx": 2}
    assert metrics.value("requests_total", route="hello", service="", status="2xx") == 1
    assert metrics.by("cause", "failures_total", **ALL) == {"upstream_status": 1}
    assert metrics.by("route", "request_duration_seconds_count") == {"all": 8, "hello": 1}


def test_requests_without_a_route_have_an_empty_one(gateway, admin):
    gateway.start(HELLO + admin.table)
    assert [gateway.get("/nowhere").status, gateway.http1().request_raw(b"GET\r\n\r\n").status] == [404, 400]
    metrics = admin.wait_for(2, "requests_total", route="", status="4xx")
    assert metrics.by("cause", "failures_total", route="") == {"no_route": 1, "bad_request": 1}
    assert metrics.total("requests_total") == 2


def test_failures_are_counted_by_cause(gateway, admin, backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend, route='retry.attempts = 1\nmax_body = "1KiB"') + admin.table)
    holder.hold(gateway).exchange.cancel()
    gateway.request("POST", "/", body=bytes(2000))
    backend.behaviour = reset_connection
    answers(gateway, 2)
    backend.stop()
    answers(gateway, 3)
    assert admin.wait_for(7, "failures_total").by("cause", "failures_total", route="all") == {
        "client_closed": 1, "body_too_large": 1, "upstream_reset": 2, "connect_refused": 3}


def test_retries_are_the_attempts_after_the_first(gateway, admin, backend):
    backend.behaviour = answer(503)
    gateway.start(proxy_to(backend, route="retry = { attempts = 3, statuses = [503] }") + admin.table)
    answers(gateway, 2)
    backend.behaviour = lambda peer, request: (backend.recover(), peer.respond(503))
    assert answers(gateway, 2) == ["backend"] * 2
    metrics = admin.wait_for(4, "requests_total")
    assert (metrics.value("retries_total", **ALL), metrics.total("failures_total")) == (5, 2)


def test_a_request_that_a_fallback_served_counts_for_the_route_that_was_asked(gateway, admin, refusing):
    gateway.start(proxy_to(refusing, route='fallback = "spare"') + responder("spare") + admin.table)
    assert answers(gateway, 3) == ["spare"] * 3
    metrics = admin.wait_for(3, "requests_total")
    assert metrics.value("requests_total", status="2xx", **ALL) == 3
    assert metrics.value("fallbacks_total", **ALL) == 3
    assert metrics.by("cause", "failures_total", **ALL) == {"connect_refused": 3}
    assert metrics.total("requests_in_flight") == 0


def test_each_arm_has_its_own_series(gateway, admin, new_backend):
    gateway.start(split_between({name: ([new_backend(name)], 1) for name in ("blue", "green")}) + admin.table)
    seen = answers(gateway, 40)
    metrics = admin.wait_for(40, "requests_total", route="all")
    for label in ("arm", "service"):
        assert metrics.by(label, "requests_total") == {name: seen.count(name) for name in set(seen)}


def test_the_bytes_of_bodies_are_counted(gateway, admin, backend, protocol):
    backend.behaviour = lambda peer, request: peer.respond(200, request.body[:700])
    gateway.start(proxy_to(backend) + admin.table)
    client = gateway.connect(protocol)
    client.request("POST", "/", body=bytes(100_000))
    upload = client.begin_upload("POST", "/")
    upload.send(b"chunked")
    upload.finish()
    upload.read_response()
    metrics = admin.wait_for(2, "requests_total")
    assert [metrics.value(f"{way}_bytes_total", **ALL) for way in ("request", "response")] == [100_007, 707]


def test_a_request_is_in_flight_and_timed_to_its_last_byte(gateway, admin, scripted):
    gateway.start(proxy_to(scripted) + admin.table)
    stopwatch = Stopwatch()
    exchange, peer = gateway.http1().begin("GET", "/"), scripted.accept_request()
    peer.begin_chunked()
    exchange.read_head()
    assert admin.wait_for(1, "requests_in_flight", route="all").total("requests_total") == 0
    let_time_pass(0.3)
    peer.end_chunks()
    exchange.read_response()

    metrics = admin.wait_for(1, "request_duration_seconds_count", **ALL)
    seconds = metrics.value("request_duration_seconds_sum", **ALL)
    assert 0.29 <= seconds <= stopwatch.seconds + 0.01
    buckets = [(float(each.labels["le"]), each.value)
               for each in metrics.matching("request_duration_seconds_bucket", **ALL)]
    assert buckets == sorted(buckets) and buckets[-1][0] == math.inf and len(buckets) > 5
    assert all(count == (seconds <= bound) for bound, count in buckets), (seconds, buckets)
    admin.wait_for(0, "requests_in_flight")


def test_counts_carry_on_over_a_reload_and_leave_with_their_route(gateway, admin, backend):
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend) + HELLO + admin.table)
    answers(gateway, 2)
    gateway.get("/hello")
    held = holder.hold(gateway)
    gateway.reload(proxy_to(backend, route="priority = 1") + admin.table)
    assert admin.metrics().value("requests_in_flight", route="all") == 1
    held.finish()
    answers(gateway, 1)
    assert 'route="hello"' not in admin.wait_for(4, "requests_total", **ALL).text


def test_no_label_comes_from_a_request(gateway, admin, backend, eureka):
    def send(word):
        for target in (f"/users/{word}?{word}={word}", f"/{word}", f"/billing/{word}", f"/{word}/%00"):
            gateway.request(word.upper(), target, {"Host": f"{word}.test", "User-Agent": word}, b"")

    def series(metrics):
        return [(each.name, each.labels) for each in metrics.samples]

    backend.behaviour = echo
    eureka.publish({"BILLING": [instance(backend.port)]})
    gateway.start(f'[routes.users]\npath = "/users/{{id}}"\nurl = "{backend.url}"\n' + eureka.table()
                  + '[auto_routes]\ninclude = ["*"]\n' + admin.table)
    send("zebra")
    before = admin.wait_for(4, "requests_total")
    assert before.by("route", "requests_total") == {"users": 1, "auto:billing": 1, "": 2}
    for word in ("zebrafish", "zebrawood", "zebrano"):
        send(word)
    after = admin.wait_for(16, "requests_total")
    assert series(after) == series(before) and "zebra" not in after.text.lower()


def test_label_values_are_escaped(gateway, admin, authority):
    copy = authority.localhost.copy_to(gateway.folder, 'a"b\\c\né')
    in_toml = Certificate(*(f'{gateway.folder}/a\\"b\\\\c\\né.{end}' for end in ("pem", "key")))
    gateway.start(listener("https", gateway.https_port, in_toml) + admin.table)
    files = admin.metrics().by("file", "certificate_expiry_timestamp_seconds")
    assert list(files) == [str(copy.cert)]
