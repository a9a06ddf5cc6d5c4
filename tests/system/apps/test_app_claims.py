"""Which requests are an app's, and what it has to itself."""

import pytest

from support.clients.held_requests import RequestHolder
from support.configs import HELLO, responder, server_list
from support.control import app
from support.puppet import FILTERED, POOL_FULL, TWO_WORKERS, ask, on_each_worker, plugin, puppet, script
from support.servers.mock_eureka import instance
from support.waiting import wait_until

APP_FULL = (503, "app_full")
HANDLER = 'handler = "puppet"'


def claiming(name, *keys):
    """Answers everything within its claim with its name."""
    prefix = next((key.split('"')[1] for key in keys if key.startswith("prefix")), "").rstrip("/")
    return "\n".join(["[app]", *keys, responder(name, f'path = "{prefix}/**"')])


def answer_to(gateway, host, target):
    response = gateway.get(target, {"Host": host})
    return response.cause or response.text


def test_an_app_gets_only_its_hosts_under_its_prefix(gateway, control, protocol):
    gateway.start("")
    assert gateway.get("/shop").failure == (404, "no_route")
    control.deploy("shop", claiming("shop", 'hosts = ["shop.test", "*.shop.test"]', 'prefix = "/shop"'))
    for host, target in (("shop.test", "/shop"), ("SHOP.test:80", "/shop/a"), ("eu.shop.test", "/%73hop/a")):
        assert answer_to(gateway, host, target) == "shop"
    for host, target in (("other.test", "/shop"), ("shop.test", "/shopping"), ("shop.test", "/")):
        assert answer_to(gateway, host, target) == "no_route"
    assert gateway.connect(protocol).get("/shop", {"Host": "shop.test"}).text == "shop"


@pytest.mark.parametrize("first, second", [
    (['prefix = "/"'], ['prefix = "/"']),
    (['prefix = "/"'], ['prefix = "/b"']),
    (['prefix = "/a"'], ['prefix = "/a/b"']),
    (['prefix = "/a/b"'], ['prefix = "/a/"']),
    (['hosts = ["a.test"]'], ['prefix = "/"']),
    (['hosts = ["a.test", "b.test"]'], ['hosts = ["B.test"]', 'prefix = "/b"']),
    (['hosts = ["*.test"]'], ['hosts = ["a.test"]']),
    (['hosts = ["*.a.test"]'], ['hosts = ["*.test"]']),
], ids=str)
def test_a_claim_that_overlaps_another_is_refused(gateway, control, first, second):
    gateway.start("")
    control.deploy("winner", claiming("winner", *first))
    assert "winner" in control.refusal_of("late", claiming("late", *second))
    assert control.states() == {"winner": "serving"}
    control.must("undeploy", "winner")
    control.deploy("late", claiming("late", *second))


def test_claims_that_differ_in_host_or_prefix_stand_side_by_side(gateway, control):
    gateway.start("")
    claims = {"one": ("a.test", "/a"), "two": ("a.test", "/ab"), "three": ("b.test", "/a")}
    for name, (host, prefix) in claims.items():
        control.deploy(name, claiming(name, f'hosts = ["{host}"]', f'prefix = "{prefix}"'))
    assert [answer_to(gateway, *claim) for claim in claims.values()] == list(claims)


def test_a_claim_ranks_as_a_route_and_priorities_count_only_inside(gateway, control):
    gateway.start(responder("rest", 'path = "/**"') + responder("exact", 'path = "/shop/exact"')
                  + responder("urgent", 'path = "/*/urgent"', "priority = 1")
                  + responder("host", 'path = "/**"', 'hosts = ["main.test"]'))
    control.deploy("shop", '[app]\nprefix = "/shop"\n' + responder("low", 'path = "/shop/a/b"')
                   + responder("high", 'path = "/shop/*/b"', "priority = 99")
                   + responder("greedy", 'path = ["/shop/exact", "/shop/urgent"]', "priority = 99")
                   + responder("posts", 'path = "/shop/posts"', 'methods = ["POST"]'))
    expected = {"/shop/a/b": "high", "/shop/exact": "exact", "/shop/urgent": "urgent", "/other": "rest",
                "/shop/unknown": "no_route", "/shop/posts": "method_not_allowed"}
    assert {target: answer_to(gateway, "any.test", target) for target in expected} == expected
    assert answer_to(gateway, "main.test", "/shop/a/b") == "host"


def test_a_route_cannot_reach_beyond_its_apps_claim(gateway, control):
    gateway.start(HELLO)
    greedy = app("shop") + responder("greedy", 'path = "/**"', "priority = 9")
    control.run("deploy", control.write("shop", greedy))
    assert (gateway.get("/hello").text, gateway.get("/other").cause) == ("hello", "no_route")


def test_an_escaped_slash_is_no_way_into_a_claim(gateway, control, backend):
    gateway.start(f'[routes.all]\npath = "/**"\nurl = "{backend.url}"\n')
    control.deploy("shop", app("shop"))
    assert gateway.get("/shop%2Fsecret").failure == (400, "bad_request")


def test_a_quota_counts_over_workers_and_spares_other_apps(gateway, control, backend, protocol):
    holder = RequestHolder(backend)
    gateway.start(HELLO + TWO_WORKERS)
    shop = app("shop", "max_concurrent = 2", target=f'url = "{backend.url}"')
    control.deploy("shop", shop)
    control.deploy("blog", app("blog", "max_concurrent = false"))
    finishing, leaving = [holder.take(client.begin("GET", "/shop/held"))
                          for client in on_each_worker(gateway, protocol)]
    response = gateway.get("/shop")
    assert (response.failure, gateway.access.record_of(response)["cause"]) == (APP_FULL, "app_full")
    assert (gateway.get("/blog").text, gateway.get("/hello").text) == ("blog", "hello")

    control.deploy("shop", shop + 'response_timeout = "1m"\n')
    assert (gateway.get("/shop").failure, control.apps()["shop"]["active"]) == (APP_FULL, 2)
    finishing.finish()
    leaving.exchange.cancel()
    wait_until(lambda: control.apps()["shop"]["active"] == 0, "the places to be free")
    assert gateway.get("/shop").text == "backend"


def test_the_default_quota_is_1000(gateway, control):
    gateway.start("[limits]\nmax_streams = 200\n")
    control.deploy("shop", app("shop", target=HANDLER) + puppet(request="sleep 60000"))
    for client in [gateway.h2c() for _ in range(5)]:
        for _ in range(200):
            client.begin("GET", "/shop")
        client.ping()
    assert (gateway.get("/shop").failure, control.apps()["shop"]["active"]) == (APP_FULL, 1000)


def test_names_are_each_apps_own_and_are_logged_with_its_name(gateway, control, new_backend):
    def parts(name):
        return (f"[services.app]\nservers = {server_list(new_backend(name))}\n"
                + puppet(response=f"say {name}; fetch app /; set_header x-own @"))

    target = 'service = "app"\n' + FILTERED
    gateway.start(f'[routes.all]\npath = "/main/**"\n{target}' + parts("main"))
    for name in ("shop", "blog"):
        control.deploy(name, app(name, target=target) + parts(name))
    for name, start in (("main", ""), ("shop", "shop/"), ("blog", "blog/")):
        response = gateway.get(f"/{name}")
        assert (response.text, response.headers["x-own"]) == (name, f"{name}|200 {name}")
        record = gateway.access.record_of(response)
        assert (record["route"], record["service"]) == (f"{start}all", f"{start}app")
        control.wait_until_all_ended(1, f"{start}puppet")


def test_an_app_sees_no_names_of_other_apps_and_only_the_main_files_filters(gateway, control, backend):
    theirs = (puppet(name="theirs") + responder("theirs", 'path = "/blog/theirs"')
              + "[breakers.theirs]\n[thread_pools.theirs]\n[bulkheads.theirs]\nmax_concurrent = 1\n"
              f"[services.theirs]\nservers = {server_list(backend)}\n")
    gateway.start(theirs)
    control.deploy("blog", app("blog") + theirs)
    url = f'url = "{backend.url}"\n'
    for name in ("theirs", "blog/theirs"):
        for target in (f'service = "{name}"', f'handler = "{name}"', url + 'filters = ["blog/theirs"]',
                       *(url + f'{key} = "{name}"' for key in ("breaker", "bulkhead", "fallback")),
                       url + puppet(create="pool pool", pool=name)):
            assert "theirs" in control.refusal_of("shop", app("shop", target=target)), target
    control.deploy("shop", app("shop", target=url + FILTERED) + puppet())
    for step in ("set_service theirs", "set_service blog/theirs", "offload theirs say", "fetch theirs /"):
        assert ask(gateway, f"try {step}", "/shop").startswith(("error 2", "0 ")), step
    assert backend.requests == []


def test_breakers_and_pools_of_one_name_are_separate(gateway, control, latch, refusing):
    gateway.start("")
    for name in ("shop", "blog"):
        control.deploy(name, app(name, target=f'url = "http://{refusing.address}"\nbreaker = "b"\n{FILTERED}')
                       + puppet() + '[breakers.b]\nmin_requests = 2\nopen_for = "5m"\n'
                       + "[thread_pools.default]\nthreads = 1\nqueue = 0\n")
    gateway.http1().begin("GET", "/shop", script("offload - block latch"))
    latch.wait_for()
    assert gateway.get("/shop", script("offload - say")).failure == POOL_FULL
    assert ask(gateway, "offload - say room", "/blog") == "room"
    wait_until(lambda: gateway.get("/shop").cause == "breaker_open", "the breaker to open")
    assert gateway.get("/blog").cause == "connect_refused"


def test_an_app_shares_the_gateways_registry(gateway, control, eureka, backend):
    eureka.publish({"ORDERS": [instance(backend.port)]})
    gateway.start(eureka.table())
    control.deploy("shop", app("shop", target='service = "orders"'))
    assert gateway.get("/shop").text == "backend"


def test_the_main_files_default_filters_come_first_and_cannot_be_skipped(gateway, control, backend):
    def marker(name, mark):
        return puppet(name=name, request=f"add_header x-seen {mark}")

    main = marker("guard", "main") + '[defaults.routes]\nfilters = ["guard"]\n'
    gateway.start(main)
    shop = (marker("guard", "own") + marker("last", "last") + '[defaults.routes]\nfilters = ["guard"]\n'
            + app("shop", target=f'url = "{backend.url}"\nfilters = ["last"]'))
    for text, seen in ((shop, ["own", "last"]), (shop + 'skip_filters = ["guard"]\n', ["last"])):
        control.deploy("shop", text)
        gateway.get("/shop")
        assert backend.last_request.headers.all("x-seen") == ["main", *seen]
    assert "guard" in control.refusal_of("blog", app("blog") + 'skip_filters = ["guard"]\n')

    gateway.reload(puppet(request="forbidden") + f"[defaults.routes]\n{FILTERED}")
    assert gateway.get("/shop").failure == (403, "forbidden")


def test_an_apps_defaults_stay_inside_it(gateway, control):
    gateway.start(HELLO)
    control.deploy("shop", app("shop") + '[defaults.routes]\nresponse_headers.set.x-shop = "1"\n')
    assert "x-shop" in gateway.get("/shop").headers and "x-shop" not in gateway.get("/hello").headers


def test_apps_that_load_one_file_have_separate_globals(gateway, control):
    gateway.start(puppet() + f'[routes.main]\npath = "/main"\n{HANDLER}\n')
    for name in ("shop", "blog"):
        control.deploy(name, app(name, target=HANDLER) + puppet())
    targets = ["/shop", "/shop", "/blog", "/main", "/shop"]
    assert [ask(gateway, "count_globally", target) for target in targets] == ["1", "2", "1", "1", "3"]


def test_so_do_those_of_a_plugin_with_unique_symbols_though_its_libraries_are_shared(gateway, control):
    gateway.start("")
    for name in ("shop", "blog"):
        control.deploy(name, app(name, target='handler = "statics"') + plugin("statics", "statics"))
    assert [gateway.get(target).text for target in ("/shop", "/shop", "/blog")] == [
        f"inline={own} template={own} plain={own} linked={both}" for own, both in ((1, 1), (2, 2), (1, 3))]
