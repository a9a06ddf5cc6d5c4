"""`check` warns when a guarded path reaches the same service by a route that lacks the guard."""

import json

import pytest

from support.binary import check_config
from support.guards import api_keys, filter_table, uses
from support.tokens import SECRET

GUARDS = {"jwt": f'secret = "{SECRET}"', "api_key": api_keys("acme"), "ip_access": 'allow = "10.0.0.0/8"',
          "forward_auth": 'url = "http://127.0.0.1:4180"'}
OTHERS = {"cors": 'origins = "*"', "rate_limit": 'rate = "1/s"'}
COMMON = ('[listeners.inner]\naddress = "127.0.0.1:8080"\n[listeners.outer]\naddress = "127.0.0.1:8090"\n'
          '[services.shop]\nservers = ["127.0.0.1:8081"]\n[services.blog]\nservers = ["127.0.0.1:8082"]\n')
STAFF = filter_table("staff", "jwt", GUARDS["jwt"])
OFFICE = filter_table("office", "ip_access", GUARDS["ip_access"])
GET, URL = 'methods = "GET"', 'url = "http://127.0.0.1:3000"'
INNER = 'listeners = "inner"'


def route(name, path, *keys, target='service = "shop"'):
    return "\n".join([f"[routes.{name}]", f'path = "{path}"', target, *keys, ""])


def admin(*keys, **options):
    return route("admin", "/admin/**", uses("staff"), *keys, **options)


def rest(*keys, path="/**", **options):
    return route("rest", path, *keys, **options)


def files(root):
    return f'files.root = "{root}"'


def spare(*keys, target='service = "shop"'):
    return rest('fallback = "spare"', target=URL) + "\n".join(["[routes.spare]", target, *keys, ""])


OPEN = {
    "another method": admin(GET) + rest(),
    "another host": admin('hosts = "admin.example.test"') + rest(),
    "another listener": admin('listeners = "inner"') + rest(),
    "a missed condition": admin('when = { "header:x-admin" = true }') + rest(),
    "a met condition": admin() + rest('when = { "header:x-canary" = "yes" }', path="/admin/**"),
    "a higher priority": admin() + rest("priority = 1"),
    "a more exact host": admin() + rest('hosts = "shop.example.test"'),
    "a more exact path": admin() + rest(path="/admin/reports/**"),
    "a stripped prefix": admin() + rest("strip_prefix = true", path="/v1/**"),
    "a rewrite": admin() + rest('rewrite = "/{**}"', path="/old/**"),
    "a rewrite into it": admin() + rest('rewrite = "/admin/users/{id}"', path="/users/{id}"),
    "both stripped": admin("strip_prefix = true") + rest("strip_prefix = true", path="/v1/**"),
    "the same url": admin(GET, target=URL) + rest(target=URL),
    "an arm of a split": admin(GET) + rest(
        target='split = [{ service = "blog", weight = 9 }, { service = "shop", weight = 1 }]'),
    "only another guard": OFFICE + admin(GET) + rest(uses("office")),
    "a skipped default": ("[defaults.routes]\n" + uses("staff") + route("admin", "/admin/**", GET)
                          + rest('skip_filters = ["staff"]')),
    "public on the wrong route": admin(GET, "public = true") + rest(),
    "a fallback": admin(GET) + spare(),
    "the same files": admin(INNER, target=files("www")) + rest(target=files("www")),
    "the same files under a prefix": (
        admin(target=files("www")) + rest("strip_prefix = true", path="/static/**", target=files("./www/"))),
    "a root around the guarded one": (
        admin("strip_prefix = true", target=files("www/staff")) + rest(target=files("www"))),
    "a root inside the guarded one": admin(target=files("www")) + rest(target=files("www/admin")),
    "a fallback to the same files": admin(INNER, target=files("www")) + spare(target=files("www")),
}

CLOSED = {
    "no conditions": admin() + rest(),
    "nowhere else to go": admin(GET),
    "other paths": admin(GET) + rest(path="/shop/**"),
    "a longer name": admin(GET) + rest(path="/administrators/**"),
    "another service": admin(GET) + rest(target='service = "blog"'),
    "another url": admin(GET, target=URL) + rest(target=URL.replace("3000", "3001")),
    "a fixed answer": admin(GET) + rest(target="respond = { status = 404 }"),
    "the same guard": admin(GET) + rest(uses("staff")),
    "more guards": OFFICE + admin() + rest(uses("office", "staff"), path="/admin/keys/**"),
    "a default guard": "[defaults.routes]\n" + uses("staff") + route("admin", "/admin/**", GET) + rest(),
    "said to be public": admin(GET) + rest("public = true"),
    "the other methods are guarded too": admin(GET) + route("writes", "/admin/**", uses("staff")) + rest(),
    "a rewrite to elsewhere": admin() + rest('rewrite = "/public/{**}"', path="/v1/**"),
    "a stripped prefix that leaves more": admin() + rest("strip_prefix = 1", path="/v1/shop/**"),
    "a guard inside the stripped prefix": (
        admin() + route("inner", "/v1/admin/**", uses("staff"), "strip_prefix = 1")
        + rest("strip_prefix = true", path="/v1/**")),
    "a guarded fallback": admin(GET) + spare(uses("staff")),
    "a fallback to another service": admin(GET) + spare(target='service = "blog"'),
    "files, which no other method reads": admin(GET, target=files("www")) + rest(target=files("www")),
    "other files of the same root": admin(target=files("www")) + rest(target=files("www")),
    "a root beside the guarded one": (
        admin("strip_prefix = true", target=files("www/admin")) + rest(target=files("www/staff"))),
    "a root with a longer name": admin(INNER, target=files("www")) + rest(target=files("www-public")),
}


def warnings_in(folder, config):
    for root in ("www/admin", "www/staff", "www-public"):
        (folder / root).mkdir(parents=True, exist_ok=True)
    result = check_config(folder, COMMON + config, "--json")
    assert result.returncode == 0, result.stdout
    return [each for each in json.loads(result.stdout)["diagnostics"] if "lacks" in each["message"]]


@pytest.mark.parametrize("config", OPEN.values(), ids=OPEN)
def test_a_way_round_a_filter_gets_a_warning(tmp_path, config):
    [warning] = [each for each in warnings_in(tmp_path, STAFF + config) if "staff" in each["message"]]
    assert warning["severity"] == "warning"
    assert all(word in warning["message"] for word in ("rest", "admin", "public"))


@pytest.mark.parametrize("config", CLOSED.values(), ids=CLOSED)
def test_no_way_round_gets_none(tmp_path, config):
    assert warnings_in(tmp_path, STAFF + config) == []


@pytest.mark.parametrize("kind", GUARDS | OTHERS)
def test_only_access_filters_count(tmp_path, kind):
    config = filter_table("staff", kind, (GUARDS | OTHERS)[kind]) + admin(GET) + rest()
    assert len(warnings_in(tmp_path, config)) == (kind in GUARDS)


def test_a_path_that_the_filter_excepts_needs_no_guard(tmp_path):
    config = STAFF + 'except_paths = ["/admin/health"]\n' + admin() + rest(path="/admin/health")
    assert warnings_in(tmp_path, config) == []


def test_the_warning_names_a_request_that_gets_round(tmp_path):
    [warning] = warnings_in(tmp_path, STAFF + OPEN["a stripped prefix"])
    assert "/v1/admin" in warning["message"]


def test_the_warning_says_when_the_way_is_a_fallback(tmp_path):
    [warning] = warnings_in(tmp_path, STAFF + OPEN["a fallback"])
    assert "its fallback reaches" in warning["message"] and "shop" in warning["message"]


def test_an_app_gets_the_warning_too(tmp_path):
    (tmp_path / "apps.d").mkdir()
    (tmp_path / "apps.d" / "shop.toml").write_text(
        "[app]\n" + STAFF + admin(GET, target=URL) + rest(target=URL))
    [warning] = warnings_in(tmp_path, '[gateway]\napps = "apps.d"\n')
    assert warning["file"].endswith("shop.toml")


def test_strict_fails_on_the_warning(tmp_path):
    assert check_config(tmp_path, COMMON + STAFF + OPEN["another method"], "--strict").returncode == 1
