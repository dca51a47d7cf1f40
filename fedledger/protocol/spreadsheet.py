"""Text that is safe to open in a spreadsheet."""

import re

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and len(cell) > 1 and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
