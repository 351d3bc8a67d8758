"""A command that works in the user's folder works in a checkout, or the run stops before an agent is paid."""

import json
import os
import subprocess
import sys

import pytest

from superloop.config.caller import Caller
from superloop.engine.submit import schedules
from superloop.engine.submit.runs import submit
from superloop.engine.submit.successors import draft_retry
from superloop.model.errors import BadInput
from superloop.model.timetable import Timetable
from superloop.store.schedules import Schedules
from tests.harness.repo import Repo

DONE = "test -f done"


@pytest.mark.parametrize("form", ["{}", "file://{}"], ids=["folder", "url"])
def test_a_check_has_the_users_branches_and_tags_whatever_the_agent_does_to_its_own(
    idle, repo, script, tmp_path, form
):
    repo.git("tag", "--annotate", "--message=One", "v1")
    users = repo.clone(tmp_path / "users")
    users.commit({"test_a": ""})
    agent = script(
        "touch done; echo > test_a; git add .; git commit -qm x; git branch -f main; git tag -f v1; "
        "git tag v2"
    )
    check = (
        "git diff --name-only main...HEAD | grep done && git describe --tags | grep ^v1-. && "
        "git log origin/HEAD -1 && git symbolic-ref HEAD"
    )
    run = idle.start(form.format(users), agent, check=check)
    users.git("checkout", "--quiet", "--detach")
    users.git("branch", "-f", "main", users.commit({"done": "meanwhile"}))
    assert idle.work_off(run).result.evidence == "checked", idle.log(run)


def test_a_base_on_no_branch_of_a_shallow_clone(idle, repo, script, tmp_path):
    repo.git("checkout", "--quiet", "-b", "side")
    repo.commit({"side": ""})
    repo.git("checkout", "--quiet", "main")
    users = repo.clone(tmp_path / "users", "--depth=1", "--no-single-branch")
    run = idle.complete(users, script("touch done"), check=DONE, base="origin/side")
    assert users.files(run.work.branch) == {"README", "side", "done"}


@pytest.mark.parametrize("base", ["refs/pull/1/head", "pull/1/head", "{commit}", "origin/side", "side"])
def test_any_base_of_a_url_is_fetched_even_after_a_force_push(idle, tmp_path, script, base):
    repo = Repo(tmp_path / "app", None, "--object-format=sha256")
    commit = repo.commit({"side": ""})
    for ref in ("refs/pull/1/head", "refs/heads/side"):
        repo.git("update-ref", ref, commit)
    repo.git("reset", "--hard", "HEAD~")
    run = idle.start(f"file://{repo}", script("touch done"), check=DONE, base=base.format(commit=commit))
    repo.git("branch", "-f", "side", "main")
    assert repo.files(idle.work_off(run).work.branch) == {"README", "side", "done"}


def test_a_base_that_is_gone_is_refused_or_named(idle, repo, script):
    with pytest.raises(BadInput, match="has no commit aaaa"):
        idle.start(f"file://{repo}", script(), base="a" * 40)
    gone, agent = repo.commit({"gone": ""}), script()
    run = idle.start(repo, agent, check=DONE)
    for command in (
        "reset --hard HEAD~",
        "reflog expire --expire=now --all",
        "update-ref -d ORIG_HEAD",
        "gc --prune=now",
    ):
        repo.git(*command.split())
    assert (f"{gone[:12]} cannot be had" in idle.work_off(run).detail, agent.calls()) == (True, [])


@pytest.mark.parametrize("form", ["{}", "file://{}"], ids=["folder", "url"])
def test_a_branch_named_superloop_is_refused_at_submission(idle, repo, script, form):
    repo.git("branch", "superloop")
    with pytest.raises(BadInput, match="git branch -m superloop"):
        idle.start(form.format(repo), script())


def test_a_bare_target_works_where_git_wants_those_named(idle, repo, script, tmp_path):
    (idle.folder / ".gitconfig").write_text("[safe]\nbareRepository = explicit")
    run = idle.complete(bare := repo.clone(tmp_path / "bare.git", "--bare"), script("touch done"), check=DONE)
    idle.cli("merge", run.id)
    assert "done" in bare.files("main")
    idle.cli("clean")
    assert "cannot be shown" not in idle.cli("report", "-o", "-").stdout


@pytest.mark.parametrize("options", [[], ["--bare"]], ids=["files", "bare"])
def test_a_target_of_another_user_is_refused_in_gits_words(
    idle, repo, script, tmp_path, monkeypatch, options
):
    target = repo.clone(tmp_path / "theirs", *options)
    if os.geteuid():
        pytest.skip("Only root can give a folder away.")
    for path in [target.path, *target.path.rglob("*")]:
        os.chown(path, 65534, 65534)
    with pytest.raises(BadInput, match=r"safe\.directory"):
        idle.start(target, script())


def test_an_old_git_is_refused_and_doctor_says_so(idle, repo, tmp_path):
    (old := tmp_path / "old/git").parent.mkdir()
    old.write_text("#!/bin/sh\necho git version 2.25.1")
    old.chmod(0o755)
    env = {"PATH": f"{old.parent}:{idle.env['PATH']}"}
    assert "needs git 2.31" in idle.cli("start", "Go", "-d", repo, env=env, code=2).stderr
    assert "needs git 2.31" in idle.cli("doctor", env=env, code=1).stdout


def test_each_run_gets_its_own_submitters_variables_and_redis_gets_none(new_node, repo, script):
    node, agent = new_node('pass-env = "DATABASE_URL"'), script('echo "[$DATABASE_URL]" > done')
    for value in ("first-value", "second-value", None):
        options = "-d", repo, "--adapter-command", agent, "--check", 'grep -qF "[$DATABASE_URL]" done'
        node.cli("start", "Go", *options, env={"DATABASE_URL": value} if value else {})
        run = next(node.engine.runs.newest())
        assert repo.read(run.work.branch, "done") == f"[{value or ''}]"
        assert run.placement.variables_file.stat().st_mode & 0o077 == 0
    assert not any(b"-value" in file.read_bytes() for file in node.home.folder("redis").rglob("*.aof"))
    node.cli("clean")
    assert [*node.home.folder("variables").iterdir()] == []


def test_a_value_that_no_worker_could_get_is_refused_by_name(idle, repo, script):
    env = {
        "SUPERLOOP_REDIS_URL": idle.home.redis_url,
        "SUPERLOOP_PASS_ENV": "DATABASE_URL",
        "DATABASE_URL": "x",
    }
    said = idle.cli(
        "start", "Go", "-d", f"file://{repo}", "--adapter-command", script(), env=env, code=2
    ).stderr
    assert "pass-env names DATABASE_URL" in said


def test_checks_run_in_bash_with_ci_set_and_a_syntax_error_is_refused(idle, repo, script):
    repo.commit({"env.sh": "WANTED=ok"})
    check = 'source ./env.sh && test "$CI" = true && diff <(echo $WANTED) out'
    assert idle.complete(repo, script("echo ok > out"), check=check).result.evidence == "checked"
    with pytest.raises(BadInput, match="not a valid shell command"):
        idle.start(repo, script(), check="grep 'open")


def test_a_check_that_never_ends_stops_the_run_once(idle, repo, script):
    agent = script("touch done")
    run = idle.complete(repo, agent, check=f"{DONE} || sleep 600", check_timeout=1)
    assert (run.reason, "did not end within 1s" in run.detail, agent.calls()) == ("setup_failed", True, [])
    assert idle.resume(run).result.evidence == "checked"


@pytest.mark.parametrize("reads", ["grep x ../shared/data", "./read.sh"])
def test_a_path_beside_the_repository_is_named_and_can_be_copied(idle, repo, script, reads):
    repo.commit({"read.sh": '#!/bin/sh\ngrep x "$(dirname "$PWD")/shared/data"'})
    repo.write({"../shared/data": "x"})
    agent = script("touch done; echo y > ../shared/data")
    run = idle.complete(repo, agent, check=f"{reads} && {DONE}")
    assert ("--copy ../shared" in run.detail, agent.calls()) == (True, [])
    assert idle.resume(run, copy="../shared").result.evidence == "checked"
    assert (repo.path / "../shared/data").read_text() == "x"


def test_an_ignored_file_that_a_check_misses_is_named(idle, repo, script):
    repo.commit({".gitignore": "_version.py", "pkg/__init__.py": "from . import _version"})
    repo.write({"pkg/_version.py": ""})
    run = idle.complete(repo, agent := script("touch done"), check=f"python -c 'import pkg' && {DONE}")
    assert ("--copy pkg/_version.py" in run.detail, agent.calls()) == (True, [])


@pytest.mark.parametrize(
    ("lock", "output", "code", "advice"),
    [
        ("package-lock.json", "sh: 1: tape: not found", 127, "npm ci"),
        ("requirements.txt", "No module named 'tape'", 2, "pip install -r requirements.txt"),
        ("pnpm-lock.yaml", "Error: Cannot find module 'tape'", 1, "pnpm install --frozen-lockfile"),
    ],
)
def test_missing_dependencies_are_quoted_with_the_setup_that_fits(
    idle, repo, script, lock, output, code, advice
):
    repo.commit({lock: "tape"} | ({} if lock.endswith(".txt") else {"package.json": "{}"}))
    run = idle.complete(repo, script(), check=f'echo "{output}"; echo npm notice; exit {code}')
    assert (
        f'cannot run: {output}. A checkout has no installed dependencies: try --setup "{advice}"'
        in run.detail
    )


def test_a_copied_folder_keeps_its_links_and_is_called_stale_once_its_manifest_changes(idle, repo, script):
    repo.commit({".gitignore": "node_modules", "package.json": "{}"})
    repo.write({"node_modules/tape/bin": "#!/bin/sh", "node_modules/.bin/.keep": ""})
    (repo.path / "node_modules/.bin/tape").symlink_to("../tape/bin")
    options = {"check": f"test -L node_modules/.bin/tape && {DONE}", "copy": "node_modules"}
    assert idle.complete(repo, script("touch done"), **options).work.warnings == []
    run = idle.complete(repo, script("""touch done; echo '{"dependencies": {}}' > package.json"""), **options)
    assert "Warning:  The work changes package.json" in idle.cli("status", run.id).stdout


def test_a_schedule_keeps_its_base_branch_and_its_variables(idle, repo, script, monkeypatch):
    monkeypatch.setenv("COLOUR", "blue")
    draft = idle.draft(
        target=str(repo), adapter_command=str(script("echo $COLOUR > done")), check=DONE, pass_env="COLOUR"
    )
    schedule = schedules.add(idle.engine, "nightly", Timetable(when="1d", timezone="UTC"), draft)
    monkeypatch.setenv("COLOUR", "red")
    repo.commit({"later": ""})
    repo.git("checkout", "--quiet", "-b", "scratch")
    repo.commit({"scratch": ""})
    schedule.due_at = 1
    Schedules(idle.engine.redis).save(schedule)
    schedules.fire(idle.engine, "nightly")

    run = idle.work_off(next(idle.engine.runs.newest()))
    assert (repo.files(run.work.branch), repo.read(run.work.branch, "done")) == (
        {"README", "later", "done"},
        "blue",
    )
    assert "Base:   main, at " in idle.cli("status", run.id).stdout
    assert json.loads(idle.cli("schedule", "list", "--json").stdout)[0]["base"] == "main"
    idle.cli("schedule", "remove", "nightly")
    assert not schedule.variables_file.exists()


BACKEND = """
import importlib.util, pathlib

def get_requires_for_build_wheel(config_settings=None):
    pathlib.Path("seen").write_text(str(bool(importlib.util.find_spec("users_own"))))
    raise SystemExit("That is all that the test needs.")
"""


def test_pips_isolated_build_does_not_see_the_users_packages(idle, repo, script, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    next(tmp_path.glob("venv/lib/*/site-packages")).joinpath("users_own.py").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    repo.commit({"pyproject.toml": system, "backend.py": BACKEND})
    agent = script("python -c 'import users_own' && pip install --no-index . ; cp seen done")
    assert repo.read(idle.complete(repo, agent, check=DONE).work.branch, "done") == "False"


def test_in_place_the_users_own_ignore_rules_decide_what_the_diff_shows(idle, repo, script):
    repo.commit({"gen/tracked": ""})
    repo.commit({".gitignore": "gen/", ".git/info/exclude": "local.key"})
    run = idle.complete(repo, script("touch done local.key; echo x > gen/tracked"), check=DONE, in_place=True)
    shown = idle.cli("diff", run.id).stdout
    assert ("gen/tracked" in shown, "local.key" in shown) == (True, False)


def test_a_retry_can_merge_the_base_branch_as_it_is_now(idle, repo, script):
    first = idle.complete(repo, script("touch done; git merge main"), check=DONE)
    repo.commit({"later": ""})
    again = submit(idle.engine, draft_retry(idle.engine, first, None, Caller.this_process(), {}))
    assert repo.git("merge-base", "main", idle.work_off(again).work.branch) == repo.git("rev-parse", "main")


def test_a_checkout_has_the_users_upstream_and_a_folder_for_hooks(idle, repo, script, tmp_path):
    install_hook = "cp README $(git rev-parse --git-path hooks)/pre-commit"
    options = {"check": f"git diff --check @{{u}} && {DONE}", "setup": install_hook}
    run = idle.complete(repo.clone(tmp_path / "users"), script("touch done"), **options)
    assert run.result.evidence == "checked"
    idle.cli("result", run.id)


def test_a_second_setup_gets_a_new_folder_and_a_second_copy_spares_the_agents_files(idle, repo, script):
    repo.commit({".gitignore": "*.local"})
    repo.write({"a.local": "A", "b.local": "B"})
    agent = script("attempt 1 && echo mine > a.local || cat a.local b.local > done")
    run = idle.complete(repo, agent, check=f"cat a.local && {DONE}", setup="mkdir build", max_calls=1)
    assert idle.resume(run, copy="a.local").reason == "budget_spent"
    run = idle.resume(run, copy="b.local", setup="true", max_calls=9)
    assert repo.read(run.work.branch, "done") == "mine\nB"


def test_an_alias_of_a_host_is_a_url_unless_a_folder_has_that_name(idle, repo, script, tmp_path, monkeypatch):
    (idle.folder / ".gitconfig").write_text(f'[url "file://{tmp_path}/"]\ninsteadOf = my:')
    assert "done" in repo.files(idle.complete("my:app", script("touch done"), check=DONE).work.branch)
    monkeypatch.chdir(tmp_path)
    Repo(tmp_path / "my:app")
    assert not idle.start("my:app", script()).target.is_url
