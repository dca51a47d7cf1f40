"""Putting a table, and getting the same bytes back."""

import hashlib
import secrets
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from fedledger.contracts.chain import Signer
from fedledger.contracts.data import DatasetRecord, Datasets, head_of
from fedledger.datasets.packing import Packed, pack
from fedledger.datasets.sources import Source
from fedledger.progress import notify, with_progress
from fedledger.protocol.errors import CheckFailed, NotAllowed, TooLarge, Unavailable
from fedledger.protocol.spec import MAX_BLOB_BYTES
from fedledger.protocol.task import NO_DIGEST, Cid, data_commitment
from fedledger.runtime.blobs import as_tensor, seal
from fedledger.runtime.keys import Keys
from fedledger.runtime.stores import Stores
from fedledger.storage import envelope
from fedledger.storage.encryption import decrypt
from fedledger.tables.table import Table

MAX_PUBLIC_BYTES = 128 * 2**20
MAX_PRIVATE_BYTES = MAX_BLOB_BYTES // 2
CHUNK_BYTES = 90_000  # Arbitrum takes transactions of up to 95,000 bytes

_LABEL: envelope.Label = {"kind": "dataset"}


@dataclass(frozen=True)
class Stored:
    """The number of the new `dataset`, and the `gas` that storing it took."""

    dataset: int
    gas: int


def limit_for(public: bool) -> int:
    return MAX_PUBLIC_BYTES if public else MAX_PRIVATE_BYTES


def _require_size(content: bytes, public: bool) -> None:
    if len(content) > limit_for(public):
        raise TooLarge(f"The table is larger than {limit_for(public) // 2**20} MiB, which is the limit here.")


def put_public(datasets: Datasets, account: Signer, content: bytes, name: str, sheet: str | None = None) -> Stored:
    """Picks up where an interrupted upload of the same file stopped."""
    _require_size(content, public=True)
    source = Source.of_file(name, sheet)
    table = source.numbers(content, name)
    compressed, packed = zlib.compress(content), pack(table)
    for note in table.notes:
        notify(note, warning=True)
    if incomplete := [c.name for c in table.columns.values() if c.name not in {known.name for known in packed.columns}]:
        notify(
            f"Contracts cannot train on {', '.join(map(repr, incomplete))}: not every cell is a number.", warning=True
        )
    chunks = [compressed[at : at + CHUNK_BYTES] for at in range(0, len(compressed), CHUNK_BYTES)]
    receipts = []
    if not (dataset := datasets.id_of(account.address, head := head_of(chunks))):
        width = len(table.columns) if len(packed.columns) == len(table.columns) else 0
        fields = (
            hashlib.sha256(content).digest(),
            head,
            packed.commitment,
            len(chunks),
            width,
            source.model_dump_json(exclude_none=True),
        )
        receipts.append(datasets.create(*fields).send(account))
        dataset = datasets.emitted(receipts[0])[0].args["id"]
    for index in with_progress(range(datasets.record(dataset).chunks_stored, len(chunks)), "Parts stored"):
        receipts.append(datasets.store(dataset, index, chunks[index]).send(account))
    return Stored(dataset, sum(receipt.gas for receipt in receipts))


def put_private(datasets: Datasets, store: Stores, keys: Keys, content: bytes, readers: Sequence[str]) -> Stored:
    _require_size(content, public=False)
    salt = secrets.token_bytes(32)
    cid = store.put(
        seal(_LABEL, {"file": as_tensor(content), "salt": as_tensor(salt)}, [keys.secret.recipient, *readers])
    )
    commitment = data_commitment(salt, hashlib.sha256(content).digest())
    receipt = datasets.create(commitment, cid, NO_DIGEST, 0, 0, "").send(keys.account)
    return Stored(datasets.emitted(receipt)[0].args["id"], receipt.gas)


def get_private(record: DatasetRecord, store: Stores, keys: Keys) -> bytes:
    tensors = envelope.unwrap(decrypt(store.get(Cid(record.content), MAX_BLOB_BYTES), [keys.secret]), _LABEL)
    content, salt = (tensors[name].tobytes() if name in tensors else b"" for name in ("file", "salt"))
    if data_commitment(salt, hashlib.sha256(content).digest()) != record.commitment:
        raise _not_committed(record)
    return content


def get_public(datasets: Datasets, record: DatasetRecord) -> bytes:
    if not record.chunks:
        raise NotAllowed(f"Dataset {record.id} is private, and this needs a public one. Put it with `public`.")
    if record.chunks_stored < record.chunks:
        raise Unavailable(
            f"Only {record.chunks_stored} of the {record.chunks} parts of dataset {record.id} are stored. "
            "Its owner must put it again."
        )
    events = datasets.events(record.created_block, datasets.chain.block_number(), record.id, ["ChunkStored"])
    if len(events) < record.chunks:
        raise Unavailable(
            f"This node has dropped the logs that hold dataset {record.id}. Ask one that keeps its history."
        )
    try:
        content = zlib.decompressobj().decompress(b"".join(event.args["chunk"] for event in events), MAX_PUBLIC_BYTES)
    except zlib.error:
        raise _not_committed(record) from None
    if hashlib.sha256(content).digest() != record.commitment:
        raise _not_committed(record)
    return content


def checked_table(datasets: Datasets, record: DatasetRecord) -> tuple[Table, Packed]:
    """Anyone can run this: it shows that the numbers on which a contract trains are those of the file."""
    content = get_public(datasets, record)
    (created,) = datasets.events(record.created_block, datasets.chain.block_number(), record.id, ["Created"])
    source = Source.recorded(created.args["suffix"])
    table = source.numbers(content, f"dataset {record.id}{source.suffix}")
    if (packed := pack(table)).commitment != record.numbers:
        raise CheckFailed(
            f"The numbers to which dataset {record.id} commits are not those of its file. Do not train on it."
        )
    return table, packed


def _not_committed(record: DatasetRecord) -> CheckFailed:
    return CheckFailed(f"The bytes of dataset {record.id} do not match its commitment. Do not use them.")
