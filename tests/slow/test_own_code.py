"""Users' own models, ClientApps and SuperLink, and retraining."""

import hashlib
import subprocess
import sys

import pytest
import safetensors.numpy

from fedledger.protocol.errors import BadInput, CheckFailed
from fedledger.protocol.task import Standing
from fedledger.runtime.lineage import privacy_of
from fedledger.runtime.view import TaskView
from tests.commands import ROOT, call_json, run, run_json
from tests.consortium import Consortium
from tests.superlink import superlink

pytestmark = pytest.mark.slow

DIGITS = ROOT / "examples" / "digits"
OLDER_APP = """
import sys
sys.path.insert(0, {digits!r})
import cnn, torch
from flwr.client import ClientApp, NumPyClient

class Client(NumPyClient):
    def __init__(self, path):
        self.path = path

    def fit(self, parameters, config):
        network, (images, digits) = cnn.model(), map(torch.as_tensor, cnn.load(self.path))
        network.load_state_dict(dict(zip(network.state_dict(), map(torch.tensor, parameters))))
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        for batch in torch.arange(len(digits)).split(32):
            optimizer.zero_grad()
            cnn.loss(network(images[batch]), digits[batch]).backward()
            optimizer.step()
        return [tensor.numpy() for tensor in network.state_dict().values()], len(digits), {{}}

    def evaluate(self, parameters, config):
        return 0.25, 40, {{"tensors": len(parameters)}}

app = ClientApp(client_fn=lambda context: Client(context.node_config["data-path"]).to_client())
"""


def test_a_cnn_with_two_unchanged_client_apps_and_a_poisoner(tmp_path, monkeypatch):
    subprocess.run([sys.executable, DIGITS / "make_data.py", tmp_path], check=True)
    (tmp_path / "older_app.py").write_text(OLDER_APP.format(digits=str(DIGITS)))
    (other_code := tmp_path / "other.py").write_text((DIGITS / "cnn.py").read_text() + "# changed\n")
    code = ("--code", DIGITS / "cnn.py")
    with Consortium(tmp_path, monkeypatch, trainers=4) as consortium:
        consortium.do("auditor", "policy", "--max-epsilon", "none")
        task = consortium.propose("--epsilon", "none", "--classes", 10, "--rounds", 8, "--trainers", 4, code=code)
        consortium.do("auditor", "approve", "--task", task, "--data", tmp_path / "auditor.npz", *code)
        for name in consortium.verifiers:
            consortium.do(name, "join", "--task", task, *code)
        with pytest.raises(BadInput, match="Get the right file from the owner"):
            consortium.do("trainer-0", "check", "--task", task, "--data", tmp_path / "site-1.npz", "--code", other_code)
        code = (*code, "--accept-epsilon", "none")
        joins = [
            (tmp_path, "site-1", []),
            (DIGITS, "site-2", ["--client-app", "flower_client:app", "--flower-config", "local-epochs=2"]),
            (tmp_path, "site-3", ["--client-app", "older_app:app"]),
            (tmp_path, "poisoner", []),
        ]
        for name, (directory, site, flags) in zip(consortium.trainers, joins, strict=True):
            monkeypatch.chdir(directory)
            consortium.do(name, "join", "--task", task, "--data", tmp_path / f"{site}.npz", *code, *flags)
        consortium.run_everyone()

        view = TaskView(consortium.connection, task)
        members = [view.member(consortium.addresses[name]) for name in consortium.trainers]
        assert [(member.standing, member.earned > 0) for member in members] == [(Standing.GOOD, True)] * 3 + [
            (Standing.SLASHED, False)
        ]
        assert view.history.last("Certified").args["measured"].quality > 9300
        assert consortium.do("owner", "publish")["contract"] is None
        consortium.do("owner", "publish", "--weights", weights := tmp_path / "cnn.safetensors")
        assert hashlib.sha256(weights.read_bytes()).digest() == view.progress.model_digest
        ours, newer, older = (consortium.do(name, "evaluate") for name in consortium.trainers[:3])
        assert ours["federated"]["figures"]["accuracy"]["value"] > 0.85 and newer["app_metrics"]["accuracy"] > 0.9
        assert older["app_metrics"]["tensors"] == len(safetensors.numpy.load_file(weights))
        call_json("export", file := tmp_path / "cnn.zip", "--home", tmp_path / "trainer-1")
        answers = call_json("predict", tmp_path / "site-1.npz", "--model", file, "--code", DIGITS / "cnn.py")
        assert len(set(answers["predictions"])) == 10
        with pytest.raises(BadInput, match="not published"):
            call_json("export", file, "--task", task, "--home", tmp_path / "trainer-3")
        counter = safetensors.numpy.load_file(weights)["1.num_batches_tracked"]
        assert counter.dtype == "int64" and counter > 0
        assert [check["outcome"] for check in consortium.do("auditor", "audit")["checks"]] == ["passed"] * 9 + [
            "skipped"
        ]


def test_a_superlink_drives_a_governed_task_and_a_later_task_succeeds_it(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch) as consortium:
        first = consortium.open_task("--rounds", 2)
        for name in ("auditor", *consortium.verifiers):
            consortium.start(name)
        with superlink(tmp_path, [{"home": tmp_path / name} for name in consortium.trainers]) as run_app:
            printed = run_app(ROOT / "examples" / "superlink", {"task": first.id, "home": tmp_path / "owner"})
        first.refresh()
        assert [len(first.history.round(number).updates) for number in (1, 2)] == [3, 3], printed
        consortium.finish()
        contract = consortium.do("owner", "publish")["contract"]
        assert [check["outcome"] for check in consortium.do("auditor", "audit")["checks"]] == ["passed"] * 10

        second = consortium.open_task("--from", first.id, "--rounds", 1)
        consortium.run_everyone()
        successor = consortium.do("owner", "publish")["contract"]
        consortium.do("auditor", "supersede")
        second.refresh()
        assert second.history.round(0).digest == first.progress.model_digest
        assert all(entry.score for entry in second.history.round(1).entries().values())
        assert "a row that was in each has ε = 16 in all" in privacy_of(second)
        assert call_json("verify", contract, "--home", tmp_path / "auditor")["successor"] == successor


def test_privacy_refuses_a_client_app_and_a_trainer_stops_when_its_budget_is_spent(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, trainers=4) as consortium:
        with pytest.raises(BadInput, match="privacy budget is 0, and the policy's limit is 8000"):
            consortium.propose("--epsilon", "none")
        view = consortium.open_task(
            "--rounds", 3, "--trainers", 4, edits=[("phase_seconds = 600", "phase_seconds = 25")]
        )
        assert "ε = 8" in consortium.do("trainer-0", "tasks")["tasks"][0]["privacy"]
        with pytest.raises(BadInput, match="nothing would add the noise"):
            consortium.do("trainer-0", "check", "--client-app", "flower_client:app")
        salt, prove = (
            consortium.do("trainer-0", "prove")["salt"],
            ("--task", view.id, "--trainer", consortium.addresses["trainer-0"]),
        )
        assert consortium.do("auditor", "check-file", tmp_path / "trainer-0.csv", *prove, "--salt", salt)["transaction"]
        with pytest.raises(CheckFailed, match="did not commit"):
            consortium.do("auditor", "check-file", tmp_path / "trainer-1.csv", *prove, "--salt", salt)

        # An update that an earlier process released, for a round that a reorganisation has since undone.
        (outbox := tmp_path / "trainer-3" / "tasks" / str(view.id) / "updates").mkdir()
        (outbox / "1-undone").write_bytes(bytes(32))
        consortium.run_everyone()
        view.refresh()
        assert [3 in view.history.round(number).updates for number in (1, 2, 3)] == [True, True, False]
        assert "budget is spent" in (tmp_path / "trainer-3.log").read_text()


ADAM_APP = """
import torch
from cnn import load, loss, model
from flwr.app import ArrayRecord, Error, Message, RecordDict
from flwr.clientapp import ClientApp

app = ClientApp()

@app.train()
def train(message, context):
    rate = message.content["config"]["lr"]
    if rate != context.run_config["expected"]:
        return Message(Error(code=1, reason=f"the app was sent {rate}"), reply_to=message)
    images, digits = map(torch.as_tensor, load(context.node_config["data-path"]))
    network = model()
    network.load_state_dict(message.content["arrays"].to_torch_state_dict())
    optimizer = torch.optim.Adam(network.parameters(), lr=rate)
    for batch in torch.arange(len(digits)).split(32) * context.run_config["train.epochs"]:
        optimizer.zero_grad()
        loss(network(images[batch]), digits[batch]).backward()
        optimizer.step()
    return Message(RecordDict({"arrays": ArrayRecord(network.state_dict())}), reply_to=message)
"""


@pytest.fixture
def digits(tmp_path):
    subprocess.run([sys.executable, DIGITS / "make_data.py", tmp_path], check=True)
    (tmp_path / "cnn.py").write_text((DIGITS / "cnn.py").read_text())
    files = ["site-1.npz", "site-2.npz", "site-3.npz", "--test", "auditor.npz"]
    return ["simulate", *files, "--code", "cnn.py", "--classes", 10, "--verifiers", 1, "--home", tmp_path / "home"]


def test_an_adam_app_gets_its_own_settings_and_is_paid_like_any_other(digits, tmp_path):
    (tmp_path / "adam.py").write_text(ADAM_APP)
    (tmp_path / "pyproject.toml").write_text(
        "[tool.flwr.app.config]\nlearning-rate = 0.005\nexpected = 0.005\ntrain.epochs = 2"
    )
    command = [*digits, "--client-app", "adam:app", "--epsilon", "none", "--rounds", 5]
    assert "the app was sent 0.2" in run(*command, "--flower-config", "lr=0.2", status=2, cwd=tmp_path).stderr
    result = run_json(*command, "--faulty", "flip", cwd=tmp_path)
    pay = [trainer["reward"] for trainer in result["trainers"]]
    assert all(all(record["scores"][:3]) for record in result["rounds"]) and max(pay) < 1.3 * min(pay[:3])
    assert [trainer["standing"] for trainer in result["trainers"]] == ["good"] * 3 + ["slashed"]
    assert result["metrics"]["accuracy"] > 0.9 and result["epsilon"] is None
    weights = tmp_path / "home" / "simulations" / "2" / "model.safetensors"
    assert hashlib.sha256(weights.read_bytes()).hexdigest() == result["model_digest"]


def test_a_custom_model_learns_under_the_default_noise(digits, tmp_path):
    result = run_json(*digits, "--rounds", 4, cwd=tmp_path)
    assert result["epsilon"] == 8 and result["metrics"]["accuracy"] > 0.7
    assert all(all(record["scores"]) for record in result["rounds"])
