"""gatehouse as it is installed outside the checkout: from its package, and from a clone."""

import contextlib
import hashlib
import hmac
import os
import re
import shutil
import sqlite3
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.binary import BINARY, REPOSITORY
from support.programs import curl, run_program
from support.servers.mock_eureka import instance

BUILD = Path(os.environ.get("BUILD_DIR", BINARY.parent)).resolve()
# Enough for a build that finds nothing in ccache.
BUILD_TIMEOUT = 1800
FLAGS = re.compile(r"^(GATEHOUSE_WERROR|GATEHOUSE_SANITIZE|CMAKE_BUILD_TYPE|CMAKE_CXX_FLAGS\w*):\w+=(.*)$",
                   re.MULTILINE)

BEHIND_PLUGINS = """
[plugins.script]
file = "lua"
config = { script = "mark.lua" }

[plugins.customer]
file = "sqlite_lookup"
config.database = "customers.db"
config.query = "SELECT name FROM customers WHERE api_key = ?"
config.key = "header:x-api-key"
config.set_header = "x-customer"

[plugins.signed]
file = "webhook_signature"
config = { secret = "secret" }

[routes.billing]
path = "/**"
service = "billing"
filters = ["script", "customer", "signed"]
"""


def run(*command, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            timeout=BUILD_TIMEOUT, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def commit_working_tree(folder):
    """A repository of what `git add --all` would commit, so that uncommitted work is tested too."""
    git = ["git", "--git-dir", folder, "--work-tree", REPOSITORY]
    run("git", "init", "--bare", folder)
    run(*git, "add", "--all", cwd=REPOSITORY)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false",
        "commit", "--no-verify", "--message", "Snapshot")
    return folder.as_uri()


def owners_of(libraries):
    """The packages that have each; also the virtual ones, by which a package may name its ABI."""
    owners = {library: set() for library in libraries}
    for line in run("dpkg-query", "--search", *(f"*/lib/*-linux-*/{each}" for each in owners)).splitlines():
        owner, path = line.split(": ")
        names = run("dpkg-query", "--show", "--showformat=${Package},${Provides}", owner)
        owners[Path(path).name].update(re.split(r"[,\s]+", names))
    return owners


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    output = run(REPOSITORY / "scripts" / "package", "--no-build", "--output", tmp_path_factory.mktemp("deb"),
                 env={**os.environ, "BUILD_DIR": str(BUILD)})
    return Path(output.strip())


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--raw-extract", package, root)
    return root


@pytest.fixture(scope="module")
def from_package(unpacked):
    return unpacked / "usr"


@pytest.fixture(scope="module")
def from_clone(tmp_path_factory):
    """With the flags and the folder name of the checkout's build, ccache has every object."""
    folder = tmp_path_factory.mktemp("clone")
    clone, prefix = folder / "gatehouse", folder / "prefix"
    run("git", "clone", commit_working_tree(folder / "origin.git"), clone)
    flags = [f"-D{name}={value}" for name, value in FLAGS.findall((BUILD / "CMakeCache.txt").read_text())]
    run(clone / "scripts" / "build", *flags, env={**os.environ, "BUILD_DIR": BUILD.name})
    run("cmake", "--install", clone / BUILD.name, "--prefix", prefix)
    shutil.rmtree(clone)
    return prefix


@pytest.fixture(params=["from_package", "from_clone"])
def prefix(request, monkeypatch):
    installed = request.getfixturevalue(request.param)
    monkeypatch.setattr("support.gateway.BINARY", installed / "bin" / "gatehouse")
    return installed


def test_it_serves_from_a_registry_behind_its_shipped_plugins(prefix, gateway, eureka, blue, green):
    eureka.publish({"BILLING": [instance(blue.port), instance(green.port)]})
    (gateway.folder / "mark.lua").write_text('function on_request(r) r:set_header("x-script", "ran") end')
    with contextlib.closing(sqlite3.connect(gateway.folder / "customers.db")) as database:
        database.executescript("CREATE TABLE customers AS SELECT 'shop' AS name, 'key' AS api_key")
    gateway.start(eureka.table() + BEHIND_PLUGINS + '[services.billing]\nbalance = "round_robin"\n')
    assert Path(f"/proc/{gateway.process.pid}/exe").readlink() == prefix / "bin" / "gatehouse"

    signature = hmac.new(b"secret", b"order", hashlib.sha256).hexdigest()
    headers = {"x-api-key": "key", "x-hub-signature-256": f"sha256={signature}"}
    client = gateway.http2()
    eureka.wait_for_polls()
    assert {client.request("POST", "/", headers, b"order").text for _ in range(4)} == {"blue", "green"}
    assert [blue.last_request.headers.get(name) for name in ("x-script", "x-customer")] == ["ran", "shop"]
    assert client.request("POST", "/", headers, b"another order").status == 401


def test_it_has_what_operators_and_plugin_authors_need(prefix):
    for pattern in ["include/gatehouse/plugin.hpp", "lib/cmake/gatehouse/gatehouse-config.cmake",
                    "lib/systemd/system/gatehouse.socket", "lib/sysusers.d/gatehouse.conf",
                    "share/man/man8/gatehouse.8*", "share/bash-completion/completions/gatehouse",
                    "share/doc/gatehouse/docs/operations.md", "share/doc/gatehouse/config/minimal.toml"]:
        assert list(prefix.glob(pattern)), pattern


def test_the_units_of_a_prefix_name_its_own_files_and_pass_verify(from_clone):
    units = from_clone / "lib" / "systemd" / "system"
    assert (f"ExecStart={from_clone}/bin/gatehouse run --config {from_clone}/etc/gatehouse/gatehouse.toml\n"
            in (units / "gatehouse.service").read_text())
    assert (from_clone / "etc" / "gatehouse" / "gatehouse.toml").exists()
    # It only warns of a key that it does not know.
    result = subprocess.run(["systemd-analyze", "verify", *sorted(units.iterdir())], capture_output=True,
                            text=True, env={**os.environ, "MANPATH": str(from_clone / "share" / "man")})
    assert result.returncode == 0 and "gatehouse" not in result.stderr, result.stderr


def test_the_service_is_sandboxed(from_package):
    unit = from_package / "lib" / "systemd" / "system" / "gatehouse.service"
    report = run_program("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level for gatehouse.service: ([\d.]+)", report)[1]) <= 2.0
    assert unit.read_text() == (REPOSITORY / "systemd" / "gatehouse.service").read_text()


def test_installing_again_keeps_the_configuration(tmp_path):
    config = tmp_path / "etc" / "gatehouse" / "gatehouse.toml"
    config.parent.mkdir(parents=True)
    config.write_text("# mine\n")
    run("cmake", "--install", BUILD, "--prefix", "/usr/local", env={**os.environ, "DESTDIR": str(tmp_path)})
    assert config.read_text() == "# mine\n"
    assert (tmp_path / "etc" / "logrotate.d" / "gatehouse").exists()


def test_the_default_configuration_serves_on_loopback_only(unpacked, gateway, new_port, monkeypatch):
    text = (unpacked / "etc" / "gatehouse" / "gatehouse.toml").read_text()
    config = tomllib.loads(text)
    addresses = [table["address"] for table in (*config["listeners"].values(), config["admin"])]
    assert addresses == ["127.0.0.1:8080", "127.0.0.1:9901"]
    socket_unit = (unpacked / "usr" / "lib" / "systemd" / "system" / "gatehouse.socket").read_text()
    assert re.findall(r"^Listen\w+=(.*)", socket_unit, re.MULTILINE) == addresses[:1]

    admin = new_port()
    monkeypatch.setattr("support.gateway.BINARY", unpacked / "usr" / "bin" / "gatehouse")
    gateway.start(text.replace(addresses[0], gateway.http_port.address).replace(addresses[1], admin.address),
                  env={"LOGS_DIRECTORY": str(gateway.folder)})
    assert gateway.get("/").text == "gatehouse is running\n"
    curl("--fail", f"http://{admin.address}/readyz")
    gateway.stop()
    assert '"route":"welcome"' in (gateway.folder / "access.log").read_text()


def test_every_file_under_etc_is_a_conffile(unpacked):
    files = {f"/{path.relative_to(unpacked)}" for path in (unpacked / "etc").rglob("*") if path.is_file()}
    assert files == set((unpacked / "DEBIAN" / "conffiles").read_text().split())


def test_the_package_belongs_to_root_and_only_root_may_write_to_it(package):
    for line in run("dpkg-deb", "--contents", package).splitlines():
        assert re.match(r"[-d]rw.r-.r-. root/root ", line), line


def test_the_package_depends_on_the_owner_of_each_library_that_it_links(package, from_package):
    depends = {each.split()[0] for each in run("dpkg-deb", "--field", package, "Depends").split(",")}
    dynamic = run("objdump", "--private-headers", from_package / "bin" / "gatehouse",
                  *from_package.glob("lib/gatehouse/plugins/*.so"))
    assert "RUNPATH" not in dynamic and "libsqlite3" in dynamic
    for library, owners in owners_of(re.findall(r"NEEDED +(\S+)", dynamic)).items():
        assert depends & owners, library


def test_the_user_and_the_logrotate_file_are_understood(unpacked, tmp_path):
    (tmp_path / "etc").mkdir()
    report = subprocess.run(["systemd-sysusers", "--dry-run", f"--root={tmp_path}",
                             unpacked / "usr" / "lib" / "sysusers.d" / "gatehouse.conf"],
                            capture_output=True, text=True)
    assert report.returncode == 0 and "Creating user 'gatehouse'" in report.stderr, report.stderr

    # This machine has no such user.
    rules = (unpacked / "etc" / "logrotate.d" / "gatehouse").read_text().replace("su gatehouse gatehouse", "")
    (tmp_path / "rules").write_text(rules.replace("/var/log/gatehouse", str(tmp_path)))
    (tmp_path / "rules").chmod(0o644)
    report = subprocess.run(["/usr/sbin/logrotate", "--debug", "--state", "state", "rules"], cwd=tmp_path,
                            capture_output=True, text=True)
    assert report.returncode == 0 and "Handling 1 logs" in report.stderr, report.stderr
    assert not re.search("unknown option|error: .*rules", report.stderr), report.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give folders to the package's user")
def test_dpkg_installs_and_purges_it_in_another_root(package, tmp_path):
    (tmp_path / "var" / "lib" / "dpkg").mkdir(parents=True)
    (tmp_path / "lib").symlink_to("usr/lib")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    dpkg = ["dpkg", f"--root={tmp_path}", f"--log={tmp_path}/dpkg.log", "--force-script-chrootless",
            "--force-depends"]
    config, keys = (tmp_path / "etc" / "gatehouse" / name for name in ("gatehouse.toml", "keys"))
    enabled = tmp_path / "etc" / "systemd" / "system" / "multi-user.target.wants" / "gatehouse.service"

    run(*dpkg, "--install", package)
    user, group = re.search(r"gatehouse:x:(\d+):(\d+)", (tmp_path / "etc" / "passwd").read_text()).groups()
    assert (keys.stat().st_uid, keys.stat().st_gid, keys.stat().st_mode & 0o7777) == (0, int(group), 0o2750)
    assert (tmp_path / "var" / "log" / "gatehouse").stat().st_uid == int(user)
    assert enabled.is_symlink()

    config.write_text("# mine\n")
    enabled.unlink()
    run(*dpkg, "--install", package)
    assert config.read_text() == "# mine\n" and not enabled.is_symlink()

    (keys / "api.key").touch()
    run(*dpkg, "--purge", "gatehouse")
    assert list(keys.parent.rglob("*")) == [keys, keys / "api.key"]
    assert not (tmp_path / "var" / "log" / "gatehouse").exists()
