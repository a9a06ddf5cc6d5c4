"""SIGKILL at any moment leaves state_dir readable, and the next start clean."""

import contextlib
import itertools
import json
import random
import shutil

import pytest

from support.certificates import client_context
from support.clients.http1_client import Http1Client
from support.clients.load import repeating
from support.control import app
from support.discovery import TO_BILLING
from support.listeners import listener
from support.puppet import puppet, write_edition
from support.servers.mock_eureka import instance
from support.waiting import Stopwatch, let_time_pass

ROUNDS = 10


@pytest.fixture
def config(gateway, eureka, admin, backend):
    eureka.publish({"BILLING": [instance(backend.port)]})
    return (eureka.table(refresh="10ms") + TO_BILLING + admin.table + listener("http", gateway.http_port)
            + listener("trial", gateway.https_port, keys='self_signed = ["localhost"]'))


def kill_within(gateway, seconds):
    delay = random.uniform(0, seconds)
    print(f"killed after {delay:.4f} s")
    let_time_pass(delay)
    gateway.process.kill()
    gateway.process.wait()


def assert_clean_start(gateway, config):
    for path in gateway.state_dir.glob("registries/*.json"):
        json.loads(path.read_text())
    gateway.start(config)
    gateway.wait_until_serving("/", "backend")
    context = client_context(gateway.state_dir / "self-signed" / "trial.crt")
    with contextlib.closing(Http1Client(gateway.open_tls(context), "localhost")) as client:
        assert client.get("/").text == "backend"
    assert not list(gateway.state_dir.rglob("*.damaged")) and not gateway.events.matching("ERROR")


def test_a_kill_during_the_first_start(gateway, config):
    stopwatch = Stopwatch()
    gateway.start(config)
    seconds_to_start = stopwatch.seconds
    for _ in range(ROUNDS):
        gateway.stop()
        shutil.rmtree(gateway.state_dir)
        gateway.launch(config)
        kill_within(gateway, seconds_to_start)
        assert_clean_start(gateway, config)


def test_a_kill_among_deployments_reloads_and_changing_lists(gateway, control, config, eureka, backend):
    file, numbers = gateway.folder / "libshop.so", itertools.count(1)
    possible = set()

    def deploy():
        """A version that was confirmed must last. One that the kill met may."""
        number = next(numbers)
        write_edition(file, number % 10)
        text = app("shop", target='handler = "puppet"') + puppet(
            file=file, request=f"say {number}; edition; respond 200 @")
        if control.run("deploy", control.write("shop", text)).returncode == 0:
            possible.clear()
        possible.add(f"{number}|{number % 10}")

    def change_list():
        others = [instance(backend.port, instanceId=str(random.random())) for _ in range(3)]
        eureka.publish_quietly({"BILLING": [instance(backend.port)] + others})

    gateway.start(config)
    for _ in range(ROUNDS):
        with repeating(deploy, change_list, lambda: control.run("reload"), pause=0.005):
            kill_within(gateway, 0.05)
        assert_clean_start(gateway, config)
        assert control.states() == {"shop": "serving"} and gateway.get("/shop").text in possible
