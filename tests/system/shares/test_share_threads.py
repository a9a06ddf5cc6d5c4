"""Workers share the accounts, also while the configuration changes."""

import resource

from support.configs import proxy_to
from support.resources import MIB
from support.shares import QUIET, by_path, cap, wait_for_shedding
from support.waiting import wait_until


def test_two_workers_shed_through_reloads_and_give_everything_back(gateway, backend, crowd, admin):
    backend.behaviour = by_path
    gateway.start(proxy_to(backend, service="pool.max_connections = 128") + admin.table + QUIET
                  + '[gateway]\nworkers = 2\n'
                  + '[limits]\nmax_buffered = "8MiB"\nmax_connections_per_client = 99\n')
    cap(gateway, resource.RLIMIT_NOFILE, 512)
    for _ in range(4):
        crowd.open_streams(gateway.https_port, ["/page", "/stall", "/events"], 2, 48)
        gateway.reload()
    wait_for_shedding(admin, who="client")
    wait_until(lambda: admin.metrics().value("gatehouse_buffered_bytes") < 8 * MIB, "memory to be in bounds")
    gateway.wait_until_serving("/", "ok")

    crowd.close()
    admin.wait_for(0, "gatehouse_pool_connections", state="busy")
    admin.wait_for(0, "gatehouse_buffered_bytes")
