"""Reproduces "Leveraging Artificial Intelligence in Blockchain-Based E-Health for Safer Decision Making Framework".

    python examples/paper_screening.py pima.csv

The table is the Pima diabetes table (Smith and others, 1988), with the label last.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from web3 import HTTPProvider, Web3

import fedledger
from fedledger.contracts.sending import Sender
from fedledger.datasets.screening import FLIPPED_SHARE, train_detector
from fedledger.datasets.sources import as_numbers
from fedledger.datasets.storing import put_public
from fedledger.decisions.engines.fixed_point import big_ints, to_wad
from fedledger.runtime.home import Home
from fedledger.sandbox import sandbox
from fedledger.tables.reading import as_table

PAPER = {"svm": (0.81, 16_495_436), "mlp": (0.71, 316_215)}
SEEDS = range(20)


def main(path):
    table = as_numbers(as_table(path))
    label = list(table.columns.values())[-1].name
    print(
        "| detector | the paper's accuracy | ours (SD over 20 seeds) | flips caught | clean records refused | "
        "the paper's gas | ours |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory, sandbox(Home(Path(directory))) as (connection, keys):
        web3 = Web3(HTTPProvider(connection.own_network().rpc_url))
        for family, (papers_accuracy, papers_gas) in PAPER.items():
            detectors = [train_detector(table, label, family, seed) for seed in SEEDS]
            accuracy, caught, refused = np.array([list(detector.rates().values()) for detector in detectors]).T
            first = detectors[0]
            model = fedledger.publish(first.model, web3, keys.account, disclose_support_vectors=True)
            if (model.predict(first.test_rows, on_chain=True) != first.model.predict(first.test_rows)).any():
                sys.exit("The contract and scikit-learn disagree on a test row.")
            row = big_ints(to_wad(first.test_rows[0])).tolist()
            data = Web3.keccak(text="predict(int256[])")[:4] + web3.codec.encode(["int256[]"], [row])
            gas = Sender(connection.ledger.chain, keys.account).send(model.address, data).gas
            ours = f"{accuracy.mean():.3f} ({accuracy.std():.3f}) | {caught.mean():.0%} | {refused.mean():.0%}"
            print(f"| {family.upper()} | {papers_accuracy} | {ours} | {papers_gas:,} | {gas:,} |")
        print(f'| always "clean" | | {1 - FLIPPED_SHARE:.3f} | 0% | 0% | | |')
        stored = put_public(connection.regression.tables, keys.account, path.read_bytes(), path.name)
        print(
            f"\nStoring the table: {stored.gas:,} gas. The paper sends a transaction for each of its {len(table)} rows."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
