"""A verifier's commands, as a class."""

from fedledger.arguments import PathLike, absolute
from fedledger.participant.member import StakedMember
from fedledger.participant.status import Status
from fedledger.protocol.task import Phase, Role
from fedledger.runtime.home import NodeConfig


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
            wait: Whether to wait until the task is approved.
        """
        from fedledger.verifier import joining  # imports torch, which `status` and `withdraw` do without

        with self._acting(task, Phase.ENROLLING if wait else None) as (view, keys):
            joining.join(view, keys, NodeConfig(code=absolute(code), device=device))
            return view.summary.terms.verifier_stake

    def run(self, task: int | None = None) -> Status:
        """Judges each round, and returns when the task has ended.

        Args:
            task: The task's number. By default this key's latest.
        """
        from fedledger.verifier.loop import VerifierLoop

        return self._take_part(VerifierLoop, task)
