"""Reproduces "Scalable Smart Contracts for Linear Regression Algorithm" (Badruddoja and others).

    python examples/paper_regression.py TABLE.csv

The table is the diabetes progression table (Efron and others) or the real estate valuation table (Yeh and Hsu). Its
last column is the label, and a column named No is left out.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from fedledger.datasets.regressing import regress
from fedledger.datasets.storing import put_public
from fedledger.decisions.contract import DecisionModel
from fedledger.runtime.home import Home
from fedledger.sandbox import sandbox

# Table 1, by the number of rows: the test error of its contract and of its Python.
PAPER = {442: ("2865", "2900"), 414: ("72.67", "1.00")}


def papers_gas_for_one_step(rows, features):
    """The lines fitted in its figures 5 and 6: y for each row, then the differences and the weights' gradient."""
    return rows * (37_503 * features + 104_514) + (50_759 * rows + 97_720) + (37_611 * rows + 109_578)


def main(path):
    table = pd.read_csv(path).drop(columns="No", errors="ignore")
    training, test = train_test_split(table, test_size=0.2, random_state=42)
    (X, y), (test_X, test_y) = (
        (part.iloc[:, :-1].to_numpy(), part.iloc[:, -1].to_numpy()) for part in (training, test)
    )
    expected = LinearRegression().fit(X, y).predict(test_X)
    papers_contract, papers_python = PAPER.get(len(table), ("", ""))

    print(
        "| trained by | test MSE | largest distance from scikit-learn, in label SDs | gas |\n| --- | --- | --- | --- |"
    )
    print(f"| the paper's Python | {papers_python} | | |")
    print(f"| the paper's contract | {papers_contract} | | {papers_gas_for_one_step(*X.shape):,} for one step |")
    print(f"| scikit-learn | {np.mean((expected - test_y) ** 2):.2f} | | |")
    with tempfile.TemporaryDirectory() as directory, sandbox(Home(Path(directory))) as (connection, keys):
        training.to_csv(file := Path(directory) / "training.csv", index=False)
        dataset = put_public(connection.regression.tables, keys.account, file.read_bytes(), file.name).dataset
        ways = {
            "exact": {},
            "1,000 steps": {"descend": True, "steps": 1000},
            "descent to convergence": {"descend": True},
        }
        for name, options in ways.items():
            fit = regress(connection.regression, keys.account, dataset, table.columns[-1], **options)
            answers = (
                DecisionModel(connection.ledger.chain, fit.contract).integer_scores(test_X)[:, 0].astype(float) / 1e18
            )
            distance = np.abs(answers - expected).max() / y.std()
            print(f"| our contract, {name} | {np.mean((answers - test_y) ** 2):.2f} | {distance:.0e} | {fit.gas:,} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
