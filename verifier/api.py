"""A verifier's commands, as a class."""

from typing import NoReturn

from fedledger.arguments import PathLike, absolute
from fedledger.participant.member import StakedMember
from fedledger.participant.status import Status
from fedledger.protocol.task import Phase, Role
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.retry import wait_until


class Verifier(StakedMember):
    """A judge of updates: it scores each one, and checks each aggregate.

    Example:
        lab = fedledger.Verifier("lab", password_file="password")
        lab.join(1, wait=True)
        lab.run()
        wei = lab.withdraw().withdrawn
    """

    _ROLE = Role.VERIFIER

    def join(self, task: int, *, code: PathLike | None = None, device: str = "cpu", wait: bool = False) -> int:
        """Accepts the auditor's appointment, pays the stake, and returns that in wei.

        Args:
            task: The task's number.
            code: The file that defines a custom model.
            device: The torch device, such as "cuda".
            wait: Whether to wait until the task is approved, and its owner has accepted this verifier.
        """
        from fedledger.verifier import joining  # imports torch, which `status` and `withdraw` do without

        with self._acting(task, Phase.ENROLLING if wait else None) as (view, keys):
            if wait:
                wait_until(lambda: joining.is_accepted(view, keys), view.connection)
            joining.join(view, keys, NodeConfig(code=absolute(code), device=device))
            return view.summary.terms.verifier_stake

    def run(self, task: int | None = None) -> Status:
        """Judges each round, and returns when the task has ended.

        Args:
            task: The task's number. By default this key's latest.
        """
        from fedledger.verifier.loop import VerifierLoop

        return self._take_part(VerifierLoop, task)

    def run_all(self, *, join: bool = False) -> NoReturn:
        """Judges in each of this key's tasks, later ones too, until it is interrupted.

        Args:
            join: Whether also to accept each appointment, and pay its stake. A custom model's task needs
                `Verifier.join`.
        """
        from fedledger.verifier import joining
        from fedledger.verifier.loop import VerifierLoop

        self._serve_all(VerifierLoop, (lambda view: joining.join(view, self._keys, NodeConfig())) if join else None)
