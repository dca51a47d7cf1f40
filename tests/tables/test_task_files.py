"""The dictionary that docs/tables.md writes by hand, and the mistakes that a person can make in one."""

import re

import pandas as pd
import pytest

import fedledger
from fedledger.coordinator.task_file import read_task_file
from fedledger.models.families import family_of
from fedledger.protocol.errors import BadFile
from tests.commands import ROOT, call_json
from tests.made_up import only, patients

(BY_HAND,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "tables.md").read_text(), re.DOTALL)


def read(tmp_path, text):
    (tmp_path / "task.toml").write_text(text)
    return read_task_file(tmp_path / "task.toml")


def test_reading_follows_the_dictionary(tmp_path):
    rows = pd.DataFrame({"Age": [61, 999], "creatinine": ["<0.4", "-9"], "hla_b27": ["-", "+"], "outcome": [0.0, 2.0]})
    loaded, notes = family_of(read(tmp_path, BY_HAND).spec()).load_rows(rows)
    assert (loaded.features.tolist(), loaded.targets.tolist(), notes) == (
        [[61, 0.2, 1, 0], [58, 0.9, 0, 1]],
        [0, 1],
        [],
    )


def test_classes_may_be_whole_numbers(tmp_path):
    text = re.sub(r"classes = .*\nmerge = .*", "classes = [0, 1, 2]", BY_HAND)
    assert read(tmp_path, text).data.label.classes == ("0", "1", "2")


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (r"classes = .*\nmerge = .*", "", "needs its classes or, for a regression, its mean and scale"),
        (r"well = \[0\]", 'well = [0, "1.0"]', "'1' stands for more than one class"),
        (r'\["-", "\+"\]', '["-", "+", "+ "]', "'\\+' stands for more than one value of 'hla_b27'"),
        ('group = "sex"', 'group = "gender"', "the group 'gender' is no column"),
        ('group = "sex"', "predecessor = -1", "predecessor: Input should be greater than or equal to 1"),
        (r"\[data\]", "[recipe]\nlearning_rate = 1e300\n[data]", "learning_rate is at most 100"),
        (r"usual = \[18, 95\]", "usual = [95, 18]", "a range runs from low to high"),
        (r"usual = \[18, 95\]", "usual = [18, 950]", "the usual one lies within the possible one"),
        ("fill = 58", "fill = 5", "the mean and the fill must lie within the usual range"),
    ],
)
def test_a_mistake_is_named(tmp_path, before, after, cause):
    assert re.search(before, BY_HAND)
    with pytest.raises(BadFile, match=cause):
        read(tmp_path, re.sub(before, after, BY_HAND))


def test_a_draft_reads_back_and_says_what_it_guessed(tmp_path):
    rows = only("ill", patients()).replace({"west": 'we"st,\n    [x]\n]'})
    rows.assign(age=rows.age.fillna(999), region=rows.index % 3).to_excel(
        tmp_path / "t.xlsx", sheet_name="Visits", index=False
    )
    flags = (
        "--categorical",
        "region",
        "--missing",
        "year=2015",
        "--sheet",
        "Visits",
        "--drop",
        "ward",
        "--group",
        "ward",
    )
    notes = call_json(
        "coordinator", "init", tmp_path / "t.xlsx", "--label", "ill", *flags, "--output", tmp_path / "task.toml"
    )["notes"]
    assert len(notes) == 4 and "999 in 'age'" in notes[2]
    task = read_task_file(tmp_path / "task.toml")
    assert [(column.name, column.missing) for column in task.data.columns] == [
        ("age", ("999",)),
        ("dose", ()),
        ("year", ("2015",)),
        ("region", ()),
    ]
    assert (task.group, task.data.unused) == ("ward", ("ward",))
    drafted = fedledger.Coordinator(tmp_path).init(rows, "ill", output=tmp_path / "again.toml")
    assert read_task_file(tmp_path / "again.toml") == drafted
