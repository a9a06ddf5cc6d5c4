"""The cache among routes, reloads and other filters, and the memory that it takes."""

import random

import pytest

from support.binary import SANITIZED
from support.configs import HELLO, proxy_to
from support.protocol import websocket
from support.protocol.codings import ENCODINGS, LONG_TEXT, TEXT, accepting, compress, decoded, varies_by
from support.puppet import puppet, script
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.servers.cached_site import (CACHED, EXPIRED, FRESH, OBEY_CLIENTS, CachedSite, cache,
                                         cache_before, outcomes, texts)

ONLY_CACHED = {"Cache-Control": "only-if-cached"}


@pytest.fixture
def site(backend):
    return CachedSite(backend)


def test_entries_survive_reloads_that_leave_the_filter_alone(gateway, site):
    gateway.start(cache_before(site))
    assert gateway.get("/").text == "1"
    gateway.reload(HELLO + cache_before(site, route='response_headers.set.x-edition = "2"'))
    hit = gateway.get("/")
    assert (hit.text, hit.headers["x-edition"]) == ("1", "2")
    assert not gateway.try_reload(cache_before(site, 'ttl = "1m"', route="unknown = 1"))
    assert gateway.get("/").text == "1"
    gateway.reload(cache_before(site, 'ttl = "1m"'))
    assert texts(gateway, "/", {}, {}) == "2 2"


def test_a_write_through_another_route_removes_the_url_if_it_has_the_filter(gateway, site):
    gateway.start(cache_before(site) + "".join(
        f'[routes.{method}]\npath = "/**"\nmethods = ["{method}"]\nservice = "app"\n{filters}'
        for method, filters in (("POST", ""), ("PUT", CACHED))))
    assert [gateway.request(method, "/").text for method in ("GET", "POST", "GET", "PUT", "GET")] \
        == ["1", "2", "1", "3", "4"]


def test_excepted_paths_and_routes_that_do_not_forward_are_not_cached(gateway, site, tmp_path):
    (tmp_path / "site").mkdir()
    gateway.start(cache('ttl = "10m"', 'except_paths = ["/live/**"]') + f"[defaults.routes]\n{CACHED}"
                  + proxy_to(site) + '[routes.file]\npath = "/note.txt"\nfiles.root = "site"\n')
    assert texts(gateway, "/live/score", {}, {}) == "1 2"
    assert texts(gateway, "/other", {}, {}) == "1 1"
    for text in ("first", "second"):
        (tmp_path / "site" / "note.txt").write_text(text)
        assert gateway.get("/note.txt").text == text


def test_a_websocket_reaches_the_backend_past_an_entry(gateway, stream_backend, protocol):
    gateway.start(cache_before(stream_backend, 'ttl = "10m"', service=stream_backend.settings()))
    exchange = gateway.connect(protocol).begin("GET", "/")
    stream_backend.next_call().respond(200, b"page")
    exchange.read_response()
    tunnel = websocket.offer(gateway.connect(protocol))
    call = stream_backend.next_call()
    websocket.accept(call)
    websocket.expect_accepted(tunnel)
    call.send(b"\x81\x02hi")
    assert tunnel.read_exactly(4) == b"\x81\x02hi"
    assert gateway.connect(protocol).get("/").text == "page"


@pytest.mark.parametrize("order", ['["squeeze", "recent"]', '["recent", "squeeze"]'])
def test_one_entry_serves_each_encoding(gateway, site, order):
    gateway.start(cache() + compress() + proxy_to(site, route=f"filters = {order}"))
    for body in (LONG_TEXT, LONG_TEXT * 40):
        path = site.add({**FRESH, **TEXT, "ETag": '"1"'}, body=body)
        for encoding in [*ENCODINGS, None, "zstd"]:
            response = gateway.get(path, accepting(encoding or "identity"))
            assert (response.headers.get("content-encoding"), decoded(response)) == (encoding, body)
            assert response.headers["etag"] == ('W/"1"' if encoding else '"1"')
            assert varies_by(response) == ["accept-encoding"]
        assert gateway.get(path, {**accepting("br"), "If-None-Match": 'W/"1"'}).status == 304
        assert gateway.get(path, {**accepting("br"), "Range": "bytes=0-4999"}).body == LONG_TEXT[:5000]
        assert site.calls[path] == 1


def test_response_hooks_run_on_each_hit_and_change_no_entry(gateway, site):
    gateway.start(cache() + puppet(file="streaming") + proxy_to(site, route='filters = ["recent", "puppet"]'))
    edits = (("body 999999; say more; set_body @", LONG_TEXT + b"|more"), ("set_header x-mine 1", LONG_TEXT),
             ("stream_body", LONG_TEXT.upper() + b"[%d]" % len(LONG_TEXT)), ("set_body other", b"other"))
    for steps, wanted in edits:
        path = site.add(FRESH, body=LONG_TEXT)
        for _ in range(2):
            assert gateway.get(path, script(response=steps)).body == wanted, steps
            plain = gateway.get(path)
            assert plain.body == LONG_TEXT and "x-mine" not in plain.headers
        assert site.calls[path] == 1 or steps == "set_body other"


def test_cors_fields_are_made_for_each_hit(gateway, site):
    origins = ["https://a.test", "https://b.test"]
    gateway.start(cache() + f'[filters.browsers]\ntype = "cors"\norigins = {origins}\n'
                  + proxy_to(site, route='filters = ["recent", "browsers"]'))
    responses = [gateway.get("/", {"Origin": origin}) for origin in [*origins, "https://c.test"]]
    assert [response.headers.get("access-control-allow-origin") for response in responses] == [*origins, None]
    assert site.calls["/"] == 1


def test_a_body_over_max_entry_is_passed_on_whole_and_not_stored(gateway, site, protocol):
    gateway.start(cache_before(site, 'max_entry = "100KiB"'))
    client = gateway.connect(protocol)
    for size, calls in ((90_000, 1), (110_000, 2)):
        body = random.Random(size).randbytes(size)

        def in_chunks(peer, request):
            peer.begin_chunked(200, FRESH)
            for start in range(0, size, 7000):
                peer.send_chunk(body[start:start + 7000])
            peer.end_chunks()

        site.pages[f"/chunks-{size}"] = in_chunks
        for path in (f"/chunks-{size}", site.add(FRESH, body=body)):
            assert [client.get(path).body for _ in range(2)] == [body] * 2
            assert site.calls[path] == calls, path


def test_memory_stays_within_max_size_and_what_is_in_use_stays(gateway, admin, site):
    gateway.start(cache_before(site, 'max_size = "4MiB"', 'max_entry = "128KiB"', OBEY_CLIENTS) + admin.table)
    path, client = site.add(FRESH, body=bytes(50_000)), gateway.http1()
    assert client.get("/popular").text == "1"
    before = resident_bytes(gateway.process.pid)
    for number in range(600):
        client.get(f"{path}?{number}")
        assert client.get("/popular").text == "1"
    assert client.get(f"{path}?599", ONLY_CACHED).status == 200
    assert client.get(f"{path}?0", ONLY_CACHED).status == 504
    metrics = admin.metrics()
    assert 2 * MIB < metrics.value("cache_bytes", filter="recent") <= 4 * MIB
    assert 40 < metrics.value("cache_urls", filter="recent") < 90
    assert SANITIZED or peak_resident_bytes(gateway.process.pid) - before < 8 * MIB


def test_clients_that_stall_hold_bounded_memory_and_still_get_their_bodies(gateway, site):
    gateway.start(cache_before(site, 'max_size = "8MiB"', 'max_entry = "4MiB"'))
    body = random.Random(1).randbytes(3 * MIB)
    path, client = site.add(FRESH, body=body), gateway.h2c()
    before = resident_bytes(gateway.process.pid)
    stalled = []
    for number in range(12):
        client.get(f"{path}?{number}")
        stalled.append(client.begin("GET", f"{path}?{number}"))
        stalled[-1].read_head()
    assert SANITIZED or resident_bytes(gateway.process.pid) - before < 20 * MIB
    assert all(exchange.read_response().body == body for exchange in stalled)
    assert outcomes(gateway, *(client.get(f"{path}?later") for _ in range(2))) == ["miss", "hit"]


def test_outcomes_and_contents_are_counted(gateway, admin, site):
    gateway.start(cache_before(site, 'stale_if_error = "1h"') + admin.table)
    path = site.add({**EXPIRED, "ETag": '"1"'}, body=LONG_TEXT)
    responses = [gateway.get(target) for target in ("/", "/", "/", path, path)]
    site.put(path, {}, 503)
    responses += [gateway.get(path), gateway.request("POST", "/elsewhere")]
    assert outcomes(gateway, *responses) == ["miss", "hit", "hit", "miss", "revalidated", "stale", "bypass"]
    metrics = admin.metrics()
    assert metrics.by("outcome", "filter_requests_total", filter="recent", type="cache") == {
        "miss": 2, "hit": 2, "revalidated": 1, "stale": 1, "bypass": 1}
    assert metrics.value("cache_urls", filter="recent") == 2
    assert len(LONG_TEXT) < metrics.value("cache_bytes", filter="recent") < 2 * len(LONG_TEXT)

    site.put(path, {})
    for target in ("/", path):
        gateway.request("DELETE", target)
    assert admin.wait_for(0, "cache_urls").value("cache_bytes", filter="recent") == 0
