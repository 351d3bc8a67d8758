"""Writes `superloop summary`: Markdown for a pull request. No agent's text is read as Markdown."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from superloop.engine.engine import Engine
from superloop.model.agent import Usage
from superloop.model.display import Display, Remark
from superloop.model.messages import accounts_of, squash_message
from superloop.model.run import Run
from superloop.model.secrets import Secret, hidden
from superloop.model.status import EVIDENCE
from superloop.model.text import clip, one_line, plain
from superloop.reports import wording
from superloop.workspace import published
from superloop.workspace.workspace import file_changes

MOST_FILES = 100
SPECIAL = re.compile(r"[\\`*_\[\]<>&|~#!]")
ASSUMPTION = re.compile(r"\bassum(e|ed|es|ing|ptions?)\b", re.IGNORECASE)


def of_run(engine: Engine, run: Run) -> str:
    workspace = engine.workspace(run)
    files = published.changed_files(run, workspace)
    if files is None:
        with published.mirror(run.target) as git:
            files = file_changes(git, run.work.base, run.work.commit)
    lineage = engine.runs.with_forerunners(run)
    displays = [engine.display(each) for each in lineage if each.is_done or each.id == run.id]
    text = plain(markdown(lineage, files, engine.runs.notes(run.id), displays))
    return without_secrets(text, workspace.leaks.secrets)


def without_secrets(text: str, secrets: list[Secret]) -> str:
    """Masks secrets in Markdown, where they may have been escaped."""
    in_markdown = (replace(each, text=escaped(each.text)) for each in secrets)
    return hidden(text, [*(each for each in in_markdown if each.text), *secrets])


def markdown(
    lineage: list[Run], files: Mapping[str, str], notes: list[str], displays: Sequence[Display] = ()
) -> str:
    """Writes the summary of the last run of `lineage`. `notes` are what the user added on the way."""

    def remarks(kind: Remark) -> list[str]:
        return [*dict.fromkeys(text for display in displays for text in display.remarks.get(kind, []))]

    run, accounts = lineage[-1], accounts_of(lineage)
    feedback = [each.round.feedback for each in lineage if each.round and each.round.feedback]
    listed = [f"- {code(name)} ({how})" for name, how in [*files.items()][:MOST_FILES]]
    if len(files) > MOST_FILES:
        listed.append(f"- and {len(files) - MOST_FILES} more")
    usage = sum((each.usage for each in lineage), Usage())
    unpriced = [name for each in lineage for name in each.spending.unpriced]
    assumptions = [*remarks(Remark.ASSUMPTION), *_assumptions(accounts)]
    sections = {
        "Changed tests": _bullets(f"{', '.join(each.names)}. {each.finding}" for each in run.result.accepted),
        "Goal": quoted(run.goal),
        "Feedback and instructions": _bullets(dict.fromkeys([*feedback, *notes])),
        "Decisions": _bullets(remarks(Remark.DECISION)),
        "Changes": "\n\n".join(["\n".join(listed) or "No file changed.", *map(quoted, accounts)]),
        "Evidence": _evidence(run),
        "Untested": _bullets(remarks(Remark.UNCHECKED)),
        "Assumptions": _bullets(assumptions) or "The agent named none.",
        "Risks": _bullets(remarks(Remark.RISK)),
        "Advice": _bullets(remarks(Remark.SUGGESTION)),
        "Cost": f"{wording.spent(usage, unpriced)}, in run {', '.join(each.id for each in lineage)}.",
    }
    title = squash_message(lineage, files).partition("\n")[0]
    return "\n\n".join(
        [f"# {escaped(title)}", *(f"## {name}\n\n{body}" for name, body in sections.items() if body)]
    )


def _evidence(run: Run) -> str:
    evidence, gate = run.result.evidence, run.result.gate
    head = (
        f"**{evidence}**: {EVIDENCE[evidence]}."
        if evidence
        else f"**None**: the run is {wording.state(run)}."
    )
    lines = []
    for result in gate.results if gate else []:
        outcome = wording.check(result, with_files=False).removeprefix(f"`{result.command}`")
        lines.append(f"- {code(result.command)} {escaped(outcome)}")
    if gate and gate.commit != run.work.commit:
        lines.append("- Those checks ran on an earlier commit.")
    if run.settings.hidden_check:
        lines.append(f"- The hidden checks {'passed' if gate and gate.hidden_passed else 'did not pass'}.")
    lines += [f"- Warning: {escaped(warning)}" for warning in run.work.warnings]
    return "\n\n".join(filter(None, [head, "\n".join(lines)]))


def _assumptions(accounts: list[str]) -> list[str]:
    """Returns the sentences that speak of assuming, and the items under a heading that does."""
    found, is_under_heading = [], False
    for line in "\n\n".join(accounts).splitlines():
        item = re.match(r"\s*(?:[-*+]|\d+[.)])\s+(.+)", line)
        if (
            re.fullmatch(r"\W*(\w+ ){0,3}assum\w+( \w+){0,2}\W*", line, re.IGNORECASE)
            and line.rstrip()[-1] != "."
        ):
            is_under_heading = True
        elif is_under_heading and item:
            found.append(item[1])
        elif line.strip():
            is_under_heading = False
            found += filter(ASSUMPTION.search, re.split(r"(?<=[.!?])\s+", item[1] if item else line))
    return found


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(item)}" for item in items)


def quoted(text: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}text\n{clip(text, 8000).strip()}\n{fence}"


def code(text: str) -> str:
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " * (len(ticks) > 1)
    return f"{ticks}{pad}{one_line(text, 1000)}{pad}{ticks}"


def escaped(text: str) -> str:
    """Escapes Markdown. A word joiner keeps a forge from taking @name for a mention."""
    return SPECIAL.sub(r"\\\g<0>", one_line(text, 1000)).replace("@", "@&#8288;")


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
