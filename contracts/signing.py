"""Transactions as eth-account encodes them, signed through libsecp256k1. Only a sender pays for the slow import."""

from typing import Any

from eth_account import Account
from eth_keys.backends.native.main import NativeECCBackend
from eth_keys.datatypes import PrivateKey, PublicKey, Signature

from fedledger.protocol import signatures


class _Libsecp256k1(NativeECCBackend):
    """eth-keys would sign in Python, which is slow, and takes a time that depends on the key."""

    def ecdsa_sign(self, msg_hash: bytes, private_key: PrivateKey) -> Signature:
        signature = signatures.sign(private_key.to_bytes(), msg_hash)
        return Signature(signature[:-1] + bytes([signature[-1] - 27]), backend=self)

    def private_key_to_public_key(self, private_key: PrivateKey) -> PublicKey:
        return PublicKey(signatures.public_key_of(private_key.to_bytes()), backend=self)


def signed(transaction: dict[str, Any], key: bytes) -> tuple[str, str]:
    """Its hash and its bytes, in hex."""
    result = Account.sign_transaction(transaction, PrivateKey(key, _Libsecp256k1()))
    return result.hash.to_0x_hex(), result.raw_transaction.to_0x_hex()
