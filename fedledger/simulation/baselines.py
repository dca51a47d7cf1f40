"""What the same rows, recipe and noise give without governance, for comparison."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fedledger.models import metrics
from fedledger.models.families import family_of
from fedledger.models.privacy import Privacy
from fedledger.models.private_training import FULL_RATE_ROWS, train_privately
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.decision import Floats
from fedledger.protocol.task import Role
from fedledger.rules import rule_of
from fedledger.simulation import faults
from fedledger.simulation.plan import Party, Run
from fedledger.tables.encoding import Dataset


def plain_shares(rows: Sequence[int], epsilon: float) -> Floats:
    """FedAvg's, by which each row counts alike. Under noise, a small site's step is already shorter in proportion."""
    sizes: Floats = np.maximum(rows, FULL_RATE_ROWS if epsilon else 0).astype(np.float64)
    return sizes / float(sizes.sum())


def weighted_mean(updates: Sequence[Weights], shares: Floats) -> Weights:
    return {
        name: np.average([update[name] for update in updates], axis=0, weights=shares).astype(tensor.dtype)
        for name, tensor in updates[0].items()
    }


def baselines(run: Run) -> dict[str, float]:
    """Balanced accuracy or R² on the certification set. It mirrors the faults that poison rows or scale a step."""
    spec, terms = run.plan.task.spec(), run.plan.task.terms
    learner, rule = family_of(spec).learner(run.plan.request.node.code), rule_of(spec.rule)
    test = run.load(run.auditor_rows("certification"))

    def averaged(sites: dict[Party, Dataset], epsilon: float = 0) -> float:
        model = learner.untrained
        for number in range(1, terms.rounds + 1):
            config, updates = TrainConfig(spec.recipe, number, terms.rounds, spec.seed), []
            for seat, (party, rows) in enumerate(sites.items()):
                used = faults.poisoned(party.fault or "", rows, spec.data, number, partial(learner.scores, model))
                start = (learner, model, learner.examples(used), config)
                privacy = Privacy(epsilon, run.noise_secret(party))
                step = faults.flatten(train_privately(*start, privacy) if epsilon else rule.train(*start, seat))
                step -= faults.flatten(model)
                updates.append(faults.stepped(model, faults.STEP_FACTORS.get(party.fault or "", 1) * step))
            model = weighted_mean(updates, plain_shares(list(map(len, sites.values())), epsilon))
        return metrics.quality(test.targets, learner.scores(model, test.features), spec.data.label)

    sites = {party: run.load(run.rows_of(party)) for party in run.plan.with_role(Role.TRAINER)}
    honest = {party: site for party, site in sites.items() if not party.fault}
    anyone = next(iter(honest))
    # Rows that stay in one place need no noise.
    return {
        "plain averaging of all trainers": averaged(sites, float(terms.epsilon)),
        "pooled training on the honest rows": averaged({anyone: Dataset.stack(list(honest.values()))}),
        **{f"{party.name} alone": averaged({party: site}) for party, site in honest.items()},
        "the verification set alone": averaged({anyone: run.load(run.auditor_rows("verification"))}),
    }
