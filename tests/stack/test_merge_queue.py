"""`merge`: what it checks, what it says, and that a refusal changes nothing."""

import os
import signal
import subprocess
from shutil import which

import pytest

from tests.harness.repo import Repo
from tests.harness.waiting import until

SSH_KEYGEN = which("ssh-keygen")


def entry(name, goal=None, check=None, **more):
    return {"name": name, "goal": goal or f"touch {name}", "check": check or f"test -f {name}", **more}


@pytest.fixture
def slow(morning, tmp_path):
    """Makes a run whose check, at a merge, waits until the file `go` exists."""

    def make(file, **options):
        wait = f"if test -f {tmp_path}/armed; then pwd > {tmp_path}/{file}.at; "
        wait += f"until test -f {tmp_path}/go; do sleep 0.1; done; fi"
        return morning.run(f"touch {file}", f"{wait}; test -f {file}", **options)

    return make


def merging(node, run, tmp_path, file, **more):
    (tmp_path / "armed").touch()
    process = node.spawn("merge", run.id, **more)
    until((tmp_path / f"{file}.at").exists)
    return process


def test_a_run_that_breaks_an_earlier_ones_check_is_set_aside_until_it_is_updated(morning, repo):
    repo.commit({"lib": "x\n"})
    a, b, c, d = morning.batch(
        entry("a", "echo 'cat lib' > use", "test -f use && sh use"),
        entry("b", "mv lib library", "test -f library"),
        entry("c", needs="b"),
        entry("d"),
    )
    shown = morning.cli("merge", "--batch", a.batch, code=1).stdout
    assert f"breaks the checks of a ({a.id})" in shown
    assert f"superloop update {b.id}" in shown
    assert "2 merged, 2 set aside" in shown
    assert repo.files("main") == {"README", "lib", "use", "d"}
    assert [*map(morning.delivery, (a, b, d))] == ["merged", "conflicts", "merged"]
    morning.cli("merge", b.id, code=1)

    morning.resolves_with("echo 'cat library' > use")
    morning.cli("merge", c.id, b.id, "--update")
    assert repo.files("main") == {"README", "library", "use", "c", "d"}
    assert repo.read("main", "use") == "cat library"
    morning.cli("clean", *(morning.newest(run).id for run in (a, b, c, d)), "--merged")
    assert repo.branches() == {"main"}


def test_a_persons_word_excuses_a_run_from_an_outdated_check(morning, repo):
    a, b = morning.run("touch a", "test -f a -a -f README"), morning.run("rm README", "test ! -f README")
    morning.cli("merge", a.id, b.id, code=1)
    morning.cli("accept", b.id)
    assert "1 merged, 1 there already, 0 set aside." in morning.cli("merge", a.id, b.id).stdout
    assert repo.files("main") == {"a"}


def test_a_clash_follows_the_work_through_a_retry_and_a_hidden_one_is_mended(morning, repo):
    a, b = morning.adding("a", hidden_check="test ! -f poison"), morning.run("touch b poison", "test -f b")
    morning.cli("merge", a.id, b.id, code=1)
    morning.cli("retry", b.id)
    assert "breaks the checks" in morning.cli("merge", morning.newest(b).id, code=1).stderr
    morning.resolves_with("rm poison")
    morning.cli("merge", morning.newest(b).id, "--update")
    assert repo.files("main") == {"README", "a", "b"}
    assert "test ! -f" not in morning.agent.calls()[-1].prompt


def test_merge_says_when_some_of_the_merged_work_has_been_undone(morning, repo):
    run = morning.run("touch a b", "test -f a")
    morning.cli("merge", run.id, "--squash")
    assert "undone" not in morning.cli("merge", run.id).stdout
    repo.git("rm", "b")
    repo.commit({})
    assert "undone" in morning.cli("merge", run.id).stdout


def test_a_check_that_runs_share_is_run_once_for_each_candidate(morning, tmp_path):
    count = f"echo >> {tmp_path}/count"
    runs = [morning.run(f"touch {name}", count, trust_checks=True) for name in "abc"]
    (tmp_path / "count").unlink()
    morning.cli("merge", *(run.id for run in runs))
    assert (tmp_path / "count").read_text() == "\n" * 3


def test_a_shared_check_is_run_once_beside_each_runs_own(morning, tmp_path):
    count = f"echo >> {tmp_path}/count"
    runs = [morning.run(f"touch {name}", [f"test -f {name}", count]) for name in "abc"]
    (tmp_path / "count").unlink()
    morning.cli("merge", *(run.id for run in runs))
    assert (tmp_path / "count").read_text() == "\n" * 3


def test_runs_that_need_each_other_are_squashed_in_order(morning, repo):
    *_, first = runs = morning.batch(
        entry("c", "echo 3 > f", "grep 3 f", needs="b"),
        entry("b", "echo 2 > f", "grep '[23]' f", needs="a"),
        entry("a", "echo 1 > f", "test -f f"),
    )
    morning.cli("merge", "--batch", first.batch, "--squash")
    assert (repo.read("main", "f"), repo.git("rev-list", "--count", "main")) == ("3", "4")
    assert {*map(morning.delivery, runs)} == {"merged"}


def test_merge_says_that_it_brings_in_a_need_and_pushes(morning, repo, tmp_path):
    repo.git("clone", "--quiet", "--bare", repo, tmp_path / "remote.git")
    url = f"file://{tmp_path}/remote.git"
    a, b = morning.batch(entry("a", target=url), entry("b", target=url, needs="a"))
    shown = morning.cli("merge", b.id).stdout
    assert f"also brought in a ({a.id})" in shown
    assert f"pushed to {url}" in shown
    morning.cli("clean", a.id, b.id, "--merged")
    assert Repo.at(tmp_path / "remote.git").branches() == {"main"}
    assert morning.delivery(a) == "merged"
    (tmp_path / "remote.git").rename(tmp_path / "away.git")
    assert morning.delivery(a) == "unknown"


def test_a_rejected_version_of_a_need_is_not_brought_in(morning, repo):
    a, b = morning.batch(entry("a", "echo v1 > a"), entry("b", needs="a"))
    morning.cli("revise", a.id, "echo v2 > a")
    assert f"holds run {a.id}" in morning.cli("merge", b.id, code=1).stderr
    morning.cli("merge", b.id, "--update")
    assert (repo.read("main", "a"), "b" in repo.files("main")) == ("v2", True)


@pytest.mark.parametrize("checked_out", [True, False])
def test_nothing_changes_unless_the_branch_is_where_it_was(node, repo, slow, tmp_path, checked_out):
    run, base = slow("a"), repo.git("rev-parse", "main")
    repo.commit({"mistake": ""})
    process = merging(node, run, tmp_path, "a")
    repo.git("reset", "--hard", base)
    if not checked_out:
        repo.git("checkout", "--quiet", "--detach")
    (tmp_path / "go").touch()
    assert "has moved" in process.communicate()[1]
    assert process.returncode == 1
    assert (repo.git("rev-parse", "main"), repo.git("status", "--porcelain")) == (base, "")


def test_a_locked_branch_leaves_nothing_staged(morning, repo):
    run = morning.adding("a")
    (repo.path / ".git/refs/heads/main.lock").touch()
    morning.cli("merge", run.id, code=1)
    assert repo.git("status", "--porcelain") == ""


def test_a_second_merge_waits_for_the_first(morning, node, repo, slow, tmp_path):
    a, b = slow("a"), morning.adding("b")
    first = merging(node, a, tmp_path, "a")
    second = node.spawn("merge", b.id)
    assert "Waiting for another merge" in second.stderr.readline()
    (tmp_path / "go").touch()
    for process in first, second:
        process.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert (repo.files("main"), repo.git("status", "--porcelain")) == ({"README", "a", "b"}, "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_merge_that_is_stopped_leaves_nothing(node, repo, slow, tmp_path, number):
    run, scratch = slow("a"), tmp_path / "tmp"
    scratch.mkdir()
    process = merging(node, run, tmp_path, "a", env={"TMPDIR": str(scratch)})
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert ([*scratch.iterdir()], node.processes("command/"), repo.files("main")) == ([], [], {"README"})


@pytest.fixture
def strict(repo, tmp_path):
    """Gives the repository an identity, a signing key and two hooks."""
    if not SSH_KEYGEN:
        pytest.skip("ssh-keygen is not installed.")
    subprocess.run([SSH_KEYGEN, "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    settings = {"user.name": "Owner", "user.email": "owner@localhost", "user.signingkey": tmp_path / "key"}
    settings |= {"commit.gpgsign": "true", "gpg.format": "ssh", "gpg.ssh.program": SSH_KEYGEN}
    for key, value in settings.items():
        repo.git("config", key, value)
    repo.write(
        {
            ".git/hooks/pre-commit": "#!/bin/sh\necho formatted > stamp; git add stamp\n",
            ".git/hooks/commit-msg": '#!/bin/sh\ngrep -q "^feat:" "$1" || { echo Use feat:; exit 1; }\n',
        }
    )


def test_a_squash_obeys_the_repository_and_a_plain_merge_says_what_it_bypasses(morning, repo, strict):
    a, b, base = morning.adding("a"), morning.adding("b"), morning.main
    assert "Use feat:" in morning.cli("merge", a.id, "--squash", code=1).stderr
    assert (morning.main, repo.git("status", "--porcelain")) == (base, "")
    assert "hooks changed stamp" in morning.cli("merge", a.id, "--squash", "-m", "feat: add a").stderr
    commit = repo.git("cat-file", "commit", "main")
    assert f"parent {base}\nauthor Owner" in commit
    assert "gpgsig" in commit
    assert commit.endswith("feat: add a")
    assert morning.delivery(a) == "merged"
    assert "Use feat:" in morning.cli("merge", b.id, code=1).stderr
    repo.write({".git/hooks/commit-msg": '#!/bin/sh\necho Seen-by: hook >> "$1"\n'})
    assert "hooks (pre-commit, commit-msg) and are not signed" in morning.cli("merge", b.id).stdout
    assert all(text in repo.git("cat-file", "commit", "main") for text in ("gpgsig", "\nSeen-by: hook"))


def test_what_a_hook_changes_is_checked(morning, repo, strict):
    run, base = morning.run("touch a", "test -f a -a ! -f stamp"), morning.main
    assert "fails its checks" in morning.cli("merge", run.id, "--squash", "-m", "feat: a", code=1).stderr
    assert morning.main == base


def test_the_state_is_true_whatever_was_done_with_git(morning, node, repo):
    repo.commit({"old": ""})
    merged, squashed, gone, ready = *map(morning.adding, "abc"), morning.run("mv old d; echo > d", "ls d")
    repo.git("merge", "--quiet", merged.work.branch)
    repo.git("merge", "--quiet", "--squash", squashed.work.branch)
    repo.commit({})
    repo.commit({"b": "Edited since.\n"})
    repo.git("branch", "-D", merged.work.branch, gone.work.branch)
    states = {merged.id: "merged", squashed.id: "merged", gone.id: "branch_gone", ready.id: "ready"}
    assert {run.id: morning.delivery(run) for run in (merged, squashed, gone, ready)} == states
    assert f"merge {merged.id}" not in node.cli("status", merged.id).stdout
    assert "d (added), old (deleted)" in node.cli("status", ready.id).stdout
    assert "branch gone" in node.cli("status", "--limit", 4).stdout
    assert "app:main" in node.cli("status", "--limit", 4).stdout
    assert "1 to merge" in node.cli("report", *states, "-o", "-").stdout
    assert "already has" in node.cli("merge", merged.id).stdout

    node.cli("clean", *states, "--merged", "--dry-run")
    assert squashed.work.branch in repo.branches()
    node.cli("clean", *states, "--merged")
    assert repo.branches() == {"main", ready.work.branch}


def test_a_branch_is_fit_to_push(node, repo, script):
    account = "Cap the retries at five\\n\\nI assumed that @someone wants <b>five</b>."
    agent = script(f"attempt 1 && touch a && echo All done! && exit; touch b; printf '{account}'")
    run = node.run(repo, agent, check="test -f b", branch="fix/{slug}", goal="Stop the storm, `now`!")
    assert run.work.branch == "fix/stop-the-storm-now"
    subject, body = repo.git("log", "--format=%B", f"main..{run.work.branch}").split("\n\n", 1)
    assert subject == "Cap the retries at five"
    assert body.count("superloop run") == 1
    assert "I assumed" in body
    assert "Evidence: checked" in body
    assert "`test -f b` passed" in body
    assert run.work.commit == run.result.gate.commit == repo.git("rev-parse", run.work.branch)
    summary = node.cli("summary", run.id).stdout
    assert "## Assumptions\n\n- I assumed that @&#8288;someone wants \\<b\\>five\\</b\\>." in summary


def test_a_check_that_reads_the_history_gets_the_very_commit_that_is_delivered(morning, repo, tmp_path):
    run = morning.run("touch a", f"git rev-parse HEAD > {tmp_path}/seen; test -f a")
    assert (tmp_path / "seen").read_text().strip() == repo.git("rev-parse", run.work.branch)


@pytest.mark.parametrize("template", ["main", "main/x"])
def test_a_branch_name_that_is_taken_moves_no_branch(morning, repo, template):
    base, run = morning.main, morning.adding("a", branch=template)
    assert (morning.main, repo.files(run.work.branch)) == (base, {"README", "a"})
    assert "was taken" in run.work.warnings[0]


def test_clean_removes_what_an_emptied_redis_left_but_no_undelivered_work(idle, repo, script):
    idle.complete(repo, script("touch a"), check="test -f a")
    blocked = idle.complete(repo, script("touch a"), check="false")
    idle.engine.redis.command("FLUSHALL")
    assert f"Kept {blocked.id}" in idle.cli("clean", "--records").stdout
    assert os.listdir(idle.home.path / "work") == os.listdir(idle.home.runs) == [blocked.id]


def test_the_same_line_in_another_place_is_not_taken_for_merged(morning, repo):
    repo.commit({"f": "a\n1\n2\n3\nb\n"})
    runs = [morning.run(f"sed -i '/{x}/i guard' f", f"grep -B1 ^{x} f | grep guard") for x in "ab"]
    morning.cli("merge", *(run.id for run in runs), "--squash")
    assert repo.read("main", "f").count("guard") == 2


def test_what_a_revision_removed_does_not_come_back_with_a_run_that_needs_it(morning, repo):
    a, _ = morning.batch(entry("a", "touch a debug"), entry("b", needs="a"))
    morning.cli("revise", a.id, "rm debug")
    morning.cli("merge", "--batch", a.batch, "--squash", "--update")
    assert repo.files("main") == {"README", "a", "b"}


@pytest.mark.parametrize("updates", [False, True])
def test_a_revision_of_work_that_was_squashed_meanwhile_still_removes(morning, repo, updates):
    first = morning.run("touch a debug", "test -f a")
    morning.cli("revise", first.id, "rm debug")
    repo.git("merge", "--quiet", "--squash", first.work.branch)
    repo.commit({})
    assert morning.delivery(morning.newest(first)) == "ready"
    if updates:
        morning.cli("update", morning.newest(first).id)
    morning.cli("merge", morning.newest(first).id)
    assert repo.files("main") == {"README", "a"}


def test_a_second_merge_of_a_squashed_branch_brings_only_what_is_new(morning, repo):
    run = morning.run("touch a debug", "test -f a")
    morning.cli("merge", run.id, "--squash")
    repo.git("rm", "debug")
    repo.commit({})
    repo.git("checkout", "--quiet", run.work.branch)
    repo.commit({"more": "1"})
    repo.git("checkout", "--quiet", "main")
    assert "also brought in" in morning.cli("merge", run.id, "--squash").stdout
    assert repo.files("main") == {"README", "a", "more"}


def test_a_merge_into_another_branch_leaves_the_run_ready_for_its_own(morning, repo):
    run = morning.adding("a")
    repo.git("branch", "staging")
    morning.cli("merge", run.id, "--into", "staging")
    morning.cli("clean", run.id, "--merged")
    assert (morning.delivery(run), "a" in repo.files("staging")) == ("ready", True)


def test_a_red_suite_is_judged_against_the_base_as_it_is_now(morning, repo):
    def tap(number, name, condition):
        return (
            f"if {condition}; then echo ok {number} - {name}; else echo not ok {number} - {name}; c=1; fi\n"
        )

    suite = tap(1, "a", "test -f a") + tap(2, "b", "test -f b") + tap(3, "other", "test -f other -a ! -f b")
    repo.commit({"suite.sh": f"{suite}{tap(4, 'later', 'test ! -f later')}echo 1..4; exit ${{c-0}}\n"})
    a, b = (morning.run(f"touch {name}", "sh suite.sh", must_pass=name) for name in "ab")
    repo.commit({"other": "", "later": ""})
    morning.cli("merge", a.id)
    assert "Broken: other" in morning.cli("merge", b.id, code=1).stderr
