"""Nothing that an agent does to its workspace harms the user's repository or strands the run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from superloop.workspace import repository
from superloop.workspace.clone import Clone
from tests.harness import programs
from tests.harness.repo import Repo

DONE = "test -f done"
SETPRIV = shutil.which("setpriv")
GIT_DIR = "$(git rev-parse --absolute-git-dir)"
CLASH = (
    "git checkout -qb side; echo a > README; git commit -qam a; git checkout -q -; echo b > README; "
    "git commit -qam b"
)


@pytest.mark.parametrize(
    ("mess", "said", "mend"),
    [
        (
            f"{CLASH}; git rebase side",
            "middle of a git rebase, with conflicts in README",
            "git rebase --abort",
        ),
        (f"{CLASH}; git merge side", "middle of a git merge", "git merge --abort"),
        (f"{CLASH}; git cherry-pick side", "middle of a git cherry-pick", "git cherry-pick --abort"),
        ("echo b > README; git stash", "git stash", "git stash pop"),
        (
            "git checkout -q old",
            "no longer follows from the starting commit",
            "git checkout -q -; echo b > README",
        ),
    ],
    ids=["rebase", "merge", "cherry-pick", "stash", "another branch"],
)
def test_unfinished_git_work_is_a_strike_and_the_next_attempt_can_finish_it(
    idle, repo, script, mess, said, mend
):
    repo.git("branch", "old")
    repo.commit({"newer": ""})
    agent = script(f"touch done; if attempt 1; then {mess}; else {mend}; fi; true")
    run = idle.complete(repo, agent, check=DONE)
    assert (run.result.evidence, idle.counted(run)) == ("checked", ["strike", "success"])
    assert said in agent.calls()[1].prompt
    assert (repo.changed("main", run.work.branch), repo.read(run.work.branch, "README")) == (
        {"done", "README"},
        "b",
    )
    assert run.work.left_out == (["the branch side"] if CLASH in mess else [])


def test_clean_keeps_the_only_copy_of_stashed_work(idle, repo, script):
    run = idle.complete(repo, script("echo b > README; git stash"), check=DONE, max_calls=1)
    idle.cancel(run)
    assert f"Kept {run.id}" in idle.cli("clean").stdout


def test_no_file_that_an_agent_can_truncate_is_the_users(idle, repo, script, tmp_path):
    repo.git("submodule", "add", repo.clone(tmp_path / "lib"), "lib")
    repo.commit({})
    agent = script(
        "find ../.. -path '*objects/*' -type f ! -name alternates -exec sh -c 'chmod +w $0; : > $0' {} ';'"
    )
    run = idle.complete(repo, agent, check=DONE, max_calls=1)
    assert "history is damaged" in idle.log(run)
    repo.git("fsck", "--strict")
    repo.git("-C", "lib", "fsck", "--strict")


@pytest.mark.parametrize(
    ("damage", "saved"),
    [
        (f"echo junk > {GIT_DIR}/index", True),
        (f"echo junk > {GIT_DIR}/HEAD", True),
        (f"echo '[' > {GIT_DIR}/config", True),
        (
            f"git add .; git commit -qm x; chmod -R +w {GIT_DIR}; for f in {GIT_DIR}/objects/??/*; "
            "do : > $f; done",
            True,
        ),
        ("rm .git", True),
        ("rm .git; git init -q", True),
        ("git sparse-checkout set other", True),
        ("mkdir git~1; touch git~1/file", True),
        ("echo junk > ../../git/index", True),
        ("rm -rf ../../git", True),
        ("find . -mindepth 1 -delete", False),
        ('rm -rf "$PWD"', False),
        ('rm -rf "${PWD%/clone/*}"', False),
    ],
    ids=lambda value: str(value).replace(GIT_DIR, ".git")[:30],
)
def test_a_damaged_workspace_is_rebuilt_with_what_can_be_saved_and_costs_a_strike(
    idle, repo, script, damage, saved
):
    repo.commit({"deep/file": "Untouched"})
    agent = script(
        f"if attempt 1; then touch half done; {damage}; else test -f ready && git status && "
        "rm -rf git~1 && touch done; fi"
    )
    run = idle.complete(repo, agent, check=DONE, setup="touch ready")
    assert (run.result.evidence, idle.counted(run)) == ("checked", ["strike", "success"]), idle.log(run)
    assert repo.changed("main", run.work.branch) == {"done", *["half"] * saved}
    assert run.spending.usage.calls == 2


def test_a_deleted_run_folder_costs_nothing(idle, repo, script):
    agent = script('touch done; until rm -rf "${SUPERLOOP_PROMPT_FILE%/transcripts/*}"; do :; done')
    run = idle.complete(repo, agent, check=DONE)
    assert (run.result.evidence, run.spending.usage.calls) == ("checked", 1), idle.log(run)
    assert (run.placement.run_dir / "state.json").exists()


@pytest.mark.parametrize(("part", "published"), [("clone", True), (".", False)])
def test_a_blocked_run_whose_files_are_deleted_can_be_cancelled_or_continued(
    idle, repo, script, part, published
):
    agent = script("attempt 1 && touch half || touch done")
    cancelled, continued = (idle.complete(repo, agent, check=DONE, max_calls=1) for _ in range(2))
    for run in (cancelled, continued):
        shutil.rmtree(idle.home.work(run.id) / part)
    assert "1 agent call" in idle.cli("cancel", cancelled.id).stdout
    assert bool(idle.get(cancelled).work.branch) == published
    continued = idle.resume(continued, max_calls=9)
    assert repo.changed("main", continued.work.branch) == {"done", *["half"] * published}


def test_unreadable_files_are_delivered_and_never_taken_for_deleted(idle, repo, script):
    if os.geteuid() == 0:
        programs.require("setpriv")
    repo.commit({"deep/file": "Untouched"})
    run = idle.start(
        repo, script("touch done; mkdir new; touch new/file; chmod 000 done new deep"), check=DONE
    )
    jobs = (
        "from superloop.api.wiring import this_node; from tests.harness.node import work_off; "
        f"work_off(this_node(), {run.id!r})"
    )
    as_a_user = [SETPRIV, "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    subprocess.run(
        [*as_a_user, sys.executable, "-c", jobs], env=idle.env, cwd=Path(__file__).parents[2], check=True
    )
    assert repo.changed("main", idle.get(run).work.branch) == {"done", "new/file"}


def test_git_gc_in_the_target_during_the_copy_loses_nothing(idle, repo, script, monkeypatch):
    listed = []

    def list_then_gc(objects, real=repository._object_files):
        listed.append(real(objects))
        if len(listed) == 1:
            repo.git("gc", "--prune=now")
        return listed[-1]

    monkeypatch.setattr(repository, "_object_files", list_then_gc)
    assert idle.complete(repo, script("touch done"), check=DONE).result.evidence == "checked"
    assert not any(file.exists() for file in listed[0])


def stalling(repo, script, body):
    hook = script(body)
    (repo.path / ".git/hooks/pre-receive").symlink_to(hook.path)
    return hook


def test_a_stalled_push_is_tried_again(idle, repo, script):
    hook = stalling(repo, script, "marked hanging || hang")
    run = idle.complete(f"file://{repo}", script("touch done"), check=DONE, git_stall=2)
    assert (run.status, len([*hook.folder.glob("calls/*")])) == ("COMPLETED", 2)


def test_a_remote_that_stays_down_is_tried_again_later_and_before_any_call(idle, repo, script, tmp_path):
    run = idle.start(f"file://{repo}", agent := script("touch done"), check=DONE, revive_after=[3600])
    away = repo.path.rename(tmp_path / "away")
    assert (idle.work_off(run).reason, bool(idle.get(run).resume_at), agent.calls()) == (
        "workspace_failed",
        True,
        [],
    )
    assert idle.resume(run).resume_at is None
    away.rename(repo.path)
    assert idle.resume(run).status == "COMPLETED"


@pytest.mark.parametrize("command", ["cancel", "pause"])
def test_a_stalled_push_holds_up_no_stop(node, repo, script, command):
    hook = stalling(repo, script, "hang")
    run = node.start(f"file://{repo}", script("touch done"), check=DONE, git_stall="1h")
    hook.reached()
    assert {"cancel": "CANCELLED", "pause": "paused"}[command] in node.cli(command, run.id).stdout
    assert node.processes("run/") == []
    (repo.path / ".git/hooks/pre-receive").unlink()


def test_no_link_makes_a_copy_or_an_agent_touch_the_users_files(idle, repo, script, tmp_path):
    repo.write({"../big/db.csv": "Mine", "node_modules/.keep": ""})
    (repo.path / "data").symlink_to(tmp_path / "big")
    (repo.path / "node_modules/pkg").symlink_to(repo.path / "pkg")
    repo.commit({".gitignore": "node_modules", "pkg/index.js": ""})
    agent = script("cp data/db.csv done; echo new > node_modules/pkg/index.js")
    run = idle.complete(repo, agent, check=DONE, copy=["data/db.csv", "node_modules"])
    assert repo.changed("main", run.work.branch) == {"done", "pkg/index.js"}
    assert ((tmp_path / "big/db.csv").read_text(), repo.git("status", "--porcelain")) == ("Mine", "")


def test_copied_files_come_back_after_git_clean(idle, repo, script):
    repo.commit({".gitignore": ".env\n.claude"})
    repo.write({".env": "A", "../dotfiles/settings.local.json": "B"})
    (repo.path / ".claude").symlink_to("../dotfiles")
    agent = script("attempt 1 && git clean -qfdx || cat .env .claude/settings.local.json > done")
    assert repo.read(idle.complete(repo, agent, check=DONE, copy=".env").work.branch, "done") == "AB"


def test_a_run_that_cannot_be_written_is_blocked_and_not_revived_for_ever(idle, repo, script, monkeypatch):
    monkeypatch.setattr(Clone, "left_out", lambda _: ["\udce9"])
    run = idle.start(repo, script("touch done"), check=DONE)
    with pytest.raises(ValueError, match="surrogates"):
        idle.work_off(run)
    assert (idle.get(run).reason, idle.get(run).resume_at) == ("internal_error", None)
    idle.cli("cancel", run.id)
    assert idle.get(run).status == "CANCELLED"


def test_a_stash_in_a_workspace_of_format_1_can_still_be_popped(idle, repo, script):
    run = idle.complete(
        repo, script("attempt 1 || { git stash pop && touch done; }"), check=DONE, max_calls=1
    )
    work, files = idle.home.work(run.id), Repo.at(run.placement.workspace)
    shutil.rmtree(work / "agent-git")
    (files.path / ".git").unlink()
    files.write({".git": f"gitdir: {work}/git\n", "README": "Stashed"})
    files.git("stash")
    assert repo.read(idle.resume(run, max_calls=9).work.branch, "README") == "Stashed"
