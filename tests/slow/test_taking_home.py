"""What each hospital has when a task has ended, with separate homes and processes."""

import re

import httpx
import pandas as pd
import pytest

import fedledger
from fedledger.runtime import site_claims
from tests.commands import call, call_json, eventually, start, stop
from tests.consortium import Consortium

pytestmark = pytest.mark.slow


def test_each_trainer_judges_exports_and_serves_a_model_that_its_owner_never_publishes(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, verifiers=1) as consortium:
        sharing, private, _ = consortium.trainers
        view = consortium.open_task("--model", "additive", "--rounds", 3, joining=consortium.trainers[1:])
        consortium.do(sharing, "join", "--task", view.id, "--data", tmp_path / f"{sharing}.csv", "--share-results")
        consortium.run_everyone()
        view.refresh()

        assert "Trained on this site's rows alone" in consortium.log(private)
        result = consortium.do(private, "evaluate")
        assert result["rows"] == 24 and result["federated"]["figures"]["auroc"]["value"] > 0.9 and not result["shared"]
        ((account, cid),) = site_claims.claimed(view).items()
        assert account == consortium.addresses[sharing]
        assert site_claims.summary_at(cid, view.connection.store.get).figures["accuracy"] > 0.7
        consortium.do("auditor", "report", dossier := tmp_path / "dossier.html")
        (claims,) = re.findall(r'<table id="sites">.*?</table>', dossier.read_text(), re.DOTALL)
        assert sharing in claims and private not in claims and "own claim" in dossier.read_text()

        consortium.propose()  # a new proposal is not the latest model
        call("export", file := tmp_path / "model.zip", "--home", tmp_path / private)
        card, rows = fedledger.load(file).card, tmp_path / "certification.csv"
        assert card.certificate.model_digest == view.progress.model_digest.hex() and "revocation" in card.text()
        answers = call_json("predict", rows, "--model", file)["predictions"]
        assert (pd.read_csv(rows).diagnosis == answers).mean() == card.evaluation.figures["accuracy"].value
        consortium.add_member("trainer-late")
        with pytest.raises(fedledger.NotAllowed, match="not published"):
            call("export", tmp_path / "other.zip", "--task", view.id, "--home", tmp_path / "trainer-late")

        consortium.do("owner", "publish", "--task", view.id)
        assert call_json("predict", rows, "--on-chain", "--home", tmp_path / "trainer-late")["predictions"] == answers
        server = start("serve", "--port", 0, "--home", tmp_path / private, log=(log := tmp_path / "serve.log"))
        consortium.callback(stop, server)
        url = eventually(lambda: re.search(r"http://\S+/predict", log.read_text()))[0]

        def ask():
            return httpx.post(url, json={"rows": pd.read_csv(rows, nrows=1).to_dict("records")}, trust_env=False)

        assert ask().json()["rows"][0]["prediction"] == answers[0]
        consortium.do("auditor", "suspend", "--task", view.id, "--reason", "It drifts.")
        eventually(lambda: ask().status_code == 503, 20)
        assert "suspended" in ask().json()["error"]
        consortium.do("auditor", "suspend", "--task", view.id, "--lift", "--reason", "It is sound.")
        eventually(lambda: ask().status_code == 200, 20)


def test_policy_bounds_the_gap_in_who_is_selected(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, verifiers=1) as consortium:
        for file in tmp_path.glob("*.csv"):
            rows = pd.read_csv(file)
            rows.assign(size=(rows["mean radius"] > 13).map({True: "large", False: "small"})).to_csv(file, index=False)
        consortium.do("auditor", "policy", "--max-selection-gap", 0.2)
        view = consortium.open_task("--model", "linear", "--rounds", 2, "--group", "size")
        consortium.run_everyone()
        view.refresh()
        assert "gap between groups in the share selected" in view.history.last("Rejected").args["reason"]
