"""One run, from the start of the gateway to the verdicts."""

import contextlib
import subprocess
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial

from fault_run.findings import Finding
from support.binary import SANITIZER_REPORT
from support.resources import MIB, descriptor_count
from support.tokens import bearer, signer
from support.waiting import TIMEOUT, wait_until

from .deployment import Deployment
from .fault_injection import FAULT_INJECTORS
from .gauges import Gauges
from .recorder import CRASH, HUNG, UNEXPLAINED, WRONG
from .request_spec import RequestSpec
from .virtual_user import PROTOCOLS, WEIGHTS, VirtualUser

USERS_PER_PROTOCOL = 4
# For connections to Redis, the registry and the key provider, and for health checks.
SPARE_DESCRIPTORS_AT_REST = 12
MUST_HAPPEN = [*(f"transactions to {scenario.__name__}" for scenario in WEIGHTS), "aborted", "deaths",
               "reloads",
               "registry flaps", "mirrored requests", "keys seen in Redis", "fetches of the keys"]


class Soak:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._recorder = deployment.recorder
        self._gateway = deployment.gateway
        self._log_read_to = 0

    def run(self, minutes: float, rate: float) -> list[Finding]:
        threading.excepthook = self._report_thread
        self._deployment.start()
        self._wait_until_serving()
        pid = self._gateway.process.pid
        descriptors_at_start = descriptor_count(pid)
        gauges = Gauges(pid)
        protocols = PROTOCOLS * USERS_PER_PROTOCOL
        threads = [self._repeat(VirtualUser(self._deployment, protocol,
                                            rate / len(protocols)).use_a_connection)
                   for protocol in protocols]
        threads += [self._repeat(partial(inject, self._deployment)) for inject in FAULT_INJECTORS]
        try:
            self._watch(gauges, minutes)
        finally:
            self._finish(threads)

        lasted = gauges.seconds / 60
        findings = [Finding(f"{lasted:.1f} minutes", f"{minutes:g}", lasted >= minutes)]
        if self._is_alive():
            program = self._gateway.binary.read_bytes()
            findings += gauges.findings(is_sanitized=b"__asan_init" in program or b"__tsan_init" in program)
            findings.append(self._at_rest(descriptors_at_start + SPARE_DESCRIPTORS_AT_REST))
            self._stop_gateway()
        return findings + self._fault_findings()

    def _wait_until_serving(self) -> None:
        path, token = RequestSpec("jwt", "listed", "first").path, signer(kid="lasting").token()
        wait_until(lambda: self._gateway.get(path, bearer(token)).status == 200,
                   "the keys and the registry to be fetched", TIMEOUT)

    def _repeat(self, one_round: Callable[[], None]) -> threading.Thread:
        def repeat() -> None:
            while not self._recorder.stopping.is_set():
                try:
                    one_round()
                except Exception as error:
                    kind = HUNG if isinstance(error, TimeoutError) else UNEXPLAINED
                    self._recorder.report(kind, traceback.format_exc())

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def _report_thread(self, failure: threading.ExceptHookArgs) -> None:
        """A backend's connection raises when the gateway breaks the protocol."""
        self._recorder.report(WRONG, "".join(traceback.format_exception(failure.exc_value)))

    def _watch(self, gauges: Gauges, minutes: float) -> None:
        minute = 1
        while self._is_alive():
            gauges.sample()
            is_over = gauges.seconds >= minutes * 60 or self._recorder.stopping.is_set()
            if gauges.seconds >= minute * 60 or is_over:
                self._print_progress(gauges)
                minute += 1
            if is_over:
                return
            time.sleep(1)

    def _print_progress(self, gauges: Gauges) -> None:
        counts = self._recorder.counts
        print(f"{gauges.seconds / 60:4.1f} min: {counts['transactions']:,} transactions, "
              f"{counts['bytes'] // MIB:,} MiB, {counts['aborted']:,} aborted, "
              f"{counts['explained']:,} lost to {counts['deaths']:,} deaths, "
              f"{counts['reloads']:,} reloads, {self._recorder.faults.total()} faults; "
              f"{gauges.mebibytes[-1]:.1f} MiB resident, {gauges.descriptors[-1]} descriptors, "
              f"{gauges.cores:.0%} of a core", flush=True)

    def _is_alive(self) -> bool:
        """Reports a crash, or what a sanitizer has said since the last look."""
        if self._recorder.faults[CRASH]:
            return False
        status = self._gateway.process.poll()
        start, self._log_read_to = self._log_read_to, self._gateway.events.path.stat().st_size
        # From a little earlier, as the last look may have ended within a line.
        start = max(0, start - 200)
        if status is None and not SANITIZER_REPORT.search(self._gateway.events.text(start)):
            return True
        self._recorder.stopping.set()
        time.sleep(3)  # for the rest of a report
        what = "A sanitizer has reported" if status is None else f"gatehouse exited with {status}"
        self._recorder.report(CRASH, f"{what}:\n{self._gateway.events.text(start)[:20_000]}")
        return False

    def _finish(self, threads: list[threading.Thread]) -> None:
        self._recorder.stopping.set()
        deadline = time.monotonic() + 2 * TIMEOUT
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        if stuck := sum(thread.is_alive() for thread in threads):
            self._recorder.report(HUNG, f"{stuck} callers have not finished")

    def _at_rest(self, most_descriptors: int) -> Finding:
        """With the callers gone and the pools expired, nothing may be left of any request."""
        self._deployment.reload(log_level="debug")
        exchanges = descriptors = -1

        def is_at_rest() -> bool:
            nonlocal exchanges, descriptors
            time.sleep(0.5)
            exchanges = sum(held for _, held in self._gateway.buffers_and_exchanges(workers=2))
            descriptors = descriptor_count(self._gateway.process.pid)
            return exchanges == 0 and descriptors <= most_descriptors

        is_met = False
        with contextlib.suppress(TimeoutError):
            is_met = wait_until(is_at_rest, "the gateway to come to rest", TIMEOUT)
        return Finding(f"{exchanges} exchanges and {descriptors} descriptors at rest",
                       f"0, and at most {most_descriptors}", is_met)

    def _stop_gateway(self) -> None:
        try:
            self._gateway.stop()
        except (AssertionError, subprocess.TimeoutExpired) as error:
            self._recorder.report(CRASH, f"At its exit:\n{str(error)[-20_000:]}")

    def _fault_findings(self) -> list[Finding]:
        faults = self._recorder.faults
        missing = [what for what in MUST_HAPPEN if not self._recorder.counts[what]]
        return [
            *(Finding(f"{kind}: {faults[kind]}", "0", not faults[kind])
              for kind in (CRASH, WRONG, HUNG, UNEXPLAINED)),
            Finding(f"kinds of transaction or injected fault that never occurred: {', '.join(missing) or 0}",
                    "0",
                    not missing),
        ]
