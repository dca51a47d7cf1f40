from eth_account import Account
from hypothesis import given, settings
from hypothesis import strategies as st

from fedledger.contracts.signing import signed
from fedledger.protocol import signatures


@settings(max_examples=25)
@given(st.integers(1, 2**255), st.binary(min_size=32, max_size=32))
def test_libsecp256k1_signs_the_same_bytes_as_eth_account_does_in_python(number, digest):
    theirs = Account.from_key(key := number.to_bytes(32))
    transaction = {"chainId": 1, "nonce": 0, "gas": 21_000, "gasPrice": 1, "to": theirs.address, "data": digest}
    assert theirs.address == signatures.address_of(key)
    assert signed(transaction, key)[1] == theirs.sign_transaction(transaction).raw_transaction.to_0x_hex()
    assert (signature := signatures.sign(key, digest)) == theirs.unsafe_sign_hash(digest).signature
    assert signatures.signer_of(digest, signature) == theirs.address
