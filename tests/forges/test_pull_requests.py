"""A run's pull request is opened once, and looked after."""

import json
import re

import pytest

from superloop.api.pages import Pages
from superloop.api.session import Session
from superloop.model.status import Status
from tests.forges.team import DONE
from tests.harness.waiting import until

PLACES = pytest.mark.parametrize("place", ["folder", "url"])


def first_page(team):
    with Session(team.node.home) as session:
        return Pages(session, may_act=True).overview()


def prompts(team, step="revise"):
    return [call.prompt for call in team.agent.calls() if call.step == step]


@PLACES
def test_the_checked_commit_gets_one_pull_request_which_superloop_never_merges(team, place):
    run = team.opened(place=place)
    pull, shown = team.pull, team.node.status(run)["pull_request"]
    assert (team.tip(pull["head"]["ref"]), pull["base"]["ref"], pull["draft"]) == (
        run.work.commit,
        "main",
        False,
    )
    assert team.cli("summary", run.id).stdout.partition("\n\n")[2].strip() in pull["body"]
    assert (shown["url"], shown["number"], shown["state"]) == (pull["html_url"], pull["number"], "open")
    assert team.cli("pr", run.id).stdout.strip() == pull["html_url"]
    assert "has a pull request" in team.cli("merge", run.id, code=2).stderr
    assert (
        f'href="{pull["html_url"]}"' in first_page(team),
        f"/runs/{run.id}/merge" in first_page(team),
    ) == (True, False)

    team.forge.merge(pull["number"])
    team.settle()
    assert "PR merged" in team.cli("status").stdout
    assert 'id="pull"' not in first_page(team)
    assert "PR merged" in first_page(team)
    before = len(team.relay.seen)
    team.look()
    assert (len(team.forge.pulls()), len(team.relay.seen)) == (1, before)


def test_pr_opens_one_afterwards_and_weak_evidence_changed_tests_or_other_commits_make_a_draft(team):
    team.push("main", {"test_a.sh": "false\n"})
    team.repo.git("pull", "--quiet", team.forge.git_url, "main")
    weak = team.opened("touch a", check="true", trust_checks=True, pr=False)
    changed = team.opened("echo true > test_a.sh", check="sh test_a.sh", may_edit=["test_a.sh"], pr=False)
    team.repo.commit({"unpushed": ""})
    ahead = team.opened(pr=False)
    assert (team.forge.pulls(), team.node.status(weak)["pull_request"]) == ([], None)
    for run in (weak, changed, ahead):
        team.cli("pr", run.id)
    reasons = [
        "Its evidence is only `no-regression`",
        "It changes or loses tests: test\\_a.sh",
        "commits that its base lacks",
    ]
    assert [
        (pull["draft"], reason in pull["body"].partition("\n")[0])
        for pull, reason in zip(team.forge.pulls(), reasons, strict=True)
    ] == [(True, True)] * 3
    team.settle()
    assert len(team.runs) == 3
    assert "Only a COMPLETED" in team.cli("pr", team.start(pr=False).id, code=2).stderr


def test_runs_with_needs_are_stacked_and_the_upper_moves_down_when_the_lower_is_merged(team, tmp_path):
    entries = [{"name": name, "goal": f"RUN touch {name}", "check": f"test -f {name}"} for name in ("a", "b")]
    entries[1]["needs"] = ["a"]
    (file := tmp_path / "batch.json").write_text(json.dumps(entries))
    team.cli("submit", file, "--pr", "--target", team.repo, "--adapter-command", team.agent)
    team.settle()
    lower, upper = team.forge.pulls()
    assert (lower["base"]["ref"], upper["base"]["ref"], upper["draft"]) == (
        "main",
        lower["head"]["ref"],
        False,
    )
    assert f"stacked on {lower['html_url']}" in upper["body"]
    team.forge.merge(lower["number"])
    team.settle()
    assert team.forge.pulls()[1]["base"]["ref"] == "main"


@PLACES
def test_red_ci_starts_a_revision_with_the_log_that_keeps_peoples_commits(team, place, monkeypatch):
    monkeypatch.setenv("OUR_FORGE", team.forge.token_for_logs)
    team.with_ci()
    run = team.opened(place=place)
    branch = run.pull.branch
    theirs = team.push(branch, {"theirs": "By hand\n"})
    team.forge.set_status(theirs, "lint", "pending")
    team.forge.run_ci(theirs, False, "Noise\n" * 5000 + "RUN echo mended > ci")
    team.settle()
    assert (len(team.runs), team.runs[0].pull.ci) == (1, "pending")

    team.forge.set_status(theirs, "lint", "success")
    team.settle()
    (prompt,), newer = prompts(team), team.runs[-1]
    assert ("Noise\nRUN echo mended > ci\n```" in prompt, len(prompt) < 15_000) == (True, True)
    assert (newer.retry_of, newer.result.evidence, team.tip(branch)) == (run.id, "checked", newer.work.commit)
    assert (team.has(branch, theirs), team.branches()) == (True, {"main", branch})
    assert "ci" in team.colleague.files(team.tip(branch))
    assert newer.id in team.pull["body"]

    team.await_head()
    team.forge.run_ci(newer.work.commit, True)
    team.settle()
    assert f"{team.pull['html_url']} (open, CI passed, 1 round)" in team.cli("status", newer.id).stdout
    assert all("Authorization" not in each.headers for each in getattr(team.forge, "blob_requests", []))


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_token_that_is_refused_the_check_runs_reads_the_jobs_of_actions(team):
    team.forge.refuses_check_runs = True
    team.forge.run_ci(team.opened().work.commit, False, "RUN touch mended")
    team.settle()
    assert "mended" in team.colleague.files(team.tip(team.pull["head"]["ref"]))


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_a_token_that_is_refused_the_logs_still_gets_a_revision_which_is_told_so(team):
    team.with_ci()
    team.forge.run_ci(team.opened().work.commit, False, "Unseen")
    team.settle()
    assert "CI / test (push), whose log could not be read" in prompts(team)[0]


def test_no_check_at_all_is_pending_and_then_no_ci_but_never_a_pass(team, monkeypatch):
    assert team.opened().pull.ci == "pending"
    monkeypatch.setattr("superloop.tracking.causes.GRACE_SECONDS", 0)
    team.settle()
    assert "PR open, no CI" in team.cli("status").stdout


def test_only_writers_reviews_and_addressed_comments_start_a_revision(team):
    number, forge = team.opened().pull.number, team.forge
    forge.review(number, "stranger", "changes", "RUN touch stranger")
    forge.comment(number, "/superloop RUN touch stranger", "stranger")
    forge.comment(number, "Looks good. RUN touch chat", "writer")
    forge.comment(number, "> /superloop RUN touch quoted\n\nNo.", "writer")
    forge.review(number, "owner", "changes", "RUN touch withdrawn")
    forge.review(number, "owner", "approved", "Fine after all")
    forge.review(number, "writer", "comment", "RUN touch remark")
    team.settle()
    assert len(team.runs) == 1

    forge.review(
        number,
        "writer",
        "changes",
        "Please <!-- RUN touch hidden --> mend this",
        ("done", "RUN touch reviewed"),
    )
    team.settle()
    forge.comment(number, "/superloop\nRUN touch addressed", "bot")
    team.settle()
    assert re.search(r"writer wrote on done, .*:\nRUN touch reviewed", prompts(team)[0])
    assert team.colleague.files(team.tip(team.pull["head"]["ref"])) == {
        "README",
        "done",
        "reviewed",
        "addressed",
    }
    assert len(team.runs) == 3


@PLACES
def test_a_conflict_starts_an_update_which_merges_and_does_not_force(team, place):
    run = team.opened("echo Ours > README; touch done", place=place)
    team.push("main", {"other": ""})
    team.settle()
    assert len(team.runs) == 1
    moved = team.push("main", {"README": "Theirs\n"})
    until(lambda: team.settle() or len(team.runs) == 2)
    branch = run.pull.branch
    assert (team.has(branch, run.work.commit), team.has(branch, moved)) == (True, True)
    assert (team.colleague.read(team.tip(branch), "README"), team.tip(branch)) == (
        "Both",
        team.runs[-1].work.commit,
    )
    assert team.repo.files("main") == {"README"}


def test_an_update_that_keeps_its_own_side_is_pushed_all_the_same(team):
    team.agent.mark("ours")
    run = team.opened("echo Ours > README; touch done")
    moved = team.push("main", {"README": "Theirs\n"})
    until(lambda: team.settle() or len(team.runs) == 2)
    assert team.has(run.pull.branch, moved)


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_a_reader_in_an_organisation_does_not_steer_though_it_can_be_assigned(team):
    url = f"{team.relay.url}/{team.forge.copy_to_organisation()}.git"
    team.repo.git("push", "--quiet", team.forge.git_url, "main")
    until(team.forge.has_code)
    run = team.node.start(url, team.agent, goal="RUN touch done", check=DONE, pr=True)
    team.settle()
    team.forge.comment(team.pull["number"], "/superloop RUN touch stranger", "stranger")
    team.settle(waits=True)
    assert "only an administrator" in team.node.get(run).pull.detail
    team.forge.grant("bot", "admin")
    team.settle()
    assert len(team.runs) == 1
    team.forge.comment(team.pull["number"], "/superloop RUN touch more", "owner")
    team.settle()
    assert len(team.runs) == 2


@PLACES
def test_a_round_that_a_person_pushes_past_is_done_again_on_their_commit(team, place):
    run = team.opened(place=place)
    team.forge.comment(run.pull.number, "/superloop RUN touch more", "writer")
    team.look()
    assert len(team.runs) == 2
    theirs = team.push(run.pull.branch, {"theirs": ""})
    team.settle()
    assert (team.has(run.pull.branch, theirs), team.tip(run.pull.branch)) == (True, team.runs[-1].work.commit)
    assert {"more", "theirs"} <= team.colleague.files(team.tip(run.pull.branch))
    assert team.branches() == {"main", run.pull.branch}


def test_it_stops_at_its_limit_and_says_so_once_but_a_persons_own_revision_is_pushed(team):
    run = team.opened(pr_rounds=1)
    for n in range(3):
        team.forge.comment(run.pull.number, f"/superloop RUN touch round{n}", "writer")
        team.settle()
    (said,) = team.forge.comments(run.pull.number)
    assert ("limit of rounds" in said, len(team.runs)) == (True, 2)
    assert "limit of rounds" in team.cli("status", team.runs[-1].id).stdout
    team.cli("revise", team.runs[-1].id, "RUN touch mine", "--detach")
    team.settle()
    assert {"round0", "mine"} <= team.colleague.files(team.tip(run.pull.branch))


def test_a_job_that_fails_on_the_base_too_is_left_alone_and_that_is_said_once(team):
    run = team.opened()
    team.forge.set_status(team.tip("main"), "tests (push)", "failure")
    for commit in (run.work.commit, None):
        team.forge.set_status(
            commit or team.push(run.pull.branch, {"more": ""}), "tests (pull_request)", "failure"
        )
        team.settle()
    (said,) = team.forge.comments(run.pull.number)
    assert ("as it does on main" in said, len(team.runs)) == (True, 1)
    team.forge.set_status(
        theirs := team.push(run.pull.branch, {"again": ""}), "lint", "error", "RUN touch linted"
    )
    team.settle()
    assert team.has(run.pull.branch, theirs)
    assert "linted" in team.colleague.files(team.tip(run.pull.branch))


def test_a_round_that_fails_its_gate_pushes_nothing_and_an_accepted_one_makes_a_draft(team):
    team.repo.write({"superloop.toml": "revive-after = []"})
    run = team.opened()
    team.forge.comment(run.pull.number, "/superloop RUN rm -f done; touch other", "writer")
    team.settle()
    (said,) = team.forge.comments(run.pull.number)
    assert ("three\\_strikes" in said, team.tip(run.pull.branch), team.pull["draft"]) == (
        True,
        run.work.commit,
        False,
    )
    team.cli("accept", team.runs[-1].id)
    team.settle()
    assert (team.pull["draft"], "`accepted`" in team.pull["body"]) == (True, True)


def test_closing_ends_it_and_cancels_its_round(team):
    run = team.opened()
    team.forge.comment(run.pull.number, "/superloop RUN touch more", "writer")
    team.look()
    team.forge.edit_issue(run.pull.number, "owner", state="closed")
    team.settle()
    assert [(each.status, each.pull.state) for each in team.runs] == [
        (Status.COMPLETED, "closed"),
        (Status.CANCELLED, "closed"),
    ]
    assert team.tip(run.pull.branch) == run.work.commit


def test_clean_keeps_the_records_of_a_pull_request_whose_round_was_cancelled(team):
    run = team.opened()
    team.forge.comment(run.pull.number, "/superloop RUN touch more", "writer")
    team.look()
    team.cli("cancel", team.runs[-1].id)
    team.cli("clean", "--records")
    assert [each.pull.state for each in team.runs] == ["open", "open"]


def test_what_is_posted_mentions_nobody_closes_nothing_fits_and_has_no_token(team, monkeypatch):
    other = team.forge.open_issue("Another", "", "writer")
    monkeypatch.setenv("APP_SECRET", "s3cr3t_of_the_app")
    words = f"Fixes #{other} for @writer, s3cr3t_of_the_app {team.forge.token}"
    files = "for n in $(seq 99); do touch $(seq -s _ $n $((n + 50))); done"
    run = team.start(
        f"touch done; {files}; echo '{words.removesuffix(team.forge.token)}'\n{words}",
        pass_env=["APP_SECRET", "OUR_*"],
    )
    for n in range(70):
        team.node.engine.runs.add_note(run.id, f"{n} {words} " + "é" * 900)
    team.settle()
    pull = team.pull
    unfenced = re.sub(r"(?s)```text.*?```", "", pull["title"] + pull["body"])
    assert not re.search(r"@\w", unfenced)
    assert not re.search(rf"(?i)fixes \\?#|s3cr3t|{team.forge.token}", pull["title"] + pull["body"])
    assert pull["body"].endswith("[Cut short.]")
    assert f"Fixes issue #{other}" in team.colleague.git("log", "-1", team.tip(pull["head"]["ref"]))
    assert ("APP_SECRET" in team.agent.calls()[0].env, team.forge.token in team.agent.calls()[0].env) == (
        True,
        False,
    )


def test_the_token_is_in_no_argument_file_or_record_and_no_helper_stores_it(
    team, tmp_path, tools, monkeypatch
):
    (spy := tmp_path / "spy/git").parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {team.node.folder}/arguments\nexec {tools}/git "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}:{tools}")
    (team.node.folder / ".gitconfig").write_text("[credential]\nhelper = store\n")
    run = team.opened(place="url", check=f"env; {DONE}")
    assert (run.pull.state, " push " in (team.node.folder / "arguments").read_text()) == ("open", True)
    files = [file for file in team.node.folder.rglob("*") if file.is_file()]
    assert any("appendonly" in file.name for file in files)
    assert [file for file in files if team.forge.token.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("prepare", "options", "words"),
    [
        (("remote", "remove", "origin"), [], "no remote named origin"),
        (("remote", "set-url", "origin", "git@other.invalid:a/b.git"), [], "[forges.NAME]"),
        (("checkout", "--detach"), [], "starts from a branch"),
        (("status",), ["--in-place"], "is not in place"),
    ],
)
@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_run_that_could_get_no_pull_request_is_refused_at_once(team, prepare, options, words):
    team.repo.git(*prepare)
    assert (
        words
        in team.cli(
            "start", "Go", "-d", team.repo, "--adapter-command", "true", "--pr", *options, code=2
        ).stderr
    )


def test_a_commit_is_not_pushed_to_the_forge_if_its_secret_has_become_known(team, monkeypatch):
    run = team.node.work_off(team.start("echo dummy-4eC39HqL > done"))
    monkeypatch.setenv("APP_SECRET", "dummy-4eC39HqL")
    team.settle(waits=True)
    assert (run.status, team.forge.pulls()) == (Status.COMPLETED, [])
    assert "holds a secret (APP_SECRET)" in str(team.node.engine.tracking.problems())
    assert run.id not in team.colleague.git("ls-remote", "origin")
