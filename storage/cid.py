"""CIDs as text, and as a function of a blob's bytes."""

import base64
import hashlib

from fedledger.protocol.task import Cid

CHUNK_BYTES = 262_144
LINKS_PER_NODE = 174

_PREFIX = bytes.fromhex("01701220")  # CIDv1, dag-pb, SHA-256, 32 bytes


def to_text(cid: Cid) -> str:
    return "b" + base64.b32encode(_PREFIX + cid).decode().lower().rstrip("=")


def from_text(text: str) -> Cid:
    return Cid(base64.b32decode(text[1:].upper() + "=" * (-len(text[1:]) % 8)).removeprefix(_PREFIX))


def of(blob: bytes) -> Cid:
    """The CID that `BlobStore.put` gets from Kubo: a balanced UnixFS tree with dag-pb leaves.

    Computing it here is what lets an audit check a bundle with no IPFS node, and a reader distrust its own node.
    """
    # A node is its digest, the bytes of the blob under it, and the bytes of its whole tree.
    level = []
    for at in range(0, len(blob) or 1, CHUNK_BYTES):
        chunk = blob[at : at + CHUNK_BYTES]
        block = _field(1, _number(1, 2) + (_field(2, chunk) if chunk else b"") + _number(3, len(chunk)))
        level.append((hashlib.sha256(block).digest(), len(chunk), len(block)))
    while len(level) > 1:
        level = [_parent(level[at : at + LINKS_PER_NODE]) for at in range(0, len(level), LINKS_PER_NODE)]
    return Cid(level[0][0])


def _parent(children: list[tuple[bytes, int, int]]) -> tuple[bytes, int, int]:
    size = sum(child[1] for child in children)
    links = (_field(1, _PREFIX + digest) + _field(2, b"") + _number(3, tree) for digest, _, tree in children)
    unixfs = _number(1, 2) + _number(3, size) + b"".join(_number(4, child[1]) for child in children)
    block = b"".join(_field(2, link) for link in links) + _field(1, unixfs)
    return hashlib.sha256(block).digest(), size, len(block) + sum(child[2] for child in children)


def _field(tag: int, value: bytes) -> bytes:
    return bytes([tag << 3 | 2]) + _varint(len(value)) + value


def _number(tag: int, value: int) -> bytes:
    return bytes([tag << 3]) + _varint(value)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
