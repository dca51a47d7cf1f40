"""The options that many commands share, and how they are read."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

import fedledger

# With rich installed, typer 0.20 imports it and escapes "[default: ...]" for it, even where the help is plain.
vars(typer.core)["HAS_RICH"] = False

DEFAULT_HOME = Path.home() / ".fedledger"

HomePath = Annotated[
    Path,
    typer.Option("--home", envvar="FEDLEDGER_HOME", show_default="~/.fedledger", help="This participant's folder."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Task = Annotated[
    int | None, typer.Option("--task", min=1, max=2**64, show_default="the latest", help="The task's number.")
]
NamedTask = Annotated[int, typer.Option("--task", min=1, max=2**64, help="The task's number.")]
PasswordFile = Annotated[
    Path | None,
    typer.Option(
        envvar="FEDLEDGER_PASSWORD_FILE", show_default="ask", help="A file whose first line is the key's password."
    ),
]
All = Annotated[bool, typer.Option("--all", help="Serve all of this key's tasks, later ones too, until stopped.")]
Unpaid = Annotated[bool, typer.Option("--unpaid", help="No rewards and no stakes.")]
Member = Annotated[str, typer.Argument(metavar="MEMBER", help="Its name or its address.")]
Consortium = Annotated[Path | None, typer.Option(help="The consortium's file, if this home has none yet.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait until the task is ready for this.")]
Why = Annotated[str, typer.Option("--reason", help="Recorded on the chain, for all to read.")]
Code = Annotated[Path | None, typer.Option(help="The file that defines a custom model.")]
Loader = Annotated[Path | None, typer.Option(help="A file with this site's own load(), for a custom model.")]
Classes = Annotated[int, typer.Option(min=0, max=1000, help="How many classes a custom model tells apart.")]
ClientApp = Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="Train with your own Flower ClientApp.")]
FlowerConfig = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="For your ClientApp's run and node config.")
]
Epsilon = Annotated[str, typer.Option(metavar="E|none", help="Each trainer's privacy budget; none adds no noise.")]
Device = Annotated[str, typer.Option(help="The torch device, such as cuda.")]
Family = Annotated[str, typer.Option("--model", metavar="linear|additive|mlp|svm", help="The model's family.")]
Threshold = Annotated[
    float | None, typer.Option(metavar="P", help="Answer with the second of two classes above this probability.")
]
Sensitivity = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Or so that it finds this share of that class.")
]
Regression = Annotated[bool, typer.Option("--regression", help="Predict a number, not a class.")]
Drop = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave a column out. May be repeated.")]
Merge = Annotated[
    list[str] | None, typer.Option(metavar="CLASS=A,B", help="Count these label values as one class. May be repeated.")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", show_default="the one that has the columns", help="A workbook's sheet.")
]
Categorical = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Read a column as categories. May be repeated.")
]
Numeric = Annotated[list[str] | None, typer.Option(metavar="COL", help="Read a column as numbers. May be repeated.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="[COL=]CODE", help="A code for no value, such as 999. May be repeated.")
]
Group = Annotated[str | None, typer.Option(metavar="COL", help="Compare quality across this column's groups.")]


def group(description: str) -> typer.Typer:
    """Plain help, since the rich kind takes longer to import than all else that `--help` needs."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def merges(given: list[str] | None) -> dict[str, tuple[str, ...]]:
    if wrong := [item for item in given or () if not re.fullmatch(r"[^=]+=.+", item)]:
        raise fedledger.BadOption(f"--merge takes CLASS=VALUE,VALUE, such as disease=1,2,3,4; it got {wrong[0]!r}.")
    return {name: tuple(values.split(",")) for name, _, values in (item.partition("=") for item in given or ())}


def flower_settings(given: list[str] | None) -> dict[str, Any]:
    return {key: _value(text) for key, _, text in (item.partition("=") for item in given or ())}


def _value(text: str) -> Any:
    """As in Flower's own configuration: a TOML value, or else the text."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    return text
