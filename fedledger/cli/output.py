"""What commands print. Participants write names and purposes, so nothing reaches the terminal unescaped."""

import csv
import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import fedledger
from fedledger.protocol.spreadsheet import as_text

FLAGS = {"from_task": "--from", "verifiers": "--verifier", "owners": "--owner"} | {
    name: f"--{name.replace('_', '-')}"
    for name in (
        "accept_epsilon", "block_seconds", "categorical", "certificate", "classes", "client_app", "code",
        "confirmations", "consortium", "data", "drop", "encryption", "epsilon", "ether", "faulty", "flower_config",
        "folder", "group", "guilty", "home", "hub_listen", "hub_url", "label", "listen", "max_group_gap", "merge",
        "missing", "model", "name", "on_chain", "output", "password_file", "port", "public", "public_rpc_url", "reason",
        "registry", "regression", "ridge", "rpc_port", "rpc_url", "salt", "sheet", "signer", "signing", "solver",
        "sensitivity", "split", "steps", "task", "test", "threshold", "trainers", "keep_back", "share_results",
    )
}  # fmt: skip


def plain(text: object) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(*lines: object) -> None:
    print("\n".join(map(plain, lines)), flush=True)


def note(*lines: object) -> None:
    for line in lines:
        with suppress(OSError):  # a log on a full disk must not stop a role
            print(plain(with_flags(str(line))), file=sys.stderr, flush=True)


def show_notice(notice: fedledger.Notice) -> None:
    note(notice.message)


def with_flags(text: str) -> str:
    """The library names an argument in backticks, and here that is a flag."""
    return re.sub(r"`([a-z_]+)`", lambda found: FLAGS.get(found[1], found[0]), text)


def report(as_json: bool, payload: object, *lines: object) -> None:
    if as_json:
        print(json.dumps(payload, default=_jsonable))
    else:
        say(*lines)


def write_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    safe = cache(lambda text: as_text(plain(text)))
    lines = ([safe(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([header], rows))
    csv.writer(sys.stdout, lineterminator="\n").writerows(lines)


def moment(unix_time: int) -> str:
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M} UTC"


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
    ]


def evaluation_lines(evaluation: fedledger.Evaluation, which: str = "rows that the auditor held back") -> list[str]:
    rows = [(name.replace("_", " "), figure) for name, figure in evaluation.figures.items()]
    for group in evaluation.groups:
        rows += [
            (f"{name.replace('_', ' ')}, {group.name} ({group.rows} rows)", figure)
            for name, figure in group.figures.items()
        ]
    extras = {"quality under attack": evaluation.robustness, "threshold, as a probability": evaluation.threshold}
    extras |= {f"gap between groups in {name.replace('_', ' ')}": gap for name, gap in evaluation.gaps.items()}
    measured = [(name, f"{value:.3f}") for name, value in extras.items() if value is not None]
    hidden = [f"  {evaluation.suppressed_groups} groups are too small to show."] if evaluation.suppressed_groups else []
    return [
        f"On {evaluation.rows} {which}, with 95% intervals:",
        *table([*rows, *measured]),
        *hidden,
    ]


def site_lines(sites: list[fedledger.SiteResult]) -> list[str]:
    def cells(site: fedledger.SiteResult) -> list[object]:
        if not site.federated or not site.alone:
            return [site.name, site.describe(), "", "", ""]
        figures = (part.figures[site.measure] for part in (site.federated, site.alone))
        return [site.name, site.rows, site.measure.replace("_", " "), *figures]

    return table([["", "rows", "measure", "federated", "alone"], *map(cells, sites)])


def _jsonable(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    return str(value) if isinstance(value, Path) else value.model_dump(mode="json")
