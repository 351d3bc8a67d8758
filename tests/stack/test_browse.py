"""Pages are checked in a real Chromium, by `superloop browse` and by the runs that use it."""

import json
import os
import shlex
import socket
from pathlib import Path

import pytest

from tests.harness import browser
from tests.harness.spec_agent import SMALL, proof, task
from tests.stack.test_spec import GOAL, markers, playing, read

PAGE = """<!doctype html><input id=a><input id=b><img src=lost.png><p id=sum>?</p>
<button onclick="sum.textContent = SUM">Add</button>"""
BROKEN, MENDED = PAGE.replace("SUM", "a.value + b.value"), PAGE.replace("SUM", "+a.value + +b.value")
NOISY = MENDED + "<script>fetch('/api/rates'); missing()</script>"
STEPS = ["fill", "#a", "-1", "fill", "#b", "4", "click", "text=Add", "text", "#sum", "3"]
AT_ONCE = ["script", "sum.textContent == 3 || sum.textContent"]  # `text` would wait for the right one
SERVE = "python -m http.server --bind 127.0.0.1 {port}"
CHECK = shlex.join(["superloop", "browse", "--serve", SERVE, "/index.html", *STEPS[:-3], *AT_ONCE])


@pytest.fixture
def chromium(tmp_path, monkeypatch):
    """Puts the browser on PATH. Debian's is a script that needs the usual programs."""
    browser.require()
    (program := tmp_path / "browser" / "chromium").parent.mkdir()
    program.write_text(f'#!/bin/sh\nPATH={shlex.quote(browser.PATH)} exec {browser.PROGRAM} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return {"PATH": os.environ["PATH"]}


def writes(page):
    return {"sh": f"printf %s {shlex.quote(page)} > index.html"}


def test_a_spec_run_completes_only_once_its_page_works_with_no_new_error(
    idle, openspec, chromium, repo, script
):
    repo.commit({"index.html": BROKEN})
    twists = {
        "init/*": {"answer": {"browser_verification_plan": {"required": True}, "small_task": SMALL}},
        "*/try-2/*-dev": writes(NOISY),
        "*/try-3/*-dev": writes(MENDED),
        "*-test": {"answer": {"acceptance_results": [proof(CHECK)]}},
    }
    agent = script(f'{playing(twists=twists)} < "$prompt"')
    run = idle.complete(repo, agent, goal=GOAL, workflow="spec")

    assert (run.status, run.result.evidence) == ("COMPLETED", "self-checked"), idle.log(run)
    assert markers(run) == ["CASE_VERIFICATION_EVIDENCE_MISSING"] * 2
    assert "superloop browse --serve" in agent.calls("execute-test")[0].prompt
    _, wrong, noisy = (call.prompt.partition("refused last time")[2] for call in agent.calls("execute-dev"))
    assert "It gave '-14'" in wrong
    headline = noisy.strip().partition("\n")[0]
    assert "GET /api/rates 404" in headline
    assert "missing is not defined" in headline
    assert "lost.png" not in headline

    report = read(run, "artifacts/subtask-1/try-3/verification-report.json")
    (visit,) = report["commands_run"][0]["visits"]
    assert (report["evidence_sources"], visit["errors"]) == (
        ["commands", "browser"],
        ["network: GET /lost.png 404"],
    )
    screenshot = Path(visit["screenshot"])
    assert screenshot.is_relative_to(run.placement.run_dir)
    assert screenshot.read_bytes().startswith(b"\x89PNG")
    assert json.loads(screenshot.with_suffix(".json").read_text())["steps"] == visit["steps"]


def test_an_error_that_an_earlier_subtask_brought_in_is_new(idle, openspec, chromium, repo, script):
    repo.commit({"index.html": BROKEN})
    twists = {
        "subtask-1/*-dev": writes(NOISY),
        "subtask-2/try-2/*-dev": writes(MENDED),
        "subtask-2/*-test": {"answer": {"acceptance_results": [proof(CHECK, criterion="AC-2")]}},
    }
    agent = script(f'{playing(twists=twists, tasks=[task("T1"), task("T2", criteria=["AC-2"])])} < "$prompt"')
    run = idle.complete(repo, agent, goal="Mend it. Acceptance: one; two.", workflow="spec")

    assert (run.status, markers(run)) == ("COMPLETED", ["CASE_VERIFICATION_EVIDENCE_MISSING"])
    assert "missing is not defined" in agent.calls("execute-dev")[-1].prompt
    assert str(run.placement.run_dir) not in idle.cli("summary", run.id).stdout


def test_by_hand_every_step_works_and_an_error_fails_unless_it_is_allowed(idle, chromium):
    more = "<select id=s><option>x<option>y</select><i hidden>no</i><a href=other.html>on</a>"
    (idle.folder / "index.html").write_text(MENDED + more)
    (idle.folder / "other.html").write_text("<input onkeydown='document.title = event.key'>")
    steps = [
        *STEPS,
        *shlex.split("select '#s' y value '#s' y hidden i visible a count input 2 contains body Add"),
    ]
    steps += ["goto", "other.html", "fill", "input", "-hi", "press", "input", "q", "no-errors"]
    steps += ["script", "document.title == 'q'"]
    said = idle.cli(
        "browse", "/", *steps, "--allow", "lost.png", "--screenshot", "a.png", env=chromium
    ).stdout
    assert said.count("ok ") == 16
    assert (idle.folder / "a.png").stat().st_size
    assert "ERROR  network: GET /lost.png 404" in idle.cli("browse", "/", *STEPS, env=chromium, code=1).stdout
    unseen = idle.cli(
        "browse", "/", "--allow", "lost", "--timeout", "1", "text", "i", "no", env=chromium, code=1
    )
    assert "none is on show" in unseen.stdout


def test_a_page_is_refused_unless_this_folders_server_shows_it(idle, chromium):
    def refusal(*words, code):
        return idle.cli("browse", *words, "visible", "p", env=chromium, code=code).stderr

    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "is in use" in refusal(f"http://localhost:{other.getsockname()[1]}/", code=1)
    assert "not served from this folder" in refusal("file:///index.html", code=2)
    assert "No such module" in refusal("/", "--serve", "echo No such module; exit 3", code=1)


def test_a_missing_browser_is_a_missing_program(idle, tmp_path):
    env = {"PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    assert "playwright install chromium" in idle.cli("browse", "/", *STEPS, env=env, code=127).stderr
