"""The notebook and the docs' program, as a user would run them."""

import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.commands import PATH, ROOT

CHECKS = """
assert phases == {"certified"}
assert answers.dtype.kind == "i" and (answers == rows.target).mean() > 0.9
assert min(paid) >= 10**18 and sum(paid) > 3 * 10**18
assert sorted(notice.round for notice in notices if "submitted" in notice.message) == [1, 1, 1, 2, 2, 2, 3, 3, 3]
with network.up():
    proof = clinics[1].prove()
    assert regulator.check_file(proof.file, task, proof.trainer, proof.salt)
    assert regulator.audit().passed and regulator.monitor(rows).passed
"""


@pytest.mark.slow
def test_the_notebook_goes_from_four_dataframes_to_a_prediction(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    notebook = nbformat.read(ROOT / "examples" / "four_hospitals.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    results = [output.data["text/plain"] for output in outputs if output.output_type == "execute_result"]
    assert "Round 5 of 5" in "".join(output.get("text", "") for output in outputs)
    assert "'passed'" in results
    assert float(results[-1]) >= 0.9


@pytest.mark.slow
def test_the_roles_train_from_a_script_with_no_guard_and_print_nothing(tmp_path):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    (tmp_path / "program.py").write_text(program + CHECKS)
    done = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
