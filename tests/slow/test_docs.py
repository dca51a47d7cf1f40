import re
import shlex

import pytest

from fedledger.contracts.chain import Chain
from fedledger.files import write_private
from fedledger.network.process import Child, free_port
from tests.commands import FEDLEDGER, PATH, ROOT, eventually
from tests.nodes import run_hardhat
from tests.task_driver import funded

pytestmark = pytest.mark.slow


def walk_through(directory, prelude=""):
    """Returns the commands that it took."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "consortium.md").read_text(), re.DOTALL)
    (directory / "examples").symlink_to(ROOT / "examples")
    (shim := directory / "bin" / "fedledger").parent.mkdir()
    shim.write_text(f'#!/bin/sh\necho "$@" >> {directory}/commands\n{prelude}\nexec {shlex.join(FEDLEDGER)} "$@"\n')
    shim.chmod(0o755)
    (directory / "page.sh").write_text(
        "\n".join(["set -e", f"cd {directory}", *blocks]).replace("8443", str(free_port()))
    )
    with Child(
        "the page", ["bash", directory / "page.sh"], log := directory / "log", {"PATH": f"{shim.parent}:{PATH}"}
    ) as page:
        eventually(lambda: page.exit_code() is not None, seconds=420)
    assert page.exit_code() == 0, log.read_text()[-3000:]
    ending = r"Published task 1 at 0x.*prediction,score,.*\n(benign|malignant),.*The audit passed"
    assert re.search(ending, log.read_text(), re.DOTALL)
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


def test_each_claim_of_the_threat_model_names_a_test_that_exists():
    rows = [line for line in (ROOT / "docs" / "threat-model.md").read_text().splitlines() if line.startswith("| ")]
    code = " ".join(path.read_text() for kind in ("py", "sol") for path in (ROOT / "tests").rglob(f"*.{kind}"))
    named = [re.findall(r"`((?:test|invariant|after)\w+)`", row) for row in rows if not row.endswith("| test |")]
    assert len(named) > 30 and all(named)
    assert not [name for names in named for name in names if f" {name}(" not in code]


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert len(links) > 20
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
