import json
import stat

import pytest
from eth_account import Account

from fedledger.cli.output import plain
from fedledger.coordinator.task_file import read_task_file
from fedledger.protocol.errors import BadInput
from fedledger.protocol.units import Currency
from fedledger.runtime import keys
from fedledger.runtime.home import Home, read_consortium
from tests.commands import call, call_json, run
from tests.made_up import only, patients


def test_a_key_is_a_private_standard_keystore_that_is_never_replaced(tmp_path):
    (password := tmp_path / "password").write_text("correct horse\r\n")
    home = Home(tmp_path / "home")
    address = call_json("keys", "new", "--home", home.path, "--password-file", password)["address"]
    assert stat.S_IMODE(home.key_file.stat().st_mode) == 0o600
    assert Account.from_key(Account.decrypt(home.key_file.read_text(), "correct horse")).address == address
    with pytest.raises(BadInput, match="does not open"):
        keys.unlock(home, lambda: "wrong horse")
    with pytest.raises(BadInput, match="never replaced"):
        call("keys", "new", "--home", home.path, "--password-file", password)
    with pytest.raises(BadInput, match="real participant's home"):
        keys.development_keys(home)
    assert call_json("keys", "show", "--home", home.path)["address"] == address


def test_with_no_terminal_the_password_is_not_guessed(tmp_path):
    assert "--password-file" in run("keys", "new", "--home", tmp_path, status=2).stderr
    assert not (tmp_path / "key.json").exists()


def test_a_development_key_is_refused_on_another_chain(tmp_path, anvil_url):
    keys.development_keys(Home(tmp_path))
    with pytest.raises(BadInput, match="development key, which is refused on chain 31337"):
        call(
            "auditor",
            "deploy",
            "--name",
            "A",
            "--treasury",
            Account.create().address,
            "--rpc-url",
            anvil_url,
            "--home",
            tmp_path,
        )


@pytest.fixture
def task_file(tmp_path):
    only("ill", patients()).to_csv(tmp_path / "sample.csv", index=False)
    flags = ["--label", "ill", "--purpose", 'Say "why"\n[terms]', "--epsilon", 0.1, "--output", tmp_path / "task.toml"]
    call("coordinator", "init", tmp_path / "sample.csv", *flags)
    return tmp_path / "task.toml"


def test_a_task_file_reads_back_also_as_notepad_saves_it(task_file):
    task = read_task_file(task_file)
    terms = task.terms.terms(b"", Currency())
    assert (task.purpose, terms.epsilon, terms.round_reward) == (
        'Say "why"\n[terms]',
        100,
        5 * 10**16,
    )
    task_file.write_bytes(task_file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_task_file(task_file) == task


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("format = 2", "format = 3\nnovelty = 1", "format version 3"),
        ("rounds =", "ronuds =", "terms.ronuds"),
        ("seed = 0", "seed =", "not valid TOML"),
    ],
)
def test_a_wrong_task_file_is_named(task_file, before, after, message):
    task_file.write_text(task_file.read_text().replace(before, after))
    with pytest.raises(BadInput, match=message):
        read_task_file(task_file)


def test_a_newer_home_is_refused(tmp_path):
    (tmp_path / "consortium.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(BadInput, match="Upgrade fedledger"):
        read_consortium(tmp_path / "consortium.json")


def test_control_characters_do_not_reach_the_terminal():
    assert plain("Zürich\x1b[2J\n\u202e") == "Zürich\\x1b[2J\\n\\u202e"
