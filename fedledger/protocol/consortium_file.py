"""consortium.json: all that a new participant needs."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fedledger.protocol import format1
from fedledger.protocol.records import Digest, Record
from fedledger.protocol.task import Hub

HexAddress = Annotated[str, Field(pattern="^0x[0-9a-fA-F]{40}$")]


class ListedHub(Record):
    operator: HexAddress
    url: str
    certificate: str = Field(default="", pattern="^([0-9a-f]{2})*$")

    @classmethod
    def of(cls, hub: Hub) -> Self:
        return cls(operator=hub.operator, url=hub.url, certificate=hub.certificate.hex())

    @property
    def hub(self) -> Hub:
        return Hub(self.operator, self.url, bytes.fromhex(self.certificate))


class Contracts(Record):
    consortium: HexAddress
    tasks: HexAddress
    registry: HexAddress
    deployed_block: int


class Earlier(Contracts):
    """Those of release 0.1.0, which still hold the tasks up to `last_task`."""

    last_task: int


class ConsortiumFile(Contracts):
    """What `auditor deploy` writes. It holds no secret, unless members run IPFS nodes of their own."""

    format: int = 2
    chain_id: int
    regression: HexAddress
    hub_list: HexAddress | None = None
    """The contract that lists the hubs. Contracts of release 0.1.0 have none."""
    hubs: tuple[ListedHub, ...] = ()
    rpc_url: str | None = None
    """A node that is open to all. Without one, members reach the chain through the hubs."""
    confirmations: int = Field(default=0, ge=0)
    earlier: Earlier | None = None
    ipfs_peers: tuple[str, ...] = ()
    swarm_key: Digest | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return stored | {"format": 2} if format1.is_of(stored) else stored

    def follows(self, known: ConsortiumFile) -> bool:
        """Whether it is of the same consortium, or of its upgrade."""
        return known.chain_id == self.chain_id and known.tasks in (self.tasks, self.earlier and self.earlier.tasks)


class InvitationFile(ConsortiumFile):
    """With a one-time key, by which its holder is admitted."""

    invitation: Digest | None = None

    def without_secret(self) -> ConsortiumFile:
        return ConsortiumFile(**self.model_dump(exclude={"invitation"}))
