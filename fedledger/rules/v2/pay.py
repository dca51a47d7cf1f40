"""Each trainer's credit, which is its share of a round's pay. All that it remembers is on the chain."""

import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from fedledger.rules.base import Past, judged
from fedledger.rules.v2.parameters import Parameters
from fedledger.rules.v2.trial import Result

_SIZE_POWER = 0.1  # evidence grows with a site's rows, and so should its pay, a little
_LUCK = 2.5  # by this much the evidence of two equal sites may well differ


def is_on_trial(past: Past) -> bool:
    """A trainer's first update is a trial, and so is each that follows one with no weight."""
    return not any(entry.clip for entry in judged(past)[-1:])


def credit_of(past: Past) -> float:
    """A trainer keeps the share with which it was first paid."""
    return next((entry.score for entry in past if entry.score), 0)


def credits_of(
    pasts: Sequence[Past],
    trials: Mapping[int, Result],
    yardstick: list[Result],
    doubt: float,
    limits: Parameters,
    slack: float,
) -> list[float]:
    """For each update. Of the `trials` that did not fail, each is measured against the best, or the `yardstick`."""
    rivals = [*trials.values(), *yardstick]
    credits = [credit_of(past) * _dilution(past, pasts) for past in pasts]
    usual = statistics.median([credit for credit in credits if credit] or [1])
    best_agreement = max([1e-6, *(result.agreement for result in rivals)])
    best_evidence = max([1, *(result.evidence for result in rivals)])
    # The yardstick has no noise, so its evidence says nothing about how large a site is.
    largest = max([1, *(result.evidence for result in trials.values())])
    # Where even the best trial hardly shows through the noise, differences are luck.
    least = float(np.clip((_LUCK / best_evidence) ** 3, limits.least_credit, 1))
    for index, result in trials.items():
        is_retake = bool(judged(pasts[index]))
        proof = limits.retake_evidence if is_retake else limits.proving_evidence
        floor = least if is_retake and not credits[index] else max(least, doubt)
        if credits[index]:
            credits[index] = credits[index] if result.clears(limits) else min(credits[index], floor * usual)
        elif floor == least < 1 and best_evidence >= limits.clear_evidence * slack and result.evidence < proof * slack:
            credits[index] = 0
        elif is_retake or not result.clears(limits):
            credits[index] = floor * usual  # by its second try, a trainer has seen a model that it could copy from
        else:
            credits[index] = max(floor, _worth(result, best_agreement, best_evidence, largest, limits)) * usual
    return credits


def _dilution(past: Past, pasts: Sequence[Past]) -> float:
    """A share that was first paid after round 1 was one among more, so it is read against the founders' then."""
    first = next((number for number, entry in enumerate(past) if entry.score), 0)
    founders = (other for other in pasts if len(other) > first and other[0].score and other[first].score)
    return statistics.median([other[0].score / other[first].score for other in founders] or [1])


def _worth(result: Result, best_agreement: float, best_evidence: float, largest: float, limits: Parameters) -> float:
    quality = np.interp(result.agreement / best_agreement, (0, limits.nearly_best, 1), (0, 0.9, 1))
    certainty = np.interp(result.evidence, (limits.least_evidence, limits.full_evidence), (0, 1))
    within_luck = np.interp(best_evidence - result.evidence, (_LUCK, _LUCK + 1.5), (0.9, 0))
    return float(max(within_luck, quality * certainty * (result.evidence / largest) ** _SIZE_POWER))
