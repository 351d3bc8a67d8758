"""Words what is posted to a forge. Text of users, agents and issues is escaped or fenced."""

import re

from superloop.config import forges
from superloop.engine.engine import Engine
from superloop.model.asking import OWN_WORDS
from superloop.model.run import Run
from superloop.model.secrets import secrets_in
from superloop.model.status import EVIDENCE, Evidence
from superloop.model.text import listing, masked, one_line, plain
from superloop.model.tracker_text import closing_nothing, fitted
from superloop.reports import summary, wording
from superloop.reports.summary import escaped, quoted
from superloop.workspace import known_secrets

STRONG = (Evidence.CHECKED, Evidence.SELF_CHECKED)
ADDRESS = "To ask for a change, request changes in a review, or start a comment with `/superloop`."


def sanitized(engine: Engine, text: str) -> str:
    tokens = {f"TOKEN_{n}": site.token() or "" for n, site in enumerate(forges.sites(engine.config))}
    return fitted(closing_nothing(masked(summary.without_secrets(plain(text), secrets_in(tokens)))))


def doubts(run: Run, foreign: list[str]) -> list[str]:
    """Lists why the pull request is to be a draft. `foreign` are the commits in it that no run made."""
    evidence, found = run.result.evidence, []
    if evidence and evidence not in STRONG:
        found.append(f"Its evidence is only `{evidence}`: {EVIDENCE[evidence]}.")
    if run.result.changed_tests:
        found.append(f"It changes or loses tests: {escaped(listing(run.result.changed_tests))}.")
    if foreign:
        found.append(f"It also has commits that its base lacks: {escaped(listing(foreign, 3))}.")
    return found


def title_and_body(
    engine: Engine, run: Run, reasons: list[str], stacked_on: list[str], repository: str
) -> tuple[str, str]:
    heading, _, rest = _without_secrets(run, summary.of_run(engine, run)).partition("\n\n")
    title = re.sub(r"\\(.)", r"\1", heading.removeprefix("# ").replace("&#8288;", "\u2060"))
    parts = ["**This is a draft.** " + " ".join(reasons)] if reasons else []
    parts += [f"It is stacked on {', '.join(stacked_on)}."] if stacked_on else []
    body = sanitized(engine, "\n\n".join([*parts, ADDRESS, rest]))
    if run.issue:  # this one is meant
        is_own = run.issue.repository.url.lower() == repository.lower()
        body = (f"Closes #{run.issue.number}." if is_own else f"For {run.issue.url}.") + f"\n\n{body}"
    return one_line(sanitized(engine, title), 200), body


def progress(run: Run) -> str:
    """Says on an issue where its run stands. It names no step, so that it need not be edited all the time."""
    name, pull = f"superloop's run `{run.id}`", run.pull
    about = f"The pull request is {pull.url}, and it is {pull.state}.\n\n" if pull and pull.url else ""
    if run.question:
        choices = (
            f"{n}. {escaped(why)}"
            for n, why in enumerate(run.question.choices.values(), 1)
            if why != OWN_WORDS
        )
        how = "Somebody with write access can reply with a number, or in their own words."
        text = "\n\n".join([f"{name} has a question.", quoted(run.question.text), "\n".join(choices), how])
    elif run.is_done and not run.has_branch_with_work:
        answer = quoted(run.result.answer or "It gave no answer.")
        text = f"{name} has completed, and changed nothing.\n\n{answer}"
    elif run.is_done:
        text = f"{name} has completed. Its evidence is `{run.result.evidence}`."
    elif run.status.final or run.needs_attention:
        text = stopped(run)
    else:
        text = f"{name} {'is at work' if run.started_at and run.has_job else 'is waiting for its turn'}."
    return _without_secrets(run, about + text)


def stopped(run: Run) -> str:
    why = quoted(one_line(run.detail or "", 1000))
    text = f"superloop's run `{run.id}` is {escaped(wording.state(run))}.\n\n{why}"
    return _without_secrets(run, text)


def _without_secrets(run: Run, text: str) -> str:
    """Hides the run's secrets and this machine's paths, which a goal or a check may hold."""
    for path in filter(None, [run.placement.workspace, run.placement.home]):
        text = text.replace(str(path), "…")
    return summary.without_secrets(text, known_secrets.of_run(run))
