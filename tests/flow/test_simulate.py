import signal

import numpy as np
import psutil
import pytest

from fedledger.protocol.units import ETHER
from tests.commands import call_json, eventually, network_up, run, run_json, start
from tests.made_up import only, patients


@pytest.fixture
def ill(tmp_path):
    only("ill", patients()).to_csv(tmp_path / "ill.csv", index=False)
    return ["simulate", tmp_path / "ill.csv", "--label", "ill", "--home", tmp_path / "home"]


@pytest.mark.slow
def test_an_interrupted_run_leaves_no_process_and_resumes_to_the_same_model(ill, tmp_path):
    command, log = [*ill, "--rounds", 8, "--model", "linear"], tmp_path / "log"
    for number, how in ((2, signal.SIGINT), (5, signal.SIGKILL)):
        process = start(*command, log=log, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        eventually(lambda number=number: f"Round {number} of" in log.read_text())
        children = psutil.Process(process.pid).children(recursive=True)
        assert len(children) > 10
        process.send_signal(how)
        assert process.wait() != 0
        eventually(lambda children=children: not any(map(is_alive, children)), seconds=5)
    assert "Traceback" not in log.read_text()

    resumed, undisturbed = run_json(*command), run_json(*command)
    assert (resumed["task"], undisturbed["task"]) == (1, 2)
    assert resumed["model_digest"] == undisturbed["model_digest"]
    assert [trainer["reward"] for trainer in resumed["trainers"]] == [
        trainer["reward"] for trainer in undisturbed["trainers"]
    ]
    assert [record["round"] for record in resumed["rounds"]] == list(range(1, 9))
    assert all(record["gas"] > 2 * 21_000 and record["seconds"] > 0 for record in undisturbed["rounds"])


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_sites_with_their_own_files_train_a_regression(tmp_path):
    sites = [only("days", patients(250, seed)) for seed in range(4)]
    sites[0].to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",", na_rep="N/A", encoding="utf-8-sig")
    sites[1].iloc[:, ::-1].rename(columns=str.upper).to_excel(tmp_path / "b.xlsx", index=False)
    sites[2].drop(columns="year").to_parquet(tmp_path / "c.parquet")
    sites[3].to_csv(tmp_path / "test.csv", index=False)
    files, home = [tmp_path / name for name in ("a.csv", "b.xlsx", "c.parquet")], tmp_path / "home"
    result = run_json(
        "simulate",
        *files,
        "--test",
        tmp_path / "test.csv",
        "--label",
        "days",
        "--regression",
        "--model",
        "svm",
        "--rounds",
        6,
        "--home",
        home,
    )
    assert result["metrics"]["r2"] > 0.8
    assert [trainer["rows"] for trainer in result["trainers"]] == [250] * 3
    assert any("'patient id' is left out" in note for note in result["notes"])
    assert any("no column 'year'" in note for note in result["notes"])
    with network_up(home):
        local, on_chain = (call_json("predict", files[1], "--home", home, *flags) for flags in ((), ("--on-chain",)))
    assert local == on_chain
    assert np.corrcoef(local["predictions"], sites[1].days)[0, 1] > 0.9


def test_broken_blobs_score_nothing_and_never_enter_the_model(ill):
    broken = ["oversized", "truncated", "undecryptable", "shape", "nan"]
    clean = run_json(*ill, "--rounds", 2, "--trainers", 3)
    result = run_json(
        *ill,
        "--rounds",
        2,
        "--trainers",
        3,
        *(f"--faulty={kind}" for kind in (*broken, "missing")),
        "--phase-seconds",
        9,
    )
    assert result["rounds"][0]["reasons"] == ["accepted"] * 3 + ["malformed"] * 5 + [None]
    assert [trainer["slashed"] for trainer in result["trainers"]] == [0] * 3 + [ETHER] * 5 + [0]
    assert result["model_digest"] == clean["model_digest"]
    assert run_json("auditor", "audit", *ill[-2:])["passed"]


def test_a_dishonest_verifier_and_a_wrong_owner_change_nothing_and_lose_their_stakes(ill):
    clean = run_json(*ill, "--rounds", 3)
    result = run_json(*ill, "--rounds", 3, "--faulty", "verifier-random", "--faulty", "owner-wrong")
    assert result["model_digest"] == clean["model_digest"]
    assert [verifier["slashed"] for verifier in result["verifiers"]] == [0, 0, ETHER]
    assert result["owner"]["slashed"] == ETHER
    assert result["contract"]


def test_a_colluding_majority_is_exposed_and_slashed(ill):
    result = run_json(*ill, "--rounds", 3, "--faulty", "verifier-inflate:2", "--phase-seconds", 60)
    assert result["contract"] is None
    assert "Audit check 8 failed: round 1, verifier 'Verifier 2'" in result["reason"]
    assert [verifier["slashed"] for verifier in result["verifiers"]] == [0, ETHER, ETHER]
    assert not any(trainer["slashed"] for trainer in result["trainers"])


def test_a_model_with_too_large_a_gap_between_groups_is_not_certified(tmp_path):
    table = only("ill", patients(2500))
    table.loc[table.ward == "north", "ill"] = np.random.default_rng(0).choice(
        ["yes", "no"], (table.ward == "north").sum()
    )
    table.to_csv(tmp_path / "unfair.csv", index=False)
    flags = ["--label", "ill", "--rounds", 2, "--group", "WARD", "--max-group-gap", 0.15, "--home", tmp_path / "home"]
    result = run_json("simulate", tmp_path / "unfair.csv", *flags)
    assert result["contract"] is None
    assert "gap between groups" in result["reason"]
    assert [group["name"] for group in result["metrics"]["groups"]] == ["east", "north", "west"]
    refusal = run("coordinator", "publish", "--home", tmp_path / "home/simulations/1/owner", status=3)
    assert "does not answer" in refusal.stderr
    with network_up(tmp_path / "home"):
        assert (
            "not certified"
            in run("coordinator", "publish", "--home", tmp_path / "home/simulations/1/owner", status=2).stderr
        )


def test_private_training_learns_and_punishes_nobody(tmp_path):
    only("ill", patients(4000)).to_csv(tmp_path / "ill.csv", index=False)
    result = run_json(
        "simulate", tmp_path / "ill.csv", "--label", "ill", "--epsilon", 3, "--rounds", 4, "--home", tmp_path / "home"
    )
    assert result["metrics"]["accuracy"] > 0.85
    assert not any(trainer["slashed"] for trainer in result["trainers"])
    run("auditor", "report", tmp_path / "dossier.html", "--home", tmp_path / "home")
    assert "ε = 3" in (tmp_path / "dossier.html").read_text()


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (None, [], "Cannot read"),
        (lambda table: table.rename(columns={"ill": "illl"}), [], "no column 'ill'. Did you mean 'illl'?"),
        (lambda table: table.assign(ill="no"), [], "only one class"),
        (lambda table: table[:20], [], "Too few rows"),
        (lambda table: table, ["--rounds", 10**6], "rounds: Input should be less than or equal to 10000"),
        (lambda table: table, ["--hidden", 2000, "--hidden", 2000], "a transaction may use"),
        (lambda table: table, ["--faulty", "nonsense:1"], "The kinds are"),
    ],
)
def test_bad_input_is_named(tmp_path, change, flags, cause):
    if change:
        change(only("ill", patients())).to_csv(tmp_path / "table.csv", index=False)
    done = run(
        "simulate", tmp_path / "table.csv", "--label", "ill", *flags, "--home", tmp_path / "home", "--json", status=2
    )
    assert cause in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


@pytest.mark.slow
def test_training_goes_on_without_an_owner_a_verifier_and_a_trainer(ill):
    absent = ["--faulty", "owner-absent", "--faulty", "verifier-silent", "--faulty", "silent"]
    result = run_json(*ill, "--rounds", 2, *absent, "--phase-seconds", 8)
    assert result["reason"] == "The model is certified, and its owner has not published it."
    assert result["metrics"]["accuracy"] > 0.85
    assert [verifier["reward"] > 0 for verifier in result["verifiers"]] == [True, True, False]
    assert not any(party["slashed"] for party in (*result["trainers"], *result["verifiers"], result["owner"]))
