"""The units in which the contracts count."""

from dataclasses import dataclass
from decimal import Decimal

from fedledger.protocol.errors import BadOption

ETHER = 10**18
GAS_CAP = 2**24
"""Of one transaction."""
CODE_LIMIT = 24_576
"""The bytes of one contract."""
WHOLE = 10_000
"""Scores and shares are in ten-thousandths."""

_LARGEST = 2**96 - 1


def readable(value: float) -> str:
    """Three decimals, or three digits of a number that those would hide."""
    return f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


@dataclass(frozen=True)
class Currency:
    """What a consortium pays in: its `symbol` and `decimals`, and its `token`'s address unless it is the coin."""

    symbol: str = "ETH"
    decimals: int = 18
    token: str | None = None

    def whole(self, units: int) -> Decimal:
        """Returns an amount of the smallest `units`, such as wei, in whole coins or tokens."""
        return Decimal(units) / Decimal(10**self.decimals)

    def units(self, amount: Decimal) -> int:
        """Returns an `amount` of whole coins or tokens in the smallest units."""
        units = amount * 10**self.decimals
        if units != int(units) or units > _LARGEST:
            raise BadOption(
                f"{amount:f} {self.symbol} is too fine or too large; {self.symbol} has {self.decimals} decimals."
            )
        return int(units)

    def show(self, units: int) -> str:
        """Returns an amount of the smallest `units` in words."""
        return f"{self.whole(units):.6f}".rstrip("0").rstrip(".") + f" {self.symbol}"


in_ether = Currency().show
