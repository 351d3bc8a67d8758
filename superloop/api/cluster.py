"""Reports on what all runs share: the nodes, and whatever holds work up."""

import time
from collections.abc import Iterator

from superloop.api.masking import Public
from superloop.api.session import Session
from superloop.config.load import node_config
from superloop.engine.engine import Engine
from superloop.model.agent import Pause
from superloop.model.durations import clock_time
from superloop.model.node import Node
from superloop.model.run import Run, UnreadableRun
from superloop.model.text import listing, plain
from superloop.services import stack
from superloop.store import admission
from superloop.store.codec import FORMAT
from superloop.store.runs import only_readable

MOST_WAITS = 5


class Overview(Public, frozen=True):
    has_worker: bool
    nodes: list[Node]
    pauses: list[Pause]
    calls_today: int
    cost_today: float
    daily_calls: int | None
    daily_cost: float | None


def nodes(session: Session) -> list[Node]:
    """Lists the nodes of an outside Redis. The embedded one has only this node, which is left out."""
    return [*session.engine.nodes.known().values()] if session.config.redis_url else []


def warnings(session: Session, run_ids: list[str]) -> list[str]:
    """Says which agents are paused, and what else keeps these runs from going on."""
    engine = session.engine
    runs = engine.runs.many(run_ids)
    lines = [
        *map(_paused, admission.pauses(engine.redis)),
        *forge_waits(engine),
        *_without_worker(engine, [run for run in only_readable(runs) if not run.at_rest]),
        *(str(run.error) for run in runs if isinstance(run, UnreadableRun) and not run.cancelled),
    ]
    return [*map(plain, dict.fromkeys(lines))]


def forge_waits(engine: Engine) -> list[str]:
    return [f"Work on a forge waits. {problem}" for problem in engine.tracking.problems()[:MOST_WAITS]]


def _without_worker(engine: Engine, waiting: list[Run]) -> Iterator[str]:
    alive = any(node.alive for node in engine.nodes.known().values())
    if waiting and (not alive or stack.is_down(engine)):
        yield "No worker is running for unfinished work. `superloop up` resumes it."
    yield from without_node(engine, waiting)


def without_node(engine: Engine, waiting: list[Run]) -> Iterator[str]:
    """Says why no node that is alive will take these runs."""
    known = engine.nodes.known()
    alive = {node.id for node in known.values() if node.alive}
    for node in sorted(alive):
        if waiting and known[node].format < FORMAT:
            yield f"Node {node} runs an older superloop, which leaves new runs alone. Restart its services."
    if not engine.config.redis_url:
        return
    tied = [run for run in waiting if not run.can_move]
    for node in sorted({run.placement.node for run in tied} - alive):
        ids = listing([run.id for run in tied if run.placement.node == node])
        host = f" ({known[node].host})" if node in known else ""
        yield f"Waiting for node {node}{host}, which has the files but no worker: {ids}."
    for run in waiting:
        names = {agent.name for agent in run.all_agents if agent.kind != "command" or agent.defined}
        able = [known[node] for node in alive if names.issubset(known[node].agents)]
        if not (run.any_node_may_claim and alive):
            continue
        if not able:
            yield f"No node that is alive has all of these agents: {listing(sorted(names))}."
        elif run.settings.sandbox and not any(each.sandbox for each in able):
            yield "Sandboxed runs wait for a node that can sandbox. `superloop doctor` there names the mend."


def _paused(pause: Pause) -> str:
    until = clock_time(pause.until) if pause.until > time.time() else "a probe call works"
    return f"Agent {pause.agent} is paused ({pause.reason}) until {until}. {pause.detail}"


def has_worker(session: Session) -> bool:
    """Returns True if a worker is alive. A stack that has just gone down still has heartbeats on record."""
    return stack.has_worker(session.engine, None) and not stack.is_down(session.engine)


def overview(session: Session) -> Overview:
    engine, config = session.engine, node_config(session.home)  # the caps hold without a restart
    calls, cost = admission.spent_today(engine.redis)
    return Overview(
        has_worker=has_worker(session),
        nodes=[*engine.nodes.known().values()],
        pauses=admission.pauses(engine.redis),
        calls_today=calls,
        cost_today=cost,
        daily_calls=config.daily_calls,
        daily_cost=config.daily_cost,
    )
