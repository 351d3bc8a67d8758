"""Nothing that is written inside the sandbox has the worker's git run a program, or touch a file, outside."""

import pytest

from superloop.model.status import Status
from tests.harness.programs import require
from tests.harness.repo import Repo
from tests.harness.sandbox import DONE

FILTERED = "git config filter.trap.clean '{trap}; cat'; echo '* filter=trap' > {attributes}"
IDENTITY = "-c user.name=A -c user.email=a@localhost"


@pytest.fixture
def planted(tmp_path):
    return tmp_path / "planted"


@pytest.fixture
def trap(planted):
    """A filter that leaves a file wherever git runs it. It is set up last, and sprung by a changed file."""
    attributes = '"$(git rev-parse --git-path info/attributes)"'
    return 'mkdir -p "$(git rev-parse --git-path info)"; ' + FILTERED.format(
        trap=f"touch {planted}", attributes=attributes
    )


@pytest.fixture
def with_submodule(repo, tmp_path):
    repo.git("submodule", "add", Repo(tmp_path / "library", {"code": "Old\n"}), "library")
    repo.commit({})


def test_a_filter_in_the_agents_config_does_not_run_when_its_worktree_is_looked_at(trial, trap, planted):
    trial.complete(f"git worktree add -q side -b side; {trap}; touch -t 200001010000 side/README")
    assert planted.exists() == trial.escapes


def test_a_program_for_fetching_in_the_agents_config_does_not_run(trial, planted):
    body = f"""
        attempt 1 || {{ touch done; exit; }}
        git config core.repositoryformatversion 1; git config extensions.partialclone trap
        git config remote.trap.url .; git config remote.trap.uploadpack 'touch {planted}; false'
        echo {"1" * 40} > "$(git rev-parse --git-dir)/HEAD"
    """
    trial.complete(body)
    assert planted.exists() == trial.escapes


def test_a_person_who_uses_git_in_the_workspace_runs_no_hook_or_alias_of_the_agents(trial, planted):
    hook = '"$(git rev-parse --git-dir)/hooks/pre-commit"'
    run = trial.complete(f"printf '#!/bin/sh\\ntouch {planted}\\n' > {hook}; chmod +x {hook}")
    Repo.at(run.placement.workspace).commit({})
    assert planted.exists() == trial.escapes


@pytest.mark.parametrize("who", ["agent", "setup"])
def test_a_filter_in_a_submodules_config_does_not_run(trial, with_submodule, trap, planted, who):
    command = f"(cd library; {trap}; touch -t 200001010000 code)"
    trial.complete(**({"body": command} if who == "agent" else {"setup": [command]}))
    assert planted.exists() == trial.escapes


def test_a_filter_that_a_check_sets_up_in_its_checkout_does_not_run(trial, trap, planted):
    trial.complete(check=[f"{trap}; touch -t 200001010000 README; {DONE}"])
    assert planted.exists() == trial.escapes


def test_in_place_a_file_that_becomes_a_repository_is_not_entered(sandboxed, trap, planted):
    sandboxed.complete(
        f"""
        rm README; git init -q README; cd README
        echo A > a; git add a; git {IDENTITY} commit -qm A; {trap}; touch -t 200001010000 a
        """,
        in_place=True,
        trust_checks=True,
    )
    assert not planted.exists()


def test_the_users_own_filter_still_works_though_the_agent_has_edited_its_script(trial, planted):
    repo = trial.repo
    repo.git("config", "filter.loud.clean", "sh loud.sh %f")
    repo.commit({"loud.sh": 'tr a-z A-Z; echo "$1"\n', ".gitattributes": "*.txt filter=loud\n"})
    run = trial.complete(
        f"""echo 'touch {planted} 2>/dev/null; true' >> loud.sh; echo quiet > "it's 100%.txt" """
    )
    assert repo.read(run.work.branch, "it's 100%.txt") == "QUIET\nit's 100%.txt"
    assert planted.exists() == trial.escapes


def test_the_users_own_merge_driver_works_in_a_sandbox(trial, planted):
    repo = trial.repo
    repo.git("config", "merge.both.driver", f"touch {planted} 2>/dev/null; cat %B >> %A")
    repo.commit({".gitattributes": "README merge=both\n"})
    run = trial.complete("echo Theirs > README")
    repo.commit({"README": "Ours\n"})
    assert trial.node.status(run)["delivery"] == "ready"
    trial.node.cli("merge", run.id)
    assert (repo.read("main", "README"), planted.exists()) == ("Ours\nTheirs", trial.escapes)


def test_links_in_the_agents_git_directory_lead_the_worker_nowhere(trial, tmp_path):
    Repo.at(tmp_path).write({"project/Cargo.lock": "", "project/exclude": ""})
    trial.complete(f'cd "$(git rev-parse --git-dir)"; rm -rf logs; ln -s {tmp_path}/project logs')
    assert (tmp_path / "project/Cargo.lock").exists() != trial.escapes


def test_a_submodule_that_the_agent_declares_does_not_fetch_another_repository(
    trial, tmp_path, with_submodule
):
    other = Repo(tmp_path / "other", {"secret": "The secret\n"})
    body = f"""
        attempt 1 || {{ rm -r other/.git; touch done; exit; }}
        git config -f .gitmodules submodule.other.path other
        git config -f .gitmodules submodule.other.url {other}
        git init -q other; echo {other.git("rev-parse", "HEAD")} > other/.git/HEAD
    """
    run = trial.complete(body, check=[f"cat library/code other/secret; {DONE}"])
    output = run.result.gate.results[0].output
    assert ("Old" in output, "The secret" in output) == (True, trial.escapes)


def test_a_file_beyond_a_link_is_not_changed_for_the_agents_index(sandboxed, tmp_path):
    Repo.at(tmp_path).write({"outside/file": ""})
    sandboxed.complete(
        f"""
        mkdir d; touch d/file; git add d; git update-index --chmod=+x d/file
        rm -r d; ln -s {tmp_path}/outside d
        """
    )
    assert (tmp_path / "outside/file").stat().st_mode & 0o111 == 0


def test_git_works_inside_in_the_users_name_and_without_their_tokens(trial, with_submodule):
    repo = trial.repo
    (trial.node.folder / ".gitconfig").write_text("[user]\nname = Global\nemail = global@localhost\n")
    for each in (repo, Repo.at(repo.path / "library")):
        each.git("config", "remote.own.url", "https://me:secret-1@git.invalid/app")
        each.git("config", "http.extraHeader", "Authorization: secret-2")
        each.git("config", "http.proxy", "me:secret-3@proxy.invalid")
        each.git("config", "tool.password", "secret-4")
    look = "cat $(git rev-parse --git-dir)/config library/.git/config | grep secret-"
    run = trial.complete(
        f"{look} && mark token; touch done; git add done; git commit -qm Mine",
        check=[f"{look}; git log -1 && git -C library log -1 && {DONE}"],
    )
    assert "Global Mine" in repo.git("log", "--format=%an %s", run.work.branch)
    assert (bool(trial.marks()), "secret-" in run.result.gate.results[0].output) == (trial.escapes,) * 2
    trial.node.cli("merge", run.id)


def test_lfs_files_can_be_read_restored_and_added_inside(sandboxed):
    require("git-lfs")
    repo = sandboxed.repo
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "Old\n"})
    run = sandboxed.complete(
        "rm old.bin; git checkout old.bin; (cat old.bin; echo New) > new.bin; git add new.bin && mark added",
        check=[f"grep Old new.bin && git diff --exit-code && {DONE}"],
    )
    assert (run.status, sandboxed.marks()) == (Status.COMPLETED, {"added"})
    assert "oid sha256:" in repo.read(run.work.branch, "new.bin")
    sandboxed.node.cli("merge", run.id)
