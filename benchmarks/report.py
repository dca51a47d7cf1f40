"""What the benchmarks share: a scratch chain, and Markdown tables."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from fedledger.contracts.chain import Chain
from tests.nodes import run_anvil


@contextmanager
def scratch_chain():
    with tempfile.TemporaryDirectory() as directory, run_anvil(Path(directory)) as url:
        yield Chain.at(url)


def table(header, rows):
    def cell(value):
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)
