"""Serves the dashboard's pages. A live page is also a stream of itself, at the same address."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from superloop.api import pages, run_files, runs
from superloop.api.errors import NotFound
from superloop.api.pages import Pages
from superloop.api.searching import Search
from superloop.web.context import Visit, Visiting

router = APIRouter(include_in_schema=False)
TYPES = {"style.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}
_assets = cache(pages.assets)


def _pages(visit: Visit) -> Pages:
    return Pages(visit.session, visit.may_act)


async def _live(visit: Visit, render: Callable[[], str], run: str | None = None) -> Response:
    hub, url = visit.server.hub, visit.request.url
    if "text/event-stream" in visit.request.headers.get("accept", ""):
        return visit.stream(hub.page((url.path, url.query, visit.may_act), render, run))
    html = await run_in_threadpool(render)
    hub.note_visit()
    return HTMLResponse(html)


@router.get("/")
async def overview(visit: Visiting) -> Response:
    return await _live(visit, _pages(visit).overview)


@router.get("/runs")
async def listing(visit: Visiting, search: Annotated[Search, Query()]) -> Response:
    return await _live(visit, partial(_pages(visit).listing, search))


@router.get("/runs/{name}")
async def run(visit: Visiting, name: str) -> Response:
    run_id = (await run_in_threadpool(runs.get, visit.session, name)).info.id
    return await _live(visit, partial(_pages(visit).run, run_id), run_id)


@router.get("/runs/{name}/diff")
def diff(visit: Visiting, name: str) -> Response:
    return HTMLResponse(_pages(visit).diff(name))


@router.get("/runs/{name}/patch")
def patch(visit: Visiting, name: str) -> Response:
    run_id = runs.get(visit.session, name).info.id
    headers = {"Content-Disposition": f'attachment; filename="{run_id}.patch"'}
    return PlainTextResponse(runs.diff(visit.session, run_id), headers=headers)


@router.get("/runs/{name}/files")
def files(visit: Visiting, name: str) -> Response:
    visit.require_full()
    return HTMLResponse(_pages(visit).files(name))


@router.get("/runs/{name}/files/{path:path}")
def file(visit: Visiting, name: str, path: str) -> Response:
    visit.require_full()
    if path.endswith(".png"):
        return Response(run_files.image(visit.session, name, path), media_type="image/png")
    return HTMLResponse(_pages(visit).file(name, path))


@router.get("/batches/{batch}")
async def batch(visit: Visiting, batch: str) -> Response:
    return await _live(visit, partial(_pages(visit).batch, batch))


@router.get("/schedules")
async def schedules(visit: Visiting) -> Response:
    return await _live(visit, _pages(visit).schedules)


@router.get("/new")
def new_run(visit: Visiting) -> Response:
    visit.require_full()
    return HTMLResponse(_pages(visit).new_run())


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in TYPES:
        raise NotFound("There is no such file.")
    return Response(_assets()[name], media_type=TYPES[name])


@router.get("/healthcheck")
async def healthcheck() -> Response:
    return PlainTextResponse("OK")
