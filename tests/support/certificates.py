"""A throwaway certificate authority, made with the openssl program."""

import shutil
import ssl
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support.programs import run_program

KEY_OPTIONS = {
    "ecdsa": ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
    "rsa": ["-newkey", "rsa:2048"],
}


@dataclass(frozen=True)
class Certificate:
    cert: Path  # followed by any intermediates
    key: Path

    @property
    def toml(self) -> str:
        return f'{{ cert = "{self.cert}", key = "{self.key}" }}'

    @property
    def der(self) -> bytes:
        leaf, footer, _ = self.cert.read_text().partition(ssl.PEM_FOOTER)
        return ssl.PEM_cert_to_DER_cert(leaf + footer)

    def copy_to(self, folder: Path, name: str) -> "Certificate":
        copy = Certificate(folder / f"{name}.pem", folder / f"{name}.key")
        shutil.copyfile(self.cert, copy.cert)
        shutil.copyfile(self.key, copy.key)
        return copy


class Authority:
    """Issues through an intermediate, so a client that trusts only `root` needs the whole chain."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        as_authority = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"]
        root = self._make("Test Root", as_authority, None, "ecdsa")
        self._intermediate = self._make("Test Intermediate", as_authority, root, "ecdsa")
        self.root = root.cert
        self.localhost = self.issue("localhost", "127.0.0.1", "::1", "*.example.test")

    def issue(self, *names: str, key_type: str = "ecdsa") -> Certificate:
        alternatives = ",".join(f"{'IP' if _is_address(name) else 'DNS'}:{name}" for name in names)
        extensions = ["basicConstraints=critical,CA:FALSE", f"subjectAltName={alternatives}"]
        leaf = self._make(names[0], extensions, self._intermediate, key_type)
        leaf.cert.write_text(leaf.cert.read_text() + self._intermediate.cert.read_text())
        return leaf

    def _make(self, subject: str, extensions: Sequence[str], issuer: Certificate | None,
              key_type: str) -> Certificate:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        made = Certificate(folder / "cert.pem", folder / "key.pem")
        command = ["openssl", "req", "-x509", "-noenc", "-days", "90", "-subj", f"/CN={subject}",
                   *KEY_OPTIONS[key_type], "-out", str(made.cert), "-keyout", str(made.key)]
        for extension in extensions:
            command += ["-addext", extension]
        if issuer:
            command += ["-CA", str(issuer.cert), "-CAkey", str(issuer.key)]
        run_program(*command)
        return made


def client_context(trusted: Path, alpn: Sequence[str] = (),
                   version: ssl.TLSVersion | None = None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=trusted)
    if alpn:
        context.set_alpn_protocols(alpn)
    if version:
        context.minimum_version = context.maximum_version = version
    return context


def _is_address(name: str) -> bool:
    return ":" in name or name.replace(".", "").isdigit()
