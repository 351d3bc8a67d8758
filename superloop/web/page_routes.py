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
from superloop.web.context import Context, RequestContext

router = APIRouter(include_in_schema=False)
TYPES = {"style.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}
_assets = cache(pages.assets)


def _pages(context: RequestContext) -> Pages:
    return Pages(context.session, context.may_act)


async def _live(context: RequestContext, render: Callable[[], str], run: str | None = None) -> Response:
    hub, url = context.server.hub, context.request.url
    if "text/event-stream" in context.request.headers.get("accept", ""):
        return context.stream(hub.page((url.path, url.query, context.may_act), render, run))
    html = await run_in_threadpool(render)
    hub.note_visit()
    return HTMLResponse(html)


@router.get("/")
async def overview(context: Context) -> Response:
    return await _live(context, _pages(context).overview)


@router.get("/runs")
async def listing(context: Context, search: Annotated[Search, Query()]) -> Response:
    return await _live(context, partial(_pages(context).listing, search))


@router.get("/runs/{name}")
async def run(context: Context, name: str) -> Response:
    run_id = (await run_in_threadpool(runs.get, context.session, name)).info.id
    return await _live(context, partial(_pages(context).run, run_id), run_id)


@router.get("/runs/{name}/diff")
def diff(context: Context, name: str) -> Response:
    return HTMLResponse(_pages(context).diff(name))


@router.get("/runs/{name}/patch")
def patch(context: Context, name: str) -> Response:
    run_id = runs.get(context.session, name).info.id
    headers = {"Content-Disposition": f'attachment; filename="{run_id}.patch"'}
    return PlainTextResponse(runs.diff(context.session, run_id), headers=headers)


@router.get("/runs/{name}/files")
def files(context: Context, name: str) -> Response:
    context.require_full()
    return HTMLResponse(_pages(context).files(name))


@router.get("/runs/{name}/files/{path:path}")
def file(context: Context, name: str, path: str) -> Response:
    context.require_full()
    if path.endswith(".png"):
        return Response(run_files.image(context.session, name, path), media_type="image/png")
    return HTMLResponse(_pages(context).file(name, path))


@router.get("/batches/{batch}")
async def batch(context: Context, batch: str) -> Response:
    return await _live(context, partial(_pages(context).batch, batch))


@router.get("/schedules")
async def schedules(context: Context) -> Response:
    return await _live(context, _pages(context).schedules)


@router.get("/new")
def new_run(context: Context) -> Response:
    context.require_full()
    return HTMLResponse(_pages(context).new_run())


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in TYPES:
        raise NotFound("There is no such file.")
    return Response(_assets()[name], media_type=TYPES[name])


@router.get("/healthcheck")
async def healthcheck() -> Response:
    return PlainTextResponse("OK")
