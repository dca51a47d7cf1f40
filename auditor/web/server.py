"""The dashboard's routes. They only read: this process opens no key."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.typedefs import Handler
from eth_utils.address import to_checksum_address

from fedledger import web_server
from fedledger.auditor.web.consortium_pages import overview, participant_page
from fedledger.auditor.web.evidence_pages import blob_page, transaction_page
from fedledger.auditor.web.figures import Page, Sheet
from fedledger.auditor.web.model_pages import model_page
from fedledger.auditor.web.reader import Reader
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.auditor.web.rendering import render
from fedledger.auditor.web.round_pages import round_page
from fedledger.auditor.web.task_pages import task_page
from fedledger.auditor.web.trials import trial
from fedledger.network.process import listener
from fedledger.protocol.errors import BadInput, FedledgerError
from fedledger.runtime.connection import Connection

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MOST_TRIALS = 100
_MOST_FORM_BYTES = 2**20
_TASK = r"/task/{task:[0-9]{1,18}}"


class _Routes:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._forms = reader, dict[str, dict[str, str]]()

    def application(self) -> web.Application:
        pages: dict[str, tuple[str, Callable[[Records, web.Request], Page]]] = {
            "/": ("overview", lambda records, _: overview(records)),
            _TASK: ("task", lambda records, request: task_page(_task(records, request))),
            _TASK + "/round/{number:[0-9]{1,18}}": ("round", _round),
            _TASK + "/blob/{name}": ("blob", _blob),
            _TASK + "/model": ("model", self._model),
            "/participant/{account:0x[0-9a-fA-F]{40}}": ("participant", _participant),
            "/transaction/{hash:0x[0-9a-fA-F]{64}}": ("transaction", _transaction),
        }
        application = web.Application(middlewares=[_guard], client_max_size=_MOST_FORM_BYTES)
        application.add_routes(web.get(path, partial(self._page, *page)) for path, page in pages.items())
        application.add_routes([web.get("/live.js", _script), web.post(_TASK + "/model", self._try_model)])
        return application

    async def _page(
        self, template: str, build: Callable[[Records, web.Request], Page], request: web.Request
    ) -> web.Response:
        page = await asyncio.to_thread(self._reader.read, lambda records: build(records, request))
        for sheet in page.values():
            if isinstance(sheet, Sheet) and sheet.name and sheet.name == request.query.get("csv"):
                download = {"Content-Disposition": f'attachment; filename="{sheet.name}.csv"'}
                return web.Response(text=sheet.to_csv(), headers=_HEADERS | download, content_type="text/csv")
        return _html(template, page | {"paused": "paused" in request.query})

    def _model(self, records: Records, request: web.Request) -> Page:
        task = _task(records, request)
        return model_page(task) | trial(task, self._forms.get(request.query.get("tried", "")))

    async def _try_model(self, request: web.Request) -> web.Response:
        """The inputs stay in memory here, so that Back works and the browser's history holds none of them."""
        self._forms[ticket := secrets.token_hex(16)] = dict(parse_qsl((await request.read()).decode(errors="replace")))
        if len(self._forms) > _MOST_TRIALS:
            del self._forms[next(iter(self._forms))]
        raise web.HTTPSeeOther(f"{request.path}?tried={ticket}#trial")


@contextmanager
def serving(connection: Connection, host: str, port: int) -> Iterator[str]:
    """Yields the URL."""
    with listener(host, port, "The dashboard", "port") as door:
        overview(records := Records(connection))  # reads the history so far, so that no page has to
        with closing(Reader(records)) as reader, web_server.serving(_Routes(reader).application(), door) as url:
            yield url


def _task(records: Records, request: web.Request) -> TaskRecords:
    return records.task(int(request.match_info["task"]))


def _round(records: Records, request: web.Request) -> Page:
    return round_page(_task(records, request), int(request.match_info["number"]))


def _blob(records: Records, request: web.Request) -> Page:
    return blob_page(_task(records, request), request.match_info["name"])


def _participant(records: Records, request: web.Request) -> Page:
    return participant_page(records, to_checksum_address(request.match_info["account"]))


def _transaction(records: Records, request: web.Request) -> Page:
    return transaction_page(records, request.match_info["hash"].lower())


async def _script(request: web.Request) -> web.Response:
    return web.Response(text=render("live.js", {}), headers=_HEADERS, content_type="text/javascript")


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not web_server.is_loopback(request.url.host):
        return _error("Ask for the dashboard as 127.0.0.1 or localhost.", 400)
    try:
        return await handler(request)
    except FedledgerError as error:
        return _error(str(error), 404 if isinstance(error, BadInput) else 503)
    except web.HTTPRequestEntityTooLarge:
        return _error(f"A form may have {_MOST_FORM_BYTES:,} bytes.", 413)
    except web.HTTPClientError:
        return _error(
            "There is no such page. An address is 0x and 40 hex digits, and a transaction's hash has 64.", 404
        )


def _error(message: str, status: int) -> web.Response:
    return _html("error", {"message": message, "is_passing": status == 503}, status)


def _html(template: str, page: Page, status: int = 200) -> web.Response:
    return web.Response(
        text=render(f"{template}.html", page), status=status, headers=_HEADERS, content_type="text/html"
    )
