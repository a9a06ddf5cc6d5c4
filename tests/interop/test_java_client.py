"""Java's HttpClient, with its defaults, gets and posts."""

import random
from pathlib import Path

import pytest

from support.configs import proxy_to
from support.programs import run_program

CLIENT = Path(__file__).parent / "peers" / "java-client" / "Client.java"
UPLOAD = random.Random(1).randbytes(1_000_000)


@pytest.fixture
def run_client(gateway, backend, tmp_path):
    """Checks that every body arrives, and returns the version and status of each response."""
    backend.behaviour = lambda peer, request: peer.respond(200, request.body or b"hello")
    gateway.start(proxy_to(backend))
    upload = tmp_path / "upload"
    upload.write_bytes(UPLOAD)
    # With this file the JVM never asks DNS.
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.1 localhost\n")

    def run(url, *options):
        output = run_program("java", f"-Djdk.net.hosts.file={hosts}", *options, CLIENT, url, upload)
        assert backend.targets == ["/get", "/sized", "/streamed"]
        assert (tmp_path / "get").read_bytes() == b"hello"
        assert (tmp_path / "sized").read_bytes() == UPLOAD
        assert (tmp_path / "streamed").read_bytes() == UPLOAD
        return output.splitlines()

    return run


def test_its_offer_of_h2c_is_declined_and_not_passed_on(gateway, backend, run_client):
    assert run_client(gateway.http_url) == ["HTTP_1_1 200"] * 3
    for request in backend.requests:
        assert not {"connection", "upgrade", "http2-settings"} & set(request.headers.names())


def test_it_speaks_http2_over_tls(gateway, authority, run_client, tmp_path):
    store = tmp_path / "trusted.p12"
    run_program("keytool", "-importcert", "-noprompt", "-file", authority.root, "-keystore", store,
                "-storepass", "unused")

    responses = run_client(gateway.https_url, f"-Djavax.net.ssl.trustStore={store}",
                           "-Djavax.net.ssl.trustStorePassword=unused")

    assert responses == ["HTTP_2 200"] * 3
