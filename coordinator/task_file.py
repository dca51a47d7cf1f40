"""task.toml: all that an owner proposes, in a form that people edit."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import Field, model_validator

from fedledger.files import read_file
from fedledger.models.families import family_of
from fedledger.protocol import format1
from fedledger.protocol.errors import BadFile, BadOption
from fedledger.protocol.spec import CURRENT_RULE, Architecture, Ether, Recipe, Record, Schema, Seconds, Spec, parse
from fedledger.protocol.task import MAX_ROUNDS, MAX_TRAINERS, MAX_VERIFIERS, Cid, Terms
from fedledger.protocol.units import ETHER
from fedledger.rules import RULES

_COMMENTS = {
    "purpose": "What the model is for. Trainers read this before they join.",
    "group": "The column across whose groups the auditor compares quality.",
    "predecessor": "The task whose model this one starts from; keep its [model] and [data].",
    "rule": "The version of the scoring rule.",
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
    """All that an owner proposes, as `Coordinator.init` drafts it. It is frozen: save it, and edit the file.

    Example:
        task = fedledger.Coordinator("owner").init("sample.csv", label="diagnosis")
        names = [column.name for column in task.data.columns]
        task.save("task.toml")
    """

    format: int = 2
    purpose: str
    seed: int = 0
    group: str | None = None
    predecessor: int | None = None
    rule: int = CURRENT_RULE
    terms: Offer = Offer()
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    data: Schema

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return format1.task_file(stored) if format1.is_of(stored) else stored

    def spec(self) -> Spec:
        """Refuses a task that could never be trained or used."""
        fields = self.model_dump(exclude={"format", "terms"}) | {"rule": {"version": self.rule}}
        spec = parse(Spec, fields, "The task")
        RULES.find(str(self.rule))
        family_of(spec).require_fit()
        return spec

    def save(self, path: str | Path) -> None:
        """Writes the commented TOML file. `path` must not exist."""
        try:
            with Path(path).open("x", encoding="utf-8") as file:
                file.write(self._to_toml())
        except FileExistsError:
            raise BadOption(f"{path} exists, and is left as it is. Name another file with `output`.") from None

    def _to_toml(self) -> str:
        settings = self.model_dump(exclude_none=True)
        data = tomli_w.dumps({"data": settings.pop("data")})
        lines = tomli_w.dumps(settings).split("\n")
        return "\n".join(map(_commented, lines)) + f"\n# {_COMMENTS['data']}\n{data}"


def read_task_file(path: Path) -> TaskFile:
    try:
        content: dict[str, Any] = tomllib.loads(read_file(path).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadFile(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return parse(TaskFile, content, str(path))


def _commented(line: str) -> str:
    comment = _COMMENTS.get(line.partition(" = ")[0].strip("[]"))
    return f"# {comment}\n{line}" if comment else line
