"""The target that serves a folder: types, folders, conditions, ranges and large files."""

import contextlib
import os
import random
from pathlib import Path

import pytest

from support.binary import SANITIZED
from support.configs import proxy_to
from support.programs import curl
from support.protocol.messages import Truncated
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.static_site import files_route, write_files
from support.waiting import wait_until

DIGITS = "0123456789"
MODIFIED, EARLIER = "Mon, 05 Jan 2015 09:00:00 GMT", "Mon, 05 Jan 2015 08:59:59 GMT"
MODIFIED_SECONDS = 1420448400


@pytest.fixture
def root(tmp_path):
    folder = write_files(tmp_path / "site", {"index.html": "home", "digits.txt": DIGITS, "empty.txt": "",
                                             "docs/index.html": "docs", "bare/note.txt": "note"})
    os.utime(folder / "digits.txt", (MODIFIED_SECONDS, MODIFIED_SECONDS + 0.5))
    return folder


@pytest.fixture
def large(root):
    content = random.Random(1).randbytes(32 * MIB + 1)
    (root / "large.bin").write_bytes(content)
    return content


def open_files(gateway):
    names = []
    for descriptor in Path(f"/proc/{gateway.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(descriptor))
    return [name for name in names if "/site/" in name]


def test_the_ending_gives_the_type(gateway, root):
    types = {"a.html": "text/html", "a.css": "text/css", "a.js": "text/javascript", "A.PNG": "image/png",
             "a.min.mjs": "text/javascript", "a.json": "application/json", "a.svg": "image/svg+xml",
             "a.wasm": "application/wasm", "a.woff2": "font/woff2", "a.txt": "text/plain",
             "a.unknown": "application/octet-stream", "b.html/plain": "application/octet-stream"}
    write_files(root, dict.fromkeys(types, "x"))
    gateway.start(files_route())
    served = {name: gateway.get(f"/{name}?v=1.css").headers["content-type"] for name in types}
    assert {name: kind.partition(";")[0] for name, kind in served.items()} == types


def test_only_get_and_head_are_served_on_a_connection_that_stays(gateway, root, protocol):
    gateway.start(files_route())
    client = gateway.connect(protocol)
    for target, text in (("/digits.txt", DIGITS), ("/empty.txt", ""), ("/", "home")):
        head, whole = client.request("HEAD", target), client.get(target)
        assert (head.status, head.body, whole.status, whole.text) == (200, b"", 200, text)
        assert head.headers["content-length"] == whole.headers["content-length"] == str(len(text))
        assert head.headers["etag"] == whole.headers["etag"]
    for method in ("POST", "PUT", "DELETE"):
        refusal = client.request(method, "/digits.txt")
        assert (refusal.failure, refusal.headers["allow"]) == ((405, "method_not_allowed"), "GET, HEAD")
    missing = client.get("/missing.txt")
    assert missing.failure == (404, "no_file") and str(root) not in missing.text
    assert gateway.access.record_of(missing)["cause"] == "no_file"
    assert gateway.access.record_of(client.get("/digits.txt"))["bytes_out"] == len(DIGITS)


def test_a_folder_gets_its_index_after_a_redirect(gateway, root):
    gateway.start(files_route(path="/app/**", route="strip_prefix = true")
                  + files_route('index = "note.txt"', name="named", path="/bare/**")
                  + files_route(name="rewritten", path="/read/{name}", route='rewrite = "/{name}.txt"'))
    for target, location in (("/app", "./app/"), ("/app/docs?a=1", "./docs/?a=1"), ("//app", "./app/")):
        moved = gateway.get(target)
        assert (moved.status, moved.headers["location"]) == (308, location)
    assert curl("--location", f"{gateway.http_url}/app/docs") == "docs"
    assert [gateway.get(target).text for target in ("/app/", "/app/docs/", "/bare/", "/read/digits")] \
        == ["home", "docs", "note", DIGITS]
    for target in ("/app/bare/", "/app/digits.txt/more"):
        assert gateway.get(target).failure == (404, "no_file")


def test_a_missing_page_gets_the_fallback_and_a_missing_asset_does_not(gateway, root):
    gateway.start(files_route('fallback = "index.html"'))
    for target in ("/orders/7", "/orders/7/", "/old.html", "/users/j.doe", "/v1.js/page"):
        page = gateway.get(target)
        assert (page.status, page.text) == (200, "home"), target
        assert page.headers["content-type"].startswith("text/html")
    for target in ("/app.js", "/img/logo.PNG", "/style.css?v=2"):
        assert gateway.get(target).failure == (404, "no_file"), target
    assert gateway.get("/digits.txt").text == DIGITS
    (root / "index.html").unlink()
    assert gateway.get("/orders/7").failure == (404, "no_file")


def test_conditions(gateway, root, protocol):
    gateway.start(files_route())
    client = gateway.connect(protocol)
    first = client.get("/digits.txt")
    etag = first.headers["etag"]
    assert first.headers["last-modified"] == MODIFIED
    for headers, status in (
            ({"If-None-Match": etag}, 304), ({"If-None-Match": f'"a", W/{etag}'}, 304),
            ({"If-None-Match": "*"}, 304), ({"If-None-Match": '"a"'}, 200),
            ({"If-Modified-Since": MODIFIED}, 304), ({"If-Modified-Since": EARLIER}, 200),
            ({"If-Modified-Since": "today"}, 200), ({"If-None-Match": etag, "Range": "bytes=0-1"}, 304),
            ({"If-None-Match": '"a"', "If-Modified-Since": MODIFIED}, 200),
            ({"If-Match": etag}, 200), ({"If-Match": '"a"'}, 412), ({"If-Match": f"W/{etag}"}, 412),
            ({"If-Unmodified-Since": MODIFIED}, 200), ({"If-Unmodified-Since": EARLIER}, 412)):
        response = client.get("/digits.txt", headers)
        assert response.status == status, headers
        assert status == 412 or (response.text, response.headers["etag"]) == (DIGITS * (status == 200), etag)

    (root / "digits.txt").write_text(DIGITS[::-1])
    os.utime(root / "digits.txt", (MODIFIED_SECONDS, MODIFIED_SECONDS + 0.75))
    assert client.get("/digits.txt", {"If-None-Match": etag}).text == DIGITS[::-1]


def test_ranges(gateway, root, protocol):
    gateway.start(files_route())
    client = gateway.connect(protocol)
    first = client.get("/digits.txt")
    assert first.headers["accept-ranges"] == "bytes"

    def ask(ranges, target="/digits.txt", **others):
        response = client.get(target, {"Range": ranges, **others})
        return response.status, response.headers.get("content-range"), response.text

    for asked, start, end in (("0-0", 0, 0), ("2-4", 2, 4), ("7-", 7, 9), ("-2", 8, 9), ("-99", 0, 9),
                              ("8-99", 8, 9)):
        assert ask(f"bytes={asked}") == (206, f"bytes {start}-{end}/10", DIGITS[start:end + 1])
    for asked in ("10-", "10-20", "-0"):
        assert ask(f"bytes={asked}")[:2] == (416, "bytes */10"), asked
    assert ask("bytes=0-", "/empty.txt")[0] in (200, 416)
    for asked in ("bytes=0-1,4-5", "lines=1-2", "bytes=4-2", "bytes=a-b", "bytes=-", f"bytes={'9' * 30}-"):
        assert ask(asked)[0] == 416 or ask(asked) == (200, None, DIGITS), asked
    for condition, status in ((first.headers["etag"], 206), (MODIFIED, 206), ('"a"', 200), (EARLIER, 200)):
        assert ask("bytes=2-4", **{"If-Range": condition})[0] == status, condition


def test_curl_resumes_a_large_download(gateway, large, tmp_path):
    gateway.start(files_route())
    for options in (["--range", "0-1000002"], ["--continue-at", "-", "--http2-prior-knowledge"]):
        curl(*options, "--output", tmp_path / "copy", f"{gateway.http_url}/large.bin")
    assert (tmp_path / "copy").read_bytes() == large


def test_clients_that_stall_take_little_memory_and_those_that_leave_free_the_file(gateway, large, protocol):
    gateway.start(files_route())
    gateway.connect(protocol).get("/")
    before = resident_bytes(gateway.process.pid)
    # More of them than there are threads that read.
    stalled = [gateway.connect(protocol).begin("GET", "/large.bin") for _ in range(20)]
    assert all(exchange.read_exactly(10) == large[:10] for exchange in stalled)
    assert gateway.get("/digits.txt").text == DIGITS
    for exchange in stalled[1:]:
        exchange.cancel()
    gateway.access.wait_for_many(19, cause="client_closed")
    assert stalled[0].read_response().body == large[10:]
    wait_until(lambda: not open_files(gateway), "the file to be closed")
    assert SANITIZED or peak_resident_bytes(gateway.process.pid) - before < 16 * MIB


def test_a_client_that_never_reads_times_out(gateway, large, protocol):
    gateway.start(files_route(route='idle_timeout = "300ms"'))
    gateway.connect(protocol).begin("GET", "/large.bin")
    assert gateway.access.wait_for(path="/large.bin")["cause"] in ("client_timeout", "idle_timeout")
    wait_until(lambda: not open_files(gateway), "the file to be closed")


def test_a_download_survives_a_new_file_and_is_cut_off_by_a_shorter_one(gateway, root, large, protocol):
    gateway.start(files_route())
    os.link(root / "large.bin", root / "same.bin")
    replaced, shortened = (gateway.connect(protocol).begin("GET", f"/{name}.bin")
                           for name in ("large", "same"))
    assert replaced.read_head().status == shortened.read_head().status == 200
    (root / "digits.txt").rename(root / "large.bin")
    gateway.reload(files_route('index = "other.html"'))
    assert replaced.read_response().body == large

    os.truncate(root / "same.bin", 10)
    with pytest.raises(Truncated):
        shortened.read_response()
    assert gateway.access.wait_for(path="/same.bin")["cause"] == "file_unreadable"


def test_a_folder_serves_as_a_fallback(gateway, root, refusing):
    gateway.start(proxy_to(refusing, route='fallback = "spare"')
                  + '[routes.spare]\nfiles = { root = "site", fallback = "index.html" }\n')
    responses = [gateway.get(target) for target in ("/digits.txt", "/orders/7")]
    assert [response.text for response in responses] == [DIGITS, "home"]
    record = gateway.access.record_of(responses[0])
    assert (record["fallback"], record["cause"]) == ("spare", "connect_refused")
    assert "connect_refused" in responses[0].headers["proxy-status"]
    assert gateway.request("POST", "/digits.txt", body=b"x").status == 502


def test_filters_and_header_edits_apply(gateway, root):
    gateway.start('[filters.office]\ntype = "ip_access"\nallow = ["127.0.0.1/32"]\n' + files_route(
        route='filters = ["office"]\nresponse_headers.set.cache-control = "max-age=60"'))
    assert gateway.get("/").headers["cache-control"] == "max-age=60"
    assert gateway.http1(source="127.0.0.2").get("/").failure == (403, "forbidden")
