"""Apps that last over reloads and restarts: those in the folder, and deployed ones in `state_dir`."""

import json
import shutil

import pytest

from support.binary import run_gatehouse
from support.configs import HELLO
from support.control import app
from support.puppet import FILTERED, TWO_WORKERS, ask, plugin, puppet, write_edition

FOLDER = HELLO + '[gateway]\napps = "apps.d"\n'
HANDLER = 'handler = "puppet"'
MOST_APPS = 1000


def restart(gateway, config):
    gateway.stop()
    gateway.start(config)


def test_each_file_in_the_folder_is_an_app_and_a_reload_follows_it(gateway, control):
    shop = control.write("apps.d/shop", app("shop"))
    blog = control.write("apps.d/blog", app("blog"))
    (shop.parent / "shop.toml.bak").write_text("[broken")
    gateway.start(FOLDER)
    assert {name: entry["source"] for name, entry in control.apps().items()} == {
        "shop": "folder", "blog": "folder"}

    shop.write_text(app("shop", body="changed"))
    blog.unlink()
    control.write("apps.d/wiki", app("wiki"))
    control.deploy("other", app("other"))
    assert [gateway.get(target).text for target in ("/shop", "/blog")] == ["shop", "blog"]
    gateway.reload()
    assert [gateway.get(target).text for target in ("/shop", "/wiki")] == ["changed", "wiki"]
    assert gateway.get("/blog").cause == "no_route"


def test_paths_in_an_app_start_at_its_file(gateway, control):
    shop = control.write("apps.d/shop", app("shop", target=HANDLER) + """
        [plugins.puppet]
        file = "libown.so"
        config = { create = "file key", key = "key.txt" }
    """)
    write_edition(shop.parent / "libown.so", 4)
    (shop.parent / "key.txt").write_text("near")
    gateway.start(FOLDER)
    assert ask(gateway, "edition; created", "/shop") == "4|near"


def test_check_reads_the_folder(gateway, control):
    gateway.write_config(FOLDER)
    control.write("apps.d/shop", app("shop"))
    assert control.run("check", "--strict").returncode == 0
    control.write("apps.d/blog", app("blog") + "colour = 1\n")
    result = control.run("check")
    assert result.returncode == 1 and "blog.toml:6:" in result.stderr


@pytest.mark.parametrize("breakage", ["[routes", plugin("p", "no_symbol")], ids=["syntax", "plugin"])
def test_the_rest_starts_and_reloads_without_a_broken_app(gateway, control, breakage):
    control.write("apps.d/shop", app("shop"))
    control.write("apps.d/blog", app("blog") + plugin("p", "no_symbol"))
    gateway.start(FOLDER)
    assert control.states() == {"shop": "serving", "blog": "refused"}
    assert gateway.events.matching("blog.toml:") and gateway.get("/blog").cause == "app_refused"

    control.write("apps.d/shop", app("shop", body="broken") + breakage)
    control.write("apps.d/blog", app("blog"))
    for _ in range(2):
        gateway.reload()
        assert control.states() == {"shop": "stale", "blog": "serving"}
        assert (gateway.get("/shop").text, gateway.get("/blog").text) == ("shop", "blog")
    control.write("apps.d/shop", app("shop", body="mended"))
    gateway.reload()
    assert (gateway.get("/shop").text, control.states()["shop"]) == ("mended", "serving")


def test_a_stale_app_keeps_its_code_and_meets_new_default_filters(gateway, control):
    file = gateway.folder / "libown.so"
    write_edition(file, 1)
    control.write("apps.d/shop", app("shop", target=HANDLER) + puppet(file=file))
    gateway.start(FOLDER)
    file.write_bytes(b"broken")
    gateway.reload()
    assert (ask(gateway, "edition", "/shop"), control.states()) == ("1", {"shop": "stale"})
    gateway.reload(FOLDER + puppet(request="forbidden") + f"[defaults.routes]\n{FILTERED}")
    assert gateway.get("/shop").failure == (403, "forbidden")


def test_a_new_file_cannot_take_the_claim_of_an_app_that_serves(gateway, control):
    control.write("apps.d/shop", app("shop"))
    gateway.start(FOLDER)
    control.write("apps.d/aaa", app("shop", body="usurper"))
    gateway.reload()
    assert (gateway.get("/shop").text, control.states()) == ("shop", {"shop": "serving", "aaa": "refused"})


def test_an_app_of_the_folder_is_not_for_commands_to_change(gateway, control):
    control.write("apps.d/shop", app("shop"))
    gateway.start(FOLDER)
    assert control.run("undeploy", "shop").returncode == 1
    assert "shop" in control.refusal_of("shop", app("shop", body="deployed"))
    assert gateway.get("/shop").text == "shop"


def test_a_refused_reload_changes_no_app(gateway, control):
    control.write("apps.d/shop", app("shop"))
    gateway.start(FOLDER)
    control.write("apps.d/shop", app("shop", body="changed"))
    assert not gateway.try_reload(FOLDER + "colour = 1\n")
    control.deploy("blog", app("blog"))
    assert gateway.get("/shop").text == "shop"


def test_there_may_be_1000_apps(gateway, control):
    for number in range(MOST_APPS):
        control.write(f"apps.d/a{number}", app(f"a{number}"))
    gateway.start(FOLDER)
    assert gateway.get("/a999").text == "a999"
    assert "1000" in control.refusal_of("more", app("more")).replace(",", "")


def test_a_deployed_app_stays_as_it_was_over_reloads_and_restarts(gateway, control):
    source = gateway.folder / "source"
    shop = control.write("source/shop", app("shop", target=HANDLER) + """
        [plugins.puppet]
        file = "libown.so"
        config = { create = "file key", key = "key.txt" }
    """)
    write_edition(source / "libown.so", 3)
    (source / "key.txt").write_text("as deployed")
    gateway.start(TWO_WORKERS)
    control.must("deploy", shop, "--instances", "1")
    assert json.loads((gateway.state_dir / "apps" / "shop.json").read_text())["format"] == 1
    assert ask(gateway, "count", "/shop") == "1"

    write_edition(source / "libown.so", 4)
    (source / "key.txt").write_text("changed")
    gateway.reload()
    assert ask(gateway, "count; edition; created", "/shop") == "2|3|as deployed"
    shutil.rmtree(source)
    restart(gateway, TWO_WORKERS)
    assert ask(gateway, "count; edition; created", "/shop") == "1|3|as deployed"
    assert control.plugin("shop/puppet")["instances"] == 1


def test_other_files_of_a_deployed_app_are_read_where_they_are(gateway, control):
    page = gateway.folder / "page.txt"
    page.write_text("first")
    gateway.start("")
    control.deploy("shop", app("shop", target='respond = { file = "page.txt" }'))
    page.write_text("second")
    gateway.reload()
    assert gateway.get("/shop").text == "second"
    page.unlink()
    gateway.reload()
    assert (gateway.get("/shop").text, control.states()) == ("second", {"shop": "stale"})


def test_neither_a_removed_app_nor_a_refused_version_comes_back(gateway, control):
    file = gateway.folder / "libown.so"
    gateway.start("")
    control.deploy("shop", app("shop"))
    control.refusal_of("shop", app("shop", body="broken") + plugin("p", "no_symbol"))
    for edition in (1, 2):
        write_edition(file, edition)
        control.deploy("blog", app("blog") + puppet(file=file))
    control.must("undeploy", "blog")
    assert sum(path.stat().st_size for path in gateway.state_dir.rglob("*") if path.is_file()) < 10_000
    restart(gateway, "")
    assert (gateway.get("/shop").text, control.states()) == ("shop", {"shop": "serving"})


def test_what_is_kept_of_an_app_is_for_the_owner_only(gateway, control):
    (gateway.folder / "key.txt").write_text("secret")
    gateway.start("")
    control.deploy("shop", app("shop") + puppet(create="file key", key="key.txt"))
    folder = gateway.state_dir / "apps"
    assert folder.stat().st_mode & 0o077 == 0 or not any(
        path.stat().st_mode & 0o077 for path in folder.rglob("*") if path.is_file())


DAMAGES = {
    "empty": lambda text: "",
    "cut short": lambda text: text[:len(text) // 2],
    "not an object": lambda text: "[]",
    "no fields": lambda text: '{"format": 1}',
    "wrong types": lambda text: json.dumps({key: [[]] for key in json.loads(text)} | {"format": 1}),
    "newer format": lambda text: json.dumps(json.loads(text) | {"format": 2}),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_state_file_costs_only_its_app(gateway, control, damage):
    gateway.start(HELLO)
    for name in ("shop", "blog"):
        control.deploy(name, app(name))
    gateway.stop()
    kept = gateway.state_dir / "apps" / "shop.json"
    kept.write_text(damage(kept.read_text()))

    gateway.start(HELLO)
    assert control.states() == {"shop": "refused", "blog": "serving"}
    assert gateway.events.matching("shop.json") and gateway.get("/blog").text == "blog"
    assert gateway.get("/shop").cause == "app_refused"
    control.must("undeploy", "shop")
    assert not list(kept.parent.glob("shop.*"))


@pytest.mark.parametrize("lost", [False, True], ids=["cut short", "lost"])
def test_a_damaged_copy_of_a_plugin_costs_only_its_app_until_it_is_deployed_again(gateway, control, lost):
    shop = app("shop", target=HANDLER) + puppet()
    gateway.start(HELLO)
    control.deploy("shop", shop)
    gateway.stop()
    copy = max((path for path in gateway.state_dir.rglob("*") if path.is_file()),
               key=lambda path: path.stat().st_size)
    copy.write_bytes(copy.read_bytes()[:20_000])
    if lost:
        copy.unlink()

    gateway.start(HELLO)
    assert control.states().get("shop") != "serving" and gateway.get("/hello").text == "hello"
    control.deploy("shop", shop)
    restart(gateway, HELLO)
    assert ask(gateway, "edition", "/shop") == "1"


def test_a_deploy_that_cannot_be_kept_is_refused(gateway, control):
    gateway.start("")
    shutil.rmtree(gateway.state_dir / "apps", ignore_errors=True)
    (gateway.state_dir / "apps").touch()
    assert "apps" in control.refusal_of("shop", app("shop"))
    assert gateway.get("/shop").cause == "no_route"


def test_deploy_finds_the_file_from_where_it_is_run(gateway, control):
    shop = control.write("elsewhere/shop", app("shop"))
    gateway.start("")
    result = run_gatehouse(shop.parent, "deploy", shop.name, "--config", "../gatehouse.toml")
    assert (result.returncode, gateway.get("/shop").text) == (0, "shop"), result.stderr
