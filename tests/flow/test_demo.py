import csv
import io
import json
import re
import struct

import httpx
import numpy as np
import pandas as pd
import pytest

import fedledger
from fedledger.contracts.sending import Sender
from fedledger.participant.status import status_of
from fedledger.protocol.errors import BadBlob, BadInput, CheckFailed, Reverted
from fedledger.protocol.units import ETHER
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.simulation.demo_data import breast_cancer
from tests.commands import call, call_json, run, run_json


def predicted(demo, *flags, rows=None):
    return list(csv.DictReader(io.StringIO(call("predict", rows or demo.rows, "--home", demo.home, *flags).stdout)))


def test_honest_clinics_are_paid_and_the_poisoner_is_slashed(demo):
    *clinics, poisoner = demo.printed["trainers"]
    assert all(clinic["reward"] > 0 and clinic["slashed"] == 0 and clinic["balance_change"] > 0 for clinic in clinics)
    assert (poisoner["reward"], poisoner["slashed"]) == (0, ETHER)
    assert poisoner["balance_change"] < -ETHER
    assert demo.printed["metrics"]["accuracy"] > 0.93
    assert len(demo.printed["baselines"]) == 7


def shows_why_to_govern(printed):
    accuracy, others = printed["metrics"]["accuracy"], printed["baselines"]
    assert printed["epsilon"] == 8
    assert all(all(record["scores"][:4]) and not record["scores"][4] for record in printed["rounds"])
    assert others["plain averaging of all trainers"] < 0.6 and accuracy > 0.93
    assert all(others[f"Clinic {number} alone"] < accuracy for number in (1, 2, 3, 4)), (accuracy, others)


def test_the_demo_shows_why_to_govern(demo):
    shows_why_to_govern(demo.printed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_and_does_so_on_other_seeds(seed, tmp_path):
    shows_why_to_govern(run_json("demo", "--seed", seed, "--home", tmp_path))


def test_a_trainer_sees_each_rounds_result_in_words(demo):
    with connect(Home(demo.home)) as connection:
        view, parties = TaskView(connection), demo.printed["trainers"]
        clinic, poisoner = (status_of(view, parties[seat]["address"]).you.rounds for seat in (0, 4))
    assert [result.round for result in clinic] == list(range(1, 11))
    assert sum(result.pay for result in clinic) == parties[0]["reward"]
    assert ["not paid: it fitted wrong labels" in result.describe() for result in poisoner] == [True] * 3


def test_everyone_has_taken_their_money_out(demo):
    with connect(Home(demo.home)) as connection:
        chain = connection.ledger.chain
        assert chain.balance(connection.ledger.tasks.vault()) == 0
        assert chain.balance(connection.ledger.consortium.treasury()) == ETHER


def test_local_and_on_chain_predictions_are_identical(demo, tmp_path):
    patients = breast_cancer()
    patients.drop(columns="diagnosis").iloc[:, ::-1].to_csv(rows := tmp_path / "all.csv", index=False)
    local = predicted(demo, rows=rows)
    assert local == predicted(demo, "--on-chain", rows=rows)
    assert np.mean([row["prediction"] for row in local] == patients.diagnosis) > 0.95


def test_contributions_add_up_to_the_score(demo):
    for row in predicted(demo, "--explain"):
        parts = [float(value) for name, value in row.items() if name.startswith("contribution:")]
        assert len(parts) == 30
        assert float(row["baseline"]) + sum(parts) == pytest.approx(float(row["score"]), abs=1e-9)


def test_each_contribution_stands_under_its_own_columns_name(demo, tmp_path):
    columns = fedledger.Participant(demo.home).model().schema.columns
    rows = pd.DataFrame([{c.name: c.mean + c.scale * (c is moved) for c in columns} for moved in columns])
    rows.iloc[:, ::-1].to_csv(tmp_path / "moved.csv", index=False)
    for moved, row in zip(columns, predicted(demo, "--explain", rows=tmp_path / "moved.csv"), strict=True):
        parts = {name: float(value) for name, value in row.items() if name.startswith("contribution:")}
        assert parts.pop(f"contribution:{moved.name}") == pytest.approx(float(row["score"]) - float(row["baseline"]))
        assert max(map(abs, parts.values())) < 1e-6


def test_an_exported_model_answers_alike_with_no_home_torch_or_flower(demo, tmp_path):
    call("export", tmp_path / "model.zip", "--home", demo.home)
    flags = ("--model", tmp_path / "model.zip", "--home", tmp_path / "nowhere")
    done = run("predict", demo.rows, *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert list(csv.DictReader(io.StringIO(done.stdout))) == predicted(demo)
    assert not {"torch", "flwr", "eth_utils", "eth_account", "sklearn"} & set(done.stderr.split())
    assert not (tmp_path / "nowhere").exists()


def test_a_damaged_model_file_never_gives_another_answer(demo, tmp_path):
    model = fedledger.Participant(demo.home).model()
    model.save(path := tmp_path / "model.zip")
    content, expected, refused = path.read_bytes(), model.predict_proba(demo.rows), 0
    for place in range(0, len(content), 47):
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        try:
            np.testing.assert_array_equal(fedledger.load(path).predict_proba(demo.rows), expected)
        except fedledger.BadFile:
            refused += 1
    assert refused > 50
    (other := tmp_path / "photos.zip").write_text("someone's file")
    with pytest.raises(fedledger.BadOption, match="left as it is"):
        model.save(other)
    assert other.read_text() == "someone's file"


def test_the_policy_is_in_wei_in_json_and_in_ether_in_text(demo):
    flags = ("auditor", "policy", "--home", demo.home)
    shown = call_json(*flags, "--min-round-reward", 0.07, "--min-quality", 0.57)
    assert (shown["min_round_reward"], shown["min_trainer_stake"], shown["min_quality"]) == (7 * 10**16, ETHER, 0.57)
    assert call_json(*flags) == shown
    assert "0.07 ETH" in call(*flags).stdout


def test_no_row_and_no_unpublished_weight_is_in_the_clear(demo):
    with connect(Home(demo.home)) as connection:
        view, chain = TaskView(connection), connection.ledger.chain
        blobs = TaskBlobs(view, connection.store.get, development_keys(Home(demo.home)).secret)
        tensors = [blobs.model(record.digest) for record in view.history.rounds.values()]
        tensors += [
            blobs.update(record, seat, view.history.model_before(number))
            for number, record in view.history.rounds.items()
            for seat in record.updates
        ]
        blocks = [
            chain.request("eth_getBlockByNumber", hex(number), True) for number in range(chain.block_number() + 1)
        ]
        haystack = [bytes.fromhex(sent["input"][2:]) for block in blocks for sent in block["transactions"]]
        haystack += [bytes.fromhex(log["data"][2:]) for log in chain.request("eth_getLogs", {"fromBlock": "0x0"})]
        with httpx.Client(base_url=f"{connection.own_network().ipfs_url}/api/v0/", trust_env=False) as ipfs:
            names = [json.loads(line)["Ref"] for line in ipfs.post("refs/local").text.splitlines()]
            haystack += [ipfs.post("block/get", params={"arg": name}).content for name in names]
        verification_row = blobs.verification_set()["features"][0]

    def spellings(numbers):
        texts = [separator.join(f"{number:g}" for number in numbers).encode() for separator in (",", ", ")]
        wads = b"".join(int(np.rint(number * 1e18)).to_bytes(32, signed=True) for number in numbers)
        return [*texts, wads, *(struct.pack(f"<{len(numbers)}{kind}", *numbers) for kind in "fd")]

    needles = [needle for row in breast_cancer().iloc[:, :4].to_numpy() for needle in spellings(row)]
    firsts = (weights["layers.0.weight"][0, :4] for weights in tensors)
    needles += [needle for first in firsts if first.any() for needle in spellings(first.tolist())]
    everything = b"".join(haystack)
    assert len(names) > 50
    assert b"malignant" in everything, "the search does see the public spec"
    assert verification_row[:4].tobytes() in needles, "the search does spell rows as they are stored"
    assert not [needle for needle in needles if needle in everything]
    assert not list(demo.home.rglob("*.parquet"))


def test_each_party_opens_only_what_it_may(demo):
    def blobs_of(folder):
        return TaskBlobs(
            view, connection.store.get, development_keys(Home(demo.home / "simulations" / "1" / folder)).secret
        )

    with connect(Home(demo.home)) as connection:
        view = TaskView(connection)
        final, first = view.progress.model_digest, view.history.round(0).digest
        assert len(blobs_of("verifier-1").verification_set()["targets"]) >= 100
        assert blobs_of("owner").update(view.history.round(1), 0, first)
        assert blobs_of("trainer-1").model(final, as_trainer=True)
        for forbidden in (
            blobs_of("owner").verification_set,
            blobs_of("trainer-1").verification_set,
            lambda: blobs_of("trainer-1").update(view.history.round(1), 1, first),
            lambda: blobs_of("trainer-5").model(final, as_trainer=True),
        ):
            with pytest.raises(BadBlob):
                forbidden()


def test_anyone_can_verify_the_contract(demo, tmp_path):
    with connect(Home(demo.home)) as connection:
        outsider = (
            "--rpc-url",
            connection.own_network().rpc_url,
            "--registry",
            connection.ledger.registry.address,
            "--home",
            tmp_path,
        )
        assert call_json("verify", demo.printed["contract"], *outsider)["model_digest"] == demo.printed["model_digest"]
        account, code = (
            development_keys(Home(demo.home)).account,
            connection.ledger.chain.code(demo.printed["contract"]),
        )
        creation = b"\x61" + len(code).to_bytes(2) + bytes.fromhex("80600a5f395ff3") + code
        impostor = Sender(connection.ledger.chain, account).send(None, creation).created
    with pytest.raises(CheckFailed, match="whatever it claims"):
        call("verify", impostor, *outsider)


def test_status_imports_neither_torch_nor_web3(demo):
    imported = run("status", "--home", demo.home, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "fedledger.participant.status" in imported
    assert not {"torch", "web3"} & set(imported)


def test_monitoring_records_a_model_that_has_gone_bad(demo, tmp_path):
    drifted = breast_cancer()
    drifted["diagnosis"] = drifted.diagnosis.sample(frac=1, random_state=0).to_numpy()
    drifted.to_csv(tmp_path / "new.csv", index=False)
    result = call_json("auditor", "monitor", tmp_path / "new.csv", "--home", demo.home, status=1)
    assert "constant answer" in result["objections"][0]
    call("auditor", "report", tmp_path / "dossier.html", "--home", demo.home)
    assert "on 569 new rows" in re.sub("</?bdi>", "", (tmp_path / "dossier.html").read_text())


def test_a_suspended_model_stops_answering_and_revocation_is_final(demo):
    def auditor(*args):
        call("auditor", *args, "--task", 1, "--reason", "drift", "--home", demo.home)

    auditor("suspend")
    for flags in ((), ("--on-chain",)):
        with pytest.raises(BadInput, match="suspended"):
            predicted(demo, *flags)
    auditor("suspend", "--lift")
    assert len(predicted(demo, "--on-chain")) == 6
    auditor("revoke")
    with pytest.raises(Reverted, match="revoked"):
        auditor("suspend", "--lift")
