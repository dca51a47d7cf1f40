"""Opens a role's home from the configuration that Flower's own runtime hands to an app."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fedledger.protocol.errors import BadOption
from fedledger.runtime.connection import Connection, connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import Keys, read_password, unlock


@contextmanager
def opened(config: Mapping[str, object]) -> Iterator[tuple[Connection, Keys]]:
    if not config.get("home"):
        raise BadOption("Name this party's fedledger home as `home` in Flower's configuration.")
    with connect(Home(Path(str(config["home"])))) as connection:
        keys = unlock(connection.home, lambda: read_password(Path(str(config.get("password-file")))))
        keys.require_fit_for(connection.consortium.chain_id)
        yield connection, keys
