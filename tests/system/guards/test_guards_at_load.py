"""Every start, reload and deployment audits the whole gateway, and a refused app keeps what is its own."""

import json

import pytest

from support.binary import check_config, run_gatehouse
from support.configs import HELLO, proxy_to, route_to
from support.guards import api_keys, filter_table, key_of, uses
from support.servers.mock_eureka import instance
from support.waiting import wait_until

KEYS = filter_table("keys", "api_key", api_keys("acme"))
BLOCK_LIST = filter_table("block", "ip_access",
                          'deny = "203.0.113.7"') + "[defaults.routes]\n" + uses("block")
APP_REFUSED = (503, "app_refused")
FOLDER = '[gateway]\napps = "apps"\n'
AUTOMATIC = '[auto_routes]\ninclude = "*"\n'
HIDDEN = '[routes.hidden]\npath = "/**/actuator/**"\nrespond.status = 404\n'
TESTED = '[[tests]]\nrequest = "GET /shop/actuator/env"\nroute = "hidden"\n'


def shop(backend, *keys):
    return '[app]\nprefix = "/shop"\n' + route_to("all", "/shop/**", backend, *keys)


def refusal_at_start(gateway, config):
    gateway.write_config(config)
    result = run_gatehouse(gateway.folder, "run", "--config", gateway.config_path)
    assert result.returncode == 1
    return result.stderr


def test_a_way_round_refuses_a_start_and_a_reload(gateway, backend):
    def config(methods):
        return KEYS + proxy_to(backend) + route_to("admin", "/admin/**", backend, uses("keys"), methods)

    assert "GET /admin/x" in refusal_at_start(gateway, config('methods = "POST"'))
    gateway.start(config(""))
    assert not gateway.try_reload(config('methods = "POST"'))
    assert gateway.get("/admin/x").status == 401


def test_an_app_cannot_be_deployed_round_the_main_files_guard_or_test(gateway, control, backend):
    gateway.start(KEYS + HIDDEN + route_to("admin", "/admin/**", backend, uses("keys")))
    assert "GET /shop/actuator/x" in control.refusal_of("shop", shop(backend))
    gateway.reload(KEYS + HIDDEN + "priority = 1\n" + route_to("admin", "/admin/**", backend, uses("keys")))
    assert "GET /shop/admin/x" in control.refusal_of("shop", shop(backend, "strip_prefix = true"))
    gateway.reload(HIDDEN + TESTED)
    assert "the test fails" in control.refusal_of("shop", shop(backend, "public = true"))
    assert control.states() == {}


def test_an_app_is_not_deployed_if_the_main_file_leads_round_its_guard(gateway, control, backend):
    gateway.start(route_to("old", "/old/**", backend, "strip_prefix = true"))
    said = control.refusal_of("shop", shop(backend, uses("keys")) + KEYS)
    assert "gatehouse.toml" in said and "GET /old/shop/x" in said


def test_a_reload_that_opens_a_way_through_a_serving_app_is_refused(gateway, control, backend):
    gateway.start(HELLO)
    control.deploy("shop", shop(backend))
    assert not gateway.try_reload(HIDDEN)
    assert (gateway.get("/hello").status, control.states()) == (200, {"shop": "serving"})


def test_at_a_start_an_app_with_a_way_round_is_refused_and_the_rest_serves(gateway, control, backend):
    control.write("apps/shop", shop(backend))
    gateway.start(HELLO + HIDDEN + TESTED + FOLDER)
    assert (gateway.get("/hello").status, gateway.get("/shop/actuator/env").failure) == (200, APP_REFUSED)


def test_an_app_that_hides_a_way_round_is_not_removed(gateway, control, backend):
    gateway.start(HELLO)
    control.deploy("shop",
                   '[app]\nprefix = "/shop"\n[routes.all]\npath = "/shop/**"\nrespond.body = "shop"\n')
    gateway.reload(KEYS + route_to("admin", "/admin/**", backend, uses("keys"))
                   + route_to("old", "/shop/**", backend, "strip_prefix = true", "priority = -1"))
    assert "GET /shop/admin/x" in control.refusal("undeploy", "shop")


GUARDED_APP = ('[app]\nprefix = "/shop"\n[filters.login]\ntype = "jwt"\nsecret = "${SECRET}"\n'
               '[routes.all]\npath = "/shop/**"\nservice = "orders"\nfilters = "login"\n')
SECRET = {"SECRET": "s" * 32}


@pytest.mark.parametrize("text, env", [
    (GUARDED_APP, {}), (GUARDED_APP.replace("secret =", "secrte ="), SECRET),
    (GUARDED_APP.replace("service =", "servce ="), SECRET),
    (GUARDED_APP.replace("routes.", "route."), SECRET)],
    ids=["variable", "filter", "target", "table"])
def test_a_refused_app_keeps_its_claim_and_its_services(gateway, control, eureka, backend, new_backend, text,
                                                        env):
    eureka.publish({"ORDERS": [instance(backend.port)], "BLOG": [instance(new_backend("blog").port)]})
    control.write("apps/shop", text)
    gateway.start(eureka.table() + AUTOMATIC + route_to("rest", "/*/a", backend) + FOLDER, env=env)
    assert [gateway.get(target).failure for target in ("/shop/a", "/orders/b", "/blog/b")] == [
        APP_REFUSED, (404, "no_route"), (200, None)]
    assert control.apps()["shop"]["prefix"] == "/shop"


def test_a_deployed_app_keeps_the_claim_that_it_was_stored_with(gateway, control, eureka, backend):
    eureka.publish({"ORDERS": [instance(backend.port)]})
    config = eureka.table() + AUTOMATIC + route_to("rest", "/*/a", backend)
    gateway.start(config, env={**SECRET, "P": "/shop", "S": "orders"})
    control.deploy("shop", GUARDED_APP.replace('"/shop"', '"${P}"').replace('"orders"', '"${S}"'))
    gateway.stop()
    gateway.start(config)
    assert [gateway.get(target).failure for target in ("/shop/a", "/orders/b")] == [APP_REFUSED,
                                                                                    (404, "no_route")]
    assert "overlaps" in control.refusal_of("other", shop(backend))
    control.must("undeploy", "shop")
    assert gateway.get("/shop/a").status == 200


@pytest.mark.parametrize("text", [
    "[app\n", "", GUARDED_APP.replace("prefix", "prefx"), GUARDED_APP.replace('"/shop"', '"${UNSET}"'),
    GUARDED_APP.replace('[app]\nprefix = "/shop"\n', ""), GUARDED_APP.replace('"orders"', '"${UNSET}"')],
    ids=["syntax", "empty", "typo", "variable", "no table", "service"])
def test_without_a_broken_apps_claim_there_is_no_start_and_no_reload(gateway, control, eureka, text):
    config = eureka.table() + AUTOMATIC + FOLDER
    path = control.write("apps/shop", text)
    assert "claims cannot be known" in refusal_at_start(gateway, config)
    path.unlink()
    gateway.start(config, env=SECRET)
    path.write_text(text)
    assert not gateway.try_reload(config + HELLO)


def test_an_app_must_say_what_it_claims_unless_it_was_stored_without(gateway, control, backend):
    text = route_to("all", "/**", backend)
    (gateway.state_dir / "apps").mkdir(parents=True)
    (gateway.state_dir / "apps/old.json").write_text(json.dumps(
        {"format": 1, "path": "/old.toml", "text": text, "instances": None, "files": {}}))
    gateway.start("")
    gateway.reload()
    assert gateway.get("/a").status == 200
    assert 'prefix = "/"' in control.refusal_of("old", text)


def test_an_app_may_name_the_main_files_filter_and_never_keeps_an_old_one(gateway, control, backend):
    path = control.write("apps/shop", shop(backend, uses("keys")))
    gateway.start(KEYS + FOLDER)
    assert "never used" not in control.run("check").stderr
    assert [gateway.get("/shop", headers).status for headers in ({}, key_of("acme"))] == [401, 200]

    path.write_text(path.read_text() + "typo = 1\n")
    gateway.reload(filter_table("keys", "api_key", api_keys("other")) + FOLDER)
    assert control.states() == {"shop": "stale"}
    assert [gateway.get("/shop", key_of(name)).status for name in ("acme", "other")] == [401, 200]
    assert not gateway.try_reload(FOLDER)


@pytest.mark.parametrize("target", ["url", "service"])
def test_an_automatic_route_never_leads_to_a_guarded_routes_server(gateway, eureka, backend, new_backend,
                                                                   target):
    other = new_backend("other")
    eureka.publish({"ALIAS": [instance(other.port)], "ADMIN": [instance(backend.port)]})
    where = f'url = "{backend.url}"' if target == "url" else 'service = "admin"'
    config = (eureka.table() + KEYS + f'[routes.admin]\npath = "/secret/**"\n{where}\n' + uses("keys")
              + AUTOMATIC)
    gateway.start(config)
    eureka.publish({"ALIAS": [instance(backend.port)], "ADMIN": [instance(backend.port)]})
    wait_until(lambda: gateway.get("/alias/secret").failure == (503, "no_servers"),
               "the server to be left out")
    assert backend.requests == []
    gateway.events.wait_for("alias", "guarded route", "public = true")
    gateway.reload(config + "public = true\n")
    gateway.wait_until_serving("/alias/secret", "backend")


def test_nor_does_one_with_another_guard(gateway, eureka, backend):
    eureka.publish({"ALIAS": [instance(backend.port)]})
    gateway.start(eureka.table() + KEYS + BLOCK_LIST + AUTOMATIC
                  + route_to("admin", "/admin/**", backend, uses("keys")))
    assert gateway.get("/alias/admin/x").failure == (503, "no_servers")


def guard_bypasses(backend, other):
    """Files with a way round a guard, each with the path that the message names."""
    admin = route_to("admin", "/admin/**", backend, uses("keys"))
    old = route_to("old", "/old/**", backend, "strip_prefix = true")
    return {
        "a block list": (BLOCK_LIST + admin + 'methods = "POST"\n' + route_to("all", "/**", backend),
                         "/admin/x"),
        "a fallback that is public for its own path": (
            route_to("admin", "/api/admin/**", backend, uses("keys"), "strip_prefix = 1")
            + route_to("goods", "/goods/**", backend, "public = true")
            + route_to("all", "/**", other, 'fallback = "goods"'), "/admin/x"),
        "a priority that leaves the guarded route nothing": (
            old + uses("keys") + route_to("all", "/**", backend, "priority = 1"), "/x"),
        "a standby": (route_to("admin", "/admin/**", other, uses("keys"), 'fallback = "standby"')
                      + f'[routes.standby]\nurl = "{backend.url}"\n' + old, "/old/admin/x"),
        "a name in DNS": (
            admin + f'[services.s]\ndns = "localhost:{backend.port.number}"\n'
            '[routes.old]\npath = "/old/**"\nservice = "s"\nstrip_prefix = true\n', "/old/admin/x"),
        "a folder's index": (
            '[routes.pages]\npath = "/**/*.html"\nfiles.root = "state"\npriority = 1\n' + uses("keys")
            + '[routes.all]\npath = "/**"\nfiles.root = "state"\n', "/")}


def test_the_audit_sees_through(tmp_path, backend, new_backend):
    for name, (config, path) in guard_bypasses(backend, new_backend("other")).items():
        result = check_config(tmp_path, KEYS + config)
        assert result.returncode == 1 and f"as with GET {path}" in result.stderr, (name, result.stderr)


@pytest.mark.parametrize("hidden", ["/wiki/internal/**", "/**/internal/**"])
def test_a_rewrite_beside_a_refusal_is_no_way_round(tmp_path, backend, hidden):
    config = (route_to("wiki", "/wiki/**", backend, 'rewrite = "/v2/{**}"')
              + f'[routes.no]\npath = "{hidden}"\npriority = 1\nrespond.status = 404\n')
    result = check_config(tmp_path, config)
    assert result.returncode == 0 and "routes.wiki" not in result.stderr, result.stderr


def test_another_virtual_host_of_the_server_gets_only_a_warning(tmp_path, backend):
    bills, docs = (route_to(name, f"/{name}/**", backend, "strip_prefix = true", f'upstream_host = "{name}"')
                   for name in ("bills", "docs"))
    result = check_config(tmp_path, KEYS + bills + uses("keys") + docs)
    assert result.returncode == 0 and "warning: [routes.docs] lacks" in result.stderr


@pytest.mark.parametrize("path", ["/report.pdf", "/**/*.map"])
@pytest.mark.parametrize("guard", ["respond.status = 403", 'files.root = "state"\n' + uses("keys")])
def test_a_single_file_can_be_guarded(tmp_path, path, guard):
    result = check_config(tmp_path, KEYS + f'[routes.file]\npath = "{path}"\npriority = 1\n{guard}\n'
                          '[routes.all]\npath = "/**"\nfiles.root = "state"\n')
    assert result.returncode == 0, result.stderr
