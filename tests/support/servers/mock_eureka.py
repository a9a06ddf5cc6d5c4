"""A stand-in for Eureka, for the faults that a real server will not produce on demand."""

import gzip
import json
import queue
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from support.ports import Port
from support.protocol.messages import Request
from support.servers.backend import Backend
from support.servers.scripted_backend import Peer
from support.waiting import wait_until

Instance = dict[str, Any]
Applications = Mapping[str, Sequence[Instance]]
Identity = tuple[str, str]  # the application's name and the instance's ID

FULL, DELTA = "/eureka/apps", "/eureka/apps/delta"


def instance(port: Port, /, **overrides: object) -> Instance:
    return {
        "instanceId": port.address,
        "hostName": port.host,
        "ipAddr": port.host,
        "status": "UP",
        "overriddenStatus": "UNKNOWN",
        "port": {"$": port.number, "@enabled": "true"},
        "securePort": {"$": 443, "@enabled": "false"},
        "dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
                           "name": "MyOwn"},
        "metadata": {"@class": "java.util.Collections$EmptyMap"},
        "lastUpdatedTimestamp": "1700000000000",
        "actionType": "ADDED",
        **overrides,
    }


def secure_instance(port: Port, **overrides: object) -> Instance:
    """Its plain port is enabled too, but nothing listens there."""
    ports = {"port": {"$": 1, "@enabled": "true"}, "securePort": {"$": port.number, "@enabled": "true"}}
    return {**instance(port), **ports, **overrides}


def eureka_table(*urls: str, keys: str = "", name: str = "eureka", refresh: str = "100ms") -> str:
    return (f'[discovery.{name}]\ntype = "eureka"\nurls = {json.dumps(urls)}\n'
            f'refresh = "{refresh}"\n{keys}\n')


class MockEureka(Backend):
    """Serves `document` and `delta`, and takes registrations, until it is given another behaviour."""

    def __init__(self) -> None:
        self.delta_status = 200
        self.compresses = True
        self.leases: dict[Identity, Instance] = {}
        self._listed: dict[Identity, Instance] = {}
        self._changes: dict[Identity, Instance] = {}
        self._before_delta: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.publish({})
        super().__init__("eureka", self.serve)
        self.service_url = f"{self.url}/eureka/"

    def table(self, keys: str = "", name: str = "eureka", refresh: str = "100ms") -> str:
        return eureka_table(self.service_url, keys=keys, name=name, refresh=refresh)

    def publish(self, applications: Applications) -> None:
        """Replaces the registry. Deltas report the differences from then on."""
        listed = _by_identity(applications)
        for key, one in listed.items():
            if one != self._listed.get(key):
                self._changes[key] = {**one, "actionType": "MODIFIED" if key in self._listed else "ADDED"}
        for key in self._listed.keys() - listed.keys():
            self._changes[key] = {**self._listed[key], "actionType": "DELETED"}
        self._list(listed)

    def publish_quietly(self, applications: Applications) -> None:
        """Replaces the registry and forgets every change, as a restarted node does."""
        self._changes = {}
        self._list(_by_identity(applications))

    def before_next_delta(self, change: Callable[[], None]) -> int:
        """Makes a change that a delta is the first to show. Returns that delta's place in `polls`."""
        places: list[int] = []

        def make_change() -> None:
            change()
            places.append(len(self.polls) - 1)

        self._before_delta.put(make_change)
        return wait_until(lambda: places, "a request for a delta")[0]

    def recover(self) -> None:
        self.behaviour = self.serve

    def received(self, method: str) -> list[Request]:
        return [request for request in self.requests if request.method == method]

    @property
    def polls(self) -> list[str]:
        return [request.target for request in self.received("GET")]

    def wait_for_polls(self, count: int = 3) -> None:
        """A later poll shows that the gateway has dealt with the answer to an earlier one."""
        wanted = len(self.polls) + count
        wait_until(lambda: len(self.polls) >= wanted, f"{count} more polls")

    def serve(self, peer: Peer, request: Request) -> None:
        if request.method != "GET":
            peer.respond(self._keep_lease(request))
        elif request.target == FULL:
            self._send(peer, request, self.document)
        elif request.target != DELTA:
            peer.respond(404)
        elif self.delta_status != 200:
            peer.respond(self.delta_status)
        else:
            if not self._before_delta.empty():
                self._before_delta.get()()
            self._send(peer, request, self.delta)

    def _list(self, listed: dict[Identity, Instance]) -> None:
        statuses = Counter(one.get("status", "UP") for one in listed.values())
        hash_code = "".join(f"{status}_{count}_" for status, count in sorted(statuses.items()))
        self._listed = listed
        self.document: object = _document(listed.values(), hash_code)
        self.delta: object = _document(self._changes.values(), hash_code)

    def _send(self, peer: Peer, request: Request, document: object) -> None:
        if "json" not in (request.headers.get("accept") or ""):
            peer.respond(200, b"<applications/>", {"Content-Type": "application/xml"})
            return
        body, headers = json.dumps(document).encode(), {"Content-Type": "application/json"}
        if self.compresses and "gzip" in (request.headers.get("accept-encoding") or ""):
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        peer.respond(200, body, headers)

    def _keep_lease(self, request: Request) -> int:
        match request.method, [unquote(part) for part in urlsplit(request.target).path.split("/")[1:]]:
            case "POST", ["eureka", "apps", name]:
                if request.headers.get("content-type") != "application/json":
                    return 415
                one = json.loads(request.body)["instance"]
                if not (one.get("hostName") and one.get("ipAddr") and one["app"].upper() == name.upper()
                        and one.get("dataCenterInfo", {}).get("name")):
                    return 400
                self.leases[name.upper(), _id_of(one)] = one
                return 204
            case "PUT", ["eureka", "apps", name, instance_id]:
                return 200 if (name.upper(), instance_id) in self.leases else 404
            case "DELETE", ["eureka", "apps", name, instance_id]:
                return 200 if self.leases.pop((name.upper(), instance_id), None) else 404
        return 404


def _id_of(one: Instance) -> str:
    return str(one.get("instanceId") or one.get("hostName"))


def _by_identity(applications: Applications) -> dict[Identity, Instance]:
    return {(name, _id_of(one)): {"app": name, "vipAddress": name.lower(), **one}
            for name, members in applications.items() for one in members}


def _document(instances: Iterable[Instance], hash_code: str) -> object:
    members: dict[str, list[Instance]] = {}
    for one in instances:
        members.setdefault(one["app"], []).append(one)
    listed = [{"name": name, "instance": members[name]} for name in members]
    return {"applications": {"versions__delta": "1", "apps__hashcode": hash_code, "application": listed}}
