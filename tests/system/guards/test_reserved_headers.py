"""Only the gateway tells a backend who is calling."""

import sqlite3

import pytest

from support.binary import check_config
from support.configs import proxy_to, responder, route_to
from support.guards import BEHIND_PROXY, api_keys, filter_table, key_of, uses
from support.puppet import puppet
from support.servers.backend import answer
from support.servers.mock_eureka import instance
from support.shipped_plugins import lua_plugin
from support.tokens import SECRET, bearer, signer

LOGIN = filter_table("login", "jwt", f'secret = "{SECRET}"')
SETS_USER = 'request_headers.set.x-user = "{var:jwt.sub}"\n'
FORGED = [("X-User", "admin"), ("x_user", "admin"), ("X.User", "admin"), ("x~user", "admin")]


def alice():
    return bearer(signer("secret").token())


def values_at(backend):
    request = backend.last_request
    return [value for _, value in request.headers.fields + request.trailers.fields]


def arrives(gateway, backend, target, name="x-user"):
    assert gateway.get(target, {name: "forged"}).status == 200
    return "forged" in values_at(backend)


def test_a_name_that_one_route_fills_is_removed_on_all_in_any_spelling(gateway, backend, protocol):
    gateway.start(LOGIN + route_to("mine", "/mine/**", backend, uses("login"), SETS_USER)
                  + route_to("open", "/open/**", backend))
    client = gateway.connect(protocol)
    for target in ("/mine", "/open"):
        exchange = client.begin_upload("POST", target, [*alice().items(), *FORGED])
        exchange.finish([*((name.lower(), value) for name, value in FORGED), ("x-sum", "7")])
        assert exchange.read_response().status == 200
        assert "admin" not in values_at(backend) and backend.last_request.trailers["x-sum"] == "7"
    assert [request.headers.get("x-user") for request in backend.requests] == ["alice", None]


@pytest.mark.parametrize("edit, is_reserved", [
    ('set_if_absent.x-user = "{var:jwt.sub}"', True), ('add.x-user = "id {var:client_cert.subject}"', True),
    ('set.X_User = "{client_ip}"', True), ('set.x-user = "anybody"', False),
    ('set.x-user = "{query:user}"', False)])
def test_only_what_is_verified_reserves_a_name(gateway, backend, edit, is_reserved):
    gateway.start(LOGIN + route_to("mine", "/mine/**", backend, uses("login"), f"request_headers.{edit}")
                  + route_to("open", "/open/**", backend))
    assert arrives(gateway, backend, "/open") != is_reserved


def test_a_condition_never_sees_a_reserved_header_and_the_load_says_so(gateway, backend):
    gateway.start(LOGIN + route_to("mine", "/mine/**", backend, uses("login"), SETS_USER)
                  + responder("rest", 'path = "/a"')
                  + responder("admin", 'path = "/a"', 'when."header:x-user" = "admin"'))
    assert gateway.get("/a", FORGED).text == "rest"
    gateway.events.wait_for("routes.admin", "x-user", "client_headers")


def test_client_headers_lets_a_name_in_and_a_reload_changes_the_set(gateway, backend):
    config = LOGIN + route_to("mine", "/mine/**", backend, uses("login"),
                              SETS_USER) + route_to("open", "/open/**", backend)
    gateway.start(config + '[gateway]\nclient_headers = ["X-User", "x-original-url"]\n')
    assert arrives(gateway, backend, "/open") and arrives(gateway, backend, "/open", "x-original-url")
    gateway.get("/mine", [*alice().items(), *FORGED])
    assert "admin" not in values_at(backend)
    gateway.reload(config)
    assert not arrives(gateway, backend, "/open")


@pytest.mark.parametrize("name", ["X-Original-URL", "x_original_url", "X-Rewrite-URL", "Proxy"])
def test_some_names_are_always_reserved(gateway, backend, name):
    gateway.start(proxy_to(backend))
    assert not arrives(gateway, backend, "/", name)


@pytest.mark.parametrize("name", ["authorization", "cookie", "x-token"])
def test_credentials_are_never_reserved(gateway, backend, name):
    gateway.start(LOGIN + 'from = "header:x-token"\n' + route_to("open", "/open/**", backend)
                  + route_to("mine", "/mine/**", backend, uses("login"),
                             f'request_headers.set.{name} = "{{var:jwt.sub}}"'))
    assert arrives(gateway, backend, "/open", name)


def test_reading_what_an_earlier_filter_has_filled_does_not_free_the_name(gateway, backend):
    gateway.start(filter_table("who", "forward_auth", f'url = "{backend.url}"', 'copy_headers = "x-user"')
                  + filter_table("may", "forward_auth", f'url = "{backend.url}"', 'send_headers = "x-user"')
                  + route_to("mine", "/mine/**", backend, uses("who", "may"),
                             'request_headers.set.x-id = "{header:x-user}"')
                  + route_to("open", "/open/**", backend))
    assert not arrives(gateway, backend, "/open") and not arrives(gateway, backend, "/open", "x-id")


def test_sqlite_lookup_reserves_its_header_also_where_it_does_not_run(gateway, backend):
    sqlite3.connect(gateway.folder / "customers.db").execute("CREATE TABLE c (k, name)").connection.close()
    gateway.start(route_to("mine", "/mine/**", backend, uses("lookup"))
                  + route_to("open", "/open/**", backend) + """
        [plugins.lookup]
        file = "sqlite_lookup"
        except_paths = "/mine/health"
        config.database = "customers.db"
        config.query = "SELECT name FROM c WHERE k = ?"
        config.key = "header:x-api-key"
        config.set_header = "x-user"
        """)
    assert not arrives(gateway, backend, "/mine/health") and not arrives(gateway, backend, "/open")


def test_a_script_reserves_the_names_that_it_spells_out_or_declares(gateway, backend):
    script = """
        local ROLE = 'X-Role'
        gatehouse.reserve_header("x-computed")
        -- request:set_header("x-comment", "")
        function on_request(r)
            r:set_header("x-user", "a")
            r:add_header(ROLE, r:path())
            r:set_header(gatehouse.values.team, "a")
            r:set_header("x-" .. "computed", "a")
            r:set_header("x-tenant", (r:header("x-tenant") or ""):lower())
            r:set_header("content-type", "text/plain")
        end
        function on_response(r) r:set_header("x-served-by", "a") end
        """
    plugin = lua_plugin(gateway.folder, script, 'values.team = "x-team"')
    gateway.start(plugin + route_to("mine", "/mine/**", backend, uses("script"))
                  + route_to("open", "/open/**", backend))
    names = ["x-user", "x-role", "x-team", "x-computed", "x-tenant", "content-type", "x-served-by",
             "x-comment"]
    assert [each for each in names if arrives(gateway, backend, "/open", each)] == names[4:]


def test_the_configuration_can_reserve_names_for_a_plugin(gateway, backend):
    gateway.start(puppet('reserved_headers = "x-user"')
                  + route_to("mine", "/mine/**", backend, uses("puppet"))
                  + route_to("open", "/open/**", backend))
    assert not arrives(gateway, backend, "/open")


def test_a_fallback_gets_the_matched_routes_removals_and_settings_first(gateway, backend, refusing):
    gateway.start(LOGIN + proxy_to(refusing, route=uses("login") + """
        fallback = "spare"
        request_headers = { set = { x-user = "{var:jwt.sub}", x-tier = "first" }, remove = ["cookie"] }
        query = { set = { user = "{var:jwt.sub}" }, remove = "debug" }
        """) + f'[routes.spare]\nurl = "{backend.url}"\nrequest_headers.set.x-tier = "spare"\n')
    exchange = gateway.http1().begin_upload("PUT", "/?user=admin&debug&a=1", [*alice().items(), *FORGED,
                                                                              ("Cookie", "sid=admin")])
    exchange.finish(FORGED)
    assert exchange.read_response().status == 200
    request = backend.last_request
    assert (request.target, request.headers["x-user"], request.headers["x-tier"]) == (
        "/?user=alice&a=1", "alice", "spare")
    assert not any("admin" in value for value in values_at(backend))


@pytest.mark.parametrize("default, own", [('["x-a"]', '"x-b"'), ('"x-a"', '["x-b"]'), ('"x-a"', '"x-b"')])
def test_a_routes_removals_add_to_the_defaults_however_they_are_written(gateway, backend, default, own):
    gateway.start(f"[defaults.routes]\nrequest_headers.remove = {default}\nquery.remove = {default}\n"
                  + proxy_to(backend, route=f"request_headers.remove = {own}\nquery.remove = {own}"))
    assert not arrives(gateway, backend, "/?x-a&x-b&c", "x-a") and not arrives(gateway, backend, "/", "x-b")
    assert backend.targets[0] == "/?c"


def test_an_app_has_the_main_files_default_edits_as_of_the_last_reload(gateway, control, backend):
    def defaults(age):
        return (LOGIN + "[defaults.routes]\n" + uses("login") + SETS_USER + 'query.remove = "debug"\n'
                f'response_headers.add.strict-transport-security = "max-age={age}"\n')

    gateway.start(defaults(1))
    control.deploy("shop", '[app]\nprefix = "/shop"\n' + route_to("shop", "/shop/**", backend))
    gateway.reload(defaults(2))
    response = gateway.get("/shop?debug", [*alice().items(), *FORGED])
    assert response.headers.all("strict-transport-security") == ["max-age=2"]
    assert (backend.targets, backend.last_request.headers.all("x-user")) == (["/shop"], ["alice"])


def test_an_apps_names_are_reserved_only_on_the_way_to_its_servers(gateway, control, backend, new_backend):
    other = new_backend("other")
    gateway.start(LOGIN + route_to("same", "/same/**", backend) + route_to("other", "/other/**", other))
    control.deploy("shop", '[app]\nprefix = "/shop"\n'
                   + route_to("shop", "/shop/**", backend, 'when."header:x-user" = false')
                   + f'[routes.mine]\npath = "/shop/mine"\nurl = "{backend.url}/mine"\n'
                   + uses("login") + SETS_USER)
    assert not arrives(gateway, backend, "/shop/a") and not arrives(gateway, backend, "/same")
    assert arrives(gateway, other, "/other")
    control.must("undeploy", "shop")
    assert arrives(gateway, backend, "/same")


def test_an_app_cannot_free_a_name_for_others_by_reading_its_credential_there(gateway, control, backend):
    gateway.start(LOGIN + route_to("mine", "/mine/**", backend, uses("login"), SETS_USER)
                  + route_to("open", "/open/**", backend))
    control.deploy("shop", '[app]\nprefix = "/shop"\n' + route_to("shop", "/shop/**", backend, uses("keys"))
                   + filter_table("keys", "api_key", api_keys("acme"), 'from = "header:x-user"'))
    assert gateway.get("/shop", {"x-user": "key-of-acme"}).status == 200
    assert not arrives(gateway, backend, "/open")


@pytest.mark.parametrize("place, target, headers, arriving", [
    ("header:x-api-key", "/?a=1", {**key_of("acme"), "Cookie": "b=2"}, ("/?a=1", "b=2")),
    ("query:k", "/?a=1&%6b=key-of-acme&b", {}, ("/?a=1&b", None)),
    ("query:k", "/?k=key-of-acme", {}, ("/", None)),
    ("cookie:k", "/", {"Cookie": "k=key-of-acme; b=2; c=3"}, ("/", "b=2; c=3")),
    ("cookie:k", "/", {"Cookie": "k=key-of-acme"}, ("/", None))])
def test_a_checked_api_key_reaches_no_backend(gateway, backend, new_backend, place, target, headers,
                                              arriving):
    failing, copy = new_backend("failing", answer(503)), new_backend("copy")
    gateway.start(filter_table("keys", "api_key", api_keys("acme"), f'from = "{place}"')
                  + proxy_to(failing, route=uses("keys") + 'fallback = "spare"\nmirror.service = "copy"')
                  + f'[routes.spare]\nurl = "{backend.url}"\n[services.copy]\nservers = ["{copy.address}"]\n')
    assert gateway.get(target, headers).status == 200
    copy.wait_for_requests(1)
    for each in (failing, copy, backend):
        assert (each.last_request.target, each.last_request.headers.get("cookie")) == arriving
        assert not any("key-of" in value for value in values_at(each))


def test_a_route_can_send_the_api_key_on(gateway, backend):
    gateway.start(filter_table("keys", "api_key", api_keys("acme")) + proxy_to(
        backend, route=uses("keys") + 'request_headers.set.x-api-key = "{header:x-api-key}"'))
    gateway.get("/", key_of("acme"))
    assert backend.last_request.headers.all("x-api-key") == ["key-of-acme"]


def test_a_balancer_is_believed_only_about_the_address_and_the_scheme(gateway, backend, new_backend):
    auth = new_backend("auth")
    gateway.start(BEHIND_PROXY + filter_table("sso", "forward_auth", f'url = "{auth.url}"')
                  + proxy_to(backend, route=uses("sso")))
    gateway.get("/", {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https", "X-Real-IP": "evil",
                      "X-Forwarded-Host": "evil.test", "X-Forwarded-Prefix": "/evil",
                      "X-Forwarded-Port": "666",
                      "X-Forwarded-User": "evil", "Forwarded": "for=192.0.2.66;host=evil.test"})
    for each in (auth, backend):
        assert not any("evil" in value or value == "666" for value in values_at(each))
    headers = backend.last_request.headers
    assert (headers["forwarded"], headers["x-real-ip"]) == ("for=192.0.2.1;host=localhost;proto=https",
                                                            "192.0.2.1")


def test_trusted_headers_names_what_else_is_believed(gateway, backend):
    gateway.start(BEHIND_PROXY + 'trusted_headers = ["Host", "x-forwarded-client-cert"]\n'
                  + proxy_to(backend))
    sent = {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Host": "a.test", "X-Forwarded-Client-Cert": "c"}
    for source, expected in (("127.0.0.1", ["a.test", "c"]), ("127.0.0.2", ["localhost", None])):
        gateway.http1(source=source).get("/", sent)
        assert [backend.last_request.headers.get(name) for name in sent] == [source, *expected]


@pytest.mark.parametrize("key, hint", [('trusted_headers = ["prot"]', '"proto"'),
                                       ('client_headers = ["x-forwarded-user"]', "trusted_headers"),
                                       ('client_headers = ["a b"]', "not a header name")])
def test_a_name_that_cannot_be_let_in_is_a_mistake(tmp_path, key, hint):
    result = check_config(tmp_path, BEHIND_PROXY + key)
    assert result.returncode == 1 and hint in result.stderr


def test_a_name_that_an_auth_service_is_sent_stays_reserved(gateway, backend):
    policy = filter_table("policy", "forward_auth", f'url = "{backend.url}"', 'send_headers = "x-user"')
    gateway.start(LOGIN + policy + route_to("mine", "/mine/**", backend, uses("login", "policy"), SETS_USER)
                  + route_to("open", "/open/**", backend))
    assert not arrives(gateway, backend, "/open")


@pytest.mark.parametrize("script", [
    'function on_request(r) if r:header("x-user") then r:remove_header("x-user") end '
    'r:set_header("x-user", "a") end',
    'function on_response(m) end local function stamp(m) m:set_header("x-user", "a") end '
    'function on_request(r) stamp(r) end'], ids=["removed first", "in a helper"])
def test_a_careful_script_reserves_its_name_too(gateway, backend, script):
    gateway.start(lua_plugin(gateway.folder, script) + route_to("mine", "/mine/**", backend, uses("script"))
                  + route_to("open", "/open/**", backend))
    assert not arrives(gateway, backend, "/open")


def test_an_apps_name_is_reserved_on_automatic_routes(gateway, control, backend, eureka):
    eureka.publish({"OTHER": [instance(backend.port)]})
    gateway.start(eureka.table() + '[auto_routes]\ninclude = "*"\npublic = true\n')
    control.deploy("shop", '[app]\nprefix = "/shop"\n' + LOGIN
                   + route_to("shop", "/shop/**", backend, uses("login"), SETS_USER))
    assert not arrives(gateway, backend, "/other/x")


def test_a_template_that_can_never_be_filled_gets_a_warning(tmp_path, backend):
    result = check_config(tmp_path, LOGIN + route_to("mine", "/mine/**", backend, uses("login"), SETS_USER)
                          + route_to("open", "/open/**", backend,
                                     'request_headers.set.x-who = "{header:x-user}"'))
    assert "[routes.open] never sees a client's x-user" in result.stderr
