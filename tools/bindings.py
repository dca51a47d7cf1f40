"""Writes a typed Python class for each contract's ABI, so that mypy catches a wrong name or argument."""

import keyword
import re
import subprocess
import sys

from fedledger.protocol import task

# Every engine has the same ABI.
CLASSES = {
    "Forwarder": "Forwarder",
    "Consortium": "Consortium",
    "Hubs": "Hubs",
    "Tasks": "Tasks",
    "Vault": "Vault",
    "IToken": "Token",
    "Rounds": "Rounds",
    "ModelRegistry": "ModelRegistry",
    "Datasets": "Datasets",
    "Regression": "Regression",
    "LinearModel": "DecisionModel",
}
HEADER = """
\"\"\"Generated from the artifacts by `make contracts`; do not edit. The contracts' NatSpec says what each call does.

A view is called at once. Any other function gives a Transaction, which does nothing until it is sent.
\"\"\"

from collections.abc import Sequence
from typing import Self, cast

from fedledger.contracts.binding import Contract, Transaction
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol import task as records
from fedledger.protocol.task import Address
"""


def source(artifacts: dict[str, dict]) -> str:
    classes = [
        f"class {title}Binding(Contract):\n    NAME = {name!r}\n"
        + "".join(map(_method, _entries(name, artifacts[name]["abi"])))
        for name, title in CLASSES.items()
    ]
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "bindings.py"]
    return subprocess.check_output(command, input="\n".join([HEADER, *classes]), text=True)


def _entries(name: str, abi: list[dict]) -> list[dict]:
    """An ABI leaves out a constructor that takes nothing. An engine's never runs."""
    entries = [entry for entry in abi if entry["type"] in ("constructor", "function")]
    is_complete = name in ("LinearModel", "IToken") or any(entry["type"] == "constructor" for entry in entries)
    return entries if is_complete else [{"type": "constructor", "inputs": []}, *entries]


def _method(entry: dict) -> str:
    names = [_snake_case(field["name"] or "key") for field in entry["inputs"]]
    parameters = "".join(
        f", {name}: {_type(field, 'Sequence[{}]')}" for name, field in zip(names, entry["inputs"], strict=True)
    )
    arguments = "".join(f", {name}" for name in names)
    if entry["type"] == "constructor":
        head = f"@classmethod\n    def deploy(cls, chain: Chain, sender: Signer{parameters}) -> Self"
        return f"    {head}:\n        return cls._deploy(chain, sender{arguments})\n"
    name, call = _snake_case(entry["name"]), f"{entry['name']!r}{arguments}"
    if entry["stateMutability"] not in ("view", "pure"):
        value, paid = (", *, value: int", ", value=value") if entry["stateMutability"] == "payable" else ("", "")
        return (
            f"    def {name}(self{parameters}{value}) -> Transaction:\n        return self._transaction({call}{paid})\n"
        )
    outputs = [_type(field, "tuple[{}, ...]") for field in entry["outputs"]]
    result = outputs[0] if len(outputs) == 1 else f"tuple[{', '.join(outputs) or '()'}]"
    head = f"def {name}(self{parameters}, *, block: str = 'latest') -> {result}"
    return f"    {head}:\n        return cast({result}, self._call({call}, block=block))\n"


def _type(field: dict, array: str) -> str:
    if field["type"].endswith("[]"):
        element = field | {key: field[key].removesuffix("[]") for key in ("type", "internalType")}
        return array.format(_type(element, array))
    kind, _, name = field["internalType"].partition(" ")
    if kind in ("struct", "enum") and hasattr(task, name := name.rpartition(".")[2]):
        return f"records.{name}"
    if kind == "struct":
        return f"tuple[{', '.join(_type(part, array) for part in field['components'])}]"
    plain = field["type"].rstrip("0123456789")
    return {"address": "Address", "string": "str", "bytes": "bytes", "bool": "bool", "uint": "int", "int": "int"}[plain]


def _snake_case(name: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().rstrip("_")
    return name + "_" * keyword.iskeyword(name)
