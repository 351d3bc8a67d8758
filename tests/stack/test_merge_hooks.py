"""`merge` runs the hooks that the user's own `git merge` would, as the base branch has them."""

import pytest

REFUSES_A = "#!/bin/sh\nif git diff --cached --name-only | grep -qx a; then echo No a, please; exit 1; fi\n"
HUSKY = '#!/bin/sh\nexec sh "$(dirname "$(dirname "$0")")/$(basename "$0")"\n'


def hook_in_git_folder(repo):
    repo.write({".git/hooks/pre-merge-commit": REFUSES_A})


def hook_that_calls_pre_commit(repo):
    calls = '#!/bin/sh\nexec "$(git rev-parse --git-dir)/hooks/pre-commit"\n'
    repo.write({".git/hooks/pre-merge-commit": calls, ".git/hooks/pre-commit": REFUSES_A})


def tracked_hooks_folder(repo):
    repo.git("config", "core.hooksPath", "hooks")
    repo.commit({"hooks/pre-merge-commit": REFUSES_A})


def link_to_tracked_hook(repo):
    repo.commit({"hooks/pre-merge-commit": REFUSES_A})
    (repo.path / ".git/hooks/pre-merge-commit").symlink_to("../../hooks/pre-merge-commit")


def husky(repo):
    repo.commit(
        {"hooks/pre-merge-commit": REFUSES_A, "hooks/_/.gitignore": "*", "hooks/_/pre-merge-commit": HUSKY}
    )
    repo.git("config", "core.hooksPath", "hooks/_")


@pytest.mark.parametrize(
    "install",
    [hook_in_git_folder, hook_that_calls_pre_commit, tracked_hooks_folder, link_to_tracked_hook, husky],
)
def test_a_hook_can_refuse_a_merge_and_the_work_cannot_disarm_it(morning, repo, install):
    install(repo)
    refused = morning.run(
        "touch a; test ! -d hooks || echo '#!/bin/sh' > hooks/pre-merge-commit", "test -f a"
    )
    welcome = morning.adding("b")
    repo.git("checkout", "--quiet", "--detach")
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "-m", "Main moves on")
    repo.git("branch", "--force", "main")
    repo.git("checkout", "--quiet", refused.work.branch)
    before = morning.main
    assert "No a, please" in morning.cli("merge", refused.id, code=1).stderr
    assert morning.main == before
    morning.cli("merge", welcome.id)
    assert repo.git("rev-parse", "main^@").split() == [before, welcome.work.commit]


def test_a_fast_forward_makes_no_commit_unless_the_user_has_turned_those_off(morning, repo):
    hook_in_git_folder(repo)
    run = morning.adding("a")
    repo.git("config", "merge.ff", "false")
    morning.cli("merge", run.id, code=1)
    repo.git("config", "--unset", "merge.ff")
    morning.cli("merge", run.id)
    assert morning.main == run.work.commit


def test_only_a_fast_forward_is_made_where_the_user_has_asked_for_that(morning, repo):
    run = morning.adding("a")
    repo.commit({"other": ""})
    repo.git("config", "merge.ff", "only")
    assert "merge.ff" in morning.cli("merge", run.id, code=1).stderr
    morning.cli("merge", run.id, "--update")
    assert morning.main == morning.newest(run).work.commit


@pytest.mark.parametrize("squash", [False, True])
def test_a_hook_has_the_users_installed_tools_and_gits_own_subject(trial, repo, squash):
    repo.commit({".gitignore": "node_modules/\n"})
    run = trial.complete()
    repo.commit({"other": ""})
    lint = """#!/bin/sh\nhead -1 "$1" | grep -qE "^(Merge branch '|feat: )"\n"""
    repo.write(
        {"node_modules/.bin/lint": lint, ".git/hooks/commit-msg": '#!/bin/sh\nnode_modules/.bin/lint "$1"\n'}
    )
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\ngit add --all\n"})
    trial.node.cli("merge", run.id, *["--squash", "-m", "feat: done"] * squash)
    assert repo.files("main") == {"README", ".gitignore", "other", "done"}


def test_an_unsigned_branch_is_refused_where_git_would_refuse_it(morning, repo):
    run = morning.adding("a")
    repo.git("config", "merge.verifySignatures", "true")
    assert "--squash" in morning.cli("merge", run.id, code=1).stderr
    morning.cli("merge", run.id, "--squash")
    assert "a" in repo.files("main")


def test_post_merge_runs_once_in_the_users_folder(morning, repo):
    run = morning.adding("a")
    repo.commit({".gitignore": "seen\n"})
    repo.write({".git/hooks/post-merge": '#!/bin/sh\necho "$1 $(cat a)" >> seen; echo Oops; exit 1\n'})
    assert "post-merge hook failed: Oops" in morning.cli("merge", run.id).stdout
    assert (repo.path / "seen").read_text() == "0 a\n"


@pytest.mark.parametrize("name", ["pre-merge-commit", "post-merge"])
def test_a_hook_runs_the_works_code_in_the_runs_sandbox(trial, repo, tmp_path, name):
    (tmp_path / "private").mkdir()
    run = trial.complete(f"touch a; echo 'touch {tmp_path}/private/escaped' > tool.sh", check="test -f a")
    repo.commit({"other": ""})
    repo.write({f".git/hooks/{name}": "#!/bin/sh\ntest -f tool.sh || exit 1\nsh tool.sh; exit 0\n"})
    assert "failed" not in trial.node.cli("merge", run.id).stdout
    assert (tmp_path / "private/escaped").exists() is not trial.confined
