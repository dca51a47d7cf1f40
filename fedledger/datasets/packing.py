"""A table's numbers as Regression.sol takes them, and the commitment to them. It depends on the file alone."""

from dataclasses import dataclass
from functools import cached_property

import eth_abi.abi
import numpy as np
from eth_utils.crypto import keccak

from fedledger.contracts.data import head_of
from fedledger.decisions.engines.fixed_point import to_wad
from fedledger.tables.table import Column, Table

BLOCK_ROWS = 256
MOST_COLUMNS = 256
LARGEST = 1e19

_LEVELS = 2**28 - 2
_FIELDS_PER_WORD = 8


@dataclass(frozen=True)
class PackedColumn:
    name: str
    origin: int
    step: int
    blocks: list[bytes]


@dataclass(frozen=True)
class Packed:
    rows: int
    columns: list[PackedColumn]

    @cached_property
    def described(self) -> list[tuple[bytes, int, int]]:
        return [(head_of(column.blocks), column.origin, column.step) for column in self.columns]

    @property
    def commitment(self) -> bytes:
        return keccak(eth_abi.abi.encode(["uint32", "(bytes32,int128,uint128)[]"], [self.rows, self.described]))


def pack(table: Table) -> Packed:
    """Columns with a number in every row, each rounded to 28 bits of its range."""
    complete = [column for column in table.columns.values() if (np.abs(column.plain) < LARGEST).all()]
    return Packed(len(table), [_pack(column) for column in complete[:MOST_COLUMNS]])


def _pack(column: Column) -> PackedColumn:
    wads = to_wad(column.plain)
    step = max(1, int(np.ceil(np.ptp(wads) / _LEVELS)))
    fields = np.pad(np.rint((wads - wads.min()) / float(step)), (0, -len(wads) % _FIELDS_PER_WORD)).astype(">u4")
    blocks = [fields[at : at + BLOCK_ROWS].tobytes() for at in range(0, len(fields), BLOCK_ROWS)]
    return PackedColumn(column.name, int(wads.min()), step, blocks)
