"""A diagnosis through kills, from one run to the next, outside git, and at its close."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.engine.submit.drafter import Drafter
from superloop.model.errors import BadInput
from superloop.model.settings import Settings
from tests.harness.diagnose import (
    CHECK,
    PROJECT,
    mended,
    probed,
    prompt_of,
    ranking,
    recorded,
    review,
    steps_of,
    team,
    titles,
    triage,
)
from tests.harness.repo import Repo
from tests.harness.waiting import until

OPTIONS = {"workflow": "diagnose", "topic": "bug", "autonomous": True, "check": CHECK}
LOG = "docs/hypo-driven-ps/2026-01-02-bug/bug-log.md"


def test_kills_in_a_call_a_probe_and_the_writing_of_the_log_repeat_no_entry(node, repo, script, tmp_path):
    repo.commit(PROJECT)
    # git runs this filter on the log after it is written, and before it is committed.
    trap, caught = tmp_path / "trap", tmp_path / "caught"
    trap.write_text(
        f"cat > {trap}.seen\n"
        f"if grep -q 'ruled out' {trap}.seen && ! test -e {caught}; then echo $$ > {caught}; sleep 600; fi\n"
        f"cat {trap}.seen\n"
    )
    repo.git("config", "filter.trap.clean", f"sh {trap}")
    repo.write({".git/info/attributes": "*-log.md filter=trap"})
    supervisor = "$(cut -d' ' -f4 /proc/$PPID/stat)"
    (tmp_path / "probe").write_text(f"mkdir {tmp_path}/once && kill -9 {supervisor}; exit 1")
    agent = team(
        script,
        {
            "R00/triage": triage(),
            "R00/frame": ranking("", ""),
            "R01/diagnostic": probed("false", probe=f". {tmp_path}/probe"),
            "R01/rerank": ranking("H02"),
            "R02/repair": f"attempt 1 && echo half > app && kill -9 $$; {mended()}",
        },
    )
    run = node.start(repo, agent, **OPTIONS)
    filter_pid = int(until(lambda: caught.exists() and caught.read_text(), lambda: node.log(run)))
    job = next(
        parent for parent in psutil.Process(filter_pid).parents() if parent.name() not in ("sh", "git")
    )
    job.send_signal(signal.SIGKILL)

    run = node.settled(run)
    assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), node.log(run)
    for step in ("R01/probe", "R01/record-2", "R02/repair"):
        assert node.counted(run, step) == ["interruption", "success"]
    assert titles(recorded(repo, run, "log.md"))[3:] == [
        "R01-H01 ruled out",
        "R01 board",
        "R02-H02 confirmed",
        "R02-H02 fixed",
        "R02 solved",
    ]
    assert titles(recorded(repo, run, "R01-H01.md")) == [
        "R01-H01.1 diagnostic",
        "R01-H01.1 diagnostic-review",
    ]


def test_a_topic_goes_on_with_its_round_and_language_but_not_an_unreviewed_repair(node, repo, script):
    repo.commit({f"pkg/{name}": text for name, text in PROJECT.items()})
    agent = team(
        script,
        {
            "R00/triage": triage(language="Deutsch"),
            "R01/repair": "echo unreviewed > other; hang",
        },
    )
    first = node.start(repo.path / "pkg", agent, **OPTIONS)
    agent.reached()
    with pytest.raises(BadInput, match=f"Run {first.id} is still on the topic bug"):
        node.start(repo.path / "pkg", agent, **OPTIONS)
    first = node.cancel(first)
    assert repo.read(first.work.branch, "pkg/other") == "unreviewed"

    second = node.run(repo.path / "pkg", agent, **OPTIONS)
    assert (second.status, second.result.evidence) == ("COMPLETED", "checked"), node.log(second)
    assert steps_of(agent)[-4:] == ["R01/triage", "R01/rerank", "R02/repair", "R02/repair-review"]
    assert "Write in Deutsch." in prompt_of(agent, "R01/triage")
    assert repo.read(second.work.branch, "pkg/other") == "fine"
    assert "+unreviewed" in recorded(repo, second, "failed-fixes/R01-H01.patch")
    assert "confirmed, in repair" in recorded(repo, first, "board.md")
    assert "**Latest round:** R02" in recorded(repo, second, "board.md")
    log = recorded(repo, second, "log.md")
    assert log.startswith(recorded(repo, first, "log.md"))
    assert len(set(titles(log))) == len(titles(log))


def test_a_cure_that_was_cancelled_before_its_gate_completes_on_the_next_run(node, repo, script):
    repo.commit(PROJECT)
    steps = {"R01/diagnostic": probed(bad_data=True), "R01/diagnostic-review": review(bad_data=True)}
    agent = team(script, steps | {"R01/harden": "echo half > app; hang"})
    first = node.start(repo, agent, **OPTIONS)
    agent.reached()
    node.cancel(first)
    second = node.run(repo, agent, **OPTIONS)
    assert (second.status, second.result.evidence, steps_of(agent)[-1]) == (
        "COMPLETED",
        "checked",
        "R01/rerank",
    )


def test_an_earlier_runs_approval_is_no_evidence_so_its_cure_is_reviewed_again(node, repo, script):
    repo.commit(PROJECT)
    steps = {"R01/diagnostic": probed(bad_data=True), "R01/diagnostic-review": review(bad_data=True)}
    agent, options = team(script, steps | {"R01/harden": "hang"}), OPTIONS | {"check": "true"}
    first = node.start(repo, agent, **options)
    agent.reached()
    node.cancel(first)
    second = node.run(repo, agent, **options)
    assert (second.result.evidence, steps_of(agent)[-2:]) == ("reviewed", ["R01/rerank", "R01/repair-review"])


@pytest.mark.parametrize("as_url", [False, True], ids=["folder", "url"])
def test_a_topics_latest_branch_is_found_until_it_is_merged(repo, tmp_path, as_url):
    def found(topic="bug"):
        settings = Settings(
            workflow="diagnose",
            adapter_command="true",
            topic=topic,
            target=f"file://{repo}" if as_url else str(repo),
        )
        result = Drafter(Home(tmp_path), Caller.this_process()).draft("Find it", settings)
        return result.start.commit, result.inherited

    base = repo.git("rev-parse", "HEAD")
    for name, files in {"b": {LOG: "1"}, "a": {LOG: "12"}}.items():
        repo.git("checkout", "--quiet", "-b", f"superloop/{name}")
        latest = repo.commit(files)
    repo.git("checkout", "--quiet", "-b", "superloop/c", "main")
    repo.commit({LOG.replace("bug", "other-bug"): "another topic"})
    repo.git("checkout", "--quiet", "main")
    moved_on = repo.commit({"README": "More."})
    assert found() == (base, latest)
    assert found("new") == (moved_on, None)
    repo.git("merge", "--quiet", "--no-edit", "superloop/a")
    assert found() == (repo.git("rev-parse", "HEAD"), None)


def test_without_git_it_is_refused_and_in_place_says_what_is_given_up(node, script, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (folder / "app").write_text("broken\n")
    agent = team(
        script, {"R01/diagnostic": f"for log in $record/*-log.md; do echo forged > $log; done; {probed()}"}
    )
    command = [
        "start",
        "坏了 / it is broken",
        "-w",
        "diagnose",
        "--autonomous",
        "--check",
        CHECK,
        "--adapter-command",
        agent,
    ]
    refusal = node.cli(*command, cwd=folder, code=2).stderr
    assert "`git init`" in refusal
    assert "--in-place" in refusal

    said = node.cli(*command, "--in-place", cwd=folder).stderr
    assert "gives up isolation" in said
    assert "may not change docs/" in said
    assert (folder / "app").read_text() == "mended\n"
    (log,) = folder.glob("docs/hypo-driven-ps/*-坏了-it-is-broken-*/*-log.md")
    assert "forged" not in log.read_text()
    assert titles(log.read_text())[0].startswith("R00 triage")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({".gitignore": "docs/\n"}, "git ignores docs"),
        ({LOG.replace("log.md", "board.json"): "<<<<"}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_kept_stops_the_run_before_any_call(node, script, tmp_path, files, cause):
    agent = team(script)
    run = node.run(Repo(tmp_path / "project", files), agent, **OPTIONS)
    assert (run.status, agent.calls()) == ("BLOCKED", [])
    assert cause in run.detail


def attended(node, repo, agent, typed):
    """`start` on a terminal, at which all of this is typed."""
    keyboard, terminal = pty.openpty()
    options = ["-w", "diagnose", "--topic", "bug", "--check", CHECK, "--adapter-command", str(agent)]
    command = [sys.executable, "-I", "-m", "superloop", "start", "Broken", *options]
    os.write(keyboard, typed.encode())
    process = subprocess.Popen(
        command, cwd=repo, env=node.env, stdin=terminal, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    os.set_blocking(keyboard, False)
    screen = bytearray()

    def ended():
        with suppress(OSError):
            screen.extend(os.read(keyboard, 1 << 20))
        return process.poll() is not None

    try:
        until(ended, screen.decode)
    finally:
        process.kill()
        os.close(keyboard)
    return process.returncode


def test_at_a_terminal_the_user_keeps_cleans_up_or_merges(node, repo, script):
    main = repo.commit(PROJECT)
    agent = team(script, {"R00/rerank": ranking("H01")})
    assert attended(node, repo, agent, "stop\nmerge\nclean\n") == 1
    assert repo.branches() == {"main"}
    assert attended(node, repo, agent, "stop\n\n") == 1
    assert (len(repo.branches()), repo.git("rev-parse", "main")) == (2, main)
    assert attended(node, repo, agent, "go\nmerge\n") == 0
    assert (repo.path / "app").read_text() == "mended\n"


def test_the_demo_rules_one_hypothesis_out_and_fixes_another_on_a_branch(new_node, tmp_path):
    shown = new_node().cli("demo", "-w", "diagnose", "--json", "--keep", tmp_path / "shop")
    assert re.findall(r"Round (R\d+) is to test (H\d+)", shown.stderr) == [("R01", "H01"), ("R02", "H02")]
    assert "The last round: R01-H01 ruled out" in shown.stderr
    assert '{"' not in shown.stderr
    run = json.loads(shown.stdout)
    assert (run["status"], run["evidence"]) == ("COMPLETED", "checked")
    log = subprocess.check_output(
        ["git", "log", "--format=%s", f"main..{run['branch']}"], cwd=tmp_path / "shop", text=True
    )
    assert log.index("R02-H02 fixed") < log.index("R02-H02 confirmed") < log.index("R01-H01 ruled out")
