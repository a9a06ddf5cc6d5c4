"""A service whose servers are listed in a watched file."""

import pytest

from support.configs import server_list
from support.discovery import shares, wait_for_servers
from support.waiting import wait_until

CONFIG = """
    [services.orders]
    file = "orders.toml"
    [routes.all]
    path = "/**"
    service = "orders"
"""


def listing(*servers):
    return f"servers = {server_list(*servers)}\n"


def replace(path, text):
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.rename(path)


def overwrite(path, text):
    path.write_text(text)


def relink(path, text):
    target, link = path.with_suffix(".target"), path.with_suffix(".link")
    target.write_text(text)
    link.symlink_to(target)
    link.rename(path)


@pytest.fixture
def server_file(gateway, backend):
    path = gateway.folder / "orders.toml"
    path.write_text(listing(backend))
    gateway.start(CONFIG)
    return path


def test_the_listed_servers_serve_from_the_start(gateway, server_file):
    assert gateway.get("/").text == "backend"


@pytest.mark.parametrize("change", [replace, overwrite, relink])
def test_a_change_is_followed_without_a_reload(gateway, server_file, new_backend, change):
    change(server_file, listing(new_backend("new")))
    gateway.wait_until_serving("/", "new")
    assert {gateway.get("/").text for _ in range(4)} == {"new"}


def test_a_server_that_stays_listed_keeps_its_connection(gateway, server_file, backend, new_backend):
    gateway.get("/")
    replace(server_file, listing(backend, new_backend("new")))
    gateway.wait_until_serving("/", "new")
    assert {gateway.get("/").text for _ in range(4)} == {"backend", "new"}
    assert backend.connection_count == 1


def test_a_removed_server_finishes_its_request(gateway, scripted, backend):
    path = gateway.folder / "orders.toml"
    path.write_text(listing(scripted))
    gateway.start(CONFIG + '[routes.probe]\npath = "/probe"\nservice = "orders"\nresponse_timeout = "100ms"')
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    replace(path, listing(backend))
    gateway.wait_until_serving("/probe", "backend")

    peer.respond(200, b"finished")
    assert exchange.read_response().text == "finished"


@pytest.mark.parametrize("damage", [
    lambda path: replace(path, "servers = [\n"),
    lambda path: replace(path, 'servers = ["127.0.0.1:99999"]\n'),
    lambda path: replace(path, 'servers = [{ address = "127.0.0.1:1", weight = 1001 }]\n'),
    lambda path: replace(path, ""),
    lambda path: path.unlink(),
], ids=["half written", "bad address", "bad weight", "blank", "deleted"])
def test_a_damaged_file_keeps_the_last_good_list_until_mended(gateway, server_file, new_backend, damage):
    damage(server_file)
    wait_until(lambda: any(event.level != "INFO" for event in gateway.events.matching("orders.toml")),
               "a complaint about the file")
    assert gateway.get("/").text == "backend"

    replace(server_file, listing(new_backend("mended")))
    gateway.wait_until_serving("/", "mended")


def test_an_empty_list_means_no_servers(gateway, server_file):
    replace(server_file, listing())
    wait_until(lambda: not gateway.is_serving("/"), "the list to be emptied")
    assert gateway.get("/").failure == (503, "no_servers")


def test_a_file_written_slowly_in_place_fails_no_request(gateway, server_file, new_backend):
    text = listing(new_backend("new"))
    overwrite(server_file, text[:-6])
    gateway.events.wait_for("WARN", "orders.toml")
    assert shares(gateway, 4) == {"backend": 4}
    with server_file.open("a") as file:
        file.write(text[-6:])
    wait_for_servers(gateway, "new")


def test_weights_zones_and_metadata_are_read_and_followed(gateway, new_backend):
    servers = [new_backend(name) for name in ("heavy", "light", "remote", "green")]

    def list_with(*details):
        replace(gateway.folder / "orders.toml", "servers = [" + "".join(
            f'{{ address = "{server.address}", weight = {weight}, '
            f'zone = "{zone}", metadata.lane = "{lane}" }},'
            for server, (weight, zone, lane) in zip(servers, details)) + "]")

    list_with((3, "a", "blue"), (1, "a", "blue"), (1, "b", "blue"), (1, "a", "green"))
    gateway.start(CONFIG + '[gateway]\nzone = "a"\n[defaults.services]\nsubset.metadata.lane = "blue"')
    assert shares(gateway, 40) == pytest.approx({"heavy": 30, "light": 10}, abs=3)
    list_with((1, "b", "blue"), (1, "a", "green"), (1, "a", "blue"), (1, "a", "blue"))
    wait_for_servers(gateway, "remote", "green")


def test_a_deployment_goes_on_from_the_latest_list(gateway, server_file, new_backend, control):
    replace(server_file, listing(new_backend("new")))
    wait_for_servers(gateway, "new")
    server_file.write_text("servers = [")
    control.deploy("other", '[app]\nhosts = "other.test"\n[routes.all]\npath = "/**"\nrespond.status = 204\n')
    assert gateway.get("/").text == "new"
