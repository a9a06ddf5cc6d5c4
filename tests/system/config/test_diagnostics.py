"""How mistakes in a configuration are reported, and how its strings are read."""

import json
import re

import pytest

from support.binary import check_config
from support.configs import HELLO, responder

ROUTE = '[routes.a]\npath = "/a/{id}"\nurl = "http://127.0.0.1:8081"\n'
SERVICE = '[services.s]\nservers = ["127.0.0.1:8081"]\n'
RESPONDER = '[routes.a]\nrespond = { status = 200 }\n'

# Each mistake is on the last line; the second item must appear in its message.
MISTAKES = {
    "unknown table": ("[limts]", '"limits"'),
    "unknown nested key": (ROUTE + "retry = { atempts = 2 }", '"attempts"'),
    "bare duration": (ROUTE + "response_timeout = 30", '"30s"'),
    "bare size": (ROUTE + "max_body = 10", '"10'),
    "unknown unit": (ROUTE + 'response_timeout = "5 parsecs"', "parsecs"),
    "wrong type": (ROUTE + 'priority = "high"', "priority"),
    "unknown choice": ('[log]\nformat = "jsno"', "json"),
    "negative count": ("[gateway]\nworkers = -1", "workers"),
    "percentage over 100": (ROUTE + "breaker = { error_percent = 150 }", "error_percent"),
    "no attempts": (ROUTE + "retry = { attempts = 0 }", "attempts"),
    "bad network": ('[gateway]\ntrusted_proxies = ["10.0.0.0/33"]', "0 to 32"),
    "listener without a port": ('[listeners.http]\naddress = "127.0.0.1"', "port"),
    "port out of range": ('[services.s]\nservers = ["127.0.0.1:99999"]', "65535"),
    "missing server file": ('[services.s]\nfile = "absent.toml"', "absent.toml"),
    "unknown service": ('[services.orders]\nservers = ["127.0.0.1:8081"]\n'
                        '[routes.a]\npath = "/a"\nservice = "ordres"', '"orders"'),
    "unknown registry": ('[services.s]\ndiscovery = "nowhere"', "nowhere"),
    "unknown fallback": (ROUTE + 'fallback = "spare"', "spare"),
    "unknown breaker": (ROUTE + 'breaker = "shared"', "shared"),
    "unknown listener": (ROUTE + 'listeners = ["inside"]', "inside"),
    "unknown capture": (ROUTE + 'rewrite = "/b/{idd}"', "idd"),
    "unknown condition key": (ROUTE + 'when = { "heder:x" = "1" }', "heder"),
    "bad regular expression": (ROUTE + 'rewrite = { regex = "(", to = "/" }', "("),
    "bad header name": (ROUTE + 'request_headers = { set = { "a b" = "1" } }', "a b"),
    "line break in a header": (ROUTE + r'request_headers = { set = { x-a = "1\r\nx-b: 2" } }', "x-a"),
    "bad failure status": (ROUTE + 'failure_statuses = ["6xx"]', "6xx"),
    "relative path": (RESPONDER + 'path = "orders"', "/"),
    "unclosed capture": (RESPONDER + 'path = "/a/{id"', "{"),
    "unknown scheme": ('[routes.a]\npath = "/a"\nurl = "ftp://127.0.0.1"', "http"),
    "unset variable": ('[gateway]\nname = "${GATEHOUSE_TEST_UNSET}"', "GATEHOUSE_TEST_UNSET"),
    "target among the defaults": ('[defaults.routes]\nservice = "s"', "service"),
}

# These have no single line; the words must all appear in one message.
CONTRADICTIONS = {
    "no target": ('[routes.lost]\npath = "/a"', ["lost"]),
    "two targets": (ROUTE + "respond = { status = 200 }", ["url", "respond"]),
    "no path and not a fallback": (responder("lost"), ["path"]),
    "equal matchers": (responder("one", 'path = "/a/{x}"') + responder("two", 'path = "/a/{y}"'),
                       ["one", "two"]),
    "two server sources": (SERVICE + 'file = "servers.toml"', ["servers", "file"]),
    "fallback cycle": ('[routes.ping]\npath = "/a"\nurl = "http://127.0.0.1:8081"\nfallback = "pong"\n'
                       '[routes.pong]\nurl = "http://127.0.0.1:8082"\nfallback = "ping"', ["ping", "pong"]),
}


def errors_in(folder, config):
    result = check_config(folder, config + "\n", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False)
    return [diagnostic for diagnostic in report["diagnostics"] if diagnostic["severity"] == "error"]


def tls_listener(cert, key):
    return ('[listeners.https]\naddress = "127.0.0.1:8443"\n'
            f'certificates = [{{ cert = "{cert}", key = "{key}" }}]\n')


def test_a_mistake_reads_like_a_compiler_message(tmp_path):
    result = check_config(tmp_path, '[routes.orders]\npath = "/orders/**"\n  servce = "orders"\n')
    lines = result.stderr.splitlines()
    at = lines.index(
        'gatehouse.toml:3:3: error: unknown key "servce" in [routes.orders]; did you mean "service"?')
    assert result.returncode == 1
    assert lines[at + 1].index('servce = "orders"') == lines[at + 2].index("^")


def test_every_mistake_is_reported_in_one_run(tmp_path):
    result = check_config(tmp_path, """
        [gateway]
        nmae = "edge"
        [limits]
        head_timeout = 10
        [routes.a]
        path = "/a"
        respond = { status = 200 }
        priority = "high"
    """)
    assert sorted(re.findall(r"^gatehouse.toml:(\d+):\d+: error: ", result.stderr, re.M)) == ["2", "4", "8"]


def test_json_diagnostics_carry_the_position(tmp_path):
    [error] = errors_in(tmp_path, '[gateway]\nnmae = "edge"')
    assert (error["file"], error["line"], error["column"]) == ("gatehouse.toml", 2, 1)
    assert "nmae" in error["message"]


def test_a_syntax_error_has_a_position(tmp_path):
    assert [error["line"] for error in errors_in(tmp_path, '[gateway]\nname = = "edge"')] == [2]


@pytest.mark.parametrize("config, hint", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_once_on_its_line(tmp_path, config, hint):
    errors = errors_in(tmp_path, config)
    assert [error["line"] for error in errors] == [config.count("\n") + 1], errors
    assert hint in errors[0]["message"]


@pytest.mark.parametrize("config, words", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
def test_a_contradiction_names_its_parts(tmp_path, config, words):
    (tmp_path / "servers.toml").write_text('servers = ["127.0.0.1:8081"]\n')
    messages = [error["message"] for error in errors_in(tmp_path, config)]
    assert any(all(word in message for word in words) for message in messages), messages


def test_a_missing_certificate_is_named(tmp_path, authority):
    [error] = errors_in(tmp_path, tls_listener("absent.pem", authority.localhost.key))
    assert "absent.pem" in error["message"]
    assert "No such file" in error["message"]


def test_a_file_that_holds_no_certificate_is_named(tmp_path, authority):
    (tmp_path / "notes.pem").write_text("not a certificate\n")
    [error] = errors_in(tmp_path, tls_listener("notes.pem", authority.localhost.key))
    assert "notes.pem" in error["message"]


@pytest.mark.parametrize("key_type", ["ecdsa", "rsa"])
def test_a_key_of_another_certificate_is_refused(tmp_path, authority, key_type):
    other = authority.issue("other.test", key_type=key_type)
    [error] = errors_in(tmp_path, tls_listener(authority.localhost.cert, other.key))
    assert "match" in error["message"]


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["text", "json"])
def test_a_secret_in_a_wrong_value_is_not_printed(tmp_path, options):
    config = '[discovery.eureka]\nurls = ["ftp://user:${PASSWORD}@127.0.0.1:8761/eureka/"]\n'
    result = check_config(tmp_path, config, *options, env={"PASSWORD": "opensesame"})
    assert result.returncode == 1
    assert "opensesame" not in result.stdout + result.stderr


def test_variables_and_files_are_replaced_in_strings(gateway):
    (gateway.folder / "word").write_text("filed")
    gateway.start("""
        [routes.words]
        path = "/"
        respond = { status = 200, body = "${WORD} ${GATEHOUSE_TEST_UNSET:-default} ${file:word} $$5" }
    """, env={"WORD": "set"})
    assert gateway.get("/").text == "set default filed $5"


def test_relative_paths_start_at_the_file_that_holds_them(gateway, authority):
    gateway.config_path = gateway.folder / "etc" / "gatehouse.toml"
    gateway.config_path.parent.mkdir()
    authority.localhost.copy_to(gateway.config_path.parent, "api")
    gateway.start(HELLO + f"""
        [listeners.https]
        address = "{gateway.https_port.address}"
        certificates = [{{ cert = "api.pem", key = "api.key" }}]
    """)
    assert gateway.https1().get("/hello").text == "hello"


@pytest.mark.parametrize("config", [
    '[filters.f]\ntype = "jwt"\nsecret = """\nsesame\\q\n"""\n',
    '[routes.a]\npath = "/"\nrespond.body = ""\nwhen."header:x-token" = { regex = "sesame(" }\n'],
    ids=["on a line of its own", "in a regular expression"])
def test_nor_is_a_secret_that_cannot_be_parsed(tmp_path, config):
    result = check_config(tmp_path, config)
    assert result.returncode == 1 and "sesame" not in result.stderr
