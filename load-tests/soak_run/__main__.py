"""The command line of load-tests/soak."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from fault_run.environment import Environment
from fault_run.findings import Finding
from support.binary import BINARY, REPOSITORY

from .deployment import Deployment
from .soak import Soak

DEFAULT_RATE = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="load-tests/soak",
        description="Runs mixed, verified traffic through gatehouse while things break around it. "
                    "Exits with 1 if a target is missed.",
        epilog="If GATEHOUSE names a binary, that is run and nothing is built. It needs the plugins of its "
               "build folder beside it.")
    parser.add_argument("minutes", nargs="?", type=float, default=60, metavar="MINUTES", help="default: 60")
    parser.add_argument("--rate", type=float, default=DEFAULT_RATE,
                        help=f"transactions a second; default: {DEFAULT_RATE}")
    parser.add_argument("--sanitize", metavar="LIST",
                        help="builds with sanitizers, such as address,undefined, in a folder of its own")
    arguments = parser.parse_args()
    if not (arguments.minutes > 0 and arguments.rate > 0):
        parser.error("MINUTES and --rate must be over 0")
    if arguments.sanitize and os.environ.get("GATEHOUSE"):
        parser.error("--sanitize builds a binary, so it cannot go with GATEHOUSE")
    return arguments


def built_binary(sanitizers: str | None) -> Path:
    """With the options of scripts/test, whose folders it shares."""
    folder, options = "build", []
    if sanitizers:
        folder = f"build-{sanitizers.replace(',', '-')}"
        options = ["-DGATEHOUSE_TESTS=ON", "-DGATEHOUSE_WERROR=ON", f"-DGATEHOUSE_SANITIZE={sanitizers}",
                   "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0"]
        subprocess.run(["bash", "-c", "source scripts/lib/packages.sh && need_packages catch2"],
                       cwd=REPOSITORY, check=True)
    subprocess.run([REPOSITORY / "scripts" / "build", *options], env={**os.environ, "BUILD_DIR": folder},
                   stdout=sys.stderr, check=True)
    return REPOSITORY / folder / "gatehouse"


def soak(folder: Path, binary: Path, minutes: float, rate: float) -> list[Finding]:
    with ExitStack() as owned:
        deployment = Deployment(Environment(folder, owned), binary)
        try:
            findings = Soak(deployment).run(minutes, rate)
        finally:
            # The soak has judged its exit, unless it was cut short.
            with suppress(AssertionError, subprocess.TimeoutExpired):
                deployment.gateway.close()
    return findings


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        binary = BINARY if os.environ.get("GATEHOUSE") else built_binary(arguments.sanitize)
        folder = Path(tempfile.mkdtemp(prefix="gatehouse-soak-"))
        print(f"Soaking {binary} for {arguments.minutes:g} min, with its logs in {folder}", flush=True)
        findings = soak(folder, binary, arguments.minutes, arguments.rate)
    # The launchers that the tests lend report their failures by assertion.
    except (OSError, subprocess.SubprocessError, AssertionError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(*findings, sep="\n")
    if not all(finding.is_met for finding in findings):
        print(f"A target was missed. The binary, its configuration and its logs are kept in {folder}")
        return 1
    shutil.rmtree(folder)
    print("Every target was met")
    return 0


if __name__ == "__main__":
    sys.exit(main())
