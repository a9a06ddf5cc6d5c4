"""Fields that pass untouched, fields that end at the gateway, and fields that it adds."""

from email.utils import parsedate_to_datetime

import pytest

from support.configs import proxy_to, responder
from support.servers.backend import answer

COOKIES = ["a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "b=2", "a=3"]
ORDERED = [("x-z", "1"), ("accept", "*/*"), ("x-a", "2"), ("x-z", "3"), ("x_under", "4")]
CLAIMS = {
    "X-Forwarded-For": "203.0.113.9",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "public.example.test",
    "X-Forwarded-Port": "8443",
    "X-Forwarded-Prefix": "/outer",
}
TRUST_LOOPBACK = '[gateway]\ntrusted_proxies = ["127.0.0.1/32", "10.0.0.0/8"]\n'
ABOUT_EVERYTHING = 'trusted_headers = ["for", "proto", "host", "port", "prefix"]\n'


def forwarding_fields(request):
    return [request.headers.get(name) for name in CLAIMS]


def among(headers, fields):
    names = {name for name, _ in fields}
    return [field for field in headers.fields if field[0] in names]


def test_fields_keep_their_order_and_repeats_both_ways(gateway, backend, protocol):
    backend.behaviour = answer(headers=ORDERED)
    gateway.start(proxy_to(backend))
    response = gateway.connect(protocol).get("/", ORDERED)
    assert among(backend.last_request.headers, ORDERED) == ORDERED
    assert among(response.headers, ORDERED) == ORDERED


def test_credentials_pass(gateway, backend):
    gateway.start(proxy_to(backend))
    gateway.get("/", {"Authorization": "Bearer abc", "Cookie": "sid=9"})
    seen = backend.last_request.headers
    assert (seen["authorization"], seen["cookie"]) == ("Bearer abc", "sid=9")


@pytest.mark.parametrize("edit", ["", 'response_headers.set.x-a = "1"'], ids=["plain", "edited"])
def test_set_cookie_lines_stay_separate(gateway, backend, protocol, edit):
    backend.behaviour = answer(headers=[("Set-Cookie", cookie) for cookie in COOKIES])
    gateway.start(proxy_to(backend, route=edit))
    assert gateway.connect(protocol).get("/").headers.all("set-cookie") == COOKIES


def test_hop_by_hop_request_fields_end_at_the_gateway(gateway, backend):
    hop_by_hop = {"Connection": "X-Hop, x-other", "X-Hop": "1", "X-Other": "2", "Keep-Alive": "timeout=5",
                  "Proxy-Connection": "keep-alive", "TE": "gzip", "Upgrade": "h2c",
                  "Proxy-Authorization": "Basic YTpi"}
    gateway.start(proxy_to(backend))
    gateway.get("/", hop_by_hop)
    assert [name for name in hop_by_hop if name in backend.last_request.headers] == []


def test_hop_by_hop_response_fields_end_at_the_gateway(gateway, backend, protocol):
    hop_by_hop = {"Connection": "X-Hop", "X-Hop": "1", "Keep-Alive": "timeout=5", "Upgrade": "h2c",
                  "Proxy-Authenticate": "Basic"}
    backend.behaviour = answer(headers=hop_by_hop)
    gateway.start(proxy_to(backend))
    response = gateway.connect(protocol).get("/")
    assert response.status == 200
    assert [name for name in hop_by_hop if name in response.headers] == []


def test_the_connection_field_cannot_remove_framing_host_or_the_gateways_own_fields(gateway, backend):
    gateway.start(proxy_to(backend))
    gateway.request("POST", "/", {"Connection": "X-Forwarded-For, Host, Content-Length"}, b"data")
    seen = backend.last_request
    assert seen.headers["x-forwarded-for"] == "127.0.0.1"
    assert (seen.headers["host"], seen.body) == ("localhost", b"data")


@pytest.mark.parametrize("client, host, scheme, port", [
    ("http1", "shop.example.test", "http", "80"),
    ("https1", "shop.example.test", "https", "443"),
    ("http2", "shop.example.test:8443", "https", "8443"),
])
def test_the_backend_is_told_what_the_gateway_observed(gateway, backend, client, host, scheme, port):
    gateway.start(proxy_to(backend))
    gateway.connect(client).get("/", {"Host": host})
    assert forwarding_fields(backend.last_request) == ["127.0.0.1", scheme, host, port, None]


def test_the_claims_of_an_untrusted_peer_are_replaced(gateway, backend):
    gateway.start(proxy_to(backend) + TRUST_LOOPBACK + ABOUT_EVERYTHING)
    response = gateway.http1(source="127.0.0.2").get("/", CLAIMS)
    assert forwarding_fields(backend.last_request) == ["127.0.0.2", "http", "localhost", "80", None]
    assert gateway.access.record_of(response)["client"] == "127.0.0.2"


def test_the_claims_of_a_trusted_peer_are_kept(gateway, backend):
    gateway.start(proxy_to(backend) + TRUST_LOOPBACK + ABOUT_EVERYTHING)
    gateway.get("/", CLAIMS)
    assert forwarding_fields(backend.last_request) == [
        "203.0.113.9, 127.0.0.1", "https", "public.example.test", "8443", "/outer"]


def test_a_prefix_that_would_name_a_host_is_ignored(gateway, backend):
    backend.behaviour = answer(301, headers={"Location": "/folder/"})
    gateway.start(proxy_to(backend, route="rewrite_location = true") + TRUST_LOOPBACK + ABOUT_EVERYTHING)
    for prefix, believed in (("/outer", "/outer"), ("//other.test", ""), ("/\\other.test", "")):
        response = gateway.get("/folder", {"X-Forwarded-Prefix": prefix})
        assert (backend.last_request.headers.get("x-forwarded-prefix") or "") == believed
        assert response.headers["location"] == f"{believed}/folder/"


def test_a_trusted_scheme_brings_its_default_port(gateway, backend):
    gateway.start(proxy_to(backend) + TRUST_LOOPBACK)
    gateway.get("/", {"X-Forwarded-Proto": "https"})
    seen = backend.last_request.headers
    assert (seen["x-forwarded-proto"], seen["x-forwarded-port"]) == ("https", "443")


def test_forwarded_from_an_untrusted_peer_is_not_passed_on(gateway, backend):
    gateway.start(proxy_to(backend))
    gateway.get("/", {"Forwarded": "for=203.0.113.9;proto=https"})
    assert "203.0.113.9" not in str(backend.last_request.headers)


def test_forwarded_from_a_trusted_peer_is_built_afresh(gateway, backend):
    gateway.start(proxy_to(backend) + TRUST_LOOPBACK)
    gateway.get("/", {"Forwarded": "for=203.0.113.9;proto=https;host=other.test;by=x"})
    assert backend.last_request.headers.all("forwarded") == ["for=203.0.113.9;host=localhost;proto=https"]


@pytest.mark.parametrize("claim", [
    {"X-Forwarded-For": "198.51.100.1, 203.0.113.9, 10.0.0.5"},
    [("X-Forwarded-For", "198.51.100.1"), ("X-Forwarded-For", "203.0.113.9")],
    {"Forwarded": "for=198.51.100.1, for=203.0.113.9;proto=https, for=10.0.0.5"},
], ids=["list", "repeated", "forwarded"])
def test_the_client_is_the_nearest_address_that_is_not_trusted(gateway, claim):
    gateway.start(responder("met", 'path = "/"', 'when.client_ip = ["203.0.113.9/32"]') + TRUST_LOOPBACK)
    record = gateway.access.record_of(gateway.get("/", claim))
    assert (record["client"], record["route"]) == ("203.0.113.9", "met")


@pytest.mark.parametrize("client, entry", [("http1", "1.1 edge"), ("http2", "2 edge")])
def test_via_is_extended_with_the_gateways_name(gateway, backend, client, entry):
    gateway.start(proxy_to(backend) + '[gateway]\nname = "edge"\n')
    gateway.connect(client).get("/", {"Via": "1.1 outer"})
    assert ", ".join(backend.last_request.headers.all("via")) == f"1.1 outer, {entry}"


def test_date_is_added_only_when_missing(gateway, backend):
    gateway.start(proxy_to(backend))
    assert parsedate_to_datetime(gateway.get("/").headers["date"]).tzname() == "UTC"
    backend.behaviour = answer(headers={"Date": "Mon, 05 Jan 2026 09:44:30 GMT"})
    assert gateway.get("/").headers["date"] == "Mon, 05 Jan 2026 09:44:30 GMT"
