"""`max_buffered` bounds what clients that do not read, and servers that do not, can hold."""

import contextlib
import resource

import pytest

from support.binary import SANITIZED
from support.clients.crowd import Crowd
from support.configs import HELLO, proxy_to
from support.protocol import http2_frames as frames
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.shares import PAGE, QUIET, by_path, cap, shed, wait_for_shedding
from support.waiting import let_time_pass, wait_until

LIMIT = 8 * MIB
LIMITS = '[limits]\nmax_buffered = "8MiB"\n'
TARGETS = {
    "respond": 'respond = { file = "site/page" }',
    "files": 'files = { root = "site" }',
    "proxied": 'url = "{url}"',
    "cached": 'url = "{url}"\nfilters = ["cache"]\n[filters.cache]\ntype = "cache"\nttl = "1m"',
    "fallback": 'url = "http://127.0.0.1:1"\nfallback = "spare"\n[routes.spare]\nurl = "{url}"',
}


def buffered(admin):
    return admin.metrics().value("gatehouse_buffered_bytes")


@pytest.fixture
def start(gateway, backend, admin):
    def with_target(target, tables=""):
        backend.behaviour = by_path
        (gateway.folder / "site").mkdir()
        (gateway.folder / "site" / "page").write_bytes(PAGE)
        route = '[routes.page]\npath = "/page"\n' + TARGETS[target].replace("{url}", backend.url) + "\n"
        gateway.start(route + HELLO + LIMITS + admin.table + tables)

    return with_target


@pytest.mark.parametrize("target", TARGETS)
def test_unread_streams_are_shed_and_others_are_served(gateway, start, crowd, admin, target):
    start(target)
    assert gateway.get("/page").body == PAGE
    before = resident_bytes(gateway.process.pid)
    crowd.open_streams(gateway.https_port, ["/page"], 8, 64)
    wait_for_shedding(admin, resource="memory", who="client")
    gateway.events.wait_for("max_buffered", "shedding requests of client 127.0.0.1")
    gateway.access.wait_for(cause="shed")
    wait_until(lambda: buffered(admin) < LIMIT, "memory to be within its limit")
    assert gateway.http1(source="127.0.0.2").get("/page").body == PAGE
    assert SANITIZED or peak_resident_bytes(gateway.process.pid) - before < 4 * LIMIT

    crowd.close()
    wait_until(lambda: buffered(admin) == 0, "all of it to be given back")


def test_one_that_has_paused_longer_but_holds_little_stays(gateway, start, crowd, admin):
    start("respond")
    paused = gateway.http2().begin("GET", "/page")
    paused.read_head()
    with contextlib.closing(Crowd("127.0.0.2")) as heavy:
        heavy.open_streams(gateway.https_port, ["/page"], 1, 80)
        wait_until(lambda: buffered(admin) > LIMIT / 2, "the streams to stall")
        heavy.open_streams(gateway.https_port, ["/page"], 1, 80)
        wait_for_shedding(admin, resource="memory", who="client")
    assert paused.read_response().body == PAGE


def test_unfinished_heads_count(gateway, start, crowd, admin):
    start("respond", QUIET)
    for _ in range(300):
        with contextlib.suppress(ConnectionError):
            crowd.connect(gateway.http_port).sendall(b"GET / HTTP/1.1\r\nx: " + b"x" * 60_000)
    wait_for_shedding(admin, resource="memory", who="client")
    assert gateway.get("/hello").status == 200


def test_uploads_that_a_server_does_not_read_are_shed(gateway, scripted, admin):
    gateway.start(proxy_to(scripted) + '[limits]\nmax_buffered = "1MiB"\n' + admin.table)
    client = gateway.http2()
    client.sock.socket.settimeout(0.2)

    def upload_until_stuck():
        upload = client.begin_upload("POST", "/")
        with contextlib.suppress(Exception):
            for _ in range(1000):
                upload.send(bytes(64 * 1024))
        return shed(admin, resource="memory", who="server")

    wait_until(upload_until_stuck, "an upload to be shed")
    gateway.events.wait_for(f"shedding requests that wait for server {scripted.address}")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs terabytes of address space")
def test_the_default_is_a_quarter_of_what_the_process_may_use(gateway, admin):
    gateway.start(HELLO + admin.table)
    cap(gateway, resource.RLIMIT_AS, 1024 * MIB)
    assert admin.metrics().value("gatehouse_buffered_bytes_limit") == 256 * MIB


def test_responses_that_are_being_compressed_are_not_shed(gateway, backend, crowd, admin):
    def begin_page(peer, request):
        peer.begin_chunked(headers={"content-type": "text/html"})
        peer.send_chunk(bytes(4096))

    backend.behaviour = begin_page
    gateway.start(proxy_to(backend, route='filters = ["small"]') + '[filters.small]\ntype = "compress"\n'
                  + LIMITS + admin.table)
    clients = crowd.ask(gateway.http_port, "/", 30, "accept-encoding: gzip\r\n")
    assert all(b"content-encoding: gzip" in each.recv(4096) for each in clients)
    assert shed(admin) == 0


def test_a_moving_download_outlasts_a_burst_from_its_own_address(gateway, start, crowd, admin):
    start("proxied")
    reader = frames.FrameClient(gateway, stream_window=0)
    reader.send(frames.number_frame(frames.WINDOW_UPDATE, 0, MIB) + frames.request(1, "GET", "/page"))

    def read_some():
        assert reader.send_and_catch_up(frames.number_frame(frames.WINDOW_UPDATE, 1, 4096))
        let_time_pass(0.1)

    for _ in range(12):
        read_some()
    crowd.open_streams(gateway.https_port, ["/page"], 2)
    wait_until(lambda: read_some() or shed(admin, resource="memory", who="client"), "shedding")
    read_some()
    assert reader.streams_with(frames.RST_STREAM) == set()


def test_a_limit_beyond_the_memory_is_warned_of(gateway):
    gateway.start(HELLO + '[limits]\nmax_buffered = "1TiB"\n')
    gateway.events.wait_for("max_buffered", "protects nothing")
