"""What release 0.1.0 stored still opens, whole. make_0.1.0.sh made the archive, which must never be made again."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from fedledger import NotAllowed
from fedledger.network.process import free_port
from tests.commands import call, call_json, network_up, run_json, stop
from tests.forking import Forked

ETHER = 10**18
MEMBERS = {"owner": "coordinator", "lab": "verifier", "poisoner": "trainer"} | {
    f"clinic-{number}": "trainer" for number in (1, 2, 3)
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("0.1.0"))


def unpack(root):
    with tarfile.open(Path(__file__).parent / "0.1.0.tar.xz") as archive:
        archive.extractall(root, filter="data")
    return root


def printed(stored, name):
    return json.loads((stored / "printed" / f"{name}.json").read_text())


def outcomes(*args):
    return [check["outcome"] for check in call_json("auditor", "audit", *args)["checks"]]


def assert_predicts_as_before(stored, name, *flags):
    before = printed(stored, name)
    for where in ((), ("--on-chain",)):
        now = call_json("predict", stored / "new.csv", *flags, *where)
        assert now["contract"] == before["contract"]
        assert [{key: row[key] for key in before["rows"][0]} for row in now["rows"]] == before["rows"]


@pytest.fixture(scope="module")
def simulation(stored):
    with network_up(stored / "simulation"):
        yield ("--home", stored / "simulation")


@pytest.fixture(scope="module")
def regulators_network(stored):
    with network_up(stored / "regulator") as announced:
        yield announced


class TestASimulationsHome:
    @pytest.fixture
    def home(self, simulation):
        return simulation

    @pytest.mark.parametrize("task", [1, 2, 3])
    def test_each_task_is_listed_audited_exported_reported_on_and_predicts(self, stored, home, task, tmp_path):
        before, flags = printed(stored, f"simulation-{task}"), ("--task", task, *home)
        status = call_json("status", *flags)
        assert (status["phase"], status["model_digest"]) == ("certified", before["model_digest"])
        assert outcomes(*flags) == ["passed"] * 10
        call("auditor", "export", tmp_path / "bundle.zip", *flags)
        assert outcomes("--bundle", tmp_path / "bundle.zip", *home) == ["passed"] * 10
        call("auditor", "report", tmp_path / "dossier.html", *flags)
        assert before["model_digest"] in (tmp_path / "dossier.html").read_text()
        assert_predicts_as_before(stored, f"predict-{task}", *flags)
        assert call_json("verify", before["contract"], *home)["task"] == task

    def test_the_poisoner_is_still_on_record(self, stored, home, tmp_path):
        assert printed(stored, "simulation-1")["trainers"][-1]["slashed"] == ETHER
        call("auditor", "report", tmp_path / "dossier.html", "--task", 1, *home)
        assert "Slashed" in (tmp_path / "dossier.html").read_text()

    def test_a_stored_model_is_monitored_and_a_new_simulation_follows(self, stored, home):
        assert call_json("auditor", "monitor", stored / "ill.csv", "--task", 1, *home)["passed"]
        flags = ("--label", "ill", "--rounds", 1, "--trainers", 3, "--verifiers", 1)
        assert run_json("simulate", stored / "ill.csv", *flags, *home)["task"] == 4


class TestAConsortium:
    @pytest.fixture
    def home(self, stored, regulators_network, monkeypatch):
        monkeypatch.setenv("FEDLEDGER_PASSWORD_FILE", str(stored / "password"))
        monkeypatch.setenv("FEDLEDGER_RPC_URL", regulators_network["rpc_url"])
        monkeypatch.setenv("FEDLEDGER_IPFS_URL", regulators_network["ipfs_url"])
        return lambda name: ("--home", stored / name)

    def test_its_members_and_their_standing_are_listed(self, stored, home):
        listed = call_json("auditor", "admit", *home("regulator"))["participants"]
        assert {row["address"] for row in listed} == {path.read_text().strip() for path in stored.glob("*.address")}
        for name in MEMBERS:
            before, now = printed(stored, f"status-{name}"), call_json("status", "--task", 1, *home(name))
            assert {key: now["you"][key] for key in before["you"]} == before["you"]

    def test_its_task_is_audited_exported_reported_on_and_predicts(self, stored, home, tmp_path):
        flags = ("--task", 1, *home("regulator"))
        assert outcomes(*flags) == ["passed"] * 10
        call("auditor", "export", tmp_path / "bundle.zip", *flags)
        assert outcomes("--bundle", tmp_path / "bundle.zip", *home("regulator")) == ["passed"] * 10
        call("auditor", "report", tmp_path / "dossier.html", *flags)
        assert "Slashed" in (tmp_path / "dossier.html").read_text()
        assert_predicts_as_before(stored, "predict-consortium", "--task", 1, *home("clinic-1"))

    def test_its_custom_model_is_audited_and_taken_out(self, stored, home, tmp_path):
        # The last check concerns a decision contract, which a custom model does not have.
        assert outcomes("--task", 2, "--code", stored / "own_model.py", *home("regulator"))[:9] == ["passed"] * 9
        call("coordinator", "publish", "--task", 2, "--weights", tmp_path / "weights", *home("owner"))
        assert b"num_batches_tracked" in (tmp_path / "weights").read_bytes()

    def test_its_datasets_open(self, stored, home):
        for reader in ("regulator", "lab"):
            assert call("dataset", "get", 1, *home(reader)).stdout_bytes == (stored / "ill.csv").read_bytes()
        assert call_json("dataset", "check", 2, *home("lab")) == printed(stored, "dataset")
        fit = call_json("dataset", "regress", 2, "--label", "days", "--drop", "share", *home("lab"))
        assert list(fit["coefficients"]) == ["age", "seen"]

    def test_everyone_withdraws_what_was_owed(self, stored, home):
        owed = {name: printed(stored, f"status-{name}")["you"]["earned"] for name in MEMBERS}
        taken = {
            name: call_json(role, "withdraw", "--task", 1, *home(name))["withdrawn"] for name, role in MEMBERS.items()
        }
        assert taken.pop("poisoner") == 0
        assert taken.pop("owner") == ETHER + 4 * 55 * 10**15 - sum(owed.values())
        assert all(owed[name] > 0 and wei == ETHER + owed[name] for name, wei in taken.items())

    def test_one_command_upgrades_it_with_its_members_and_their_reputations(self, stored, home, tmp_path):
        def listed():
            return call_json("auditor", "admit", *home("regulator"))["participants"]

        with pytest.raises(NotAllowed, match="auditor upgrade"):
            call("coordinator", "propose", stored / "task-1.toml", *home("owner"))
        before = listed()
        call("auditor", "upgrade", "--output", tmp_path / "consortium.json", *home("regulator"))
        assert listed() == before and any(row["reputation"] for row in before)
        for name, role in MEMBERS.items():
            joined = call_json(role, "register", "--consortium", tmp_path / "consortium.json", *home(name))
            assert joined["admission"] == "admitted"

    def test_its_old_tasks_are_still_read_and_paid_out(self, stored, home, tmp_path):
        self.test_its_task_is_audited_exported_reported_on_and_predicts(stored, home, tmp_path)
        self.test_its_datasets_open(stored, home)
        assert call_json("trainer", "withdraw", "--task", 2, *home("clinic-1"))["withdrawn"] > ETHER

    def test_its_task_files_are_proposed_again_and_its_model_is_a_start(self, stored, home, tmp_path):
        call("coordinator", "init", "--from", 1, "--output", tmp_path / "next.toml", *home("owner"))
        files = [[stored / "task-1.toml"], [stored / "task-2.toml", "--code", stored / "own_model.py"]]
        for task, file in enumerate([*files, [tmp_path / "next.toml"]], 3):
            assert call_json("coordinator", "propose", *file, *home("owner"))["task"] == task
        assert call_json("trainer", "check", "--task", 3, "--data", stored / "clinic-1.csv", *home("clinic-1"))["rows"]


@pytest.mark.parametrize(("bundle", "signer"), [("simulation.zip", "simulation"), ("consortium.zip", "regulator")])
def test_a_bundle_is_audited_with_the_key_alone(stored, bundle, signer, tmp_path):
    shutil.copy(stored / signer / "key.json", tmp_path)
    flags = ("--home", tmp_path, "--password-file", stored / "password")
    assert outcomes("--bundle", stored / bundle, *flags) == ["passed"] * 10


@pytest.mark.slow
def test_an_upgraded_consortium_trains_on_from_an_old_model(tmp_path, monkeypatch):
    """Here each home finds the others by itself, as on separate hosts."""

    def do(name, *args):
        return call_json(MEMBERS.get(name, "auditor"), *args, "--home", tmp_path / name)

    unpack(tmp_path)
    monkeypatch.setenv("FEDLEDGER_PASSWORD_FILE", str(tmp_path / "password"))
    with network_up(tmp_path / "regulator", "--hub-url", f"https://127.0.0.1:{free_port()}", "--rpc-port", free_port()):
        do("regulator", "upgrade")
        members = [name for name in MEMBERS if name != "poisoner"]
        for name in members:
            do(name, "register", "--consortium", tmp_path / "regulator" / "consortium.json")
        do("owner", "init", "--from", 1, "--rounds", 2, "--trainers", 3, "--output", tmp_path / "next.toml")
        assert do("owner", "propose", tmp_path / "next.toml")["task"] == 3
        do("regulator", "approve", "--task", 3, "--data", tmp_path / "ill.csv")
        for name in members[1:]:
            do(name, "join", "--task", 3, *["--data", tmp_path / f"{name}.csv"] * (name != "lab"))
        running = [Forked(MEMBERS[name], "run", "--home", tmp_path / name, log=tmp_path / "log") for name in members]
        try:
            assert do("regulator", "certify", "--wait")["passed"]
        finally:
            stop(*running)
        assert do("owner", "publish")["contract"]
