"""Typed clients of Datasets.sol and Regression.sol."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

from eth_utils.crypto import keccak

from fedledger.contracts.binding import Contract
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import NO_DIGEST, Address


@dataclass(frozen=True)
class DatasetRecord:
    id: int
    owner: Address
    chunks: int
    chunks_stored: int
    records: int
    commitment: bytes
    content: bytes
    numbers: bytes
    stored_head: bytes
    records_head: bytes
    screen: Address
    created_block: int
    width: int


class Datasets(Contract):
    NAME = "Datasets"
    CALLS = ("LinearModel",)

    def record(self, dataset: int) -> DatasetRecord:
        record = DatasetRecord(dataset, *self.call("datasets", dataset))
        if not int(record.owner, 16):
            raise BadInput(f"There is no dataset {dataset}; this chain has {self.call('count')}.")
        return record


class Regression(Contract):
    NAME = "Regression"

    @classmethod
    def deploy_with_datasets(cls, chain: Chain, account: Signer) -> "Regression":
        return cls.deploy(chain, account, Datasets.deploy(chain, account).address)

    @cached_property
    def datasets(self) -> Datasets:
        return Datasets(self.chain, self.call("datasets"))


def head_of(items: Iterable[bytes]) -> bytes:
    """The hash chain by which the contracts commit to a sequence."""
    return reduce(lambda head, item: keccak(head + keccak(item)), items, NO_DIGEST)
