"""The HTTP client for nodes and hubs. It is libcurl, since a client in Python would take half of a round's time."""

import io
import os
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import certifi
import pycurl

_CONNECT_SECONDS = 5
_REPLY_BYTES = 2**31
_ERROR_BYTES = 4096  # an error's text must fit, however short the answer should be


class NoAnswer(OSError):
    """Its text never holds the URL, in which providers keep their keys."""


class Silence(NoAnswer):
    """The server was reached, and then nothing moved for too long."""


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes
    header_lines: list[bytes]
    is_too_long: bool

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace").strip()

    def header(self, name: str) -> str:
        pairs = (line.decode("latin-1").partition(":") for line in reversed(self.header_lines))
        return next((value.strip() for key, _, value in pairs if key.lower() == name), "")


class WebClient:
    """Threads may share it. It goes through the environment's proxy, but for plain HTTP on this machine."""

    def __init__(self, url: str, certificate: bytes = b"", is_direct: bool = False) -> None:
        """A `certificate`, in DER, is the only one that it then trusts."""
        self._url, self._certificate = url, certificate
        self._is_direct = is_direct or (
            url.startswith("http:") and urlsplit(url).hostname in ("127.0.0.1", "localhost")
        )
        self._idle: list[pycurl.Curl] = []

    def request(
        self,
        target: str = "",
        body: bytes | None = None,
        headers: Sequence[str] = (),
        seconds: float = 60,
        limit: int = _REPLY_BYTES,
    ) -> Reply:
        """A POST if it has a body. It gives up once nothing has moved for `seconds`, and stops reading at `limit`."""
        try:
            curl = self._idle.pop()
        except IndexError:
            curl = self._handle()
        content, lines = io.BytesIO(), list[bytes]()
        curl.setopt(pycurl.URL, (self._url + target).encode())
        curl.setopt(pycurl.POSTFIELDS, body or b"")
        curl.setopt(pycurl.HTTPGET if body is None else pycurl.POST, True)
        curl.setopt(pycurl.HTTPHEADER, ["Expect:", *headers])
        curl.setopt(pycurl.MAXFILESIZE_LARGE, max(limit, _ERROR_BYTES))
        curl.setopt(pycurl.WRITEFUNCTION, content.write)
        curl.setopt(pycurl.HEADERFUNCTION, lines.append)
        curl.setopt(pycurl.XFERINFOFUNCTION, _Patience(seconds).has_run_out)
        try:
            curl.perform()
            failure = 0
        except pycurl.error as error:
            failure = int(error.args[0])
        status, received = curl.getinfo(pycurl.RESPONSE_CODE), content.getvalue()
        content.close()  # the handle keeps both, and either may be a whole model
        curl.setopt(pycurl.POSTFIELDS, b"")
        self._idle.append(curl)
        if failure == pycurl.E_ABORTED_BY_CALLBACK:
            raise Silence("it has fallen silent")
        if failure not in (0, pycurl.E_FILESIZE_EXCEEDED):
            untrusted = failure == pycurl.E_PEER_FAILED_VERIFICATION
            raise NoAnswer("its certificate is not trusted" if untrusted else pycurl.easy_strerror(failure))
        return Reply(status, received, lines, bool(failure) or len(received) > limit)

    def _handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)  # a hub's URL comes from the chain
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.NOPROGRESS, False)
        curl.setopt(pycurl.CONNECTTIMEOUT, _CONNECT_SECONDS)
        curl.unsetopt(pycurl.CAPATH)
        if self._certificate:
            curl.setopt(pycurl.CAINFO_BLOB, ssl.DER_cert_to_PEM_cert(self._certificate))
        elif folder := os.environ.get("SSL_CERT_DIR"):
            curl.setopt(pycurl.CAPATH, folder)
        curl.setopt(pycurl.CAINFO, os.environ.get("SSL_CERT_FILE") or certifi.where())
        if self._is_direct:
            curl.setopt(pycurl.PROXY, "")
        return curl


class _Patience:
    """libcurl asks it at least once a second, which also lets Python act on Ctrl-C."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._moved, self._since = seconds, 0, time.monotonic()

    def has_run_out(self, _to_receive: int, received: int, _to_send: int, sent: int) -> bool:
        if received + sent != self._moved:
            self._moved, self._since = received + sent, time.monotonic()
        return time.monotonic() > self._since + self._seconds


def without_secrets(url: str) -> str:
    """Only its scheme, host and port. Passwords and providers' keys stand in the other parts."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_bare(url: str) -> bool:
    return without_secrets(url) == url.rstrip("/")
