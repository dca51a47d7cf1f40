"""Clients of Datasets.sol and Regression.sol."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

from eth_utils.crypto import keccak

from fedledger.contracts.bindings import DatasetsBinding, RegressionBinding
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol.errors import NotFound
from fedledger.protocol.task import NO_ADDRESS, NO_DIGEST, Address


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


class Datasets(DatasetsBinding):
    CALLS = ("LinearModel",)

    def record(self, dataset: int) -> DatasetRecord:
        if 0 < dataset < 2**256 and (record := DatasetRecord(dataset, *self.datasets(dataset))).owner != NO_ADDRESS:
            return record
        raise NotFound(f"There is no dataset {dataset}; this chain has {self.count()}.")


class Regression(RegressionBinding):
    @classmethod
    def deploy_with_datasets(cls, chain: Chain, account: Signer) -> Regression:
        return cls.deploy(chain, account, Datasets.deploy(chain, account).address)

    @cached_property
    def tables(self) -> Datasets:
        """The contract that holds the tables."""
        return Datasets(self.chain, self.datasets())


def head_of(items: Iterable[bytes]) -> bytes:
    """The hash chain by which the contracts commit to a sequence."""
    return reduce(lambda head, item: keccak(head + keccak(item)), items, NO_DIGEST)
