"""A model as one zip archive: `model.json`, its contract's `code`, and `shards/N` if that lists any."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from eth_utils.crypto import keccak

from fedledger.decisions.model_code import ModelCode, departures, shard_addresses
from fedledger.files import read_file, replacing
from fedledger.protocol.consortium_file import HexAddress
from fedledger.protocol.errors import BadFile, BadOption, FedledgerError
from fedledger.protocol.records import Digest, Record, parse
from fedledger.protocol.spec import Spec

_MOST_BYTES = 32 * 2**20
_CARD = "model.json"


class Card(Record):
    format: int = 2
    chain_id: int
    contract: HexAddress
    code_hash: Digest
    """As the auditor certified it."""
    successor: HexAddress | None
    spec: Spec


@dataclass(frozen=True)
class Published:
    card: Card
    code: ModelCode


def write_model_file(path: Path, published: Published) -> None:
    if path.suffix.lower() != ".zip":
        raise BadOption(f"A model's file is a zip archive, so its name must end in .zip; {path} does not.")
    if path.exists() and path.stat().st_size and not _holds_a_model(path):
        raise BadOption(f"{path} exists and is no model's file, so it is left as it is. Choose another name.")
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_CARD, published.card.model_dump_json(indent=1))
        archive.writestr("code", published.code.runtime())
        for index, shard in enumerate(published.code.shards):
            archive.writestr(f"shards/{index}", shard)


def read_model_file(path: Path) -> Published:
    damaged = BadFile(f"{path} is not a model's file, or is damaged. Export the model again.")
    try:
        with zipfile.ZipFile(io.BytesIO(read_file(path, _MOST_BYTES))) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise damaged
            card, runtime = parse(Card, archive.read(_CARD), str(path)), archive.read("code")
            if keccak(runtime).hex() != card.code_hash:
                raise damaged
            shards = [archive.read(f"shards/{index}") for index in range(len(shard_addresses(runtime)))]
    except FedledgerError:
        raise
    except Exception:  # a changed byte can name any method of compression, and each has errors of its own
        raise damaged from None
    code = ModelCode.parse(runtime, shards)
    if departures(runtime, shards, code.provenance, bytes.fromhex(card.code_hash)):
        raise damaged
    return Published(card, code)


def _holds_a_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, _CARD).exists()
