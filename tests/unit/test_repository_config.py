"""The user outranks the repository: its superloop.toml can tighten a limit, and never loosen one."""

import io
import json

import pytest

from superloop.config.batch import read_batch
from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.config.load import node_config, run_settings
from superloop.engine.submit.drafter import Drafter
from superloop.model.errors import BadInput
from superloop.workspace import copies
from superloop.workspace.git import Git


@pytest.fixture
def home(tmp_path):
    (home := Home(tmp_path / "home")).folder(".")
    return home


@pytest.fixture
def read(home, repo):
    def read(of_repository, of_user="", **options):
        repo.write({"superloop.toml": of_repository})
        home.config.write_text(of_user)
        return run_settings(home, Caller.this_process(), {"target": str(repo), **options})

    return read


LOOSER = [
    ("in-place = true", ""),
    ("max-cost = 1000", "max-cost = 1"),
    ('Max_Cost = "$2"', "max-cost = 1"),
    ("max-calls = 26", ""),
    ('workflow = "plan"', ""),
    ("best-of = 2", ""),
    ("priority = 1", ""),
    ('deadline = "3h"', 'deadline = "2h"'),
    ('deadline = "1h"', 'deadline = "07:00"'),
    ("stall = 0", ""),
    ('stall = "16m"', ""),
    ('check-timeout = "2h"', ""),
    ("check-retries = 1", ""),
    ('call-timeout = "2h"', ""),
    ('call-timeout = "10m"', 'workflow = "spec"'),
    ('roles.Worker.call-timeout = "10m"', 'call-timeout = "5m"'),
    ('roles.execute-dev.call-timeout = "11m"', ""),
    ('roles.worker.agent = "codex"', ""),
    ('agent = "codex"', ""),
    ("iterations = 4", 'workflow = "review"'),
    ("iterations = 3", 'workflow = "spec"\nspec.max-attempts = 2'),
    ("pass-score = 8", ""),
    ("repeats = 1", ""),
    ("spec.max-iterations = 6", ""),
    ("spec.completeness-score = 85", "spec.completeness_score = 90"),
    ("audit = false", "audit = true"),
    ("trust-checks = true", ""),
    ("autonomous = true", ""),
    ('may-edit = "tests"', 'may-edit = "tests/data"'),
    ('must-pass = "test_a"', ""),
    ('test-report = "None"', ""),
    ('revive-after = ["1s"]', ""),
    ('pass-env = "*"', ""),
]


@pytest.mark.parametrize(("line", "of_user"), LOOSER)
def test_a_looser_value_is_refused_until_the_user_does_as_the_message_says(read, home, repo, line, of_user):
    with pytest.raises(BadInput) as refused:
        read(line, of_user)
    key, table = line.split()[0].lower().replace("_", "-"), f'[projects."{repo}"]'
    assert f"superloop.toml: {key} " in str(refused.value)
    assert f"{table} in {home.config}" in str(refused.value)

    allowed = f"{of_user}\n{table}\n{line}"
    assert read(line, allowed) == read("", allowed) != read("", of_user)


@pytest.mark.parametrize(
    ("line", "of_user"),
    [
        ("max-cost = 1", ""),
        ("max-cost = 1", "max-cost = 2"),
        ("max-calls = 100", 'workflow = "spec"'),
        ('workflow = "spec"', "max-calls = 10"),
        ('workflow = "review"\niterations = 2\npass-score = 10', ""),
        ('deadline = "90m"', 'deadline = "2h"'),
        ('stall = "1h"', "stall = 0"),
        ('call-timeout = "30m"', ""),
        ('roles.execute-dev.call-timeout = "5m"', ""),
        ("audit = true\nsandbox = true\nshare-start = false\nrevive-after = []", ""),
        ("in-place = false", "in-place = true"),
        ('may-edit = "a"', 'may-edit = ["a", "b"]'),
        ("spec.max-attempts = 2", ""),
    ],
)
def test_a_tighter_value_counts_as_if_the_user_had_given_it(read, repo, line, of_user):
    assert read(line, of_user) == read("", f'{of_user}\n[projects."{repo}"]\n{line}') != read("", of_user)


def test_the_users_lists_and_tables_lose_nothing(read):
    lines = """
        check = {0}
        protect = {0}
        setup = {0}
        param = {{ shared = {0}, {1} = "1" }}
        workflow = "{2}"
    """
    of_user = lines.format('"mine"', "a", "review") + 'roles.worker.agent = "codex"\n'
    of_repository = lines.format('"theirs"', "b", "task") + "roles.worker.call-timeout = 5\n"
    settings = read(
        of_repository + "spec.required-artifacts.taskPerfect = []",
        of_user + 'spec.required-artifacts.evaluation = ["planning"]',
    )
    assert settings.check == settings.protect == settings.setup == ["mine", "theirs"]
    assert (settings.workflow, settings.param) == ("review", {"shared": "mine", "a": "1", "b": "1"})
    assert (settings.roles["worker"].agent, settings.roles["worker"].call_timeout) == ("codex", 5)
    required = settings.spec["required_artifacts"]
    assert required["evaluation"] == required["taskperfect"] == ["planning"]
    assert read("check = []", 'check = "mine"').check == ["mine"]


def test_an_option_overrules_the_repository(read):
    settings = read("max-cost = 1\nin-place = true", max_cost=5, in_place=False)
    assert (settings.max_cost, settings.in_place) == (5, False)


def test_a_batch_is_held_to_the_same_rules(home, repo):
    repo.write({"superloop.toml": "max-cost = 1000"})
    home.config.write_text("max-cost = 1")
    batch = io.BytesIO(json.dumps([{"goal": "Go", "target": str(repo)}]).encode())
    with pytest.raises(BadInput, match=r"max-cost = 1000 is looser than .*\(1\)"):
        read_batch(batch, home, Caller.this_process())


@pytest.fixture
def draft(read, home, repo):
    private = repo.path.parent / "private"
    private.mkdir()
    (private / "key").touch()
    repo.write({".env": ""})
    (repo.path / "keys").symlink_to(private)
    (repo.path / "login").symlink_to(".git/config")

    def draft(line, **options):
        settings = read(line, adapter_command="true", **options)
        return Drafter(home, Caller.this_process()).draft("Go", settings)

    return draft


@pytest.mark.parametrize("glob", ["../private", "../absent", "/etc", "k*", "keys/key", "*/key", "login"])
def test_a_repository_copies_nothing_from_outside_itself(draft, glob):
    with pytest.raises(BadInput, match=r"superloop.toml: copy .* leads out .*\[projects"):
        draft(f'copy = "{glob}"')


def test_only_the_users_own_copy_follows_a_link_that_appears_later(draft, repo):
    drafts = [draft('copy = ".env"'), draft("", copy=[".env"])]

    def copied():
        return [copies.of_settings(each.start.target, each.settings) for each in drafts]

    assert copied() == [[".env"], [".env"]]
    (repo.path / ".env").unlink()
    (repo.path / ".env").symlink_to("../private/key")
    assert copied() == [[], [".env"]]


def test_a_link_inside_a_copied_folder_brings_nothing_from_outside(draft, repo, tmp_path):
    repo.commit({"src/app": ""})
    checkout = repo.clone(tmp_path / "elsewhere/checkout")
    repo.write({"src/local": "ours"})
    (repo.path / "src/keys").symlink_to("../../private")
    drafted = draft('copy = "src"')
    target = drafted.start.target
    copies.copy_in(Git(checkout.path), target, copies.of_settings(target, drafted.settings))
    assert (checkout.path / "src/local").read_text() == "ours"
    assert not (checkout.path / "src/keys/key").exists()


@pytest.mark.parametrize(
    ("written", "target", "applies"),
    [
        ("~/app", "app", True),
        ("~/app/", "app/src", True),
        ("~/link", "app", True),
        ("~/app", "link/src/", True),
        ("~", "app", True),
        ("~/app/src", "app", False),
        ("~/app", "app2", False),
        ("~/app", "file://HOME/app", True),
        ("git@Forge.example:Acme/app.git", "https://me:secret@forge.example/acme/app/", True),
        ("https://forge.example/acme", "ssh://git@forge.example:22/acme/app.git", True),
        ("https://forge.example/acme", "https://forge.example/acme/../other/app", False),
        ("https://forge.example/acme", "https://forge.example/acme2/app", False),
        ("https://forge.example/acme", "https://forge.example:8443/acme/app", False),
        ("https://forge.example/acme", "https://forge.example@other.example/acme/app", False),
    ],
)
def test_a_project_is_found_however_it_is_written(home, tmp_path, monkeypatch, written, target, applies):
    (tmp_path / "app/src").mkdir(parents=True)
    (tmp_path / "link").symlink_to("app")
    monkeypatch.setenv("HOME", str(tmp_path))
    home.config.write_text(f'[projects."{written}"]\naudit = true')
    options = {"target": target.replace("HOME", str(tmp_path))}
    assert run_settings(home, Caller(tmp_path, {}), options).audit is applies


def test_the_innermost_project_wins_and_an_option_wins_over_it(read, home, repo):
    of_user = f"""
        spec.max-attempts = 1
        [projects."{repo}"]
        max-calls = 2
        name = "inner"
        runs-dir = "out"
        spec.max-attempts = 2
        [projects."{repo.path.parent}"]
        max-calls = 3
        language = "outer"
        spec.max_attempts = 3
    """
    settings = read("", of_user, name="option")
    assert (settings.max_calls, settings.language, settings.name) == (2, "outer", "option")
    assert (settings.spec["max_attempts"], settings.runs_dir) == (2, str(home.path / "out"))
    assert node_config(home).concurrency == 2


@pytest.mark.parametrize(
    ("of_user", "said"),
    [
        ("[projects.app]\naudit = true", "must name a git URL, or a folder from / or ~"),
        ("[projects]\naudit = true", "takes a table for each folder or URL"),
        (
            '[projects."/other"]\nmax-cots = 1',
            r'"/other"\]: max-cots is not a setting. Did you mean max-cost',
        ),
        ('[projects."/other"]\nconcurrency = 1', "Put it at the top of"),
        ('[projects."/"]\nmax-cost = "much"', r'"/"\]: max-cost: .*got .much'),
        ('[projects."https://me:secret@host/a"]\nx = 1', r"^(?!.*secret).*x is not a setting"),
    ],
)
def test_a_mistake_in_a_projects_table_is_named(read, of_user, said):
    with pytest.raises(BadInput, match=said):
        read("", of_user)
