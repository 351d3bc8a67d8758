# ruff: noqa: RUF001
"""The pure parts of `spec`: intake, commands that cannot fail, artifacts, and the change's name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superloop.config.layers import Layer, merged
from superloop.model.checks import CheckReport, CheckResult
from superloop.model.errors import BadInput
from superloop.workflows.spec import artifacts, graph, openspec
from superloop.workflows.spec.answers import Task, WriteScope
from superloop.workflows.spec.commands import cannot_fail
from superloop.workflows.spec.intake import intake_of
from superloop.workflows.spec.options import SpecOptions
from tests.harness.spec_agent import task

MARKDOWN = """## Goal
Add an export.

## Acceptance criteria
- `export --as "a; b"` works. It exits 0
- [ ] big files are
  streamed

**Constraints:** no new dependency; e.g. Pandas
"""
INTAKES = [
    (
        "目标：修复登录链路 bug。约束：不能改数据库 schema。验收：补充测试并跑通登录相关测试。",
        {
            "primary_goal": "修复登录链路 bug",
            "constraints": ["不能改数据库 schema"],
            "criteria": ["补充测试并跑通登录相关测试"],
            "evidence_plan": ["补充测试并跑通登录相关测试"],
        },
    ),
    (
        "Goal: fix the login bug. Constraints: no schema change. Acceptance: login tests pass.",
        {
            "primary_goal": "fix the login bug",
            "constraints": ["no schema change"],
            "criteria": ["login tests pass"],
            "evidence_plan": ["login tests pass"],
        },
    ),
    (
        "目标：修复登录链路 bug。验收：补测试并跑通。",
        {"primary_goal": "修复登录链路 bug", "criteria": ["补测试并跑通"]},
    ),
    (
        "目标:检查并修复登录 bug。验收:测试通过。",
        {"primary_goal": "检查并修复登录 bug", "criteria": ["测试通过"]},
    ),
    (
        "goal: find and fix the login bug. acceptance: add tests; they pass.",
        {"primary_goal": "find and fix the login bug", "criteria": ["add tests", "they pass"]},
    ),
    (
        "写一个计算器功能。要求能在网页运行，并给出验收证据。",
        {
            "primary_goal": "写一个计算器功能",
            "criteria": ["写一个计算器功能。要求能在网页运行，并给出验收证据"],
        },
    ),
    (
        "Write a calculator. It must run in a web page. Do not use React. I know that CI is green.",
        {
            "primary_goal": "Write a calculator",
            "criteria": ["Write a calculator. It must run in a web page"],
            "constraints": ["Do not use React"],
            "user_assertions": ["I know that CI is green"],
        },
    ),
    (
        "目标：测试 runner。目标目录是 E:\\data\\ai\\test。",
        {
            "primary_goal": "测试 runner",
            "target": "E:\\data\\ai\\test",
        },
    ),
    (
        "Goal: test the runner. Target directory is ../app.",
        {"primary_goal": "test the runner", "target": "../app"},
    ),
    (
        "目标：要做什么\r\n目标目录：/my app\r\n约束：不能改哪些东西 / 必须遵守什么\r\n验收：怎么证明完成",
        {
            "primary_goal": "要做什么",
            "target": "/my app",
            "constraints": ["不能改哪些东西 / 必须遵守什么"],
            "criteria": ["怎么证明完成"],
        },
    ),
    (
        "继续优化 Super Loop Agents。要求：保持 required artifacts 严格校验。",
        {
            "primary_goal": "继续优化 Super Loop Agents",
            "criteria": ["保持 required artifacts 严格校验"],
        },
    ),
    (
        "Keep improving the runner. Requirements: artifacts stay strict, and all tests pass.",
        {
            "primary_goal": "Keep improving the runner",
            "criteria": ["artifacts stay strict, and all tests pass"],
        },
    ),
    (
        MARKDOWN,
        {
            "primary_goal": "Add an export",
            "criteria": ['`export --as "a; b"` works. It exits 0', "big files are\n  streamed"],
            "constraints": ["no new dependency", "e.g. Pandas"],
        },
    ),
    (
        "Add a flag Acceptance: `go test ./...` passes. OpenSpec: add-flag. Evidence: a screenshot",
        {
            "criteria": ["`go test ./...` passes"],
            "openspec_intent": "add-flag",
            "evidence_plan": ["a screenshot", "`go test ./...` passes"],
        },
    ),
    ("Add tests. Target: 95% coverage", {"primary_goal": "Add tests. Target: 95% coverage", "target": None}),
    ("Speed it up. Target: 500 req/s", {"target": None}),
    ("Build for CI. Target: linux/arm64", {"target": None}),
    ("Rename the build target: ./out", {"primary_goal": "Rename the build target: ./out", "target": None}),
    ("Target: .\nGoal: tidy up", {"primary_goal": "tidy up", "target": "."}),
    ("Target: ~/app\nGoal: tidy up", {"primary_goal": "tidy up", "target": "~/app"}),
]


@pytest.mark.parametrize(("goal", "expected"), INTAKES)
def test_a_goal_is_taken_apart(goal, expected):
    intake = intake_of(goal)
    found = intake.model_dump() | {"criteria": [criterion.text for criterion in intake.criteria]}
    assert {key: found[key] for key in expected} == expected
    assert [each.id for each in intake.criteria] == [f"AC-{n + 1}" for n in range(len(intake.criteria))]


@pytest.mark.parametrize(
    "command",
    [
        *(
            "true",
            "/bin/true",
            ":",
            "exit 0",
            "echo ok && sleep 1",
            "A=1 true",
            "sh -c 'echo fine'",
            "# pytest",
        ),
        *(
            "pytest || true",
            "pytest; echo done",
            "pytest\necho done",
            "pytest 2>&1 | tail -5",
            "make || exit 0",
        ),
    ],
)
def test_a_command_that_cannot_fail(command):
    assert cannot_fail(command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "pytest",
            "echo a | grep b",
            "cd app && pytest && echo ok",
            "echo start\npytest",
            "set -e; make; echo",
        ),
        *(
            "make || exit 1; echo ok",
            "grep ';' true",
            "python -c 'f(); echo'",
            "echo 'unclosed",
            "! grep a b",
        ),
        *("python - <<END\nassert f()\necho\nEND", "echo ok; # so\npytest", "pytest \\\n echo"),
    ],
)
def test_a_command_that_can(command):
    assert not cannot_fail(command)


@given(
    st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=8).flatmap(
        lambda needs: st.permutations([*enumerate(needs)])
    )
)
def test_every_subtask_comes_after_those_it_needs(listed):
    tasks = [task(f"T{n}", *(f"T{m}" for m in needs if m < n)) for n, needs in listed]
    order = graph.subtasks_of([Task.model_validate(each, strict=False) for each in tasks], [])
    ids = [subtask.id for subtask in order]
    assert sorted(ids) == sorted(each["task_id"] for each in tasks)
    assert all(set(subtask.dependencies) <= set(ids[:n]) for n, subtask in enumerate(order))


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("full", None),
        ("folder", None),
        ("../run/note", None),
        ("link", "is not inside the workspace"),
        ("../secret", "is not inside the workspace"),
        (".git", "is not inside the workspace"),
        ("", "is not inside the workspace"),
        ("blank", "is empty"),
        ("hollow", "is empty"),
        ("loop", "does not exist"),
        ("a\0b", "cannot be read"),
    ],
)
def test_an_artifact_must_be_there_and_inside(tmp_path, path, why):
    for name in (
        "secret",
        "run/note",
        "work/full",
        "work/.git",
        "work/folder/a/b",
        "work/hollow/.keep",
        "work/blank",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(" \n" if name == "work/blank" else "text")
    (tmp_path / "work/link").symlink_to(tmp_path / "secret")
    (tmp_path / "work/loop").symlink_to("loop")
    assert artifacts.unfit(path, tmp_path / "work", tmp_path / "run") == why


@pytest.mark.parametrize("root", ["/app", "../app", "src/../..", "E:\\data"])
def test_a_write_scope_stays_in_the_folder(root):
    with pytest.raises(ValueError, match="not a path inside"):
        WriteScope(allowed_roots=[root])


@pytest.mark.parametrize(
    ("inherited", "asked", "proposed", "name"),
    [
        (None, None, "Fix $(the) Login!", "fix-the-login"),
        (None, None, "修复", "change"),
        (None, None, "theirs", "theirs-2"),
        (None, None, "old", "old-2"),
        (None, None, "archive", "archive-2"),
        (None, "theirs", "other", "theirs"),
        (None, "Mine", "other", "mine"),
        ("theirs", None, "other", "theirs"),
    ],
)
def test_a_change_is_continued_only_if_it_is_asked_for_or_inherited(inherited, asked, proposed, name):
    found = openspec.Survey(
        initialised=True, in_a_store=False, specs=[], active=["theirs"], archived=["old"], inherited=inherited
    )
    assert openspec.change_id(found, asked, proposed) == name


def test_without_openspec_on_path_a_pinned_npx_stands_in():
    located = CheckResult(command=openspec.LOCATE, exit_code=0, output="/usr/bin/npx", seconds=0)
    assert openspec.program(CheckReport(commit="", results=[located])).endswith(
        "npx --yes --prefer-offline @fission-ai/openspec@1.13.2"
    )


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ({"feasibility-score": 101}, "spec.feasibility_score"),
        ({"max-tries": 2}, "spec.max_tries"),
        ({"required-artifacts": {"execute-dev": ["poem"]}}, "'implementation'"),
    ],
)
def test_a_bad_setting_is_named(table, named):
    with pytest.raises(BadInput, match=named):
        merged(SpecOptions, [Layer("options", {"spec": table})])
