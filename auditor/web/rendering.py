"""Jinja, with everything escaped."""

from decimal import Decimal
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fedledger.auditor.web.figures import Link, Page, Sentence, date, shown


def render(template: str, page: Page, standalone: bool = False) -> str:
    """A `standalone` page links to nothing, and spells its hashes out."""
    return _environment(standalone).get_template(template).render(page)


@cache
def _environment(standalone: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("fedledger.auditor.web"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals["standalone"] = standalone
    environment.filters |= {"shown": shown, "date": date}
    environment.tests |= {
        "link": lambda value: isinstance(value, Link),
        "sentence": lambda value: isinstance(value, Sentence),
        "figure": _is_figure,
    }
    return environment


def _is_figure(value: object) -> bool:
    if isinstance(value, Link):
        return _is_figure(value.value) and not value.short
    return isinstance(value, int | float | Decimal)
