"""Looks after one pull request: pushes each completed run to it, and starts the round that it needs next."""

from pathlib import Path

from superloop.config.caller import Caller
from superloop.engine.control.change import change_ended
from superloop.engine.submit import runs, successors
from superloop.model.branches import default_branch
from superloop.model.errors import Problem
from superloop.model.forge import RemotePull
from superloop.model.run import Run
from superloop.model.status import Stop
from superloop.model.text import one_line
from superloop.model.tracking import NextRound, Pull
from superloop.store.lease import Lease
from superloop.store.runs import only_readable
from superloop.tracking import causes, posts
from superloop.tracking.causes import Cause
from superloop.tracking.poll import Poll
from superloop.workspace import remote
from superloop.workspace.candidate import commits_of
from superloop.workspace.remote import Remote
from superloop.workspace.repository import is_ancestor

FIRST_POLL_SECONDS = 10


def sync(poll: Poll, pull: Pull) -> float | None:
    """Takes the next step. Returns the seconds until the next poll, or None to wait for the run to change."""
    if pull.shown.is_over or not (run := poll.newest(pull.run)):
        return None
    theirs = poll.forge.pull(pull.shown.number) if pull.shown.number else None
    if theirs and theirs.state != "open":
        _end(poll, pull, run, theirs)
        return None
    interval = poll.engine.config.forge_poll
    if run.is_done and run.id not in (pull.shown.run, pull.passed_over):
        _deliver(poll, pull, run)
        return None if pull.shown.state == "none" else min(interval, FIRST_POLL_SECONDS)
    if pull.next_round:
        _start_round(poll, pull, pull.next_round)
    elif theirs:
        _sync_open(poll, pull, run, theirs)
    return interval if theirs else None


def _update_shown(pull: Pull, **changes: object) -> None:
    pull.shown = pull.shown.model_copy(update=changes)


def _end(poll: Poll, pull: Pull, run: Run, theirs: RemotePull) -> None:
    _update_shown(pull, state=theirs.state, detail=None)
    if not run.status.final:
        poll.engine.runs.request_stop(run.id, Stop.CANCEL)
    for each in poll.engine.runs.with_forerunners(run):
        poll.engine.worklist.remove(each.id)


def _deliver(poll: Poll, pull: Pull, run: Run) -> None:
    if not (run.has_branch_with_work or pull.shown.number):
        _update_shown(pull, state="none", run=run.id, detail="The run changed nothing.")
        return
    below = _stacked_on(poll, run)
    if waiting := [each.title for each in below if each.pull and each.pull.state == "pending"]:
        _update_shown(pull, state="pending", detail=f"It waits for the pull request of {', '.join(waiting)}.")
        return
    if not poll.forge.may_push():
        raise Problem(f"The token may not push to {pull.repository.url}.")
    with remote.opened(run, pull.repository.clone_url) as forge_repo:
        _choose_branch(poll, pull, run, forge_repo)
        if not _push(poll, pull, run, forge_repo):
            return
        base = _base_for(run, below)
        tips = [forge_repo.require(base), *(each.work.commit for each in below)]
        _open_or_edit(poll, pull, run, base, commits_of(forge_repo.git, run.work.base, *tips), below)
        _take_its_branch(poll, pull, run, forge_repo)
    _update_shown(pull, run=run.id, detail=pull.shown.detail if "rounds" in pull.said else None)
    pull.run = run.id


def _stacked_on(poll: Poll, run: Run) -> list[Run]:
    """Lists the needed runs whose pull requests this one is stacked on, or is to be."""
    needed = filter(None, map(poll.newest, run.needs))
    same = (each for each in needed if each.target.location == run.target.location and each.work.changed)
    return [each for each in same if each.pull and each.pull.state in ("pending", "open")]


def _base_for(run: Run, below: list[Run]) -> str:
    stacked = [each.pull.branch for each in below if each.pull and each.pull.branch]
    return stacked[-1] if stacked else run.target.branch or ""


def _choose_branch(poll: Poll, pull: Pull, run: Run, forge_repo: Remote) -> None:
    """Names the pull request's branch. A local run's own name may be taken on the forge."""
    if not pull.shown.branch:
        own = run.work.branch or default_branch(run)
        is_taken = not run.target.is_url and forge_repo.tips.get(own, run.work.commit) != run.work.commit
        _update_shown(pull, state="pending", branch=f"{own}-{run.id}" if is_taken else own)
        poll.turn.save()


def _push(poll: Poll, pull: Pull, run: Run, forge_repo: Remote) -> bool:
    """Pushes the very commit that was checked. Returns False if that would drop commits that are there."""
    git, commit, branch = forge_repo.git, run.work.commit, pull.shown.branch or ""
    head = forge_repo.fetch(branch)
    has_its_files = head and git("rev-parse", f"{head}^{{tree}}") == git("rev-parse", f"{commit}^{{tree}}")
    if head and (is_ancestor(git, commit, head) or (has_its_files and not run.update)):
        return True
    if not head or is_ancestor(git, head, commit):
        poll.turn.renew()
        forge_repo.push(commit, branch)
        _update_shown(pull, ci=None)
        return True
    if run.update and head == pull.round_head:
        _stop_rounds(
            poll,
            pull,
            f"rewritten:{run.id}",
            "superloop cannot update this without a force-push, because its base was rewritten.",
        )
    else:  # somebody has pushed meanwhile, so the round is done again on top of that
        feedback = run.round.feedback if run.round else "Finish the work on the goal."
        _plan_round(poll, pull, Cause([], None if run.update else feedback), passing_over=run)
    pull.passed_over = run.id
    return False


def _open_or_edit(poll: Poll, pull: Pull, run: Run, base: str, foreign: list[str], below: list[Run]) -> None:
    forge, branch = poll.forge, pull.shown.branch or ""
    reasons = posts.doubts(run, foreign)
    stacked_on = [each.pull.url for each in below if each.pull and each.pull.url]
    title, body = posts.title_and_body(poll.engine, run, reasons, stacked_on, pull.repository.url)
    theirs = forge.pull(pull.shown.number) if pull.shown.number else forge.pull_of(branch)
    if theirs and not pull.shown.number and theirs.state != "open" and theirs.head != run.work.commit:
        theirs = None  # an earlier branch had that name
    if theirs is None:
        theirs = forge.open_pull(branch, base, title, body, draft=bool(reasons))
    elif pull.shown.number:
        forge.edit_pull(theirs.number, body=body)
        if reasons and not theirs.is_draft:
            forge.make_draft(theirs.number)
    pull.base = pull.base or base
    _update_shown(
        pull, state="open", url=theirs.url, number=theirs.number, draft=theirs.is_draft or bool(reasons)
    )
    poll.turn.save()


def _take_its_branch(poll: Poll, pull: Pull, run: Run, forge_repo: Remote) -> None:
    """Deletes the branches that rounds on a URL have published, and gives the run the pull request's."""

    def rename(lease: Lease) -> None:
        lease.run.work.branch = pull.shown.branch
        lease.log(f"Its work has been pushed to {pull.shown.branch}, for {pull.shown.url}.")

    if run.target.is_url and run.work.branch and run.work.branch != pull.shown.branch:
        for each in poll.engine.runs.many(poll.engine.runs.with_successors(pull.run)):
            if isinstance(each, Run) and each.is_done and each.work.branch not in (None, pull.shown.branch):
                forge_repo.delete(each.work.branch or "", each.work.commit)
        change_ended(poll.engine, run.id, rename)


def _sync_open(poll: Poll, pull: Pull, run: Run, theirs: RemotePull) -> None:
    if theirs.head != pull.head:
        pull.head, pull.head_since = theirs.head, poll.now()
    checks = poll.forge.checks(theirs.head)
    _update_shown(pull, draft=theirs.is_draft, ci=causes.ci_of(checks, poll.now() - pull.head_since))
    if run.at_rest and not run.is_done:
        _comment_once(poll, pull, f"{run.id}:{run.status}", posts.stopped(run))
    if not run.status.final:
        return
    if theirs.base == pull.base and (base := _base_for(run, _stacked_on(poll, run))) != pull.base:
        poll.forge.edit_pull(theirs.number, base=base)  # the one below has been merged or closed
        pull.base = base
        return
    if "rounds" in pull.said:
        return
    cause = causes.of_people(poll, pull, theirs) or causes.of_conflict(pull, run, theirs)
    if not cause and pull.shown.ci == "failed":
        cause = causes.of_ci(poll, pull, theirs, checks)
    if cause and cause.stop:
        _stop_rounds(poll, pull, cause.keys[0], cause.stop)
        pull.handled += cause.keys
    elif cause:
        _plan_round(poll, pull, cause)
    elif pull.shown.ci == "passed":
        _update_shown(pull, detail=None)


def _plan_round(poll: Poll, pull: Pull, cause: Cause, passing_over: Run | None = None) -> None:
    """Starts a round, within the limit. One write stores its run's id and marks its cause as handled."""
    most = _last_done(poll, pull).settings.pr_rounds
    if pull.shown.rounds >= most:
        _stop_rounds(
            poll,
            pull,
            "rounds",
            f"superloop has stopped here, at its limit of rounds (`pr-rounds` is {most}).",
        )
        return
    pull.next_round = NextRound(run=poll.engine.runs.free_ids(1)[0], feedback=cause.feedback)
    pull.handled += cause.keys
    if passing_over:
        pull.passed_over = passing_over.id
    _update_shown(pull, rounds=pull.shown.rounds + 1, detail=None)
    poll.turn.save()
    _start_round(poll, pull, pull.next_round)


def _start_round(poll: Poll, pull: Pull, wanted: NextRound) -> None:
    """Starts the round from the pull request as it is now, after any run that a person has begun."""
    engine = poll.engine
    if not engine.runs.many([wanted.run]):
        if (newest := poll.newest(pull.run)) and not newest.status.final:
            return
        old = _last_done(poll, pull)
        caller, name = Caller(Path("/"), {"PATH": old.placement.path}), pull.key.partition(":")[2]
        with remote.opened(old, pull.repository.clone_url) as forge_repo:
            head = forge_repo.require(pull.shown.branch or "")
            base = forge_repo.require(old.target.branch or "")
            if wanted.feedback is not None:  # what people have merged of the base is not the work's
                merged = forge_repo.git.maybe("merge-base", head, base)
                base = (
                    merged if merged and is_ancestor(forge_repo.git, old.work.base, merged) else old.work.base
                )
            for part, commit in {"head": head, "base": base}.items():
                forge_repo.hand_over(commit, f"{name}/{part}")
        pull.round_head = head
        poll.turn.save()
        runs.submit(
            engine, successors.draft_round(engine, old, caller, wanted.feedback, head, base), wanted.run
        )
    pull.next_round = None


def _last_done(poll: Poll, pull: Pull) -> Run:
    runs = poll.engine.runs
    return [run for run in only_readable(runs.many(runs.with_successors(pull.run))) if run.is_done][-1]


def _stop_rounds(poll: Poll, pull: Pull, topic: str, text: str) -> None:
    _update_shown(pull, detail=one_line(text.replace("`", ""), 400))
    _comment_once(poll, pull, topic, text)


def _comment_once(poll: Poll, pull: Pull, topic: str, text: str) -> None:
    if pull.shown.number and topic not in pull.said:
        poll.post(pull.shown.number, f"{pull.nonce}-{len(pull.said)}", text)
        pull.said.append(topic)
        poll.turn.save()
