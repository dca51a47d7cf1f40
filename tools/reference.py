"""Prints docs/reference.md, from the docstrings of the public names."""

import inspect
import re
from dataclasses import fields, is_dataclass

from pydantic import BaseModel

import fedledger

FUNCTIONS = ("simulate", "demo", "load", "verify", "publish")
ROLES = ("Trainer", "Coordinator", "Verifier", "Auditor")
CLASSES = ("Model", "PublishedModel", "Participant", *ROLES, "Datasets", "LocalNetwork")
HEAD = """# Python reference

`make format` writes this page from the docstrings, which `help()` also shows, with the types.
[The Python page](python.md) has the examples and the errors."""


def prose(documented: object) -> str:
    """Google-style sections become lists, and examples become code."""
    text, *sections = re.split(r"\n\n(Args|Attributes|Example):\n", inspect.getdoc(documented) or "")
    parts = [text]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        lines = inspect.cleandoc(f"\n{body}")
        items = re.sub(r"^(\w+): ", r"- `\1`: ", re.sub(r"\n +", " ", lines), flags=re.MULTILINE)
        parts.append(f"```python\n{lines}\n```" if title == "Example" else items)
    return "\n\n".join(parts)


def entry(name: str, member: object) -> str:
    if not callable(member):
        return f"### `{name}`\n\n{prose(member)}"
    signature = inspect.signature(member)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"### `{name}{inspect.Signature(bare)}`\n\n{prose(member)}"


def members(kind: type) -> dict[str, object]:
    found = dict(inspect.getmembers_static(kind, lambda one: inspect.isfunction(one) or isinstance(one, property)))
    return {name: member for name, member in found.items() if not name.startswith("_")}


def classes() -> list[str]:
    """A method that several classes share stands under the first."""
    parts, first_in = [], dict[object, str]()
    for name in CLASSES:
        kind, shared = getattr(fedledger, name), dict[str, list[str]]()
        parts.append(f"## {name}\n\n{prose(kind)}")
        listed = members(kind) | ({name: kind.__init__} if name == "Participant" else {})
        for method, member in sorted(listed.items()):
            if first_in.setdefault(member, name) == name:
                parts.append(entry(method, member))
            elif first_in[member] != "Participant":
                shared.setdefault(first_in[member], []).append(f"`{method}`")
        parts += [
            f"It also has {', '.join(names)}, as [{other}](#{other.lower()}) does." for other, names in shared.items()
        ]
    return parts


def results() -> list[str]:
    parts = []
    for name in sorted(set(fedledger.__all__) - {*FUNCTIONS, *CLASSES}):
        kind = getattr(fedledger, name)
        if isinstance(kind, type) and not issubclass(kind, Exception):
            stored = kind.model_fields if issubclass(kind, BaseModel) else ()
            names = [field.name for field in fields(kind)] if is_dataclass(kind) else [*stored]
            own = [method for method in members(kind) if not hasattr(BaseModel, method)]
            has = ", ".join(f"`{one}`" for one in (*names, *own) if one[0] != "_" and f"`{one}" not in prose(kind))
            parts.append(f"### {name}\n\n{prose(kind)}" + f"\n\nIt also has {has}." * bool(has))
    return parts


functions = [entry(name, getattr(fedledger, name)) for name in FUNCTIONS]
print(HEAD, "## Functions", *functions, *classes(), "## Results", *results(), sep="\n\n")
