"""What the tests of every source of servers share."""

from collections import Counter

from support.gateway import Gateway
from support.waiting import wait_until

# Sends every path to the service "billing". Further keys of the route may follow.
TO_BILLING = '[routes.all]\npath = "/**"\nservice = "billing"\n'


def start_serving(gateway: Gateway, config: str, target: str = "/") -> None:
    gateway.start(config)
    gateway.wait_until_serving(target)


def shares(gateway: Gateway, requests: int, target: str = "/") -> Counter[str]:
    """How often each backend's name, or each cause of failure, was the answer."""
    client = gateway.http1()
    responses = [client.get(target) for _ in range(requests)]
    client.close()
    return Counter(response.cause or response.text for response in responses)


def servers_in_use(gateway: Gateway, target: str = "/") -> set[str]:
    return set(shares(gateway, 6, target))


def wait_for_servers(gateway: Gateway, *names: str, target: str = "/") -> None:
    wait_until(lambda: servers_in_use(gateway, target) == set(names), f"{target} to get only {names}")
