"""A private authority, with a certificate for a server on loopback and one for a client."""

import trustme


def issue(folder):
    """Write the files, and return a target's `tls`. The server's key and certificate are in server.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name, subject in (("server", "127.0.0.1"), ("client", "client.example")):
        authority.issue_cert(subject).private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    return {"ca": str(folder / "ca.pem"), "cert": str(folder / "client.pem")}
