"""Failures that users see. Each message names the cause and, where there is one, the remedy.

A message names an argument in backticks, as in `regression`. The command line shows that as its flag.
"""

from collections.abc import Sequence
from typing import Any


class FedledgerError(Exception):
    """The base of every error that fedledger raises. `exit_code` is the status with which a command ends."""

    exit_code = 1


class CheckFailed(FedledgerError):
    """Evidence contradicts what was claimed."""


class BadBlob(CheckFailed):
    """A blob arrived, and is not what it should be. Trying again cannot help."""


class Unavailable(FedledgerError):
    """A service or a blob cannot be reached. Trying again may help."""

    exit_code = 3


class BadInput(FedledgerError, ValueError):
    """The base of the errors that the caller can mend. Nothing was changed."""

    exit_code = 2


class BadOption(BadInput):
    """An argument is out of range, or contradicts another."""


class BadFile(BadInput):
    """A file cannot be read, or does not hold what it should."""


class NewerFormat(BadFile):
    """A later release of fedledger wrote this."""


class BadTable(BadFile):
    """A table cannot be used as it is. Where one cell is the cause, `row` and `column` name it."""

    def __init__(self, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.row, self.column = row, column


class BadCode(BadInput):
    """The user's own model, loader or ClientApp is not the right one, or failed."""


class BadKey(BadInput):
    """A key is absent or damaged, its password is wrong, or it may not be used here."""


class NotFound(BadInput):
    """There is no such consortium, task, model, dataset or participant."""


class NotAllowed(BadInput):
    """This key, or this home, may not do that."""


class WrongPhase(BadInput):
    """The task has not come that far, or is past it."""


class TooLarge(BadInput):
    """An input passes a stated limit."""


class UnsupportedModel(BadInput):
    """This model cannot be trained, published or asked in that way."""


class ModelStopped(BadInput):
    """An auditor has suspended or revoked the model."""


class InsufficientFunds(BadInput):
    """The key holds too little for the payment and its gas."""


class Reverted(BadInput):
    """A contract refused a call. `name` and `arguments` are those of its Solidity error."""

    def __init__(self, name: str, message: str, arguments: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.name, self.arguments = name, arguments


def require_version(what: str, found: int, supported: int) -> None:
    if found > supported:
        raise NewerFormat(
            f"{what} has format version {found}, and this fedledger reads up to {supported}. Upgrade fedledger."
        )
