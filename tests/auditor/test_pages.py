"""What the pages say when a model fails, a label is tiny, a name runs from right to left, or a report is lost."""

import re
from html import unescape

import httpx
import pytest

import fedledger
from fedledger.auditor.web.events import _WORDS
from fedledger.auditor.web.figures import Party, Sheet, say, spans
from fedledger.auditor.web.rendering import _environment
from fedledger.contracts.binding import artifact
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.view import TaskView
from tests.commands import call, network_up
from tests.made_up import only, patients

ROWS = only("days", patients(1500)).assign(days=lambda rows: rows.days / 50_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("pages")
    options = {"model": "linear", "rounds": 3, "trainers": 3, "verifiers": 1, "group": "ward", "max_group_gap": 0.5}
    fedledger.simulate(ROWS, "days", regression=True, faulty="owner-wrong", home=home, **options)
    fedledger.simulate(ROWS, "days", regression=True, home=home, **options)
    with (
        network_up(home),
        fedledger.Auditor(home).dashboard(port=0) as url,
        httpx.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60) as web,
    ):
        yield home, web


def text_of(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(unescape(re.sub(r"<[^>]+>", "", reply.text.partition("<main")[2].replace("</td>", " "))).split())


def test_a_wrong_owners_round_says_what_it_did(site):
    text = text_of(site[1].get("task/1/round/1"))
    assert re.search(r"was punished in round 1\. It put its name to the model \w{16}, and a majority", text)


def test_a_tiny_label_keeps_its_digits_and_each_gap_has_its_measure_and_verdict(site):
    text = text_of(site[1].post("task/2/model", data={"age": "55", "dose": "0.002", "ward": "east"}))
    assert re.search(r"The answer for days is 0\.000[34]\d", text) and re.search(r"RMSE \d\.?\d*e-05", text)
    assert re.search(r"R² [\d.]+ for \w+, and [\d.]+ for \w+ [\d.e-]+ 0.500 met", text)


def test_a_failed_test_shows_its_true_figure_and_a_lost_report_is_noticed(site, tmp_path):
    home, web = site
    ROWS.assign(days=ROWS.days.to_numpy()[::-1]).to_csv(rows := tmp_path / "rows.csv", index=False)
    call("auditor", "monitor", rows, "--home", home, status=1)
    assert re.search(r"failed monitoring.*Its R² was -0\.\d+", text_of(web.get("task/2/model")))

    with connect(Home(home)) as connection:
        view = TaskView(connection, 2)
        (monitored,) = view.ledger.registry.events(0, view.now()[0], 2, ["Monitored"])
        connection.store.own.erase([monitored.args["report"], view.history.last("Certified").args["report"]])
    with fedledger.Auditor(home).dashboard(port=0) as url:
        text = text_of(web.post(f"{url}task/2/model", data={"age": "55"}))
    assert "The auditor's report is unavailable" in text and "may have failed" in text and "The answer for" in text


@pytest.mark.parametrize("command", [("auditor", "report"), ("auditor", "export"), ("auditor", "upgrade", "--output")])
def test_no_command_replaces_a_file_of_another_kind(site, command, tmp_path):
    (file := tmp_path / "patients.html").write_text("age\n50\n")
    with pytest.raises(fedledger.BadOption, match="left as it is"):
        call(*command, file, "--home", site[0])
    assert file.read_text() == "age\n50\n"


def test_weights_bundles_and_dossiers_replace_only_their_own_kind(site, tmp_path):
    owner, flags = fedledger.Coordinator(site[0] / "simulations" / "2" / "owner"), ("--task", 1, "--home", site[0])
    for _ in range(2):
        call("auditor", "export", tmp_path / "bundle.zip", *flags)
        call("auditor", "report", tmp_path / "dossier.html", *flags)
        owner.save_weights(tmp_path / "weights", 2)
    with pytest.raises(fedledger.BadOption, match="left as it is"):
        owner.save_weights(tmp_path / "bundle.zip", 2)
    with pytest.raises(fedledger.BadOption, match=r"must end in \.html"):
        call("auditor", "report", tmp_path / "out.pdf", *flags)


def test_every_event_has_a_sentence():
    names = ("Consortium", "Tasks", "Rounds", "Hubs", "ModelRegistry", "ConsortiumV1", "TasksV1")
    assert {event.name for name in names for event in artifact(name).events.values()} - set(_WORDS) == {
        "EIP712DomainChanged"
    }


def test_a_name_is_set_apart_in_a_sentence_and_has_its_address_in_a_csv():
    words = say("{who} missed {rounds}.", who=(who := Party("=שלום<", "/", address="0x1")), rounds=spans([2, 3, 4, 9]))
    shown = _environment(True).get_template("parts.html").module.cell(words)
    assert shown == "<bdi>=שלום&lt;</bdi> missed <bdi>rounds 2 to 4, 9</bdi>."
    assert Sheet("", ["party"], [[who]]).to_csv()[1:].splitlines() == ["party,party's address", "'=שלום<,0x1"]
