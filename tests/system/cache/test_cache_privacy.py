"""One user's response never reaches another."""

import hashlib
import sqlite3
import time

import jwt
import pytest

from support.certificates import client_context
from support.clients.held_requests import enqueue
from support.clients.http1_client import Http1Client
from support.configs import proxy_to
from support.guards import BEHIND_PROXY, filter_table, forwarded_for, uses
from support.listeners import listener
from support.puppet import puppet, script
from support.servers.backend import answer
from support.servers.cached_site import (CACHED, EXPIRED, FRESH, PUBLIC, CachedSite, cache, cache_before,
                                         outcomes, texts)

SECRET = "a secret of at least thirty-two bytes"
USERS = ["alice", "bob"]
HASHES = ", ".join(f'{user} = "sha256:{hashlib.sha256(user.encode()).hexdigest()}"' for user in USERS)
ALICE, BOB = ({"Authorization": f"Bearer {user}"} for user in USERS)


@pytest.fixture
def site(backend):
    return CachedSite(backend)


def token(user):
    return jwt.encode({"sub": user, "exp": time.time() + 600}, SECRET)


@pytest.mark.parametrize("name", ["Authorization", "Cookie"])
def test_a_personal_request_shares_only_what_is_said_to_be_shared(gateway, site, name):
    gateway.start(cache_before(site, 'ttl = "10m"'))
    alice, bob = ({name: f"user={user}"} for user in USERS)
    for headers in (FRESH, {}, {"Cache-Control": "max-age=600, must-revalidate"}, {**FRESH, "Vary": name},
                    {"Cache-Control": 'max-age=600, x="public"'}):
        assert texts(gateway, site.add(headers), alice, alice, bob, {}, {}, bob) == "1 2 3 4 4 5", headers
    for headers in (PUBLIC, {"Cache-Control": "s-maxage=600"}):
        assert texts(gateway, site.add(headers), alice, bob, {}) == "1 1 1"
    assert texts(gateway, site.add({**PUBLIC, "Vary": name}), alice, bob, alice, bob) == "1 2 1 2"


def test_cookies_private_and_no_store_are_never_stored(gateway, site):
    gateway.start(cache_before(site, 'ttl = "10m"', 'stale_if_error = "1h"'))
    for extra in (("Set-Cookie", "sid=1"), ("Cache-Control", "private"), ("Cache-Control", "No-Store"),
                  ("Cache-Control", 'private="x-user"')):
        path = site.add([*PUBLIC.items(), extra])
        assert texts(gateway, path, ALICE, {}, {}) == "1 2 3", extra
        site.put(path, {}, 503)
        assert gateway.get(path).status == 503


def test_what_a_304_adds_for_one_user_is_not_kept(gateway, site):
    gateway.start(cache_before(site))
    for caller, extra in (({}, {"Set-Cookie": "sid=alice"}), (ALICE, FRESH),
                          ({}, {"Cache-Control": "private, max-age=600"})):
        path = site.add({"Cache-Control": "public, max-age=0", "ETag": '"1"'})
        gateway.get(path)
        site.put(path, {**PUBLIC, "ETag": '"1"', "X-User": "alice", **extra})
        own = gateway.get(path, caller)
        assert (own.status, own.headers["x-user"]) == (200, "alice")
        assert own.headers.get("set-cookie") == extra.get("Set-Cookie")
        site.put(path, {**PUBLIC, "ETag": '"1"'})
        assert not {"set-cookie", "x-user"} & set(gateway.get(path).headers.names()), extra


def test_a_personal_request_gets_no_stale_answer_that_is_not_public(gateway, site):
    gateway.start(cache_before(site, 'stale_if_error = "1h"'))
    anonymous, personal = site.add(EXPIRED), site.add(EXPIRED)
    gateway.get(anonymous)
    gateway.get(personal, ALICE)
    for path in (anonymous, personal):
        site.put(path, {}, 503)
    assert [gateway.get(path, caller).status for path in (anonymous, personal)
            for caller in ({}, BOB)] == [200, 503, 503, 503]


def test_requests_that_waited_for_a_private_answer_make_their_own_calls(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http1")
    gateway.start(cache_before(stream_backend, 'collapse_timeout = "1m"'))
    for number, (leader, headers) in enumerate((
            (ALICE, FRESH), ({}, {**PUBLIC, "Set-Cookie": "sid=1"}), ({}, {"Cache-Control": "private"}),
            ({"x-user": "alice"}, {**FRESH, "Vary": "x-user"}))):
        first = enqueue(gateway, f"/{number}", headers=leader)
        call = stream_backend.next_call()
        second = enqueue(gateway, f"/{number}")
        call.respond(200, b"first", headers)
        stream_backend.next_call().respond(200, b"second", headers)
        assert [exchange.read_response().text for exchange in (first, second)] == ["first", "second"]


@pytest.mark.parametrize("kind", ["jwt", "api_key", "forward_auth"])
def test_an_access_filter_runs_first_and_makes_the_request_personal(gateway, site, new_backend, kind):
    auth = new_backend("auth", lambda peer, request: peer.respond(200 if "x-key" in request.headers else 401))
    settings = {"jwt": f'secret = "{SECRET}"\nfrom = "header:x-key"',
                "api_key": f'keys = {{ {HASHES} }}\nfrom = "header:x-key"',
                "forward_auth": f'url = "{auth.url}"\nsend_headers = ["x-key"]'}
    gateway.start(cache() + f'[filters.guard]\ntype = "{kind}"\n{settings[kind]}\n' + proxy_to(
        site, route='filters = ["recent", "guard"]\nrequest_headers.remove = ["x-key"]'))
    alice, bob = ({"x-key": token(user) if kind == "jwt" else user} for user in USERS)
    assert texts(gateway, site.add(FRESH), alice, bob, alice) == "1 2 3"
    shared = site.add(PUBLIC)
    assert texts(gateway, shared, alice, bob) == "1 1"
    assert gateway.get(shared).status == gateway.request("HEAD", shared).status == 401


def test_addresses_and_limits_are_checked_before_a_hit(gateway, site):
    gateway.start(cache() + '[filters.office]\ntype = "ip_access"\nallow = ["127.0.0.1/32"]\n'
                  + '[filters.few]\ntype = "rate_limit"\nrate = "3/d"\n'
                  + proxy_to(site, route='filters = ["recent", "office", "few"]'))
    path = site.add(PUBLIC)
    served = [gateway.get(path) for _ in range(3)]
    assert outcomes(gateway, *served) == ["miss", "hit", "hit"]
    assert [response.headers["ratelimit-remaining"] for response in served] == ["2", "1", "0"]
    assert gateway.get(path).failure == (429, "rate_limited")
    assert gateway.http1(source="127.0.0.2").get(path).failure == (403, "forbidden")


def test_a_client_certificate_makes_the_request_personal(gateway, site, authority):
    policy = f'client_certificates = {{ ca = "{authority.root}", required = false }}'
    gateway.start(cache_before(site)
                  + listener("https", gateway.https_port, authority.localhost, keys=policy))
    alice, nobody = (Http1Client(gateway.open_tls(client_context(authority.root, identity=each)), "localhost")
                     for each in (authority.issue_client("alice"), None))
    assert [client.get("/").text for client in (alice, nobody, nobody, alice)] == ["1", "2", "2", "3"]


def test_credentials_count_as_the_backend_sees_them(gateway, site):
    gateway.start(cache_before(site, route='request_headers = { remove = ["cookie"], '
                                           'set = { authorization = "{header:x-token}" } }'))
    assert texts(gateway, "/removed", {"Cookie": "sid=alice"}, {"Cookie": "sid=bob"}) == "1 1"
    assert texts(gateway, "/added", {"x-token": "alice"}, {"x-token": "bob"}, {}) == "1 2 3"


def test_a_credential_that_a_template_renames_makes_the_request_personal(gateway, site):
    gateway.start(cache_before(site, route="""
        request_headers.remove = ["cookie", "authorization"]
        request_headers.set = { x-session = "{cookie:sid}", x-token = "{header:authorization}" }
        """))
    for alice, bob in (({"Cookie": "sid=alice"}, {"Cookie": "sid=bob"}), (ALICE, BOB)):
        path = site.add(FRESH)
        assert texts(gateway, path, alice, bob, {}, {"Cookie": "theme=dark"}, alice) == "1 2 3 3 4"
        assert texts(gateway, site.add(PUBLIC), alice, bob, alice) == "1 2 1"
        assert "detail=personal" in gateway.get(path, bob).headers["cache-status"]
    assert "personal" not in gateway.get(site.add(FRESH)).headers["cache-status"]


def test_a_credential_on_an_excepted_path_makes_the_request_personal(gateway, site, refusing):
    settings = {"jwt": f'secret = "{SECRET}"\nfrom = "header:x-jwt"',
                "api_key": f'keys = {{ {HASHES} }}\nfrom = "header:x-key"',
                "forward_auth": f'url = "http://{refusing.address}"\nsend_headers = ["x-session"]'}
    guards = "".join(filter_table(kind, kind, keys, 'except_paths = ["/**"]')
                     for kind, keys in settings.items())
    gateway.start(cache() + guards + proxy_to(site, route=uses("recent", *settings)))
    for name in ("x-jwt", "x-key", "x-session"):
        path, (alice, bob) = site.add(FRESH), ({name: user} for user in USERS)
        assert texts(gateway, path, alice, bob, {}, {}, alice) == "1 2 3 3 4", name
        assert "detail=personal" in gateway.get(path, bob).headers["cache-status"]


def test_a_plugin_runs_before_a_hit_and_its_credentials_count(gateway, site):
    gateway.start(cache() + puppet() + proxy_to(site, route='filters = ["recent", "puppet"]'))
    assert texts(gateway, "/", script("set_header cookie sid=alice"), {}, {}) == "1 2 2"
    assert gateway.get("/", script("forbidden")).status == 403


def test_the_url_counts_before_and_after_the_routes_edits_and_vary_after_them(gateway, site):
    gateway.start(cache_before(site, route="""
        rewrite = "/{header:x-tenant}"
        query = { remove = ["noise"], set = { region = "{header:x-region}" } }
        request_headers.set.x-plan = "{header:x-tier}"
        response_headers.add.x-for = "{header:x-name}"
        """))
    site.put("/a", {**FRESH, "Vary": "x-plan"})
    site.put("/b", FRESH, body=b"b")
    tenant = {"x-tenant": "a"}
    assert texts(gateway, "/", tenant, {"x-tenant": "b"}, {**tenant, "x-region": "eu"},
                 {**tenant, "x-tier": "gold"}, {**tenant, "x-plan": "gold"}) == "1 b 2 3 1"
    assert [gateway.get(target, tenant).text for target in ("/?noise=1", "/?page=2")] == ["4", "5"]
    for name in USERS:
        hit = gateway.get("/", {**tenant, "x-name": name})
        assert (hit.text, hit.headers.all("x-for")) == ("1", [name])


def test_hosts_schemes_spellings_and_services_have_entries_of_their_own(gateway, site, new_backend):
    other = new_backend("other", answer(200, b"other", FRESH))
    gateway.start(cache_before(site) + f'[routes.other]\npath = "/**"\nwhen."header:x-other" = true\n'
                  f'url = "{other.url}"\nupstream_host = "client"\n{CACHED}')
    assert texts(gateway, "/", {}, {"Host": "a.test"}, {"Host": "localhost:81"}, {"x-other": "1"}, {}) \
        == "1 2 3 other 1"
    assert gateway.https1().get("/").text == "4"
    targets = ["/a/b", "/a%2Fb", "/A/b", "/a/b/", "/a/b;v=2", "/a/b?x=1&y=2", "/a/b?x=1%26y=2"]
    assert outcomes(gateway, *map(gateway.get, targets)) == ["miss"] * len(targets)


def test_the_public_address_that_a_proxy_names_selects_the_entry_and_the_clients_does_not(gateway, site):
    gateway.start(cache_before(site) + BEHIND_PROXY
                  + 'trusted_headers = ["for", "proto", "host", "port", "prefix", "x-forwarded-scheme"]\n')
    for name, *values in (("X-Forwarded-Prefix", "/a", "/b"), ("X-Forwarded-Port", "81", "82"),
                          ("X-Forwarded-Host", "a.test", "b.test"), ("X-Forwarded-Scheme", "http", "https"),
                          ("Forwarded", "host=a.test", "host=b.test"),
                          ("Forwarded", "host=a.test;proto=http", "host=a.test;proto=https")):
        one, other = ({name: value} for value in values)
        assert texts(gateway, site.add(FRESH), one, other, {}, one, other) == "1 2 3 1 2", values
    for naming in (forwarded_for, lambda address: {"X-Real-IP": address},
                   lambda address: {"Forwarded": f"for={address};host=a.test"}):
        assert texts(gateway, site.add(FRESH), naming("192.0.2.1"), naming("192.0.2.2")) == "1 1"


def test_a_service_that_a_plugin_chooses_has_entries_of_its_own(gateway, site, new_backend):
    other = new_backend("other", answer(200, b"other", FRESH))
    gateway.start(cache() + puppet() + proxy_to(site, route='filters = ["recent", "puppet"]')
                  + f'[services.other]\nservers = ["{other.address}"]\n')
    diverted = script("set_service other")
    assert texts(gateway, "/", diverted, {}, diverted) == "other 1 other"


def test_a_get_with_a_body_leaves_nothing_for_others(gateway, site):
    gateway.start(cache_before(site))
    assert gateway.request("GET", "/", body=b"a search").text == "1"
    assert texts(gateway, "/", {}, {}) == "2 2"


def test_what_a_plugin_looks_up_makes_the_request_personal(gateway, site):
    with sqlite3.connect(gateway.folder / "customers.db") as database:
        database.execute("CREATE TABLE c AS SELECT 'a' AS id UNION SELECT 'b'")
    gateway.start(cache() + proxy_to(site, route=uses("recent", "lookup")) + """
        [plugins.lookup]
        file = "sqlite_lookup"
        guard = false
        config.database = "customers.db"
        config.query = "SELECT id FROM c WHERE id = ?"
        config.key = "header:x-who"
        config.set_header = "x-customer"
        """)
    first, second = {"x-who": "a"}, {"x-who": "b"}
    assert texts(gateway, site.add(FRESH), first, second, first) == "1 2 3"
    assert texts(gateway, site.add(PUBLIC), first, second, first, second) == "1 2 1 2"


@pytest.mark.parametrize("keys, steps, expected", [
    ("guard = true", "", "1 2"), ("", "", "1 1"), ("", "set_header x-request-id 7", "1 1"),
    ("", "set_header x-plan gold", "1 2"), ("instances = 1", "set_path /elsewhere", "1 2")])
def test_a_plugin_makes_callers_personal_if_it_guards_or_derives_from_them(gateway, site, keys, steps,
                                                                           expected):
    gateway.start(cache() + puppet(keys) + proxy_to(site, route=uses("recent", "puppet")))
    assert texts(gateway, "/", script(steps), script(steps)) == expected


def test_a_secrets_name_makes_the_request_personal_unless_the_route_adds_it(gateway, site):
    gateway.start(cache_before(site, 'ttl = "1m"', route='request_headers.set.x-backend-token = "t"\n'
                                                         'query.set.apikey = "k"'))
    for name in ("X-Api-Key", "x-auth", "X-Session-Id"):
        assert texts(gateway, site.add({}), {name: "k"}, {}, {}, {name: "k"}) == "1 2 2 3", name
    for ending in ("?a=1&access%5Ftoken=t", ";jsessionid=s"):
        assert "personal" in gateway.get(site.add({}) + ending).headers["cache-status"]


def test_what_the_route_sets_is_in_the_key_unless_it_differs_each_time(gateway, site):
    gateway.start(cache_before(site, route="""
        request_headers.set = { x-tenant = "{header:x-org}", x-call = "{header:x-request-id}" }
        """))
    tenants = [{"x-org": str(number)} for number in range(1, 41)]
    again = [{**tenant, "x-request-id": tenant["x-org"]} for tenant in tenants]
    assert texts(gateway, "/", *tenants, *again).split() == [tenant["x-org"] for tenant in tenants] * 2


def test_entries_do_not_outlive_a_reload_that_changes_what_the_route_sets(gateway, site):
    gateway.start(cache_before(site, route='request_headers.set.x-tenant = "a"'))
    assert texts(gateway, "/", {}, {}) == "1 1"
    gateway.reload(cache_before(site, route='request_headers.set.x-tenant = "b"'))
    assert texts(gateway, "/", {}, {}) == "2 2"


def test_a_fallbacks_cache_keeps_apart_what_the_matched_route_and_an_apps_defaults_set(gateway, control, site,
                                                                                       refusing):
    gateway.start(cache() + '[defaults.routes]\nrequest_headers.set.x-plan = "{header:x-tier}"\n')
    control.deploy("shop", '[app]\nprefix = "/"\n' + proxy_to(
        refusing, route='fallback = "spare"\nrequest_headers.set.x-tenant = "{header:x-org}"')
        + f'[routes.spare]\nurl = "http://{site.address}"\n{CACHED}')
    assert texts(gateway, "/", {"x-org": "a"}, {"x-org": "b"}, {"x-tier": "gold"}, {},
                 {"x-org": "a"}) == "1 2 3 4 1"


def test_each_arm_has_its_own_entries_and_one_that_stands_in_stores_none(gateway, new_backend):
    arms = {name: new_backend(name, answer(200, name.encode(), FRESH)) for name in ("old", "new")}
    gateway.start(cache()
                  + "".join(f'[services.{name}]\nservers = ["{arm.address}"]\n' for name, arm in arms.items())
                  + '[routes.all]\npath = "/**"\nsticky = "header:x-id"\n' + CACHED
                  + 'split = [{ service = "old", weight = 1 }, { service = "new", weight = 1 }]\n')
    callers = [{"x-id": str(number)} for number in range(16)]
    own = [gateway.request("POST", "/write", caller).text for caller in callers]
    assert set(own) == set(arms) and texts(gateway, "/", *callers).split() == own
    assert [arm.targets.count("/") for arm in arms.values()] == [1, 1]

    arms["new"].stop()
    assert gateway.get("/later", callers[own.index("new")]).text == "old"
    arms["new"].start()
    assert gateway.get("/later", callers[own.index("new")]).text == "new"


def test_a_client_can_neither_bypass_the_cache_nor_ask_for_what_is_stale(gateway, site):
    gateway.start(cache_before(site, 'stale_if_error = "1h"'))
    wishes = [{"Cache-Control": wish} for wish in ("no-cache", "no-store", "max-age=0", "min-fresh=9999")]
    assert texts(gateway, site.add(FRESH), {}, *wishes, {"Pragma": "no-cache"}) == "1 1 1 1 1 1"
    assert texts(gateway, site.add(EXPIRED), {}, {"Cache-Control": "max-stale"}) == "1 2"


def test_a_304_for_another_version_refreshes_nothing(gateway, site):
    gateway.start(cache_before(site))
    path = site.add({"Cache-Control": "max-age=0", "ETag": '"1"'}, body=b"old")
    gateway.get(path)
    site.pages[path] = lambda peer, request: peer.respond(
        *((304, b"") if "if-none-match" in request.headers else (200, b"new")), {**FRESH, "ETag": '"2"'})
    assert texts(gateway, path, {}, {}) == "new new" and site.calls[path] == 3


def test_a_get_that_overrides_its_method_leaves_nothing_for_others(gateway, site):
    gateway.start(cache_before(site))
    assert texts(gateway, "/", {"X-HTTP-Method-Override": "POST"}, {}, {}) == "1 2 2"
