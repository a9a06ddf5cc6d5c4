"""The gateway's configuration: each kind of route in front of each service."""

from collections.abc import Mapping

from support.guards import api_keys, uses

USERS = [f"user{number}" for number in range(20)]
WEBHOOK_SECRET = "the-secret-of-the-soak"
ALLOWED_ORIGINS = "https://*.example.test"

SCRIPT = """
-- generation {generation}
function on_request(request)
    local service = request:header("x-service")
    local answer = gatehouse.fetch({{
        service = service, target = "/verify", timeout = 300000,
        headers = {{ authorization = request:header("authorization") }},
    }})
    if answer.status == 0 then return request:respond(502, answer.error) end
    request:set_header("x-user", answer.headers["x-user"])
    request:set_body(request:body())
    gatehouse.sleep(1)
end

function on_response(response)
    response:set_body(response:body():upper())
end
"""


def _user_from(key: str) -> str:
    return f'request_headers = {{ set = {{ x-user = "{{{key}}}" }} }}'


ROUTES = {
    "plain": "",
    "jwt": uses("login") + _user_from("var:jwt.sub"),
    "key": uses("partners") + _user_from("var:api_key.name"),
    "office": uses("office"),
    "sso": uses("sso-SERVICE"),
    "cors": uses("browsers"),
    "limit": uses("roomy", "tight"),
    "compress": uses("squeeze"),
    "cache": uses("recent", "squeeze"),
    "mirror": 'mirror = { service = "shadow", max_body = "256KiB" }',
    "lua": uses("script"),
    "sqlite": uses("customer"),
    "webhook": uses("signed"),
    "stamp": uses("stamp"),
}


def configuration(generation: int, services: Mapping[str, str], routed_services: list[str], registry: str,
                  keys_url: str, redis: str, log_level: str) -> str:
    """Some of it differs in each generation, and some in every few, so that state is both kept and lost."""
    text = f"""
        [gateway]
        workers = 2
        trusted_proxies = ["127.0.0.1/32"]

        [log]
        level = "{log_level}"

        [admin]
        address = "127.0.0.1:0"

        # A hang is for the callers to find, and a busy machine must not trip a timeout.
        [limits]
        head_timeout = "5m"
        body_timeout = "5m"
        keep_alive_timeout = "5m"

        [defaults.routes]
        response_timeout = "5m"
        bulkhead = {{ max_concurrent = {1000 + generation % 2} }}

        [defaults.services]
        connect_timeout = "5m"
        pool = {{ idle_timeout = "5s" }}
        eject = {{ base = "1s", max = "2s" }}

        [filters]
        login.type = "jwt"
        login.jwks_url = "{keys_url}"
        login.jwks_refresh = "2s"
        login.issuer = false
        login.audience = false
        partners = {{ type = "api_key", {api_keys(*USERS, f"passing{generation}")} }}
        office = {{ type = "ip_access", allow = ["10.0.0.0/8"], deny = ["10.9.0.0/16"] }}
        browsers = {{ type = "cors", origins = ["{ALLOWED_ORIGINS}"] }}
        roomy = {{ type = "rate_limit", rate = "{100_000 + generation}/s", key = false, {redis} }}
        tight = {{ type = "rate_limit", rate = "1/5m", key = "header:x-caller", {redis} }}
        squeeze = {{ type = "compress", min_size = "{1 + generation % 2}KiB" }}
        recent = {{ type = "cache", max_size = "{2048 + generation // 10 % 2}KiB", max_entry = "256KiB" }}

        [plugins]
        script = {{ file = "plugins/lua.so", timeout = "5m", config = {{ script = "script.lua" }} }}
        stamp = {{ file = "plugins/libstamp.so", config = {{ value = "{generation}" }} }}
        gather = {{ file = "plugins/libgather.so", timeout = "5m" }}

        [plugins.signed]
        file = "plugins/webhook_signature.so"
        timeout = "5m"
        config = {{ secret = "{WEBHOOK_SECRET}" }}

        [plugins.customer]
        file = "plugins/sqlite_lookup.so"
        timeout = "5m"

        [plugins.customer.config]
        database = "customers.db"
        query = "SELECT name FROM customers WHERE api_key = ? -- {generation // 4}"
        key = "header:x-api-key"
        set_header = "x-user"

        [routes.files]
        path = "/files/**"
        strip_prefix = true
        files = {{ root = "site" }}

        [routes.gather]
        path = "/gather/**"
        handler = "gather"
    """
    tables = [line.strip() for line in text.splitlines()] + [registry]
    tables += [f"[services.{name}]\n{keys}" for name, keys in services.items()]
    for service in routed_services:
        tables.append(f'[filters.sso-{service}]\ntype = "forward_auth"\nservice = "{service}"\n'
                      'path = "/verify"\ncopy_headers = ["x-user"]\ntimeout = "5m"')
        tables += [f'[routes.{route}-{service}-{generation // 3}]\npath = "/{route}/{service}/**"\n'
                   f'service = "{service}"\n{keys.replace("SERVICE", service)}' for route,
                   keys in ROUTES.items()]
    return "\n".join(tables) + "\n"
