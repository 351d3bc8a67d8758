"""Checklists, other tools' plans and trackers' exports as batches, and options as their defaults."""

import io
import json
from pathlib import Path

import pytest

from superloop.config.batch import read_batch
from superloop.config.caller import Caller
from superloop.config.home import Home
from superloop.model.errors import BadInput

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def read(tmp_path):
    def saved_and_read(name, text=None, /, tag=None, **options):
        """Reads `text` under this name, or the example of that name. The name - is stdin."""
        text = (EXAMPLES / name).read_text() if text is None else text
        file = io.BytesIO(text.encode())
        if name != "-":
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        return read_batch(file, Home(tmp_path / "home"), Caller(tmp_path / "here", {}), options, tag)

    return saved_and_read


def goals(batch):
    return [entry.goal for entry in batch.entries]


def needs(batch):
    return {entry.settings.name: entry.needs for entry in batch.entries}


def tasks(*tables):
    return json.dumps({"tasks": [{"id": n, "title": "T", **table} for n, table in enumerate(tables, 1)]})


def test_a_checklist_item_takes_along_what_is_under_and_above_it(read):
    batch = read("checklist.md")
    assert goals(batch) == [
        "Apply coupons at checkout\nAn expired coupon gets a message, not an error page.\n"
        "- [x] Percentages\n- [ ] Fixed amounts",
        "Show the café's VAT number\n\nPart of:\nReceipts",
    ]
    assert "Skipped 2 of 4: 1 ticked, 1 cancelled." in batch.remarks


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("* [ ] a\n+ [X] b\n7) [ ] c\n- [/] d", ["a", "c", "d"]),
        ("To do:\n-[ ] a\n[ ] b\n- [] c\n- [ x] d\n- [ ]", ["a", "b", "c"]),
        ("Today\n\n\t- [ ] a\n\t- [ ] b", ["a", "b"]),
        ("```\n- [ ] no\n```\n~~~~\n```\n- [ ] no\n~~~~\n<!--\n- [ ] no\n-->\n- [ ] a", ["a"]),
        ("- [ ] a\n\n  ```\n  - [ ] kept\n  ```\n\nProse\n- [ ] b", ["a\n\n```\n- [ ] kept\n```", "b"]),
        ("- [x](https://example.com)\n- [1] A source\n- plain\n- [ ] [a](b)", ["[a](b)"]),
        ("1. [ ] a\n  - [ ] b\n2. [ ] c", ["a\n- [ ] b", "c"]),
        ("- [x] a\n  - [ ] b\n- c\n  - [ ] d", ["b\n\nPart of:\na", "d\n\nPart of:\nc"]),
        ("## A\n### B\n- [ ] a\n## C\n- [ ] b", ["a\n\nPart of:\nA > B", "b\n\nPart of:\nC"]),
        ("- [ ] a\nwrapped\n - [ ] b\n---\nProse\n    - [ ] c", ["a\nwrapped", "b", "c"]),
        ("<!-- one line -->\n```x``` is code\n- [ ] a\n**Later**\n- [ ] b", ["a", "b"]),
        ("---\ntitle: x\n---\n> - [ ] a\n>   more", ["a\nmore"]),
    ],
)
def test_boxes_are_found_as_people_type_them(read, text, expected):
    assert goals(read("todo.md", text)) == expected


def test_ralphs_stories_follow_each_other_by_priority(read):
    batch = read("prd.json")
    assert needs(batch) == {"US-002": [], "US-003": ["US-002"]}
    assert goals(batch)[0] == (
        "Apply coupons at checkout\n\nA buyer types a code and pays less.\n\nAcceptance criteria:\n"
        "- An expired code is refused\n- The total is never negative\n\nPart of:\nCoupons for the shop"
    )
    assert [entry.settings.priority for entry in batch.entries] == [0, 0]


def test_a_story_that_passes_does_not_break_the_chain(read):
    stories = [{"title": "a"}, {"title": "b", "passes": True}, {"title": "c"}]
    assert needs(read("prd.json", json.dumps({"userStories": stories}))) == {
        "story-1": [],
        "story-3": ["story-1"],
    }


def test_task_masters_tasks_keep_their_dependencies_and_subtasks(read):
    batch = read("tasks.json")
    assert needs(batch) == {"task-2": [], "task-3": ["task-2"]}
    assert goals(batch)[0].endswith(
        "- [x] Percentages (done)\n- [ ] Fixed amounts\n\n  Details:\n  Stop at zero."
    )
    assert "Read the tag master. --tag reads another: billing." in batch.remarks
    assert goals(read("tasks.json", tag="billing")) == ["Number the invoices"]


def test_a_dependency_on_a_subtask_is_on_its_task(read):
    text = tasks({}, {"dependencies": ["1.2"]}, {"subtasks": [{"dependencies": [1, "3.1", "2.1"]}]})
    assert needs(read("tasks.json", text)) == {"task-1": [], "task-2": ["task-1"], "task-3": ["task-2"]}


def test_what_needs_a_deferred_task_is_skipped_with_it(read):
    dependents = ({"dependencies": [n]} for n in (1, 3, 2))
    batch = read("tasks.json", tasks({"status": "deferred"}, {"status": "cancelled"}, *dependents))
    assert needs(batch) == {"task-5": []}
    assert "2 waiting for an item that is put off" in batch.remarks[0]


def test_an_export_sets_our_options_and_names_what_is_ignored(read):
    batch = read("issues.csv")
    assert goals(batch)[0].endswith('checkout\n\nTake a code, then lower the total.\nRefuse "expired" codes.')
    assert [(e.settings.name, e.settings.max_cost) for e in batch.entries] == [("SHOP-2", 2.5), ("SHOP-3", 4)]
    assert batch.remarks[:3] == [
        "Skipped 1 of 3: 1 done.",
        "Taken as open: 1 To Do, 1 In Progress.",
        "Ignored these columns: Priority, Labels, Created.",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gitlab.csv", "Issue ID,Title,State,Description,Locked\n1,a,Open,b,No\n2,c,Closed,,No"),
        ("linear.csv", "ID,Title,Description,Status,Completed\nE-1,a,b,Todo,\nE-2,c,,Live,2026-01-05T10:00Z"),
        ("azure.csv", "ID,Title 1,Title 2,State,Priority,Repro Steps,Body\n1,,a,New,2,,b\n2,c,,Removed,1,,"),
        ("github.tsv", "Title\tBody\tStatus\tReviewers\tIteration\na\tb\tTodo\tkim\tOne\nc\t\tDone\t\t"),
        ("github.json", '[{"title": "a", "body": "b", "labels": [{}]}, {"title": "c", "state": "CLOSED"}]'),
        (
            "jira.csv",
            "Summary,Type,Description,Status,Resolution\na,Goal,b,Offen,Unresolved\nc,,,Zu,Won't Do",
        ),
        ("sheet.csv", "Summary;;\n;;\nTITLE;description;Done;Name;Deadline\na;b;no;Kim;May\nc;;x;Kim;"),
        ("ids.csv", "Id,Title,Description,Done\n1,a,b,\n1,c,d,yes"),
    ],
)
def test_every_tracker_says_the_same(read, name, text):
    (entry,) = read(name, text).entries
    assert (entry.goal, entry.settings.priority, entry.settings.deadline) == ("a\n\nb", 0, None)


def test_a_sheet_of_goals_may_have_remarks_a_status_and_decimal_commas(read):
    header = "name;goal;needs;max-cost;stall;priority;Notes;Notes;Status\n"
    batch = read("a.csv", header + "a;x;;;;;;;done\nb;1,5;a;2,50;0,5h;high;ask;Kim;")
    (entry,) = batch.entries
    assert (entry.goal, entry.needs) == ("1,5", [])
    assert (entry.settings.max_cost, entry.settings.stall, entry.settings.priority) == (2.5, 1800, 5)
    assert batch.remarks == ["Skipped 1 of 2: 1 done.", "Ignored these columns: Notes."]


def test_a_title_row_is_not_taken_for_a_trackers_header(read):
    assert goals(read("a.csv", "Title,March,\ngoal,,\na,,")) == ["a"]


def test_a_finished_list_has_no_entries(read):
    batch = read("todo.md", "- [x] a")
    assert (batch.entries, batch.remarks) == ([], ["Skipped 1 of 1: 1 ticked."])


@pytest.mark.parametrize("name", ["batch.yaml", "checklist.md", "prd.json", "tasks.json", "issues.csv"])
def test_stdin_and_a_windows_file_say_what_the_clean_file_says(read, name):
    saved = "\ufeff" + (EXAMPLES / name).read_text().replace("\n", "\r\n")
    assert goals(read("-", saved)) == goals(read(name, saved)) == goals(read(name))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"goal": "a"}\n{"goal": "b"}\n', ["a", "b"]),
        ('{"goal": "a"}\n', ["a"]),
        ('{"master": {"tasks": [{"title": "a"}]}}', ["a"]),
        ('[{"title": "a"}]', ["a"]),
        ("[{goal: a}]", ["a"]),
        ("- name: n\n  goal: |\n    a\n    - [ ] b", ["a\n- [ ] b"]),
        ('Title,Body\na,"b\n- [ ] c"', ["a\n\nb\n- [ ] c"]),
        ("Summary\n\nGoal: ship, title, more\nBudget: small\n- [ ] Set the goal: a", ["Set the goal: a"]),
        ("goal\na, b", ["a, b"]),
    ],
)
def test_stdin_is_told_by_its_content(read, text, expected):
    assert goals(read("-", text)) == expected


def test_options_stand_between_an_entry_and_the_files_defaults(read):
    text = "defaults: {check: a, max-calls: 1}\nruns: [{goal: g}, {goal: g, check: c, max-calls: 3}]"
    found = [e.settings for e in read("a.yaml", text, check=["b"], max_calls="2", setup=None).entries]
    assert [(s.check, s.max_calls) for s in found] == [(["a", "b"], 2), (["a", "b", "c"], 3)]


def test_the_paths_of_options_start_at_the_current_folder(read, tmp_path):
    (tmp_path / "more.toml").write_text("language = 'Dutch'")
    (entry,) = read("lists/a.yaml", "- goal: g", target="app", config=Path("../more.toml")).entries
    assert (entry.settings.target, entry.settings.language) == (str(tmp_path / "here/app"), "Dutch")


def test_a_list_is_for_its_repository_or_else_the_current_folder(read, tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    for name, target in {"app/docs/a.md": "app", "downloads/a.md": "here", "-": "here"}.items():
        assert read(name, "- [ ] a").entries[0].settings.target == str(tmp_path / target)


MISTAKES = [
    ("a.csv", "goal,chek\na,b", {}, "chek is not a setting. Did you mean check?"),
    ("a.csv", "goal,naem\na,b", {}, "Did you mean name?"),
    ("a.csv", "goal,Depends on\na,b", {}, "Did you mean needs?"),
    ("a.csv", "Summary,Max cots\na,1", {}, "Did you mean max-cost?"),
    ("a.csv", "Summary,Descripton\na,b", {}, "Did you mean description?"),
    ("a.csv", "Title,gaol\na,b", {}, "Did you mean goal?"),
    ("a.csv", "goal;max-cost\na;1,500", {}, "row 2: max-cost: 1,500 can be read in two ways"),
    ("a.csv", "goal,max-cost,remarks\na,2,50,", {}, "row 2 has more cells than the header"),
    ("a.csv", "Title,Id\n,A-1", {}, "row 2 (A-1): goal is missing"),
    ("a.csv", "Title,Id\na,1\nTotal,", {}, "row 3: 'Total' is the only item with no id"),
    ("a.yaml", "- {goal: a, remarks: b}", {}, "remarks is not a setting"),
    ("a.md", "- a\n- b", {}, "Write each as `- [ ] What to do`"),
    ("a.json", tasks({"dependencies": [9]}), {}, "entry 1: depends on 9, but no items have that id"),
    ("a.json", tasks({"dependencies": [2]}, {"dependencies": [1]}), {}, "cycle"),
    ("a.json", '{"userStories": ["a"]}', {}, "entry 1: expected keys with values"),
    ("a.json", '{"a": {"tasks": [{}]}, "b": {"tasks": [{}]}}', {}, "Choose with --tag: a, b"),
    ("a.md", "- [ ] a", {"tag": "b"}, "has no tags"),
    ("a.md", "- [ ] a", {"name": "b"}, "--name is for one run"),
    ("a.md", "- [ ] a", {"chek": "b"}, "--chek is not a setting"),
    ("a.md", "- [x] a", {"max_calls": "many"}, "--max-calls: "),
    ("-", "Fix it", {}, "stdin holds no checklist"),
]


@pytest.mark.parametrize(("name", "text", "options", "said"), MISTAKES, ids=[said for *_, said in MISTAKES])
def test_a_mistake_is_named(read, name, text, options, said):
    with pytest.raises(BadInput) as refusal:
        read(name, text, **options)
    assert said in str(refusal.value)
