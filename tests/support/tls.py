"""Certificates for servers on loopback."""

import ssl


def create_server_context(authority):
    """Return a server `SSLContext` with a certificate issued by `authority`, a `trustme.CA`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
