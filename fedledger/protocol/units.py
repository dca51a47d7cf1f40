"""The units in which the contracts count."""

ETHER = 10**18
WHOLE = 10_000
"""Scores and shares are in ten-thousandths."""


def in_ether(wei: int) -> str:
    return f"{wei / ETHER:.6f}".rstrip("0").rstrip(".") + " ETH"
