"""Jinja, with everything escaped."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fedledger.auditor.web.figures import Link
from fedledger.auditor.web.task_pages import Page


def render(template: str, page: Page, standalone: bool = False) -> str:
    """A `standalone` page links to nothing, and spells its hashes out."""
    return _environment(standalone).get_template(f"{template}.html").render(page)


@cache
def _environment(standalone: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("fedledger.auditor.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["standalone"] = standalone
    environment.filters |= {
        "shown": _shown,
        "utc": lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC",
    }
    environment.tests |= {"link": lambda value: isinstance(value, Link), "figure": _is_figure}
    return environment


def _is_figure(value: object) -> bool:
    return (
        _is_figure(value.value) and not value.short
        if isinstance(value, Link)
        else isinstance(value, int | float | Decimal)
    )


def _shown(value: object) -> object:
    if isinstance(value, float | Decimal):
        return f"{value:.3f}" if isinstance(value, float) else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else value
