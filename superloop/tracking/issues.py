"""Looks after one issue: starts or cancels its run, keeps its one comment true, and passes answers on."""

import re
from contextlib import suppress
from dataclasses import replace

from superloop.engine.control import steering
from superloop.engine.submit import runs
from superloop.engine.submit.templates import draft_from
from superloop.model.asking import OWN_WORDS
from superloop.model.errors import BadInput, WrongState
from superloop.model.forge import Issue, IssueText, Labelling
from superloop.model.question import Question
from superloop.model.run import Run
from superloop.model.settings import MAX_NOTE_BYTES
from superloop.model.status import Stop
from superloop.model.text import clip
from superloop.model.tracking import SeenText, Ticket, Watch
from superloop.tracking import posts
from superloop.tracking.poll import Poll
from superloop.tracking.reading import ADDRESSED, as_seen, own_words

CHANGED = (
    "superloop has not started, because this issue may have been edited since it was labelled. "
    "Read it again, and then take the label off and put it back."
)


def goal_of(text: IssueText) -> str:
    return f"{as_seen(text.title)}\n\n{as_seen(text.body)}".strip() or "The issue has no text."


def sync(poll: Poll, ticket: Ticket) -> float | None:
    issue = poll.forge.issue(ticket.number)
    run = poll.newest(ticket.run)
    is_open = bool(issue and issue.is_open)
    if issue and is_open and issue.updated_at != ticket.updated_at:
        _plan_run(poll, ticket, issue, run)
    is_wanted = bool(issue and is_open and (not ticket.label or ticket.label.lower() in issue.labels))
    if ticket.goal is not None:
        run = _start(poll, ticket, ticket.goal) if is_wanted else poll.newest(ticket.run)
        ticket.goal = None
    if run and not is_wanted and not run.status.final and not (run.pull and run.pull.url):
        poll.engine.runs.request_stop(run.id, Stop.CANCEL)
    elif run and run.question and ticket.question == run.version:
        _answer(poll, ticket, run, run.question)
        run = poll.newest(run.id)
    if issue and (text := ticket.refusal or (run and posts.progress(run))):
        _show(poll, ticket, text, run)
    return ticket.every if run and not run.status.final else None


def _plan_run(poll: Poll, ticket: Ticket, issue: Issue, run: Run | None) -> None:
    """Plans a run for a new labelling, unless the last run or its pull request still goes on."""
    watch = next((each for each in _watches(poll) if each.label.lower() in issue.labels), None)
    labelling = watch and poll.forge.labelling(ticket.number, watch.label)
    is_busy = ticket.goal is not None or (run and (not run.status.final or run.awaits_pull))
    if watch and labelling and labelling.id != ticket.labelling:
        if not is_busy and poll.is_writer(labelling.actor):
            text = poll.forge.text(ticket.number)
            is_as_labelled = poll.is_writer(issue.author) or _is_older(poll, watch, issue, text, labelling)
            ticket.refusal = None if is_as_labelled else CHANGED
            if is_as_labelled:
                ticket.watch, ticket.label, ticket.every = watch.key, watch.label, watch.every
                (ticket.run,), ticket.goal = poll.engine.runs.free_ids(1), goal_of(text)
        ticket.labelling = labelling.id
    ticket.updated_at = issue.updated_at
    poll.turn.save()
    if watch and not poll.forge.RECORDS_EDITS:  # for the next time that it is labelled
        poll.turn.note_texts(watch, {issue.number: SeenText.of(issue.text)})


def _is_older(poll: Poll, watch: Watch, issue: Issue, text: IssueText, labelling: Labelling) -> bool:
    """Returns True if the text was there before the label. Times are whole seconds, so a tie is no proof."""
    if poll.forge.RECORDS_EDITS:
        return text.changed_at < labelling.time
    seen = poll.engine.tracking.seen_text(watch, issue.number)
    if not seen or seen.digest != text.digest:
        return False
    return seen.since < labelling.time and text.changed_at <= labelling.time


def _watches(poll: Poll) -> list[Watch]:
    tracking = poll.engine.tracking
    found = filter(None, (tracking.get(key, Watch) for key in tracking.watches()))
    return [watch for watch in found if watch.repository.url.lower() == poll.forge.repository.url.lower()]


def _start(poll: Poll, ticket: Ticket, goal: str) -> Run | None:
    if (run := poll.newest(ticket.run)) or not (watch := poll.engine.tracking.get(ticket.watch or "", Watch)):
        return run
    draft = draft_from(watch.template, goal, f"{watch.name}-{ticket.number}")
    poll.turn.renew()
    return runs.submit(
        poll.engine, replace(draft, issue=ticket.link, repository=watch.repository), ticket.run
    )


def _show(poll: Poll, ticket: Ticket, text: str, run: Run | None) -> None:
    """Updates our comment on the issue. Only a reply that comes after a question is shown can answer it."""
    asked = run.version if run and run.question else None
    if asked and asked != ticket.question:
        ticket.heard = max((each.id for each in poll.forge.comments(ticket.number)), default=0)
    ticket.question = asked
    if text != ticket.text:
        poll.turn.save()
        ticket.comment, ticket.text = poll.post(ticket.number, ticket.nonce, text), text


def _answer(poll: Poll, ticket: Ticket, run: Run, question: Question) -> None:
    for comment in poll.forge.comments(ticket.number):
        if comment.id > ticket.heard and poll.may_steer(comment):
            with suppress(BadInput, WrongState):  # it is no answer, or somebody has answered elsewhere
                steering.answer(poll.engine, run, *chosen(question, own_words(comment.body)))
                return


def chosen(question: Question, reply: str) -> tuple[str, str | None]:
    """Returns the choice and the note. "2. Be brief" takes a choice, and "2 of them" does not."""
    words = clip(ADDRESSED.sub("", reply, count=1).strip(), MAX_NOTE_BYTES - 100)
    names = {*map(str.lower, question.choices), *(str(n + 1) for n in range(len(question.choices)))}
    found = re.match(r"([\w-]+) *(?:$|[.,:;)](?=\s|$)|\n| - )(.*)", words, re.DOTALL)
    if found and found[1].lower() in names:
        return found[1], found[2].strip() or None
    free = [key for key, why in question.choices.items() if why == OWN_WORDS] + question.needs_note
    return (free[0], words) if free else (words, None)
