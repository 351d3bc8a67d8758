"""Settings, as they are layered and as people write them."""

import shutil
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.config.load import node_config, run_settings
from superloop.engine.submit import agent_selection
from superloop.model.durations import deadline_time
from superloop.model.errors import BadInput
from superloop.workflow import registry


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).folder(".")
    return home


def test_options_beat_variables_which_beat_the_target_which_beats_the_home(home, repo, monkeypatch):
    home.config.write_text('name = "home"\nlanguage = "home"\nbase = "home"\nmax-calls = 1')
    repo.write({"superloop.toml": '\ufeffName = "target"\r\nlanguage = "target"\r\nbase = "target"'})
    monkeypatch.setenv("SUPERLOOP_NAME", "variable")
    monkeypatch.setenv("SUPERLOOP_LANGUAGE", "variable")
    settings = run_settings(home, Caller.this_process(), {"target": str(repo), "name": "option"})
    assert (settings.name, settings.language, settings.base, settings.max_calls) == (
        "option",
        "variable",
        "target",
        1,
    )


@pytest.mark.parametrize(
    "toml", ['adapter-command = "x"', '[agents.claude]\nwrapper = "x"', 'notify = "x://"']
)
def test_a_target_chooses_no_program_and_no_endpoint(home, repo, toml):
    repo.write({"superloop.toml": toml})
    with pytest.raises(BadInput, match="cannot be set here"):
        run_settings(home, Caller.this_process(), {"target": str(repo)})


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("[agents.claude]\nreserve = 20", r"agents.claude.reserve: .* \(got 20\)"),
        ("[agents.claude]\nparallel = 2", "agents.claude.parallel is not a setting"),
        ('[agents.claude]\nenv = "KEY=a-secret"', r"agents.claude.env: [^(]*$"),
        ('deadline = "25:00"', "a clock time such as 07:00"),
    ],
)
def test_a_mistake_is_named_and_a_secret_is_not_quoted(home, toml, said):
    home.config.write_text(toml)
    with pytest.raises(BadInput, match=said):
        run_settings(home, Caller.this_process(), {})


def test_the_example_loads(home):
    shutil.copy(Path(__file__).parents[2] / "examples" / "config.toml", home.config)
    agents, fallback = agent_selection.select(
        registry.get("task"), run_settings(home, Caller.this_process(), {}), ""
    )
    assert (agents["planner"].label, agents["worker"].reserve) == ("claude:haiku", 0.2)
    assert (fallback.command, fallback.max_parallel, node_config(home).daily_cost) == (["codex"], 2, 50)


def test_a_deadline_is_the_next_such_time_or_counts_from_the_start():
    evening, morning = (
        datetime.fromisoformat(time).timestamp() for time in ("2027-01-04 22:00", "2027-01-05 07:00")
    )
    assert deadline_time("7:00", evening, None) == morning
    assert deadline_time("07:00", 0, None, ZoneInfo("Europe/Berlin")) == 6 * 3600
    assert (deadline_time("2h", evening, None), deadline_time("2h", evening, 100)) == (None, 7300)
