"""A round's steps as the rows of a matrix, of which only a block is in memory at a time."""

import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import torch
from torch import Tensor

_NUMBERS_IN_A_BLOCK = 2**23


class Steps:
    """Full blocks go to a file with no name. So a verifier's memory depends on the model, and not on the trainers."""

    def __init__(self, like: Tensor) -> None:
        self._like, self._block_rows = like, max(1, _NUMBERS_IN_A_BLOCK // len(like))
        self._file: IO[bytes] | None = None
        self._filed_blocks = 0
        self._rest: list[Tensor] = []
        self._stacked: Tensor | None = None

    def append(self, step: Tensor) -> None:
        self._rest.append(step)
        self._stacked = None
        if len(self._rest) == self._block_rows:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.writelines(row.cpu().numpy().data for row in self._rest)
            self._file.flush()
            self._filed_blocks, self._rest = self._filed_blocks + 1, []

    def close(self) -> None:
        if self._file:
            self._file.close()

    def __getitem__(self, index: int) -> Tensor:
        block, row = divmod(index, self._block_rows)
        return self._block(block)[row]

    def __iter__(self) -> Iterator[Tensor]:
        return (row for block in self._blocks() for row in block)

    def along(self, direction: Tensor) -> Tensor:
        """Each step's product with it."""
        return torch.cat([block @ direction for block in self._blocks()])

    def products(self) -> Tensor:
        """Of each step with each."""
        return torch.cat([torch.cat([one @ other.T for other in self._blocks()], dim=1) for one in self._blocks()])

    def mixture(self, weights: Tensor) -> Tensor:
        total = torch.zeros_like(self._like)
        for part, block in zip(weights.split_with_sizes(self._sizes()), self._blocks(), strict=True):
            total += part @ block
        return total

    def _sizes(self) -> list[int]:
        return [self._block_rows] * self._filed_blocks + [len(self._rest)] * bool(self._rest)

    def _blocks(self) -> Iterator[Tensor]:
        return map(self._block, range(len(self._sizes())))

    def _block(self, number: int) -> Tensor:
        if number == self._filed_blocks:
            self._stacked = torch.stack(self._rest) if self._stacked is None else self._stacked
            return self._stacked
        assert self._file
        shape = self._block_rows, len(self._like)
        mapped = np.memmap(self._file, np.float32, "c", number * self._block_rows * self._like.nbytes, shape)
        return torch.from_numpy(mapped).to(self._like.device)
