"""Addresses as text and as bytes. eth-utils does the same, and takes a tenth of a prediction's time to import."""

from eth_hash.auto import keccak

from fedledger.protocol.task import Address


def from_bytes(raw: bytes) -> Address:
    """With the checksum of EIP-55."""
    marks = keccak(raw.hex().encode()).hex()
    return "0x" + "".join(d.upper() if mark >= "8" else d for d, mark in zip(raw.hex(), marks, strict=False))


def to_bytes(address: Address) -> bytes:
    return bytes.fromhex(address.removeprefix("0x"))
