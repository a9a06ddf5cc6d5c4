"""Two kinds of key for one name, and certificate files that are renewed under a running gateway."""

import shutil

import pytest

from support.certificates import Certificate, client_context
from support.configs import HELLO
from support.listeners import TLS_VERSIONS, certificate_shown, listener
from support.programs import run_program
from support.waiting import wait_until

KEPT = "keeping the old certificate"
SIGNATURES = {"rsa": "rsa_pss_rsae_sha256", "ecdsa": "ecdsa_secp256r1_sha256"}


@pytest.fixture(scope="module")
def pair(authority):
    return {kind: authority.issue("api.test", key_type=kind) for kind in SIGNATURES}


def serve(gateway, *certificates):
    gateway.start(HELLO + listener("https", gateway.https_port, *certificates) + "[gateway]\nworkers = 2\n")


def wait_until_shown(gateway, certificate, server_name="localhost"):
    """Connections are dealt to workers in turn, so two in a row cover both."""
    wait_until(lambda: all(certificate_shown(gateway, server_name) == certificate.der for _ in range(2)),
               "the new certificate")


def is_shown_for(gateway, kind, certificate, *options):
    """Whether a client that can verify only this kind of signature gets the certificate, with its chain."""
    report = run_program("openssl", "s_client", "-connect", gateway.https_port.address, *options,
                         "-CAfile", gateway.authority.root, "-verify_return_error",
                         "-sigalgs", SIGNATURES[kind])
    return certificate.cert.read_text().split("-----END")[0] in report


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
@pytest.mark.parametrize("place", ["default", "named"])
def test_one_name_may_have_an_rsa_and_an_ecdsa_certificate(gateway, authority, pair, version, place):
    serve(gateway, *([authority.localhost] if place == "named" else []), *pair.values())
    name = ["-servername", "api.test"] if place == "named" else ["-noservername"]
    assert [kind for kind in pair if is_shown_for(gateway, kind, pair[kind], version, *name)] == list(pair)


@pytest.mark.parametrize("version", TLS_VERSIONS)
def test_a_client_that_takes_both_gets_ecdsa_and_is_not_misdirected(gateway, authority, pair, version):
    serve(gateway, authority.localhost, pair["rsa"], pair["ecdsa"])
    context = client_context(authority.root, version=TLS_VERSIONS[version])
    assert certificate_shown(gateway, "api.test", context) == pair["ecdsa"].der
    assert gateway.http2("api.test").get("/hello").status == 200


def test_another_names_key_is_never_offered_for_its_kind(gateway, authority, pair):
    serve(gateway, authority.localhost, pair["rsa"])
    assert certificate_shown(gateway, "api.test") == pair["rsa"].der


def test_overwritten_files_are_served_without_a_reload(gateway, authority):
    names = ["default.test", "named.test"]
    serve(gateway, *(authority.issue(name).copy_to(gateway.folder, name) for name in names))
    connected = gateway.http2("named.test")
    renewed = {name: authority.issue(name).copy_to(gateway.folder, name) for name in names}
    wait_until_shown(gateway, renewed["default.test"], None)
    wait_until_shown(gateway, renewed["named.test"], "named.test")
    gateway.events.wait_for("https", "renewed")
    assert connected.get("/hello").status == 200
    assert connected.get("/hello", {"Host": "default.test"}).failure == (421, "misdirected")
    assert connected.goaways == []
    assert not gateway.events.matching("reloaded")


def test_a_swapped_folder_link_is_followed_each_time(gateway, authority):
    """The layout of a Kubernetes secret: each file is a link into a folder that is itself a link."""
    def publish(version):
        (gateway.folder / version).mkdir()
        certificate = authority.issue("localhost").copy_to(gateway.folder / version, "tls")
        (gateway.folder / "next").symlink_to(version)
        (gateway.folder / "next").replace(gateway.folder / "data")
        return certificate

    publish("1")
    linked = Certificate(gateway.folder / "tls.pem", gateway.folder / "tls.key")
    for link in (linked.cert, linked.key):
        link.symlink_to(f"data/{link.name}")
    serve(gateway, linked)
    for version in "23":
        published = publish(version)
        wait_until_shown(gateway, published)
    assert certificate_shown(gateway) == published.der


def cut_inside_the_chain(old, new):
    shutil.copyfile(new.key, old.key)
    old.cert.write_text(new.cert.read_text()[:-200])


HALF_WRITTEN = {
    "only-the-certificate": lambda old, new: shutil.copyfile(new.cert, old.cert),
    "an-empty-key": lambda old, new: old.key.write_text(""),
    "a-missing-certificate": lambda old, new: old.cert.unlink(),
    "a-cut-chain": cut_inside_the_chain,
}


@pytest.mark.parametrize("state", HALF_WRITTEN)
def test_a_half_written_pair_leaves_the_old_one_serving_until_it_is_whole(gateway, authority, state):
    installed, renewed = authority.localhost.copy_to(gateway.folder, "api"), authority.issue("localhost")
    serve(gateway, installed)
    HALF_WRITTEN[state](installed, renewed)
    assert gateway.events.wait_for(KEPT).level == "WARN"
    assert certificate_shown(gateway) == authority.localhost.der
    renewed.copy_to(gateway.folder, "api")
    wait_until_shown(gateway, renewed)


@pytest.mark.parametrize("flaw", ["damaged", "expired"])
def test_a_renewal_that_is_cut_in_a_begin_line_or_has_expired_is_not_served(gateway, authority, flaw):
    serve(gateway, authority.localhost.copy_to(gateway.folder, "api"))
    flawed = authority.issue("localhost")
    if flaw == "expired":
        authority.expire(flawed)
    else:
        chain = flawed.cert.read_text()
        flawed.cert.write_text(chain[:chain.rindex("-----BEGIN") + len("-----BEGIN CERT")])
    flawed.copy_to(gateway.folder, "api")
    complaint = {"damaged": "holds a damaged certificate", "expired": "has expired"}[flaw]
    assert gateway.events.wait_for(KEPT, complaint).level == "WARN"
    assert [certificate_shown(gateway) for _ in range(2)] == [authority.localhost.der] * 2
    wait_until_shown(gateway, authority.issue("localhost").copy_to(gateway.folder, "api"))


def test_a_bad_pair_does_not_hold_back_the_renewal_of_another(gateway, authority):
    broken = authority.localhost.copy_to(gateway.folder, "broken")
    serve(gateway, broken, authority.issue("named.test").copy_to(gateway.folder, "named"))
    broken.key.write_text("")
    wait_until_shown(gateway, authority.issue("named.test").copy_to(gateway.folder, "named"), "named.test")
    assert certificate_shown(gateway) == authority.localhost.der


def test_files_named_by_a_reload_are_watched_and_a_refused_reload_does_not_end_that(gateway, authority):
    serve(gateway, authority.localhost)
    installed = authority.localhost.copy_to(gateway.folder, "api")
    gateway.reload(HELLO + listener("https", gateway.https_port, installed) + "[gateway]\nworkers = 2\n")
    assert not gateway.try_reload("mistake")
    wait_until_shown(gateway, authority.issue("localhost").copy_to(gateway.folder, "api"))
