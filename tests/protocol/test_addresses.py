import pytest
from eth_utils import to_checksum_address
from hypothesis import given, strategies

from fedledger.protocol import addresses


@given(strategies.binary(min_size=20, max_size=20))
def test_an_address_is_written_as_eth_utils_writes_it(raw):
    assert addresses.from_bytes(raw) == to_checksum_address(raw)
    assert addresses.to_bytes(addresses.from_bytes(raw)) == raw


@pytest.mark.parametrize("length", [0, 19, 21])
def test_another_length_is_refused(length):
    with pytest.raises(ValueError, match="20 bytes"):
        addresses.from_bytes(bytes(length))
    with pytest.raises(ValueError, match="20 bytes"):
        addresses.to_bytes("0x" + "00" * length)
