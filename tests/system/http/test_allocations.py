"""Steady requests take nothing from the heap. TLS and hashing are left out, since OpenSSL does."""

import sys

import pytest

from support.binary import SANITIZED
from support.configs import proxy_to
from support.guards import filter_table, uses
from support.puppet import library
from support.tokens import bearer, signer

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer turns the free lists off")

REQUESTS = 200


def echo_without_length(call):
    """With one, the client could send its next request before this stream has ended, which is pipelining."""
    body = call.read_body()
    call.send_head(200)
    call.send(body)
    call.finish()


def allocations_in_steady_traffic(gateway, config, protocol, headers):
    count = gateway.folder / "allocations"
    count.write_bytes(bytes(8))
    gateway.start(config, {"LD_PRELOAD": str(library("allocation_counter")), "ALLOCATION_COUNT": str(count)})
    client = gateway.connect(protocol)

    def count_after(requests):
        for _ in range(requests):
            assert client.request("POST", "/orders/7?expand=items", headers, b"x" * 500).status == 200
        return int.from_bytes(count.read_bytes(), sys.byteorder)

    warm = count_after(REQUESTS)
    assert warm > 0
    return count_after(REQUESTS) - warm


@pytest.mark.parametrize("protocol", ["http1", "h2c"])
@pytest.mark.parametrize("backend_protocol", ["http1", "http2"])
def test_proxying(gateway, new_stream_backend, protocol, backend_protocol):
    stream_backend = new_stream_backend(backend_protocol, handler=echo_without_length)
    config = stream_backend.config() + '[log]\naccess = "off"\n'
    assert allocations_in_steady_traffic(gateway, config, protocol, {"Cookie": "a=1"}) < REQUESTS / 4


def test_a_known_token_and_cors(gateway, backend):
    (gateway.folder / "key.pem").write_text(signer().pem)
    config = (proxy_to(backend, route=uses("login", "web")) + '[log]\naccess = "off"\n'
              + filter_table("login", "jwt", 'public_key = "key.pem"', "audience = false")
              + filter_table("web", "cors", 'origins = "https://app.example.test"'))
    headers = {**bearer(signer().token()), "Origin": "https://app.example.test"}
    assert allocations_in_steady_traffic(gateway, config, "http1", headers) < REQUESTS / 4
