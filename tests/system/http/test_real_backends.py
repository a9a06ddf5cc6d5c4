"""curl, nghttp and h2load in front, nginx and nghttpd behind."""

import random

import pytest

from support.configs import proxy_to
from support.programs import curl, h2load_successes, run_program
from support.resources import MIB
from support.servers.file_servers import nghttpd, nginx

CONTENT = random.Random(1).randbytes(1_000_000)


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "www"
    folder.mkdir()
    (folder / "large").write_bytes(CONTENT)
    (folder / "small").write_text("small")
    return folder


@pytest.fixture(params=["plain", "tls"])
def certificate(request, authority):
    return authority.localhost if request.param == "tls" else None


def service(protocol, certificate, authority):
    return f'protocol = "{protocol}"\n' + (f'tls.ca = "{authority.root}"' if certificate else "")


@pytest.mark.parametrize(("behind", "version"), [("http1", "HTTP/1.1"), ("http2", "HTTP/2.0")])
def test_files_ranges_and_validators_pass_from_nginx(gateway, authority, root, certificate, behind, version):
    with nginx(root, behind, certificate) as server:
        gateway.start(proxy_to(server, service=service(behind, certificate, authority)))
        for option in ("--http1.1", "--http2"):
            curl(option, "--cacert", authority.root, "--output", root / "copy", f"{gateway.https_url}/large")
            assert (root / "copy").read_bytes() == CONTENT

        for client in (gateway.http1(), gateway.http2()):
            head = client.request("HEAD", "/large")
            assert (head.headers["content-length"], head.body) == (str(len(CONTENT)), b"")
            assert head.headers["x-protocol"] == version
            assert client.get("/large", {"If-None-Match": head.headers["etag"]}).status == 304

            part = client.get("/large", {"Range": "bytes=1000-99999"})
            assert (part.status, part.body) == (206, CONTENT[1000:100_000])
            assert part.headers["content-range"] == f"bytes 1000-99999/{len(CONTENT)}"
            parts = client.get("/large", {"Range": "bytes=0-99,-100"})
            assert parts.headers["content-type"].startswith("multipart/byteranges")
            assert CONTENT[:100] in parts.body and CONTENT[-100:] in parts.body
            assert client.get("/large", {"Range": "bytes=2000000-"}).status == 416


@pytest.mark.parametrize("behind", ["http1", "http2"])
def test_no_request_is_lost_when_nginx_retires_its_connections(gateway, authority, root, certificate, behind):
    with nginx(root, behind, certificate, "keepalive_requests 50;") as server:
        gateway.start(proxy_to(server, service=service(behind, certificate, authority)))
        assert h2load_successes(f"{gateway.https_url}/small", 600, "--clients", "2", "-m", "8") == 600


@pytest.mark.parametrize("behind", ["http1", "http2"])
def test_curl_sees_nginx_refuse_a_large_upload(gateway, root, behind):
    with nginx(root, behind, directives="client_max_body_size 1k;") as server:
        gateway.start(proxy_to(server, service=f'protocol = "{behind}"'))
        for expect in ("Expect:", "Expect: 100-continue"):
            assert curl("--header", expect, "--data-binary", f"@{root / 'large'}", "--output", root / "page",
                        "--write-out", "%{http_code}", f"{gateway.http_url}/small") == "413"


@pytest.mark.parametrize("path, status", [("/none", "404"), ("/dead", "502")])
def test_curl_sees_the_gateway_refuse_a_large_upload_over_http2(gateway, root, path, status):
    gateway.start('[routes.dead]\npath = "/dead"\nurl = "http://127.0.0.1:1"\n')
    for _ in range(3):
        assert curl("--http2-prior-knowledge", "--data-binary", f"@{root / 'large'}",
                    "--output", root / "page", "--write-out", "%{http_code}",
                    gateway.http_url + path) == status


def test_a_head_over_which_nginx_ends_the_connection_harms_no_other_caller(
        gateway, authority, root, certificate):
    (root / "huge").write_bytes(bytes(8 * MIB))
    with nginx(root, "http2", certificate) as server:
        gateway.start(proxy_to(server, service=service("http2", certificate, authority),
                               route='breaker = { min_requests = 2, open_for = "5m" }'))
        download = gateway.http2().begin("GET", "/huge")
        assert download.read_head().status == 200
        for _ in range(4):
            assert gateway.get("/small", {"X-Large": "x" * 20_000}).failure == (431, "head_too_large")
        assert len(download.read_response().body) == 8 * MIB
        assert gateway.get("/small").text == "small"
        assert not gateway.events.matching("ejected")


def test_an_upload_comes_back_from_nghttpd_through_small_windows(gateway, authority, root, certificate):
    with nghttpd(root, certificate, "--echo-upload", "--window-bits=12", "--padding=16") as server:
        gateway.start(proxy_to(server, service=service("http2", certificate, authority)))
        for client in (gateway.http1(), gateway.http2()):
            assert client.request("POST", "/", body=CONTENT).body == CONTENT


def test_nghttp_gets_the_trailers_of_nghttpd(gateway, authority, root, certificate):
    with nghttpd(root, certificate, "--trailer=x-checksum: 42") as server:
        gateway.start(proxy_to(server, service=service("http2", certificate, authority)))
        assert ") x-checksum: 42" in run_program("nghttp", "--verbose", f"{gateway.https_url}/small")
        response = gateway.get("/small")
        assert (response.text, response.trailers["x-checksum"]) == ("small", "42")


def test_a_burst_beyond_the_stream_limit_of_nghttpd_is_served(gateway, authority, root, certificate):
    with nghttpd(root, certificate, "--max-concurrent-streams=4") as server:
        gateway.start(proxy_to(server, service=service("http2", certificate, authority)))
        assert h2load_successes(f"{gateway.https_url}/small", 500, "--clients", "2", "-m", "20",
                                "--data", str(root / "small")) == 500
