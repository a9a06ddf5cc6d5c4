"""Who may read the admin listener's private pages."""

import base64
import shlex
import subprocess

import pytest

from support.admin_listener import API, events_of
from support.binary import BINARY, check_config
from support.configs import HELLO
from support.programs import run_program
from support.protocol.messages import Truncated
from support.waiting import wait_until

PUBLIC = ["/healthz", "/readyz", "/metrics"]
PRIVATE = ["/", "/hystrix.stream", "/actuator/hystrix.stream", *(f"/api/{name}" for name in API)]
PASSWORD = "öpen:se>>>same???"
WITH_PASSWORD = f'password = "{PASSWORD}"\n'
OFFICE, STRANGER = "192.0.2.7", "198.51.100.9"
NEW_NETWORK = ["unshare", "--map-root-user", "--net"]


def basic(password, user="anyone"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def statuses(admin, paths, headers=()):
    return {admin.request("HEAD", path, headers).status for path in paths}


@pytest.fixture
def ask_from(gateway):
    """Puts the gateway in a network namespace, whose only interface also has OFFICE and STRANGER."""
    setup = "ip link set lo up" + "".join(f" && ip address add {each} dev lo" for each in (OFFICE, STRANGER))
    setup = f"PATH=$PATH:/usr/sbin:/sbin && {setup}"
    if subprocess.run([*NEW_NETWORK, "sh", "-c", setup], capture_output=True).returncode != 0:
        pytest.skip("needs ip, and leave to make a network namespace")
    command = shlex.join([*NEW_NETWORK, "sh", "-c", setup + ' && exec "$0" "$@"', str(BINARY)])
    gateway.binary = gateway.folder / "isolated-gatehouse"
    gateway.binary.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    gateway.binary.chmod(0o755)

    def ask(source, path, *options):
        output = run_program(
            "nsenter", "--target", str(gateway.process.pid), "--user", "--net", "--preserve-credentials",
            "curl", "--disable", "--silent", "--noproxy", "*", "--interface", source,
            "--write-out", "%{http_code}", *options, f"http://{source}:9901{path}")
        return int(output[-3:]), output[:-3]

    return ask


@pytest.mark.parametrize("address", ["0.0.0.0", "[::]"])
def test_off_loopback_the_private_pages_need_a_network_or_the_password(gateway, ask_from, address):
    def seen_by(source, paths, *options):
        return {ask_from(source, path, "--head", *options)[0] for path in paths}

    config = HELLO + f'[admin]\naddress = "{address}:9901"\n'
    gateway.start(config)
    assert (seen_by(OFFICE, PUBLIC), seen_by(OFFICE, PRIVATE)) == ({200}, {403})
    assert seen_by("127.0.0.1", PRIVATE) == {200}
    refusal = ask_from(OFFICE, "/api/routes", "--header", "Host: localhost")[1]
    assert OFFICE in refusal and '"allow"' in refusal and '"password"' in refusal
    assert seen_by(OFFICE, ["/"], "--header", "X-Forwarded-For: 127.0.0.1") == {403}

    config += 'allow = ["192.0.2.0/24"]\n'
    gateway.reload(config)
    assert [seen_by(each, ["/"]) for each in (OFFICE, STRANGER, "127.0.0.1")] == [{200}, {403}, {200}]

    gateway.reload(config + WITH_PASSWORD)
    assert [seen_by(each, ["/"]) for each in (OFFICE, STRANGER)] == [{200}, {401}]
    assert seen_by(STRANGER, ["/"], "--anyauth", "--user", f"me:{PASSWORD}") == {200}


def test_a_password_is_asked_of_loopback_too(gateway, admin):
    gateway.start(HELLO + admin.table + WITH_PASSWORD)
    assert (statuses(admin, PUBLIC), statuses(admin, PRIVATE)) == ({200}, {401})
    assert admin.get("/").headers["www-authenticate"].startswith("Basic realm=")
    for user in ("", "a", "ab", "abc"):
        assert statuses(admin, PRIVATE[:1] + PRIVATE[3:], basic(PASSWORD, user)) == {200}
    for wrong in (basic(""), basic(PASSWORD[:-1]), basic(PASSWORD + "x"), basic("", PASSWORD),
                  {"Authorization": "Basic"}, {"Authorization": "Basic !"},
                  {"Authorization": basic(PASSWORD)["Authorization"].replace("Basic", "Bearer")}):
        assert statuses(admin, PRIVATE, wrong) == {401}, wrong


@pytest.mark.parametrize("header", ["Via", "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP"])
def test_a_proxy_does_not_lend_its_address(gateway, admin, header):
    gateway.start(HELLO + admin.table + 'allow = ["127.0.0.0/8"]\n')
    assert statuses(admin, PUBLIC, {header: "127.0.0.1"}) == {200}
    assert statuses(admin, PRIVATE, {header: "127.0.0.1"}) == {403}


def test_a_route_to_the_admin_listener_needs_the_password(gateway, admin):
    config = f'[routes.admin]\npath = "/**"\nurl = "http://{admin.port.address}"\n' + admin.table
    gateway.start(config)
    assert gateway.get("/readyz").status == 200
    refusal = gateway.get("/api/routes", {"Connection": "via, forwarded, x-forwarded-for"})
    assert refusal.status == 403 and '"password"' in refusal.text
    gateway.reload(config + WITH_PASSWORD)
    assert [gateway.get("/api/routes", each).status for each in ({}, basic(PASSWORD))] == [401, 200]


def test_a_reload_judges_open_connections_and_streams_again(gateway, admin):
    gateway.start(HELLO + admin.table + 'password = "old"\nallow = ["127.0.0.2", "127.0.0.3"]\n')
    client = admin.connect()
    assert client.get("/api/routes", basic("old")).status == 200
    by_password = admin.connect().begin("GET", "/hystrix.stream", basic("old"))
    kept, dropped = (gateway.http1(admin.port, source).begin("GET", "/hystrix.stream")
                     for source in ("127.0.0.2", "127.0.0.3"))
    assert all(next(events_of(each)) for each in (by_password, kept, dropped))

    gateway.reload(HELLO + admin.table + 'password = "new"\nallow = ["127.0.0.2"]\n')
    assert [client.get("/api/routes", basic(each)).status for each in ("old", "new")] == [401, 200]
    for stream in (by_password, dropped):
        with pytest.raises((Truncated, ConnectionResetError)):
            wait_until(lambda: not stream.read_some(), "the stream to be cut")
    assert all(kept.read_some() for _ in range(4))


def test_the_password_is_never_printed(gateway, admin, control):
    secret = "correct-horse"
    gateway.start(HELLO + admin.table + f'password = "{secret}"\n[log]\nlevel = "debug"\n')
    shown = [admin.get(f"/api/{name}", basic(secret)).text for name in API]
    other = control.write("other", gateway.config_path.read_text().replace(secret, secret + "2"))
    difference = subprocess.run([BINARY, "diff", gateway.config_path, other], capture_output=True, text=True)
    assert "password" in difference.stdout
    gateway.write_config(f'admin = {{ address = "{admin.port.address}", password = "{secret}", allow = 1 }}')
    shown += [difference.stdout, control.refusal("reload"), gateway.events.text()]
    assert secret not in "".join(shown)


@pytest.mark.parametrize("key, words", [('password = "${UNSET:-}"', "empty"), ("password = true", "password"),
                                        ('allow = ["office"]', "10.0.0.0/8")])
def test_check_finds_mistakes(tmp_path, key, words):
    result = check_config(tmp_path, f'[admin]\naddress = "0.0.0.0:9901"\n{key}\n')
    assert result.returncode == 1 and words in result.stderr
