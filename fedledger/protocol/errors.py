"""Failures that users see. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Sequence
from typing import Any


class FedledgerError(Exception):
    exit_code = 1


class CheckFailed(FedledgerError):
    """Evidence contradicts what was claimed."""


class BadInput(FedledgerError, ValueError):
    exit_code = 2


class Unavailable(FedledgerError):
    """A service or a blob cannot be reached. Trying again may help."""

    exit_code = 3


class BadBlob(CheckFailed):
    """A blob arrived, and is not what it should be. Trying again cannot help."""


class Reverted(BadInput):
    """A contract refused a call."""

    def __init__(self, name: str, message: str, arguments: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.name, self.arguments = name, arguments


def require_version(what: str, found: int, supported: int) -> None:
    if found > supported:
        raise BadInput(
            f"{what} has format version {found}, and this fedledger reads up to {supported}. Upgrade fedledger."
        )
