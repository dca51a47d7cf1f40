"""The auditor's commands, as a class. Each module here holds those about one subject."""

from fedledger.auditor.api.consortium import ConsortiumCommands
from fedledger.auditor.api.evidence import EvidenceCommands
from fedledger.auditor.api.members import MemberCommands
from fedledger.auditor.api.models import ModelCommands
from fedledger.auditor.api.tasks import TaskCommands
from fedledger.protocol.task import Role


class Auditor(ConsortiumCommands, MemberCommands, TaskCommands, EvidenceCommands, ModelCommands):
    """The regulator: it sets the policy, admits, approves, replays and certifies.

    Example:
        regulator = fedledger.Auditor("regulator", password_file="password")
        regulator.set_policy(min_quality=0.8)
        regulator.approve(1, "held-out.csv")
        regulator.run(decide=True)
        passed = regulator.audit().passed
    """

    _ROLE = Role.AUDITOR
