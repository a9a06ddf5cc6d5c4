"""Listener tables, and what a TLS listener shows to a client."""

import ssl

from support.certificates import Certificate, client_context
from support.gateway import Gateway
from support.ports import Port

TLS_VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}


def listener(name: str, port: Port, *certificates: Certificate, keys: str = "") -> str:
    """`keys` are further keys of the table."""
    listed = f"certificates = [{', '.join(each.toml for each in certificates)}]\n" if certificates else ""
    return f'[listeners.{name}]\naddress = "{port.address}"\n{listed}{keys}\n'


def any_hostname_context(gateway: Gateway) -> ssl.SSLContext:
    """Verifies the chain but not the name, so that any certificate of the authority can be seen."""
    context = client_context(gateway.authority.root)
    context.check_hostname = False
    return context


def certificate_shown(gateway: Gateway, server_name: str | None = "localhost",
                      context: ssl.SSLContext | None = None) -> bytes | None:
    sock = gateway.open_tls(context or any_hostname_context(gateway), server_name)
    assert isinstance(sock.socket, ssl.SSLSocket)
    shown = sock.socket.getpeercert(binary_form=True)
    sock.close()
    return shown
