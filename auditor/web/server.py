"""The dashboard's routes. They only read: this process opens no key."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Annotated
from urllib.parse import parse_qsl

import pandas as pd
import uvicorn
from eth_utils.address import to_checksum_address
from fastapi import FastAPI, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse

from fedledger.auditor.web import consortium_pages, task_pages
from fedledger.auditor.web.figures import Sheet
from fedledger.auditor.web.records import Records, TaskRecords
from fedledger.auditor.web.rendering import render
from fedledger.auditor.web.task_pages import Page
from fedledger.network.process import listener
from fedledger.predicting.published import fetch_model
from fedledger.protocol.errors import BadInput, FedledgerError
from fedledger.runtime.connection import Connection

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Number = Annotated[int, Path(ge=0, lt=2**64)]


def application(records: Records) -> FastAPI:
    app, lock = FastAPI(openapi_url=None), threading.Lock()
    # Another site's page could otherwise reach this one under a name that it points at loopback.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    def answer(request: Request, template: str, build: Callable[[], Page]) -> Response:
        with lock:
            try:
                page = build()
            except FedledgerError as error:
                if not isinstance(error, BadInput):
                    with suppress(FedledgerError):
                        records.connection.revive()
                return HTMLResponse(
                    render("error", {"message": str(error)}), 404 if isinstance(error, BadInput) else 503, _HEADERS
                )
        for sheet in page.values():
            if isinstance(sheet, Sheet) and sheet.name == request.query_params.get("csv"):
                download = {"Content-Disposition": f'attachment; filename="{sheet.name}.csv"'}
                return Response(sheet.to_csv(), headers=_HEADERS | download, media_type="text/csv")
        return HTMLResponse(render(template, page | {"paused": "paused" in request.query_params}), headers=_HEADERS)

    @app.get("/")
    def overview(request: Request) -> Response:
        return answer(request, "overview", lambda: consortium_pages.overview(records))

    @app.get("/task/{task}")
    def task(request: Request, task: Number) -> Response:
        return answer(request, "task", lambda: task_pages.task_page(records, records.task(task)))

    @app.get("/task/{task}/round/{number}")
    def round_(request: Request, task: Number, number: Number) -> Response:
        return answer(request, "round", lambda: task_pages.round_page(records, records.task(task), number))

    @app.get("/task/{task}/blob/{name}")
    def blob(request: Request, task: Number, name: str) -> Response:
        return answer(request, "blob", lambda: consortium_pages.blob_page(records.task(task), name))

    @app.api_route("/task/{task}/model", methods=["GET", "POST"])
    async def model(request: Request, task: Number) -> Response:
        """A trial's inputs are posted, so that they stay out of the browser's history."""
        form = dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))

        def build() -> Page:
            found = records.task(task)
            return task_pages.model_page(records, found) | {"form": form} | (_trial(found, form) if form else {})

        return await run_in_threadpool(answer, request, "model", build)

    @app.get("/participant/{account}")
    def participant(request: Request, account: Annotated[str, Path(pattern="^0x[0-9a-fA-F]{40}$")]) -> Response:
        return answer(
            request, "participant", lambda: consortium_pages.participant_page(records, to_checksum_address(account))
        )

    @app.get("/transaction/{its_hash}")
    def transaction(request: Request, its_hash: Annotated[str, Path(pattern="^0x[0-9a-f]{64}$")]) -> Response:
        return answer(request, "transaction", lambda: consortium_pages.transaction_page(records, its_hash))

    return app


@contextmanager
def serving(connection: Connection, host: str, port: int) -> Iterator[str]:
    """Yields the URL. The server has a thread of its own, since a notebook's already runs an event loop."""
    with listener(host, port, "The dashboard", "port") as door, ThreadPoolExecutor(1) as pool:
        records = Records(connection)
        consortium_pages.overview(records)  # reads the history so far, so that no page has to
        server = uvicorn.Server(uvicorn.Config(application(records), log_config=None, access_log=False, ws="none"))
        running = pool.submit(server.run, [door])
        try:
            yield f"http://127.0.0.1:{door.getsockname()[1]}/"
        finally:
            server.should_exit = True
            running.result()


def _trial(task: TaskRecords, form: dict[str, str]) -> Page:
    try:
        (found,) = fetch_model(task.view).answer(pd.DataFrame([form]), explain=True).table.to_dict("records")
    except BadInput as error:
        return {"refusal": str(error)}
    if pd.isna(found["prediction"]):
        return {"refusal": found["warning"]}
    parts = [(str(name).partition(":")[2], part) for name, part in found.items() if ":" in str(name)]
    return {
        "answer": found["prediction"],
        "score": found.get("score", found["prediction"]),
        "warning": found["warning"],
        "baseline": found["baseline"],
        "contributions": Sheet("", ["column", "contribution to the score"], sorted(parts, key=lambda p: -abs(p[1]))),
    }
