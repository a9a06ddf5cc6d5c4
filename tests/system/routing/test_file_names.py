"""Which names the files target serves: nothing hidden, and nothing outside its root."""

import os
import socket
from urllib.parse import quote

import pytest

from support.configs import responder
from support.programs import curl
from support.static_site import files_route, write_files

NO_FILE = (404, "no_file")


@pytest.fixture
def root(tmp_path):
    write_files(tmp_path, {"outside.txt": "secret", "site-old/index.html": "secret"})
    return write_files(tmp_path / "site", {
        "index.html": "home", "docs/page.txt": "page", ".env": "secret", ".git/config": "secret",
        "docs/.draft.txt": "secret", ".well-known/security.txt": "contact", ".well-known/.key": "secret",
        ".well-known-not/a.txt": "secret"})


def assert_refused(gateway, *targets, headers=()):
    statuses = {target: gateway.get(target, headers).status for target in targets}
    assert {target: status for target, status in statuses.items() if status not in (400, 403, 404)} == {}


def test_names_are_decoded_once(gateway, root):
    names = ["résumé-表.txt", "a b.txt", "a+b.txt", "100%.txt", "a%20b.txt", "what?.txt", "a#b.txt", "a..b"]
    write_files(root, {**{name: name for name in names}, "dossier é/index.html": "folder"})
    gateway.start(files_route())
    assert [gateway.get("/" + quote(name, safe="+")).text for name in names] == names
    assert curl("--location", f"{gateway.http_url}/dossier%20%C3%A9") == "folder"
    assert_refused(gateway, "/%FF%FE", "/" + "a" * 300, "/a" * 3000, "/index.html%00.txt", "/INDEX.HTML")


def test_names_that_start_with_a_dot_are_not_served(gateway, root):
    gateway.start(files_route())
    assert gateway.get("/.well-known/security.txt").text == "contact"
    for target in ("/.env", "/%2eenv", "//.env", "/.git", "/.git/config", "/docs/.draft.txt",
                   "/.well-known/.key", "/.well-known-not/a.txt"):
        assert gateway.get(target).failure == NO_FILE, target
    assert_refused(gateway, "/docs%2F.draft.txt", "/;a/.env", "/.env;a")


def test_no_spelling_of_a_path_leaves_the_root(gateway, root, tmp_path):
    gateway.start(files_route() + files_route(name="named", path="/named", route='rewrite = "/{query:name}"')
                  + files_route(name="stripped", path="/app/**", route="strip_prefix = true"))
    ways = ["../outside.txt", "%2e%2e/outside.txt", "..%2Foutside.txt", "%2e%2e%2foutside.txt",
            "..%5Coutside.txt", "..\\outside.txt", "..;/outside.txt", "%252e%252e%252foutside.txt",
            "docs%2F..%2F..%2Foutside.txt", "..%2Fsite-old/", f"{tmp_path}/outside.txt",
            quote(f"{tmp_path}/outside.txt", safe="")]
    assert_refused(gateway, *(start + way for start in ("/", "/app/", "/named?name=") for way in ways))
    assert gateway.get("/named?name=index.html").text == "home"


def test_another_spelling_does_not_pass_the_route_that_guards_a_folder(gateway, root):
    gateway.start(files_route() + responder("guard", 'path = "/docs/**"'))
    for target in ("/docs/page.txt", "/docs%2Fpage.txt", "/docs%5Cpage.txt", "/%64ocs/page.txt",
                   "//docs/page.txt", "/docs;a/page.txt", "/%2Fdocs/page.txt", "/docs%252Fpage.txt"):
        assert gateway.get(target).text != "page", target


def test_links_are_followed_only_within_the_root(gateway, root, tmp_path):
    links = {"near.txt": "docs/page.txt", "docs/up.txt": "../index.html", "manual": "docs",
             "out.txt": "../outside.txt", "far.txt": tmp_path / "outside.txt", "old": "../site-old",
             "twice.txt": "out.txt", "loop": "loop", "broken": "missing", "docs/index.html": "../out.txt"}
    for name, destination in links.items():
        (root / name).symlink_to(destination)
    gateway.start(files_route() + files_route('fallback = "out.txt"', name="app", path="/app/**"))
    assert [gateway.get(target).text for target in ("/near.txt", "/docs/up.txt", "/manual/page.txt")] \
        == ["page", "home", "page"]
    for target in ("/out.txt", "/far.txt", "/old", "/old/", "/old/index.html", "/twice.txt", "/loop",
                   "/broken", "/docs/", "/app/page"):
        assert gateway.get(target).failure == NO_FILE, target


def test_a_root_that_is_a_link_can_be_swapped(gateway, tmp_path):
    write_files(tmp_path, {"first/index.html": "first", "second/index.html": "second"})
    (tmp_path / "site").symlink_to("first")
    gateway.start(files_route())
    assert gateway.get("/").text == "first"
    (tmp_path / "next").symlink_to(tmp_path / "second")
    (tmp_path / "next").rename(tmp_path / "site")
    assert gateway.get("/").text == "second"
    (tmp_path / "site").unlink()
    assert gateway.get("/").cause in ("no_file", "file_unreadable")


def test_pipes_and_sockets_are_no_files_and_hold_no_thread(gateway, root, monkeypatch):
    os.mkfifo(root / "pipe.txt")
    os.mkfifo(root / "docs" / "index.html")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind("socket")
    gateway.start(files_route())
    client = gateway.h2c()
    exchanges = [client.begin("GET", target) for target in ("/pipe.txt", "/docs/", "/socket") * 20]
    assert {exchange.read_response().failure for exchange in exchanges} == {NO_FILE}
    assert client.get("/").text == "home"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read any file")
def test_a_file_that_cannot_be_read_is_a_failure_and_not_the_fallback(gateway, root):
    (root / "docs" / "page.txt").chmod(0)
    gateway.start(files_route('fallback = "index.html"'))
    assert gateway.get("/docs/page.txt").cause == "file_unreadable"
