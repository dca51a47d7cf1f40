"""Addresses as people type them."""

from eth_utils.address import is_checksum_address, is_checksum_formatted_address, is_hex_address, to_checksum_address

from fedledger.protocol.errors import BadOption
from fedledger.protocol.task import Address


def checked_address(text: str) -> Address:
    if not is_hex_address(text) or (is_checksum_formatted_address(text) and not is_checksum_address(text)):
        raise BadOption(f"{text!r} is not an address, or has a wrong checksum. An address is 0x and 40 hex digits.")
    return to_checksum_address(text)
