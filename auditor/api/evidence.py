"""The auditor's commands that examine: replay, bundles, a trainer's file, the dossier and the dashboard."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fedledger.arguments import PathLike, absolute
from fedledger.files import file_hash
from fedledger.participant.member import Member
from fedledger.protocol.errors import BadOption, CheckFailed
from fedledger.protocol.findings import Check, Outcome
from fedledger.protocol.task import Address, data_commitment
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.home import NodeConfig

# Methods import the audit and the web server when they need them, so that the others stay quick.
if TYPE_CHECKING:
    from fedledger.auditor.audit import Audit


@dataclass(frozen=True)
class AuditReport:
    """The numbered `checks` of a `task`, and their `outcome`: "passed", "failed" or "unavailable".

    `tasks` is the address of the task contract on chain `chain_id`, and `auditor` the one that approved the task.
    """

    task: int
    outcome: Outcome
    passed: bool
    auditor: Address | None
    checks: list[Check]
    chain_id: int
    tasks: Address


@dataclass(frozen=True)
class Written:
    """A `file` about a `task`, and how many `blobs` it holds."""

    task: int
    file: Path
    blobs: int = 0


class EvidenceCommands(Member):
    def audit(self, task: int | None = None, *, public: bool = False, code: PathLike | None = None) -> AuditReport:
        """Replays a task as numbered checks. Without the key of the task's auditor, the public ones run.

        Args:
            task: The task's number. By default the latest.
            public: Whether to run only the checks that need no key.
            code: The file that defines a custom model.
        """
        from fedledger.auditor.sources import live_audit

        home = self._home
        with self._reading(task) as view:
            in_full = (
                not public and view.history.auditor() is not None and view.history.auditor() == home.address_if_any()
            )
            if code:
                home.keep_node_config(view.id, home.node_config(view.id).model_copy(update={"code": absolute(code)}))
            begun, report = view.now(), _run(live_audit(view, self._keys if in_full else None))
            if in_full:
                home.observe(view.id, checks=tuple(report.checks), checked_at=begun)
            return report

    def audit_bundle(
        self, bundle: PathLike, *, signer: str | None = None, public: bool = False, code: PathLike | None = None
    ) -> AuditReport:
        """Runs the same checks on an exported file, with no chain and no IPFS.

        Args:
            bundle: What `export` wrote.
            signer: The address that must have signed it. By default this home's key, if it has one.
            public: Whether to run only the checks that need no key.
            code: The file that defines a custom model.
        """
        from fedledger.auditor.bundle import bundle_audit

        own = self._home.address_if_any()
        expected, keys = checked_address(signer) if signer else own, self._keys if own and not public else None
        with bundle_audit(Path(bundle), expected, keys, NodeConfig(code=absolute(code))) as audit:
            return _run(audit)

    def export(self, file: PathLike, task: int | None = None) -> Written:
        """Writes a task's evidence as one signed zip archive. Private content stays encrypted in it.

        Args:
            file: The path to write. Only another bundle is replaced.
            task: The task's number. By default the latest in which this key has a role, or else the latest.
        """
        from fedledger.auditor import bundle

        with self._acting(task) as (view, keys):
            return Written(view.id, Path(file), bundle.export(view, keys, Path(file)))

    def check_file(self, file: PathLike, task: int, trainer: str, salt: str) -> str:
        """Returns the transaction in which a trainer committed to a file, and raises CheckFailed if it did not.

        Args:
            file: The trainer's file.
            task: The task's number.
            trainer: The trainer's address.
            salt: What its `prove` gave.
        """
        its_hash = file_hash(Path(file))
        try:
            commitment = data_commitment(bytes.fromhex(salt), its_hash)
        except ValueError:
            raise BadOption("`salt` takes the 64 hex digits that `trainer prove` printed.") from None
        account = checked_address(trainer)
        with self._reading(task) as view:
            own = [event for event in view.history.named("DataCommitted") if event.args["account"] == account]
            # Release 0.1.0 let a trainer change its file while it trained. Now only its last one is ever used.
            for event in own if view.ledger.version == 1 else own[-1:]:
                if event.args["commitment"] == commitment:
                    return event.transaction
        raise CheckFailed(f"{trainer} did not commit to {file} with this salt in task {task}.")

    def report(self, file: PathLike = "dossier.html", task: int | None = None) -> Written:
        """Writes a task's model card and dossier, as one HTML file that needs nothing else.

        Args:
            file: The path to write, which ends in .html. Only another dossier is replaced.
            task: The task's number. By default the latest.
        """
        from fedledger.auditor.web.dossier import write_dossier

        with self._reading(task) as view:
            write_dossier(view, Path(file))
            return Written(view.id, Path(file))

    @contextmanager
    def dashboard(self, *, port: int = 8780, host: str = "127.0.0.1") -> Iterator[str]:
        """Serves the read-only dashboard inside `with`, and gives its URL. It opens no key.

        Args:
            port: With 0, any free one.
            host: Another address than loopback is for containers.
        """
        from fedledger.auditor.web.server import serving

        with self._connected() as connection, serving(connection, host, port) as url:
            yield url


def _run(audit: "Audit") -> AuditReport:
    from fedledger.auditor.audit import outcome

    checks, evidence = audit.run(), audit.evidence
    result = outcome(checks)
    return AuditReport(
        evidence.task, result, result == "passed", evidence.auditor, checks, evidence.chain_id, evidence.tasks
    )
