"""Names a run's branch, from the template of `--branch`."""

import re
import time

from superloop.model.errors import BadInput
from superloop.model.run import Run

PLACEHOLDERS = ("id", "name", "slug", "workflow", "date")
SLUG_LENGTH = 40
# This is stricter than git, so that a name is also safe to paste into a shell.
VALID = re.compile(r"(?!refs/|HEAD$|superloop$|.*\.\.|.*\.lock(/|$)|.*\.$)(\w[\w.+-]*)(/\w[\w.+-]*)*")


def default_branch(run: Run) -> str:
    return f"superloop/{run.id}"


def require_valid_template(template: str) -> None:
    known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
    sample = re.sub("|".join(rf"\{{{name}\}}" for name in PLACEHOLDERS), "x", template)
    if "{" in sample or "}" in sample:
        raise BadInput(f"--branch {template!r} has a placeholder that is not one of {known}.")
    if not VALID.fullmatch(sample) or len(sample) > 100:
        raise BadInput(f"--branch {template!r} is not a plain branch name, such as fix/{{slug}}-{{id}}.")


def names_for(run: Run) -> list[str]:
    """Lists the names to try in turn. The later ones are for when the target has the first already."""
    template = run.settings.branch
    if not (template and run.work.changed):
        return [default_branch(run)]
    slug = _slug(run.goal.partition("\n")[0]) or run.id
    wanted = template.format(
        id=run.id,
        name=_slug(run.settings.name or "") or slug,
        slug=slug,
        workflow=run.settings.workflow,
        date=time.strftime("%F", time.gmtime(run.created_at)),
    )
    names = [wanted, f"{wanted}-{run.id}"]
    if run.retry_of and "{id}" not in template:  # the plain name is its forerunner's
        del names[0]
    return [*filter(VALID.fullmatch, names), default_branch(run)]


def _slug(text: str) -> str:
    words = "-".join(re.findall(r"\w+", text[:400].lower()))
    return words if len(words) <= SLUG_LENGTH else words[: SLUG_LENGTH + 1].rsplit("-", 1)[0]
