"""What goes wrong around the gateway. Each function is one round, and is repeated on a thread of its own."""

import random
from collections.abc import Callable

from support.servers.backend import answer
from support.tokens import Signer, key_set, signer

from .deployment import Deployment


def _pause(deployment: Deployment, shortest: float, longest: float) -> None:
    deployment.recorder.stopping.wait(random.uniform(shortest, longest))


def kill_backends(deployment: Deployment) -> None:
    """One at a time, so that a service always has servers left."""
    for service, servers in [*deployment.servers_by_service.items(), ("shadow", [deployment.shadow])]:
        _pause(deployment, 1, 3)
        if deployment.recorder.stopping.is_set():
            return
        server = random.choice(servers)
        deployment.recorder.note(f"{server.address} of {service} dies")
        deployment.recorder.outage_begins(service)
        server.kill()
        deployment.recorder.outage_ends(service)
        deployment.recorder.count("deaths")
        _pause(deployment, 0.2, 4)
        server.restart()
        deployment.recorder.note(f"{server.address} of {service} is back")


def flap_registry(deployment: Deployment) -> None:
    registry, servers = deployment.registry, deployment.servers_by_service["listed"]
    fault = random.choice(["changes", "changes", "is down", "answers 503", "is empty"])
    deployment.recorder.note(f"the registry {fault}")
    if fault == "is down":
        registry.stop()
    elif fault == "answers 503":
        registry.behaviour = answer(503)
    elif fault == "is empty":
        registry.publish_quietly({})
    _pause(deployment, 1, 3)
    deployment.publish(random.sample(servers, len(servers) - random.randint(0, 1)))
    registry.recover()
    if fault == "is down":
        registry.start()
    registry.requests.clear()
    deployment.recorder.count("registry flaps")
    _pause(deployment, 1, 3)


def break_redis(deployment: Deployment) -> None:
    _pause(deployment, 5, 15)
    deployment.recorder.count("keys seen in Redis", int(deployment.redis.command("DBSIZE")))
    if random.random() < 0.5:
        deployment.recorder.note("Redis dies")
        deployment.redis.kill()
        _pause(deployment, 0.5, 4)
        deployment.redis.start()
    else:
        deployment.recorder.note("Redis freezes")
        deployment.redis.freeze()
        _pause(deployment, 0.5, 4)
        deployment.redis.thaw()
    deployment.recorder.note("Redis is back")


def break_key_provider(deployment: Deployment) -> None:
    """It comes back with other keys, but for the one that signs the callers' tokens."""
    _pause(deployment, 5, 15)
    deployment.recorder.note("the key provider dies")
    deployment.key_provider.kill()
    _pause(deployment, 1, 6)
    deployment.keys = key_set(signer(kid="lasting"), Signer("P-256", f"passing-{random.getrandbits(32)}"))
    deployment.key_provider.restart()
    deployment.recorder.note("the key provider is back")


def reload(deployment: Deployment) -> None:
    _pause(deployment, 2, 8)
    has_mistake = random.random() < 0.2
    deployment.recorder.note(f"reload {deployment.generation + 1}{', with a mistake' if has_mistake else ''}")
    if has_mistake:
        deployment.reload_with_mistake()
    else:
        deployment.reload()
    deployment.recorder.count("reloads")


FAULT_INJECTORS: list[Callable[[Deployment], None]] = [
    kill_backends, flap_registry, break_redis, break_key_provider, reload]
