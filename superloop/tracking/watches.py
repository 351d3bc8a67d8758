"""Looks for a watch's labelled issues, and has each one that is new, or has changed, looked at."""

from superloop.engine.submit.pull_rules import new_ticket
from superloop.model.tracking import IssueLink, SeenText, Ticket, Watch
from superloop.tracking.poll import Poll


def sync(poll: Poll, watch: Watch) -> float:
    tracking = poll.engine.tracking
    if not poll.forge.RECORDS_EDITS:
        _note_unlabelled_texts(poll, watch)
    for issue in poll.forge.labelled(watch.label):
        link = IssueLink(repository=watch.repository, number=issue.number)
        known = tracking.get(link.key, Ticket)
        if not known or (known.updated_at != issue.updated_at and not known.problem):
            tracking.create(new_ticket(link, watch.every, watch.node))
    return watch.every


def _note_unlabelled_texts(poll: Poll, watch: Watch) -> None:
    """Notes what issues say before they are labelled, so that an edit is not hidden by the label's time."""
    changed = poll.forge.changed_since(watch.texts_until)
    unlabelled = [issue for issue in changed if watch.label.lower() not in issue.labels]
    poll.turn.note_texts(watch, {issue.number: SeenText.of(issue.text) for issue in unlabelled})
    if changed:
        watch.texts_until = max(changed, key=lambda issue: issue.text.changed_at).updated_at
