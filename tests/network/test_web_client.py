import socket

import pytest

from fedledger.web_client import NoAnswer, Silence, WebClient
from tests.proxies import answering


def test_a_reply_of_unstated_length_is_read_only_up_to_its_limit():
    with answering(lambda path, body: (200, "x" * int(body))) as url:
        short, long = (WebClient(url).request(body=size, limit=10_000) for size in (b"10000", b"10001"))
    assert (short.is_too_long, len(short.content)) == (False, 10_000)
    assert long.is_too_long and len(long.content) <= 10_000


def test_a_server_that_says_nothing_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as door, pytest.raises(Silence):
        WebClient(f"http://127.0.0.1:{door.getsockname()[1]}").request(seconds=0.1)


def test_only_the_web_is_asked_and_no_error_holds_the_url(tmp_path):
    (tmp_path / "secret").write_text("secret")
    with pytest.raises(NoAnswer) as refusal:
        WebClient(f"file://{tmp_path}/secret").request()
    assert "secret" not in str(refusal.value)
