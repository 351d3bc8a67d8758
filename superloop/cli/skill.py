"""`superloop skill install` teaches an agent that a person starts to keep a record, and to hand work over."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from superloop.api import manual_runs
from superloop.cli.shared.terminal import inform, launcher, show

command = typer.Typer(rich_markup_mode=None)


@command.command()
def install(
    claude: Annotated[bool, Option("--claude", help="Into .claude/skills/, not .agents/skills/.")] = False,
) -> None:
    """Write the skills that teach `state` and handing work over, and print the line for AGENTS.md."""
    uses_only_claude = Path(".claude").is_dir() and not Path(".agents").is_dir()
    folder = Path(".claude" if claude or uses_only_claude else ".agents", "skills")
    program = launcher(absolute=True)
    for name, text in manual_runs.skill_pages().items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            re.sub(r"superloop (?=state|resume-scan)|(?<=`)superloop (?=\w)", lambda _: f"{program} ", text),
            "utf-8",
        )
    inform(f"Wrote {folder / 'superloop-delegate/SKILL.md'}. It can use the MCP server `{program} mcp`.")
    inform(f"Wrote {folder / 'superloop/SKILL.md'}, and its reference pages. Add this line to AGENTS.md:")
    show(f"Before you start, run `{program} resume-scan`, and offer to resume what it lists.")
