"""One participant's folder, and the files in it that say where the consortium is."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from eth_utils.address import to_checksum_address
from pydantic import Field, model_validator

from fedledger.files import read_file, write_private
from fedledger.hub.access import Access
from fedledger.protocol import format1
from fedledger.protocol.consortium_file import ConsortiumFile, InvitationFile
from fedledger.protocol.errors import BadKey, NotAllowed, NotFound
from fedledger.protocol.findings import Findings
from fedledger.protocol.records import Digest, Record, parse
from fedledger.protocol.task import DEFAULT_EPSILON, DEFAULT_KEPT_SHARE, Address


class NodeConfig(Record):
    """What a member named on this machine for one task. None of it is sent anywhere."""

    format: int = 2
    data: Path | None = None
    sheet: str | None = None
    data_hash: Digest | None = None
    code: Path | None = None
    loader: Path | None = None
    client_app: str | None = None
    client_directory: Path | None = None
    flower_config: dict[str, bool | int | float | str] = Field(default_factory=dict)
    device: str = "cpu"
    accepted_epsilon: float = Field(default=DEFAULT_EPSILON, ge=0)
    """The largest privacy budget to which this trainer consents. With zero, it consents to no noise at all."""
    kept_share: float = Field(default=DEFAULT_KEPT_SHARE, ge=0, le=0.5)
    """Of its rows, on which it tests the model and never trains."""
    shares_results: bool = False

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return format1.node_config(stored) if format1.is_of(stored) else stored


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def key_file(self) -> Path:
        return self.path / "key.json"

    @cached_property
    def consortium_file(self) -> Path:
        return self.path / "consortium.json"

    def task_directory(self, task: int) -> Path:
        return self.path / "tasks" / str(task)

    def joined_tasks(self) -> list[int]:
        return sorted(int(path.parent.name) for path in self.path.glob("tasks/[0-9]*/local.json"))

    def sent_updates(self, task: int) -> list[int]:
        """The round of each. Any of them may have been seen, also one whose round a reorganisation undid."""
        return [int(path.name.partition("-")[0]) for path in self.task_directory(task).glob("updates/[0-9]*")]

    def certification_file(self, task: int, commitment: bytes) -> Path:
        """Named after its commitment, so that a second, refused approval cannot replace the first one's set."""
        return self.task_directory(task) / f"certification-{commitment.hex()}"

    def observed(self, task: int) -> Findings:
        """The auditor's own notes: the curve that `run` has measured so far, and the latest audit's checks."""
        path = self.task_directory(task) / "observed.json"
        return parse(Findings, path.read_bytes(), str(path)) if path.exists() else Findings()

    def observe(self, task: int, **found: object) -> None:
        write_private(
            self.task_directory(task) / "observed.json", self.observed(task).model_copy(update=found).model_dump_json()
        )

    def stored_key(self) -> dict[str, Any]:
        if not self.key_file.exists():
            raise BadKey(f"{self.path} has no key. Check `home`, or run `fedledger keys new`.")
        try:
            stored: dict[str, Any] = json.loads(self.key_file.read_bytes())
            to_checksum_address(stored["address"]), to_checksum_address(stored.get("member") or stored["address"])
        except ValueError, KeyError, TypeError:
            raise BadKey(f"{self.key_file} is not an Ethereum keystore file. Restore it from a backup.") from None
        return stored

    def address(self) -> Address:
        """By which the consortium knows this member: that of its first key."""
        stored = self.stored_key()
        return to_checksum_address(stored.get("member") or stored["address"])

    def key_address(self) -> Address:
        return to_checksum_address(self.stored_key()["address"])

    @property
    def access_file(self) -> Path:
        return self.path / "access.json"

    def access(self) -> Access:
        if not self.access_file.exists():
            raise BadKey(
                f"{self.path} has no access to the hubs yet. Any command that opens its key gives it that, such as "
                "`register` or `fedledger doctor`."
            )
        return parse(Access, self.access_file.read_bytes(), str(self.access_file))

    @property
    def node_url_file(self) -> Path:
        """The URL of this home's own node. It may hold a provider's key, so it is in no file for members."""
        return self.path / "node-url"

    def address_if_any(self) -> Address | None:
        return self.address() if self.key_file.exists() else None

    def consortium(self) -> ConsortiumFile:
        if not self.consortium_file.exists():
            raise NotFound(
                f"{self.path} belongs to no consortium yet. Check `home`, or run `fedledger demo`, `simulate`, "
                "`auditor deploy` or `register` first."
            )
        return read_consortium(self.consortium_file).without_secret()

    def adopt(self, consortium: ConsortiumFile) -> None:
        """A newer file of the same consortium may change its node and hubs."""
        if self.consortium_file.exists() and not consortium.follows(self.consortium()):
            raise NotAllowed(
                f"{self.path} belongs to another consortium, or to this one's upgrade. Use another `home`."
            )
        write_private(self.consortium_file, consortium.model_dump_json(indent=1))

    def node_config(self, task: int) -> NodeConfig:
        path = self.task_directory(task) / "local.json"
        return parse(NodeConfig, path.read_bytes(), str(path)) if path.exists() else NodeConfig()

    def keep_node_config(self, task: int, node: NodeConfig) -> None:
        write_private(self.task_directory(task) / "local.json", node.model_dump_json(indent=1))


def read_consortium(path: Path) -> InvitationFile:
    return parse(InvitationFile, read_file(path).decode("utf-8-sig", errors="replace"), str(path))
