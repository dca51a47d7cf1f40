"""Faulty trainers against the product's own scoring and aggregation, beside other rules.

Every table meets every fault. The share of faulty trainers, the split, the family and the number of trainers rotate
through the cases, since their full product would take a day.
"""

import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np

from benchmarks.federation import Federation, plain_average
from benchmarks.other_rules import RULES
from benchmarks.report import table
from benchmarks.tables import available, shares_of
from fedledger.simulation.kinds import LEARNING_FAULTS

TABLES = ("digits", "cancer", "diabetes", "heart")
FAMILIES = ("mlp", "linear", "svm")
SPLITS = (None, 0.5, 0.1)
SEEDS = range(100, 102)  # the rule was tuned on seeds below 100
COMPARED_EVERY = 7
TELLING_ROWS = 40
OURS, ALONE = "fedledger", "verification set alone"


@dataclass(frozen=True)
class Case:
    table: str
    family: str
    alpha: float | None
    trainers: int
    fault: str | None = None
    share: float = 0
    offsets: bool = False


def cases():
    for row, name in enumerate(available(TABLES)):
        for index, (family, alpha) in enumerate(product(FAMILIES, SPLITS)):
            yield Case(name, family, alpha, (10, 4, 30)[(index + index // 3 + row) % 3], offsets=alpha is None)
        others = [fault for fault in LEARNING_FAULTS if fault not in ("flip", "backdoor")]
        for index, fault in enumerate(others + ["flip", "backdoor"] * 3):
            family = FAMILIES[(index + row) % 3]
            trainers = (10, 4, 10, 30, 10)[(index + 2 * row) % 5]
            share = (0.3, 0.5, 0.7)[(index // 3 + row) % 3]
            yield Case(name, family, SPLITS[(index // 2 + row) % 3], trainers, fault, share)


def measure(rules, case, seed):
    """For each rule, its outcome; the oracle's quality; and the number of honest trainers."""
    cheats = round(case.share * case.trainers)
    if case.table == "heart":
        # The real hospitals are the honest trainers, and each cheat starts from a copy of one.
        federation = Federation(shares_of("heart", 4, None, seed, by_site=True), case.family, seed)
        cheats = round(4 * case.share / (1 - case.share))
        federation.sites += [federation.sites[index % 4] for index in range(cheats)]
    else:
        federation = Federation(shares_of(case.table, case.trainers, case.alpha, seed), case.family, seed)
    honest = len(federation.sites) - cheats
    if case.offsets:
        federation.with_offsets(round(0.3 * honest))
    with warnings.catch_warnings(action="ignore"):
        outcomes = {OURS: federation.run(None, case.fault, cheats)}
        outcomes |= {name: federation.run(rule, case.fault, cheats) for name, rule in rules.items()}
        if rules:
            outcomes[ALONE] = federation.run(plain_average, sites=[federation.verification])
        return outcomes, federation.run(plain_average, sites=federation.sites[:honest]), honest


def figures(results, rule):
    """`results` pairs each case with its measurements, one for each seed."""
    gaps, lists = {}, defaultdict(list)
    for case, by_seed in results:
        gaps[case] = np.mean([oracle.quality - outcomes[rule].quality for outcomes, oracle, _ in by_seed])
        for outcomes, oracle, honest in by_seed:
            outcome = outcomes[rule]
            if case.fault:
                cheats_pay = outcome.pay[honest:].sum() / (outcome.pay.sum() or 1)
                lists[case.fault, "pay"].append(cheats_pay)
                lists[case.fault, "share"].append(1 - honest / len(outcome.pay))
            if case.fault == "backdoor":
                lists["backdoor"].append(outcome.backdoor / 100)
                lists["no attack"].append(oracle.backdoor / 100)
            if case.fault == "flip":
                for seat in range(honest, len(outcome.pay)):
                    kinds = ["caught"] + ["caught, large"] * (outcome.rows[seat] >= TELLING_ROWS)
                    for kind in kinds:
                        lists[kind].append(outcome.punished_in.get(seat, 99) <= 5)
            lists["wronged"] += [seat in outcome.punished_in for seat in range(honest)]
            lists["zeroed"] += [] if case.fault else [outcome.zeroed]
            lists["zeroed, even"] += (
                [outcome.zeroed] if not case.fault and (not case.alpha or case.table == "heart") else []
            )
    by_fault = {fault: np.mean(lists[fault, "pay"]) for fault in LEARNING_FAULTS if (fault, "pay") in lists}
    lists["pay"] = [pay for fault, pay in by_fault.items() if fault != "alie"]
    lists["pay, no backdoor"] = [pay for fault, pay in by_fault.items() if not fault.startswith(("alie", "backdoor"))]
    calm, faulty = ([gap for case, gap in gaps.items() if bool(case.fault) == kind] for kind in (False, True))
    share = defaultdict(str, {name: f"{np.mean(values):.1%}" for name, values in lists.items() if values})
    found = {
        "all honest: mean / worst gap": f"{np.mean(calm):.1f} / {max(calm):.1f}",
        "with faults: mean / worst gap": f"{np.mean(faulty):.1f} / {max(faulty):.1f}",
        "cheats' share of pay, mean over the faults but ALIE": share["pay"],
        "the same without backdoors, which never lower pay": share["pay, no backdoor"],
        "backdoor success": share["backdoor"],
        "backdoor success with no attack": share["no attack"],
        "honest trainers punished": f"{sum(lists['wronged'])} of {len(lists['wronged']):,}",
        "flippers punished within 5 rounds": share["caught"],
        f"the same for flippers of {TELLING_ROWS} rows or more": share["caught, large"],
        "honest updates unpaid in honest tasks": share["zeroed"],
        "the same on even splits and the real hospitals": share["zeroed, even"],
    }
    return found, gaps, [[fault, share[fault, "share"], share[fault, "pay"]] for fault in by_fault]


def collect():
    """The other rules take most of the time, so they meet only some of the cases, on one seed."""
    chosen = list(cases())
    jobs = [
        (case, seed, seed == SEEDS[0] and index % COMPARED_EVERY == 0)
        for index, case in enumerate(chosen)
        for seed in SEEDS
    ]
    with ProcessPoolExecutor() as pool:
        flat = list(pool.map(_measure, jobs))
    return [(case, flat[index * len(SEEDS) : (index + 1) * len(SEEDS)]) for index, case in enumerate(chosen)]


def _measure(job):
    case, seed, compared = job
    return measure(RULES if compared else {}, case, seed)


def run():
    results = collect()
    compared = [(case, by_seed[:1]) for case, by_seed in results[::COMPARED_EVERY]]
    columns = {name: figures(compared, name)[0] for name in (OURS, *RULES, ALONE)}
    rows = [
        [measure, *(column[measure] if _applies(name, measure) else "" for name, column in columns.items())]
        for measure in columns[OURS]
        if _applies("FedAvg", measure)
    ]
    ours, gaps, by_fault = figures(results, OURS)
    worst = [
        [
            case.table,
            case.family,
            case.alpha or "IID",
            case.trainers,
            case.fault or "none",
            f"{case.share:.0%}",
            f"{gaps[case]:.1f}",
        ]
        for case in sorted(gaps, key=gaps.get, reverse=True)[:5]
    ]
    return "\n\n".join(
        [
            table([f"all {len(results)} cases", OURS], ours.items()),
            table(["fault", "cheats' share of the seats", "of the pay"], by_fault),
            table([f"{len(compared)} of them, one seed", *columns], rows),
            table(["our worst cases", "family", "split", "trainers", "fault", "faulty", "gap"], worst),
        ]
    )


def _applies(rule, measure):
    """Only ours punishes, and training alone pays nobody."""
    if rule == OURS:
        return True
    return "gap" in measure or measure == "backdoor success" or (rule != ALONE and "share of pay" in measure)


if __name__ == "__main__":
    print(run())
