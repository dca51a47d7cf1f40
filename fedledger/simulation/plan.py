"""What a simulation is asked to do, and its folder: a home for each party, from which it can be resumed."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import Field

from fedledger.coordinator.task_file import Offer, TaskFile
from fedledger.models.families import family_of
from fedledger.protocol.records import Record, parse
from fedledger.protocol.spec import CURRENT_RULE, OperatingPoint
from fedledger.protocol.task import Role
from fedledger.runtime.home import Home, NodeConfig
from fedledger.simulation import saved_rows
from fedledger.tables.drafting import Choices
from fedledger.tables.encoding import Dataset


class Request(Record):
    choices: Choices
    family: str = "mlp"
    classes: int = Field(default=0, ge=0)
    node: NodeConfig = NodeConfig()
    """A custom model's code, and the honest trainers' own ClientApp."""
    rule: int = CURRENT_RULE
    trainers: int = Field(default=4, ge=1)
    alpha: float | None = Field(default=None, gt=0)
    hidden: tuple[int, ...] = ()
    offer: Offer = Offer()
    operating_point: OperatingPoint = OperatingPoint()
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
    own_file: Path | None = None
    """What its own ClientApp reads."""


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

    @property
    def weights_file(self) -> Path:
        return self.file("model.safetensors")

    def home_of(self, party: Party) -> Home:
        return Home(self.directory / party.folder)

    def rows_of(self, party: Party) -> Path:
        return self.home_of(party).path / f"rows{self._suffix}"

    def auditor_rows(self, name: str) -> Path:
        return self.directory / "auditor" / f"{name}{self._suffix}"

    def node_of(self, party: Party | None) -> NodeConfig:
        """No party means the auditor."""
        given = self.plan.request.node
        if party and party.own_file:
            trainers = self.plan.with_role(Role.TRAINER)
            place = {
                "partition-id": trainers.index(party),
                "num-partitions": sum(not other.fault for other in trainers),
            }
            changes = {"data": party.own_file, "flower_config": place | given.flower_config, "accepted_epsilon": 0}
            return given.model_copy(update=changes)
        data = self.rows_of(party) if party and party.role == Role.TRAINER else None
        loader = Path(saved_rows.__file__) if given.code else None
        return NodeConfig(
            data=data,
            code=given.code,
            loader=loader,
            accepted_epsilon=float(self.plan.task.terms.epsilon),
            shares_results=True,
        )

    def load(self, path: Path) -> Dataset:
        node = self.node_of(None)
        return family_of(self.plan.task.spec()).load_rows(path, node.code, node.loader)[0]

    def noise_secret(self, party: Party) -> bytes:
        """A real trainer's comes from its key. This one comes from the seed, so that a simulation repeats."""
        return f"{self.plan.request.seed} {party.folder}".encode()

    @property
    def _suffix(self) -> str:
        return ".npz" if self.plan.request.node.code else ".parquet"
