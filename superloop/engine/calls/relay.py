"""Copies what a working agent reports with `superloop state` into its run's record.

Each attempt has an inbox file of its own, and only the current attempt's file is ever read.
"""

from dataclasses import replace
from itertools import islice

from superloop.engine.job.context import JobContext
from superloop.model.asking import question_of
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step
from superloop.process import own_program
from superloop.process.command import ExecEnv, Transcript
from superloop.record import inbox
from superloop.record.inbox import Inbox
from superloop.record.page import error_line

LINES_AT_A_TIME = 2000


def inbox_of(context: JobContext, step: Step) -> Inbox:
    return Inbox(context.workspace.folder / "state" / f"{context.run.transcript_of(step).name}.jsonl")


def open_inbox(context: JobContext, step: Step, exec_env: ExecEnv) -> ExecEnv:
    """Adds what `superloop state` needs, however superloop was installed.

    A sandbox gets the files and not their folder, so that it cannot put a link in their place.
    """
    (own := inbox_of(context, step)).open(context.run.record)
    programs = context.workspace.folder / "bin"
    variables = {inbox.VARIABLE: str(own.file), "PATH": own_program.first_on(exec_env.env["PATH"], programs)}
    exec_env = replace(exec_env, env={**exec_env.env, **variables})
    return exec_env.changing_sandbox(lambda sandbox: sandbox.reading(programs, own.before).writing(own.file))


def catch_up(context: JobContext, step: Step, transcript: Transcript) -> None:
    attempt, record, lines = (
        step.attempts[-1],
        context.run.record,
        transcript.lines(inbox_of(context, step).file),
    )
    lines.offset = attempt.relayed
    entries = [*inbox.entries(islice(lines.read(), LINES_AT_A_TIME))]
    attempt.relayed = lines.offset
    for entry in entries:
        if not record.is_stuck:
            said = record.add(entry)
            if entry.kind == "ask":
                attempt.question = question_of(entry.question, entry.choices)
            elif entry.kind == "checkpoint":
                context.lease.log(f"{step.name}: checkpoint {said}, by the agent's word: {entry.summary}")
    if entries:
        context.save()
        context.write_folder()


def gave_up(context: JobContext) -> Ending | None:
    """Returns an ending if the agent has recorded three errors in a row, and resets the count for a retry."""
    if not (record := context.run.record).is_stuck:
        return None
    record.errors_in_a_row = 0
    return Ending(
        cause=Cause.GAVE_UP, detail=f"The agent met three errors in a row. {error_line(record.errors[-1])}"
    )
