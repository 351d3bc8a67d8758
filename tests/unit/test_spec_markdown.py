"""`spec` reads ordinary Markdown and issue templates as a person would."""

from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from superloop.workflows.spec.intake import intake_of

GOAL, CRITERIA = "Add a CSV export", ["it has a header", "it quotes commas"]
LIST = "- it has a header\n- it quotes commas\n"
PLAIN = f"{GOAL}.\n\n## Acceptance criteria\n{LIST}"
SAME = {
    "a later section": f"{PLAIN}\n## Notes\n- see the old exporter\n\nIt should be easy.",
    "a closing paragraph": f"{PLAIN}\nThanks! Ask me if anything is unclear.",
    "a lead-in": f"{GOAL}.\n\n## Acceptance criteria\nAll of these hold:\n\n{LIST}",
    "a rule and a footer": f"{PLAIN}\n---\nSent from my phone",
    "a note with a list": f"{PLAIN}\nNotes:\n- be quick\n",
    "subheadings": f"{GOAL}\n## Acceptance\n### Shape\n- it has a header\n### Values\n- it quotes commas",
    "a title": f"# {GOAL}\n\n## Acceptance criteria\n{LIST}",
    "underlined headings": f"Goal\n====\n{GOAL}\n\nAcceptance\n----------\n{LIST}\nLinks\n-----\n- a wiki",
    "bold headings": f"**Goal**\n{GOAL}\n\n**Acceptance criteria**\n{LIST}\n**Context**\n- an old wish",
    "ornaments": f"## 1. Goal\n{GOAL}\n## \N{WHITE HEAVY CHECK MARK} Definition of Done (all) ##\n{LIST}",
    "other bullets": f"{GOAL}\n\nAcceptance:\n+ [ ] it has a header\n\n+ [x] it quotes commas\n\nBye.",
    "numbers": f"{GOAL}\n\nAcceptance:\n1) it has a header\n2) it quotes commas",
    "plain lines": f"{GOAL}\n\nAcceptance:\nit has a header\nit quotes commas\n\nThank you.",
    "an indented text": indent(PLAIN, "    "),
    "Windows lines and a BOM": "\ufeff" + f"## Goal\n{PLAIN}\n## Notes\n- none".replace("\n", "\r\n"),
    "a heading in code": f"{PLAIN}\n## Example\n```\n## Acceptance\n- no\n```",
    "a label in a heading": f"## Goal: {GOAL}\n\n## Acceptance criteria:\n{LIST}",
    "lead-ins in a list": f"{GOAL}\n## Acceptance\n- it has a header\n\nFor values:\n- it quotes commas",
    "paragraphs": f"{GOAL}\n## Acceptance\nit has a header\n\nit quotes commas\n\nNote: be quick\n\nThanks!",
    "a quotation": indent(PLAIN, "> ", lambda _: True),
    "Jira's markup": f"h2. Summary\n{GOAL}\nh2. Acceptance criteria\n{LIST}h2. Links\n* a wiki",
    "an abbreviation": f"{GOAL}\nAC: it has a header; it quotes commas",
    "background first": f"## Background\nIt is old.\n## Our wish\n{GOAL}\n## Acceptance\n{LIST}",
    "a bug report": f"# {GOAL}\n## Steps to reproduce\n1. open\n## Expected\n{LIST}## Actual\n- no file",
    "an issue template": (
        "---\nname: Feature\nlabels: wish\n---\n<!-- Acceptance: say what must hold. -->\n"
        f"### Describe the feature\n\n{GOAL}\n\n### Steps to reproduce\n\n1. open it\n\n"
        f"### Expected behavior\n<!-- One a line. -->\n{LIST}\n### Constraints\n\n_No response_\n\n"
        "### Checklist\n\n- [x] I should have searched first"
    ),
}


def read(text):
    intake = intake_of(text)
    return intake.primary_goal, [each.text for each in intake.criteria], intake.constraints


@pytest.mark.parametrize("shape", SAME)
def test_the_shape_of_a_text_does_not_change_its_goal_or_criteria(shape):
    assert read(SAME[shape]) == (GOAL, CRITERIA, [])


@pytest.mark.parametrize(
    "more",
    ["\n## Out of scope\n- XLSX", "Out of scope: XLSX", "\n**Non-goals**\nXLSX", "\n### Not in scope\nXLSX"],
)
def test_what_is_out_of_scope_is_a_constraint(more):
    assert read(PLAIN + more) == (GOAL, CRITERIA, ["Out of scope: XLSX"])


@pytest.mark.parametrize(
    "goal", ["Add release notes: one a version", "Strip `<!--` and `-->`", "Make it so\n>>> f(1)\n2"]
)
def test_a_goal_keeps_words_that_only_look_like_markup(goal):
    assert read(f"{goal}\n## Acceptance\n{LIST}") == (goal, CRITERIA, [])


def test_a_title_leads_a_description():
    assert (
        read(f"# It crashes\n## Description\nOn no rows.\n## Expected\n{LIST}")[0] == "It crashes. On no rows"
    )


def test_a_demand_beside_a_list_is_a_criterion():
    text = f"{GOAL}\n## Acceptance\nThese must hold:\n{LIST}\nIt must exit 0. Ask if in doubt."
    assert read(text)[1] == [*CRITERIA, "It must exit 0"]


def test_a_nested_list_stays_in_its_item():
    text = f"{GOAL}\n## Acceptance\n- it refuses:\n  - no rows\n  - no file\n- it is fast"
    assert read(text)[1] == ["it refuses:\n  - no rows\n  - no file", "it is fast"]


def test_a_list_that_the_goal_leads_in_to_is_part_of_it():
    goal, criteria, _ = read("Add these flags:\n- --csv\n- --tsv")
    assert (goal.split(), criteria) == (["Add", "these", "flags:", "-", "--csv", "-", "--tsv"], [])


def test_a_target_may_stand_under_a_heading():
    assert intake_of(f"{PLAIN}\n## Target directory\n\n`../app`\n").target == "../app"


def test_a_scenario_is_one_criterion():
    scenarios = ["Given a row\nWhen I export\nThen I get 2 lines", "Given none\nThen I get 1 line"]
    assert read(f"{GOAL}\n## Acceptance\n{scenarios[0]}\n\n{scenarios[1]}\n\nCheers")[1] == scenarios


def test_a_wrapped_sentence_is_one_criterion():
    start = "The exported file opens in a spreadsheet with every column in its place and"
    assert read(f"{GOAL}\n## Acceptance\n{start}\nno row lost.")[1] == [f"{start} no row lost"]


def test_a_should_sentence_adds_to_the_goal_and_does_not_displace_it():
    assert read(f"{GOAL}. It should be fast.")[1] == [f"{GOAL}. It should be fast"]
    assert read(f"{GOAL}. This should be easy.\n## Acceptance\n{LIST}")[1] == CRITERIA


def test_a_run_of_version_1_keeps_its_criteria():
    old = intake_of(f"{GOAL}. It should be fast.\n## Acceptance\n- a\n  - b", as_markdown=False)
    assert [each.text for each in old.criteria] == ["a", "b", "It should be fast"]


PIECES = [
    "#",
    "## Goal",
    "Target",
    "Acceptance",
    ":",
    "\n",
    "\n\n",
    "- ",
    "  ",
    "```",
    "**",
    "x",
    "---",
    "<!--",
    ".",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_gives_an_error_or_an_empty_criterion(text):
    assert all(criterion.strip() for criterion in read(text)[1])
