"""task.toml: all that an owner proposes, in a form that people edit."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, model_validator

from fedledger.files import read_file
from fedledger.models.families import family_of
from fedledger.protocol import format1
from fedledger.protocol.errors import BadFile, BadOption
from fedledger.protocol.records import Ether, Record, Seconds, parse
from fedledger.protocol.schema import Category, Schema
from fedledger.protocol.spec import CURRENT_RULE, Architecture, OperatingPoint, Recipe, Spec
from fedledger.protocol.task import (
    AMOUNTS,
    DEFAULT_EPSILON,
    DEFAULT_WAIT_SECONDS,
    MAX_ROUNDS,
    MAX_TRAINERS,
    MAX_VERIFIERS,
    Cid,
    Terms,
)
from fedledger.protocol.units import Currency
from fedledger.rules import RULES
from fedledger.tables import names
from fedledger.tables.numbers import is_number

_AS_THEY_ARE = ("rounds", "verifiers", "phase_seconds", "wait_seconds", "enrol_seconds")
_MOST_RATE = 100
_COMMENTS = {
    "purpose": "What the model is for. Trainers read this before they join.",
    "group": "The column across whose groups the auditor compares quality.",
    "predecessor": "The task whose model this one starts from; keep its [model] and [data].",
    "rule": "The version of the scoring rule.",
    "terms": (
        "Amounts are in ETH, or in the consortium's token. With all five at 0, the task is unpaid.\n"
        "# Rewards, fees and the bond go into escrow; what is not spent comes back."
    ),
    "trainers": "Training starts once this many have joined. More may join later.",
    "round_reward": "Shared among the trainers by the worth of their first updates.",
    "verifier_fee": "For each verifier and round.",
    "phase_seconds": "The time for a round's updates, and again for its model. A round goes on once all have acted.",
    "wait_seconds": "How much longer a round waits if too few members are there. Then anyone can end the training.",
    "panel": "The verifiers that you accept, by name or address. If empty: those admitted, when just that many are.",
    "only_trainers": "Who may train, by name or address. If empty: any admitted trainer.",
    "epsilon": "Each trainer's privacy budget for the whole task. More than 8, or 0 for no noise, needs its consent.",
    "model": "The family is linear, additive, mlp (which uses hidden), svm (which uses centres) or custom.",
    "operating_point": (
        "For two classes: threshold = P answers with the second above that probability, and\n"
        "# sensitivity = SHARE so that it finds that share of it. With neither, the classes' weights decide."
    ),
    "recipe": "Each round of local training.",
    "data": (
        "The data dictionary is public: check that it names nobody. A missing number counts as its column's fill.\n"
        "# The model holds a number within its usual range, and one outside its possible range is an error."
    ),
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
    wait_seconds: Seconds = DEFAULT_WAIT_SECONDS
    enrol_seconds: Seconds = 7 * 86_400
    epsilon: Decimal = Field(default=Decimal(DEFAULT_EPSILON), ge=0, le=1000, decimal_places=3)
    panel: tuple[str, ...] = ()
    only_trainers: tuple[str, ...] = ()

    @classmethod
    def of(cls, terms: Terms, currency: Currency) -> Offer:
        fields: dict[str, Any] = {name: currency.whole(getattr(terms, name)) for name in AMOUNTS}
        fields |= {name: getattr(terms, name) for name in _AS_THEY_ARE}
        return cls(**fields, trainers=terms.trainers_to_start, epsilon=Decimal(terms.epsilon) / 1000)

    def terms(self, spec: Cid, currency: Currency) -> Terms:
        return Terms(
            spec=spec,
            trainers_to_start=self.trainers,
            epsilon=int(self.epsilon * 1000),
            names_trainers=bool(self.only_trainers),
            **{name: currency.units(getattr(self, name)) for name in AMOUNTS},
            **{name: getattr(self, name) for name in _AS_THEY_ARE},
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
    predecessor: int | None = Field(default=None, ge=1, lt=2**64)
    rule: int = CURRENT_RULE
    terms: Offer = Offer()
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    operating_point: OperatingPoint = OperatingPoint()
    data: Schema

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return format1.task_file(stored) if format1.is_of(stored) else stored

    @model_validator(mode="after")
    def _has_no_mistake(self) -> Self:
        """Stored specs are read as they are, so what only a person could get wrong is checked here."""
        label, recipe = self.data.label, self.recipe
        if not label.classes and not {"mean", "scale"} & label.model_fields_set:
            raise ValueError("the label needs its classes or, for a regression, its mean and scale")
        merged = {name: [name, *label.merge.get(name, ())] for name in label.classes}
        _require_apart("class", [*merged.values(), label.missing])
        for column in (column for column in self.data.columns if isinstance(column, Category)):
            _require_apart(f"value of {column.name!r}", [*([value] for value in column.values), column.missing])
        if self.group and names.key(self.group) not in map(names.key, (*self.data.names, *self.data.unused)):
            raise ValueError(
                f"the group {self.group!r} is no column; list it under data.unused if the model does not take it"
            )
        if self.group and not self.data.columns:
            raise ValueError("a custom model has no columns, so it can have no group")
        if (
            recipe.learning_rate > _MOST_RATE
            or recipe.max_gradient > 1e4
            or recipe.learning_rate * recipe.weight_decay >= 1
        ):
            raise ValueError(
                f"learning_rate is at most {_MOST_RATE}, and less than 1 / weight_decay; max_gradient is at most 10000"
            )
        return self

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
        data = _dictionary(settings.pop("data"))
        lines = tomli_w.dumps(settings).split("\n")
        return "\n".join(map(_commented, lines)) + f"\n# {_COMMENTS['data']}\n{data}"


def read_task_file(path: Path) -> TaskFile:
    try:
        content: dict[str, Any] = tomllib.loads(read_file(path).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadFile(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return parse(TaskFile, content, str(path))


def _dictionary(data: dict[str, Any]) -> str:
    """As a person would write it: an entry for each column, and no line that says nothing."""

    def entry(title: str, fields: dict[str, Any]) -> str:
        said = {key: value for key, value in fields.items() if value is not False and value not in ((), {})}
        # tomli-w gives each item of a list a line of its own. Line ends within strings are escaped, and stay.
        text = re.sub(r",?\n\]", "]", tomli_w.dumps(said).replace("[\n    ", "[").replace(",\n    ", ", "))
        return f"{title}\n{text}"

    label, merge = data["label"], data["label"].pop("merge")
    if label["classes"]:
        del label["mean"], label["scale"]
    entries = [entry("[data]", {"unused": data["unused"]})] * bool(data["unused"]) + [entry("[data.label]", label)]
    entries += [entry("[data.label.merge]", merge)] * bool(merge)
    return "\n".join([*entries, *(entry("[[data.columns]]", column) for column in data["columns"])])


def _require_apart(what: str, meanings: list[Sequence[str]]) -> None:
    """Case may tell values apart, as in genotypes, and zeros may among codes. Otherwise 1 and 1.0 are the same."""
    are_codes = names.are_codes(value for values in meanings for value in values)

    def key(value: str) -> str:
        return names.tidy(value) if are_codes or not is_number(value) else names.number_key(value)

    counts = Counter(spelling for values in meanings for spelling in set(map(key, values)))
    if twice := [spelling for spelling, count in counts.items() if count > 1]:
        raise ValueError(f"{twice[0]!r} stands for more than one {what}, or also for a missing value")


def _commented(line: str) -> str:
    comment = _COMMENTS.get(line.partition(" = ")[0].strip("[]"))
    return f"# {comment}\n{line}" if comment else line
