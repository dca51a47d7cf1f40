"""A trainer's commands, as a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from fedledger.arguments import PathLike, absolute, as_consent
from fedledger.participant import membership
from fedledger.participant.member import StakedMember
from fedledger.participant.status import Status
from fedledger.protocol.errors import BadOption
from fedledger.protocol.records import parse
from fedledger.protocol.task import DEFAULT_EPSILON, DEFAULT_KEPT_SHARE, Address, Phase, Role
from fedledger.protocol.units import Currency
from fedledger.runtime.home import NodeConfig
from fedledger.trainer.results import SiteResult

# Methods import pandas, torch and Flower when they need them, so that `status` and `withdraw` stay quick.
if TYPE_CHECKING:
    from fedledger.tables.reading import Rows
    from fedledger.trainer.offers import Offer

FlowerConfig = Mapping[str, bool | int | float | str]


@dataclass(frozen=True)
class Checked:
    """How many `rows` fit a `task` (None if a ClientApp loads them), `notes` on the rest, and its `stake`.

    That is in the smallest units of the `currency`, such as wei.
    """

    task: int
    rows: int | None
    stake: int
    notes: list[str]
    currency: Currency


@dataclass(frozen=True)
class Proof:
    """The `salt` with which an auditor checks that a `trainer` committed to a `file` in a `task`."""

    task: int
    trainer: Address
    salt: str
    file: Path | None


class Trainer(StakedMember):
    """A site that trains on its own rows, which never leave it.

    Example:
        clinic = fedledger.Trainer("clinic", password_file="password")
        notes = clinic.check(1, "patients.csv").notes
        clinic.join(1, "patients.csv")
        clinic.run()
        wei = clinic.withdraw().withdrawn
    """

    _ROLE = Role.TRAINER

    def tasks(self) -> "list[Offer]":
        """Lists the proposed and running tasks, with their terms and what would leave this machine."""
        from fedledger.trainer.offers import open_offers

        with self._connected() as connection:
            return open_offers(connection)

    def check(
        self,
        task: int | None = None,
        data: "Rows | None" = None,
        *,
        sheet: str | None = None,
        code: PathLike | None = None,
        loader: PathLike | None = None,
        client_app: str | None = None,
        flower_config: FlowerConfig | None = None,
        device: str = "cpu",
    ) -> Checked:
        """Tries this site's rows and one step of training against a task, before any stake is paid. Nothing is sent.

        Args:
            task: The task's number. By default the latest.
            data: This site's table as a DataFrame or a path, or what a custom model's load() reads.
            sheet: Which sheet of a workbook. By default the one that has the columns.
            code: The file that defines a custom model.
            loader: A file with this site's own load(), for a custom model.
            client_app: Your own Flower ClientApp, as "module:name", imported from the working directory.
            flower_config: Values for that app's run and node config.
            device: The torch device, such as "cuda".
        """
        from fedledger.trainer import joining

        with self._reading(task) as view:
            site = joining.check(view, _node(data, sheet, code, loader, client_app, flower_config, device), data)
            return Checked(view.id, site.row_count, view.summary.terms.trainer_stake, site.notes, view.currency)

    def join(
        self,
        task: int,
        data: "Rows | None" = None,
        *,
        sheet: str | None = None,
        code: PathLike | None = None,
        loader: PathLike | None = None,
        client_app: str | None = None,
        flower_config: FlowerConfig | None = None,
        device: str = "cpu",
        accept_epsilon: float | str | None = DEFAULT_EPSILON,
        keep_back: float = DEFAULT_KEPT_SHARE,
        share_results: bool = False,
        wait: bool = False,
    ) -> Checked:
        """Opts in, pays the stake, and commits to the rows with a salted hash. A DataFrame is saved in the home.

        Args:
            task: The task's number.
            data: This site's table as a DataFrame or a path, or what a custom model's load() reads.
            sheet: Which sheet of a workbook. By default the one that has the columns.
            code: The file that defines a custom model.
            loader: A file with this site's own load(), for a custom model.
            client_app: Your own Flower ClientApp, as "module:name", imported from the working directory.
            flower_config: Values for that app's run and node config.
            device: The torch device, such as "cuda".
            accept_epsilon: The largest privacy budget to consent to. None, or "none", consents to no noise at all.
            keep_back: The share of the rows, up to 500, on which this site tests the model and does not train.
            share_results: Whether to give the consortium a summary of that test, as `evaluate` can.
            wait: Whether to wait until the task is approved.
        """
        from fedledger.trainer import joining

        node = _node(data, sheet, code, loader, client_app, flower_config, device)
        chosen = {
            "accepted_epsilon": as_consent(accept_epsilon),
            "kept_share": keep_back,
            "shares_results": share_results,
        }
        with self._acting(task, Phase.ENROLLING if wait else None) as (view, keys):
            site = joining.join(view, keys, parse(NodeConfig, node.model_dump() | chosen, "An option", BadOption), data)
            return Checked(view.id, site.row_count, view.summary.terms.trainer_stake, site.notes, view.currency)

    def run(self, task: int | None = None) -> Status:
        """Trains in each round, and returns when the task has ended or this site has left it.

        Args:
            task: The task's number. By default this key's latest.
        """
        from fedledger.trainer.loop import TrainerLoop

        return self._take_part(TrainerLoop, task)

    def run_all(self) -> NoReturn:
        """Trains in each task that this site has joined, or joins later, until it is interrupted."""
        from fedledger.trainer.loop import TrainerLoop

        self._serve_all(TrainerLoop)

    def evaluate(self, task: int | None = None, *, share: bool = False) -> SiteResult:
        """Tests the certified model on the rows that this site kept back, beside one trained on its rows alone.

        `run` does so by itself.

        Args:
            task: The task's number. By default this key's latest.
            share: Whether to give the consortium a signed summary of the certified model's result. It has noise for
                the task's privacy budget, and leaves small counts out.
        """
        from fedledger.trainer import evaluating, joining

        with self._acting(task) as (view, keys):
            view.member_as(keys.address, Role.TRAINER)
            return evaluating.evaluate_at(joining.committed_site(view, keys), view, keys, share)

    def leave(self, task: int | None = None) -> int:
        """Leaves, is no longer waited for, and returns the task's number.

        Once training has started, the stake stays until its end.

        Args:
            task: The task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            view.tasks.opt_out(view.id).send(keys.account)
            return view.id

    def prove(self, task: int | None = None) -> Proof:
        """Returns the salt with which an auditor can check which file this site committed to.

        Args:
            task: The task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            view.member_as(keys.address, Role.TRAINER)
            return Proof(view.id, keys.address, keys.data_salt(view.scope).hex(), self._home.node_config(view.id).data)

    def erase(self, task: int | None = None) -> membership.Erasure:
        """Asks every member to unpin this site's updates, once the task has ended, and deletes them from the hubs.

        Args:
            task: The task's number. By default this key's latest.
        """
        with self._acting(task) as (view, keys):
            view.tasks.request_erasure(view.id).send(keys.account)
            view.refresh()
            return membership.honour_erasures(view)


def _node(
    data: "Rows | None",
    sheet: str | None,
    code: PathLike | None,
    loader: PathLike | None,
    client_app: str | None,
    flower_config: FlowerConfig | None,
    device: str,
) -> NodeConfig:
    fields = {
        "data": absolute(data) if isinstance(data, str | Path) else None,
        "sheet": sheet,
        "code": absolute(code),
        "loader": absolute(loader),
        "client_app": client_app,
        "client_directory": Path.cwd() if client_app else None,
        "flower_config": dict(flower_config or {}),
        "device": device,
    }
    return parse(NodeConfig, dict[str, object](fields), "An option", BadOption)
