"""A whole task in one process: the product's training, scoring and aggregation, without the chain."""

from dataclasses import dataclass

import numpy as np
import torch

from fedledger.models import metrics
from fedledger.models.families import family_of
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import aggregate
from fedledger.protocol.spec import Architecture, Recipe, Spec
from fedledger.protocol.verdict import is_flagged, strikes_after
from fedledger.rules import rule_of
from fedledger.simulation import faults
from fedledger.simulation.baselines import weighted_mean
from fedledger.tables.encoding import Dataset, encode, scaler_of

ROUNDS = 20
torch.set_num_threads(1)


@dataclass
class Outcome:
    model: dict
    quality: float
    backdoor: float
    pay: np.ndarray
    punished_in: dict
    zeroed: float
    """The share of honest updates that scored nothing."""


class Federation:
    def __init__(self, shares, family, seed, recipe=None, rounds=ROUNDS):
        self.schema, self.seed, self.rounds = shares.schema, seed, rounds
        self.spec = Spec(
            purpose="benchmark",
            data=self.schema,
            model=Architecture(family=family),
            recipe=recipe or Recipe(),
            seed=seed,
        )
        self.learner = family_of(self.spec).learner()
        self.rule = rule_of(self.spec.rule)
        self.initial = self.learner.weights()
        self.sites = [encode(site, self.schema) for site in shares.sites]
        self.verification = encode(shares.verification, self.schema)
        self.test = encode(shares.certification, self.schema)

    def with_offsets(self, count):
        """Gives the first sites instruments of their own: each feature is off by about half its scale."""
        rng, scale = np.random.default_rng(self.seed), scaler_of(self.schema).scale
        self.sites[:count] = [
            Dataset(s.features + rng.normal(0, 0.5, len(scale)) * scale, s.targets) for s in self.sites[:count]
        ]
        return self

    def run(self, rule=None, fault=None, cheats=0, sites=None, local=None, noisy=False):
        """The last `cheats` trainers have the fault. `rule` is a baseline; without one, the product's rule decides."""
        sites, local = sites or self.sites, local or self.rule.train
        honest = len(sites) - cheats
        datasets = sites[:honest] + [faults.poisoned(fault, site, self.schema) for site in sites[honest:]]
        examples = [self.learner.examples(data) for data in datasets]
        claimed_rows = [len(site) for site in sites]
        judge = self.rule.judge(self.learner, self.learner.examples(self.verification), noisy)
        rng = np.random.default_rng(self.seed)
        model, previous = self.initial, None
        pay, strikes, punished_in = np.zeros(len(sites)), [0] * len(sites), {}
        zeroed = []
        trains = fault in ("flip", "sign", "inflate", "backdoor", "backdoor5")

        for number in range(1, self.rounds + 1):
            config = TrainConfig(self.spec.recipe, number, self.rounds, self.seed)
            roster = [seat for seat in range(len(sites)) if seat not in punished_in]
            updates = {
                s: local(self.learner, model, examples[s], config, s) if s < honest or trains else model for s in roster
            }
            if cheats:
                flat = faults.flatten(model)
                steps = {seat: faults.flatten(update) - flat for seat, update in updates.items()}
                honest_steps = np.array([steps[seat] for seat in roster if seat < honest])
                for seat in (seat for seat in roster if seat >= honest):
                    known = faults.Knowledge(
                        flat, steps[seat], flat - faults.flatten(previous or model), honest_steps, len(sites) / cheats
                    )
                    updates[seat] = faults.stepped(model, faults.faulty_step(fault, known, rng))
            if rule:
                new_model, shares = rule(self, model, list(updates.values()), claimed_rows, config)
            else:
                verdict = judge.verdict(model, previous, updates.values(), config)
                new_model = aggregate(model, zip(verdict.entries, updates.values(), strict=True), verdict.total)
                shares = np.array(verdict.pay(10**6)) / 10**6
                for seat, entry in zip(roster, verdict.entries, strict=True):
                    strikes[seat] = strikes_after(strikes[seat], entry.reason)
                    if is_flagged(strikes[seat], entry.reason):
                        punished_in[seat] = number
            pay[roster] += shares
            zeroed += [share == 0 for seat, share in zip(roster, shares, strict=True) if seat < honest]
            model, previous = new_model, model
        return Outcome(model, self.quality(model), self.backdoor_success(model), pay, punished_in, np.mean(zeroed))

    def quality(self, model):
        """Accuracy or R², in points."""
        scores = np.nan_to_num(self.learner.scores(model, self.test.features), posinf=0, neginf=0)
        return max(0, 100 * metrics.headline(self.test.targets, scores, self.schema.label))

    def backdoor_success(self, model):
        label, test = self.schema.label, self.test
        others = test.targets != 0 if label.classes else test.targets < label.mean + 0.5 * label.scale
        answers = metrics.answers(
            self.learner.scores(model, faults.triggered(test.features[others], self.schema)), label
        )
        return 100 * (answers == 0 if label.classes else answers > label.mean + 1.25 * label.scale).mean()


def plain_average(federation, model, updates, rows, config):
    shares = np.array(rows) / sum(rows)
    return weighted_mean(updates, shares), shares
