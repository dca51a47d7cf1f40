"""Passwords and keys are replaced, and the member keeps its name, its reputation and its money."""

import shutil

import pytest

import fedledger
from fedledger.contracts.chain import Chain
from fedledger.protocol.task import NO_ADDRESS, Phase
from fedledger.protocol.units import ETHER
from tests.commands import call, call_json, eventually
from tests.consortium import Consortium
from tests.nodes import run_anvil


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    """With a task under review, on a node of its own, whose clock the tests move."""
    root = tmp_path_factory.mktemp("keys")
    with pytest.MonkeyPatch.context() as patch, run_anvil(root) as url:  # noqa: SIM117
        with Consortium(root, patch, verifiers=1, node=url) as made:
            made.do("auditor", "policy", "--review-seconds", 80 * 86_400)
            made.view = made.open_task("--rounds", 2)
            for name in ("trainer-0", "verifier-0"):
                shutil.copytree(root / name, root / f"{name} as stolen")
                call("keys", "rotate", "--home", root / name)
            made.start(*made.members)
            eventually(lambda: made.view.refresh() or made.view.progress.phase == Phase.REVIEW)
            made.kill(*made.members)
            made.pass_days = lambda days: Chain.at(url).request("anvil_mine", 2, days * 86_400)
            yield made


def keys(consortium, name, *args):
    return call_json("keys", *args, "--home", consortium.root / name)


def test_members_that_replaced_their_keys_after_joining_do_their_work(consortium):
    for name in ("trainer-0", "verifier-0"):
        shown = keys(consortium, name, "show")
        assert shown["key"] != shown["address"] == consortium.addresses[name]
        assert consortium.view.member(shown["address"]).paid_rounds == 2
    assert consortium.do("auditor", "audit")["passed"]


def test_a_replaced_key_moves_no_money_and_its_coin_went_to_the_new_one(consortium):
    thief = fedledger.Trainer(consortium.root / "trainer-0 as stolen")
    with pytest.raises(fedledger.FedledgerError, match="has been replaced"):
        thief.withdraw(1)
    assert consortium.connection.ledger.chain.balance(keys(consortium, "trainer-0", "show")["key"]) > 998 * ETHER
    assert consortium.do("trainer-0", "withdraw")["withdrawn"]


def test_the_password_and_the_encryption_key_are_changed_alone(consortium, tmp_path):
    home = consortium.root / "owner"
    before = consortium.connection.ledger.consortium.participant(consortium.addresses["owner"])
    keys(consortium, "owner", "rotate", "--no-signing")
    after = consortium.connection.ledger.consortium.participant(consortium.addresses["owner"])
    assert after.key == before.key and after.encryption_key != before.encryption_key

    (new := tmp_path / "new").write_text("another password\r\n")
    keys(consortium, "owner", "password", "--new-password-file", new)
    assert "does not open" in fedledger.Participant(home).doctor()[0].detail
    assert all(found.fine for found in fedledger.Participant(home, password="another password").doctor())


def test_a_running_member_refuses_a_recovery_that_it_did_not_ask_for(consortium):
    keys(consortium, "auditor", "offer", "trainer-2", consortium.add_home("usurper"))
    consortium.start("trainer-2")
    contract = consortium.connection.ledger.consortium
    eventually(lambda: contract.key_offer(consortium.addresses["trainer-2"]).key == NO_ADDRESS)
    consortium.kill("trainer-2")


@pytest.mark.parametrize(("name", "guardian"), [("trainer-1", "auditor"), ("trainer-2", "safe")])
def test_a_lost_key_is_recovered_after_the_delay(consortium, name, guardian):
    file = ("--consortium", consortium.root / "auditor" / "consortium.json")
    if guardian == "safe":
        keys(consortium, name, "recovery", consortium.add_home("safe"))
    shutil.rmtree(consortium.root / name)
    member = consortium.addresses[name]
    keys(consortium, guardian, "offer", name, consortium.add_home(name), *file)
    with pytest.raises(fedledger.Reverted, match="must wait"):
        keys(consortium, name, "take", name, *file)
    consortium.pass_days(7)

    earned = consortium.view.member(member).earned
    assert keys(consortium, name, "take", name)["address"] == member
    assert consortium.do(name, "withdraw")["withdrawn"] == earned > 0
    record = consortium.do(name, "register")
    assert (record["name"], record["reputation"]) == (name, 2)


def test_a_task_whose_auditor_lost_its_key_is_replayed_by_another(consortium):
    root, address = consortium.root, consortium.add_home("auditor-2")
    consortium.do("auditor-2", "register", "--name", "Second", "--consortium", root / "auditor" / "consortium.json")
    consortium.do("auditor", "admit", address)
    assert consortium.do("auditor", "appoint", address)["passed"]
    assert not consortium.do("auditor-2", "appoint", "Auditor", "--remove")["passed"]
    assert consortium.do("auditor", "appoint", "Auditor", "--remove", "--veto")["vetoed"]

    assert not consortium.do("auditor-2", "hand-over", "Second", "--task", 1)["passed"]
    consortium.pass_days(7)
    assert consortium.do("auditor-2", "hand-over", "Second", "--task", 1)["passed"]
    with pytest.raises(fedledger.NotAllowed, match="share-keys"):
        consortium.do("auditor-2", "audit")
    consortium.do("verifier-0", "share-keys", "Second", "--task", 1)
    assert [check["outcome"] for check in consortium.do("auditor-2", "audit")["checks"][:8]] == ["passed"] * 8


def test_an_auditor_hands_a_task_over_with_its_certification_set(consortium):
    consortium.do("auditor-2", "hand-over", "Auditor", "--task", 1)
    with pytest.raises(fedledger.NotAllowed, match="Only the auditor of task 1"):
        consortium.do("auditor-2", "certify", "--task", 1)
    consortium.do("auditor", "hand-over", "Second", "--task", 1)
    assert consortium.do("auditor-2", "certify")["passed"]
