"""The auditor's commands that end tasks and decide cases, with separate homes."""

import subprocess

import pytest

from fedledger.protocol.errors import BadOption, Reverted
from fedledger.protocol.task import Phase, Standing
from fedledger.protocol.units import ETHER
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.storage.ipfs import MissingBlob
from tests.commands import eventually
from tests.consortium import Consortium


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        Consortium(tmp_path_factory.mktemp("powers"), patch, verifiers=1) as made,
    ):
        yield made


def reputation(consortium, name):
    return consortium.connection.ledger.consortium.participant(consortium.addresses[name]).reputation


def test_a_rejected_proposal_returns_all_the_money(consortium):
    task = consortium.propose("--rounds", 2)
    with pytest.raises(BadOption, match="Say why"):
        consortium.do("auditor", "reject", "--task", task, "--reason", " ")
    consortium.do("auditor", "reject", "--task", task, "--reason", "No legal basis.")
    assert consortium.do("owner", "status")["phase"] == "rejected"
    assert consortium.do("owner", "withdraw")["withdrawn"] == ETHER + 2 * 55 * 10**15


def test_after_a_halt_the_innocent_are_cleared_the_guilty_slashed_and_updates_erased(consortium):
    view = consortium.open_task("--rounds", 1000)
    task, (innocent, guilty, leaving) = ("--task", view.id), consortium.trainers
    for name in consortium.members:
        consortium.start(name)
    eventually(lambda: view.refresh() or view.progress.round > 3)
    with pytest.raises(Reverted, match="cannot be done while the task is in phase"):
        consortium.do("auditor", "reject", *task, "--reason", "Too early.")
    consortium.do("auditor", "halt", *task, "--reason", "A complaint.")
    assert consortium.do("auditor", "status")["phase"] == "review"

    for name in (innocent, guilty):
        consortium.do("auditor", "sanction", consortium.addresses[name], *task, "--reason", "A backdoor.")
        eventually(lambda name=name: view.member(consortium.addresses[name]).standing == Standing.APPEALED)
    assert reputation(consortium, innocent) == -50
    consortium.do("auditor", "rule", consortium.addresses[guilty], "--guilty")
    reason = "The replay does not flag its updates. That also lifts its sanction, which was for this: A backdoor."
    ruling = {"guilty": False, "reason": reason}
    assert consortium.do("auditor", "rule")["rulings"] == {consortium.addresses[innocent]: ruling}
    assert [reputation(consortium, name) for name in (innocent, guilty)] == [0, -50]

    assert consortium.do("auditor", "certify")["passed"]
    consortium.finish()
    earned = {name: view.member(consortium.addresses[name]).earned for name in (innocent, guilty)}
    assert consortium.do(innocent, "withdraw")["withdrawn"] == ETHER + earned[innocent]
    assert consortium.do(guilty, "withdraw")["withdrawn"] == earned[guilty]
    assert consortium.connection.ledger.chain.balance(consortium.treasury) == ETHER

    # The request alone, as the other members see it: `erase` would already empty the hub.
    view.tasks.request_erasure(view.id).send(development_keys(Home(consortium.root / leaving)).account)
    view.refresh()
    kept, erased = (view.history.round(1).updates[seat].cid for seat in (0, 2))
    store = consortium.connection.store
    assert store.get(erased, 10**6)
    judged = sum(1 for record in view.history.rounds.values() if record.verdict)
    assert consortium.do("verifier-0", "unpin")["unpinned"] == judged
    assert store.get(kept, 10**6)
    with pytest.raises(MissingBlob):
        store.get(erased, 10**6, 0.3)


def test_a_deciding_auditor_stays_until_a_case_that_outlives_the_task_has_closed(consortium):
    with pytest.raises(Reverted, match="the policy asks for -25"):
        consortium.join("trainer-1", consortium.open_task(joining=[]).id)
    assert consortium.do("auditor", "restore", "trainer-1")["reputation"] == 0
    view = consortium.open_task("--rounds", 2)
    for name in consortium.members:
        consortium.start(name)
    eventually(lambda: view.refresh() or view.progress.phase == Phase.REVIEW)
    consortium.kill("verifier-0")
    consortium.do(
        "auditor", "sanction", consortium.addresses["verifier-0"], "--task", view.id, "--reason", "Collusion."
    )
    consortium.start("auditor")
    eventually(lambda: "Certified." in (consortium.root / "auditor.log").read_text())
    with pytest.raises(subprocess.TimeoutExpired):
        consortium.processes["auditor"].wait(3)
    consortium.do("verifier-0", "appeal")
    consortium.finish()
    assert view.member(consortium.addresses["verifier-0"]).standing == Standing.GOOD
