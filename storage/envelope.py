"""The plain text inside an encrypted blob: a line of JSON that says what it is, then safetensors."""

import json

import safetensors.numpy

from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadBlob, NewerFormat, require_version

FORMAT = 1
_LABEL_BYTES = 512  # eth-account lifts the recursion limit, so deeply nested JSON would crash the interpreter
Label = dict[str, str | int]


class NewerBlob(BadBlob):
    """Its sender may have done nothing worse than upgrade first."""


def wrap(label: Label, tensors: Weights) -> bytes:
    return head(label) + safetensors.numpy.save(tensors)


def head(label: Label) -> bytes:
    return json.dumps({"format": FORMAT, **label}).encode() + b"\n"


def unwrap(plain: bytes, label: Label) -> Weights:
    """Refuses a blob that says it is anything else, so that a copied CID is worth nothing."""
    first_line, _, body = plain.partition(b"\n")
    try:
        found = json.loads(first_line[:_LABEL_BYTES])
        require_version("A blob", found.pop("format"), FORMAT)
        tensors = safetensors.numpy.load(body)
    except NewerFormat as error:
        raise NewerBlob(str(error)) from None
    except (ValueError, TypeError, KeyError, AttributeError, safetensors.SafetensorError) as error:
        raise BadBlob(f"A blob is not a valid {label['kind']} ({type(error).__name__}).") from None
    if found != label:
        raise BadBlob(f"A blob was made for another task, round, sender or model than this {label['kind']}.")
    return tensors


def size_limit(tensors: Weights) -> int:
    """The most that an encrypted blob with this layout takes, with a full roster of readers."""
    return sum(tensor.nbytes + tensor.nbytes // 1000 + len(name) + 256 for name, tensor in tensors.items()) + 32_768
