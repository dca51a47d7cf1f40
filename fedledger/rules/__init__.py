"""The versions of the scoring rule. One that has been released is frozen, so that its tasks replay for ever."""

from typing import TYPE_CHECKING

from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.records import parse
from fedledger.protocol.spec import RuleChoice
from fedledger.registry import Registry

if TYPE_CHECKING:
    from fedledger.rules.base import Rule

RULES: Registry[Rule] = Registry(
    "scoring rule", {"1": "fedledger.rules.v1:RuleV1", "2": "fedledger.rules.v2:RuleV2"}, "fedledger.rules"
)


def rule_of(choice: RuleChoice) -> Rule:
    kind = RULES.load(str(choice.version))
    return kind(parse(kind.Parameters, dict(choice.parameters), "The task's scoring rule"))


def standard(version: int) -> RuleChoice:
    """What a new task records."""
    return RuleChoice(version=version, parameters=RULES.load(str(version)).Parameters().model_dump())


def require_standard(choice: RuleChoice) -> None:
    """The owner writes the spec, and thresholds of its own choosing could make honest work look like poison."""
    if choice != standard(choice.version):
        raise NotAllowed(
            f"This task changes the parameters of scoring rule {choice.version}, which could cost honest members their "
            "stakes. Its owner must propose it again with this release of fedledger."
        )
