"""A model as one zip archive.

It holds `model.json` and `model-card.txt`. Beside those it holds the contract's `code` and any `shards/N`, or else a
custom model's `weights.safetensors`.
"""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from eth_hash.auto import keccak

from fedledger.decisions.model_code import ModelCode, departures, shard_addresses
from fedledger.files import read_file
from fedledger.predicting.card import Card
from fedledger.protocol.aggregation import Weights, digest
from fedledger.protocol.errors import BadFile, FedledgerError
from fedledger.protocol.records import parse
from fedledger.protocol.spec import MAX_BLOB_BYTES

_CARD, _WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Certified:
    card: Card
    model: ModelCode | Weights


def model_file(certified: Certified) -> bytes:
    card, model, content = certified.card, certified.model, io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_CARD, card.model_dump_json(indent=1))
        archive.writestr("model-card.txt", card.text())
        if isinstance(model, ModelCode):
            archive.writestr("code", model.runtime())
            for index, shard in enumerate(model.shards):
                archive.writestr(f"shards/{index}", shard)
        else:
            archive.writestr(_WEIGHTS, safetensors.numpy.save(model), zipfile.ZIP_STORED)
    return content.getvalue()


def read_model_file(path: Path) -> Certified:
    damaged = BadFile(f"{path} is not a model's file, or is damaged. Export the model again.")
    try:
        with zipfile.ZipFile(io.BytesIO(read_file(path, MAX_BLOB_BYTES))) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BLOB_BYTES:
                raise damaged
            card = parse(Card, archive.read(_CARD), str(path))
            model = _weights(archive, card) if card.spec.model.code else _code(archive, card)
    except FedledgerError:
        raise
    except Exception:  # a changed byte can name any method of compression, and each has errors of its own
        raise damaged from None
    if not model:
        raise damaged
    return Certified(card, model)


def holds_a_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, _CARD).exists()


def _weights(archive: zipfile.ZipFile, card: Card) -> Weights | None:
    weights = safetensors.numpy.load(archive.read(_WEIGHTS))
    return weights if digest(weights).hex() == card.certificate.model_digest else None


def _code(archive: zipfile.ZipFile, card: Card) -> ModelCode | None:
    if (its_hash := keccak(runtime := archive.read("code"))).hex() != card.certificate.code_hash:
        return None
    shards = [archive.read(f"shards/{index}") for index in range(len(shard_addresses(runtime)))]
    code = ModelCode.parse(runtime, shards)
    return None if departures(runtime, shards, code.provenance, its_hash) else code
