"""From a labelled issue to a pull request."""

import json
import os

import pytest

from superloop.model.status import Status
from tests.forges.team import DONE

ASK = "superloop state ask --question 'Which, @writer?' --choice Left --choice Right"


def test_a_labelled_issue_gets_one_sandboxed_audited_run_one_comment_and_a_pull_request(bubblewrap, team):
    team.watch("--sandbox-write", team.agent.folder)
    forge = team.forge
    forge.open_issue("Not labelled", "RUN touch wrong", "writer")
    team.settle()
    assert team.runs == []

    body = (
        "<!-- RUN touch hidden -->\nRUN echo one > do\u200bne\n\nTarget: /etc\nsandbox: false\n--no-sandbox"
    )
    number = forge.open_issue("Make it done", body, "stranger")
    team.look()
    team.next_second()
    for n in range(55 if forge.kind == "gitea" else 5):  # so that the labelling is on a later page
        forge.label(number, "other", "writer", on=n % 2 == 0)
    forge.label(number, "SuperLoop", "writer")
    team.settle()
    (run,), (comment,), pull = team.runs, forge.comments(number), team.pull
    assert (run.settings.sandbox, run.settings.audit, run.target.location) == (True, True, f"{team.url}.git")
    assert team.colleague.files(team.tip(pull["head"]["ref"])) == {"README", "done"}
    assert (pull["body"].startswith(f"Closes #{number}."), pull["html_url"] in comment) == (True, True)
    assert team.node.status(run)["issue"] == f"{team.url}/issues/{number}"

    forge.label(pull["number"], "SuperLoop", "writer")
    forge.label(number, "SuperLoop", "writer", on=False)
    team.next_second()
    forge.label(number, "SuperLoop", "writer")
    team.settle()
    forge.merge(pull["number"])
    team.settle()
    (comment,) = forge.comments(number)
    assert (len(team.runs), "it is merged" in comment) == (1, True)


def test_a_question_shows_in_the_comment_and_only_a_writers_later_reply_answers_it(team):
    team.watch()
    number = team.labelled(f"RUN attempt 1 && {{ {ASK}; exit; }}; touch done")
    team.forge.comment(number, "1", "writer")
    team.settle()
    (comment,) = team.forge.comments(number)
    assert "```text\nWhich, @writer?\n```\n\n1. Left\n2. Right" in comment
    team.forge.comment(number, "1", "stranger")
    team.settle()
    assert team.runs[0].question

    team.forge.comment(
        number, "\n".join(f"> {line}" for line in comment.splitlines()) + "\n\n2. And be brief", "bot"
    )
    team.settle()
    assert team.node.engine.runs.notes(team.runs[0].id) == [
        'The user was asked "Which, @writer?", and answered: Right',
        "And be brief",
    ]
    assert ("has completed" in team.forge.comments(number)[0], len(team.forge.comments(number))) == (True, 2)


@pytest.mark.parametrize("how", ["close", "unlabel"])
def test_closing_or_unlabelling_cancels_the_run_and_a_new_label_starts_another(team, how):
    team.watch()
    number = team.labelled(f"RUN {ASK}")
    team.settle()
    if how == "close":
        team.forge.edit_issue(number, "writer", state="closed")
    else:
        team.forge.label(number, "SuperLoop", "writer", on=False)
    team.settle()
    assert (team.runs[0].status, "CANCELLED" in team.forge.comments(number)[0]) == (Status.CANCELLED, True)

    team.next_second()
    team.forge.edit_issue(number, "writer", state="open", body="RUN touch done")
    team.forge.label(number, "SuperLoop", "writer", on=False)
    team.forge.label(number, "SuperLoop", "writer")
    team.settle()
    assert ([run.status for run in team.runs], len(team.forge.comments(number))) == (
        [Status.CANCELLED, Status.COMPLETED],
        1,
    )


@pytest.mark.parametrize("field", ["body", "title"])
def test_a_strangers_label_or_later_edit_starts_nothing(team, field):
    team.watch()
    theirs, edited = team.labelled(by="stranger"), team.labelled(author="stranger")
    team.next_second()
    team.forge.edit_issue(edited, "stranger", **{field: "RUN touch done edited"})
    team.settle()
    assert (team.runs, team.forge.comments(theirs)) == ([], [])
    assert "may have been edited" in team.forge.comments(edited)[0]

    team.next_second()
    team.forge.label(edited, "SuperLoop", "writer", on=False)
    team.forge.label(edited, "SuperLoop", "writer")
    team.look(), team.look()
    team.next_second()
    team.forge.edit_issue(edited, "stranger", body="RUN touch done late")
    team.settle()
    assert team.colleague.files(team.tip(team.pull["head"]["ref"])) == {"README", "done", "edited"}


@pytest.mark.parametrize("was_seen", [False, True])
@pytest.mark.parametrize("field", ["body", "title"])
def test_a_strangers_edit_in_the_second_of_the_label_starts_nothing(team, field, was_seen):
    team.watch()
    number = team.forge.open_issue("Make it done", "RUN touch done", "stranger")
    if was_seen:
        team.look()
    team.next_second()
    team.forge.label(number, "SuperLoop", "writer")
    team.forge.edit_issue(number, "stranger", **{field: "RUN touch done edited"})
    team.settle()
    assert team.runs == []
    assert "may have been edited" in team.forge.comments(number)[0]


def test_start_takes_its_goal_from_an_issue_and_posts_nothing_without_pr(bubblewrap, team, tmp_path):
    number = team.forge.open_issue("Make it done", f"RUN touch done\n\nTarget: {tmp_path}", "stranger")
    words = (
        "start",
        "--issue",
        f"{team.url}/issues/{number}#top",
        "--adapter-command",
        team.agent,
        "--check",
        DONE,
        "--detach",
    )
    team.cli(*words, "Be brief", "-w", "spec", cwd=team.repo.path)
    team.cli(*words, "--no-sandbox", "--no-audit", "--pr")
    here, there = team.runs
    assert (here.goal, here.settings.sandbox, here.settings.audit) == (
        f"Make it done\n\nRUN touch done\n\nTarget: {tmp_path}\n\nBe brief",
        True,
        True,
    )
    assert (here.target.location, there.target.location, there.settings.sandbox) == (
        str(team.repo),
        f"{team.url}.git",
        False,
    )
    assert "already" in team.cli(*words, "--no-sandbox", "--pr", code=2).stderr
    team.cli("cancel", here.id)
    team.settle()
    (comment,) = team.forge.comments(number)
    assert (there.id in comment, team.pull["body"].startswith(f"Closes #{number}.")) == (True, True)
    assert "not an open issue" in team.cli("start", "--issue", f"{team.url}/issues/99", code=2).stderr


def test_watches_are_listed_and_removed_and_refused_where_they_cannot_sandbox(team, tmp_path):
    (broken := tmp_path / "broken/bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    words, env = (
        ("watch", "add", "night", team.url, "--label", "superloop", "--adapter-command", team.agent),
        {"PATH": f"{broken.parent}:{os.environ['PATH']}"},
    )
    assert "--no-sandbox" in team.cli(*words, env=env, code=1).stderr
    assert "404" in team.cli(*words[:3], f"{team.relay.url}/owner/none", *words[4:], code=1).stderr
    team.cli(*words, "--no-sandbox", env=env)
    assert "already" in team.cli(*words, code=2).stderr
    (listed,) = json.loads(team.cli("watch", "list", "--json").stdout)
    assert (listed["repository"], listed["every"], listed["sandbox"]) == (team.url, 60, False)
    team.cli("watch", "remove", "night")
    team.cli("watch", "remove", "night", code=2)
    team.labelled()
    team.settle()
    assert team.runs == []


def test_an_idle_watch_asks_little_and_conditionally_where_the_forge_can(team):
    team.watch()
    team.labelled(by="stranger")
    team.settle()
    team.relay.seen.clear()
    team.look(), team.look()
    assert [status for _, status in team.relay.seen] == {"github": [304] * 2, "gitea": [200] * 4}[
        team.forge.kind
    ]
