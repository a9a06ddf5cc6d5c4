"""A service may use only some of its servers."""

import pytest

from support.clients.traffic import answers
from support.configs import proxy_to
from support.server_lists import ServerFile, entry, listing, proxy_to_source
from support.waiting import wait_until

FOUR = "subset.size = 4"


def lane(server, colour):
    return entry(server, f'metadata = {{ lane = "{colour}" }}')


def in_use(gateway):
    return set(answers(gateway, 32))


@pytest.fixture
def fleet(new_backend):
    return [new_backend(f"server-{number}") for number in range(16)]


def test_a_server_needs_all_of_the_metadata(gateway, new_backend):
    servers = listing(entry(new_backend("exact"), 'metadata = { lane = "blue", tier = "1" }'),
                      entry(new_backend("more"), 'metadata = { lane = "blue", tier = "1", rack = "7" }'),
                      entry(new_backend("other"), 'metadata = { lane = "blue", tier = "2" }'),
                      lane(new_backend("half"), "blue"), new_backend("none"))
    gateway.start(proxy_to_source(servers, 'subset.metadata = { lane = "blue", tier = "1" }'))
    assert in_use(gateway) == {"exact", "more"}


def test_a_subset_that_nothing_matches_has_no_servers(gateway, backend):
    gateway.start(proxy_to_source(listing(lane(backend, "green")), 'subset.metadata.lane = "blue"'))
    assert gateway.get("/").failure == (503, "no_servers")


def test_a_retry_stays_in_the_subset(gateway, backend, refusing):
    servers = listing(lane(refusing, "blue"), lane(backend, "green"))
    gateway.start(proxy_to_source(servers, 'subset.metadata.lane = "blue"'))
    assert answers(gateway, 4) == ["connect_refused"] * 4


def test_a_change_of_metadata_is_followed(gateway, new_backend):
    old, new = new_backend("old"), new_backend("new")
    file = ServerFile(gateway, lane(old, "blue"), lane(new, "green"))
    gateway.start(proxy_to_source(file.source, 'subset.metadata.lane = "blue"'))
    assert in_use(gateway) == {"old"}
    file.write(lane(old, "green"), lane(new, "blue"))
    wait_until(lambda: in_use(gateway) == {"new"}, "the lanes to swap")


def test_size_applies_after_metadata(gateway, fleet):
    blue, green = fleet[:5], fleet[5:]
    servers = listing(*(lane(one, "green") for one in green), *(lane(one, "blue") for one in blue))
    gateway.start(proxy_to_source(servers, 'subset = { size = 4, metadata = { lane = "blue" } }'))
    chosen = in_use(gateway)
    assert len(chosen) == 4
    assert chosen < {backend.name for backend in blue}


def test_a_short_list_is_used_whole(gateway, new_backend):
    gateway.start(proxy_to(*map(new_backend, "ab"), service=FOUR))
    assert in_use(gateway) == {"a", "b"}


def test_all_workers_use_one_subset_also_after_a_reload(gateway, fleet):
    gateway.start(proxy_to(*fleet, service=FOUR) + "[gateway]\nworkers = 2\n")
    chosen = in_use(gateway) | in_use(gateway)
    assert len(chosen) == 4
    gateway.reload(proxy_to(*reversed(fleet), service=FOUR) + "[gateway]\nworkers = 2\n")
    assert in_use(gateway) | in_use(gateway) == chosen


def test_each_process_chooses_its_own(gateway, fleet):
    def choice():
        gateway.stop()
        gateway.start(proxy_to(*fleet, service=FOUR))
        return in_use(gateway)

    first = choice()
    assert any(choice() != first for _ in range(3))


def test_only_a_member_that_leaves_is_replaced(gateway, fleet):
    file = ServerFile(gateway, *fleet)
    gateway.start(proxy_to_source(file.source, FOUR))
    leaver, *stayers = in_use(gateway)
    file.write(*(backend for backend in fleet if backend.name != leaver))
    wait_until(lambda: leaver not in in_use(gateway), "the member to leave")
    chosen = in_use(gateway)
    assert len(chosen) == 4
    assert chosen > set(stayers)


def test_a_server_that_a_reload_adds_displaces_at_most_one_member(gateway, fleet):
    gateway.start(proxy_to(*fleet[:4], service=FOUR))
    gateway.reload(proxy_to(*fleet[:5], service=FOUR))
    assert len(in_use(gateway) & {backend.name for backend in fleet[:4]}) >= 3


def test_a_reload_changes_the_size(gateway, fleet):
    gateway.start(proxy_to(*fleet, service=FOUR))
    four = in_use(gateway)
    gateway.reload(proxy_to(*fleet, service="subset.size = 6"))
    six = in_use(gateway)
    gateway.reload(proxy_to(*fleet, service="subset.size = 2"))
    two = in_use(gateway)
    assert [len(two), len(four), len(six)] == [2, 4, 6]
    assert four < six and two < six
