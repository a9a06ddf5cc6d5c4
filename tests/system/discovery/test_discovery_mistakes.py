"""Mistakes in the keys that say where servers come from."""

import json

import pytest

from support.binary import check_config

LISTENER = '[listeners.http]\naddress = "127.0.0.1:8080"\n'
EUREKA = '[discovery.eureka]\nurls = ["http://127.0.0.1:1/eureka/"]\n'
CONSUL = '[discovery.consul]\nurls = ["http://127.0.0.1:1"]\n'
AUTO = EUREKA + '[auto_routes]\ninclude = ["*"]\n'
SERVICE = "[services.s]\n"

# Each mistake is on the last line; the second item must appear in its message.
MISTAKES = {
    "weight of zero": (SERVICE + 'servers = [{ address = "127.0.0.1:1", weight = 0 }]', "1000"),
    "weight over 1000": (SERVICE + 'servers = [{ address = "127.0.0.1:1", weight = 1001 }]', "1000"),
    "unknown server key": (SERVICE + 'servers = [{ address = "127.0.0.1:1", zoen = "a" }]', '"zone"'),
    "metadata in a list": (SERVICE + 'servers = [{ address = "127.0.0.1:1", metadata = ["a"] }]', "metadata"),
    "dns without a port": (SERVICE + 'dns = "orders.example.test"', "port"),
    "dns port out of range": (SERVICE + 'dns = "orders.example.test:99999"', "65535"),
    "SRV with a port": (SERVICE + 'dns = "_http._tcp.orders.example.test:80"', "port"),
    "empty dns": (SERVICE + 'dns = ""', "dns"),
    "registry name beside dns": (SERVICE + 'dns = "orders.example.test:80"\nname = "orders"', "registry"),
    "name server by name": ('[gateway]\nnameservers = ["ns.example.test"]', "address"),
    "name server port": ('[gateway]\nnameservers = ["127.0.0.1:99999"]', "nameservers"),
    "no urls": ("[discovery.consul]\nurls = []", "urls"),
    "url without a scheme": ('[discovery.consul]\nurls = ["127.0.0.1:8500"]', "http"),
    "unknown type": ('[discovery.main]\ntype = "consol"', '"consul"'),
    "missing authority": (EUREKA + 'tls = { ca = "absent.pem" }', "absent.pem"),
    "bare grace": (EUREKA + "grace = 120", "grace"),
    "grace of true": (EUREKA + "grace = true", "grace"),
    "no refresh": (EUREKA + 'refresh = "0s"', "refresh"),
    "Consul's key in Eureka": (EUREKA + 'token = "x"', "token"),
    "Eureka's key in Consul": (CONSUL + "register = true", "register"),
    "misspelt datacenter": (CONSUL + 'datacentre = "dc2"', '"datacenter"'),
    "line break in the token": (CONSUL + r'token = "a\r\nx-b: c"', "token"),
    "unknown listener": (LISTENER + EUREKA + 'register = { listener = "htpp" }', '"http"'),
    "unknown register key": (LISTENER + EUREKA + 'register = { hots = "edge" }', '"host"'),
    "empty host": (LISTENER + EUREKA + 'register = { host = "" }', "host"),
    "which listener": (LISTENER + '[listeners.other]\naddress = "127.0.0.1:8081"\n'
                       + EUREKA + "register = true", "listener"),
    "no listener": (EUREKA + "register = true", "listener"),
    "unknown auto key": (AUTO + 'exlude = ["a"]', '"exclude"'),
    "exclude of numbers": (AUTO + "exclude = [1]", "exclude"),
    "relative prefix": (AUTO + 'prefix = "api"', "/"),
    "wildcard in the prefix": (AUTO + 'prefix = "/**"', "prefix"),
}

# These have no single line; the words must all appear in one message.
CONTRADICTIONS = {
    "no type": ('[discovery.main]\nurls = ["http://127.0.0.1:1"]', ["type"]),
    "urls left out": ("[discovery.consul]", ["urls"]),
    "two defaults": (EUREKA + "default = true\n" + CONSUL + "default = true", ["default"]),
    "no default": (EUREKA + CONSUL + '[routes.a]\npath = "/a"\nservice = "orders"', ["orders", "default"]),
    "dns and servers": (SERVICE + 'dns = "a.example.test:80"\nservers = ["127.0.0.1:1"]', ["dns", "servers"]),
    "dns and a registry": (EUREKA + SERVICE + 'dns = "a.example.test:80"\ndiscovery = "eureka"',
                           ["dns", "discovery"]),
    "include left out": (EUREKA + "[auto_routes]", ["include"]),
    "automatic routes without a registry": ('[auto_routes]\ninclude = ["*"]', ["registry"]),
}


def errors_in(folder, config):
    result = check_config(folder, config + "\n", "--json")
    assert result.returncode == 1, result.stdout
    return [each for each in json.loads(result.stdout)["diagnostics"] if each["severity"] == "error"]


@pytest.mark.parametrize("config, hint", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_once_on_its_line(tmp_path, config, hint):
    errors = errors_in(tmp_path, config)
    assert [error["line"] for error in errors] == [config.count("\n") + 1], errors
    assert hint in errors[0]["message"]


@pytest.mark.parametrize("config, words", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
def test_a_contradiction_names_its_parts(tmp_path, config, words):
    messages = [error["message"] for error in errors_in(tmp_path, config)]
    assert any(all(word in message for word in words) for message in messages), messages


def test_a_token_with_a_mistake_is_not_printed(tmp_path):
    result = check_config(tmp_path, CONSUL + 'token = "${TOKEN}"', env={"TOKEN": "open\nsesame"})
    assert result.returncode == 1
    assert "sesame" not in result.stdout + result.stderr


def test_check_contacts_no_source_and_saves_nothing(tmp_path, dns, eureka, consul):
    result = check_config(tmp_path, dns.table() + LISTENER + eureka.table("register = true") + consul.table()
                          + '[auto_routes]\ninclude = ["*"]\n[services.a]\ndns = "a.example.test:80"\n'
                          + '[services.b]\ndns = "_http._tcp.b.example.test"\n')
    assert result.returncode == 0, result.stderr
    assert (dns.questions, eureka.connection_count, consul.connection_count) == ([], 0, 0)
    assert list((tmp_path / "state").iterdir()) == []
