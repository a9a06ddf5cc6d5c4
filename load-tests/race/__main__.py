"""The command line of load-tests/run."""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence

from . import held_memory, memory_growth, metrics_cost, plugin_cost, report, request_cost
from .errors import RaceError
from .proxies import GATEHOUSE, PROXIES, install
from .testbed import temporary_testbed
from .workloads import BULK_WORKLOADS, HELD_WORKLOADS, REQUEST_WORKLOADS

WORKLOAD_GROUPS = {
    "cpu": [workload.name for workload in REQUEST_WORKLOADS],
    "memory": [workload.name for workload in BULK_WORKLOADS],
    "held": [workload.name for workload in HELD_WORKLOADS],
}


def names_from(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f'"{name}" is not one of {", ".join(choices)}')
        return names

    return parse


def parse_options() -> argparse.Namespace:
    proxies = [proxy.name for proxy in PROXIES]
    workloads = [name for group, members in WORKLOAD_GROUPS.items() for name in (group, *members)]
    workloads += ["plugins", "metrics"]
    groups = "; ".join(f"{group} (or any of {', '.join(each)})" for group, each in WORKLOAD_GROUPS.items())

    parser = argparse.ArgumentParser(
        prog="load-tests/run",
        description="Races gatehouse against other proxies on loopback. Lists are comma-separated.",
        epilog="If GATEHOUSE names a binary, that is measured and nothing is built.",
    )
    add = parser.add_argument
    add("-p", "--proxies", type=names_from(proxies), default=proxies, help=", ".join(proxies))
    add("-w", "--workloads", type=names_from(workloads), default=workloads,
        help=groups + "; plugins; metrics")
    add("-r", "--rounds", type=int, default=25, help="runs of each CPU workload (default: %(default)s)")
    add("-s", "--seconds", type=float, default=0.5, help="measured time per run (default: %(default)s)")
    options = parser.parse_args()
    if options.rounds < 1 or not 0.1 <= options.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds from 0.1 to 3600")
    return options


def run(options: argparse.Namespace) -> None:
    proxies = [proxy for proxy in PROXIES if proxy.name in options.proxies]
    chosen = {member for name in options.workloads for member in WORKLOAD_GROUPS.get(name, [name])}
    request_workloads = [workload for workload in REQUEST_WORKLOADS if workload.name in chosen]
    bulk_workloads = [workload for workload in BULK_WORKLOADS if workload.name in chosen]
    held_workloads = [workload for workload in HELD_WORKLOADS if workload.name in chosen]
    holders = [proxy for proxy in proxies if proxy.holds_connections]
    if held_workloads and not (holders or request_workloads or bulk_workloads):
        raise RaceError("none of these proxies takes part in the held workloads")

    install(proxies)
    report.print_setting(proxies)
    with temporary_testbed() as testbed:
        for workload in request_workloads:
            samples = request_cost.race(testbed, workload, proxies, options.rounds, options.seconds)
            report.print_request_costs(workload, samples)
        if bulk_workloads:
            growth = {
                proxy: [memory_growth.measure(testbed, each, proxy) for each in bulk_workloads]
                for proxy in proxies
            }
            report.print_memory_growth(bulk_workloads, growth)
        if held_workloads and holders:
            figures = {
                proxy: [held_memory.measure(testbed, each, proxy) for each in held_workloads]
                for proxy in holders
            }
            report.print_held_memory(held_workloads, figures)
        if "plugins" in chosen and GATEHOUSE in proxies:
            plugin_cost.build()
            samples = request_cost.race(
                testbed, REQUEST_WORKLOADS[0], plugin_cost.VARIANTS, options.rounds, options.seconds)
            report.print_plugin_costs(samples, plugin_cost.kibibytes_per_parked_request(testbed))
        if "metrics" in chosen and GATEHOUSE in proxies:
            report.print_metrics_cost(
                metrics_cost.race(testbed, REQUEST_WORKLOADS[0], options.rounds, options.seconds))


def main() -> int:
    # The servers are in sessions of their own, so only unwinding stops them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        run(parse_options())
    except (RaceError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
