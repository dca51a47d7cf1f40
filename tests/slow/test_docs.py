import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from fedledger.cli.main import app
from fedledger.contracts.chain import Chain
from fedledger.files import write_private
from fedledger.network.process import Child, free_port
from tests.commands import FEDLEDGER, PATH, ROOT, eventually
from tests.conftest import REAL_DATA
from tests.nodes import run_hardhat
from tests.task_driver import funded

pytestmark = pytest.mark.slow


def run_page(name, directory, prelude=""):
    """Returns what it printed."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)
    port = str(free_port())
    (directory / "examples").symlink_to(ROOT / "examples")
    (shim := directory / "bin" / "fedledger").parent.mkdir()
    shim.write_text(f'#!/bin/sh\necho "$@" >> {directory}/commands\n{prelude}\nexec {shlex.join(FEDLEDGER)} "$@"\n')
    shim.chmod(0o755)
    script = "\n".join(["set -e", f"cd {directory}", *(re.sub("8443|8790", port, block) for block in blocks)])
    (directory / "page.sh").write_text(script)
    with Child(
        "the page", ["bash", directory / "page.sh"], log := directory / "log", {"PATH": f"{shim.parent}:{PATH}"}
    ) as page:
        eventually(lambda: page.exit_code() is not None, seconds=420)
    assert page.exit_code() == 0, log.read_text()[-3000:]
    return log.read_text()


def walk_through(directory, prelude=""):
    """Returns the commands that it took."""
    ending = r"Published task 1 at 0x.*prediction,score,.*\n(benign|malignant),.*The audit passed"
    assert re.search(ending, run_page("consortium.md", directory, prelude), re.DOTALL)
    return (directory / "commands").read_text().splitlines()


def test_the_consortium_page_leads_to_a_published_model_in_30_commands(tmp_path):
    commands = walk_through(tmp_path)
    assert len(commands) == 30 and sum("--home clinic-4" in command for command in commands) == 3


def test_and_does_so_on_hardhat(tmp_path):
    with run_hardhat(tmp_path) as url:
        chain, sponsor = Chain.at(url), funded(Chain.at(url))
        write_private(tmp_path / "walkthrough/regulator/network/hub/sponsor.key", sponsor.key.hex())
        fund = f"import sys; from tests.slow.test_docs import *; funded(Chain.at('{url}'), sys.argv[1])"
        prelude = f"""case "$2" in
            up) set -- "$@" --no-chain;;
            deploy) set -- "$@" --rpc-url {url}
                PYTHONPATH={ROOT} python -c "{fund}" "$({shlex.join(FEDLEDGER)} keys new --home regulator)";;
        esac"""
        walk_through(tmp_path, prelude)
        assert "Hardhat" in chain.request("web3_clientVersion") and chain.nonce(sponsor.address) > 20


def heart_hospitals(directory):
    """The real files if FEDLEDGER_DATA has them, and otherwise made-up ones in their form."""
    rng = np.random.default_rng(0)
    for name, count in {"cleveland": 303, "hungarian": 294, "switzerland": 123, "va": 200}.items():
        if REAL_DATA and (real := Path(REAL_DATA, "heart", f"{name}.csv")).exists():
            shutil.copy(real, directory)
            continue
        is_ill = rng.random(count) < 0.55
        numbers = {"age": (51, 5, 9), "trestbps": (130, 4, 18), "thalach": (148, -20, 22), "oldpeak": (2, 1, 0.5)}
        rows = pd.DataFrame(
            {c: rng.normal(mean + shift * is_ill, sd).round() for c, (mean, shift, sd) in numbers.items()}
        )
        rows = rows.assign(
            sex=rng.integers(2, size=count), cp=rng.integers(1, 5, count), exang=rng.binomial(1, 0.2 + 0.4 * is_ill)
        )
        rows.loc[rng.random(count) < 0.1, "thalach"] = None
        rows.assign(num=is_ill * rng.integers(1, 5, count)).to_csv(directory / f"{name}.csv", index=False, na_rep="?")


def test_the_results_page_leads_from_four_hospitals_to_an_http_answer(tmp_path):
    heart_hospitals(tmp_path)
    printed = run_page("results.md", tmp_path)
    assert len(re.findall(r"\n  Trainer \d +\d+ +\D+( +\d\.\d{3} \(.*?\)){2}", printed)) == 4
    (answer,) = json.loads(re.search(r'{"task".*}', printed)[0])["rows"]
    assert answer["prediction"] == "disease" and answer["probability"] > 0.7
    assert all((tmp_path / name).stat().st_size for name in ("model.zip", "model.onnx", "curves.svg"))


def test_each_claim_of_the_threat_model_names_a_test_that_exists():
    rows = [line for line in (ROOT / "docs" / "threat-model.md").read_text().splitlines() if line.startswith("| ")]
    code = " ".join(path.read_text() for kind in ("py", "sol") for path in (ROOT / "tests").rglob(f"*.{kind}"))
    named = [re.findall(r"`((?:test|invariant|after)\w+)`", row) for row in rows if not row.endswith("| test |")]
    assert len(named) > 30 and all(named)
    assert not [name for names in named for name in names if f" {name}(" not in code]


PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_between_pages_leads_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([^)#]*)#?([^)]*)", page.read_text())]
    targets = [(page.name, page.parent / file if file else page, anchor) for page, file, anchor in links]
    assert len(links) > 20
    assert not [(name, to, at) for name, to, at in targets if not to.exists() or (at and at not in anchors(to))]


def test_every_command_on_a_page_takes_the_options_that_it_is_shown_with():
    texts = (page.read_text().replace("\\\n", "") for page in PAGES)
    lines = [line for text in texts for line in re.findall(r"^ *fedledger ([^$>&\n]*)(?:[>&].*)?$", text, re.MULTILINE)]
    commands = [shlex.split(line) for line in lines if not line.startswith(("has ", "--version"))]
    assert len(commands) > 60
    for words in commands:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)
