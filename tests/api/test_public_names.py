"""What the package promises of all its public names and messages."""

import ast
import inspect
import re
import subprocess
import sys
import textwrap

import pytest
import typer

import fedledger
from fedledger.cli.main import app
from fedledger.cli.output import FLAGS
from tests.commands import ROOT, call, run

FOLDERS = ("fedledger", "auditor", "contracts", "coordinator", "storage", "trainer", "verifier")
SOURCES = {path.resolve(): ast.parse(path.read_text()) for name in FOLDERS for path in (ROOT / name).rglob("*.py")}
PUBLIC = {name: getattr(fedledger, name) for name in fedledger.__all__ if name != "FAULTS"}
ROLES = (fedledger.Coordinator, fedledger.Trainer, fedledger.Verifier, fedledger.Auditor)
IN_USE = (*ROLES, fedledger.Participant, fedledger.Datasets, fedledger.LocalNetwork, fedledger.Model)
WITH_EXAMPLES = (*IN_USE, fedledger.Simulation, fedledger.PublishedModel, fedledger.TaskFile)


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


COMMANDS = dict(commands(typer.main.get_command(app)))


def functions():
    for name, public in PUBLIC.items():
        if inspect.isfunction(public):
            yield name, public
        elif public in (*IN_USE, fedledger.PublishedModel):
            for method, function in inspect.getmembers(public, inspect.isfunction):
                if not method.startswith("_") or (
                    method == "__init__" and public not in (fedledger.Model, fedledger.PublishedModel)
                ):
                    yield f"{name}.{method}", function


def messages():
    """The library's literal text, but for docstrings and the commands that the dashboard offers."""
    for path, tree in SOURCES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        if "cli" not in path.parts and path.name != "duties.py":
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                    yield node.value


def test_each_public_name_has_a_docstring_with_its_arguments():
    assert not [name for name, public in PUBLIC.items() if not public.__doc__ or public.__doc__.startswith(f"{name}(")]
    undocumented = [
        f"{name}({argument})"
        for name, function in functions()
        for argument in ["", *inspect.signature(function).parameters]
        if not function.__doc__
        or (argument not in ("", "self") and not re.search(rf"\b{argument}[:`]", function.__doc__))
    ]
    assert not undocumented


def test_each_command_is_a_method():
    classes = dict(zip(("coordinator", "trainer", "verifier", "auditor"), ROLES, strict=True))
    classes |= {"dataset": fedledger.Datasets, "network": fedledger.LocalNetwork}
    grouped = [path for path in COMMANDS if path[0] in classes]
    assert len(grouped) > 50
    assert not [(group, name) for group, name in grouped if not hasattr(classes[group], name.replace("-", "_"))]


def test_the_library_names_no_flag_and_the_command_line_does(tmp_path):
    assert not [text for text in messages() if re.search(r" --[a-z]", text)]
    flags = {flag for command in COMMANDS.values() for option in command.params for flag in option.opts}
    named = {name for text in messages() for name in re.findall(r"`([a-z_]+)`", text)}
    assert {name for name in named if f"--{name.replace('_', '-')}" in flags} - {"password"} <= FLAGS.keys()
    assert set(FLAGS.values()) <= flags
    with pytest.raises(fedledger.NotFound, match="Check `home`"):
        fedledger.Participant(tmp_path).status()
    assert "Check --home" in run("status", "--home", tmp_path, status=2).stderr


def test_every_refusal_has_a_specific_class_and_no_private_torch_function_is_used():
    nodes = [node for tree in SOURCES.values() for node in ast.walk(tree)]
    assert not [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "BadInput"]
    assert not [
        node for node in nodes if isinstance(node, ast.Attribute) and re.match(r"torch\.(.*\.)?_", ast.unparse(node))
    ]


def test_help_is_plain_text():
    pages = [call(*path, "--help").stdout for path in COMMANDS]
    assert any("[default: mlp]" in page for page in pages)
    assert not [page for page in pages if "\\" in page]


def type_errors(directory, program):
    (directory / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", directory / "program.py"]
    return re.findall(
        r"program.py:(\d+): error: (.*)", subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    )


@pytest.mark.slow
def test_mypy_accepts_each_example_and_catches_each_wrong_contract_call(tmp_path):
    examples = [inspect.getdoc(public).partition("Example:\n")[2].partition("\n\n")[0] for public in WITH_EXAMPLES]
    assert all(examples)
    head = [
        "from typing import Any",
        "import fedledger",
        "from fedledger.contracts.governance import Tasks",
        "tasks: Tasks; estimator: Any; web3: Any; account: Any; X: Any",
        "tasks.endorse(1, b'').send(account)",
    ]
    wrong = [
        "tasks.endrose(1, b'')",
        "tasks.endorse(1)",
        "tasks.halt(1, 2)",
        "tasks.join(1)",
        "tasks.member(1, '').pay",
    ]
    bodies = [f"def example_{n}() -> None:\n{textwrap.indent(text, '    ')}" for n, text in enumerate(examples)]
    errors = type_errors(tmp_path, "\n".join([*head, *wrong, *bodies]))
    assert {int(line) for line, _ in errors} == set(range(len(head) + 1, len(head) + len(wrong) + 1)), errors
