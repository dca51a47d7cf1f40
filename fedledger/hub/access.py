"""Who sends a request to a hub.

A member's key vouches once for an access key, which its home keeps with no password, and that signs each request. So
commands that only read need no password. An access key moves no money and opens no blob, and it lapses with the key.
"""

import hashlib
import secrets
import time
from functools import lru_cache
from typing import Self

from eth_hash.auto import keccak

from fedledger.protocol import signatures
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.records import Digest, Record
from fedledger.protocol.signatures import Domain, hashed
from fedledger.protocol.task import NO_ADDRESS, Address

CLOCK_SECONDS = 300
"""How far a request's time may lie from the hub's."""

_SCHEME = "Fedledger"
_GRANT = "Access(address key)"
_REQUEST = "Request(string method,string target,uint256 time,bytes32 body)"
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
        grant = signatures.sign(members_key, _EVERYWHERE.digest(_GRANT, signatures.address_of(key)))
        return cls(holder=signatures.address_of(members_key), key=key.hex(), grant=grant.hex())

    def authorization(self, hub: Domain, method: str, target: str, body: bytes) -> str:
        """`hub` names the hub's operator, so that no hub can pass a request off at another."""
        now, its_hash = int(time.time()), hashlib.sha256(body).digest()
        signature = signatures.sign(bytes.fromhex(self.key), _digest(hub, method, target, now, its_hash))
        return f"{_SCHEME} {now} {its_hash.hex()} {signature.hex()} {self.grant}"


def authenticate(authorization: str, hub: Domain, method: str, target: str) -> tuple[Address, bytes]:
    """The member's key, and the SHA-256 that the body must have. Any change makes the key that of a stranger."""
    try:
        scheme, stated, *parts = authorization.split()
        moment, (its_hash, signature, grant) = int(stated), map(bytes.fromhex, parts)
        if abs(skew := moment - time.time()) > CLOCK_SECONDS:
            raise NotAllowed(f"This machine's clock is {skew:+,.0f} seconds from the hub's. Set it right.")
        signer = signatures.signer_of(_digest(hub, method, target, moment, its_hash), signature)
    except (ValueError, OverflowError) as error:
        if isinstance(error, NotAllowed):
            raise
        scheme, signer = "", None
    if scheme != _SCHEME or not signer or not (holder := _holder(signer, grant)):
        raise NotAllowed("A hub answers only requests that a member has signed.")
    return holder, its_hash


@lru_cache(maxsize=1024)
def _holder(access_key: Address, grant: bytes) -> Address | None:
    return signatures.signer_of(_EVERYWHERE.digest(_GRANT, access_key), grant)


def _digest(hub: Domain, method: str, target: str, moment: int, its_hash: bytes) -> bytes:
    return hub.digest(_REQUEST, hashed(method), keccak(target.encode(errors="replace")), moment, its_hash)
