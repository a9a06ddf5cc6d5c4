"""Neighbours that are files, registries and names."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable

from benchmark.proxies import gatehouse_binary
from support.ports import Port
from support.servers.backend import Backend, answer
from support.waiting import wait_until

from ..findings import Finding, require
from ..servers import Server
from .scene import SLOWEST_COMMAND_SECONDS, Neighbour, Scene

SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
LISTENER = '[listeners.http]\naddress = "127.0.0.1:8080"\n'


def timed(work: Callable[[], object]) -> tuple[str, float]:
    began = time.monotonic()
    return str(work()), time.monotonic() - began


def seconds_until_logged(scene: Scene, text: str) -> float:
    return timed(lambda: wait_until(lambda: text in scene.proxy.daemon.output(), text, 60))[1]


def lines(count: int, line: str) -> str:
    return "".join(line.replace("#", str(index)) + "\n" for index in range(count))


def plain_routes(scene: Scene) -> str:
    return lines(10_000, '[routes.r#]\npath = "/r#/**"\nservice = "orders"')


def lingering(scene: Scene) -> list[Finding]:
    """With 10,000 routes, a WebSocket is opened before each of 20 reloads"""
    crowd, sizes = scene.crowd(), []
    for _ in range(20 * scene.size):
        crowd.open_websockets(scene.plain, "/chat", 1)
        require(scene.reload()["ok"], "a reload was refused")
        sizes.append(scene.proxy.daemon.resident_bytes() / 2**20)
    early, late = max(sizes[:5]), max(sizes[-5:])
    return [Finding(f"memory went from {early:.0f} to {late:.0f} MiB", "level", late < 1.2 * early)]


def many_certificates(scene: Scene) -> str:
    one = scene.authority.localhost
    pairs = ", ".join(one.copy_to(scene.folder, f"site{index}").toml for index in range(1000 * scene.size))
    return f'[listeners.sites]\naddress = "{scene.env.own(Port()).address}"\ncertificates = [{pairs}]\n'


def certificates(scene: Scene) -> list[Finding]:
    """300 services get one CA bundle, and one of 1,000 certificates is renewed"""
    bundle = shutil.copy(SYSTEM_BUNDLE, scene.folder)
    services = lines(300 * scene.size, f'[services.t#]\nservers = ["{scene.refusing.address}"]\n'
                                       f'tls = {{ ca = "{bundle}", server_name = "t#.test" }}')
    is_ok, seconds = timed(lambda: scene.reload(services)["ok"])
    require(is_ok == "True", "the reload was refused")
    scene.authority.issue("renewed.test").copy_to(scene.folder, "site7")
    renewal = seconds_until_logged(scene, "renewed")
    return [Finding(f"the reload took {seconds:.2f} s, and the renewal {renewal:.2f} s",
                    f"under {2 * scene.size} s", max(seconds, renewal) < 2 * scene.size)]


def mistakes(scene: Scene) -> list[Finding]:
    """Large files with many mistakes are checked, and a large one is imported"""
    size, findings = scene.size, []
    files = {
        "2,000 misspelt services": lines(2000 * size, '[services.service#]\nservers = ["127.0.0.1:1"]\n'
                                                      '[routes.r#]\npath = "/r#"\nservice = "servise#"'),
        "50,000 unknown keys": "[limits]\n" + lines(50_000 * size, "key# = 1"),
        "5,000 regular expressions": lines(5000 * size, '[routes.r#]\npath = "/{id:[a-z]+-#}"\n'
                                                        'url = "http://127.0.0.1:1"'),
    }
    for what, text in files.items():
        (scene.folder / "checked.toml").write_text(LISTENER + text)
        shown, seconds = timed(lambda: len(scene.command("check", config=str(scene.folder / "checked.toml"))
                                           ["diagnostics"]))
        findings.append(Finding(f"{size} x {what} took {seconds:.2f} s, with {shown} lines",
                                f"under {2 * size} s", seconds < 2 * size and int(shown) <= 101))
    spring = scene.folder / "application.yml"
    spring.write_text("spring:\n  cloud:\n    gateway:\n      routes:\n" + lines(
        5000 * size, "      - id: r#\n        uri: http://127.0.0.1:1\n        predicates: [Path=/r#/**]"))
    said, seconds = timed(lambda: subprocess.run([gatehouse_binary(), "import", spring], capture_output=True,
                                                 timeout=SLOWEST_COMMAND_SECONDS).stderr)
    is_refused = size > 1 and "larger than" in said
    require(is_refused or "0 routes blocked" in said, f"the import failed: {said[-200:]}")
    outcome = "was refused in" if is_refused else "took"
    return [*findings, Finding(f"an import of {5000 * size:,} routes {outcome} {seconds:.2f} s", "under 3 s",
                               seconds < 3)]


def oversized(scene: Scene) -> list[Finding]:
    """A 6 MiB registry answer of {}, a 14 MiB list, and a route of 2,000 hosts and 2,000 paths"""
    size, findings = scene.size, []
    hosts = json.dumps([f"h{index}.test" for index in range(2000 * size)])
    paths = json.dumps([f"/p{index}" for index in range(2000)])
    for what, tables in [("list", "[limits]\nx = [" + "1," * (7 * size << 20) + "]\n"),
                         ("route", f'[routes.wide]\nhosts = {hosts}\npath = {paths}\nservice = "orders"\n')]:
        text, seconds = timed(lambda: scene.reload(tables))
        is_named = "limit" in text or "larger than" in text
        findings.append(Finding(f"the {what} was refused in {seconds:.2f} s", "within 1 s, naming the limit",
                                seconds < 1 and is_named))
    instances = b"{}," * (2 * size << 20) + b"{}"
    body = b'{"applications":{"application":[{"name":"A","instance":[' + instances + b"]}]}}"
    registry = scene.env.own(Backend("eureka", answer(200, body)))
    require(scene.reload(f'[discovery.eureka]\nurls = ["{registry.url}/eureka/"]\n')["ok"], "no reload")
    seconds = seconds_until_logged(scene, "over the limit")
    return [*findings, Finding(f"the answer was refused {seconds:.2f} s after the reload",
                               "within 1 s, naming the limit", seconds < 1)]


def named_services(scene: Scene) -> str:
    dnsmasq = scene.env.own(Server("dnsmasq", scene.folder, ["dnsmasq", "--keep-in-foreground", "-C"]))
    dnsmasq.config.write_text(f"port={dnsmasq.port.number}\nlisten-address=127.0.0.1\nbind-interfaces\n"
                              "no-resolv\nno-hosts\npid-file=\nlocal=/test/\naddress=/test/127.0.0.1\n"
                              "local-ttl=30\n")
    dnsmasq.start()
    scene.gateway_keys = f'nameservers = ["{dnsmasq.port.address}"]'
    return ""


def names(scene: Scene) -> list[Finding]:
    """5,000 services are found through DNS"""
    count = 5000 * scene.size
    is_ok, seconds = timed(lambda: scene.reload(lines(count, '[services.d#]\ndns = "d#.test:80"'))["ok"])
    require(is_ok == "True", "the reload was refused")
    failed = scene.proxy.daemon.output().count("cannot resolve")
    return [Finding(f"{failed} of {count:,} names failed, and it was ready in {seconds:.1f} s", "0",
                    not failed)]


NEIGHBOURS = [
    Neighbour("lingering", lingering, plain_routes),
    Neighbour("certificates", certificates, many_certificates),
    Neighbour("mistakes", mistakes),
    Neighbour("oversized", oversized),
    Neighbour("names", names, named_services),
]
