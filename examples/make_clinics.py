"""Writes one party's share of scikit-learn's breast cancer table, to try the role commands with.

python examples/make_clinics.py owner|auditor|clinic-1|clinic-2|clinic-3|clinic-4 FILE
"""

import sys

from fedledger.simulation.demo_data import breast_cancer

SHARES = {
    "owner": slice(0, 60),
    "auditor": slice(60, 240),
    **{f"clinic-{number}": slice(158 + 82 * number, 240 + 82 * number) for number in range(1, 5)},
}

breast_cancer().sample(frac=1, random_state=0).iloc[SHARES[sys.argv[1]]].to_csv(sys.argv[2], index=False)
