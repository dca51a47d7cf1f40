"""What a simulation is asked to do, and its folder: a home for each party, from which it can be resumed."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import Field

from fedledger.coordinator.task_file import Offer, TaskFile
from fedledger.protocol.records import Record, parse
from fedledger.protocol.spec import CURRENT_RULE
from fedledger.protocol.task import Role
from fedledger.runtime.home import Home
from fedledger.tables.drafting import Choices


class Request(Record):
    choices: Choices
    family: str = "mlp"
    rule: int = CURRENT_RULE
    trainers: int = Field(default=4, ge=1)
    alpha: float | None = Field(default=None, gt=0)
    hidden: tuple[int, ...] = ()
    offer: Offer = Offer()
    faults: tuple[str, ...] = ()
    """One for each faulty party."""
    seed: int = Field(default=0, ge=0)
    min_quality: float = Field(default=0, ge=0, le=1)
    min_robustness: float = Field(default=0, ge=0, le=1)
    max_group_gap: float = Field(default=1, ge=0, le=1)
    purpose: str | None = None
    site_name: str = "Trainer"
    baselines: bool = False


class Party(Record):
    name: str
    role: Role
    folder: str
    fault: str | None = None
    rows: int = 0


class Plan(Record):
    format: int = 2
    fingerprint: str
    request: Request
    task: TaskFile
    parties: tuple[Party, ...]
    notes: tuple[str, ...]

    def with_role(self, role: Role) -> list[Party]:
        return [party for party in self.parties if party.role == role]


@dataclass(frozen=True)
class Run:
    home: Home
    """The auditor's."""
    directory: Path

    @cached_property
    def plan(self) -> Plan:
        return parse(Plan, self.file("plan.json").read_bytes(), str(self.file("plan.json")))

    def fingerprint(self) -> str:
        """Read alone, so that an unfinished run of an earlier release is passed over."""
        return str(json.loads(self.file("plan.json").read_bytes())["fingerprint"])

    def file(self, name: str) -> Path:
        return self.directory / name

    def home_of(self, party: Party) -> Home:
        return Home(self.directory / party.folder)

    def rows_of(self, party: Party) -> Path:
        return self.home_of(party).path / "rows.parquet"

    def auditor_rows(self, name: str) -> Path:
        return self.directory / "auditor" / f"{name}.parquet"
