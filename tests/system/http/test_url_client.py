"""Names and credentials in the URLs that the gateway itself calls."""

import base64
import contextlib

import pytest

from support.servers.collector import export_to
from support.configs import HELLO
from support.guards import guarded
from support.servers.mock_dns import address
from support.tokens import KeyProvider, signer
from support.waiting import wait_until

NAME = "peer.example.test"


@pytest.fixture
def provider():
    with contextlib.closing(KeyProvider()) as created:
        created.publish(signer("P-256", "one"))
        yield created


def keys_by_name(provider):
    return guarded("login", "jwt", provider.setting.replace("127.0.0.1", NAME), "allow_plain_http = true",
                   'jwks_refresh = "100ms"')


def test_a_name_is_looked_up_once_while_its_answer_lives(gateway, provider, dns):
    dns.publish(NAME, address("127.0.0.1"), ttl=60)
    gateway.start(dns.table() + keys_by_name(provider))
    provider.wait_for_fetches(5)
    assert len(dns.times_asked(NAME)) == 1


def test_the_last_answer_serves_while_dns_is_silent(gateway, provider, dns):
    dns.publish(NAME, address("127.0.0.1"))
    gateway.start(dns.table() + keys_by_name(provider))
    provider.wait_for_fetches()
    dns.error = None
    dns.wait_for_questions(NAME, 1)
    provider.wait_for_fetches(5)
    assert not gateway.events.matching("WARN", "cannot get keys")


def test_a_name_is_followed_from_no_address_to_a_wrong_one_to_the_right_one(gateway, provider, dns):
    gateway.start(dns.table() + keys_by_name(provider))
    gateway.events.wait_for("WARN", "dns_failed")
    dns.publish(NAME, address("127.0.0.2"))
    dns.wait_for_questions(NAME, 2)
    assert provider.fetches == 0
    dns.publish(NAME, address("127.0.0.1"))
    gateway.events.wait_for("INFO", "answers again")
    assert provider.stream_backend.calls[0].request.headers["host"].startswith(f"{NAME}:")


@pytest.mark.parametrize("keys, expected", [
    ("", "Basic " + base64.b64encode(b"me:p@ss #1!").decode()),
    ('headers = { Authorization = "Bearer token" }', "Bearer token")])
def test_a_collector_gets_the_password_in_its_url_unless_a_header_is_set(gateway, collector, keys, expected):
    gateway.start(HELLO + export_to(collector.url.replace("://", "://me:p@ss #1%21@"), "otlp", keys))
    assert gateway.get("/hello").status == 200
    wait_until(lambda: collector.requests, "spans to arrive")
    assert collector.requests[0].headers["authorization"] == expected
