"""A hub's TLS: its operator's certificate, or one that the hub makes and members pin."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fedledger.files import write_private
from fedledger.protocol.errors import BadFile

_VALID = timedelta(days=20 * 365)


def own_certificate(directory: Path, host: str) -> tuple[Path, bytes]:
    """The file that holds it with its key, and the certificate in DER."""
    if not (path := directory / f"certificate-{host}.pem").exists():
        write_private(path, _self_signed(host))
    return path, x509.load_pem_x509_certificate(path.read_bytes()).public_bytes(serialization.Encoding.DER)


def server_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise BadFile(
            f"{certificate} and its key cannot be used: {error.strerror}. Both must be PEM, with no password."
        ) from None
    return context


def _self_signed(host: str) -> bytes:
    try:
        address: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        address = x509.DNSName(host)
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "fedledger hub")])
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + _VALID
        )
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(serialization.Encoding.PEM) + private
