"""age encryption. Anyone who knows a CID can fetch it, so nothing private is stored in the clear."""

import base64
import binascii
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import batched

import bech32
import pyrage
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from pyrage import x25519

from fedledger.protocol.errors import BadBlob, BadKey

_MANY_READERS = b"fedledger-readers 2\n"
_READERS_OF_A_LOCK = 8


class SecretKey:
    def __init__(self, *texts: str) -> None:
        """The last is the present key. Those before it still open what was encrypted for them."""
        self._identities = [x25519.Identity.from_str(text) for text in reversed(texts)]
        self.recipient = str(self._identities[0].to_public())

    @classmethod
    def from_seed(cls, *seeds: bytes) -> SecretKey:
        words = (bech32.convertbits(seed, 8, 5) or [] for seed in seeds)
        return cls(*(bech32.bech32_encode("age-secret-key-", each).upper() for each in words))


@cache
def is_recipient(text: str) -> bool:
    """Whether encrypting for this key works. A key that is a low-order point parses, and then aborts the library."""
    with suppress(pyrage.RecipientError, ValueError):
        x25519.Recipient.from_str(text)
        point = bytes(bech32.convertbits(bech32.bech32_decode(text)[1] or [], 5, 8, False) or [])
        X25519PrivateKey.generate().exchange(X25519PublicKey.from_public_bytes(point))
        return True
    return False


def encrypt(plain: bytes, recipients: Iterable[str]) -> bytes:
    """Leaves out keys that cannot work: one member's bad key must not stop a round for the others."""
    usable = [x25519.Recipient.from_str(text) for text in dict.fromkeys(recipients) if is_recipient(text)]
    if not usable:
        raise BadKey("None of the readers has a usable encryption key.")
    if len(usable) <= 2 * _READERS_OF_A_LOCK:
        sealed: bytes = pyrage.encrypt(plain, usable)
        return sealed
    # The time to read age's header grows with the square of its length. So many readers share a key, in small groups.
    seed = secrets.token_bytes(32)
    groups = batched(usable, _READERS_OF_A_LOCK, strict=False)
    locks = b" ".join(base64.b64encode(pyrage.encrypt(seed, group)) for group in groups)
    return _MANY_READERS + locks + b"\n" + encrypt(plain, [SecretKey.from_seed(seed).recipient])


def decrypt(sealed: bytes, keys: Iterable[SecretKey]) -> bytes:
    keys = list(keys)
    if not sealed.startswith(_MANY_READERS):
        return _decrypt(sealed, keys)
    locks, _, body = sealed.removeprefix(_MANY_READERS).partition(b"\n")
    seed = b""
    for lock in locks.split():
        with suppress(BadBlob, binascii.Error):
            seed = _decrypt(base64.b64decode(lock), keys)
            break
    if len(seed) != 32:
        raise BadBlob("A blob cannot be decrypted with this key, which is none of its readers'.")
    return _decrypt(body, [SecretKey.from_seed(seed)])


def _decrypt(sealed: bytes, keys: list[SecretKey]) -> bytes:
    try:
        plain: bytes = pyrage.decrypt(sealed, [identity for key in keys for identity in key._identities])
    except (pyrage.DecryptError, OSError) as error:
        raise BadBlob(f"A blob cannot be decrypted with this key: {error}") from None
    return plain
