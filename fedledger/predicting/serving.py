"""A model's answers over HTTP. It logs nothing, so that no patient's values are left on this machine."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

import numpy as np
from aiohttp import web
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from fedledger import web_server
from fedledger.network.process import listener
from fedledger.predicting import openapi
from fedledger.predicting.card import Card
from fedledger.progress import notify
from fedledger.protocol.errors import BadInput, BadTable, FedledgerError, ModelStopped, TooLarge
from fedledger.tables import names
from fedledger.tables.table import Column, Table
from fedledger.tables.typed import column_of_objects

Answer = Callable[[Table], dict[str, NDArray[Any]]]
_CHECK_SECONDS = 1
_SHAPE = 'The body must be JSON such as {"rows": [{"COLUMN": VALUE}]}, with one row or more.'
_SILENT = logging.Logger("fedledger.serve", logging.CRITICAL + 1)  # aiohttp would quote a malformed request


class _Service:
    def __init__(self, card: Card, answer: Answer, is_local: bool) -> None:
        self._card, self._answer, self._is_local = card, answer, is_local
        self._known = {names.key(name): name for name in (*card.spec.data.names, *card.spec.data.unused)}
        self.stopped: str | None = None

    def application(self) -> web.Application:
        application = web.Application(client_max_size=openapi.MOST_BYTES)
        application.add_routes([web.post("/predict", self._predict), web.get("/openapi.json", self._describe)])
        return application

    def watch(self, require_standing: Callable[[], None], stopping: threading.Event) -> None:
        """While the chain is out of reach, what was last seen holds."""
        while not stopping.wait(_CHECK_SECONDS):
            before = self.stopped
            with suppress(FedledgerError, OSError):
                try:
                    require_standing()
                    self.stopped = None
                except ModelStopped as error:
                    self.stopped = str(error)
            if self.stopped != before:
                notify(self.stopped or "The model stands again, and answers.", warning=True)

    async def _describe(self, request: web.Request) -> web.Response:
        refusal = self._refusal_of_host(request)
        return _reply(openapi.description(self._card)) if refusal is None else refusal

    async def _predict(self, request: web.Request) -> web.Response:
        if (refusal := self._refusal_of_host(request)) is not None:
            return refusal
        if self.stopped:
            return _reply({"error": self.stopped}, 503)
        try:
            columns = self._answer(self._table(await request.read()))
        except web.HTTPRequestEntityTooLarge:
            return _reply({"error": f"A request may have {openapi.MOST_BYTES:,} bytes."}, 413)
        except BadInput as error:
            return _reply({"error": str(error)}, 413 if isinstance(error, TooLarge) else 400)
        lines = zip(*(column.tolist() for column in columns.values()), strict=True)
        return _reply(
            {"task": self._card.certificate.task, "rows": [dict(zip(columns, one, strict=True)) for one in lines]}
        )

    def _refusal_of_host(self, request: web.Request) -> web.Response | None:
        if self._is_local and not web_server.is_loopback(request.url.host):
            return _reply({"error": "Ask for this service as 127.0.0.1 or localhost."}, 400)
        return None

    def _table(self, body: bytes) -> Table:
        try:
            rows = from_json(body)["rows"]
        except ValueError, TypeError, KeyError:
            raise BadTable(_SHAPE) from None
        if not (rows and isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise BadTable(_SHAPE)
        if len(rows) > openapi.MOST_ROWS:
            raise TooLarge(f"A request may have {openapi.MOST_ROWS:,} rows, and this has {len(rows):,}.")
        headings = set[str]().union(*rows)
        # A misspelt name would otherwise count as a missing value, and be filled in.
        if unknown := [heading for heading in headings if names.key(heading) not in self._known]:
            raise BadTable(f"The model has no column {min(unknown)!r}. /openapi.json lists its columns.")
        columns = [_column(heading, [row.get(heading) for row in rows]) for heading in headings]
        return Table.of("the request", columns, np.arange(1, len(rows) + 1))


@contextmanager
def serving(
    card: Card, answer: Answer, require_standing: Callable[[], None] | None, host: str, port: int
) -> Iterator[str]:
    """Yields the URL."""
    service, stopping = _Service(card, answer, web_server.is_loopback(host)), threading.Event()
    watching = (service.watch, require_standing or (lambda: None), stopping)
    with (
        listener(host, port, "The model", "port") as door,
        web_server.serving(service.application(), door, _SILENT) as url,
    ):
        (watcher := threading.Thread(target=copy_context().run, args=watching)).start()
        try:
            yield url
        finally:
            stopping.set()
            watcher.join()


def _column(heading: str, cells: list[Any]) -> Column:
    try:
        if set(map(type, cells)) <= {int, float, type(None)}:
            return Column(heading, np.array(cells, dtype=np.float64))
        column = column_of_objects(heading, cells)
    except OverflowError:
        column = None
    if not column:
        raise BadTable(f"Each value of {heading!r} must be a number, text or null.")
    return column


def _reply(content: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(content, inf_nan_mode="null"), status=status, content_type="application/json")
