"""Groups the commands and options in `--help` by what a user is doing."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMAND_GROUPS = {
    "Get started": "demo doctor",
    "Queue work": "start submit schedule watch",
    "See what is happening": "status logs diff wait open report",
    "Steer a run": "tell answer continue pause cancel",
    "Review and merge": "revise retry accept update result merge pr summary clean",
    "Run the services": "up down health worker beat flower web mcp",
    "For agents, checks and workflows": "state resume-scan skill browse workflow",
}
OPTION_GROUPS = {
    "What to do": "goal_file issue workflow param name language autonomous",
    "Where to work": "target base in_place setup copy",
    "When it is done": "check must_pass test_report hidden_check audit check_timeout check_retries "
    "trust_checks protect may_edit",
    "Who does it": "agent reviewer fallback adapter_command best_of candidate first",
    "Limits": "max_cost max_calls deadline call_timeout stall iterations priority",
    "Sandbox": "sandbox sandbox_read sandbox_write sandbox_hosts sandbox_ports sandbox_network",
    "Delivery": "branch pr pr_rounds",
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = {name: (name, command.help or "") for name, command in self.commands.items()}
        _write(formatter, rows, COMMAND_GROUPS, "Other commands")


class GroupedOptions(TyperCommand):
    """A command that takes the options of a run."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows, arguments = {}, []
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                rows[parameter.name or ""] = row
            if parameter.param_type_name == "argument":
                arguments.append(parameter.name or "")
        _write(formatter, rows, {"Arguments": " ".join(arguments)} | OPTION_GROUPS, "Other options")


def _write(formatter: Any, rows: dict[str, tuple[str, str]], groups: Mapping[str, str], rest: str) -> None:
    """Writes a section for each group that has any rows, and the rows of no group under the title `rest`."""
    sections = {
        title: [rows.pop(name) for name in names.split() if name in rows] for title, names in groups.items()
    }
    for title, listed in (sections | {rest: [*rows.values()]}).items():
        if listed:
            with formatter.section(title):
                formatter.write_dl(listed)
