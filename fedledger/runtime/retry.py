"""Which failures a role waits out, and what it does between tries."""

import time
from collections.abc import Callable

from fedledger.progress import notify
from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import BadBlob, Reverted, Unavailable
from fedledger.runtime.connection import Connection


def is_outage(error: Exception) -> bool:
    return isinstance(error, Unavailable | OSError)


def retry[T](step: Callable[[], T], connection: Connection, recover: Callable[[Exception], None] = lambda _: None) -> T:
    """Repeats a step until it works. Whatever may pass, such as an outage or a full disk, is waited out."""
    failure: Exception | None = None
    waits, said = pauses(0.02, 3), ""
    while True:
        try:
            if failure and is_outage(failure):
                connection.revive()
            if failure:
                recover(failure)
            return step()
        except (Reverted, Unavailable, BadBlob, OSError) as error:
            # A first revert usually means only that another member acted sooner.
            if str(error) != said and (failure or not isinstance(error, Reverted)):
                notify(f"{(said := str(error))} Trying again.", warning=True)
            failure = error
            time.sleep(next(waits))


def wait_until(holds: Callable[[], bool], connection: Connection) -> None:
    waits = pauses(0.1, 1)
    while not retry(holds, connection):
        time.sleep(next(waits))
