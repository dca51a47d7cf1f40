"""Who sends a request to a hub.

A member's key vouches once for an Ed25519 access key, which its home keeps with no password, and that signs each
request. So commands that only read need no password. It moves no money, opens no blob, and lapses with that key.
"""

import hashlib
import secrets
import time
from functools import lru_cache
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from fedledger.protocol import signatures
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.records import Digest, Record
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import NO_ADDRESS, Address

CLOCK_SECONDS = 300
"""How far a request's time may lie from the hub's."""

_SCHEME = "Fedledger"
_GRANT = "Access(bytes32 key)"
_EVERYWHERE = Domain(0, NO_ADDRESS)


class Access(Record):
    format: int = 2
    holder: Address
    """The address of the member's key."""
    key: Digest
    grant: str

    @classmethod
    def granted_by(cls, members_key: bytes) -> Self:
        key = secrets.token_bytes(32)
        grant = signatures.sign(members_key, _EVERYWHERE.digest(_GRANT, _pair(key.hex())[1]))
        return cls(holder=signatures.address_of(members_key), key=key.hex(), grant=grant.hex())

    def authorization(self, hub: Domain, method: str, target: str, body: bytes) -> str:
        """`hub` names the hub's operator, so that no hub can pass a request off at another."""
        now, its_hash = int(time.time()), hashlib.sha256(body).digest()
        private, public = _pair(self.key)
        signature = private.sign(_request(hub, method, target, now, its_hash))
        return f"{_SCHEME} {now} {its_hash.hex()} {signature.hex()} {public.hex()} {self.grant}"


def authenticate(authorization: str, hub: Domain, method: str, target: str) -> tuple[Address, bytes]:
    """The member's key, and the SHA-256 that the body must have."""
    unsigned = NotAllowed("A hub answers only requests that a member has signed.")
    try:
        scheme, stated, *parts = authorization.split()
        moment, (its_hash, signature, public, grant) = int(stated), map(bytes.fromhex, parts)
        Ed25519PublicKey.from_public_bytes(public).verify(signature, _request(hub, method, target, moment, its_hash))
        skew = moment - time.time()
    except ValueError, OverflowError, InvalidSignature:
        raise unsigned from None
    if abs(skew) > CLOCK_SECONDS:
        raise NotAllowed(f"This machine's clock is {skew:+,.0f} seconds from the hub's. Set it right.")
    if scheme != _SCHEME or not (holder := _holder(public, grant)):
        raise unsigned
    return holder, its_hash


@lru_cache(maxsize=16)
def _pair(key: str) -> tuple[Ed25519PrivateKey, bytes]:
    private = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(key))
    return private, private.public_key().public_bytes_raw()


@lru_cache(maxsize=1024)
def _holder(access_key: bytes, grant: bytes) -> Address | None:
    return signatures.signer_of(_EVERYWHERE.digest(_GRANT, access_key), grant)


def _request(hub: Domain, method: str, target: str, moment: int, its_hash: bytes) -> bytes:
    return f"{_SCHEME} {hub.separator.hex()} {moment} {its_hash.hex()} {method} {target}".encode(errors="replace")
