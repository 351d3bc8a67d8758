"""A known secret is in nothing that others read, and in no commit that reaches the target."""

import json
import re
import subprocess

import pytest

from superloop.engine.control import steering
from superloop.model.status import Status
from tests.harness import shapes
from tests.harness.family import planning, start_plan
from tests.harness.repo import GIT_ENV
from tests.harness.script import say

COPIED, PASSED, AGENTS = "dummy-c0pied-4eC39Hq", "dummy-pa55ed-LyjWDar", "dummy-ag3nts-tT1zdp7"
SECRETS = re.compile("|".join([COPIED, PASSED, AGENTS]).encode())
ENV = f'\ufeffexport STRIPE_KEY="{COPIED}"\r\nDB_NAME=shop\r\nPORT=3000\r\nDB_PASSWORD=postgres\r\n'
DONE = "test -f done"
KNOWS = {"copy": [".env"], "pass_env": ["DEPLOY_TOKEN"]}
READING_WORKFLOW = """
from superloop.workflow import Role, Workflow
WORKER = Role("worker", "Do it.", str, writes=True)
def read(workdir):
    workdir.write(workdir.artifacts / "seen.txt", (workdir.folder / ".env").read_bytes())
    return (workdir.folder / ".env").read_text()
def main(flow):
    flow.baseline("baseline", flow.settings.check)
    flow.agent("work", WORKER)
    seen = flow.act("read", str, read)
    flow.gate("gate", flow.settings.check)
    return flow.complete(seen)
WORKFLOW = Workflow(main, [WORKER])
"""
READ = {"string": "GET", "hash": "HGETALL", "set": "SMEMBERS"}
RANGES = {"list": ("LRANGE", 0, -1), "zset": ("ZRANGE", 0, -1), "stream": ("XRANGE", "-", "+")}


@pytest.fixture(autouse=True)
def secrets(repo, monkeypatch):
    repo.commit({".gitignore": ".env\n*.log\n", "settings.py": "KEY = None\n"})
    repo.write({".env": ENV})
    monkeypatch.setenv("DEPLOY_TOKEN", PASSED)


def objects_of(repo):
    """Returns every object, even one that no ref leads to any more."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repo.path, env=GIT_ENV, capture_output=True, check=True).stdout


def values_in(redis):
    for key in redis.command("KEYS", "*"):
        kind = redis.command("TYPE", key)
        command, *bounds = RANGES.get(kind) or [READ.get(kind, "TYPE")]
        yield f"{key} {redis.command(command, key, *bounds)}"


def leaked(node, repo, run):
    """Names each place that has a secret. The commands run in a shell that has none of the variables."""
    commands = [["status"], ["status", "--json"], ["logs"], ["diff"], ["report", "-o", "-"]]
    commands += [["summary"]] if node.get(run).status.final else []
    places = {" ".join(words): node.cli(*words, run.id).stdout.encode() for words in commands}
    places |= {"Redis": "".join(values_in(node.engine.redis)).encode(), "the target": objects_of(repo)}
    places["its refs"] = repo.git("for-each-ref").encode()
    for folder in (node.home.runs, node.home.path / "redis", node.home.path / "logs"):
        places |= {str(file): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return [name for name, content in places.items() if SECRETS.search(content)]


def test_what_agents_and_checks_quote_is_masked_and_ordinary_values_are_not(idle, repo, script):
    agent = script(f"""
        cat .env >&2; superloop state checkpoint --summary "Read {COPIED}" >&2
        touch done {COPIED}.log
        echo Done.; echo; echo "Used {COPIED} and $DEPLOY_TOKEN for shop on postgres, port 3000."
    """)
    check = f"cat .env; echo $DEPLOY_TOKEN; {DONE}"
    goal = f"Use {PASSED} to deploy"
    run = idle.complete(repo, agent, goal=goal, check=check, branch="fix/{slug}", **KNOWS)
    assert (run.result.evidence, run.work.branch) == ("checked", "fix/use-deploy_token-to-deploy")
    assert "Used *** and *** for shop on postgres, port 3000." in repo.git("log", run.work.branch)
    assert "DB_NAME=shop" in run.result.gate.results[0].output
    assert run.work.left_out == ["***.log"]
    assert leaked(idle, repo, run) == []


COMMIT = "git add -A; git -c user.name=A -c user.email=a@localhost commit -q"
LEAKS = {
    "a copy of .env": ("cp .env notes.txt", "notes.txt (STRIPE_KEY)"),
    "a tracked file": ('echo "KEY = $DEPLOY_TOKEN" > settings.py', "settings.py (DEPLOY_TOKEN)"),
    "a binary file": (f"printf '\\0\\377{COPIED}\\0' > notes.txt", "notes.txt (STRIPE_KEY)"),
    "a long file": (f"(yes | head -c 1048570; echo {COPIED}) > notes.txt", "notes.txt (STRIPE_KEY)"),
    "a path": (f"mkdir notes.{COPIED}; touch notes.{COPIED}/a", "notes.***/a (STRIPE_KEY)"),
    "a link": (f"ln -s {COPIED} notes.txt", "notes.txt (STRIPE_KEY)"),
    "a forced add": ("cp .env notes.log; git add -f notes.log", "notes.log (STRIPE_KEY)"),
    "its own commit": (f"cp .env notes.txt; {COMMIT} -m Notes", "notes.txt (STRIPE_KEY)"),
    "its own message": (f"{COMMIT} -m 'Use {COPIED}'", "A commit message held a secret (STRIPE_KEY)"),
}


@pytest.mark.parametrize("way", LEAKS)
def test_work_with_a_secret_is_a_strike_and_no_commit_below_the_fix_has_it(idle, repo, script, way):
    leak, named = LEAKS[way]
    agent = script(
        f"touch done; if attempt 1; then {leak}; else rm -rf notes.*; echo fixed > settings.py; fi"
    )
    run = idle.complete(repo, agent, check=DONE, **KNOWS)
    assert (run.result.evidence, idle.counted(run)) == ("checked", ["strike", "success"])
    assert named in idle.log(run)
    assert named in agent.calls()[1].prompt
    assert repo.changed("main", run.work.branch) == {"done", "settings.py"}
    assert leaked(idle, repo, run) == []


def test_an_agents_commits_are_squashed_if_one_held_a_secret_and_kept_otherwise(idle, repo, script):
    def subjects(first):
        agent = script(f"echo {first} > done; {COMMIT} -m First; echo fine > done; {COMMIT} -m Second")
        run = idle.complete(repo, agent, check=DONE, **KNOWS)
        assert (idle.counted(run), leaked(idle, repo, run)) == (["success"], [])
        return repo.git("log", "--format=%s", f"main..{run.work.branch}").splitlines()

    assert subjects("draft") == ["Second", "First"]
    assert len(subjects(COPIED)) == 1


@pytest.mark.parametrize("ending", ["cancel", "accept"])
def test_a_run_that_never_takes_its_secret_out_delivers_the_rest_and_keeps_the_file(
    idle, repo, fake_claude, monkeypatch, ending
):
    fake_claude('touch done; echo "$ANTHROPIC_API_KEY" > key.txt; cat key.txt >&2')
    monkeypatch.setenv("ANTHROPIC_API_KEY", AGENTS)
    idle.configure('[agents.keyed]\nkind = "claude"\nauth = "api-key"')
    run = idle.complete(repo, None, named="keyed", check=DONE)
    assert (run.reason, run.work.left_out) == ("three_strikes", ["key.txt"])
    monkeypatch.delenv("ANTHROPIC_API_KEY")  # only the job had it
    assert leaked(idle, repo, run) == []

    idle.cli(ending, run.id)
    run = idle.get(run)
    assert repo.changed("main", run.work.branch) == {"done"}
    assert leaked(idle, repo, run) == []
    assert "no branch" in idle.engine.workspace(run).unpublished(idle.journal(run))
    assert (run.placement.workspace / "key.txt").read_text() == f"{AGENTS}\n"


def test_an_ordinary_word_or_a_value_that_the_base_has_is_no_strike(idle, repo, script):
    repo.commit({"fixture.txt": f"{COPIED}\n"})
    agent = script("cp .env done; echo 'shop postgres 3000' >> fixture.txt")
    run = idle.complete(repo, agent, check=DONE, **KNOWS)
    assert (run.result.evidence, idle.counted(run)) == ("checked", ["success"])
    assert repo.changed("main", run.work.branch) == {"done", "fixture.txt"}


def test_a_password_that_is_a_word_of_the_projects_is_left_in_answers(idle, repo, script):
    repo.commit({"README": "This is shopfront."})
    repo.write({".env": "SALT=shopfront\nDB_PASSWORD=swordfish\n"})
    run = idle.complete(repo, script("touch done; echo 'shopfront uses swordfish'"), check=DONE, **KNOWS)
    assert run.result.answer == "shopfront uses ***"


def test_a_key_is_still_known_after_the_user_has_replaced_it(idle, repo, script):
    agent = script(f"attempt 1 && echo A=1 > {repo}/.env; cp .env done")
    run = idle.complete(repo, agent, check=DONE, **KNOWS)
    assert (run.reason, leaked(idle, repo, run)) == ("three_strikes", [])


def test_a_reviewers_file_with_a_secret_is_undone_like_its_other_changes(idle, repo, script):
    verdict = say({"score": 9, "issues": [], "suggestions": []})
    agent = script(executor="touch done", reviewer=f"cp .env settings.py; cp .env notes.txt; {verdict}")
    run = idle.complete(repo, agent, workflow="review", check=DONE, **KNOWS)
    assert run.status is Status.COMPLETED
    assert (run.placement.workspace / "settings.py").read_text() == "KEY = None\n"
    assert not (run.placement.workspace / "notes.txt").exists()


def test_what_a_workflows_own_code_reads_is_masked_in_its_result_and_its_artifacts(
    idle, repo, script, tmp_path
):
    (workflow := tmp_path / "own.py").write_text(READING_WORKFLOW)
    run = idle.complete(repo, script("touch done"), workflow=str(workflow), check=DONE, **KNOWS)
    assert 'STRIPE_KEY="***"' in run.result.answer
    assert 'STRIPE_KEY="***"' in (run.placement.run_dir / "artifacts/seen.txt").read_text()
    assert leaked(idle, repo, run) == []


def test_no_child_hands_a_secret_to_its_parent(node, repo, script):
    worker = 'if attempt 1; then cp .env "$part"; else echo fine > "$part"; fi'
    run = node.settled(start_plan(node, repo, planning(script, "a", "b", worker=worker), copy=[".env"]))
    assert (run.status, repo.read(run.work.branch, "b")) == (Status.COMPLETED, "fine")
    assert not SECRETS.search(objects_of(repo))


def test_no_backup_of_a_working_agents_files_has_a_secret(new_pair, repo, script):
    node, _ = new_pair("snapshot-interval = 0.1")
    agent = script('echo "$SIGNING_KEY" > notes.txt; touch done; hang')
    node.configure(f'[agents.keyed]\ncommand = "{agent}"\nenv = {{ SIGNING_KEY = "{AGENTS}" }}')
    node.serve("worker")
    run = node.start(f"file://{repo}", named="keyed", check=DONE)
    node.when(run, lambda now: "done" in repo.files(now.placement.backup.commit))
    assert not SECRETS.search(objects_of(repo))


def test_a_commit_that_was_made_before_its_secret_was_known_is_not_pushed(idle, repo, script):
    agent = script(f"echo {COPIED} > notes.txt; marked go && touch done; true")
    run = idle.complete(repo, agent, check=DONE)
    agent.mark("go")
    run = idle.resume(run, copy=[".env"])
    assert (run.reason, "holds a secret (STRIPE_KEY)" in run.detail) == ("publish_failed", True)
    assert not SECRETS.search(objects_of(repo))


def test_in_place_the_folders_env_file_is_known_and_its_diff_is_masked(idle, repo, script):
    run = idle.complete(repo, script("cp .env done; cat .env"), check=DONE, in_place=True)
    assert 'STRIPE_KEY="***"' in idle.cli("diff", run.id).stdout
    assert leaked(idle, repo, run) == []


def test_a_secret_in_a_persons_note_or_answer_is_replaced_by_its_name(idle, repo, script):
    agent = script("attempt 1 && superloop state ask --question 'Which key?' || touch done")
    run = idle.complete(repo, agent, check=DONE, **KNOWS)
    idle.cli("tell", run.id, f"Deploy with {PASSED}")
    steering.answer(idle.engine, run, "1", f"Take {COPIED}")
    assert idle.work_off(run).status is Status.COMPLETED
    assert all(text in agent.calls()[-1].prompt for text in ("with $DEPLOY_TOKEN", "Take $STRIPE_KEY"))
    assert leaked(idle, repo, run) == []


def test_what_a_hook_quotes_as_it_refuses_a_merge_is_masked(idle, repo, script):
    run = idle.complete(repo, script("touch done"), check=DONE, **KNOWS)
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\ncat .env; exit 1\n"})
    refused = idle.cli("merge", run.id, "--squash", code=1)
    assert 'STRIPE_KEY="***"' in refused.stdout + refused.stderr
    assert leaked(idle, repo, run) == []


def test_a_record_that_is_kept_by_hand_is_masked(idle, repo):
    shell = {"cwd": repo.path, "env": {"DEPLOY_TOKEN": PASSED}}
    idle.cli("state", "init", "--goal", "Deploy", **shell)
    idle.cli("state", "checkpoint", "--summary", f"Used {COPIED} and {PASSED}", **shell)
    (state,) = repo.path.glob(".agent-tasks/*/state.json")
    assert json.loads(state.read_text())["checkpoints"][-1]["summary"] == "Used *** and ***"


@pytest.mark.parametrize(
    ("shape", "file", "counted"),
    [("lfs", "app/edit.big", ["strike", "success"]), ("crypt", "app/edit.secret", ["success"])],
)
def test_a_secret_may_be_in_an_encrypted_file_but_not_in_lfs(idle, script, tmp_path, shape, file, counted):
    shaped = shapes.build(tmp_path, {shape})
    agent = script(f"touch done; attempt 1 && echo $DEPLOY_TOKEN > {file} || echo fine > {file}")
    run = idle.complete(shaped.target, agent, check=DONE, pass_env=["DEPLOY_TOKEN"])
    assert (idle.counted(run), shaped.repo.changed("main", run.work.branch)) == (counted, {"done", file})
    in_lfs = [each.read_bytes() for each in shaped.repo.path.glob(".git/lfs/objects/*/*/*")]
    assert not SECRETS.search(b"".join([objects_of(shaped.repo), *in_lfs]))


def test_a_secret_that_was_added_to_the_branch_is_not_merged(idle, repo, script):
    run = idle.complete(repo, script("touch done"), check=DONE, **KNOWS)
    repo.git("checkout", "--quiet", run.work.branch)
    repo.commit({"settings.py": f"KEY = '{COPIED}'\n"})
    repo.git("checkout", "--quiet", "main")
    assert "holds a secret (STRIPE_KEY)" in idle.cli("merge", run.id, code=1).stderr
