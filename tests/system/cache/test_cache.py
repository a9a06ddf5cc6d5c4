"""What the cache stores, for how long, and how it answers from it."""

import time
from email.utils import formatdate

import pytest

from support.servers.backend import answer, send_raw
from support.servers.cached_site import (EXPIRED, FRESH, OBEY_CLIENTS, CachedSite, cache_before, outcomes,
                                         texts)
from support.waiting import wait_until

MODIFIED = "Mon, 05 Jan 2026 09:00:00 GMT"
DIGITS = b"0123456789"


@pytest.fixture
def site(backend):
    return CachedSite(backend)


def control(directives):
    return {"Cache-Control": directives}


def date(seconds_from_now):
    return formatdate(time.time() + seconds_from_now, usegmt=True)


def is_reused(gateway, site, headers, status=200):
    path = site.add(headers, status)
    assert [gateway.get(path).status for _ in range(2)] == [status] * 2
    return site.calls[path] == 1


def test_a_hit_is_the_backends_answer_with_an_age_and_a_trace_of_its_own(gateway, site, protocol):
    gateway.start(cache_before(site))
    path = site.add([*FRESH.items(), ("Age", "100"), ("Link", "<a>"), ("Link", "<b>"),
                     ("Connection", "x-hop"), ("X-Hop", "1")], body=DIGITS)
    client = gateway.connect(protocol)
    miss, hit, head = client.get(path), client.get(path), client.request("HEAD", path)
    assert (miss.body, hit.body, head.body, site.calls[path]) == (DIGITS, DIGITS, b"", 1)
    assert hit.headers.all("link") == ["<a>", "<b>"] and "x-hop" not in hit.headers
    assert hit.headers["content-length"] == head.headers["content-length"] == "10"
    assert 100 <= int(hit.headers["age"]) < 130
    assert miss.headers["cache-status"].startswith("gatehouse; fwd=")
    assert hit.headers["cache-status"].startswith("gatehouse; hit")
    assert outcomes(gateway, miss, hit, head) == ["miss", "hit", "hit"]
    assert not gateway.access.record_of(hit).get("server")


def test_the_answer_to_a_head_is_not_served_for_a_get(gateway, site):
    gateway.start(cache_before(site))
    path = site.add(FRESH, body=DIGITS)
    assert gateway.request("HEAD", path).body == b""
    assert [gateway.get(path).body for _ in range(2)] == [DIGITS] * 2


def test_the_backend_says_what_is_fresh(gateway, site):
    gateway.start(cache_before(site))
    reused = [FRESH, control("s-maxage=600"), control("max-age=0, s-maxage=600"), control("MAX-AGE=600"),
              control('x="no-store", max-age=600'), control("max-age=99999999999999999999"),
              control("max-age=600, must-revalidate"), {"Expires": date(600)},
              {**FRESH, "Expires": date(-600)}, {**FRESH, "Age": "500"}]
    fetched = [{}, control("max-age=0"), control("max-age=600, s-maxage=0"), control("max-age=-1"),
               control("max-age=soon"), control("max-age=600, no-cache"), control('x="max-age=600"'),
               {"Expires": date(-600)}, {"Expires": "0"}, EXPIRED, {**FRESH, "Date": date(-700)},
               {"Last-Modified": MODIFIED}, {**FRESH, "Vary": "*"}]
    assert [headers for headers in reused + fetched if is_reused(gateway, site, headers)] == reused
    assert all(is_reused(gateway, site, FRESH, status) for status in (203, 204, 301, 404, 410))


def test_ttl_applies_only_where_the_backend_says_nothing(gateway, site):
    gateway.start(cache_before(site, 'ttl = "10m"'))
    assert is_reused(gateway, site, {})
    for headers in (control("max-age=0"), control("no-cache"), control("no-store"), {"Expires": "0"}):
        assert not is_reused(gateway, site, headers), headers
    assert [status for status in (201, 302, 401, 403, 429, 500, 503)
            if is_reused(gateway, site, {}, status)] == []


def test_an_entry_expires(gateway, site):
    gateway.start(cache_before(site, 'ttl = "1s"'))
    paths = [site.add({}), site.add(control("max-age=1"))]
    assert [gateway.get(path).text for path in paths] == ["1", "1"]
    for path in paths:
        wait_until(lambda: gateway.get(path).text != "1", f"{path} to expire", timeout=5)


def test_the_client_says_what_it_accepts(gateway, site):
    gateway.start(cache_before(site, OBEY_CLIENTS))

    def is_served(directives, stored):
        path = site.add({**stored, "ETag": '"1"'})
        return texts(gateway, path, {}, control(directives)) == "1 1" and site.calls[path] == 1

    aged = {**FRESH, "Age": "300"}
    served = [("max-age=400", aged), ("min-fresh=200", aged), ("only-if-cached", aged), ("unknown", aged),
              ("max-stale", EXPIRED), ("max-stale=200", EXPIRED)]
    refused = [("no-cache", aged), ("max-age=0", aged), ("max-age=200", aged), ("min-fresh=400", aged),
               ("max-stale=50", EXPIRED),
               ("max-stale", {**EXPIRED, **control("max-age=600, must-revalidate")})]
    assert [case for case in served + refused if is_served(*case)] == served

    assert texts(gateway, "/unstored", control("no-store"), {}, {}) == "1 2 2"
    assert texts(gateway, "/renewed", {}, control("no-cache"), {}) == "1 2 2"
    assert gateway.get("/absent", control("only-if-cached")).failure == (504, "not_cached")
    assert site.calls["/absent"] == 0


def test_vary_keeps_variants_apart(gateway, site):
    gateway.start(cache_before(site))
    path = site.add([*FRESH.items(), ("Vary", "X-A"), ("Vary", "x-b, x-c")])
    variants = [{}, {"x-a": "1"}, {"x-b": "1"}, {"x-c": "1"}, {"x-a": ""}, {"x-a": "1", "x-b": "2"},
                {"x-a": "12"}, [("x-a", "1"), ("x-a", "2")]]
    assert texts(gateway, path, *variants) == texts(gateway, path, *variants) == "1 2 3 4 5 6 7 8"
    assert texts(gateway, path, {"X-A": "1", "x-other": "1"}) == "2"


def test_a_url_has_up_to_16_variants(gateway, site):
    gateway.start(cache_before(site, OBEY_CLIENTS))
    path = site.add({**FRESH, "Vary": "x-a"})
    for number in range(1, 21):
        gateway.get(path, {"x-a": str(number)})
    kept = {number: gateway.get(path, {"x-a": str(number), **control("only-if-cached")})
            for number in range(1, 21)}
    bodies = {number: response.text for number, response in kept.items() if response.status == 200}
    assert len(bodies) == 16 and all(body == str(number) for number, body in bodies.items())


@pytest.mark.parametrize("validator, value, condition", [
    ("ETag", '"1"', "if-none-match"), ("Last-Modified", MODIFIED, "if-modified-since")])
def test_a_stale_entry_is_revalidated_and_takes_the_new_headers(gateway, backend, site, validator, value,
                                                                condition):
    gateway.start(cache_before(site))
    path = site.add({**EXPIRED, validator: value, "X-Kept": "old", "X-Edition": "old"}, body=DIGITS)
    miss = gateway.get(path)
    site.put(path, {**FRESH, validator: value, "X-Edition": "new"})
    later = [gateway.get(path), gateway.get(path)]
    assert backend.last_request.headers[condition] == value
    for response in later:
        assert (response.status, response.body) == (200, DIGITS)
        assert (response.headers["x-kept"], response.headers["x-edition"]) == ("old", "new")
    assert outcomes(gateway, miss, *later) == ["miss", "revalidated", "hit"]


def test_no_cache_is_checked_each_time_and_a_change_replaces_the_entry(gateway, backend, site):
    gateway.start(cache_before(site))
    path = site.add({**control("no-cache"), "ETag": '"1"'})
    assert texts(gateway, path, {}, {}, {"If-None-Match": '"other"'}) == "1 1 1" and site.calls[path] == 3
    assert gateway.get(path, {"If-None-Match": '"1"'}).status == 304
    site.put(path, {**control("no-cache"), "ETag": '"2"'})
    assert texts(gateway, path, {}, {}) == "5 5"
    assert backend.last_request.headers["if-none-match"] == '"2"'


def test_conditions_are_answered_from_the_entry(gateway, site):
    gateway.start(cache_before(site))
    path = site.add({**FRESH, "ETag": '"1"', "Last-Modified": MODIFIED})
    client = gateway.http1()
    client.get(path)
    for headers, status in (
            ({"If-None-Match": '"1"'}, 304), ({"If-None-Match": '"0", W/"1"'}, 304),
            ({"If-None-Match": "*"}, 304), ({"If-None-Match": '"2"'}, 200),
            ({"If-Modified-Since": MODIFIED}, 304), ({"If-Modified-Since": "yesterday"}, 200),
            ({"If-Modified-Since": MODIFIED.replace("09:", "08:")}, 200),
            ({"If-None-Match": '"2"', "If-Modified-Since": MODIFIED}, 200)):
        response = client.get(path, headers)
        assert (response.status, response.text) == (status, "1" * (status == 200)), headers
        assert (response.headers["etag"], response.headers["cache-control"]) == ('"1"', "max-age=600")
    assert site.calls[path] == 1


def test_one_clients_304_is_not_anothers_answer(gateway, site):
    gateway.start(cache_before(site))
    path = site.add({**FRESH, "ETag": '"1"'}, body=DIGITS)
    assert gateway.get(path, {"If-None-Match": '"1"'}).status == 304
    assert gateway.get(path).body == DIGITS


def test_single_ranges_are_cut_from_the_entry(gateway, site, protocol):
    gateway.start(cache_before(site))
    path = site.add({**FRESH, "ETag": '"1"'}, body=DIGITS)
    client = gateway.connect(protocol)
    client.get(path)
    for asked, body, span in (("2-4", b"234", "2-4"), ("7-", b"789", "7-9"), ("-2", b"89", "8-9"),
                              ("8-99", b"89", "8-9")):
        part = client.get(path, {"Range": f"bytes={asked}", "If-Range": '"1"'})
        assert (part.status, part.body, part.headers["content-range"]) == (206, body, f"bytes {span}/10")
    beyond = client.get(path, {"Range": "bytes=10-"})
    assert (beyond.status, beyond.headers["content-range"]) == (416, "bytes */10")
    assert site.calls[path] == 1
    for headers in ({"Range": "bytes=0-1,4-5"}, {"Range": "bytes=0-1", "If-Range": '"0"'}, {}):
        whole = client.get(path, headers)
        assert (whole.status, whole.body) == (200, DIGITS)


def test_event_streams_partial_responses_and_trailers_are_not_stored(gateway, site):
    gateway.start(cache_before(site))
    head = b"HTTP/1.1 200 OK\r\nCache-Control: max-age=600\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"
    site.pages.update({
        "/chunks": send_raw(head + b"0\r\n\r\n"), "/trailers": send_raw(head + b"0\r\nx-sum: 7\r\n\r\n"),
        "/events": answer(200, b"a", {**FRESH, "Content-Type": "text/event-stream"}),
        "/partial": answer(206, b"a", {**FRESH, "Content-Range": "bytes 0-0/9"})})
    for path in site.pages:
        headers = {"Range": "bytes=0-0"} if path == "/partial" else {}
        assert texts(gateway, path, headers, headers) == "a a"
    assert site.calls == {"/chunks": 1, "/trailers": 2, "/events": 2, "/partial": 2}


def test_a_successful_write_removes_each_variant_of_its_url_and_no_other(gateway, site):
    gateway.start(cache_before(site))
    assert gateway.get("/other").text == "1"
    for method, status, wanted in (("POST", 200, "4 5"), ("PUT", 204, "4 5"), ("PATCH", 200, "4 5"),
                                   ("DELETE", 303, "4 5"), ("POST", 403, "1 2"), ("PUT", 500, "1 2"),
                                   ("OPTIONS", 200, "1 2")):
        page = {**FRESH, "Vary": "x-a"}
        path = site.add(page)
        assert texts(gateway, path, {}, {"x-a": "1"}) == "1 2"
        site.put(path, page, status)
        assert gateway.request(method, path, {"Authorization": "Bearer a"}, b"x").status == status
        site.put(path, page)
        assert texts(gateway, path, {}, {"x-a": "1"}) == wanted, (method, status)
    assert gateway.get("/other").text == "1"
