"""Addresses as text and as bytes. eth-utils does the same, and takes a tenth of a prediction's time to import."""

from eth_hash.auto import keccak

from fedledger.protocol.task import Address


def from_bytes(raw: bytes) -> Address:
    """With the checksum of EIP-55."""
    marks = keccak(_whole(raw).hex().encode()).hex()
    return "0x" + "".join(d.upper() if mark >= "8" else d for d, mark in zip(raw.hex(), marks, strict=False))


def to_bytes(address: Address) -> bytes:
    return _whole(bytes.fromhex(address.removeprefix("0x")))


def _whole(raw: bytes) -> bytes:
    if len(raw) != 20:
        raise ValueError(f"An address has 20 bytes, and this has {len(raw)}.")
    return raw
