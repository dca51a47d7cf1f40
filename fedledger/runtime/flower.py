"""Flower's messages outside Flower's runtime: the chain and IPFS carry them, and no SuperLink is needed."""

import time

from flwr.app import Array, ArrayRecord, Message, Metadata, RecordDict

from fedledger.protocol.aggregation import Weights


def to_record(weights: Weights) -> ArrayRecord:
    return ArrayRecord({name: Array(tensor) for name, tensor in weights.items()})


def to_weights(record: ArrayRecord) -> Weights:
    return {name: array.numpy() for name, array in record.items()}


def message(content: RecordDict, task: int, round_number: int, seat: int, kind: str = "train") -> Message:
    """A trainer's seat stands for its node, in either direction."""
    metadata = Metadata(
        run_id=task,
        message_id=f"{round_number}/{seat}",
        src_node_id=seat,
        dst_node_id=seat,
        reply_to_message_id="",
        group_id=str(round_number),
        created_at=time.time(),
        ttl=10**9,  # the contract keeps the deadlines
        message_type=kind,
    )
    # The public constructors need the identity that only Flower's own runtime sets.
    return Message(content=content, metadata=metadata)  # type: ignore[call-overload,no-any-return]
