"""Which signatures the jwt filter believes: the key decides the algorithm, and the token nothing."""

import hmac
import json

import jwt

from support.guards import guarded, hashed, key_of, verdict, verdicts
from support.protocol import jose_examples
from support.tokens import (ANY_AUDIENCE, SECRET, assembled, base64url, bearer, claims, key_set, signer,
                            tampered)

ALGORITHMS = {
    "secret": ["HS256", "HS384", "HS512"],
    "RSA": ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    "P-256": ["ES256"], "P-384": ["ES384"], "P-521": ["ES512"], "Ed25519": ["EdDSA"], "Ed448": ["EdDSA"],
}


def with_file(gateway, name, text, *keys, setting="jwks_file"):
    (gateway.folder / f"{name}.keys").write_text(text)
    return guarded(name, "jwt", f'{setting} = "{name}.keys"', ANY_AUDIENCE, *keys)


def with_key(gateway, kind):
    if kind == "secret":
        return guarded(kind, "jwt", f'secret = "{SECRET}"')
    return with_file(gateway, kind, signer(kind).pem, setting="public_key")


def judge(gateway, name, tokens):
    client = gateway.http1()
    return verdicts(gateway, {case: client.get(f"/{name}", bearer(token)) for case, token in tokens.items()})


def test_each_algorithm_verifies_with_its_own_key_and_no_other(gateway):
    gateway.start("".join(with_key(gateway, kind) for kind in ALGORITHMS))
    tokens = {(kind, algorithm): signer(kind).token(algorithm)
              for kind, algorithms in ALGORITHMS.items() for algorithm in algorithms}
    for kind, own in ALGORITHMS.items():
        assert judge(gateway, kind, tokens) == {
            (by, algorithm): "passed" if by == kind else "bad_signature" if algorithm in own
            else "wrong_algorithm" for by, algorithm in tokens}
        changed = {case: tampered(token) for case, token in tokens.items() if case[0] == kind}
        assert set(judge(gateway, kind, changed).values()) == {"bad_signature"}


def test_a_key_set_holds_every_kind_and_finds_a_key_with_or_without_its_kid(gateway):
    signers = {kind: signer(kind, kind) for kind in ALGORITHMS}
    gateway.start(with_file(gateway, "set", key_set(signer("P-256", "other"), *signers.values())))
    named = {(kind, algorithm): signers[kind].token(algorithm)
             for kind, algorithms in ALGORITHMS.items() for algorithm in algorithms}
    nameless = {kind: assembled({"alg": each.algorithm}, claims(), each.sign)
                for kind, each in signers.items()}
    assert judge(gateway, "set", named | nameless) == dict.fromkeys(named | nameless, "passed")
    assert judge(gateway, "set", {
        "another key's kid": signers["P-256"].token(header={"kid": "other"}),
        "the kid of another kind": signers["P-256"].token(header={"kid": "RSA"}),
        "unknown kid": signers["P-256"].token(header={"kid": "nobody"}),
    }) == {"another key's kid": "bad_signature", "the kid of another kind": "wrong_algorithm",
           "unknown kid": "unknown_key"}


def test_files_of_keys_may_be_saved_with_a_bom_and_crlf(gateway):
    def save(name, text):
        (gateway.folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    save("keys.toml", f"acme = {hashed('key-of-acme')}\n")
    save("keys.json", json.dumps({"keys": [signer().jwk()]}, indent=2) + "\n")
    save("key.pem", signer().pem)
    save("jwt.secret", SECRET + "\n")
    gateway.start(guarded("partners", "api_key", 'keys_file = "keys.toml"')
                  + guarded("set", "jwt", 'jwks_file = "keys.json"', ANY_AUDIENCE)
                  + guarded("pem", "jwt", 'public_key = "key.pem"', ANY_AUDIENCE)
                  + guarded("secret", "jwt", 'secret = "${file:jwt.secret}"'))
    save(gateway.config_path.name, gateway.config_path.read_text())
    gateway.reload()
    callers = {"partners": key_of("acme"), "set": bearer(signer().token()), "pem": bearer(signer().token()),
               "secret": bearer(signer("secret").token())}
    responses = {name: gateway.get(f"/{name}", headers) for name, headers in callers.items()}
    assert verdicts(gateway, responses) == dict.fromkeys(callers, "passed")


def test_a_key_may_be_pem_text_a_certificate_a_lone_jwk_or_a_secret_in_a_file(gateway, authority):
    (gateway.folder / "jwt.secret").write_text(SECRET + "\n")
    gateway.start(guarded("text", "jwt", f"public_key = {json.dumps(signer().pem)}", ANY_AUDIENCE)
                  + guarded("certificate", "jwt", f'public_key = "{authority.localhost.cert}"', ANY_AUDIENCE)
                  + with_file(gateway, "lone", json.dumps(signer().jwk()))
                  + guarded("filed", "jwt", 'secret = "${file:jwt.secret}"'))
    tokens = {"text": signer().token(header={"kid": "any"}), "lone": signer().token(),
              "certificate": jwt.encode(claims(), authority.localhost.key.read_text(), "ES256"),
              "filed": signer("secret").token()}
    responses = {name: gateway.get(f"/{name}", bearer(token)) for name, token in tokens.items()}
    assert verdicts(gateway, responses) == dict.fromkeys(tokens, "passed")


def test_the_examples_of_the_rfcs(gateway):
    """Their tokens ended in 2011, which is found only once the signature has been believed."""
    examples = jose_examples.TOKENS | jose_examples.SIGNED_TEXTS
    gateway.start("".join(with_file(gateway, name, key_set(key)) for name, (key, _) in examples.items()))
    for name, (_, token) in jose_examples.TOKENS.items():
        assert judge(gateway, name, {1: token, 2: tampered(token), 3: jose_examples.UNSECURED}) == {
            1: "expired", 2: "bad_signature", 3: "unsigned"}, name
    for name, (_, token) in jose_examples.SIGNED_TEXTS.items():
        assert judge(gateway, name, {1: token, 2: tampered(token)}) == {1: "malformed", 2: "bad_signature"}
    private = jwt.PyJWK({**examples["rfc8037-a4"][0], "d": jose_examples.ED25519_PRIVATE}).key
    assert gateway.get("/rfc8037-a4", bearer(jwt.encode(claims(), private, "EdDSA"))).status == 200


def test_a_token_cannot_choose_how_it_is_verified(gateway, scripted):
    rsa, stranger = signer("RSA", "rsa"), signer("RSA", "stranger")
    gateway.start(with_file(gateway, "pem", rsa.pem, setting="public_key")
                  + with_file(gateway, "set", key_set(rsa)))

    def made(sign, **header):
        return assembled({"alg": "RS256", "kid": "rsa", **header}, claims(), sign)

    def keyed_with(text):
        return made(lambda data: hmac.digest(text.encode(), data, "sha256"), alg="HS256")

    head, _, signature = rsa.token().split(".")
    cases = {
        "as it should be": (made(rsa.sign), "passed"),
        "the PEM as a secret": (keyed_with(rsa.pem), "wrong_algorithm"),
        "the JWK as a secret": (keyed_with(json.dumps(rsa.jwk())), "wrong_algorithm"),
        "an empty secret": (keyed_with(""), "wrong_algorithm"),
        "none": (made(lambda data: b"", alg="none"), "unsigned"),
        "none with a signature": (made(rsa.sign, alg="none"), "unsigned"),
        "another padding": (made(rsa.sign, alg="PS256"), "bad_signature"),
        "another hash": (made(rsa.sign, alg="RS512"), "bad_signature"),
        "its own key": (made(stranger.sign, jwk=stranger.jwk(kid="rsa")), "bad_signature"),
        "a link to its key": (made(stranger.sign, jku=scripted.url, x5u=scripted.url), "bad_signature"),
        "other claims": (f"{head}.{base64url(json.dumps(claims(sub='root')).encode())}.{signature}",
                         "bad_signature"),
    }
    refused = {
        "None": made(lambda data: b"", alg="None"), "no signature": made(lambda data: b""),
        "lower case": made(rsa.sign, alg="rs256"), "crit": made(rsa.sign, crit=["exp"], exp=1),
        "a longer signature": made(lambda data: b"\0" + rsa.sign(data)),
    }
    for name in ("pem", "set"):
        assert judge(gateway, name, {case: token for case, (token, _) in cases.items()}) == {
            case: outcome for case, (_, outcome) in cases.items()}
        for case, token in refused.items():
            assert gateway.get(f"/{name}", bearer(token)).status == 401, case
    assert not scripted.has_waiting_connection()


def test_a_signature_of_zeros_or_of_the_wrong_length_is_bad(gateway):
    gateway.start("".join(with_key(gateway, kind) for kind in ALGORITHMS))
    spoilers = {"zeros": lambda good: bytes(len(good)), "half": lambda good: good[:len(good) // 2],
                "one byte": lambda good: good[:1], "longer": lambda good: good + b"\0"}
    for kind in ALGORITHMS:
        key = signer(kind)
        tokens = {case: assembled({"alg": key.algorithm}, claims(), lambda data: spoil(key.sign(data)))
                  for case, spoil in spoilers.items()}
        assert judge(gateway, kind, tokens) == dict.fromkeys(tokens, "bad_signature"), kind


def test_algorithms_and_a_jwks_alg_narrow_what_a_key_verifies(gateway):
    rsa = signer("RSA")
    gateway.start(with_file(gateway, "listed", key_set(rsa), 'algorithms = ["PS256"]')
                  + with_file(gateway, "marked", key_set(rsa.jwk(alg="PS256"))))
    tokens = {algorithm: rsa.token(algorithm) for algorithm in ("PS256", "PS384", "RS256")}
    for name in ("listed", "marked"):
        assert judge(gateway, name, tokens) == {
            "PS256": "passed", "PS384": "wrong_algorithm", "RS256": "wrong_algorithm"}


def test_keys_that_are_weak_or_not_for_signing_verify_nothing(gateway):
    good, weak, sealing = signer("P-256", "good"), signer("RSA-1024", "weak"), signer("RSA", "rsa")
    gateway.start(with_file(gateway, "set", key_set(weak, sealing.jwk(use="enc"), {"kty": "new"}, good)))
    assert judge(gateway, "set", {each.kid: each.token() for each in (good, weak, sealing)}) == {
        "good": "passed", "weak": "unknown_key", "rsa": "unknown_key"}


def test_a_reload_reads_the_file_again_and_forgets_the_tokens_of_a_removed_key(gateway):
    old, new = signer("P-256", "old"), signer("P-256", "new")
    tokens = {"old": old.token(), "new": new.token()}
    gateway.start(with_file(gateway, "set", key_set(old)))
    assert judge(gateway, "set", tokens) == {"old": "passed", "new": "unknown_key"}
    gateway.reload(with_file(gateway, "set", key_set(new)))
    assert judge(gateway, "set", tokens) == {"old": "unknown_key", "new": "passed"}
    assert not gateway.try_reload(with_file(gateway, "set", "{"))
    assert verdict(gateway, gateway.get("/set", bearer(tokens["new"]))) == "passed"


def test_a_reload_of_an_empty_key_set_withdraws_every_key(gateway):
    token = {"remembered": signer().token()}
    gateway.start(with_file(gateway, "set", key_set(signer())))
    assert judge(gateway, "set", token) == {"remembered": "passed"}
    gateway.reload(with_file(gateway, "set", key_set()))
    assert judge(gateway, "set", token) == {"remembered": "unknown_key"}
