"""Each registry's last list is saved, so that the gateway can start without it."""

import json
import os
import time

import pytest

from support.certificates import server_context
from support.configs import HELLO
from support.discovery import TO_BILLING, servers_in_use, shares, start_serving, wait_for_servers
from support.servers.backend import stay_silent
from support.servers.mock_consul import entry
from support.servers.mock_eureka import instance, secure_instance
from support.waiting import Stopwatch, wait_until

DAY = 24 * 3600
NO_SERVERS = (503, "no_servers")

DAMAGE = {
    "empty": lambda text: "",
    "cut short": lambda text: text[:len(text) // 2],
    "not JSON": lambda text: "\0\xff garbage",
    "other JSON": lambda text: "[1, 2]",
    "no format": lambda text: json.dumps({**json.loads(text), "format": None}),
    "wrong types": lambda text: json.dumps({**dict.fromkeys(json.loads(text), True), "format": 1}),
    "a newer format": lambda text: json.dumps({**json.loads(text), "format": 2}),
}


class Registry:
    """The service "billing" in either kind of registry."""

    def __init__(self, mock, gateway):
        self.mock = mock
        self.config = mock.table() + TO_BILLING + HELLO
        self.file = gateway.state_dir / "registries" / f"{mock.name}.json"

    def with_keys(self, keys):
        return self.mock.table(keys) + TO_BILLING

    def moved_to(self, peer):
        return self.config.replace(self.mock.address, peer.address)

    def confirmed_at(self):
        return json.loads(self.file.read_text())["confirmed_at"]["billing"]

    def make_older(self, seconds):
        content = json.loads(self.file.read_text())
        content["confirmed_at"]["billing"] -= seconds
        self.file.write_text(json.dumps(content))

    def write_as_0_1_0(self, age):
        content = json.loads(self.file.read_text())
        self.file.write_text(json.dumps({key: content[key] for key in ("format", "services")}))
        os.utime(self.file, (time.time() - age,) * 2)

    def publish(self, backend):
        if self.mock.name == "eureka":
            self.mock.publish({"BILLING": [instance(backend.port)]})
        else:
            self.mock.publish("billing", entry(backend.port))


@pytest.fixture(params=["eureka", "consul"])
def registry(request, gateway, backend):
    created = Registry(request.getfixturevalue(request.param), gateway)
    created.publish(backend)
    return created


@pytest.fixture
def saved(gateway, registry):
    """A registry whose list an earlier run has saved."""
    run_once(gateway, registry.config)
    return registry


def run_once(gateway, config, target="/"):
    start_serving(gateway, config, target)
    gateway.stop()


def test_the_list_is_saved_while_running_with_a_format_version(gateway, registry):
    start_serving(gateway, registry.config)
    wait_until(registry.file.exists, "the list to be saved")
    assert json.loads(registry.file.read_text())["format"] == 1
    assert not gateway.events.matching("WARN", "saved")


def test_the_first_request_is_served_with_the_registry_down(gateway, saved, new_backend):
    os.utime(saved.file, (0, 0))
    saved.mock.stop()
    gateway.start(saved.config)
    assert gateway.get("/").text == "backend"
    gateway.events.wait_for("using the saved list")

    saved.publish(new_backend("new"))
    saved.mock.start()
    wait_for_servers(gateway, "new")


def test_a_silent_registry_gets_two_seconds(gateway, saved):
    saved.mock.behaviour = stay_silent
    stopwatch = Stopwatch()
    gateway.start(saved.config)
    assert gateway.get("/").text == "backend"
    assert stopwatch.seconds > 1.9


def test_a_registry_that_answers_goes_before_the_saved_list(gateway, saved, new_backend):
    saved.publish(new_backend("new"))
    gateway.start(saved.config)
    assert servers_in_use(gateway) == {"new"}
    assert not gateway.events.matching("using the saved list")


def test_a_change_just_before_the_exit_is_saved(gateway, registry, new_backend):
    start_serving(gateway, registry.config)
    registry.publish(new_backend("new"))
    wait_for_servers(gateway, "new")
    gateway.stop()
    registry.mock.stop()
    gateway.start(registry.config)
    assert servers_in_use(gateway) == {"new"}


def test_a_run_without_the_registry_does_not_spoil_the_saved_list(gateway, saved):
    saved.mock.stop()
    run_once(gateway, saved.config)
    gateway.start(saved.config)
    assert servers_in_use(gateway) == {"backend"}


def test_the_file_is_replaced_and_never_written_in_place(gateway, saved, new_backend):
    before = saved.file.read_bytes()
    with saved.file.open("rb") as old:
        saved.publish(new_backend("new"))
        run_once(gateway, saved.config)
        assert old.read() == before != saved.file.read_bytes()
    assert list(saved.file.parent.iterdir()) == [saved.file]


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_list_that_cannot_be_read_is_set_aside(gateway, saved, damage):
    damaged = damage(saved.file.read_text())
    saved.file.write_text(damaged)
    saved.mock.stop()
    gateway.start(saved.config)
    assert saved.file.name in gateway.events.wait_for("WARN", "is set aside").message
    assert saved.file.with_suffix(".json.damaged").read_text() == damaged
    assert gateway.get("/").failure == (503, "no_servers")
    assert gateway.get("/hello").status == 200

    saved.mock.start()
    gateway.wait_until_serving("/", "backend")
    wait_until(saved.file.exists, "a new list to be saved")


def test_a_list_that_cannot_be_saved_still_serves(gateway, registry, new_backend):
    gateway.state_dir.mkdir()
    registry.file.parent.write_text("a file in the folder's place")
    start_serving(gateway, registry.config)
    gateway.events.wait_for("WARN", "registries")
    registry.publish(new_backend("new"))
    wait_for_servers(gateway, "new")


def test_each_registry_has_a_file_in_the_configured_folder(gateway, eureka, other_eureka, new_backend):
    eureka.publish({"BILLING": [instance(new_backend("main").port)]})
    other_eureka.publish({"BILLING": [instance(new_backend("old").port)]})
    config = ('[gateway]\nstate_dir = "elsewhere"\n' + eureka.table("default = true")
              + other_eureka.table(name="old") + TO_BILLING + '[routes.old]\npath = "/old"\nservice = "old"\n'
              + '[services.old]\ndiscovery = "old"\nname = "billing"\n')
    run_once(gateway, config, "/old")
    assert sorted(os.listdir(gateway.folder / "elsewhere" / "registries")) == ["eureka.json", "old.json"]

    eureka.stop()
    other_eureka.stop()
    gateway.start(config)
    assert [gateway.get(target).text for target in ("/", "/old")] == ["main", "old"]


def test_everything_about_an_instance_is_saved(gateway, eureka, new_backend, new_stream_backend, authority):
    secure = new_stream_backend("http1", server_context(authority.localhost, ["http/1.1"]),
                                handler=lambda call: call.respond(200, b"secure"))
    wanted = {"zone": "a", "lane": "blue"}
    members = [secure_instance(secure.port, metadata={**wanted, "weight": "3"}),
               instance(new_backend("plain").port, metadata=wanted),
               instance(new_backend("down").port, metadata=wanted, status="DOWN"),
               instance(new_backend("remote").port, metadata={**wanted, "zone": "b"}),
               instance(new_backend("green").port, metadata={**wanted, "lane": "green"})]
    eureka.publish({"PAYMENTS": [{**each, "vipAddress": "billing"} for each in members]})
    config = ('[gateway]\nzone = "a"\n' + eureka.table() + TO_BILLING
              + '[services.billing]\nsubset.metadata.lane = "blue"\n')
    run_once(gateway, config)
    eureka.stop()
    gateway.start(config, env={"SSL_CERT_FILE": str(authority.root)})
    assert shares(gateway, 40) == pytest.approx({"secure": 30, "plain": 10}, abs=3)


def test_automatic_routes_come_from_the_saved_list(gateway, registry):
    config = registry.mock.table() + '[auto_routes]\ninclude = ["*"]\n'
    run_once(gateway, config, "/billing")
    registry.mock.stop()
    gateway.start(config)
    assert gateway.get("/billing").text == "backend"


def test_a_saved_list_gets_grace_when_eureka_comes_back_empty(gateway, eureka, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    run_once(gateway, eureka.table() + TO_BILLING)
    eureka.stop()
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.publish_quietly({})
    eureka.start()
    gateway.events.wait_for("vanished")
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"backend"}


@pytest.mark.parametrize("keys, age, words", [
    ("", 400 * DAY, "400 days old"), ("", 25 * 3600, "25 hours old"),
    ('saved_list_max_age = "1h"', 3 * 3600, "3 hours old")])
def test_a_list_that_is_too_old_is_ignored(gateway, saved, keys, age, words):
    saved.make_older(age)
    saved.mock.stop()
    gateway.start(saved.with_keys(keys))
    assert gateway.get("/").failure == NO_SERVERS
    gateway.events.wait_for("WARN", "ignoring the saved list", words)


@pytest.mark.parametrize("keys, age", [("", 23 * 3600), ("saved_list_max_age = false", 400 * DAY)])
def test_a_list_within_its_age_is_used_and_gets_no_younger(gateway, saved, keys, age):
    saved.make_older(age)
    before = saved.confirmed_at()
    saved.mock.stop()
    run_once(gateway, saved.with_keys(keys))
    assert saved.confirmed_at() == before


def test_another_registrys_list_is_ignored(gateway, saved, refusing):
    gateway.start(saved.moved_to(refusing))
    assert gateway.get("/").failure == NO_SERVERS
    gateway.events.wait_for("WARN", "s old and from another registry", saved.mock.address)


def test_another_datacenters_list_is_ignored(gateway, consul, backend):
    consul.publish("billing", entry(backend.port))
    run_once(gateway, consul.table() + TO_BILLING)
    consul.stop()
    gateway.start(consul.table('datacenter = "west"') + TO_BILLING)
    assert gateway.get("/").failure == NO_SERVERS


def test_a_registrys_password_is_not_saved_and_may_change(gateway, registry):
    run_once(gateway, registry.config.replace("http://", "http://me:sesame@"))
    assert "sesame" not in registry.file.read_text()
    registry.mock.stop()
    run_once(gateway, registry.config)


def test_a_list_that_does_not_change_is_still_confirmed(gateway, eureka, backend):
    registry = Registry(eureka, gateway)
    registry.publish(backend)
    start_serving(gateway, registry.with_keys('saved_list_max_age = "2s"'))
    wait_until(registry.file.exists, "the list to be saved")
    first = registry.confirmed_at()
    wait_until(lambda: registry.confirmed_at() > first, "a confirmation to be saved")


def test_an_answer_about_one_service_does_not_confirm_another(gateway, consul, backend):
    def list_only_names(peer, request):
        if "catalog" in request.target and "index" not in request.target:
            peer.respond(200, b'{"billing":[]}', {"X-Consul-Index": "5"})

    registry = Registry(consul, gateway)
    registry.publish(backend)
    config = consul.table() + '[auto_routes]\ninclude = ["*"]\n'
    run_once(gateway, config, "/billing")
    registry.make_older(3600)
    before = registry.confirmed_at()
    consul.behaviour = list_only_names
    run_once(gateway, config, "/billing")
    assert registry.confirmed_at() == before


def test_a_list_of_0_1_0_is_as_old_as_its_file_and_becomes_its_registrys(gateway, saved, refusing):
    saved.mock.stop()
    saved.write_as_0_1_0(age=400 * DAY)
    gateway.start(saved.config)
    assert gateway.get("/").failure == NO_SERVERS
    gateway.events.wait_for("WARN", "400 days old")
    gateway.stop()

    saved.write_as_0_1_0(age=3600)
    written = int(saved.file.stat().st_mtime)
    run_once(gateway, saved.config)
    assert saved.confirmed_at() == written
    gateway.start(saved.moved_to(refusing))
    assert gateway.get("/").failure == NO_SERVERS


def test_an_upgrade_hands_a_list_over_with_its_age_and_only_to_its_registry(gateway, installation, saved,
                                                                            refusing):
    saved.make_older(3 * 3600)
    saved.mock.stop()
    start_serving(gateway, saved.config)
    installation.upgrade(saved.with_keys('saved_list_max_age = "1h"'))
    assert gateway.wait_for_exit() == 0
    assert gateway.get("/").text == "backend"
    installation.upgrade(saved.moved_to(refusing))
    wait_until(lambda: gateway.get("/").failure == NO_SERVERS, "the list to be dropped")
    gateway.events.wait_for("WARN", "3 hours old and from another registry")
