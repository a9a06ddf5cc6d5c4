"""What goes wrong around the gateway. Each function is one round, and is repeated on a thread of its own."""

import random
from collections.abc import Callable

from support.backend import answer
from support.tokens import Signer, key_set, signer

from .world import World


def _pause(world: World, shortest: float, longest: float) -> None:
    world.ledger.stopping.wait(random.uniform(shortest, longest))


def kill_backends(world: World) -> None:
    """One at a time, so that a pool always has servers left."""
    for pool, servers in [*world.pools.items(), ("shadow", [world.shadow])]:
        _pause(world, 1, 3)
        if world.ledger.stopping.is_set():
            return
        server = random.choice(servers)
        world.ledger.note(f"{server.address} of {pool} dies")
        world.ledger.death_begins(pool)
        server.die()
        world.ledger.death_ends(pool)
        world.ledger.count("deaths")
        _pause(world, 0.2, 4)
        server.revive()
        world.ledger.note(f"{server.address} of {pool} is back")


def flap_registry(world: World) -> None:
    registry, servers = world.registry, world.pools["listed"]
    trouble = random.choice(["changes", "changes", "is down", "answers 503", "is empty"])
    world.ledger.note(f"the registry {trouble}")
    if trouble == "is down":
        registry.stop()
    elif trouble == "answers 503":
        registry.behaviour = answer(503)
    elif trouble == "is empty":
        registry.publish_quietly({})
    _pause(world, 1, 3)
    world.publish(random.sample(servers, len(servers) - random.randint(0, 1)))
    registry.recover()
    if trouble == "is down":
        registry.start()
    registry.requests.clear()
    world.ledger.count("registry flaps")
    _pause(world, 1, 3)


def break_redis(world: World) -> None:
    _pause(world, 5, 15)
    world.ledger.count("keys seen in Redis", int(world.redis.command("DBSIZE")))
    if random.random() < 0.5:
        world.ledger.note("Redis dies")
        world.redis.kill()
        _pause(world, 0.5, 4)
        world.redis.start()
    else:
        world.ledger.note("Redis freezes")
        world.redis.freeze()
        _pause(world, 0.5, 4)
        world.redis.thaw()
    world.ledger.note("Redis is back")


def break_key_provider(world: World) -> None:
    """It comes back with other keys, but for the one that signs the callers' tokens."""
    _pause(world, 5, 15)
    world.ledger.note("the key provider dies")
    world.key_provider.die()
    _pause(world, 1, 6)
    world.keys = key_set(signer(kid="lasting"), Signer("P-256", f"passing-{random.getrandbits(32)}"))
    world.key_provider.revive()
    world.ledger.note("the key provider is back")


def reload(world: World) -> None:
    _pause(world, 2, 8)
    has_mistake = random.random() < 0.2
    world.ledger.note(f"reload {world.generation + 1}{', with a mistake' if has_mistake else ''}")
    if has_mistake:
        world.reload_with_mistake()
    else:
        world.reload()
    world.ledger.count("reloads")


MISCHIEF: list[Callable[[World], None]] = [
    kill_backends, flap_registry, break_redis, break_key_provider, reload]
