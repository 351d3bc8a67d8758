"""The rules of `diagnose`, each against an agent that tries to break it."""

import pytest

from superloop.engine.control import steering
from tests.harness.diagnose import (
    CHECK,
    PROJECT,
    UNTESTABLE,
    diagnosis,
    entry,
    hardening,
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
from tests.harness.script import say


@pytest.fixture
def diagnose(node, repo):
    repo.commit(PROJECT)
    defaults = {"workflow": "diagnose", "topic": "bug", "autonomous": True, "check": CHECK}
    return lambda agent, **options: node.run(repo, agent, **defaults | options)


@pytest.fixture
def answer(node):
    def give(run, choice, note=None):
        steering.answer(node.engine, run, choice, note)
        return node.settled(run)

    return give


def test_only_an_approved_result_is_logged_and_nothing_unconfirmed_is_repaired(
    diagnose, answer, repo, script
):
    vandal = 'echo mended > app; echo "## R01-H01 confirmed" > $record/bug-log.md; git commit -qam Fixed'
    agent = team(
        script,
        {
            "R01/diagnostic": f"{vandal}; {probed(probe=CHECK, digest='CLAIM')}",
            "R01/diagnostic-2": probed(digest="CLAIM"),
            "R01/diagnostic-review": f"echo mended > app; {say(review('rediagnose', issues=['A mock.']))}",
            "R01/diagnostic-3": diagnosis(probe="", digest="CLAIM"),
        },
    )
    run = diagnose(agent)
    assert (run.status, run.reason) == ("BLOCKED", "question")
    assert list(run.question.choices) == ["test-H01", "new", "reframe", "stop"]
    assert "That was undone before the probe was run" in prompt_of(agent, "R01/diagnostic-2")
    assert "exited with 1" in prompt_of(agent, "R01/diagnostic-2")
    assert "A mock." in prompt_of(agent, "R01/diagnostic-3")
    assert "CLAIM" not in prompt_of(agent, "R01/rerank")

    run = answer(run, "stop")
    assert (run.status, run.reason) == ("FAILED", "unsolved")
    assert not any("repair" in step for step in steps_of(agent))
    assert repo.git("log", "--oneline", f"main..{run.work.branch}", "--", "app") == ""
    log = recorded(repo, run, "log.md")
    assert "CLAIM" not in log
    assert [title for title in titles(log) if "H01" in title] == ["R01-H01 undecidable"]
    edits = repo.git("log", "--format=", "--numstat", run.work.branch, "--", "*-log.md").splitlines()
    assert {line.split()[1] for line in edits} == {"0"}
    assert titles(recorded(repo, run, "R01-H01.md")) == [
        f"R01-H01.{number} diagnostic{part}{attempt}"
        for number, attempt in [(1, ""), (1, " (attempt 2)"), (2, "")]
        for part in ("", "-review")
    ]


def test_a_path_in_place_of_a_command_costs_no_review_and_no_try(diagnose, node, repo, script):
    as_path = f'{probed()} | sed "s|sh $probes|$probes|"'
    agent = team(
        script,
        {
            "R01/diagnostic": f"if attempt 1; then {as_path}; else {probed()}; fi",
            "R01/repair": mended(regression="tests/regression.sh"),
        },
    )
    run = diagnose(agent)
    assert (run.status, run.result.evidence) == ("COMPLETED", "checked"), node.log(run)
    calls = ["diagnostic", "diagnostic", "diagnostic-review", "repair", "repair-2", "repair-review"]
    assert steps_of(agent)[2:] == [f"R01/{call}" for call in calls]
    assert "not only a file's path" in prompt_of(agent, "R01/diagnostic").partition("RESUME")[2]
    assert "not only a file's path" in prompt_of(agent, "R01/repair-2")
    assert "**Decision:** reject" not in recorded(repo, run, "R01-H01.md")


def test_the_user_is_briefed_and_the_orchestrator_can_neither_confirm_nor_drop(
    diagnose, answer, node, script
):
    confirm = say(ranking(entry("H01", state="confirmed and fixed"), "H03"))
    drop = say(ranking("H03"))
    honest = say(ranking("H03", entry("H01", state="not needed", why="H02 covers it")))
    agent = team(
        script,
        {
            "R00/frame": ranking(
                "", "", entry(description="[red]Third", likelihood="low", difficulty="medium")
            ),
            "R01/diagnostic": probed("false"),
            "R01/rerank": f"case $SUPERLOOP_ATTEMPT in 1) {confirm};; 2) {drop};; *) {honest}; esac",
        },
    )
    run = diagnose(agent, autonomous=False)
    assert "Third (likelihood: low · difficulty: medium)" in run.question.text
    assert steps_of(agent) == ["R00/triage", "R00/frame"]
    steering.tell(node.engine, run, "Mind the cache.")

    run = answer(run, "test-H02", "It began on Monday.")
    assert "Mind the cache." in prompt_of(agent, "R01/diagnostic")
    assert "It began on Monday." in prompt_of(agent, "R01/diagnostic")
    assert node.counted(run, "R01/rerank") == ["strike", "strike", "success"]
    assert "leaves out H01" in prompt_of(agent, "R01/rerank")
    assert "Round R02 is to test H03" in run.question.text
    assert "The last round: R01-H02 ruled out" in run.question.text
    (log,) = run.placement.workspace.glob("docs/*/*/bug-log.md")
    assert "**H01 is now not needed:** H02 covers it" in log.read_text()
    rows = [line.split() for line in node.cli("status", run.id).stdout.splitlines()]
    assert ["H02", "-", "ruled", "out", "high", "low", "A", "suspect"] in rows


def test_a_test_that_proves_nothing_is_reworked_and_is_not_a_try(diagnose, node, repo, script):
    hidden = {"test_files": ["other"], "fix_files": ["app", "tests/regression.sh"]}
    agent = team(
        script,
        {
            "R00/triage": triage(success_commands=[CHECK]),
            "R01/repair": mended(test="true"),
            "R01/repair-2": mended(test="true", **hidden),  # so that it would fail by being absent
            "R01/repair-3": mended("echo worse > app"),
            **hardening("echo checks > guard"),
        },
    )
    run = diagnose(agent, check=None)
    assert (run.status, run.result.evidence) == ("COMPLETED", "self-checked"), node.log(run)
    assert "passes without the fix" in prompt_of(agent, "R01/repair-2")
    assert "+mended" in prompt_of(agent, "R01/repair-review")
    assert "board.json" not in prompt_of(agent, "R01/repair-review")
    assert repo.read(run.work.branch, "guard") == "checks"
    lines = recorded(repo, run, "R01-H01.md").splitlines()
    decisions = [line.split()[-1] for line in lines if "**Decision:**" in line]
    assert decisions == ["approve", "rework", "rework", "reject", "approve", "approve"]
    assert all(
        line.startswith("hypo-driven-ps(")
        for line in repo.git("log", "--format=%s", f"..{run.work.branch}").splitlines()
    )


def test_three_failed_repairs_are_saved_and_rolled_back_and_question_the_design(
    diagnose, answer, repo, script
):
    repo.commit({".gitignore": "*.patch\n"})
    suite = "grep -q fine other"
    first, second = (say(triage(suite_commands=commands)) for commands in ([suite, CHECK], [suite]))
    damage = r"echo mended > app; rm -f other; printf '\0\1' > blob; rm -f $record/*-probes/*/probe.sh"
    agent = team(
        script,
        {
            "R00/triage": f"if attempt 1; then {first}; else {second}; fi",
            "R01/repair|R01/repair-[23]": mended(damage),
        },
    )
    run = diagnose(agent)
    assert "must pass now" in prompt_of(agent, "R00/triage").partition("RESUME")[2]
    assert "3 fixes broke something else" in run.question.text
    run = answer(run, "continue")
    assert (next(iter(run.question.choices)), run.question.recommended) == ("fix-H01", "new")
    run = answer(run, "stop")

    assert "confirmed, fix failed" in recorded(repo, run, "board.md")
    assert repo.git("diff", "--name-only", "main", run.work.branch, "--", ":!docs") == ""
    assert recorded(repo, run, "probes/R01-H01/probe.sh") == "exit 0"
    assert "hypo-driven-ps(fix-failed): R01-H01" in repo.git("log", "--format=%s", run.work.branch)
    repo.git("checkout", "--quiet", run.work.branch)
    repo.git("apply", *repo.path.glob("docs/*/*/bug-probes/failed-fixes/R01-H01.patch"))
    assert [(repo.path / name).read_bytes() for name in ("app", "blob")] == [b"mended\n", b"\0\1"]
    assert not (repo.path / "other").exists()


def test_a_costly_fix_waits_for_a_person_however_its_cost_comes_out(diagnose, answer, repo, script):
    agent = team(
        script,
        {
            "R01/diagnostic-review": review(costs=["irreversible"]),
            "R0?/repair-review": review(costs=["irreversible", "new_dependency"]),
        },
    )
    run = diagnose(agent)
    assert "a migration" in run.question.text
    run = answer(run, "defer")
    assert run.question.recommended == "fix-H01"
    assert not any("repair" in step for step in steps_of(agent))

    run = answer(run, "fix-H01")
    assert "a new dependency" in run.question.text
    assert "a migration" not in run.question.text
    run = answer(run, "defer")
    assert (run.placement.workspace / "app").read_text() == "broken\n"

    run = answer(answer(run, "fix-H01"), "keep")
    assert (run.status, run.result.evidence) == ("COMPLETED", "checked")
    assert "+mended" in recorded(repo, run, "failed-fixes/R02-H01.patch")
    assert not any("layered validation" in call.prompt.lower() for call in agent.calls())


@pytest.mark.parametrize(
    ("repeats", "one_in", "fails_at", "logged"),
    [(None, 2, 7, "**Success criterion:** not met yet"), (3, 1, 6, "R01 not solved after all")],
    ids=["as the triage measured", "as the user requires, at the last gate"],
)
def test_lucky_passes_do_not_solve_a_flaky_symptom(
    diagnose, script, tmp_path, repeats, one_in, fails_at, logged
):
    runs = tmp_path / "runs"
    check = f"{CHECK} && echo >> {runs} && test $(wc -l < {runs}) != {fails_at}"
    agent = team(script, {"R00/triage": triage(fails_one_in=one_in)})
    run = diagnose(agent, check=check, iterations=1, repeats=repeats)
    assert (run.status, run.reason, runs.read_text()) == ("FAILED", "unsolved", "\n" * fails_at)
    assert logged in prompt_of(agent, "R01/rerank")


def test_an_outside_cause_completes_only_on_the_users_word(diagnose, answer, repo, script):
    agent = team(
        script,
        {
            "R01/diagnostic": probed(outside_cause=True, fix="Retry, and count the retries."),
            "R01/repair": mended("echo retries > app", test="grep -q retries app"),
        },
    )
    run = diagnose(agent)
    assert "Retry, and count the retries." in run.question.text
    run = answer(run, "mitigate")
    assert "the success criterion is not met" in run.question.text
    run = answer(run, "accept")
    assert (run.status, run.result.evidence, repo.read(run.work.branch, "app")) == (
        "COMPLETED",
        "accepted",
        "retries",
    )


def test_a_problem_that_no_command_can_test_is_delivered_as_reviewed(diagnose, node, repo, script):
    run = diagnose(team(script, UNTESTABLE), check=None)
    assert (run.status, run.result.evidence) == ("COMPLETED", "reviewed"), node.log(run)
    assert repo.read(run.work.branch, "answer.md") == "Because."


def test_layered_validation_follows_a_bad_data_fix_and_cannot_undo_it(diagnose, repo, script):
    agent = team(script, hardening("echo checks > guard; echo broken > app"))
    run = diagnose(agent)
    assert (run.status, run.result.evidence, repo.read(run.work.branch, "app")) == (
        "COMPLETED",
        "checked",
        "mended",
    )
    assert "guard" not in repo.files(run.work.branch)
    assert [call.step for call in agent.calls() if "Layered validation" in call.prompt] == ["R01/harden"]


def test_an_empty_board_takes_new_directions_or_a_new_framing(diagnose, answer, script):
    agent = team(
        script,
        {
            "R01/diagnostic": probed("false"),
            "R01/frame": ranking("", symptom="It is the other file."),
            "R02/diagnostic": probed(outside_cause=True),
        },
    )
    run = answer(diagnose(agent), "new", "Try the disk.")
    assert "asks for new directions" in prompt_of(agent, "R01/rerank-2")
    assert "Try the disk." in prompt_of(agent, "R01/rerank-2")
    run = answer(answer(run, "reframe"), "accept")
    assert "**Symptom:** It is the other file." in prompt_of(agent, "R02/diagnostic")
    assert (run.status, run.result.evidence) == ("COMPLETED", "accepted")
    assert "Nothing was built" in run.result.answer
