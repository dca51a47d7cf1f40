"""The output of the two scripts that reproduce the papers."""

import subprocess
import sys
from pathlib import Path

from benchmarks.tables import data_path

EXAMPLES = Path(__file__).parent.parent / "examples"
RUNS = (
    ("paper_regression.py", "diabetes_progression.csv"),
    ("paper_regression.py", "real_estate.csv"),
    ("paper_screening.py", "pima.csv"),
)


def run():
    return "\n\n".join(
        f"`python examples/{script} {file}`\n\n"
        + subprocess.check_output([sys.executable, EXAMPLES / script, data_path(file)], text=True).strip()
        for script, file in RUNS
        if data_path(file).exists()
    )
