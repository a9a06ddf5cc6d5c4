"""testssl.sh scans a TLS listener that has the default settings."""

import json
import subprocess

from support.configs import proxy_to

SCAN_PATIENCE = 600.0
# All but the simulated clients and the list of every cipher, which are slow and rate nothing new.
CHECKS = ["--protocols", "--standard", "--fs", "--server-preference", "--server-defaults", "--vulnerable"]
BELOW_MEDIUM = {"OK", "INFO", "LOW"}
NOT_ABOUT_THE_GATEWAY = {
    "cert_revocation",  # the test authority has neither a revocation list nor OCSP
    "engine_problem",  # the scanner's own OpenSSL has no GOST engine
}


def scan(port, root, folder):
    """Lists each finding's ID, severity and text."""
    report = folder / "testssl.json"
    run = subprocess.run(
        ["testssl", "--nodns", "none", "--warnings", "batch", "--quiet", "--color", "0", "--add-ca", root,
         "--jsonfile", report, *CHECKS, port.address],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
        timeout=SCAN_PATIENCE)
    print(run.stdout, run.stderr)
    # On a busy host the scanner's client may hang up before its ticket arrives.
    # The system tests cover tickets.
    assert run.returncode == run.stdout.count("Ticket resumption test not possible")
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
