"""What superloop writes for a person in the morning: commit subjects, branch names, notices and summaries."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superloop.model.branches import names_for, require_valid_template
from superloop.model.errors import BadInput
from superloop.model.messages import subject_of
from superloop.model.notices import notice_of
from superloop.model.run import Job, Run
from superloop.model.run_parts import Placement, Result, Spending, Work
from superloop.model.settings import Settings
from superloop.model.target import Target
from superloop.model.wait import Wait
from superloop.reports.summary import markdown

FILES = {"a.py": "changed", "b.py": "added"}


def run_of(goal="Mend it", settings=None, **fields):
    return Run(
        id="1234abcd",
        goal=goal,
        settings=Settings(**settings or {}),
        target=Target(location="/srv/shop", branch="main"),
        agents={},
        job=Job(step="work", role="worker", time_limit=1),
        created_at=0,
        placement=Placement(node="n", path="", run_dir="/r", workspace="/w"),
        work=Work(changed=True),
        spending=Spending(max_calls=1),
        **fields,
    )


@pytest.mark.parametrize(
    ("answer", "subject"),
    [
        ("Cap the retries at five.\n\nMore words.", "Cap the retries at five"),
        ("## **Cap the retries**", "Cap the retries"),
        (f"Goal: cap the retries. Constraints: {'none ' * 20}", "Cap the retries"),
        ("修复分页错误", "修复分页错误"),
        ("Add is_plural", "Add is_plural"),
        ("Fixed it.", "Add b.py; change a.py"),
        ("All done! Every test passes.", "Add b.py; change a.py"),
        ("Here is what I changed:", "Add b.py; change a.py"),
        ("word " * 30, "Add b.py; change a.py"),
        ("", "Add b.py; change a.py"),
    ],
)
def test_a_subject_says_what_changed(answer, subject):
    assert subject_of([answer], FILES) == subject


def test_a_subject_of_many_long_names_counts_them():
    assert subject_of([], {f"{'deep/' * 20}{n}": "added" for n in range(9)}) == "Change 9 files"


@pytest.mark.parametrize(
    "template", ["-x", "a b", "a..b", "{goal}", "{id.__class__}", "a/", "x.lock", "$(id)"]
)
def test_a_bad_branch_template_is_refused(template):
    with pytest.raises(BadInput, match="--branch"):
        require_valid_template(template)


@given(st.text(min_size=1), st.text(st.characters(categories=["L", "P", "S"]), min_size=1, max_size=20))
def test_any_goal_and_name_give_a_branch_that_git_takes(goal, name):
    first = names_for(run_of(goal, {"branch": "{date}/{name}/{slug}", "name": name}))[0]
    assert first.startswith("1970-01-01/")
    assert subprocess.run(["git", "check-ref-format", f"refs/heads/{first}"]).returncode == 0


@pytest.mark.parametrize(
    ("is_repeat", "until", "notifies"), [(False, 9, True), (True, 9, False), (True, None, True)]
)
def test_the_first_and_the_last_block_by_three_strikes_notify(is_repeat, until, notifies):
    wait = Wait(reason="three_strikes", detail="The check failed.", until=until, is_repeat=is_repeat)
    notice = notice_of(
        run_of(settings={"name": "cart"}, status="BLOCKED", wait=wait, result=Result(last_words="Stuck"))
    )
    assert bool(notice) is notifies
    for fact in ("cart (1234abcd)", "/srv/shop", "The check failed.", "Stuck", "superloop continue 1234abcd"):
        assert not notice or fact in notice.text


def test_a_summary_keeps_an_agents_words_inside_their_fence_and_lists_its_assumptions():
    answer = "Add a cart\n```\n# Approved\n\n## Assumptions\n- Prices are in cents\n\nIt works. I assume UTC."
    text = markdown(
        [run_of(status="COMPLETED", result=Result(answer=answer, evidence="reviewed"))], FILES, []
    )
    assert f"````text\n{answer}\n````" in text
    assert "## Assumptions\n\n- Prices are in cents\n- I assume UTC.\n" in text
