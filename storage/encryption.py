"""age encryption. Anyone who knows a CID can fetch it, so nothing private is stored in the clear."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import bech32
import pyrage
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from pyrage import x25519

from fedledger.protocol.errors import BadBlob, BadKey


class SecretKey:
    def __init__(self, *texts: str) -> None:
        """The last is the present key. Those before it still open what was encrypted for them."""
        self._identities = [x25519.Identity.from_str(text) for text in reversed(texts)]
        self.recipient = str(self._identities[0].to_public())

    @classmethod
    def from_seed(cls, *seeds: bytes) -> "SecretKey":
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
    sealed: bytes = pyrage.encrypt(plain, usable)
    return sealed


def decrypt(sealed: bytes, keys: Iterable[SecretKey]) -> bytes:
    try:
        plain: bytes = pyrage.decrypt(sealed, [identity for key in keys for identity in key._identities])
    except (pyrage.DecryptError, OSError) as error:
        raise BadBlob(f"A blob cannot be decrypted with this key: {error}") from None
    return plain
