"""The dashboard in real Chromium, against the real stack."""

import os
import signal

import pytest
from playwright.sync_api import expect

from superloop.model.status import Status
from tests.harness.family import MAKE, planning, start_plan
from tests.harness.waiting import until
from tests.harness.web import Web

DONE = "test -f done"
ASK = "superloop state ask --question 'Which way?' --choice Left --choice Right"
HOSTILE = """<img src=x onerror="document.title='Owned'"></script></textarea></title>"""


def card(page, run):
    return page.locator(f"#run-{run.id}")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_the_first_page_shows_what_needs_you_as_it_happens_and_its_buttons_do_it(node, repo, script, visit):
    page = visit(node)
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    asking = node.start(repo, script(f"attempt 1 && {{ {ASK}; exit; }}; touch done"), check=DONE)
    short = node.start(repo, script("attempt 1 || touch more"), check="test -f more", max_calls=1)
    expect(page.get_by_role("heading", level=1)).to_have_text("2 runs need you")

    card(page, asking).get_by_label("Right").check()
    card(page, asking).get_by_role("textbox").fill("Mind the step")
    press(card(page, asking), "Answer")
    card(page, short).get_by_label("Calls in all").fill("three")
    press(card(page, short), "Continue")
    expect(card(page, short).get_by_role("alert")).to_contain_text("--max-calls")
    card(page, short).get_by_label("Calls in all").fill("3")
    press(card(page, short), "Continue")

    expect(page.locator("#ready article")).to_have_count(2)
    assert "Mind the step" in " ".join(node.engine.runs.notes(asking.id))
    press(card(page, asking), "Merge")
    expect(page.locator("#ready article")).to_have_count(1)
    repo.git("merge", "--no-edit", node.get(short).work.branch)
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    assert {"done", "more"} <= repo.files("main")


def test_a_conflict_is_updated_and_the_rest_are_merged_together(morning, visit):
    morning.resolves_with("echo Both > README")
    clashing = morning.run("echo Theirs > README; touch c", "test -f c")
    morning.adding("a"), morning.adding("b")
    morning.repo.commit({"README": "Ours\n"})
    page = visit(morning.node)
    press(card(page, clashing), "Update")
    expect(page.locator(".lineage")).to_contain_text(f"updates {clashing.id}")
    expect(page.locator("#head")).to_contain_text("COMPLETED")
    page.get_by_role("link", name="Now").click()
    expect(page.locator("#ready article")).to_have_count(3)
    press(page, "Merge all")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    assert morning.repo.files("main") == {"README", "a", "b", "c"}


def test_a_runs_page_follows_it_and_keeps_what_is_being_typed_through_a_restart(node, repo, script, visit):
    agent = script("for n in 1 2; do echo Line $n; await $n; done; echo Line 3; touch half; hang")
    run = node.start(repo, agent, check=DONE)
    page = visit(node, run.id)
    output, field = page.get_by_role("region", name="output"), page.get_by_label("An instruction")
    expect(output).to_contain_text("Line 1")
    field.press_sequentially("Use tabs")
    page.keyboard.press("Home")
    agent.mark("1")
    expect(output).to_contain_text("Line 2")

    os.kill(node.pid("web"), signal.SIGKILL)
    expect(page.locator("#connection")).to_contain_text("out of date")
    agent.mark("2")
    expect(output).to_contain_text("Line 3")
    expect(page.locator("#connection")).to_be_hidden()
    page.keyboard.type("Please: ")
    page.get_by_role("button", name="Tell").dblclick()
    expect(page.locator("#facts")).to_contain_text("Please: Use tabs")
    expect(field).to_be_empty()
    assert node.engine.runs.notes(run.id) == ["Please: Use tabs"]

    for button, state in [
        ("Pause", "paused"),
        ("Continue", "IN_PROGRESS"),
        ("Cancel run", "CANCELLED"),
        ("Accept", "accepted"),
    ]:
        press(page, button)
        expect(page.locator("#head")).to_contain_text(state)
    page.get_by_role("link", name="prompt", exact=True).first.click()
    expect(page.locator("pre")).to_contain_text("Your role in an unattended superloop run")


def test_an_answer_to_a_question_that_has_gone_is_kept_and_refused(node, repo, script, visit):
    run = node.run(
        repo, script("superloop state ask --question Question$n --choice Left --choice Right"), check=DONE
    )
    page = visit(node)
    page.get_by_label("Left").check()
    page.get_by_role("textbox").fill("For the first")
    node.cli("answer", run.id, "2")
    expect(page.locator("main")).to_contain_text("Question2")
    old = page.locator("form.stale")
    expect(old.get_by_role("textbox")).to_have_value("For the first")
    press(old, "Answer")
    expect(old.get_by_role("alert")).to_contain_text("has changed since you saw it")
    assert node.get(run).question.text == "Question2"


def test_comments_on_lines_of_a_coloured_diff_reach_the_agent_by_keyboard_alone(node, repo, script, visit):
    repo.commit({"code.py": "def old():\n    return 1\n"})
    agent = script(
        """printf 'def old():\\n    return "two"\\n' > code.py; touch done""",
        reviewer='echo \'{"accept": true, "issues": []}\'',
    )
    run = node.run(repo, agent, check=DONE)
    page = visit(node, run.id)

    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel || document.activeElement.innerText") == name:
                return
        pytest.fail(f"Tab never reached {name}")

    tab_to("Review and revise")
    page.keyboard.press("Enter")
    page.wait_for_url("**/diff")
    expect(page.locator(".added .s").first).to_contain_text('"')
    expect(page.locator(".removed .k")).to_have_text("return")
    tab_to("Comment on line 1")
    for text in ("Why did this go?", "Use a number"):
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.keyboard.type(text)
        page.keyboard.press("Shift+Tab")
    tab_to("Revise")
    page.keyboard.press("Enter")
    expect(page.locator(".lineage")).to_contain_text(f"revises {run.id}")
    prompt = until(lambda: agent.calls()[1:], "the revision")[0].prompt
    assert (
        "- code.py, the removed line 2 of the original: Why did this go?\n- code.py, line 2: Use a number"
        in prompt
    )


def test_the_form_starts_one_run_on_a_known_target_and_can_schedule_it(new_node, repo, script, visit):
    node = new_node(f'[agents.mine]\ncommand = "{script("touch done")}"', web=True)
    page = visit(node)
    expect(page.locator("#empty")).to_contain_text("superloop start")
    page.get_by_role("link", name="New run").click()
    expect(page.locator("main")).to_contain_text("knows no repository yet")
    node.run(repo, named="mine", check=DONE)
    assert Web(node).form("/new", {"goal": "Go", "target": str(node.folder)}).status == 400

    def fill():
        page.goto(f"{Web(node).url}/new")
        page.get_by_label("Goal").fill("From the form")
        page.get_by_role("combobox", name="Agent").select_option("mine")

    fill()
    page.get_by_label("Checks").fill("if")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("not a valid shell command")
    press(page, "Use the last run's checks and setup")
    page.get_by_role("button", name="Start").dblclick()
    expect(page.locator("#head")).to_contain_text("COMPLETED (checked)")
    assert [run.goal for run in node.engine.runs.newest()] == ["From the form", "Do the work"]

    fill()
    page.get_by_label("Name (optional)").fill("yearly")
    page.get_by_text("Repeat it").click()
    page.get_by_label("When").fill("0 0 1 1 *")
    press(page, "Start")
    expect(page.locator("article")).to_contain_text("From the form")
    press(page, "Remove")
    expect(page.locator("main")).to_contain_text("There is no schedule")


def test_it_says_loudly_when_no_worker_is_alive_and_shows_paused_agents_and_the_cap(
    new_node, repo, script, visit
):
    node = new_node("daily-calls = 40", web=True)
    page = visit(node)
    node.run(repo, script("touch done"), check=DONE)
    node.start(repo, script("echo 'retry-after: 7200' >&2; exit 75", name="tired"), check=DONE)
    expect(page.locator("#panels")).to_contain_text("usage limit")
    expect(page.locator("#panels")).to_contain_text("in 2h")
    expect(page.locator("#panels")).to_contain_text("1 agent calls of 40")
    os.kill(worker := node.pid("worker"), signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("No worker is alive")
    finally:
        os.kill(worker, signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_read_only_visitor_gets_no_button(node, morning, visit):
    run = morning.adding("a")
    page = visit(node, "--read-only")
    for path in ("/", f"/runs/{run.id}", f"/runs/{run.id}/diff"):
        page.goto(Web(node).url + path)
        expect(page.locator("main")).to_contain_text(run.id)
        expect(page.locator("main button")).to_have_count(0)


def test_runs_are_searched_and_paged(node, morning, visit, tmp_path):
    runs = [morning.adding(f"{tmp_path.name}{n}") for n in range(3)]
    page = visit(node)
    page.goto(f"{Web(node).url}/runs?limit=2&q={tmp_path.name}")
    expect(page.locator(".entry")).to_have_count(2)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".entry")).to_contain_text([runs[0].id])
    page.get_by_label("Status").select_option("FAILED")
    press(page, "Search")
    expect(page.locator("main")).to_contain_text("No run matches")


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_every_page_fits_is_accessible_and_shows_text_as_text(
    accessibility_faults, node, morning, script, visit, tmp_path, width, scheme
):
    morning.repo.commit({"hostile.txt": HOSTILE, "test_a.sh": "false\n"})
    say = "cat hostile.txt"
    first, second, third = morning.batch(
        {
            "name": "first",
            "goal": f"{say}; cp hostile.txt '<b>.html'; echo 'x = 1  # {'long' * 60}' > a.py # {HOSTILE}",
            "check": f"{say}; test -f a.py",
        },
        {
            "name": "second",
            "needs": ["first"],
            "goal": f'superloop state ask --question "$({say})" --choice "$({say})" --choice B',
            "check": "false",
        },
        {"name": "third", "goal": "echo true > test_a.sh", "check": "sh test_a.sh"},
    )
    assert (first.status, second.reason, third.reason) == (Status.COMPLETED, "question", "guarded_files")
    node.start(morning.repo, script("hang"), check=DONE)
    page = visit(node, viewport={"width": width, "height": 800}, color_scheme=scheme)
    own = [
        f"/runs/{first.id}{part}" for part in ("", "/diff", "/files", "/files/transcripts/002-work-1/stdin")
    ]
    others = [f"/runs/{second.id}", f"/batches/{first.batch}", "/schedules", "/new", "/sign-in", "/runs/none"]
    for path in ["/", "/runs?limit=5", *own, *others]:
        page.goto(Web(node).url + path)
        expect(page.locator("main:not([aria-busy])")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert (page.locator("img").count(), page.title() == "Owned") == (0, False), path
        assert accessibility_faults(page) == [], path
    page.goto(f"{Web(node).url}/batches/{first.batch}")
    expect(page.locator("svg a")).to_contain_text(["first", "second"])
    expect(page.locator("svg .edge")).to_have_count(1)
    page.goto(Web(node).url)
    expect(card(page, second)).to_contain_text(HOSTILE)
    press(card(page, third), "Accept that change")
    expect(card(page, third)).to_contain_text("Changed tests: test_a.sh")
    press(card(page, third), "Dismiss")
    expect(card(page, third)).to_have_count(0)


def test_merge_all_says_why_a_run_is_set_aside_and_takes_only_what_is_shown(morning, visit):
    runs = [morning.adding(name) for name in "abc"]
    morning.repo.write({"README": "Not committed\n"})
    page = visit(morning.node)
    press(page, "Merge all")
    for run in runs:
        expect(card(page, run)).to_contain_text("uncommitted changes")
    morning.repo.commit({})
    press(card(page, runs[1]), "Dismiss")
    expect(page.locator("#ready article")).to_have_count(2)
    press(page, "Merge all")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    assert morning.repo.files("main") == {"README", "a", "c"}


def test_a_run_that_wakes_by_itself_and_a_failed_one_have_their_cards_and_pages(node, repo, script, visit):
    struck = node.run(repo, script("exit 1"), check=DONE)
    low = script(reviewer="""echo '{"score": 1, "issues": [], "suggestions": []}'""")
    failed = node.run(repo, low, workflow="review", iterations=1)
    page = visit(node)
    expect(card(page, struck)).to_contain_text("It tries again by itself")
    press(card(page, failed), "Retry")
    expect(page.locator(".lineage")).to_contain_text(f"retries {failed.id}")
    expect(page.locator("#tables table")).to_be_visible()
    assert "It tries again" in Web(node).get(f"/runs/{struck.id}").text


def test_children_are_shown_below_their_parent_and_only_it_is_offered_for_merging(
    accessibility_faults, node, repo, script, visit
):
    agent = planning(script, "a", "b", worker=f"mark $part; await go; {MAKE}")
    run = start_plan(node, repo, agent)
    agent.reached("a")
    agent.reached("b")
    page, family = visit(node), [run.id, *node.get(run).children]
    expect(page.locator(f'a[href$="/runs/{family[-1]}"]').first).to_be_visible()
    assert sorted(family, key=page.inner_text("main").index) == family
    agent.mark("go")
    expect(page.locator("#ready article")).to_have_count(1)
    page = visit(node, run.id)
    expect(page.locator(f'a[href$="/runs/{family[1]}"]').first).to_be_visible()
    assert accessibility_faults(page) == []
