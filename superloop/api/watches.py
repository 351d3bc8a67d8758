"""Adds, lists and removes the watches that turn labelled issues into runs."""

import re
import secrets
from contextlib import suppress
from typing import Any

from superloop.api import submitting
from superloop.api.models import WatchInfo
from superloop.api.session import Session
from superloop.config.forges import repository_at, site_of
from superloop.config.layers import Layer, normalised
from superloop.config.load import run_keys
from superloop.engine.submit import pull_rules, workflows
from superloop.engine.submit.runs import refuse_variables_without_worker
from superloop.model.durations import seconds
from superloop.model.errors import BadInput, NotFound, Unreadable, WrongState
from superloop.model.template import Template
from superloop.model.text import one_line
from superloop.model.tracking import Watch
from superloop.process import variables
from superloop.process.sandbox.trial import require_sandbox
from superloop.services import stack


def add(
    session: Session, name: str, url: str, label: str, every: str | float, options: dict[str, Any]
) -> WatchInfo:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise BadInput(
            f"{one_line(name, 80)!r} cannot name a watch. Use up to 60 letters, digits and dashes."
        )
    if not label.strip() or "," in label or len(label) > 100:
        raise BadInput("--label takes one label, with no comma in it.")
    options = normalised(options, "options")
    Layer("options", options).refuse_unknown(run_keys() | {"config"})
    interval, repository = _interval(every), repository_at(session.config, url.strip())
    from superloop import forges  # httpx is large, and most servers never need it

    if not forges.connect(site_of(session.config, repository), repository).may_push():
        raise BadInput(f"The token may not push to {repository.url}, so no pull request could be opened.")
    given = {key: value for key, value in options.items() if value is not None}
    given = pull_rules.OF_STRANGERS | {"target": repository.clone_url} | given | {"pr": True}
    draft, engine = submitting.draft(session, "An issue", given, unattended=True), session.engine
    if draft.repository and draft.repository.url.lower() != repository.url.lower():
        raise BadInput(f"The target belongs to {draft.repository.url}, and not to {repository.url}.")
    if draft.settings.sandbox and not any(
        node.alive and node.sandbox for node in engine.nodes.known().values()
    ):
        require_sandbox(draft.path)
    refuse_variables_without_worker(engine, draft)
    workflows.share(engine, draft.settings)
    place = draft.start.target
    template = Template(
        settings=draft.settings.model_copy(update={"target": str(place), "base": place.branch}),
        agents=draft.agents,
        fallback=draft.fallback,
        max_calls=draft.max_calls,
        path=draft.path,
    )
    if draft.settings.pass_env:
        file = engine.home.folder("variables") / f"watch-{secrets.token_hex(4)}.json"
        template.variables_file = variables.write(file, variables.without_tokens(draft.variables))
    node = engine.home.node if draft.needs_this_node else None
    watch = Watch(
        key=f"watch:{name}",
        repository=repository,
        node=node,
        name=name,
        label=label.strip(),
        every=interval,
        template=template,
    )
    if not engine.tracking.create(watch):
        _forget_variables(watch)
        raise WrongState(f"There is a watch {name} already. `superloop watch remove {name}` first.")
    session.ensure_worker(node)
    return _info(session, watch)


def listing(session: Session) -> list[WatchInfo]:
    tracking, found = session.engine.tracking, []
    for key in tracking.watches():
        try:
            if watch := tracking.get(key, Watch):
                found.append(_info(session, watch))
        except Unreadable as error:
            found.append(WatchInfo(name=key.partition(":")[2], problem=str(error)))
    return found


def remove(session: Session, name: str) -> None:
    tracking, key = session.engine.tracking, f"watch:{name}"
    with suppress(Unreadable):
        if watch := tracking.get(key, Watch):
            _forget_variables(watch)
    if not tracking.remove(key):
        raise NotFound(f"There is no watch {name!r}. `superloop watch list` lists them.")


def _interval(every: str | float) -> float:
    try:
        found = seconds(every)
    except ValueError as error:
        raise BadInput(f"--every: {error}.") from None
    if found < 1:
        raise BadInput("--every must be at least 1s.")
    return found


def _forget_variables(watch: Watch) -> None:
    if watch.template.variables_file:
        watch.template.variables_file.unlink(missing_ok=True)


def _info(session: Session, watch: Watch) -> WatchInfo:
    settings, problem = watch.template.settings, watch.problem
    if not problem and not stack.has_beat(session.engine, watch.node):
        problem = "No beat is running to look. Start one with `superloop up`."
    return WatchInfo(
        name=watch.name,
        repository=watch.repository.url,
        label=watch.label,
        every=watch.every,
        target=settings.target,
        workflow=settings.workflow,
        sandbox=settings.sandbox,
        node=watch.node,
        problem=problem,
    )
