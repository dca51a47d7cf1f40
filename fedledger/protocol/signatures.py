"""EIP-712 signatures, through eth-keys: eth-account takes longer to import than most commands run."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from eth_hash.auto import keccak
from eth_keys.backends import get_backend
from eth_keys.datatypes import PrivateKey, Signature
from eth_keys.exceptions import BadSignature
from eth_utils.address import to_checksum_address

from fedledger.protocol.task import Address

SIGNATURE_BYTES = 65
_HALF_ORDER = 0x7FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF5D576E7357A4501DDFE92F46681B20A0
_BACKEND = get_backend()  # coincurve, where that is installed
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
    signature = _private_key(key).sign_msg_hash(digest).to_bytes()
    return signature[:-1] + bytes([27 + signature[-1]])


def signer_of(digest: bytes, signature: bytes) -> Address | None:
    """Nobody, for a signature that the contracts would refuse."""
    if len(signature) != SIGNATURE_BYTES or signature[-1] not in (27, 28):
        return None
    if int.from_bytes(signature[32:64]) > _HALF_ORDER:
        return None
    try:
        public = _BACKEND.ecdsa_recover(
            digest, Signature(signature[:-1] + bytes([signature[-1] - 27]), backend=_BACKEND)
        )
    except BadSignature:
        return None
    return _address(public.to_bytes())


def address_of(key: bytes) -> Address:
    return _address(_private_key(key).public_key.to_bytes())


@lru_cache(maxsize=16)
def _private_key(key: bytes) -> PrivateKey:
    return PrivateKey(bytes(key), _BACKEND)


@lru_cache(maxsize=1024)
def _address(public: bytes) -> Address:
    return to_checksum_address(keccak(public)[12:])
