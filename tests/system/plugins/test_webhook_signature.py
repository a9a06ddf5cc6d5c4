"""The shipped plugin that verifies an HMAC of the body."""

import base64
import hmac

import pytest

from support.binary import check_config
from support.configs import proxy_to
from support.shipped_plugins import manual_example

SECRET = "never-to-be-shown"
HEADER = "x-hub-signature-256"
BODY = bytes(range(256)) * 400
UNAUTHENTICATED = (401, "unauthenticated")


def digest(body, algorithm="sha256", secret=SECRET):
    return hmac.digest(secret.encode(), body, algorithm)


def signed(body):
    return {HEADER: "sha256=" + digest(body).hex()}


def plugin(*config, secret=f'"{SECRET}"'):
    items = ", ".join([f"secret = {secret}", *config])
    return f'[plugins.signed]\nfile = "webhook_signature"\nconfig = {{ {items} }}\n'


def start(gateway, backend, *config):
    gateway.start(plugin(*config) + proxy_to(backend, route='filters = ["signed"]')
                  + '[log]\nlevel = "debug"\n')


def test_the_example_in_the_manual(gateway, backend):
    (gateway.folder / "webhook.secret").write_text(SECRET + "\n")
    gateway.start(manual_example("webhook_signature", "toml", backend))
    assert gateway.request("POST", "/hooks/push", signed(BODY), BODY).status == 200
    assert gateway.request("POST", "/hooks/push", {}, BODY).failure == UNAUTHENTICATED


@pytest.mark.parametrize("body", [BODY, b"", None], ids=["large", "empty", "none"])
def test_a_signed_body_reaches_the_backend_unchanged(gateway, backend, protocol, body):
    start(gateway, backend)
    assert gateway.connect(protocol).request("POST", "/", signed(body or b""), body).status == 200
    assert backend.last_request.body == (body or b"")


def test_a_body_of_unknown_length_is_verified_whole(gateway, backend, protocol):
    start(gateway, backend)
    for pieces, status in (([b"one", b"two"], 200), ([b"one", b"two", b"more"], 401)):
        exchange = gateway.connect(protocol).begin_upload("POST", "/", signed(b"onetwo"))
        for piece in pieces:
            exchange.send(piece)
        exchange.finish()
        assert exchange.read_response().status == status
    assert [request.body for request in backend.requests] == [b"onetwo"]


def test_anything_but_the_signature_is_refused_and_the_secret_stays_unseen(gateway, backend):
    start(gateway, backend)
    right = digest(b"body").hex()
    wrong_end = right[:-1] + ("1" if right[-1] == "0" else "0")
    for value in ("", "sha256=", right, "sha512=" + right, "sha256=" + right[:-2], "sha256=" + right + "00",
                  "sha256=" + wrong_end, "sha256=" + "z" * 64, "sha256=" + digest(b"other").hex(),
                  "sha256=" + digest(b"body", secret="other").hex()):
        response = gateway.request("POST", "/", {HEADER: value}, b"body")
        assert response.failure == UNAUTHENTICATED, value
        assert right not in response.text
    assert backend.requests == []
    gateway.stop()
    assert SECRET not in gateway.events.text() + gateway.access.text()


def test_an_unsigned_request_is_refused_before_its_body_comes(gateway, backend, protocol):
    start(gateway, backend)
    assert gateway.connect(protocol).begin_upload("POST", "/").read_response().failure == UNAUTHENTICATED


@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "sha384", "sha512"])
def test_each_algorithm_in_hex_of_either_case(gateway, backend, algorithm):
    start(gateway, backend, f'algorithm = "{algorithm}"')
    signature = digest(BODY, algorithm).hex()
    for spelling in (signature, signature.upper()):
        assert gateway.request("POST", "/", {HEADER: f"{algorithm}={spelling}"}, BODY).status == 200


def test_base64_in_another_header_without_a_prefix(gateway, backend):
    start(gateway, backend, 'header = "X-Signature"', 'prefix = ""', 'encoding = "base64"',
          'algorithm = "sha512"')
    signature = base64.b64encode(digest(b"body", "sha512")).decode()
    assert gateway.request("POST", "/", {"x-signature": signature}, b"body").status == 200
    assert gateway.request("POST", "/", {"x-signature": signature.swapcase()}, b"body").status == 401


def test_a_body_over_the_limit_is_too_large(gateway, backend):
    start(gateway, backend, 'max_body = "1KiB"')
    fits, too_large = b"x" * 1024, b"x" * 1025
    assert gateway.request("POST", "/", signed(fits), fits).status == 200
    assert gateway.request("POST", "/", signed(too_large), too_large).failure == (413, "body_too_large")


MISTAKES = {
    "empty secret": (plugin(secret='""'), "secret"),
    "two secrets": (plugin(secret=f'["{SECRET}", "other"]'), "secret"),
    "unknown algorithm": (plugin('algorithm = "md5"'), "sha256"),
    "unknown encoding": (plugin('encoding = "base32"'), "base64"),
    "empty header": (plugin('header = ""'), "header"),
    "huge limit": (plugin('max_body = "1GiB"'), "64MiB"),
    "unknown key": (plugin('prefx = ""'), "prefx"),
}


@pytest.mark.parametrize("config, words", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_fails_check_without_showing_the_secret(tmp_path, config, words):
    result = check_config(tmp_path, config)
    assert result.returncode != 0
    assert "gatehouse.toml:3" in result.stderr and words in result.stderr, result.stderr
    assert SECRET not in result.stdout + result.stderr


def test_the_secret_is_required(tmp_path):
    result = check_config(tmp_path, '[plugins.signed]\nfile = "webhook_signature"\n')
    assert result.returncode != 0
    assert 'needs "secret"' in result.stderr
