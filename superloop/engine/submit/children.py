"""Makes the child run that a workflow's step asks for."""

from superloop.config.load import defined_agents
from superloop.engine.engine import Engine
from superloop.engine.submit import agent_selection, runs, workflows
from superloop.engine.submit.draft import Draft
from superloop.model.family import Parentage
from superloop.model.run import Run
from superloop.process import variables
from superloop.workflow.requests import Start
from superloop.workspace.target import StartPoint


def new_child(engine: Engine, parent: Run, request: Start, child_id: str) -> Run:
    settings, work = request.settings_after(parent.settings), parent.work
    is_candidate = request.is_candidate_of(parent)
    base = work.base if is_candidate else work.commit
    known = settings.model_copy(update={"agents": defined_agents(engine.home, settings.config)})
    agents, fallback = agent_selection.select(
        workflows.chosen(engine.home, settings), known, parent.placement.path, parent.all_agents
    )
    draft = Draft(
        goal=request.goal,
        settings=settings,
        start=StartPoint(parent.target, base),
        agents=agents,
        fallback=fallback,
        max_calls=parent.spending.max_calls,
        path=parent.placement.path,
        variables=variables.read(parent.placement.variables_file),
        inherited=work.commit if work.commit != base else None,
        parentage=Parentage(
            ancestors=[*parent.ancestors, parent.id],
            step=request.name,
            is_candidate=is_candidate,
            batch=parent.paying_batch,
            is_for_forge=parent.is_for_forge,
        ),
    )
    child = runs.new_run(engine, draft, engine.redis.now(), child_id)
    child.spending.deadline_at = parent.spending.deadline_at
    return child
