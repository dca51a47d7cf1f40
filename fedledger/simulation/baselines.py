"""What the same rows and recipe give without governance, for comparison."""

from collections.abc import Sequence

import numpy as np

from fedledger.models import metrics
from fedledger.models.families import family_of
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.task import Role
from fedledger.rules import rule_of
from fedledger.simulation import faults
from fedledger.simulation.plan import Run
from fedledger.tables.encoding import Dataset


def weighted_mean(updates: Sequence[Weights], shares: Sequence[float]) -> Weights:
    return {
        name: np.average([update[name] for update in updates], axis=0, weights=shares).astype(tensor.dtype)
        for name, tensor in updates[0].items()
    }


def baselines(run: Run) -> dict[str, float]:
    """Accuracy or R² on the certification set. Of the faults, it mirrors those that poison rows."""
    spec, rounds, trainers = run.plan.task.spec(), run.plan.task.terms.rounds, run.plan.with_role(Role.TRAINER)
    learner, train = family_of(spec).learner(), rule_of(spec.rule).train
    initial, test = learner.weights(), family_of(spec).load_rows(run.auditor_rows("certification"))[0]

    def averaged(sites: list[Dataset]) -> float:
        model, examples = initial, [learner.examples(site) for site in sites]
        for number in range(1, rounds + 1):
            config = TrainConfig(spec.recipe, number, rounds, spec.seed)
            updates = [train(learner, model, rows, config, seat) for seat, rows in enumerate(examples)]
            model = weighted_mean(updates, [len(site) for site in sites])
        return metrics.headline(test.targets, learner.scores(model, test.features), spec.data.label)

    sites = {
        party: faults.poisoned(party.fault or "", family_of(spec).load_rows(run.rows_of(party))[0], spec.data)
        for party in trainers
    }
    honest = {party.name: site for party, site in sites.items() if not party.fault}
    pooled = Dataset(
        *(np.concatenate([getattr(site, part) for site in honest.values()]) for part in ("features", "targets"))
    )
    return {
        "plain averaging of all trainers": averaged(list(sites.values())),
        "pooled training on the honest rows": averaged([pooled]),
        **{f"{name} alone": averaged([site]) for name, site in honest.items()},
        "the verification set alone": averaged([family_of(spec).load_rows(run.auditor_rows("verification"))[0]]),
    }
