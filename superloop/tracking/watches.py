"""Looks for a watch's labelled issues, and has each one that is new, or has changed, looked at."""

from superloop.engine.submit.pull_rules import new_ticket
from superloop.model.tracking import IssueLink, Ticket, Watch
from superloop.tracking.poll import Poll


def sync(poll: Poll, watch: Watch) -> float:
    tracking = poll.engine.tracking
    for issue in poll.forge.labelled(watch.label):
        link = IssueLink(repository=watch.repository, number=issue.number)
        known = tracking.get(link.key, Ticket)
        if not known or (known.updated_at != issue.updated_at and not known.problem):
            tracking.create(new_ticket(link, watch.every, watch.node))
    return watch.every
