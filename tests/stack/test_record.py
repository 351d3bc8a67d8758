"""The record that an agent keeps: in a job, by hand, and handed from the one to the other."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from superloop.demo import stage
from superloop.record import manual
from tests.harness.waiting import until

VALID = "test -f validated && test $(wc -l < annual.csv) = 12"
# Each stage is skipped if the prompt says that it is done and the files agree.
THREE_STAGES = """
if ! grep -q 'Done: Stage 1: Merge' "$prompt" || grep -q 'ahead of the files: annual.csv' "$prompt"; then
    superloop state init --stage Merge --stage Total --stage Validate
    cat month-*.csv > annual.csv; echo merged >> "$here/merges"
    superloop state update --stage-set '1:completed:annual.csv has 12 rows'
    superloop state checkpoint --summary 'annual.csv is merged' --verification 'wc -l'
fi
superloop state update --action 'Writing totals.csv' --stage-set 2:IN_PROGRESS
if attempt 1; then {before_the_kill}; hang; fi
touch totals.csv validated
"""


@pytest.fixture
def months(tmp_path):
    (folder := tmp_path / "sales").mkdir()
    for month in range(1, 13):
        (folder / f"month-{month:02}.csv").write_text(f"{month},100\n")
    return folder


@pytest.mark.parametrize(
    ("before_the_kill", "told", "merges"),
    [
        ("true", "annual.csv (75 bytes)", 1),
        ("rm annual.csv", "ahead of the files: annual.csv", 2),
        ("sleep 0.05; echo 1200 > totals.csv", "behind them: totals.csv", 1),
    ],
)
def test_a_run_killed_in_its_second_stage_resumes_there(node, months, script, before_the_kill, told, merges):
    agent = script(THREE_STAGES.format(before_the_kill=before_the_kill))
    run = node.start(months, agent, check=VALID, in_place=True)
    agent.reached()
    page = run.placement.run_dir / "CHECKPOINT.md"
    until(lambda: "- Writing totals.csv" in page.read_text())
    os.kill(agent.calls()[0].pid, signal.SIGKILL)
    assert node.settled(run).result.evidence == "checked"
    resumed = agent.calls()[1].prompt
    assert all(
        text in resumed for text in ("Done: Stage 1: Merge", "Stage 2: Total; Writing totals.csv", told)
    )
    assert (agent.folder / "merges").read_text().count("merged") == merges


def test_ten_writers_lose_nothing_and_bad_or_stale_lines_harm_nothing(node, repo, script):
    agent = script("""
        if attempt 1; then echo "$SUPERLOOP_STATE_FILE" > "$here/old"; exit 1; fi
        SUPERLOOP_STATE_FILE=$(cat "$here/old") superloop state checkpoint --summary stale >&2
        printf '[]\\n\\377\\n{"kind": "update", "time": "x"}\\n{"kind": "checkp' >> "$SUPERLOOP_STATE_FILE"
        for n in $(seq 10); do superloop state checkpoint --summary "writer $n" & done; wait
        superloop state update --status COMPLETED 2>/dev/null || touch done
    """)
    run = node.run(repo, agent, check="test -f done")
    numbers = [f"ck-{n:04}" for n in range(1, 11)]
    assert (
        sorted(run.result.answer.split())
        == [checkpoint.id for checkpoint in run.record.checkpoints]
        == numbers
    )
    assert {checkpoint.summary for checkpoint in run.record.checkpoints} == {
        f"writer {n}" for n in range(1, 11)
    }


def test_in_a_job_completed_only_asks_for_the_gate_and_three_errors_block(node, repo, script):
    agent = script("""
        attempt 1 && exec superloop state update --status COMPLETED --evidence 'I looked.'
        for n in 1 2 3; do superloop state error --step parse --error "Bad byte $n"; done; hang
    """)
    run = node.run(repo, agent, check="false")
    assert (run.reason, len(agent.calls())) == ("three_strikes", 2)
    assert "parse: Bad byte 3" in run.detail


def test_a_long_runs_resume_prompt_stays_under_16_kb(node, repo, script):
    entries = "; ".join(
        f"yes '{json.dumps({'time': 1, **entry}, ensure_ascii=False)}' | head -50 >> $SUPERLOOP_STATE_FILE"
        for entry in [
            {"kind": "checkpoint", "summary": "长" * 900, "verification": "长" * 900},
            {"kind": "update", "action": "长" * 900, "next": "长" * 900, "done": ["长" * 900, "gone.csv"]},
        ]
    )
    flood = f"yes {'长' * 100} | head -120"
    agent = script(f"{entries}; seq -f {'f' * 90}%g 200 | xargs touch; {flood}")
    run = node.start(repo, agent, check=f"{flood}; false", revive_after=0.1)
    node.when(run, lambda now: now.at_rest)
    assert len(agent.calls()) == 6
    assert max(len(call.prompt.encode()) for call in agent.calls()) < 16_000


def test_tell_reaches_the_next_call(node, repo, script):
    agent = script("attempt 1 && mark working && await told && exit; touch done")
    run = node.start(repo, agent, check="test -f done")
    agent.reached("working")
    node.cli("tell", run.id, "Use {{ tabs }} and $(spaces).")
    agent.mark("told")
    node.settled(run)
    assert ["Use {{ tabs }} and $(spaces)." in call.prompt for call in agent.calls()] == [False, True]


def test_a_hand_kept_run_needs_no_service_and_completes_only_on_evidence(new_node, repo):
    node = new_node()

    def state(*args, code=0):
        return node.cli(*args, cwd=repo.path, code=code)

    run = state(
        "state", "init", "--goal", "Merge", "--check", "test -f done", "--stage", "Read"
    ).stdout.strip()
    writers = [node.spawn("state", "checkpoint", "--summary", n, cwd=repo.path) for n in range(10)]
    said = sorted(writer.communicate()[0].strip() for writer in writers)
    assert said == [f"ck-{n:04}" for n in range(1, 11)]
    rungs = [state("state", "error", run, "--error", "Bad", "--step", "read").stdout for _ in range(3)]
    assert [rung.split(". ")[1][:8] for rung in rungs] == ["Change s", "Take ano", "The run "]
    assert f"{run}  BLOCKED" in node.cli("resume-scan", "--all").stdout
    state("state", "update", "--stage-set", "1:COMPLETED", "--action", "Writing it")
    assert "perhaps half done: Writing it" in state("resume-scan", "--prompt-only").stdout

    assert "needs --evidence" in state("state", "update", "--status", "COMPLETED", code=2).stderr
    finish = "state", "update", run, "--status", "COMPLETED", "--evidence", "It is there."
    assert "`test -f done` exited with 1" in state(*finish, code=1).stderr
    assert repo.git("status", "--porcelain") == ""
    repo.write({"done": ""})
    state(*finish)
    assert json.loads(state("status", run, "--json").stdout)["evidence"] == "checked"
    assert state("resume-scan", "--prompt-only").stdout == ""
    assert not (node.home.path / "redis").exists()


def test_the_skill_is_installed_where_the_agent_looks(new_node, repo):
    (repo.path / ".claude").mkdir()
    assert "superloop resume-scan" in new_node().cli("skill", "install", cwd=repo.path).stdout
    assert "superloop state init" in (repo.path / ".claude/skills/superloop/SKILL.md").read_text()


def begun_by_hand(node, months, script):
    """Returns the agent that a person started, its successor, and the run."""
    successor = script("touch done")
    node.configure(f'adapter-command = "{successor}"\nstall = "1s"')
    first = script("""
        superloop state init --goal Merge --check 'test -f done' --stage Merge --unattended
        superloop state update --stage-set 1:COMPLETED --action 'Writing totals.csv'; mark recorded; await go
        marked finish && touch done && superloop state update --status COMPLETED --evidence Looked.
    """)
    process = subprocess.Popen([first.path], cwd=months, env=node.env, stdin=subprocess.DEVNULL)
    first.reached("recorded")
    run = node.engine.runs.get(manual.places(months)[0].name)
    node.when(run, lambda now: now.reason == "hand_kept" and now.record.action)
    return first, process, successor, run


def test_the_watchdog_takes_over_only_once_the_agent_is_gone(node, months, script):
    _, process, successor, run = begun_by_hand(node, months, script)
    until(lambda: node.log(run).count("Its own agent is at work") > 2)
    assert successor.calls() == []
    process.kill()
    process.wait()
    assert node.settled(run).result.evidence == "checked"
    assert "Writing totals.csv" in successor.calls()[0].prompt
    assert "Status: COMPLETED" in (run.manual_dir / "CHECKPOINT.md").read_text()


def test_an_unattended_run_that_its_own_agent_finishes_is_not_taken_over(node, months, script):
    first, process, successor, run = begun_by_hand(node, months, script)
    first.mark("finish")
    first.mark("go")
    process.wait()
    assert (node.settled(run).result.evidence, successor.calls()) == ("checked", [])


def test_where_it_cannot_tell_it_asks_and_the_question_survives_a_restart(node, months, script):
    first, process, successor, run = begun_by_hand(node, months, script)
    with manual.changing(run.manual_dir) as record:
        record.owner = record.owner.model_copy(update={"namespace": "a sandbox's"})
    first.mark("go")
    process.wait()
    assert node.settled(run).reason == "question"
    node.cli("down")
    assert f"superloop answer {run.id} take" in node.cli("status", run.id).stdout
    assert "Choose from: take, wait" in node.cli("answer", run.id, "maybe", code=2).stderr
    node.cli("answer", run.id, "Take")
    assert "no open question" in node.cli("answer", run.id, "wait", code=2).stderr
    assert (node.settled(run).status, len(successor.calls())) == ("COMPLETED", 1)


def test_on_a_terminal_a_question_is_asked_inline(node, repo):
    own, theirs = os.openpty()
    agent = f"{sys.executable} -I -m superloop.demo.diagnose"
    repo.commit(
        {file.name: file.read_text() for file in (Path(stage.__file__).parent / "project").glob("*.py")}
    )
    words = ["start", "-w", "diagnose", "Too low", "-d", repo, "--adapter-command", agent, "--max-calls", "2"]
    process = subprocess.Popen(
        ["superloop", *words], env=node.env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while b"Your choice" not in shown:
        shown += os.read(own, 4096)
    os.write(own, b"nonsense\n1 with care\n")
    with suppress(OSError):  # the terminal closes with the command
        while more := os.read(own, 4096):
            shown += more
    os.close(own)
    assert process.wait() == 3
    assert all(text in shown for text in (b"is not an answer", b"with care", b"budget_spent"))


def test_the_file_of_its_job_is_all_that_an_agent_needs(node, repo, script):
    agent = script("env -u SUPERLOOP_RUN superloop state checkpoint --summary Half && touch done")
    assert node.run(repo, agent, check="test -f done").record.checkpoints[0].summary == "Half"
