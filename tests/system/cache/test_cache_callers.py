"""The cache keeps apart whatever the configuration shows to be about the caller."""

import pytest

from support.configs import route_to
from support.guards import api_keys, filter_table, uses
from support.servers.backend import answer

CACHE = filter_table("recent", "cache", 'ttl = "10m"')


def showing(name, headers=()):
    """Answers with a header, under every spelling that CGI takes for it."""
    def behaviour(peer, request):
        values = [value for each, value in request.headers.fields if each.lower().replace("_", "-") == name]
        answer(200, ",".join(values).encode(), headers)(peer, request)

    return behaviour


def cached(backend, *keys):
    return CACHE + route_to("all", "/**", backend, uses("recent"), *keys)


@pytest.mark.parametrize("edit, headers, expected", [
    ('request_headers.set_if_absent.x-tenant = "free"', {}, "free"),
    ('request_headers.add.x-tenant = "free"', {}, "free"), ("", {"Vary": "x-tenant"}, "")])
def test_another_spelling_of_a_header_poisons_nothing(gateway, backend, edit, headers, expected):
    backend.behaviour = showing("x-tenant", headers)
    gateway.start(cached(backend, edit))
    gateway.get("/x", {"X_Tenant": "acme"})
    assert gateway.get("/x").text == expected


@pytest.mark.parametrize("keys", [
    'when."header:x-tenant" = true', '[gateway]\nclient_headers = ["x-tenant"]',
    filter_table("keys", "api_key", api_keys("acme"), 'from = "header:x-tenant"')
    + '[routes.mine]\npath = "/mine"\nrespond.body = ""\n' + uses("keys")],
    ids=["condition", "client_headers", "credential elsewhere"])
def test_a_header_that_the_file_names_is_never_shared(gateway, backend, keys):
    backend.behaviour = showing("x-tenant")
    gateway.start(cached(backend, keys))
    assert [gateway.get("/x", {"X-Tenant": tenant}).text for tenant in "ab"] == ["a", "b"]


def test_x_real_ip_counts_unless_it_is_the_address(gateway, backend):
    backend.behaviour = showing("x-real-ip")
    gateway.start(cached(backend, 'request_headers.set.x-real-ip = "{header:x-team}"'))
    assert [gateway.get("/x", {"X-Team": team}).text for team in "ab"] == ["a", "b"]


def test_a_reload_to_another_virtual_host_serves_nothing_of_the_old_one(gateway, backend):
    backend.behaviour = showing("host")
    gateway.start(cached(backend, 'upstream_host = "intranet"'))
    assert gateway.get("/x").text == "intranet"
    gateway.reload(cached(backend, 'upstream_host = "www"'))
    assert gateway.get("/x").text == "www"
