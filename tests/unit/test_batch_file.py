"""Batch files, as people write them and as spreadsheets save them."""

import json
from pathlib import Path

import pytest

from superloop.config.batch import read_batch
from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.model.batch import Budget
from superloop.model.errors import BadInput

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return Home(tmp_path / "home")


@pytest.fixture
def read(tmp_path, home):
    def saved_and_read(suffix, text):
        path = tmp_path / f"batch.{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_batch(path, home, Caller.this_process())

    return saved_and_read


def test_the_example_loads(home):
    batch = read_batch(EXAMPLES / "batch.yaml", home, Caller.this_process())
    model, checkout, backport = batch.entries
    assert batch.budget == Budget(max_cost=40, max_calls=100)
    assert model.settings.check == ["pytest -q", 'python -c "from shop.models import Coupon"']
    assert (checkout.needs, checkout.settings.workflow) == (["model"], "review")
    assert (backport.goal, backport.settings.base) == ("Backport the fix for #412", "1.10")
    assert backport.where.endswith("batch.yaml: entry 3 (backport)")


A = {"name": "a", "goal": "Tidy, then café", "check": ["x", "y"]}
B = {"Name": "b", "goal": "Two", "Max-Calls": 3, "needs": ["a"], "check": None}
YAML = "- {name: a, goal: 'Tidy, then café', check: [x, y]}\n- {name: b, goal: Two, max_calls: 3, needs: a}\n"
CSV = 'name|goal|check|max-calls|needs\na|"Tidy, then café"|"x\ny"||\nb|Two||3|a\n'
SHEET = (
    "\ufeffGoals, March||||\n||||\n"
    + CSV.replace("goal|check|max-calls", "GOAL| Check |Max Calls")
    + "||||\n"
)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("yaml", YAML),
        ("YML", f"\ufeff---\nRuns:\n{YAML}---\n".replace("\n", "\r\n")),
        ("json", json.dumps([A, B])),
        ("json", json.dumps({"runs": [A, B]}, indent=1)),
        ("jsonl", f"{json.dumps(A)}\n\n{json.dumps(B)}"),
        ("csv", CSV.replace("|", ",")),
        ("csv", SHEET.replace("|", ";").replace("\n", "\r\n")),
        ("csv", "sep=;\n" + CSV.replace("|", ";").replace('"Tidy, then café"', "Tidy, then café")),
        ("tsv", SHEET.replace("|", "\t")),
    ],
)
def test_every_format_says_the_same(read, suffix, text):
    found = [
        (e.settings.name, e.goal, e.settings.check, e.settings.max_calls, e.needs)
        for e in read(suffix, text).entries
    ]
    assert found == [("a", "Tidy, then café", ["x", "y"], None, []), ("b", "Two", [], 3, ["a"])]


def test_a_single_column_keeps_its_commas(read):
    assert [e.goal for e in read("csv", 'Goal\nOne, two\n"a; b"\n').entries] == ["One, two", "a; b"]


def test_a_cell_may_name_several_needs(read):
    assert read("csv", "name;goal;needs\na;1\nb c;2\n;3;a, b c, a").entries[2].needs == ["a", "b c"]


def test_yaml_values_stay_text_where_text_is_meant(read):
    (entry,) = read(
        "yaml", "- {goal: 1:30, language: no, base: 1.10, name: 007, check: true, in-place: no}"
    ).entries
    settings = entry.settings
    assert (entry.goal, settings.language, settings.base, settings.name) == ("1:30", "no", "1.10", "007")
    assert (settings.check, settings.in_place) == (["true"], False)


def test_yaml_anchors_and_merges_work(read):
    one, two = read("yaml", "- &one {goal: a, check: x, name: n}\n- {<<: *one, name: m}").entries
    assert (two.goal, two.settings.check, one.settings.name, two.settings.name) == ("a", ["x"], "n", "m")


def test_an_entry_is_the_strongest_layer(read, home, tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    home.config.write_text("language = 'home'\nmax-calls = 9\nstall = 1\ncheck-retries = 1\niterations = 1")
    (tmp_path / "app/superloop.toml").write_text(
        "max-calls = 2\nstall = 2\ncheck-retries = 2\niterations = 2"
    )
    for key in ("STALL", "CHECK_RETRIES", "ITERATIONS"):
        monkeypatch.setenv(f"SUPERLOOP_{key}", "3")
    text = "defaults: {dir: app, check-retries: 4, iterations: 4}\nruns: [{goal: g, iterations: 5}]"
    s = read("yaml", text).entries[0].settings
    assert (s.language, s.max_calls, s.stall, s.check_retries, s.iterations) == ("home", 2, 3, 4, 5)


def test_runs_are_autonomous_unless_an_entry_says_no(read):
    entries = read("yaml", "[{goal: a}, {goal: b, autonomous: no}]").entries
    assert [entry.settings.autonomous for entry in entries] == [True, False]


def test_paths_start_at_the_file(read, tmp_path):
    (tmp_path / "goal.md").write_text("From a file\n")
    (tmp_path / "more.toml").write_text("language = 'Dutch'")
    text = "- {goal-file: goal.md, config: more.toml, runs-dir: out}\n- {goal: g, target: 'git@host:a.git'}"
    local, remote = read("yaml", text).entries
    assert (local.goal, local.settings.language) == ("From a file", "Dutch")
    assert (local.settings.target, local.settings.runs_dir) == (str(tmp_path), str(tmp_path / "out"))
    assert remote.settings.target == "git@host:a.git"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MISTAKES = [
    ("yaml", "", "has no runs"),
    ("yaml", "just words", "expected a list of runs"),
    ("yaml", "run: [{goal: a}]", "run is not one of runs, defaults and budget"),
    ("yaml", "- Fix it", "entry 1: expected keys with values"),
    ("yaml", "- {name: a}", "entry 1 (a): goal is missing"),
    ("yaml", "- {goal: [a]}", "entry 1: goal: Input should be a valid string"),
    ("yaml", "- {goal: a, goal-file: b}", "not both"),
    ("yaml", "- {goal-file: b}", "entry 1: goal-file: "),
    ("yaml", "- {goal: a, chek: b}", "entry 1: chek is not a setting. Did you mean check?"),
    ("yaml", "- {goal: Tidy, then test}", "then-test is not a setting"),
    ("yaml", "- {goal: a}\n- {goal: a, name: b, max-calls: many}", "entry 2 (b): max-calls: "),
    ("yaml", "defaults: {stall: soon}\nruns: [{goal: a}]", "defaults: stall: expected a duration"),
    ("yaml", "budget: {max-cost: -1}\nruns: [{goal: a}]", "budget: max-cost: "),
    ("yaml", "- goal: a\n  goal: b", "line 2: goal is set twice"),
    ("yaml", "- {goal: a, max-calls: 1, max_calls: 2}", "max_calls is set twice"),
    ("yaml", "- goal: Fix: it", "line 1 is not valid YAML"),
    ("yaml", "\ufeff- goal: café\r\n- goal: Fix #12", "line 2: YAML drops all from #12 on"),
    ("yaml", "- goal: a\n  check: ! grep TODO x", "line 2: YAML reads ! as a tag"),
    ("yaml", "- {goal: a}\n---\n- {goal: b}", "line 3: a second YAML document"),
    ("yaml", "- {goal: a, name: n}\n- {goal: b, name: n}", "entry 2 (n): name is taken already, by "),
    ("yaml", "- {goal: a, needs: [ghost]}", "needs ghost, but no entry has that name"),
    ("yaml", "- {goal: a, name: n, needs: n}", "(n): needs itself"),
    ("csv", "name,goal,needs\na,g,b\nb,g,c\nc,g,a\nd,g,a", "cycle: a, b, c"),
    ("json", '[{"goal": "a", "goal": "b"}]', "goal is set twice, to 'a' and 'b'"),
    ("jsonl", '{"goal": "a"}\n{"goal": \n', "line 2, column 9 is not valid JSON"),
    ("csv", "name,task\na,b", "no header row with a goal column"),
    ("csv", "goal,check,Check\na,b,c", "two check columns"),
    ("csv", "name,goal\na,Tidy, then test", "row 2: 'then test' is under no heading"),
    ("csv", 'name,goal\na,"open\nb,c', "row 2 has a quote out of place"),
    ("csv", "goal\ncafé".encode("cp1252"), "not UTF-8"),
    ("xlsx", "goal", "name ends in .yaml"),
    ("yaml", BOMB, "aliases expanded"),
    ("yaml", "[" * 20 + "]" * 20, "nested more than 16 deep"),
    ("json", "[" * 100_000, "nested too deeply"),
    ("csv", "goal\n" + "é" * 500_001, "row 2: goal is longer than 1 MB"),
    ("csv", "goal\n" + "g\n" * 50_001, "at most 50,000 runs"),
    ("yaml", "- g\n" * 50_001, "at most 50,000 runs"),
    ("yaml", f"defaults: {{goal: {'g' * 900_000}}}\nruns: [{'{},' * 60}]", "passes the limit of 50 MB"),
]


@pytest.mark.parametrize(("suffix", "text", "said"), MISTAKES, ids=[said for *_, said in MISTAKES])
def test_a_mistake_is_named_in_one_line(read, suffix, text, said):
    with pytest.raises(BadInput) as refusal:
        read(suffix, text)
    assert said in str(refusal.value)
    assert f"batch.{suffix}" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_huge_file_is_refused(tmp_path, home):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(10**10)
    with pytest.raises(BadInput, match="larger than the limit of 50 MB"):
        read_batch(tmp_path / "huge.csv", home, Caller.this_process())
