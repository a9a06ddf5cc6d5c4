"""Counts a proxy's system calls with perf. That slows them, so it takes a run of its own."""

import subprocess
import time

from .bench import Bench
from .findings import require
from .proxies import Proxy
from .request_cost import generate
from .workloads import RequestWorkload

# The count includes making the connections, which this makes small.
SECONDS = 1


def per_request(bench: Bench, workload: RequestWorkload, proxy: Proxy) -> float:
    testbed = bench.testbed
    with testbed.backend(workload.features) as port, testbed.proxy(proxy, port, workload.features) as running:
        processes = ",".join(map(str, running.daemon.process_ids()))
        # perf counts while its command runs, which says when it has started and ends with its input.
        command = ["perf", "stat", "-x,", "-e", "raw_syscalls:sys_enter", "-p", processes,
                   "--", "sh", "-c", "echo; exec cat"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as perf:
            assert perf.stdout
            perf.stdout.readline()
            exchanges, _ = generate(testbed, workload, running, SECONDS, lambda: time.sleep(SECONDS))
            _, result = perf.communicate()
    count = result.partition(",")[0]
    require(count.isdigit(), f"perf could not count system calls, which usually takes root:\n{result}")
    return int(count) / len(exchanges)
