"""What reloads leave behind when each replaces a plugin, a route and a service."""

import time
from dataclasses import dataclass

from support.resources import MIB, descriptor_count, resident_bytes, thread_count
from support.servers.mock_eureka import MockEureka, instance

from ..environment import Environment
from ..findings import Finding, none_failed, require
from ..load import GETS

RELOADS, WARM_UP = 1000, 200
SETTLING_SECONDS = 2
SPARE_MEBIBYTES = 2
# The load opens connections when a busy host delays its answers, and gatehouse pools as many.
SPARE_DESCRIPTORS = 50


@dataclass(frozen=True)
class ResourceUsage:
    mebibytes: float
    threads: int
    descriptors: int
    polls: int


def run(env: Environment) -> list[Finding]:
    """1,000 reloads with a plugin and discovery"""
    eureka, backend = env.own(MockEureka()), env.backend("orders")
    eureka.publish({"ORDERS": [instance(backend.port)]})
    script = env.folder / "stamp.lua"

    def tables(number: int) -> str:
        script.write_text(f'function on_request(request) request:set_header("x-reload", "{number}") end\n')
        return f"""
            [admin]
            address = "127.0.0.1:0"

            [discovery.eureka]
            urls = ["{eureka.service_url}"]
            refresh = "200ms"

            [plugins.stamp]
            file = "lua"
            config = {{ script = "{script}" }}

            [services.orders-{number}]
            name = "orders"

            [routes.orders-{number}]
            path = "/orders/**"
            service = "orders-{number}"
            filters = ["stamp"]
            bulkhead = {{ max_concurrent = 1000 }}
        """

    def usage_after(numbers: range) -> ResourceUsage:
        for number in numbers:
            gateway.configure(tables(number))
            gateway.command("reload")
        polls = len(eureka.polls)
        time.sleep(SETTLING_SECONDS)
        return ResourceUsage(resident_bytes(pid) / MIB, thread_count(pid), descriptor_count(pid),
                             len(eureka.polls) - polls)

    gateway = env.gateway(tables(0))
    gateway.command("reload")  # returns once it serves
    pid = gateway.command("status")["pid"]
    load = env.load(gateway, GETS, rate=200)
    early, late = usage_after(range(WARM_UP)), usage_after(range(WARM_UP, RELOADS))

    require(early.polls > 0, "the registry was not polled")
    span = f"after {WARM_UP} reloads and after {RELOADS:,}"
    return [
        none_failed("requests", load.finish()),
        Finding(f"{early.mebibytes:.1f} and {late.mebibytes:.1f} MiB {span}",
                f"under {SPARE_MEBIBYTES} MiB more", late.mebibytes < early.mebibytes + SPARE_MEBIBYTES),
        Finding(f"{early.threads} and {late.threads} threads", "no more", late.threads <= early.threads),
        Finding(f"{early.descriptors} and {late.descriptors} descriptors", f"under {SPARE_DESCRIPTORS} more",
                late.descriptors < early.descriptors + SPARE_DESCRIPTORS),
        Finding(f"{early.polls} and {late.polls} polls in {SETTLING_SECONDS} s", "at most 2 more",
                late.polls <= early.polls + 2),
    ]
