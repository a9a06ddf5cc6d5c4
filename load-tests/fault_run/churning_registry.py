"""A mock Eureka in which one instance in a hundred is replaced before each poll."""

import gzip
import json
import time
from collections.abc import Iterable

from support.protocol.messages import Request
from support.servers.backend import Backend
from support.servers.mock_eureka import DELTA, FULL
from support.servers.scripted_backend import Peer

INSTANCES_PER_SERVICE = 10
TURNS = 100  # an instance's slot is refilled once in so many polls
POLLS_PER_CYCLE = 20  # gatehouse fetches the whole registry once in so many
POLLS_IN_A_DELTA = 36  # Eureka repeats a change for three minutes, and polls are 5 s apart


def service_name(number: int) -> str:
    return f"service-{number}"


def host_of(slot: int, generation: int) -> str:
    return f"127.{1 + generation}.{slot // 250}.{1 + slot % 250}"


def replaced_at(poll: int) -> int:
    """The lowest slot that is refilled before this poll; the first poll is 0."""
    return (POLLS_IN_A_DELTA + poll) % TURNS


class ChurningRegistry(Backend):
    """It has been changing for three minutes before the first poll, so deltas have their full size."""

    def __init__(self, instances: int, instance_port: int) -> None:
        self._instances = instances
        self._instance_port = instance_port
        self.polled_at: list[float] = []
        # Made beforehand, so that the mock takes no core from the gateway while that is measured.
        self._answers: dict[tuple[str, int], bytes] = {}
        for poll in range(POLLS_PER_CYCLE + 3):
            self._answer(DELTA if poll % POLLS_PER_CYCLE else FULL, poll)
        super().__init__("registry", self._reply)

    def _reply(self, peer: Peer, request: Request) -> None:
        body = self._answer(request.target, len(self.polled_at))
        self.polled_at.append(time.time())
        peer.respond(200, body, {"Content-Type": "application/json", "Content-Encoding": "gzip"})

    def _answer(self, target: str, poll: int) -> bytes:
        if (target, poll) not in self._answers:
            entries = self._changes(poll) if target == DELTA else self._everything(poll)
            self._answers[target, poll] = gzip.compress(json.dumps(self._document(entries)).encode(), 1)
        return self._answers[target, poll]

    def _everything(self, poll: int) -> Iterable[tuple[int, int, str]]:
        return ((slot, _generation(slot, poll), "ADDED") for slot in range(self._instances))

    def _changes(self, poll: int) -> Iterable[tuple[int, int, str]]:
        for earlier in range(poll - POLLS_IN_A_DELTA + 1, poll + 1):
            for slot in range(replaced_at(earlier), self._instances, TURNS):
                yield slot, _generation(slot, earlier) - 1, "DELETED"
                yield slot, _generation(slot, earlier), "ADDED"

    def _document(self, entries: Iterable[tuple[int, int, str]]) -> object:
        members: dict[str, list[object]] = {}
        for slot, generation, action in entries:
            name = service_name(slot // INSTANCES_PER_SERVICE)
            one = _instance(name, host_of(slot, generation), self._instance_port, action)
            members.setdefault(name, []).append(one)
        return {"applications": {
            "versions__delta": "1",
            "apps__hashcode": f"UP_{self._instances}_" if self._instances else "",
            "application": [{"name": name.upper(), "instance": members[name]} for name in members],
        }}


def _generation(slot: int, poll: int) -> int:
    return (POLLS_IN_A_DELTA + poll - slot % TURNS) // TURNS + 1


def _instance(service: str, host: str, port: int, action: str) -> object:
    """With all the fields that Eureka gives for a Spring service, since parsing them is much of the cost."""
    url, moment = f"http://{host}:{port}/", 1_700_000_000_000
    return {
        "instanceId": f"{host}:{service}:{port}",
        "hostName": host,
        "app": service.upper(),
        "ipAddr": host,
        "status": "UP",
        "overriddenStatus": "UNKNOWN",
        "port": {"$": port, "@enabled": "true"},
        "securePort": {"$": 443, "@enabled": "false"},
        "countryId": 1,
        "dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
                           "name": "MyOwn"},
        "leaseInfo": {"renewalIntervalInSecs": 30, "durationInSecs": 90, "registrationTimestamp": moment,
                      "lastRenewalTimestamp": moment, "evictionTimestamp": 0, "serviceUpTimestamp": moment},
        "metadata": {"management.port": str(port)},
        "homePageUrl": url,
        "statusPageUrl": f"{url}actuator/info",
        "healthCheckUrl": f"{url}actuator/health",
        "vipAddress": service,
        "secureVipAddress": service,
        "isCoordinatingDiscoveryServer": "false",
        "lastUpdatedTimestamp": str(moment),
        "lastDirtyTimestamp": str(moment),
        "actionType": action,
    }
