"""The commands that lead a new agent to hand-kept work: resume-scan, skill install."""

import re
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from superloop.cli.terminal import launcher, show, tell
from superloop.model.errors import BadInput
from superloop.model.text import one_line

skill = typer.Typer(help="For agents that a person starts.", rich_markup_mode=None)


def resume_scan(
    everywhere: Annotated[bool, Option("--all", help="In every folder.")] = False,
    prompt_only: Annotated[
        bool, Option("--prompt-only", help="Print the latest one's resume prompt, or nothing.")
    ] = False,
) -> None:
    """List this folder's unfinished hand-kept runs."""
    from superloop.cli import by_hand
    from superloop.engine.prompts import for_successor
    from superloop.record import kept

    found = []
    for place in dict.fromkeys(
        [*kept.places_around(Path.cwd()), *(by_hand.everywhere() if everywhere else [])]
    ):
        try:
            found.append((kept.read(place), place.parent.parent))
        except BadInput as error:
            tell(f"Note: {error}")
    found = sorted(
        (pair for pair in found if not pair[0].status.final), key=lambda pair: -(pair[0].updated_at or 0)
    )
    if prompt_only:
        for run, folder in [pair for pair in found if pair[0].wants_an_agent][:1]:
            show(for_successor(run, folder))
        return
    for run, folder in found:
        whose = " (the queue has it)" if run.taken_over else ""
        title = f"{run.name}: {run.goal}" if run.name else run.goal
        show(f"{run.id}  {run.status}{whose}  {folder}  {one_line(title, 80)}")
        for line in run.current:
            show(f"  in flight: {line}")
    tell("`superloop resume-scan --prompt-only` prints how to go on." if found else "Nothing is unfinished.")


@skill.command()
def install(
    claude: Annotated[bool, Option("--claude", help="Into .claude/skills/, not .agents/skills/.")] = False,
) -> None:
    """Write the skill that teaches `state`, and print the line for AGENTS.md."""
    uses_only_claude = Path(".claude").is_dir() and not Path(".agents").is_dir()
    file = Path(".claude" if claude or uses_only_claude else ".agents", "skills", "superloop", "SKILL.md")
    text = (resources.files("superloop.record") / "SKILL.md").read_text("utf-8")
    command = launcher(absolute=True)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(re.sub(r"superloop (?=state|resume-scan)", lambda _: f"{command} ", text), "utf-8")
    tell(f"Wrote {file}. Add this line to AGENTS.md:")
    show(f"Before you start, run `{command} resume-scan`, and offer to resume what it lists.")
