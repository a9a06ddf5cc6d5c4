"""`diff` tells effects from text, also for recorded requests."""

import json
import os
import pty
import subprocess

import pytest

from support.binary import BINARY, REPOSITORY, run_gatehouse
from support.configs import HELLO, responder
from support.guards import filter_table, uses

SERVICE = '[services.shop]\nservers = ["127.0.0.1:8081"]\n'
REGISTRY = '[discovery.eureka]\nurls = "http://127.0.0.1:1"\n'


def route(name="a", path='"/a/**"', *keys):
    return "\n".join([f"[routes.{name}]", f"path = {path}", 'service = "shop"', *keys, ""])


def shop(*keys):
    return SERVICE + route("a", '"/a/**"', *keys)


def diff(folder, old, new, *options, env=None):
    (folder / "old.toml").write_text(old)
    (folder / "new.toml").write_text(new)
    return run_gatehouse(folder, "diff", "old.toml", "new.toml", *options, env=env)


def report(folder, old, new, *options):
    result = diff(folder, old, new, "--json", *options)
    assert result.returncode == 0, result.stdout
    return json.loads(result.stdout)


def changes(folder, old, new):
    return {each["setting"]: (each["old"], each["new"]) for each in report(folder, old, new)["changes"]}


SAME = {
    "order": (shop() + HELLO, "# a comment\n" + HELLO + route() + SERVICE),
    "units": (shop('response_timeout = "1m"', 'max_body = "1MiB"'),
              shop('max_body = "1024KiB"', 'response_timeout = "60s"')),
    "defaults": (shop(), '[log]\nlevel = "INFO"\n' + shop(
        "priority = 0", "retry.attempts = 3", "breaker = { min_requests = 20 }", "strip_prefix = false",
        "failure_statuses = [504, 503, 502]", "bulkhead = false", "request_headers = {}")),
    "inherited": (shop('response_timeout = "9s"') + HELLO,
                  '[defaults.routes]\nresponse_timeout = "9s"\n' + shop() + HELLO),
    "sets": (SERVICE + route("a", '["/b", "/a"]', 'methods = ["get", "PUT"]', 'hosts = "A.test"'),
             SERVICE + route("a", '["/a", "/b"]', 'methods = ["PUT", "HEAD", "GET"]', 'hosts = ["a.test"]')),
    "substituted": (shop('upstream_host = "a.test"'), shop('upstream_host = "${NONE:-a.test}"')),
    "declared": (REGISTRY + route(), REGISTRY + route() + "[services.shop]\n"),
    "tests": (shop(), shop() + '[[tests]]\nrequest = "GET /"\nroute = "none"\n'),
}


@pytest.mark.parametrize("old, new", SAME.values(), ids=SAME)
def test_other_text_with_the_same_effect(tmp_path, old, new):
    assert diff(tmp_path, old, new).stdout == "no setting changes in effect\n"


COMPRESS_AND_LIMIT = filter_table("z", "compress") + filter_table("few", "rate_limit", 'rate = "1/s"')


@pytest.mark.parametrize("old, new, expected", [
    (shop(), shop("retry.attempts = 2"), {"routes.a.retry.attempts": ("3", "2")}),
    (shop(), shop("breaker = false"), {"routes.a.breaker": ("{}", "false")}),
    (shop(), shop("bulkhead = {}"), {"routes.a.bulkhead": ("false", "{}")}),
    (shop('request_headers.set.a = "1"'), shop(), {"routes.a.request_headers.set.a": ('"1"', None)}),
    (shop(), shop('when."header:a" = false'), {"routes.a.when.header:a": (None, "false")}),
    (shop(), shop("failure_statuses = []"), {"routes.a.failure_statuses": ("[502, 503, 504]", "[]")}),
    (shop(), shop() + "[limits]\nmax_streams = 9\n", {"limits.max_streams": ("128", "9")}),
    (COMPRESS_AND_LIMIT + shop() + '[defaults.routes]\nfilters = "few"\n',
     COMPRESS_AND_LIMIT + shop('skip_filters = "few"') + '[defaults.routes]\nfilters = "few"\n',
     {"routes.a.filters": ('["few"]', "[]")}),
    (COMPRESS_AND_LIMIT + '[defaults.routes]\nfilters = "few"\n', COMPRESS_AND_LIMIT,
     {"defaults.routes.filters": ('["few"]', None)}),
    (shop('fallback = "b"') + route("b", '"/b"', 'fallback = "hello"') + HELLO,
     shop('fallback = "b"') + route("b", '"/b"') + HELLO + '[defaults.routes]\nfallback = "hello"\n',
     {"routes.b.fallback": ('"hello"', '"hello", unless this is itself a fallback')}),
    (SERVICE + route("a", '["/{id}.*", "/*.{id}"]'), SERVICE + route("a", '["/*.{id}", "/{id}.*"]'),
     {"routes.a.path": ('["/{id}.*", "/*.{id}"]', '["/*.{id}", "/{id}.*"]')}),
    ('[routes.a]\npath = "/"\nurl = "https://a.test"\n',
     '[routes.a]\npath = "/"\nurl = "https://b.test"\n[defaults.services]\ntls.verify = false\n',
     {"routes.a.url": ('"https://a.test"', '"https://b.test"'),
      "defaults.services.tls": ("false", "{ verify = false }")}),
    (REGISTRY + route(), REGISTRY + route() + '[defaults.services]\nbalance = "random"\n',
     {"services.shop.balance": ('"round_robin"', '"random"')}),
    (shop(), shop() + '[services.other]\n' + REGISTRY,
     {"services.other": (None, "{}"), "discovery.eureka": (None, '{ urls = ["http://127.0.0.1:1"] }')}),
], ids=range(14))
def test_a_change_in_effect(tmp_path, old, new, expected):
    assert changes(tmp_path, old, new) == expected


def test_a_secret_or_a_file_that_changes_is_told_but_not_shown(tmp_path):
    for name in ["old", "new"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "page.txt").write_text(name)
        (tmp_path / name / "same.txt").write_text("same")
        (tmp_path / name / "g.toml").write_text(
            filter_table("login", "jwt", f'secret = "{name}-{"sesame" * 6}"')
            + '[routes.a]\npath = "/a"\nrespond.file = "page.txt"\n' + uses("login")
            + '[routes.b]\npath = "/b"\nrespond.file = "same.txt"\n')
    assert run_gatehouse(tmp_path, "diff", "old/g.toml", "new/g.toml").stdout.splitlines() == [
        '~ filters.login.secret: "***" has another value behind it  (new/g.toml:3)',
        '~ routes.a.respond.file: "page.txt" has another value behind it  (new/g.toml:6)']


def test_every_example_is_the_same_as_itself(tmp_path):
    for path in REPOSITORY.glob("config/[cdp]*.toml"):
        assert run_gatehouse(tmp_path, "diff", path, path).stdout == "no setting changes in effect\n", path


def test_requests_that_move_get_an_example(tmp_path):
    rest = route("rest", '"/**"')
    moves = report(tmp_path, shop() + rest + route("b", '"/a/b/*"'),
                   shop('methods = "GET"', "priority = 1") + rest + route("b", '"/a/b/*"'))["moves"]
    assert moves == [{"old": "a", "new": "rest", "example": "POST /a/x"},
                     {"old": "b", "new": "a", "example": "GET /a/b/x"}]


def test_a_real_access_log_is_grouped(tmp_path, gateway):
    gateway.start(HELLO)
    for target in ["/a/1?token=sesame", "/a/2", "/a/2", "/a/3", "/a/4", "/b", "/hello", "/gone"]:
        response = gateway.get(target)
    gateway.access.record_of(response)
    old = shop() + HELLO + responder("gone", 'path = "/gone"')
    new = shop("strip_prefix = true") + HELLO + route("b", '"/b"')
    found = report(tmp_path, old, new, "--requests", gateway.folder / "stdout.log")["requests"]

    assert (found["count"], found["changed"]) == (8, 7)
    assert [(each["count"], each["old"]["target"], each["new"]["target"]) for each in found["groups"]] == [
        (5, "service shop", "service shop"), (1, "404 no_route", "service shop"),
        (1, "respond 200", "404 no_route")]
    assert found["groups"][0]["examples"] == [
        {"request": f"GET localhost/a/{number}", "old_path": f"/a/{number}", "new_path": f"/{number}"}
        for number in [1, 2, 3]]


def combined(request, front="10.0.0.1"):
    return f'{front} - - [05/Jan/2026:09:44:30 +0000] "{request}" 200 5 "-" "curl/8"'


def test_the_combined_format_as_it_is_saved(tmp_path):
    lines = [combined("GET /a/1 HTTP/1.1"), combined("GET /a/2?x=y HTTP/1.1", "b.test:443 10.0.0.1"), "",
             combined("-"), "x" * 300_000, combined("GET /a/3 HTTP/2.0", "192.0.2.1"), '{"broken',
             combined("GET http://b.test/a/4 HTTP/1.0")]
    (tmp_path / "log").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    new = shop() + route("b", '"/a/**"', 'hosts = "b.test"', 'when.client_ip = "10.0.0.0/8"')

    found = report(tmp_path, shop(), new, "--requests", "log")["requests"]
    assert (found["count"], found["changed"], found["other_lines"]) == (4, 2, 3)
    assert report(tmp_path, shop(), new, "--requests", "log", "--host", "b.test")["requests"]["changed"] == 3


def test_groups_are_bounded_and_a_terminal_sees_progress(tmp_path):
    diff(tmp_path, "", REGISTRY + '[auto_routes]\ninclude = "*"\n')
    log = "".join(combined(f"GET /s{number}/x HTTP/1.1") + "\n" for number in range(1200)) + "\n" * 50_000
    terminal, its_end = pty.openpty()
    result = subprocess.run([BINARY, "diff", "old.toml", "new.toml", "--requests", "-"], cwd=tmp_path,
                            input=log, text=True, stdout=subprocess.PIPE, stderr=its_end, timeout=60)
    progress = os.read(terminal, 1000)
    os.close(terminal)
    os.close(its_end)
    assert "1200 of 1200 recorded requests" in result.stdout and "200  in further groups" in result.stdout
    assert b"\r50000 lines" in progress


@pytest.mark.parametrize("new, options, message", [
    ("[rutes]", [], "new.toml:1:2: error"),
    ("", ["--requests", "none.log"], "cannot read none.log"),
    ("", ["--requests", "."], "cannot read ."),
    ("# no log", ["--requests", "new.toml"], "holds no request"),
])
def test_mistakes_are_named(tmp_path, new, options, message):
    result = diff(tmp_path, "", new, *options)
    assert result.returncode == 1 and message in result.stderr


def test_a_new_guard_changes_the_requests_that_it_meets(tmp_path):
    (tmp_path / "log").write_text(combined("GET /a/1 HTTP/1.1") + "\n" + combined("GET /a/open HTTP/1.1"))
    new = shop(uses("office"))
    new += filter_table("office", "ip_access", 'allow = "::1"', 'except_paths = "/a/open"')
    printed = diff(tmp_path, shop(), new, "--requests", "log").stdout
    assert "1 of 2 recorded" in printed and "no filters) -> a (service shop; filters office)" in printed


def test_a_replay_shows_no_path_parameter(tmp_path):
    (tmp_path / "access.log").write_text(json.dumps({"method": "GET", "path": "/a/cart;jsessionid=sesame"}))
    for form in [(), ("--json",)]:
        shown = diff(tmp_path, shop(), shop("strip_prefix = true"), "--requests", "access.log", *form).stdout
        assert "/a/cart;jsessionid=***" in shown and "sesame" not in shown
