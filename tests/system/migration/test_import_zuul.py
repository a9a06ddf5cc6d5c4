"""An import of Zuul's settings sends requests where Zuul sent them."""

import pytest

from support.binary import REPOSITORY, check_config
from support.importing import import_files, import_text
from support.servers.backend import answer
from support.servers.mock_eureka import instance


@pytest.mark.parametrize("settings, pattern, request_path, forwarded, prefix", [
    ("", "/users/**", "/users/1", "/1", "/users"),
    ("", "/users/me", "/users/me", "/users/me", None),
    ("", "/notes/*.txt", "/notes/a.txt", "/a.txt", "/notes"),
    ("", "/*/reports/**", "/a/reports/1", "/a/reports/1", None),
    ("zuul.routes.a.stripPrefix: false", "/users/**", "/users/1", "/users/1", None),
    ("zuul.prefix: /api", "/users/**", "/api/users/1", "/1", "/api/users"),
    ("zuul: {prefix: /api, routes.a.stripPrefix: false}", "/users/**", "/api/users/1", "/users/1", "/api"),
    ("zuul: {prefix: /api, stripPrefix: false}", "/users/**", "/api/users/1", "/api/1", "/api/users"),
    ("server.servlet.context-path: /edge", "/users/**", "/edge/users/1", "/1", "/edge/users"),
])
def test_prefixes_are_stripped_as_zuul_did(tmp_path, gateway, backend, settings, pattern, request_path,
                                           forwarded, prefix):
    route = f"zuul.routes.a: {{path: '{pattern}', url: 'http://{backend.address}'}}"
    gateway.start(import_text(tmp_path, f"{route}\n{settings}\n").without_listener())
    gateway.get(request_path)
    assert backend.last_request.target == forwarded
    assert backend.last_request.headers.get("x-forwarded-prefix") == prefix


def test_a_urls_final_slash_is_kept(tmp_path):
    imported = import_text(tmp_path, "zuul.routes.a: { path: /a/**, url: 'http://a/v2/' }")
    assert check_config(tmp_path,
                        imported.text + '[[tests]]\nrequest = "GET /a"\nforwards = "/v2/"').returncode == 0


def test_sensitive_headers_and_automatic_routes(tmp_path, gateway, new_backend, eureka):
    backends = {name: new_backend(name, answer(200, name.encode(), [("set-cookie", "a=1"), ("x-debug", "1")]))
                for name in ("users", "stock", "audit-log", "web")}
    eureka.publish({name: [instance(each.port)] for name, each in backends.items()})
    imported = import_text(tmp_path, f"""
        eureka.client:
          register-with-eureka: false
          service-url.defaultZone: http://{eureka.address}/eureka/
        zuul:
          ignored-services: audit-*
          ignored-headers: X-Debug
          ignored-patterns: /**/admin/**
          routes:
            web: /**
            people: {{ path: /people/**, serviceId: users, sensitiveHeaders: }}
        """)
    assert imported.warnings == ""
    gateway.start(imported.without_listener())

    for path, service, passes in [("/people/1", "users", True), ("/users/1", "users", False),
                                  ("/stock/1", "stock", False), ("/audit-log/1", "web", False)]:
        response = gateway.get(path, [("cookie", "a=1"), ("authorization", "x"), ("x-debug", "1")])
        sent = backends[service].last_request
        assert response.text == service
        assert sent.target == (path if service == "web" else "/1")
        assert ["cookie" in sent.headers, "authorization" in sent.headers,
                "set-cookie" in response.headers] == [passes] * 3
        assert "x-debug" not in sent.headers and "x-debug" not in response.headers
        assert sent.headers["host"] == backends[service].address
    assert gateway.get("/stock/admin/1").status == 404


def test_order_becomes_priority_only_where_it_matters(tmp_path):
    imported = import_text(tmp_path, """
        zuul.routes:
          exact: { path: /a/b/**, url: "http://a" }
          wide: { path: /a/**, url: "http://a" }
          hidden: { path: /a/c/**, url: "http://a" }
          pictures: { path: /b/**/*.png, url: "http://a" }
          deep: { path: /b/c/**, url: "http://a" }
          first: { path: /twice/**, url: "http://first" }
          second: { path: /twice/**, url: "http://second" }
        """)
    assert list(imported.config["routes"]) == ["exact", "wide", "pictures", "deep", "second"]
    assert imported.priorities() == {"pictures": 1}
    assert '"wide" comes first' in imported.verdict("hidden.path")
    assert '"second" has the same path' in imported.verdict("first.url")
    assert [test["route"] for test in imported.config["tests"]] == list(imported.config["routes"])
    assert imported.warnings == ""


def test_unwritten_defaults_are_written_out(tmp_path):
    imported = import_text(tmp_path, """
        zuul.routes: { a: /a/**, b.url: "http://b" }
        a.ribbon.listOfServers: one:81, two, one:81
        """)
    assert imported.config["services"] == {"a": {"servers": ["one:81", "two:80"], "connect_timeout": "1s"}}
    assert "discovery" not in imported.config
    assert list(imported.config["routes"]) == ["a", "b"]
    assert [[imported.route(name).get(key) for key in ("response_timeout", "retry", "breaker", "bulkhead")]
            for name in "ab"] == [["1s", False, {"count_rejections": True}, {"max_concurrent": 100}],
                                  ["10s", False, False, None]]
    assert imported.route("a")["failure_statuses"] == []


def test_ribbon_hystrix_eureka_and_server_settings(tmp_path):
    imported = import_files(tmp_path, REPOSITORY / "tests/system/migration/spring/zuul.yml")
    config, orders = imported.config, imported.route("orders")
    assert orders["response_timeout"] == "8s"
    assert orders["retry"] == {"attempts": 3, "methods": ["GET"], "statuses": [503], "attempt_timeout": "3s"}
    assert orders["breaker"] == imported.route("receipts")["breaker"] == "order-service"
    assert config["breakers"]["order-service"]["min_requests"] == 40
    assert imported.route("menu")["response_timeout"] == "3s"
    assert config["services"]["order-service"] == {"balance": "response_time", "connect_timeout": "500ms"}
    assert config["discovery"]["eureka"] == {
        "urls": [f"http://reader:${{EUREKA_PASSWORD}}@eureka-{n}:8761/eureka/" for n in (1, 2)]}
    assert (config["auto_routes"]["exclude"], config["auto_routes"]["prefix"]) == (["*-internal", "audit"],
                                                                                   "/api")
    assert config["gateway"] == {"name": "edge", "zone": "west"}
    assert config["limits"] == {"max_head": "16KiB"}
    assert config["filters"]["compress"]["min_size"] == "2KiB"
    assert imported.blocked == ["status"]


def test_a_thread_pool_becomes_a_bulkhead_and_a_value_out_of_range_is_left_out(tmp_path):
    imported = import_text(tmp_path, """
        zuul.routes.a: /a/**
        zuul: { ribbon-isolation-strategy: THREAD, thread-pool.use-separate-thread-pools: true }
        hystrix.threadpool.a: { coreSize: 30, maxQueueSize: 50 }
        hystrix.command.default.circuitBreaker: { errorThresholdPercentage: 150, requestVolumeThreshold: ten }
        ribbon.read-timeout: 2500
        """)
    assert imported.route("a")["bulkhead"] == {"max_concurrent": 30, "queue": 5}
    assert imported.route("a")["breaker"] == {"count_rejections": True}
    assert "left out: gatehouse refuses it (must be from 1 to 100)" in imported.verdict("Percentage")
    assert "left out: it is not a whole number" in imported.verdict("VolumeThreshold")
    assert 'no effect, since only the spelling "ReadTimeout"' in imported.verdict("read-timeout")


def test_consul_is_a_registry_too(tmp_path):
    imported = import_text(tmp_path, """
        zuul.routes.a: /a/**
        spring.cloud.consul: { host: agent, discovery.acl-token: hunter2 }
        """)
    assert imported.config["discovery"] == {
        "consul": {"urls": ["http://agent:8500"], "token": "${CONSUL_HTTP_TOKEN}"}}
