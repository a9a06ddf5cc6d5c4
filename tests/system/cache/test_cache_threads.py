"""Where the cache, files and mirror cross threads: two workers under load, with aborts and reloads."""

import itertools
import random
from collections import Counter

from support.clients.load import repeating
from support.configs import proxy_to, server_list
from support.protocol.codings import ENCODINGS, TEXT, accepting, compress, decoded
from support.protocol.http1 import format_response
from support.protocol.messages import Truncated
from support.puppet import TWO_WORKERS, on_each_worker
from support.servers.cached_site import cache
from support.static_site import files_route
from support.waiting import wait_until

SIZES = [20, 3000, 70_000, 300_000]
TWO_LOGGING_WORKERS = TWO_WORKERS + '[log]\nlevel = "debug"\n'
RELOADS = 6


def content(name, edition, size):
    line = f"{name} {edition}\n".encode()
    return (line * (size // len(line) + 1))[:size]


def leave_early(gateway, rng, target):
    client = gateway.connect(rng.choice(["http1", "h2c"]))
    exchange = client.begin("GET", target, accepting(rng.choice([*ENCODINGS, "identity"])))
    if rng.random() < 0.5:
        exchange.read_head()
    client.sock.reset()


def keep_reloading(gateway, wait_for_a_round, config_for):
    for number in range(1, RELOADS + 1):
        for _ in range(4):
            wait_for_a_round()
        gateway.reload(config_for(number))
    wait_for_a_round()


def wait_until_nothing_is_held(gateway):
    gateway.drop_clients()
    wait_until(lambda: [exchanges for _, exchanges in gateway.buffers_and_exchanges(2)] == [0, 0],
               "all exchanges to end")


class Documents:
    """Page n has one of SIZES and one of three lifetimes. A PUT makes a new edition of it."""

    LIFETIMES = ["max-age=600", "max-age=600", "no-cache"]
    COUNT = 12

    def __init__(self):
        self.editions = Counter()
        self.confirmed = Counter()
        self._calls = itertools.count(1)

    def body(self, number, language, edition):
        return content(f"{number} {language}", edition, SIZES[number % len(SIZES)])

    def __call__(self, peer, request):
        number = int(request.target[1:])
        if request.method == "PUT":
            self.editions[number] += 1
            peer.respond(200)
            return
        edition, language = self.editions[number], request.headers.get("x-language")
        headers = {**TEXT, "Cache-Control": self.LIFETIMES[number % 3], "Vary": "x-language",
                   "ETag": f'"{language}-{edition}"', "X-Edition": str(edition)}
        if request.headers.get("if-none-match") == headers["ETag"]:
            peer.respond(304, b"", headers)
        elif next(self._calls) % 17 == 0:
            peer.send(format_response(200, self.body(number, language, edition), headers)[:-5])
            peer.half_close()
        else:
            peer.respond(200, self.body(number, language, edition), headers)


def test_each_answer_is_whole_its_own_and_no_older_than_the_last_write(gateway, admin, backend):
    documents = backend.behaviour = Documents()

    def config(number):
        route = 'filters = ["recent", "squeeze"]\nbreaker = false'
        return (cache('max_size = "1500KiB"', 'max_entry = "400KiB"', f'ttl = "{1 + number // 3}h"')
                + compress() + proxy_to(backend, route=route, service="eject = false")
                + TWO_LOGGING_WORKERS + admin.table)

    def reader(client, rng):
        def read():
            number, language = rng.randrange(Documents.COUNT), rng.choice("ab")
            oldest = documents.confirmed[number]
            encoding = rng.choice(["gzip", "zstd", "identity", "identity"])
            try:
                response = client.get(f"/{number}", {"x-language": language, **accepting(encoding)})
            except Truncated:
                return
            edition = int(response.headers["x-edition"])
            assert edition >= oldest and decoded(response) == documents.body(number, language, edition)

        return read

    def write():
        number = writes.randrange(Documents.COUNT)
        assert gateway.request("PUT", f"/{number}", body=b"new").status == 200
        documents.confirmed[number] += 1

    writes, aborts = random.Random(10), random.Random(11)
    gateway.start(config(0))
    readers = [reader(client, random.Random(seed))
               for seed, client in enumerate(on_each_worker(gateway, "h2c") + on_each_worker(gateway, "h2c"))]
    with repeating(*readers) as wait_for_a_round, repeating(
            write, lambda: leave_early(gateway, aborts, f"/{aborts.randrange(Documents.COUNT)}"),
            admin.metrics, pause=0.02):
        for outcome in ("hit", "revalidated"):
            gateway.access.wait_for_many(20, cache=outcome)
        keep_reloading(gateway, wait_for_a_round, config)
    assert admin.metrics().value("cache_bytes", filter="recent") <= 1500 * 1024
    wait_until_nothing_is_held(gateway)


def test_waves_of_misses_collapse_while_some_clients_leave(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http1")
    gateway.start(cache('collapse_timeout = "1m"') + TWO_LOGGING_WORKERS
                  + stream_backend.config(route='filters = ["recent"]'))
    clients = on_each_worker(gateway, "h2c")
    for wave in range(40):
        leader = clients[wave % 2].begin("GET", f"/{wave}")
        call = stream_backend.next_call()
        followers = [client.begin("GET", f"/{wave}") for client in clients * 4]
        for exchange in followers[:2]:
            exchange.cancel()
        call.respond(200, content("wave", wave, 20_000), {"Cache-Control": "max-age=600"})
        for exchange in [leader, *followers[2:]]:
            assert exchange.read_response().body == content("wave", wave, 20_000)
    assert len(stream_backend.calls) == 40
    wait_until_nothing_is_held(gateway)


def test_files_that_are_replaced_under_load_are_served_whole(gateway, tmp_path):
    sizes, editions = [*SIZES, 1_500_000], itertools.count(1)
    (tmp_path / "site").mkdir()

    def publish(number):
        (tmp_path / "draft").write_bytes(content(number, next(editions), sizes[number]))
        (tmp_path / "draft").rename(tmp_path / "site" / f"{number}.txt")

    def config(number):
        return (compress() + TWO_LOGGING_WORKERS
                + files_route(f'index = "{number}.html"', route='filters = ["squeeze"]'))

    def reader(client, rng):
        def read():
            number = rng.randrange(len(sizes))
            body = decoded(client.get(f"/{number}.txt", accepting(rng.choice(["zstd", "identity"]))))
            assert body == content(number, int(body.split(maxsplit=2)[1]), sizes[number])
            assert client.get("/missing.txt").cause == "no_file"

        return read

    for number in range(len(sizes)):
        publish(number)
    writes, aborts = random.Random(10), random.Random(11)
    gateway.start(config(0))
    readers = [reader(client, random.Random(seed))
               for seed, client in enumerate(on_each_worker(gateway) + on_each_worker(gateway, "h2c"))]
    with repeating(*readers, lambda: publish(writes.randrange(len(sizes))),
                   lambda: leave_early(gateway, aborts, "/4.txt")) as wait_for_a_round:
        keep_reloading(gateway, wait_for_a_round, config)
    wait_until_nothing_is_held(gateway)


def test_copies_from_two_workers_are_whole_through_reloads(gateway, backend, new_backend):
    shadow, numbers = new_backend("shadow"), itertools.count()

    def config(number):
        return TWO_LOGGING_WORKERS + f"[services.next]\nservers = {server_list(shadow)}\n" + proxy_to(
            backend, route=f'mirror = {{ service = "next", max_concurrent = {1 + number % 3} }}')

    def writer(client):
        def write():
            target = f"/{next(numbers)}"
            assert client.request("POST", target, body=content(target, 1, 20_000)).text == "backend"

        return write

    gateway.start(config(0))
    with repeating(*map(writer, on_each_worker(gateway))) as wait_for_a_round:
        keep_reloading(gateway, wait_for_a_round, config)
    wait_until_nothing_is_held(gateway)
    copies = shadow.requests.copy()
    assert copies and all(copy.body == content(copy.target, 1, 20_000) for copy in copies)
    assert len({copy.target for copy in copies}) == len(copies)
