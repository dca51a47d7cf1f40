"""task.toml: all that an owner proposes, in a form that people edit."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import Field

from fedledger.decisions.model_code import require_evaluable
from fedledger.files import read_file
from fedledger.protocol.errors import BadInput
from fedledger.protocol.spec import Architecture, Recipe, Record, Schema, Spec, parse
from fedledger.protocol.task import ETHER, MAX_ROUNDS, MAX_TRAINERS, MAX_VERIFIERS, Cid, Terms

Ether = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=18)]
Seconds = Annotated[int, Field(ge=1, le=365 * 86_400)]

_COMMENTS = {
    "purpose": "What the model is for. Trainers read this before they join.",
    "group": "The column across whose groups the auditor compares quality.",
    "predecessor": "The task whose model this one starts from; keep its [model] and [data].",
    "terms": "Amounts are in ETH. Rewards, fees and the bond go into escrow; what is not spent comes back.",
    "trainers": "Training starts once this many have joined. More may join later.",
    "round_reward": "Shared among the trainers by score.",
    "verifier_fee": "For each verifier and round.",
    "phase_seconds": "The deadline of each of a round's four phases. A phase ends sooner once all have acted.",
    "epsilon": "Each trainer's differential privacy budget for the whole task; 0 adds no noise.",
    "model": "The family is linear, mlp (which uses hidden), svm (which uses centres) or custom.",
    "recipe": "Each round of local training.",
    "data": "The schema is public: check that it names nobody. A missing number counts as its column's fill.",
}


class Offer(Record):
    rounds: int = Field(default=20, ge=1, le=MAX_ROUNDS)
    trainers: int = Field(default=3, ge=1, le=MAX_TRAINERS)
    verifiers: int = Field(default=3, ge=1, le=MAX_VERIFIERS)
    round_reward: Ether = Decimal("0.05")
    verifier_fee: Ether = Decimal("0.005")
    trainer_stake: Ether = Decimal(1)
    verifier_stake: Ether = Decimal(1)
    owner_bond: Ether = Decimal(1)
    phase_seconds: Seconds = 600
    enrol_seconds: Seconds = 7 * 86_400
    epsilon: Decimal = Field(default=Decimal(0), ge=0, le=1000, decimal_places=3)

    @classmethod
    def of(cls, terms: Terms) -> "Offer":
        amounts = ("round_reward", "verifier_fee", "trainer_stake", "verifier_stake", "owner_bond")
        fields: dict[str, Any] = {name: Decimal(getattr(terms, name)) / ETHER for name in amounts}
        fields |= {name: getattr(terms, name) for name in ("rounds", "verifiers", "phase_seconds", "enrol_seconds")}
        return cls(**fields, trainers=terms.trainers_to_start, epsilon=Decimal(terms.epsilon) / 1000)

    def terms(self, spec: Cid) -> Terms:
        return Terms(
            spec=spec,
            round_reward=int(self.round_reward * ETHER),
            verifier_fee=int(self.verifier_fee * ETHER),
            rounds=self.rounds,
            verifiers=self.verifiers,
            trainers_to_start=self.trainers,
            phase_seconds=self.phase_seconds,
            trainer_stake=int(self.trainer_stake * ETHER),
            verifier_stake=int(self.verifier_stake * ETHER),
            enrol_seconds=self.enrol_seconds,
            epsilon=int(self.epsilon * 1000),
            owner_bond=int(self.owner_bond * ETHER),
        )


class TaskFile(Record):
    format: int = 1
    purpose: str
    seed: int = 0
    group: str | None = None
    predecessor: int | None = None
    terms: Offer = Offer()
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    data: Schema

    def spec(self) -> Spec:
        return parse(Spec, self.model_dump(exclude={"format", "terms"}), "The task")

    def to_toml(self) -> str:
        settings = self.model_dump(exclude_none=True)
        data = tomli_w.dumps({"data": settings.pop("data")})
        lines = tomli_w.dumps(settings).split("\n")
        return "\n".join(map(_commented, lines)) + f"\n# {_COMMENTS['data']}\n{data}"


def read_task_file(path: Path) -> TaskFile:
    try:
        content: dict[str, Any] = tomllib.loads(read_file(path).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return parse(TaskFile, content, str(path))


def require_decidable(spec: Spec) -> None:
    """A model that no contract could evaluate is refused before anyone trains it."""
    family, classes = spec.model.family, len(spec.data.label.classes)
    if family != "custom":
        hidden = spec.model.hidden if family == "mlp" else ()
        sizes = [len(spec.data.feature_columns), *hidden, classes if classes > 2 else 1]
        require_evaluable(sizes, spec.model.centres if family == "svm" else 0)


def _commented(line: str) -> str:
    comment = _COMMENTS.get(line.partition(" = ")[0].strip("[]"))
    return f"# {comment}\n{line}" if comment else line
