"""Words the notice that the operator gets when a run enters its present state."""

from superloop.model.next_steps import main_step
from superloop.model.notice import Notice, NoticeKind
from superloop.model.run import Run
from superloop.model.status import Reason, Status
from superloop.model.text import listing, one_line


def notice_of(run: Run) -> Notice | None:
    if (kind := _kind(run)) is None:
        return None
    result = run.result
    lines = [one_line(run.goal), f"{run.status} ({result.evidence or run.reason})"]
    facts = {
        "Changed tests": listing(result.changed_tests),
        "Why": run.detail,
        "The agent said": one_line(result.last_words, 400),
        "Run": run.title,
        "Repository": str(run.target),
        "Branch": run.work.branch,
        "Next": f"superloop {main_step(run).words}",
    }
    lines += [f"{label}: {fact}" for label, fact in facts.items() if fact]
    if run.resume_at:
        lines.append("If you do nothing, it is tried again by itself.")
    return Notice(kind=kind, about=run.id, text="\n".join(lines))


def _kind(run: Run) -> NoticeKind | None:
    if run.parent and not run.wants_person:
        return None
    if run.status is Status.COMPLETED:
        return NoticeKind.COMPLETED
    if run.status is Status.FAILED and not run.is_done:
        return NoticeKind.FAILED
    if run.wait and run.needs_attention and not run.wait.rules.silent:
        is_first_block = run.reason == Reason.THREE_STRIKES and not run.wait.is_repeat
        return NoticeKind.NEEDS_PERSON if run.at_rest or is_first_block else None
    return None
