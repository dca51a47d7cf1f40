"""The consortium's policy in the units that people use, and adding a version of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from fedledger.arguments import as_budget
from fedledger.protocol.errors import BadOption
from fedledger.protocol.records import Ether, Record, Seconds, parse
from fedledger.protocol.task import AMOUNTS, GAPS, MAX_TRAINERS, MAX_VERIFIERS, NO_CID, Policy
from fedledger.protocol.units import ETHER, WHOLE, Currency
from fedledger.storage import cid

_Share = Annotated[Decimal, Field(ge=0, le=1)]
_AMOUNTS = tuple(f"min_{name}" for name in AMOUNTS)
_FRACTIONS = {"min_quality": WHOLE, "min_robustness": WHOLE, "max_epsilon": 1000} | dict.fromkeys(GAPS, WHOLE)


@dataclass(frozen=True)
class PolicyVersion:
    """One `version` of the policy, with the fields of `Auditor.set_policy`. `text` is a CID.

    Amounts are in the smallest units of the `currency`, such as wei.
    """

    version: int
    min_round_reward: int
    min_verifier_fee: int
    min_trainer_stake: int
    min_verifier_stake: int
    min_owner_bond: int
    min_trainers: int
    min_verifiers: int
    min_reputation: int
    min_phase_seconds: int
    review_seconds: int
    max_epsilon: float
    min_quality: float
    max_group_gap: float
    max_error_gap: float
    max_selection_gap: float
    min_robustness: float
    text: str | None
    currency: Currency


class _Changes(Record):
    min_round_reward: Ether | None
    min_verifier_fee: Ether | None
    min_trainer_stake: Ether | None
    min_verifier_stake: Ether | None
    min_owner_bond: Ether | None
    min_trainers: int | None = Field(ge=1, le=MAX_TRAINERS)
    min_verifiers: int | None = Field(ge=1, le=MAX_VERIFIERS)
    min_reputation: int | None = Field(ge=-(10**9), le=10**9)
    min_phase_seconds: Seconds | None
    review_seconds: Seconds | None
    max_epsilon: Decimal | None = Field(ge=0, le=1000, decimal_places=3)
    min_quality: _Share | None
    max_group_gap: _Share | None
    max_error_gap: _Share | None
    max_selection_gap: _Share | None
    min_robustness: _Share | None


def first(currency: Currency) -> Policy:
    """The default amounts are so many of the currency's whole coins or tokens, whatever its decimals."""
    amounts: dict[str, Any] = {name: getattr(Policy(), name) * 10**currency.decimals // ETHER for name in _AMOUNTS}
    return Policy(**amounts)


def changed(policy: Policy, given: Mapping[str, object], currency: Currency) -> Policy:
    """`given` has amounts in whole coins or tokens, and None for what stays."""
    budget = {"max_epsilon": as_budget(str(given["max_epsilon"]))} if given["max_epsilon"] is not None else {}
    checked = parse(_Changes, {**given, **budget}, "The policy", BadOption).model_dump(exclude_none=True)
    changes: dict[str, Any] = {
        name: currency.units(value) if name in _AMOUNTS else int(value * _FRACTIONS.get(name, 1))
        for name, value in checked.items()
    }
    return replace(policy, **changes)


def described(version: int, policy: Policy, currency: Currency) -> PolicyVersion:
    fields: dict[str, Any] = vars(policy) | {name: getattr(policy, name) / unit for name, unit in _FRACTIONS.items()}
    fields["text"] = None if policy.text == NO_CID else cid.to_text(policy.text)
    return PolicyVersion(version, **fields, currency=currency)
