"""Serves /api/v1: every verb of the command line that makes sense from another machine."""

import io
import json
import time
from collections.abc import AsyncGenerator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from superloop.api import (
    cluster,
    feed,
    finishing,
    operations,
    report,
    run_files,
    runs,
    schedules,
    searching,
    submitting,
    verbs,
    watches,
)
from superloop.api.cluster import Overview
from superloop.api.errors import Problem
from superloop.api.models import RunDetails, ScheduleInfo, WatchInfo
from superloop.api.once import once
from superloop.api.operations import OperationInfo
from superloop.api.searching import RunList, Search
from superloop.api.session import Session
from superloop.api.submitting import SubmittedBatch
from superloop.api.verbs import Arguments, Options, Verb
from superloop.api.views import LogEntry
from superloop.config.layers import normalised
from superloop.web.context import Context, RequestContext
from superloop.web.live import KEEPALIVE, KEEPALIVE_SECONDS, event
from superloop.web.replies import API, ErrorReply

router = APIRouter(prefix=API, responses={"default": {"model": ErrorReply, "description": "An error"}})
CURSOR = r"^\d{1,18}(-\d{1,18})?$"
Key = Annotated[str | None, Header(description="A repeat with the same key, within a day, does nothing new.")]
Seconds = Annotated[float, Query(ge=0, le=300, description="The most seconds to wait.")]


class NewRun(Arguments, frozen=True):
    goal: str
    options: Options = Field(
        default={}, description="The options of `start`, such as target, check and max_calls."
    )


class NewBatch(Arguments, frozen=True):
    text: str = Field(
        description="A batch file: YAML, JSON, CSV or a Markdown checklist. Its targets need full paths."
    )
    options: Options = Field(default={}, description="The defaults of its runs.")
    tag: str | None = None
    again: bool = False
    dry_run: bool = False


class NewSchedule(NewRun, frozen=True):
    name: str
    when: str = Field(description="Five cron fields, or an interval such as 2h.")
    timezone: str | None = None


class NewWatch(Arguments, frozen=True):
    name: str
    repository: str = Field(description="The repository's URL, on a forge that the node knows.")
    label: str
    every: str = "60s"
    options: Options = Field(default={}, description="The options of `start`, for the watch's runs.")


class MergeMany(verbs.Merge, frozen=True):
    runs: list[str] = Field(max_length=1000)


class Count(BaseModel):
    count: int


def _media(media_type: str) -> dict[str, Any]:
    """Declares a reply that is not JSON. With a `response_class`, the errors would be declared so too."""
    content = {media_type: {"schema": {"type": "string"}}}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def _run_reply(context: RequestContext, name: str, status: int = 200) -> Response:
    version = verbs.version(
        context.session, name
    )  # it is read first, so that it is never newer than the rest
    details = runs.details(context.session, name)
    headers = {"ETag": f'"{version}"', "Location": f"{API}/runs/{details.id}"}
    return JSONResponse(details.as_json(), status, headers)


def _operation_reply(operation: OperationInfo) -> Response:
    return JSONResponse(operation.as_json(), 202, {"Location": f"{API}/operations/{operation.id}"})


def _once(context: RequestContext, key: str | None, body: BaseModel, act: Callable[[str | None], str]) -> str:
    asked = f"{context.request.url.path} {json.dumps(body.model_dump(), sort_keys=True)}"
    return act(None) if key is None else once(context.session, key, asked, act)


def _on_any_target(context: RequestContext, options: Options) -> tuple[Session, Options]:
    """Works like `verbs.on_target`, for a request that need not name a target."""
    options = normalised(options, "options")
    return verbs.on_target(context.session, options) if "target" in options else (context.session, options)


async def _until(context: RequestContext, seconds: float, is_over: Callable[[], bool]) -> None:
    """Waits until `is_over` returns True or the time is up, without holding a thread."""
    hub, deadline = context.server.hub, time.monotonic() + seconds
    hub.require_room()
    with hub.listening():
        while not await run_in_threadpool(is_over) and not await context.request.is_disconnected():
            if (left := deadline - time.monotonic()) <= 0:
                return
            await hub.feed_grew.wait(min(left, 1))


@router.post("/runs", status_code=201, response_model=RunDetails)
def start(context: Context, body: NewRun, idempotency_key: Key = None) -> Response:
    """Submits a run."""
    run_id = _once(
        context, idempotency_key, body, lambda own: verbs.start(context.session, body.goal, body.options, own)
    )
    return _run_reply(context, run_id, 201)


@router.get("/runs", response_model=RunList)
def list_runs(context: Context, search: Annotated[Search, Query()]) -> Response:
    """Lists runs, with the keys of `status --json`."""
    page = searching.search(context.session, search)
    return JSONResponse({"runs": [run.as_json(exclude={"answer"}) for run in page.runs], "next": page.next})


@router.get("/runs/{run}", response_model=RunDetails)
def get_run(context: Context, run: str) -> Response:
    """Returns what `status RUN --json` prints. Its ETag can go into the If-Match of a verb."""
    return _run_reply(context, run)


@router.get("/runs/{run}/wait", response_model=RunDetails)
async def wait(context: Context, run: str, timeout: Seconds = 30) -> Response:
    """Returns the run once it has ended or is blocked with no wake-up time, or as it is at the timeout."""
    await _until(context, timeout, lambda: runs.get(context.session, run).at_rest)
    return await run_in_threadpool(_run_reply, context, run)


@router.get("/runs/{run}/logs")
def logs(context: Context, run: str, after: Annotated[str, Query(pattern=CURSOR)] = "0") -> list[LogEntry]:
    """Returns the run's latest events, or those after a cursor."""
    return runs.log(context.session, runs.get(context.session, run).info.id, after)


@router.get("/runs/{run}/diff", **_media("text/plain"))
def diff(context: Context, run: str, stat: bool = False, since_last: bool = False) -> Response:
    """Returns the change so far, as a patch for `git apply`."""
    return PlainTextResponse(runs.diff(context.session, run, stat=stat, since_last=since_last))


@router.get("/runs/{run}/summary", **_media("text/plain"))
def summary(context: Context, run: str) -> Response:
    """Returns Markdown about a finished run."""
    return PlainTextResponse(finishing.summary(context.session, run))


@router.get("/runs/{run}/files")
def files(context: Context, run: str) -> dict[str, int]:
    """Returns the size of each file in the run's folder. It needs the full token."""
    context.require_full()
    return run_files.listing(context.session, run)


@router.get("/runs/{run}/files/{path:path}", **_media("text/plain"))
def file(context: Context, run: str, path: str) -> Response:
    """Returns the last megabyte of a file, as text. It needs the full token."""
    context.require_full()
    return PlainTextResponse(run_files.text(context.session, run, path)[0])


def _add_routes(name: str, model: type[Verb]) -> None:
    """Adds a verb's routes. A verb whose arguments all have defaults needs no body."""
    is_optional = not any(field.is_required() for field in model.model_fields.values())
    default: Any = Body(default_factory=model) if is_optional else Body()

    def apply(
        context: Context,
        run: str,
        body: Verb = default,
        idempotency_key: Key = None,
        if_match: Annotated[
            str, Header(description="The run's ETag. If it has changed, the answer is 409.")
        ] = "",
    ) -> Response:
        def act(_: str | None) -> str:
            result = verbs.apply(context.session, run, body, if_match.removeprefix("W/").strip('"*'))
            return result if isinstance(result, str) else result.id

        result = _once(context, idempotency_key, body, act)
        if is_long:
            return _operation_reply(operations.get(context.session, result))
        return _run_reply(context, result)

    def apply_to_batch(
        context: Context, batch: str, body: Verb = default, idempotency_key: Key = None
    ) -> Response:
        def act(_: str | None) -> str:
            result = body.apply_to_batch(context.session, batch)
            return str(result) if isinstance(result, int) else result.id

        result = _once(context, idempotency_key, body, act)
        if is_long:
            return _operation_reply(operations.get(context.session, result))
        return JSONResponse({"count": int(result)})

    is_long = model in (verbs.Merge, verbs.Result)
    routes: list[tuple[str, Callable[..., Response], type[BaseModel]]] = [("/runs/{run}", apply, RunDetails)]
    if name in verbs.OF_BATCHES:
        routes.append(("/batches/{batch}", apply_to_batch, Count))
    for path, route, reply in routes:
        route.__annotations__["body"] = model
        router.add_api_route(
            f"{path}/{name}",
            route,
            methods=["POST"],
            name=name + route.__name__.removeprefix("apply").replace("_to", ""),
            description=model.__doc__,
            status_code=202 if is_long else 200,
            response_model=OperationInfo if is_long else reply,
        )


for _name, _model in verbs.VERBS.items():
    _add_routes(_name, _model)


@router.post("/merge", status_code=202, response_model=OperationInfo)
def merge_many(context: Context, body: MergeMany, idempotency_key: Key = None) -> Response:
    """Starts to merge several runs in turn."""
    options = body.model_dump(exclude={"runs"})
    started = _once(
        context,
        idempotency_key,
        body,
        lambda _: operations.merge(context.session, body.runs, None, options).id,
    )
    return _operation_reply(operations.get(context.session, started))


@router.get("/operations/{operation}")
async def get_operation(context: Context, operation: str, timeout: Seconds = 0) -> OperationInfo:
    """Returns a merge or a new check. With a timeout, it first waits for that to end."""
    await _until(
        context, timeout, lambda: operations.get(context.session, operation).status in ("done", "failed")
    )
    return await run_in_threadpool(operations.get, context.session, operation)


@router.post("/batches", status_code=201, response_model=SubmittedBatch)
def submit(context: Context, body: NewBatch, idempotency_key: Key = None) -> Response:
    """Submits a batch, all or nothing. `GET /runs?batch=ID` lists its runs."""

    def act(_: str | None) -> str:
        session, options = _on_any_target(context, body.options)
        flags = body.model_dump(include={"tag", "again", "dry_run"})
        file = io.BytesIO(body.text.encode(errors="replace"))
        return submitting.submit_batch(session, file, options, **flags).model_dump_json()

    return Response(_once(context, idempotency_key, body, act), 201, media_type="application/json")


@router.get("/schedules")
def list_schedules(context: Context) -> list[ScheduleInfo]:
    """Returns what `schedule list --json` prints."""
    return schedules.listing(context.session)


@router.post("/schedules", status_code=201)
def add_schedule(context: Context, body: NewSchedule) -> ScheduleInfo:
    """Adds a schedule."""
    session, options = verbs.on_target(context.session, body.options)
    return schedules.add(session, body.name, body.when, body.timezone, body.goal, options)


@router.delete("/schedules/{name}", status_code=204)
def remove_schedule(context: Context, name: str) -> None:
    """Removes a schedule. A run that it started goes on."""
    schedules.remove(context.session, name)


@router.get("/watches")
def list_watches(context: Context) -> list[WatchInfo]:
    """Returns what `watch list --json` prints."""
    return watches.listing(context.session)


@router.post("/watches", status_code=201)
def add_watch(context: Context, body: NewWatch) -> WatchInfo:
    """Adds a watch."""
    session, options = _on_any_target(context, body.options)
    return watches.add(session, body.name, body.repository, body.label, body.every, options)


@router.delete("/watches/{name}", status_code=204)
def remove_watch(context: Context, name: str) -> None:
    """Removes a watch. Its runs go on."""
    watches.remove(context.session, name)


@router.get("/openapi.json", include_in_schema=False)
def schema(context: Context) -> Response:
    return JSONResponse(context.request.app.openapi())


@router.get("/status")
def status(context: Context) -> Overview:
    """Returns the nodes, the paused agents and the day's spending."""
    return cluster.overview(context.session)


@router.get("/report", **_media("text/html"))
def get_report(
    context: Context,
    run: Annotated[list[str], Query(default_factory=list)],
    batch: str | None = None,
    since: str | None = None,
) -> Response:
    """Returns the page that `report` writes, to be saved."""
    headers = {"Content-Disposition": 'attachment; filename="report.html"'}
    return HTMLResponse(report.report(context.session, run, batch, since), headers=headers)


@router.get("/events", **_media("text/event-stream"))
async def events(
    context: Context,
    after: Annotated[str | None, Query(pattern=CURSOR)] = None,
    last_event_id: Annotated[str | None, Header(pattern=CURSOR)] = None,
) -> Response:
    """Streams an event for each change of a run or an operation, from now or from an event's id.

    It begins with `start`. `reset` means that some events have been forgotten, so list the runs again.
    """
    session, hub = context.session, context.server.hub
    first = last_event_id or after or (await run_in_threadpool(feed.cursors, session, []))[0]

    async def stream(cursor: str) -> AsyncGenerator[str]:
        yield event("start", "{}", cursor)
        with hub.listening():
            while True:
                known = hub.cursor
                try:
                    changes = await run_in_threadpool(feed.changes, session, cursor)
                    if changes is None:
                        cursor = (await run_in_threadpool(feed.cursors, session, []))[0]
                        yield event("reset", "{}", cursor)
                except Problem:  # Redis is away, and the stream goes on when it is back
                    changes = []
                for change in changes or []:
                    yield event(change.kind, change.data, cursor := change.cursor)
                if not changes and known == hub.cursor:
                    yield KEEPALIVE
                    await hub.feed_grew.wait(KEEPALIVE_SECONDS if known == hub.cursor else 0)

    return context.stream(stream(first))
