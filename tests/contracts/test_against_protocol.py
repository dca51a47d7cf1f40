"""The contracts and `protocol/` must agree on every signature, payment and punishment."""

import random

import pytest

from fedledger.protocol.task import Standing, seats
from fedledger.protocol.transcript import verdict_of
from fedledger.protocol.units import WHOLE
from fedledger.protocol.verdict import Entry, Reason, Verdict, is_far, is_flagged, made_whole, strikes_after, tally
from tests.task_driver import TaskDriver

COMMON = [Reason.ACCEPTED] * 12 + [Reason.HARMFUL] * 6 + list(Reason)


def ballots_for(rng, updates, verifiers):
    """Mostly near one another, with some that are far, and some that no honest program would send."""
    truth = [(rng.randrange(WHOLE // updates), rng.randrange(WHOLE), rng.choice(COMMON)) for _ in range(updates)]

    def ballot():
        spread, dissent = rng.choice([(0, 0), (30, 0.1), (900, 0.2), (16_383, 0.6)])
        entries = (
            Entry(
                min(16_383, score + rng.randint(0, spread)),
                clip,
                rng.choice(list(Reason)) if rng.random() < dissent else reason,
            )
            for score, clip, reason in truth
        )
        return Verdict(rng.randint(0, spread), tuple(entries))

    return [ballot() for _ in range(verifiers)]


@pytest.mark.parametrize(("seed", "trainers", "verifiers"), [(0, 11, 3), (1, 17, 4), (2, 12, 5), (3, 24, 7)])
def test_random_rounds(chain, seed, trainers, verifiers):
    rng, driver = random.Random(seed), TaskDriver(chain, trainers, verifiers, rounds=5)
    strikes, earned, flagged, fees = [0] * trainers, [0] * trainers, set(), [0] * verifiers
    for _ in range(5):
        roster = seats(driver.progress.enrolled)
        assert roster == [seat for seat in range(trainers) if seat not in flagged]
        ballots = ballots_for(rng, len(roster), verifiers)
        agreed = made_whole(tally(ballots, verifiers // 2 + 1))
        if sum(entry.reason not in (Reason.UNAVAILABLE, Reason.MALFORMED) for entry in agreed.entries) < 3:
            break
        settled = driver.tasks.emitted(driver.round(ballots)[0])[0]
        assert verdict_of(settled.args["scores"]) == agreed

        for seat, ballot in enumerate(ballots):
            fees[seat] += driver.terms.verifier_fee * (not is_far(made_whole(ballot), agreed))
        for seat, entry, pay in zip(roster, agreed.entries, agreed.pay(driver.terms.round_reward), strict=True):
            strikes[seat], earned[seat] = strikes_after(strikes[seat], entry.reason), earned[seat] + pay
            flagged |= {seat} if is_flagged(strikes[seat], entry.reason) else set()
        members = [driver.tasks.member(driver.task, account.address) for account in driver.trainers]
        assert [(member.strikes, member.earned) for member in members] == list(zip(strikes, earned, strict=True))
        assert {member.seat for member in members if member.standing == Standing.PUNISHED} == flagged
        assert [driver.tasks.member(driver.task, account.address).earned for account in driver.verifiers] == fees
    assert flagged and any(earned)
