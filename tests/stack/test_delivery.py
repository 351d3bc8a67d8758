"""A branch holds what the agent meant to deliver, and whatever is left out is named."""

from dataclasses import replace

import pytest

from superloop.engine.job.runner import run_job
from superloop.engine.submit.runs import submit
from tests.harness.repo import Repo
from tests.harness.script import say
from tests.harness.shapes import build, crypt

DONE = "test -f done"


def delivered(repo, run):
    assert run.status == "COMPLETED", run.detail
    return repo.changed(run.work.base, run.work.branch)


def test_a_partial_clone_that_cannot_download_stops_before_any_call(idle, tmp_path, script):
    shaped, agent = build(tmp_path, ("blobless", "sparse")), script("touch done")
    away = (tmp_path / "upstream").rename(tmp_path / "away")
    run = idle.complete(shaped.target, agent, check=DONE)
    assert (run.reason, agent.calls(), "upstream" in run.detail) == ("workspace_failed", [], True)
    away.rename(tmp_path / "upstream")
    assert delivered(shaped.repo, idle.resume(run)) == {"done"}


def test_any_filter_of_the_repository_applies_and_one_that_fails_stores_nothing(idle, repo, script):
    for side in ("clean", "smudge"):
        repo.git("config", f"filter.hide.{side}", "tr a-z n-za-m")
    repo.commit({".gitattributes": "*.key filter=hide\n", "old.key": "old"})
    run = idle.complete(repo, script("cp old.key new.key"), check="grep old new.key")
    assert (delivered(repo, run), repo.read(run.work.branch, "new.key")) == ({"new.key"}, "byq")

    repo.git("config", "filter.hide.clean", "case %f in new*) echo No key >&2; exit 1;; esac; tr a-z n-za-m")
    run = idle.complete(repo, script("cp old.key new.key"), check="grep old new.key")
    assert (run.reason, run.work.changed) == ("three_strikes", False)
    assert ("new.key" in run.detail, "No key" in run.detail) == (True, True)


@pytest.mark.parametrize(
    ("is_locked", "work"),
    [
        (True, "echo Plain > app/new.secret"),
        (False, "echo > .gitattributes; echo Plain >> app/keep.secret"),
    ],
    ids=["locked", "attribute removed"],
)
def test_a_secret_is_never_stored_in_plaintext(idle, tmp_path, script, is_locked, work):
    repo = build(tmp_path, ("crypt",)).repo
    if is_locked:
        crypt(repo, "lock")
    run = idle.complete(repo, script(f"touch done; {work}; git add -A; git commit -qm Mine"), check=DONE)
    assert (run.reason, "without their git filter" in run.detail) == ("three_strikes", True)
    assert ("git-crypt is not set up" in idle.log(run)) == is_locked
    assert "Plain" not in repo.git("log", "-p", "--no-textconv", idle.cancel(run).work.branch)


def test_dependencies_and_secrets_are_left_out_and_named_even_if_the_agent_commits_them(idle, repo, script):
    repo.commit({".gitignore": "*.log\n", "fixtures/node_modules/old.js": ""})
    (repo.path / ".git/info/exclude").write_text("notes.txt")
    agent = script("""
        mkdir -p node_modules/a tool/bin __pycache__
        touch done node_modules/a/x tool/pyvenv.cfg tool/bin/x .env .env.example run.log
        touch notes.txt __pycache__/x fixtures/node_modules/new.js
        git add -A; git commit -qm Everything
    """)
    run = idle.complete(repo, agent, check=DONE)
    assert delivered(repo, run) == {"done", ".env.example", "fixtures/node_modules/new.js"}
    assert repo.git("log", "--all", "--format=%H", "--", ".env", "node_modules") == ""
    assert idle.status(run)["left_out"] == [".env", "node_modules/", "notes.txt", "run.log", "tool/"]
    for command in ["status", run.id], ["report", "-o", "-"]:
        assert ".env, node_modules/, notes.txt" in idle.cli(*command).stdout
    assert delivered(repo, idle.complete(repo, script("touch done .env"), check=DONE, may_edit=".env")) == {
        "done",
        ".env",
    }


def test_what_the_agent_tells_git_to_track_or_to_forget_is_followed(idle, repo, script):
    repo.commit({"junk.log": "Junk"})
    repo.commit({".gitignore": "*.log\n"})
    agent = script("touch done wanted.log; git add -f wanted.log; git rm -q --cached junk.log")
    assert delivered(repo, idle.complete(repo, agent, check=DONE)) == {"done", "wanted.log", "junk.log"}


def test_an_agents_git_settings_hide_no_change(idle, repo, script):
    hiding = "git update-index --assume-unchanged README; echo new >> $(git rev-parse --git-dir)/info/exclude"
    agent = script(f"{hiding}; touch done new; echo More >> README")
    assert delivered(repo, idle.complete(repo, agent, check=DONE)) == {"done", "new", "README"}


def test_files_and_folders_may_change_places(idle, repo, script):
    repo.commit({"one/file": "1", "two": "2", "three/file": "3", "run.sh": "echo"})
    agent = script(
        "rm -r one two three; touch one done; mkdir two; touch two/file; ln -s two three; chmod +x run.sh"
    )
    run = idle.complete(repo, agent, check=DONE)
    assert repo.files(run.work.branch) == {"README", "done", "one", "two/file", "three", "run.sh"}
    assert "run.sh" in delivered(repo, run)


def test_an_agents_own_commits_are_kept_unless_they_hold_what_it_took_out_again(idle, repo, script):
    kept = idle.complete(repo, script("touch done; git add done; git commit -qm 'In my words'"), check=DONE)
    assert repo.git("log", "-1", "--format=%s", kept.work.branch) == "In my words"
    slip = "touch done token; git add .; git commit -qm Oops; git rm -q token; git commit -qm Undo"
    assert (
        repo.git("log", "--format=%s", f"main..{idle.complete(repo, script(slip), check=DONE).work.branch}")
        == "Do the work"
    )


@pytest.mark.parametrize(("work", "changed"), [("", set()), ("echo mine >> lock", {"lock"})])
def test_what_setup_changes_is_delivered_only_if_the_agent_changes_it_too(idle, repo, script, work, changed):
    repo.commit({"lock": "old\n", "gone": ""})
    agent = script(
        planner=say({"stages": [], "checks": [DONE], "why_none_can_fail": ""}),
        worker=f"grep -q rewritten lock && touch done made/mine; {work}\ngit commit -qam All",
        reviewer=say({"accept": True, "issues": []}),
    )
    run = idle.complete(repo, agent, setup="echo rewritten >> lock; rm -f gone; mkdir made; touch made/x")
    assert (delivered(repo, run), run.work.left_out) == ({"done", "made/mine", *changed}, [])
    assert "--setup changed gone, lock" in idle.log(run)


def test_a_crlf_file_that_is_older_than_its_attribute_is_untouched(idle, repo, script):
    (repo.path / "old.txt").write_bytes(b"One\r\nTwo\r\n")
    repo.commit({})
    repo.write({".gitattributes": "*.txt text\n"})
    repo.git("add", ".gitattributes")
    repo.git("commit", "-m", "Attributes")
    repo.git("config", "core.safecrlf", "true")
    agent = script("touch old.txt done; printf 'a\\r\\nb\\n' > mixed.txt; git commit -qam All; true")
    assert delivered(repo, idle.complete(repo, agent, check=DONE)) == {"done", "mixed.txt"}


def test_commits_carry_the_identity_that_git_gives_in_the_users_folder(idle, repo, script, tmp_path):
    (work := tmp_path / "work.config").write_text("[user]\nemail = me@work")
    config = f'[user]\nname = Me\nemail = me@home\n[includeIf "gitdir:{repo}/"]\npath = {work}'
    (idle.folder / ".gitconfig").write_text(config)
    agent = script("touch own; git add own; git commit -qm Own; touch done")
    for email in ("me@work", "me@project"):
        run = idle.complete(repo, agent, check=DONE)
        assert (
            repo.git("log", "--format=%an %ae %ce", f"main..{run.work.branch}").split("\n")
            == [f"Me {email} {email}"] * 2
        )
        repo.git("config", "user.email", "me@project")


def test_an_agent_gets_the_projects_local_rules_which_are_never_delivered(idle, repo, script):
    repo.commit({".gitignore": "*.local.*\n.mcp.json\n", ".claude/settings.json": "{}"})
    repo.write({"CLAUDE.local.md": "Tabs", ".claude/settings.local.json": "deny", ".mcp.json": "{}"})
    agent = script(
        "cat CLAUDE.local.md .claude/settings.local.json .mcp.json > done; git add -f .; echo >> .mcp.json"
    )
    run = idle.complete(repo, agent, check=f"{DONE} -a ! -f .mcp.json")
    assert (delivered(repo, run), repo.read(run.work.branch, "done")) == ({"done"}, "Tabsdeny{}")
    assert run.work.left_out == [".mcp.json"]


def test_a_submodule_that_the_user_does_without_is_not_needed(idle, repo, script, tmp_path):
    repo.git("submodule", "add", lib := Repo(tmp_path / "private"), "private")
    repo.commit({})
    users = repo.clone(tmp_path / "users")
    lib.path.rename(tmp_path / "out-of-reach")
    assert delivered(users, idle.complete(users, script("touch done"), check=DONE)) == {"done"}


def test_a_target_that_drops_the_branch_is_found_out(idle, repo, script):
    (hook := repo.path / ".git/hooks/post-receive").write_text(
        "#!/bin/sh\nread _ _ ref; git update-ref -d $ref"
    )
    hook.chmod(0o755)
    run = idle.complete(repo, script("touch done"), check=DONE)
    assert (run.reason, "does not have it" in run.detail) == ("publish_failed", True)


@pytest.mark.parametrize(
    "work", ["mkdir new; git mv app/keep.secret new/keep.secret.bak", "cp app/keep.secret plain"]
)
def test_a_secret_that_is_moved_or_copied_out_of_its_filter_is_not_stored(idle, tmp_path, script, work):
    repo = build(tmp_path, ("crypt",)).repo
    repo.commit({"app/keep.secret": "hunter2"})
    run = idle.complete(repo, script(f"touch done; {work}; true"), check=DONE, max_calls=1)
    assert "without their git filter" in idle.log(run)
    assert "hunter2" not in repo.git("log", "-p", "--no-textconv", idle.cancel(run).work.branch)


def test_what_the_agent_changes_only_in_its_index_is_delivered(idle, repo, script):
    for side in ("clean", "smudge"):
        repo.git("config", f"filter.hide.{side}", "tr a-z n-za-m")
    repo.commit({"old.key": "old", "run.sh": ""})
    hide = "echo '*.key filter=hide' > .gitattributes; git add .gitattributes; git add --renormalize ."
    run = idle.complete(repo, script(f"touch done; {hide}; git update-index --chmod=+x run.sh"), check=DONE)
    assert delivered(repo, run) == {"done", ".gitattributes", "old.key", "run.sh"}


def test_a_relative_excludes_file_holds(idle, repo, script):
    repo.write({".mine": "private.key"})
    repo.git("config", "core.excludesFile", ".mine")
    assert delivered(repo, idle.complete(repo, script("touch done private.key"), check=DONE)) == {"done"}


def test_what_setup_made_stays_out_when_the_agent_rewrites_the_ignore_rules(idle, repo, script):
    repo.commit({".gitignore": "local.yml\nout/\n"})
    run = idle.complete(
        repo, script("touch done; : > .gitignore"), check=DONE, setup="mkdir out; touch local.yml out/x"
    )
    assert (delivered(repo, run), run.work.left_out) == ({"done", ".gitignore"}, [])


def test_a_new_setup_is_told_apart_from_unfinished_work(idle, repo, script):
    repo.commit({".gitignore": "*.log", "lock": "1"})
    agent = script("if attempt 1; then echo b > README; git stash; touch done my.log; else git stash pop; fi")
    run = idle.resume(
        idle.complete(repo, agent, check=DONE, max_calls=1), setup="echo 2 > lock; touch made", max_calls=9
    )
    assert (delivered(repo, run), run.work.left_out) == ({"done", "README"}, ["my.log"])


def test_a_tracked_secret_that_is_moved_is_delivered_and_an_odd_name_is_named(idle, repo, script):
    repo.commit({"app/.env.production": "URL=x", ".gitignore": "*.log"})
    run = idle.complete(repo, script("""touch done "$(printf 'caf\\351.log')"; git mv app web"""), check=DONE)
    assert ("web/.env.production" in repo.files(run.work.branch), run.work.left_out) == (
        True,
        ["caf\\xe9.log"],
    )


@pytest.fixture
def with_library(repo, tmp_path):
    """The branch `team` has moved the submodule on, and `main` has not."""
    lib = Repo(tmp_path / "lib", {"value": "old"})
    repo.git("submodule", "add", lib, "lib")
    repo.commit({})
    lib.commit({"value": "new"})
    repo.git("checkout", "--quiet", "-b", "team")
    repo.git("-C", "lib", "pull", "--quiet")
    repo.commit({})
    repo.git("checkout", "--quiet", "main")
    repo.git("submodule", "update")
    repo.git("-C", "lib", "config", "status.showUntrackedFiles", "no")
    return repo


@pytest.mark.parametrize(
    ("work", "setup", "changed"),
    [
        ("git merge team", [], {"lib"}),
        ("git -C lib checkout -q origin/main", [], {"lib"}),
        ("true", ["git -C lib checkout -q origin/main"], set()),
        ("git mv lib moved", [], {".gitmodules", "moved"}),
        (
            "git rm -q --cached lib; git rm -qf .gitmodules; rm -rf lib/.git",
            [],
            {".gitmodules", "lib", "lib/value"},
        ),
    ],
    ids=["merged", "moved on", "by setup", "renamed", "vendored"],
)
def test_a_submodule_changes_only_as_the_agent_meant(idle, with_library, script, work, setup, changed):
    run = idle.complete(with_library, script(f"touch done; {work}"), check=DONE, setup=setup)
    assert delivered(with_library, run) == {"done", *changed}


@pytest.mark.parametrize("work", ["touch lib/new", "rm -rf lib/.git .gitmodules"])
def test_work_under_a_submodules_path_is_never_dropped_unsaid(idle, with_library, script, work):
    run = idle.complete(with_library, script(f"touch done; {work}"), check=DONE)
    assert "cannot be delivered: lib" in run.detail


def test_a_run_that_needs_another_gets_its_submodules(idle, with_library, script):
    first = idle.complete(with_library, script("touch done; git merge team"), check=DONE)
    draft = idle.draft(
        target=str(with_library), adapter_command=str(script("cp lib/value more")), check="grep new more"
    )
    second = submit(idle.engine, replace(draft, needs=[first.id]))
    run_job(idle.engine, second.id, idle.engine.runs.ticket(second.id), lambda: False)
    assert with_library.changed(first.work.branch, idle.work_off(second).work.branch) == {"more"}


def reviewed(script, executor, looking="true"):
    """The reviewer sends the first round back, and passes the second."""
    verdicts = [say({"score": score, "issues": ["More"], "suggestions": []}) for score in (1, 9)]
    return script(
        executor=executor, reviewer=f"{looking} >&2; step 'round-1/*' && {verdicts[0]} || {verdicts[1]}"
    )


def test_commits_that_the_agent_has_rewritten_are_not_delivered(idle, repo, script):
    first, second = "touch done key.pem; git add .", "git reset --soft main; git rm -qf key.pem"
    agent = reviewed(
        script, f"if step 'round-1/*'; then {first}; else {second}; fi; git commit -qm $SUPERLOOP_STEP"
    )
    run = idle.complete(repo, agent, workflow="review", check=DONE)
    assert repo.git("log", "--format=%s", "--name-only", f"main..{run.work.branch}").split() == [
        "round-2/execute",
        "done",
    ]


def test_a_worktree_fails_no_gate_and_one_with_work_is_named_and_kept(idle, repo, script):
    working = (
        "touch done; git worktree add --detach .base main; git worktree add --detach ../side; touch ../side/x"
    )
    agent = reviewed(script, working, looking="git worktree add --detach .rv main; git init -q scratch")
    run = idle.complete(repo, agent, workflow="review", check=DONE)
    assert delivered(repo, run) == {"done"}
    assert run.work.left_out == [".base/", f"the worktree {run.placement.workspace.with_name('side')}"]
    assert f"Kept {run.id}" in idle.cli("clean").stdout


def test_new_lfs_content_on_a_url_is_there_for_result_and_for_a_fast_forward(idle, tmp_path, script):
    shaped = build(tmp_path, ("lfs", "url", "bare"))
    run = idle.complete(shaped.target, script("echo Added > new.big"), check="grep Added new.big")
    idle.cli("result", run.id)
    idle.cli("merge", run.id)
