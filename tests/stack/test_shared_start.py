"""Runs that start alike measure that once."""

import pytest

from superloop.engine.control.steering import resume


@pytest.fixture
def pair(idle, repo, script, tmp_path):
    """Queues two runs, does them in turn, and returns how often the second one's start was checked."""
    tally, agent = tmp_path / "tally", script("touch done")
    check = f"test -f done || {{ echo $PWD >>{tally.parent}/$(echo tally); echo In $PWD; false; }}"

    def measured(first=None, second=None, between=lambda: None, more=""):
        runs = [idle.start(repo, agent, **{"check": check + more} | (own or {})) for own in (first, second)]
        idle.work_off(runs[0])
        between()
        assert idle.work_off(runs[1]).result.evidence == "checked"
        return tally.read_text().count(runs[1].id)

    measured.check, measured.agent = check, agent
    return measured


def test_the_second_run_takes_the_first_ones_result_under_its_own_name(pair):
    assert pair() == 0
    second = pair.agent.calls()[1]
    assert (f"work/{second.run}/gate" in second.prompt, pair.agent.calls()[0].run in second.prompt) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    "own",
    [
        {"setup": "true"},
        {"check_retries": 2},
        {"test_report": "none"},
        {"share_start": False},
        {"pass_env": "LANG_X"},
    ],
    ids=lambda own: next(iter(own)),
)
def test_other_settings_or_variables_are_measured_apart(pair, own, monkeypatch):
    monkeypatch.setenv("LANG_X", "1")
    assert pair(second=own) > 0


def test_a_copied_file_that_has_changed_is_measured_again(pair, repo):
    repo.commit({".gitignore": ".env\n"})
    repo.write({".env": "A=1"})
    assert pair({"copy": ".env"}, {"copy": ".env"}, lambda: repo.write({".env": "A=2"})) > 0


@pytest.mark.parametrize("where", ["command", "repository", "script"])
def test_a_check_that_may_depend_on_the_run_is_never_shared(pair, repo, tmp_path, where):
    (outside := tmp_path / "outside.sh").write_text(": $SUPERLOOP_RUN")
    if where == "repository":
        repo.commit({"helper.sh": ": $SUPERLOOP_RUN"})
    assert pair(more={"command": " && : $SUPERLOOP_RUN", "script": f" && sh {outside}"}.get(where, "")) > 0


@pytest.mark.parametrize("spelled", ["{}/outside.sh", "$KIT/outside.sh", '"${{KIT}}/out side.sh"'])
def test_a_script_that_has_changed_is_measured_again_however_it_is_named(
    pair, tmp_path, monkeypatch, spelled
):
    monkeypatch.setenv("KIT", str(tmp_path))
    (outside := tmp_path / spelled.partition("/")[2].strip('"')).write_text("true")
    own, more = {"pass_env": "KIT"}, f" && sh {spelled.format(tmp_path)}"
    assert pair(own, own, lambda: outside.write_text(": changed"), more) > 0


@pytest.mark.parametrize("then", ["left", "cancelled", "continued"])
def test_the_result_of_a_run_that_got_stuck_is_not_passed_on(idle, repo, script, tmp_path, then):
    """A person may have mended what the check needs, and the old failure would then be false evidence."""
    check, agent = f"test -d {tmp_path}/database", script("touch done", planner="exit 1")
    first, second = (idle.start(repo, agent, check=check, max_calls=1) for _ in range(2))
    idle.work_off(first)
    (tmp_path / "database").mkdir()
    if then == "cancelled":
        idle.cancel(first)
    if then == "continued":
        resume(idle.engine, idle.get(first), None, {"max_calls": 2})
    assert idle.work_off(second).result.evidence is None


def test_runs_on_two_slots_wait_for_one_measurement(morning, tmp_path):
    check = f"test -f done || {{ mkdir -p {tmp_path}/seen; touch {tmp_path}/seen/$$; sleep 1; false; }}"
    runs = morning.batch(*({"goal": f"touch done {name}", "check": check} for name in "abcd"))
    assert {run.result.evidence for run in runs} == {"checked"}
    assert len([*(tmp_path / "seen").iterdir()]) == 2
