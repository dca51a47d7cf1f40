"""A whole task in one process: the product's training, scoring and aggregation, without the chain."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from fedledger.models import kept_rows, metrics
from fedledger.models.calibration import calibrate
from fedledger.models.families import family_of
from fedledger.models.privacy import Privacy
from fedledger.models.private_training import train_privately
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import aggregate, moved, weight_of
from fedledger.protocol.spec import CURRENT_RULE, Architecture, Recipe, Spec
from fedledger.protocol.task import DEFAULT_EPSILON, DEFAULT_KEPT_SHARE
from fedledger.protocol.verdict import is_flagged, strikes_after
from fedledger.rules import rule_of, standard
from fedledger.simulation import faults
from fedledger.simulation.baselines import plain_shares, weighted_mean
from fedledger.tables.encoding import Dataset, encode, scaler_of

ROUNDS = 20
FAULTS_THAT_TRAIN = {"flip", "sleeper", "shuffle", "distil", "backdoor", *faults.STEP_FACTORS}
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
    pasts: list
    rows: list


class Federation:
    def __init__(self, shares, family, seed, recipe=None, rounds=ROUNDS, epsilon=DEFAULT_EPSILON, rule=CURRENT_RULE):
        self.epsilon = epsilon
        self.schema, self.seed, self.rounds = shares.schema, seed, rounds
        self.spec = Spec(
            purpose="benchmark",
            data=self.schema,
            model=Architecture(family=family),
            recipe=recipe or Recipe(),
            seed=seed,
            rule=standard(rule),
        )
        self.learner = family_of(self.spec).learner()
        self.rule = rule_of(self.spec.rule)
        self.initial = self.learner.weights()
        self.whole_sites = [encode(site, self.schema) for site in shares.sites]
        self.sites = [kept_rows.split(site, DEFAULT_KEPT_SHARE * (rule > 1))[0] for site in self.whole_sites]
        self.verification = encode(shares.verification, self.schema)
        self.test = encode(shares.certification, self.schema)

    def pooled(self):
        """The features and targets of every site, with the rows that it keeps back."""
        return np.vstack([s.features for s in self.whole_sites]), np.hstack([s.targets for s in self.whole_sites])

    def with_offsets(self, count):
        """Gives the first sites instruments of their own: each feature is off by about half its scale."""
        rng, scale = np.random.default_rng(self.seed), scaler_of(self.schema).scale
        self.sites[:count] = [
            Dataset(s.features + rng.normal(0, 0.5, len(scale)) * scale, s.targets) for s in self.sites[:count]
        ]
        return self

    def run(self, rule=None, fault=None, cheats=0, sites=None):
        """The last `cheats` trainers have the fault. `rule` is a baseline; without one, the product's rule decides."""
        sites = sites or self.sites
        honest, learner, version = len(sites) - cheats, self.learner, self.spec.rule.version
        examples = [learner.examples(site) for site in sites]
        judge = self.rule.judge(learner, learner.examples(self.verification), self.epsilon)
        rng = np.random.default_rng(self.seed)
        model, previous = self.initial, None
        pay, strikes, punished_in = np.zeros(len(sites)), [0] * len(sites), {}
        pasts, zeroed = [[] for _ in sites], []

        for number in range(1, self.rounds + 1):
            config = TrainConfig(self.spec.recipe, number, self.rounds, self.seed)
            roster = [seat for seat in range(len(sites)) if seat not in punished_in]
            updates = {}
            for seat in roster:
                rows, start = examples[seat], self.initial if not rule and self.rule.is_on_trial(pasts[seat]) else model
                if seat >= honest and fault not in FAULTS_THAT_TRAIN:
                    updates[seat] = model
                    continue
                if seat >= honest:
                    scores = partial(learner.scores, model)
                    rows = learner.examples(faults.poisoned(fault, sites[seat], self.schema, number, scores))
                updates[seat] = moved(model, start, self.train(learner, start, rows, config, seat))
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
                new_model, shares = rule(self, model, list(updates.values()), [len(sites[s]) for s in roster], config)
            else:
                verdict = judge.verdict(model, previous, updates.values(), config, pasts=[pasts[s] for s in roster])
                weights = [weight_of(entry, verdict.total, version) for entry in verdict.entries]
                new_model = aggregate(model, zip(weights, updates.values(), strict=True), version)
                shares = np.array(verdict.pay(10**6)) / 10**6
                for seat, entry in zip(roster, verdict.entries, strict=True):
                    pasts[seat].append(entry)
                    strikes[seat] = strikes_after(strikes[seat], entry.reason)
                    if is_flagged(strikes[seat], entry.reason):
                        punished_in[seat] = number
            pay[roster] += shares
            zeroed += [share == 0 for seat, share in zip(roster, shares, strict=True) if seat < honest]
            model, previous = new_model, model
        return Outcome(
            model,
            self.quality(model),
            self.backdoor_success(model),
            pay,
            punished_in,
            np.mean(zeroed),
            pasts,
            list(map(len, sites)),
        )

    def train(self, learner, model, examples, config, seat):
        if not self.epsilon:
            return self.rule.train(learner, model, examples, config, seat)
        return train_privately(learner, model, examples, config, Privacy(self.epsilon, f"{self.seed} {seat}".encode()))

    def quality(self, model):
        return self._points(np.nan_to_num(self.learner.scores(model, self.test.features), posinf=0, neginf=0))

    def _points(self, scores):
        """Accuracy or R²; balanced accuracy where a class is rare."""
        label, truth = self.schema.label, self.test.targets
        if label.weights:
            return max(0, 100 * metrics.quality(truth, scores, label))
        return max(0, 100 * (metrics.accuracy if label.classes else metrics.r2)(truth, metrics.answers(scores, label)))

    def certified(self, model):
        """The scores on the test rows as the auditor calibrates them, and their thresholds."""
        scores = partial(self.learner.scores, model)
        found = calibrate(scores(self.verification.features), self.verification.targets, self.spec)
        return metrics.calibrated(scores(self.test.features), found), found.thresholds if found else ()

    def certified_quality(self, model):
        scores, thresholds = self.certified(model)
        return self._points(scores - np.array(thresholds or 0))

    def backdoor_success(self, model):
        label, test = self.schema.label, self.test
        others = test.targets != 0 if label.classes else test.targets < label.mean + 0.5 * label.scale
        answers = metrics.answers(
            self.learner.scores(model, faults.triggered(test.features[others], self.schema)), label
        )
        return 100 * (answers == 0 if label.classes else answers > label.mean + 1.25 * label.scale).mean()


def plain_average(federation, model, updates, rows, config):
    shares = plain_shares(rows, federation.epsilon)
    return weighted_mean(updates, shares), shares
