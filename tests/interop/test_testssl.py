"""testssl.sh scans a TLS listener that has the default settings."""

import json
import subprocess

from support.configs import proxy_to

SCAN_TIMEOUT = 600.0
# All but the simulated clients and the list of every cipher, which are slow and rate nothing new.
CHECKS = ["--protocols", "--standard", "--fs", "--server-preference", "--server-defaults", "--vulnerable"]
BELOW_MEDIUM = {"OK", "INFO", "LOW"}
NOT_ABOUT_THE_GATEWAY = {
    "cert_revocation",  # the test authority has neither a revocation list nor OCSP
    "engine_problem",  # the scanner's own OpenSSL has no GOST engine
}
# A TLS 1.3 ticket comes after the handshake, and the scanner's client hangs up as soon as its input ends.
# So the input of a client that is to save a session stays open until it has, or for ten seconds.
OPENSSL_THAT_AWAITS_ITS_TICKET = r"""#!/bin/bash
[[ $* =~ -sess_out\ ([^ ]+) ]] || exec openssl "$@"
session=${BASH_REMATCH[1]}
for _ in {1..200}; do [[ -s $session ]] && break; sleep 0.05; done | openssl "$@"
"""


def scan(port, root, folder):
    """Lists each finding's ID, severity and text."""
    report = folder / "testssl.json"
    openssl = folder / "openssl"
    openssl.write_text(OPENSSL_THAT_AWAITS_ITS_TICKET)
    openssl.chmod(0o755)
    run = subprocess.run(
        ["testssl", "--nodns", "none", "--warnings", "batch", "--quiet", "--color", "0", "--add-ca", root,
         "--openssl", openssl, "--jsonfile", report, *CHECKS, port.address],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
        timeout=SCAN_TIMEOUT)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    # With several certificates, an ID is followed by the certificate's number.
    return [(finding["id"].split()[0], finding["severity"], finding["finding"])
            for finding in json.loads(report.read_text())]


def test_nothing_of_medium_severity_or_above_is_found(gateway, backend, authority, tmp_path):
    ecdsa, rsa = (authority.issue("127.0.0.1", key_type=key_type) for key_type in ("ecdsa", "rsa"))
    gateway.start(proxy_to(backend) + f"""
        [listeners.https]
        address = "{gateway.https_port.address}"
        certificates = [{ecdsa.toml}, {rsa.toml}]
    """)

    findings = scan(gateway.https_port, authority.root, tmp_path)

    assert [(check, severity, text) for check, severity, text in findings
            if severity not in BELOW_MEDIUM and check not in NOT_ABOUT_THE_GATEWAY] == []
    # A scan that stopped early would find nothing too.
    passed = {check for check, severity, _ in findings if severity == "OK"}
    assert passed >= {"TLS1_2", "TLS1_3", "ALPN_HTTP2", "heartbleed", "secure_client_renego", "RC4"}
    assert {text.split()[0] for check, _, text in findings if check == "cert_keySize"} == {"EC", "RSA"}
    assert ("sessionresumption_ticket", "INFO", "supported") in findings
