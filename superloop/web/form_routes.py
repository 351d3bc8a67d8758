"""Carries out the dashboard's forms, each once, and signs people in and out."""

import json
import re
import secrets
from collections.abc import Callable
from typing import NamedTuple

from fastapi import APIRouter
from starlette.responses import HTMLResponse, JSONResponse, Response

from superloop.api import access, operations, pages, schedules, searching, verbs
from superloop.api.errors import BadInput, NotFound
from superloop.api.once import once
from superloop.api.operations import OperationInfo
from superloop.web.context import Context, RequestContext
from superloop.web.forms import Form, PostedForm
from superloop.web.guard import session_secret
from superloop.web.replies import Refused

router = APIRouter(include_in_schema=False)
DONE = {
    "answer": "Answered.",
    "tell": "It hears that at its next call.",
    "continue": "Resumed.",
    "dismiss": "Dismissed.",
    "pr": "It is being opened.",
    "pause": "Asked to pause.",
    "cancel": "Asked to end.",
    "accept": "Accepted.",
    "clean": "Cleaned.",
}
NEW_RUN_FIELDS = {"target", "check", "setup", "workflow", "agent", "sandbox", "name", "base", "max_cost"}


class Outcome(NamedTuple):
    message: str
    location: str | None = None
    """The page to go to, if it is another."""


def _act_once(context: RequestContext, form: Form, act: Callable[[str], Outcome]) -> Response:
    """Carries a form out once for each key that the page's script gives it."""

    def carry_out(run_id: str) -> str:
        outcome = act(run_id)
        return json.dumps(
            outcome._replace(message="\n".join(filter(None, [outcome.message, *context.notes])))
        )

    key = context.request.headers.get("idempotency-key") or secrets.token_hex()
    reply = once(context.session, key, f"{context.request.url.path} {form.text}", carry_out)
    context.server.hub.nudge()
    return JSONResponse(Outcome(*json.loads(reply))._asdict())


@router.post("/runs/{run}/{name}")
def apply(context: Context, form: PostedForm, run: str, name: str) -> Response:
    if name not in verbs.VERBS or not run.isalnum():
        raise NotFound("There is no such action.")
    verb = form.verb(verbs.VERBS[name], "seen")

    def act(_: str) -> Outcome:
        result = verbs.apply(context.session, run, verb, form.get("seen"))
        if isinstance(result, OperationInfo):
            return Outcome("It has begun, and goes on if you leave.")
        if result == run:
            return Outcome(DONE.get(name, ""))
        return Outcome(f"Started run {result}.", f"/runs/{result}")

    return _act_once(context, form, act)


@router.post("/merge")
def merge_all(context: Context, form: PostedForm) -> Response:
    form.allow_only(["run", "seen"])

    def act(_: str) -> Outcome:
        runs = form.values.get("run", [])
        for run, seen in zip(runs, form.values.get("seen", []), strict=False):
            verbs.require_unchanged(context.session, run, seen)
        operations.merge(context.session, runs, None, {})
        return Outcome("They are merged in turn, and that goes on if you leave.")

    return _act_once(context, form, act)


@router.post("/batches/{batch}/{name}")
def apply_to_batch(context: Context, form: PostedForm, batch: str, name: str) -> Response:
    if name not in verbs.OF_BATCHES or not batch.isalnum():
        raise NotFound("There is no such action.")
    verb = form.verb(verbs.VERBS[name])

    def act(_: str) -> Outcome:
        result = verb.apply_to_batch(context.session, batch)
        return Outcome(
            "It has begun." if isinstance(result, OperationInfo) else f"Done, for {result} of its runs."
        )

    return _act_once(context, form, act)


@router.post("/new")
def new_run(context: Context, form: PostedForm) -> Response:
    session, goal, when = context.session, form.get("goal"), form.get("when").strip()
    form.allow_only([*NEW_RUN_FIELDS, "goal", "when"])
    options = form.filled(NEW_RUN_FIELDS)

    def act(run_id: str) -> Outcome:
        if form.get("target") not in searching.offered_targets(session):
            raise BadInput("This node has not worked on that repository. Start its first run in a terminal.")
        if form.get("agent") not in ("", *searching.known_agents(session)):
            raise BadInput("No node that is alive has that agent.")
        if not when:
            return Outcome("Started.", f"/runs/{verbs.start(session, goal, options, run_id)}")
        own, rest = verbs.on_target(session, {key: value for key, value in options.items() if key != "name"})
        schedules.add(own, form.get("name"), when, None, goal, rest)
        return Outcome("Scheduled.", "/schedules")

    return _act_once(context, form, act)


@router.post("/schedules/remove")
def remove_schedule(context: Context, form: PostedForm) -> Response:
    form.allow_only(["name"])

    def act(_: str) -> Outcome:
        schedules.remove(context.session, form.get("name"))
        return Outcome("Removed.")

    return _act_once(context, form, act)


@router.get("/sign-in")
def sign_in_page(next: str = "/") -> Response:
    return HTMLResponse(pages.sign_in(_own_page(next)))


@router.post("/sign-in")
def sign_in(context: Context, form: PostedForm) -> Response:
    form.allow_only(["token", "next"])
    server, request, given = context.server, context.request, form.get("token").strip()
    server.attempts.require_allowed(request)
    role = server.keys.role_of_token(given)
    if (linked := server.keys.role_of_link(given)) and access.is_first_use(context.session, given):
        role = linked
    if role is None:
        server.attempts.note_wrong(request)
        raise Refused(
            "unauthorized",
            "The token is wrong, or the link is used or old. `superloop open` makes a new link.",
        )
    server.keys.sessions.end(session_secret(request))  # the browser is about to forget that one
    return _session_reply(server.keys.open_session(role), _own_page(form.get("next")))


@router.post("/sign-out")
def sign_out(context: Context, form: PostedForm) -> Response:
    form.allow_only([])
    context.server.keys.sessions.end(session_secret(context.request))
    return _session_reply("", "/sign-in")


def _session_reply(secret: str, location: str) -> Response:
    return JSONResponse(Outcome("", location)._asdict() | {"session": secret})


def _own_page(place: str) -> str:
    """Returns `place` if it is a page of this site, or else `/`. //host and /\\host are other sites."""
    return place if re.fullmatch(r"/(\w[!-\[\]-~]*)?", place, re.ASCII) else "/"
