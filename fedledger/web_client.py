"""The HTTP client for nodes and hubs."""

import ssl
from urllib.parse import urlsplit

import httpx

_CONNECT_SECONDS = 5


def web_client(url: str, seconds: float = 60, certificate: bytes = b"") -> httpx.Client:
    """It goes through the environment's proxy, but for plain HTTP on this machine.

    A `certificate`, in DER, is pinned.
    """
    is_secure = url.startswith("https")
    return httpx.Client(
        timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
        trust_env=is_secure or urlsplit(url).hostname not in ("127.0.0.1", "localhost"),
        # Loading the certificate store takes longer than most commands' requests, and plain HTTP never uses it.
        verify=ssl.create_default_context(cadata=certificate) if certificate else is_secure,
    )


def without_secrets(url: str) -> str:
    """Only its scheme, host and port. Passwords and providers' keys stand in the other parts."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_bare(url: str) -> bool:
    return without_secrets(url) == url.rstrip("/")
