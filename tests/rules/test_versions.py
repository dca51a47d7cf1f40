"""A task is replayed by the rule that its spec records, whatever this release would choose."""

import pytest

import fedledger
from fedledger.coordinator import proposing
from fedledger.protocol import format1
from fedledger.protocol.spec import RuleChoice
from fedledger.rules import standard
from fedledger.rules.v2 import RuleV2
from fedledger.runtime.blobs import TaskBlobs
from tests.consortium import Consortium


class MixingLonger(RuleV2.Parameters):
    mixing_steps: int = 90


def test_version_1_is_frozen():
    assert standard(1).model_dump() == format1.spec({})["rule"]


def test_an_audit_follows_the_spec_and_not_the_defaults(demo, monkeypatch):
    monkeypatch.setattr(RuleV2, "Parameters", MixingLonger)
    assert standard(2).parameters["mixing_steps"] == 90
    assert fedledger.Auditor(demo.home).audit().passed


def test_the_recorded_parameters_do_decide_the_scores(demo, monkeypatch):
    recorded = TaskBlobs.spec.func
    other = RuleChoice(version=2, parameters=MixingLonger().model_dump())
    monkeypatch.setattr(TaskBlobs, "spec", property(lambda self: recorded(self).model_copy(update={"rule": other})))
    assert [check.number for check in fedledger.Auditor(demo.home).audit().checks if check.outcome == "failed"] == [8]


def test_nobody_approves_or_joins_a_task_whose_owner_chose_the_thresholds(tmp_path, monkeypatch):
    harsh = RuleChoice(version=1, parameters=standard(1).parameters | {"harm": 0.0})
    monkeypatch.setattr(proposing, "standard", lambda version: harsh)
    with Consortium(tmp_path, monkeypatch, verifiers=1) as consortium:
        task = consortium.propose()
        for name, command in (("auditor", "approve"), ("trainer-0", "check"), ("trainer-0", "join")):
            with pytest.raises(fedledger.NotAllowed, match="changes the parameters of scoring rule"):
                consortium.do(name, command, "--task", task, "--data", tmp_path / "verification.csv")
