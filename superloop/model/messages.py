"""Words the commits that superloop makes: a subject that says what changed, an account and the evidence."""

import re
from collections.abc import Iterable, Mapping

from superloop.model.run import Run
from superloop.model.secrets import MASK
from superloop.model.status import EVIDENCE, Evidence
from superloop.model.text import clip, listing, one_line, plain

WIDTH = 72
ACCOUNT_BYTES = 3000
# A line with one of these is about the run, and not about the change.
CHATTER = re.compile(
    r"\b(done|pass(es|ed|ing)?|complete[d]?|finished|success\w*|summary|here(?:'s| is)|let me|nothing)\b"
    r"|^(question|dispute|fixup|squash|amend|i)\b|[:?]$",
    re.IGNORECASE,
)
VERBS = {"added": "add", "deleted": "delete", "changed": "change"}
STEP = re.compile(r"^superloop run (\w+), step (\S+)$", re.MULTILINE)


def step_line(run: Run) -> str:
    """Returns the last line of a commit that superloop makes, by which it knows its own."""
    return f"superloop run {run.id}, step {run.job.step}"


def subject_of(texts: Iterable[str], files: Mapping[str, str]) -> str:
    """Takes the first text whose first line can serve, or else names the files, given how each changed."""
    for whole in map(_first_line, texts):
        line = whole if len(whole) <= WIDTH else whole.partition(". ")[0]
        line = re.sub(r"^Goal: *(.)", lambda found: found[1].upper(), line)
        if len(line) <= WIDTH and _says_enough(line) and not CHATTER.search(line):
            return line
    by_verb = {verb: [name for name in files if files[name] == how] for how, verb in VERBS.items()}
    for most in (3, 1):
        line = "; ".join(f"{verb} {listing(names, most)}" for verb, names in by_verb.items() if names)
        if 0 < len(line) <= WIDTH:
            return line[0].upper() + line[1:]
    return f"Change {len(files)} file{'' if len(files) == 1 else 's'}"


def message_of(subject: str, *paragraphs: str) -> str:
    subject = one_line(subject, WIDTH)
    return "\n\n".join(filter(None, [subject, *(account_of(text, subject) for text in paragraphs)]))


def account_of(answer: str, subject: str) -> str:
    """Makes a text fit for the body of a commit, which does not repeat the subject."""
    text = clip(plain(answer), ACCOUNT_BYTES).strip()
    return text.partition("\n")[2].strip() if _first_line(text) == subject else text


def evidence_lines(run: Run, evidence: Evidence) -> str:
    gate = run.result.gate
    lines = [f"Evidence: {evidence} ({EVIDENCE[evidence]})"]
    if gate and gate.commit in (run.work.commit, run.work.checked):
        if changed := [name for each in (gate.guarded, gate.allowed) if each for name in each.test_names]:
            lines.insert(0, f"Changed tests: {listing(changed)}")
        lines += [f"Check: {one_line(result.summary, 300)}" for result in gate.results]
        if gate.hidden_passed:
            lines.append("Check: the hidden checks passed")
    return "\n".join(lines)


def squash_message(lineage: list[Run], files: Mapping[str, str]) -> str:
    """Words the one commit for a run and its forerunners, which come first."""
    run, accounts = lineage[-1], accounts_of(lineage)
    # After a revision, no single account is of the whole change.
    first = [] if lineage[0].result.spoke_in_json else accounts[:1]
    subject = subject_of([*first, run.goal] if len(accounts) == 1 else [run.goal, *first], files)
    evidence = evidence_lines(run, run.result.evidence) if run.result.evidence else ""
    return message_of(subject, *accounts, evidence, f"superloop run {run.id}")


def accounts_of(lineage: list[Run]) -> list[str]:
    """Returns what the agents said of the work. What they said of merging its base is left out."""
    runs = (run for run in lineage if (run.is_done or run is lineage[-1]) and not run.update)
    return [run.result.answer for run in runs if run.result.answer]


def _first_line(text: str) -> str:
    line = one_line(text.strip().partition("\n")[0]).lstrip("#* ")
    return (line if line.endswith(f" {MASK}") else line.rstrip("#* ")).removesuffix(".")


def _says_enough(line: str) -> bool:
    """Returns True if a line is long enough to be a subject.

    Two words will do if the second is a name from the code, as in "Add is_plural()".
    """
    return len(line.split()) > 2 or not line.isascii() or bool(re.search(r" .*(\w[_.(]|[a-z][A-Z]|`)", line))
