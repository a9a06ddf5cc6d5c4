"""The command line of load-tests/run."""

import argparse
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import chart, report
from .bench import Bench
from .catalogue import GROUPS, OF_GATEHOUSE_ALONE, ON_REQUEST, measurements
from .errors import BenchmarkError
from .findings import require
from .proxies import GATEHOUSE, PROXIES, install, install_packages
from .testbed import temporary_testbed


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
    workloads = [name for group, members in GROUPS.items() for name in (group, *members)]
    groups = "; ".join(f"{group} (or any of {', '.join(each)})" for group, each in GROUPS.items())

    parser = argparse.ArgumentParser(
        prog="load-tests/run",
        description="Benchmarks gatehouse against other proxies on loopback. Lists are comma-separated.",
        epilog="If GATEHOUSE names a binary, that is measured and gatehouse is not built.",
    )
    add = parser.add_argument
    add("-p", "--proxies", type=names_from(proxies), default=proxies, help=", ".join(proxies))
    add("-w", "--workloads", type=names_from(workloads + ON_REQUEST), default=workloads,
        help=f"{groups}; and only when named, {', '.join(ON_REQUEST)}")
    add("-r", "--rounds", type=int, default=10, help="runs of each CPU workload (default: %(default)s)")
    add("-s", "--seconds", type=float, default=0.3, help="measured time per run (default: %(default)s)")
    add("--warm-up", type=float, default=80, metavar="SECONDS",
        help="load on each JVM before `gateways` measures it (default: %(default)s)")
    add("--shared-core", action="store_true", help="run the proxy, the backend and the load on one core")
    add("--syscalls", action="store_true", help="also count system calls per request, with perf")
    add("--chart", type=Path, metavar="FILE", help="draw the comparisons with the peers, as SVG")
    options = parser.parse_args()
    if options.rounds < 1 or not 0.1 <= options.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds from 0.1 to 3600")
    if not 1 <= options.warm_up <= 3600:
        parser.error("--warm-up must be from 1 to 3600")
    return options


def run(options: argparse.Namespace) -> bool:
    """Says whether every workload gave its figures. One that fails does not stop the others."""
    proxies = [proxy for proxy in PROXIES if proxy.name in options.proxies]
    chosen = {member for name in options.workloads for member in GROUPS.get(name, [name])}
    if GATEHOUSE not in proxies:
        chosen -= OF_GATEHOUSE_ALONE.keys()
    if not chosen:
        raise BenchmarkError("these workloads measure only gatehouse")

    install(proxies)
    if options.syscalls:
        install_packages("linux-perf")
    report.print_setting(proxies)
    started, summary, is_complete = time.monotonic(), [], True
    with temporary_testbed(options.shared_core) as testbed:
        bench = Bench(testbed, proxies, options.rounds, options.seconds, options.syscalls, options.warm_up)
        for name, measure in measurements(chosen).items():
            try:
                lines = list(map(str, measure(bench)))
            except (BenchmarkError, OSError, subprocess.SubprocessError) as error:
                print(f"error: {name}: {error}", file=sys.stderr)
                lines, is_complete = ["  ERROR   " + str(error).partition("\n")[0]], False
            summary += [f"{name:12}{line}" for line in lines]
            print("".join(f"{line}\n" for line in lines), end="", flush=True)
    print(f"\nTargets, after {time.monotonic() - started:.0f} s\n", *summary, sep="\n    ")
    if options.chart:
        require(bool(bench.comparisons), "there is no chart, since nothing compared gatehouse with a peer")
        chart.draw(options.chart, bench.comparisons, report.host())
    return is_complete


def main() -> int:
    # The servers are in sessions of their own, so only unwinding stops them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return 0 if run(parse_options()) else 1
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
