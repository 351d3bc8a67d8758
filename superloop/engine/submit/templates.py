"""Drafts a run of a schedule or a watch."""

from superloop.engine.submit import start_plan
from superloop.engine.submit.draft import Draft
from superloop.model.template import Template
from superloop.process import variables
from superloop.workspace import target


def draft_from(template: Template, goal: str, name: str) -> Draft:
    """Drafts a run that starts from the template's target as it is now."""
    draft = Draft(
        goal=goal,
        settings=template.settings.model_copy(update={"name": name}),
        start=target.resolve(template.settings),
        agents=template.agents,
        fallback=template.fallback,
        max_calls=template.max_calls,
        path=template.path,
        variables=variables.read(template.variables_file),
    )
    return start_plan.applied(draft)
