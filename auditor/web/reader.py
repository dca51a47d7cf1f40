"""Building pages one at a time, without leaving a browser to wait on a node that hangs."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from fedledger.auditor.web.figures import Page
from fedledger.auditor.web.records import Records
from fedledger.contracts.chain import Chain
from fedledger.protocol.errors import BadInput, FedledgerError, Unavailable

_GLANCE_SECONDS = 1
_SILENT_SECONDS = 4


class Reader:
    """A page may take as long as it needs, provided that the node still answers."""

    def __init__(self, records: Records) -> None:
        self._records, self._chain = records, records.connection.ledger.chain
        self._worker = ThreadPoolExecutor(1)  # it lasts, since a network that it revives ends with it
        self._probe = threading.Thread()

    def read(self, build: Callable[[Records], Page]) -> Page:
        page = self._worker.submit(self._build, build)
        while not wait([page], _GLANCE_SECONDS).done:
            if not self._answers() and not page.done():
                page.cancel()
                raise Unavailable(f"The chain's node has not answered for {_SILENT_SECONDS} seconds.")
        return page.result()

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _build(self, build: Callable[[Records], Page]) -> Page:
        self._records.expire()
        try:
            self._chain = self._records.connection.ledger.chain
            return build(self._records)
        except FedledgerError as error:
            if not isinstance(error, BadInput):
                with suppress(FedledgerError):
                    self._records.connection.revive()
            raise

    def _answers(self) -> bool:
        """A refusal is an answer too: the page then fails by itself."""
        if not (probe := self._probe).is_alive():
            (probe := threading.Thread(target=_ask, args=(self._chain,), daemon=True)).start()
            self._probe = probe
        probe.join(_SILENT_SECONDS)
        return not probe.is_alive()


def _ask(chain: Chain) -> None:
    with suppress(FedledgerError):
        chain.block_number()
