"""EIP-712 signatures, through libsecp256k1: eth-account signs in Python, and is slow to import."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from btclib_libsecp256k1 import keys, recovery
from eth_hash.auto import keccak
from eth_utils.address import to_checksum_address

from fedledger.protocol.task import Address

SIGNATURE_BYTES = 65
_HALF_ORDER = 0x7FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF5D576E7357A4501DDFE92F46681B20A0
_DOMAIN = "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"


def words(*values: int | bytes | Address) -> bytes:
    """abi.encode, for numbers, 32-byte strings and addresses."""
    numbers = (int(value, 16) if isinstance(value, str) else value for value in values)
    return b"".join(value if isinstance(value, bytes) else value.to_bytes(32) for value in numbers)


@lru_cache(maxsize=256)
def hashed(text: str) -> bytes:
    return keccak(text.encode())


@dataclass(frozen=True)
class Domain:
    chain_id: int
    contract: Address
    version: str = "2"

    @cached_property
    def separator(self) -> bytes:
        return keccak(words(hashed(_DOMAIN), hashed("fedledger"), hashed(self.version), self.chain_id, self.contract))

    def digest(self, kind: str, *fields: int | bytes | Address) -> bytes:
        """`kind` spells the type out. A field of bytes or text is given as its hash."""
        return typed_digest(self.separator, kind, *fields)


def typed_digest(separator: bytes, kind: str, *fields: int | bytes | Address) -> bytes:
    return keccak(b"\x19\x01" + separator + keccak(words(hashed(kind), *fields)))


def sign(key: bytes, digest: bytes) -> bytes:
    signature, parity = recovery.sign(digest, key)
    return signature + bytes([27 + parity])


def signer_of(digest: bytes, signature: bytes) -> Address | None:
    """Nobody, for a signature that the contracts would refuse."""
    if len(signature) != SIGNATURE_BYTES or signature[-1] not in (27, 28):
        return None
    if int.from_bytes(signature[32:64]) > _HALF_ORDER:
        return None
    try:
        return _address(recovery.recover(digest, signature[:-1], signature[-1] - 27, compressed=False)[1:])
    except ValueError:
        return None


def address_of(key: bytes) -> Address:
    return _address(public_key_of(key))


def public_key_of(key: bytes) -> bytes:
    return keys.pubkey_from_prvkey(key, compressed=False)[1:]


@lru_cache(maxsize=1024)
def _address(public: bytes) -> Address:
    return to_checksum_address(keccak(public)[12:])
