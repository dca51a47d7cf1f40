import os
import shutil
from pathlib import Path

from tests.commands import run, run_json
from tests.made_up import only, patients

REGISTRATIONS = "[fedledger.families]\nfunnel = toys:Funnel\n[fedledger.rules]\n99 = toys:Even\n"


def test_a_family_and_a_rule_are_added_without_editing_any_module(tmp_path):
    (package := tmp_path / "site" / "toys-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: toys\nVersion: 1\n")
    (package / "entry_points.txt").write_text(REGISTRATIONS)
    shutil.copy(Path(__file__).parent / "toys.py", package.parent)
    installed = {"env": os.environ | {"PYTHONPATH": str(package.parent)}}
    only("ill", patients()).to_csv(rows := tmp_path / "ill.csv", index=False)
    home = ("--home", tmp_path / "home")

    flags = ("--label", "ill", "--model", "funnel", "--rule", 99, "--rounds", 6, "--trainers", 3, "--verifiers", 1)
    result = run_json("simulate", rows, *flags, *home, **installed)
    assert [record["scores"] for record in result["rounds"]] == [[1234] * 3] * 6
    assert result["metrics"]["accuracy"] > 0.85
    assert [check["outcome"] for check in run_json("auditor", "audit", *home, **installed)["checks"]] == ["passed"] * 10
    assert set(run_json("predict", rows, "--on-chain", *home, **installed)["predictions"]) == {"yes", "no"}
    run("auditor", "report", tmp_path / "dossier.html", *home, **installed)
    assert "a funnel of six" in (tmp_path / "dossier.html").read_text()

    # Without the package an audit cannot replay, and must blame nobody.
    assert "There is no scoring rule '99' here" in run("auditor", "audit", *home, status=2).stderr
