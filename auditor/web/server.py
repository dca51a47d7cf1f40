"""The dashboard's routes. They only read: this process opens no key."""

import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Annotated
from urllib.parse import parse_qsl

import uvicorn
from eth_utils.address import to_checksum_address
from fastapi import FastAPI, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException

from fedledger.auditor.web.consortium_pages import overview, participant_page
from fedledger.auditor.web.evidence_pages import blob_page, transaction_page
from fedledger.auditor.web.figures import Page, Sheet
from fedledger.auditor.web.model_pages import model_page
from fedledger.auditor.web.reader import Reader
from fedledger.auditor.web.records import Records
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

Number = Annotated[int, Path(ge=0, lt=2**64)]


def application(reader: Reader) -> FastAPI:
    app, forms = FastAPI(openapi_url=None), dict[str, dict[str, str]]()
    # Another site's page could otherwise reach this one under a name that it points at loopback.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    def answer(request: Request, template: str, build: Callable[[Records], Page]) -> Response:
        try:
            page = reader.read(build)
        except FedledgerError as error:
            return _error(str(error), 404 if isinstance(error, BadInput) else 503)
        for sheet in page.values():
            if isinstance(sheet, Sheet) and sheet.name and sheet.name == request.query_params.get("csv"):
                download = {"Content-Disposition": f'attachment; filename="{sheet.name}.csv"'}
                return Response(sheet.to_csv(), headers=_HEADERS | download, media_type="text/csv")
        page |= {"paused": "paused" in request.query_params}
        return HTMLResponse(render(f"{template}.html", page), headers=_HEADERS)

    @app.exception_handler(RequestValidationError)
    @app.exception_handler(HTTPException)
    def mistyped(request: Request, error: Exception) -> Response:
        return _error(
            "There is no such page. An address is 0x and 40 hex digits, and a transaction's hash has 64.", 404
        )

    @app.get("/live.js")
    def script() -> Response:
        return Response(render("live.js", {}), headers=_HEADERS, media_type="text/javascript")

    @app.get("/")
    def start(request: Request) -> Response:
        return answer(request, "overview", overview)

    @app.get("/task/{task}")
    def task(request: Request, task: Number) -> Response:
        return answer(request, "task", lambda records: task_page(records.task(task)))

    @app.get("/task/{task}/round/{number}")
    def round_(request: Request, task: Number, number: Number) -> Response:
        return answer(request, "round", lambda records: round_page(records.task(task), number))

    @app.get("/task/{task}/blob/{name}")
    def blob(request: Request, task: Number, name: str) -> Response:
        return answer(request, "blob", lambda records: blob_page(records.task(task), name))

    @app.get("/task/{task}/model")
    def model(request: Request, task: Number, tried: str = "") -> Response:
        def build(records: Records) -> Page:
            return model_page(records.task(task)) | trial(records.task(task), forms.get(tried))

        return answer(request, "model", build)

    @app.post("/task/{task}/model")
    async def try_model(request: Request, task: Number) -> Response:
        """The inputs stay in memory here, so that Back works and the browser's history holds none of them."""
        if not 0 <= int(request.headers.get("Content-Length", -1)) <= _MOST_FORM_BYTES:
            return _error(f"A form may have {_MOST_FORM_BYTES:,} bytes.", 413)
        forms[ticket := secrets.token_hex(16)] = dict(parse_qsl((await request.body()).decode(errors="replace")))
        if len(forms) > _MOST_TRIALS:
            del forms[next(iter(forms))]
        return RedirectResponse(f"/task/{task}/model?tried={ticket}#trial", 303)

    @app.get("/participant/{account}")
    def participant(request: Request, account: Annotated[str, Path(pattern="^0x[0-9a-fA-F]{40}$")]) -> Response:
        return answer(request, "participant", lambda records: participant_page(records, to_checksum_address(account)))

    @app.get("/transaction/{its_hash}")
    def transaction(request: Request, its_hash: Annotated[str, Path(pattern="^0x[0-9a-fA-F]{64}$")]) -> Response:
        return answer(request, "transaction", lambda records: transaction_page(records, its_hash.lower()))

    return app


@contextmanager
def serving(connection: Connection, host: str, port: int) -> Iterator[str]:
    """Yields the URL. The server has a thread of its own, since a notebook's already runs an event loop."""
    with listener(host, port, "The dashboard", "port") as door, ThreadPoolExecutor(1) as pool:
        overview(records := Records(connection))  # reads the history so far, so that no page has to
        with closing(Reader(records)) as reader:
            server = uvicorn.Server(uvicorn.Config(application(reader), log_config=None, access_log=False, ws="none"))
            running = pool.submit(server.run, [door])
            try:
                yield f"http://127.0.0.1:{door.getsockname()[1]}/"
            finally:
                server.should_exit = True
                running.result()


def _error(message: str, status: int) -> Response:
    return HTMLResponse(render("error.html", {"message": message, "is_passing": status == 503}), status, _HEADERS)
