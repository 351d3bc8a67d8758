"""The HTTP API does what the commands do."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile

import psutil
import pytest

from superloop.api import once
from superloop.api.session import Session
from superloop.api.verbs import VERBS, start
from superloop.cli.main import COMMANDS
from superloop.model.errors import Unreachable
from superloop.store.feed import KEY
from tests.harness.waiting import until
from tests.harness.web import Web

DONE = "test -f done"
ASK = "attempt 1 && superloop state ask --question Which? --choice Left --choice Right && exit; touch done"


@pytest.fixture
def asked(repo, script):
    def body(shell="touch done", goal="Do the work", **options):
        return {
            "goal": goal,
            "options": {"target": str(repo), "adapter-command": str(script(shell)), "check": DONE, **options},
        }

    return body


def submitted(web, body):
    return web.api("POST", "/runs", body, 201).json["id"]


def rested(web, run):
    return web.api("GET", f"/runs/{run}/wait?timeout=100").json


def test_a_run_goes_from_submission_to_main_with_the_json_of_the_commands(web, node, repo, asked):
    run = submitted(web, asked(ASK))
    assert rested(web, run)["question"]["text"] == "Which?"
    web.api("POST", f"/runs/{run}/tell", {"text": "Be brief"})
    web.api("POST", f"/runs/{run}/answer", {"choice": "2"})
    assert rested(web, run) == json.loads(node.cli("status", run, "--json").stdout)
    assert web.api("GET", "/runs?limit=1").json["runs"] == json.loads(
        node.cli("status", "--json", "--limit", "1").stdout
    )
    for verb in ("diff", "summary"):
        assert web.api("GET", f"/runs/{run}/{verb}").text.strip() == node.cli(verb, run).stdout.strip()
    first, *rest = web.api("GET", f"/runs/{run}/logs").json
    assert web.api("GET", f"/runs/{run}/logs?after={first['cursor']}").json == rest != []
    assert "Be brief" in web.api("GET", f"/runs/{run}/files/transcripts/002-work-2/stdin").text
    assert run in web.api("GET", f"/report?run={run}").text

    assert web.finished(web.api("POST", f"/runs/{run}/result", status=202).json)["result"]["passed"]
    repo.commit({"other": "Moved\n"})
    newer = web.api("POST", f"/runs/{run}/update").json["id"]
    assert (rested(web, newer)["forerunner"], rested(web, newer)["delivery"]) == (run, "ready")
    merged = web.finished(web.api("POST", f"/runs/{newer}/merge", {"squash": True}, 202).json)
    assert (merged["status"], merged["result"][0]["commit"]) == ("done", repo.git("rev-parse", "main"))
    web.api("POST", f"/runs/{newer}/clean", {"merged": True})
    assert ("done" in repo.files("main"), repo.branches()) == (True, {"main"})


def test_a_run_is_paused_continued_cancelled_retried_and_accepted(web, asked):
    run = submitted(web, asked("touch half; hang", max_calls=1))
    until(lambda: "calling" in web.api("GET", f"/runs/{run}/logs").text, "the call")
    until(lambda: "half" in web.api("GET", f"/runs/{run}/diff").text, "its work")
    assert web.api("GET", f"/runs/{run}/wait?timeout=0.1").json["status"] == "IN_PROGRESS"
    assert web.api("POST", f"/runs/{run}/pause").json["reason"] == "paused"
    assert web.api("POST", f"/runs/{run}/continue", {"options": {"max-calls": 9}}).json["status"] != "BLOCKED"
    assert web.api("POST", f"/runs/{run}/cancel").json["status"] == "CANCELLED"
    assert web.api("POST", f"/runs/{run}/accept").json["evidence"] == "accepted"
    assert web.api("POST", f"/runs/{run}/retry", {"note": "Again"}).json["forerunner"] == run


def test_a_batch_is_submitted_listed_in_its_order_and_merged(web, repo, morning):
    entries = [
        {"name": name, "goal": f"touch {name}", "check": f"test -f {name}"} for name in ("a", "b", "c")
    ]
    body = {
        "text": json.dumps({"runs": entries}),
        "options": {"target": str(repo), "adapter_command": str(morning.agent)},
    }
    batch = web.api("POST", "/batches", body, 201, Idempotency_Key=str(repo)).json
    assert web.api("POST", "/batches", body, 201, Idempotency_Key=str(repo)).json == batch
    first = web.api("GET", f"/runs?batch={batch['id']}&limit=2").json
    second = web.api("GET", f"/runs?batch={batch['id']}&limit=2&cursor={first['next']}").json
    assert ([run["name"] for run in first["runs"] + second["runs"]], second["next"]) == (
        ["a", "b", "c"],
        None,
    )
    ids = [entry["id"] for entry in batch["entries"]]
    assert {rested(web, run)["status"] for run in ids} == {"COMPLETED"}
    merged = web.finished(web.api("POST", f"/batches/{batch['id']}/merge", status=202).json)
    assert (len(merged["result"]), repo.files("main")) == (3, {"README", "a", "b", "c"})
    again = [web.api("POST", "/merge", {"runs": ids}, 202, Idempotency_Key=ids[0]).json for _ in range(2)]
    assert web.finished(again[0])["id"] == again[1]["id"]
    assert web.api("POST", f"/batches/{batch['id']}/cancel").json == {"count": 0}


def test_the_retry_of_a_batch_takes_only_the_options_of_the_command(web, asked):
    body = {"text": '[{"goal": "Retry me"}]', "options": asked("sleep 100")["options"]}
    batch = web.api("POST", "/batches", body, 201).json["id"]
    web.api("POST", f"/batches/{batch}/cancel")
    for key in ("chek", "sandbox"):
        refusal = web.api("POST", f"/batches/{batch}/retry", {"options": {key: "false"}}, 400)
        assert f"--{key} is not a setting" in refusal.json["error"]["message"]


def test_schedules_are_added_listed_and_removed(web, asked):
    web.api("POST", "/schedules", asked() | {"name": "yearly", "when": "0 0 1 1 *", "timezone": "UTC"}, 201)
    assert [each["name"] for each in web.api("GET", "/schedules").json] == ["yearly"]
    web.api("DELETE", "/schedules/yearly", status=204)
    web.api("DELETE", "/schedules/yearly", status=404)


def test_pages_neither_skip_nor_repeat_when_runs_are_added_meanwhile(web, asked, tmp_path):
    word = tmp_path.name
    ids = [submitted(web, asked(goal=f"Find {word} {n}")) for n in range(5)]
    found, page = [], {"next": 10**12}
    while page["next"] is not None:
        page = web.api("GET", f"/runs?q={word.upper()}+find&limit=2&cursor={page['next']}").json
        found += [run["id"] for run in page["runs"]]
        submitted(web, asked(goal=f"Find {word} too"))
    assert found == ids[::-1]
    assert web.api("GET", f"/runs?q={word}&workflow=spec").json["runs"] == []


def test_a_key_gives_one_run_however_often_and_at_once_it_is_sent(web, node, asked, tmp_path):
    body, key = asked(goal=tmp_path.name), {"Idempotency_Key": str(tmp_path)}
    web.api("POST", "/runs", asked(max_calls=0), 400, **key)
    with ThreadPoolExecutor(6) as pool:
        ids = {*pool.map(lambda _: web.api("POST", "/runs", body, 201, **key).json["id"], range(6))}
    assert ids == {run["id"] for run in web.api("GET", f"/runs?q={tmp_path.name}").json["runs"]}
    assert len(ids) == 1
    assert "another request" in web.api("POST", "/runs", asked(), 409, **key).text


def test_a_server_that_fails_between_storing_a_run_and_replying_stores_no_second(node, asked, tmp_path):
    body, made = asked(), []

    def act(run_id):
        made.append(start(session, body["goal"], body["options"], run_id))
        if len(made) == 1:
            raise Unreachable("Gone")
        return made[-1]

    with Session(node.home) as session:
        with pytest.raises(Unreachable):
            once.once(session, str(tmp_path), "asked", act)
        assert once.once(session, str(tmp_path), "asked", act) == made[0] == made[1]


def test_a_decision_on_an_old_version_is_a_conflict(web, asked):
    run = submitted(web, asked("superloop state ask --question Q$n --choice Left --choice Right"))
    rested(web, run)
    first = web.api("GET", f"/runs/{run}").headers["ETag"]
    web.api("POST", f"/runs/{run}/answer", {"choice": "1"}, If_Match=first)
    assert rested(web, run)["question"]["text"] == "Q2"
    assert "has changed" in web.api("POST", f"/runs/{run}/answer", {"choice": "1"}, 409, If_Match=first).text
    assert rested(web, run)["question"]["text"] == "Q2"


def test_the_event_stream_resumes_with_nothing_lost_and_says_when_it_cannot(web, node, asked):
    def of_run(events, run):
        own = ((cursor, data) for name, cursor, data in events if name == "run" and data["id"] == run)
        return [*takewhile(lambda pair: pair[1]["status"] != "COMPLETED", own)]

    with web.events() as events:
        assert next(events)[0] == "start"
        live = of_run(events, run := submitted(web, asked()))
    assert [data["status"] for _, data in live[:2]] == ["PENDING", "IN_PROGRESS"]
    assert {"work", "gate"} <= {data["step"] for _, data in live}
    with web.events(**{"Last-Event-ID": live[0][0]}) as events:
        assert of_run(events, run) == live[1:]
    node.engine.redis.command("XTRIM", KEY, "MAXLEN", 1)
    with web.events(f"/api/v1/events?after={live[0][0]}") as events:
        assert [next(events)[0], next(events)[0]] == ["start", "reset"]


@pytest.mark.parametrize("victim", ["web", "operation"])
def test_a_merge_needs_no_free_slot_and_survives_a_kill(web, node, repo, script, asked, tmp_path, victim):
    gate, began = tmp_path / "gate", tmp_path / "began"
    run = submitted(web, asked(check=f"while test -f {gate}; do touch {began}; sleep 0.1; done; {DONE}"))
    rested(web, run)
    for agent in [script("hang"), script("hang")]:
        node.start(repo, agent, check=DONE)
        agent.reached()
    gate.touch()
    operation = web.api("POST", f"/runs/{run}/merge", status=202).json
    until(began.exists, "the merge's check")
    assert "already" in web.api("POST", f"/runs/{run}/merge", status=409).text
    if victim == "web":
        os.kill(killed := node.pid("web"), signal.SIGKILL)
        until(lambda: node.pid("web") != killed, "a new server")
    else:
        doing = [each for each in psutil.Process(node.pid("beat")).children() if _is_checking(each)]
        (process,) = doing
        process.kill()
    gate.unlink()
    again = Web(node)
    assert (again.url, again.finished(operation)["status"]) == (web.url, "done")
    assert "done" in repo.files("main")


def _is_checking(process):
    """A message that was sent twice starts a second process, which finds the lease taken and ends."""
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE and bool(process.children())
    return False


def test_a_merge_that_is_refused_says_why_and_shows_no_hidden_check(web, repo, asked):
    run = submitted(web, asked(hidden_check="echo unseen-words; test ! -f other"))
    rested(web, run)
    before = repo.commit({"other": ""})
    merge = web.finished(web.api("POST", f"/runs/{run}/merge", status=202).json)
    assert (merge["status"], merge["error"]["kind"], repo.git("rev-parse", "main")) == (
        "failed",
        "conflict",
        before,
    )
    for text in (
        json.dumps(merge),
        web.api("GET", f"/runs/{run}").text,
        web.get(f"/runs/{run}", Authorization=f"Bearer {web.read_token}").text,
    ):
        assert "unseen-words" not in text


def test_a_run_on_a_known_target_gets_the_path_of_the_last_one_there(
    web, node, repo, asked, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    node.run(repo, "touch done", check=DONE)
    assert node.engine.runs.get(submitted(web, asked())).placement.path.startswith(f"{tmp_path}{os.pathsep}")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/runs/nothing", None, 404, "There is no run"),
        ("GET", "/nothing", None, 404, "Not Found"),
        ("GET", "/operations/a:b", None, 404, "There is no operation"),
        ("PUT", "/runs", None, 405, "Not Allowed"),
        ("GET", "/runs?limit=999", None, 400, "limit"),
        ("GET", "/runs?status=done", None, 400, "Choose from"),
        ("GET", "/report?since=999999999999d", None, 400, "at most 100 years"),
        ("GET", "/runs/x/logs?after=x", None, 400, "after"),
        ("POST", "/runs", [], 400, "body"),
        ("POST", "/runs", {"goal": "Go", "check": "true"}, 400, "check"),
        ("POST", "/runs", {"goal": "Go"}, 400, "Give a target"),
        ("POST", "/runs", {"goal": "Go", "options": {"target": "app"}}, 400, "full path"),
        ("POST", "/runs", {"goal": "Go", "options": {"target": "/", "chek": "x"}}, 400, "Did you mean check"),
        ("POST", "/runs", {"goal": "Go", "options": {"target": "/", "config": 3}}, 400, "config"),
        ("POST", "/runs/x/answer", {}, 400, "choice"),
        ("POST", "/batches", {"text": "Hello"}, 400, "no checklist"),
        ("POST", "/batches", {"text": "- [ ] Go"}, 400, "give a full path"),
        ("POST", "/merge", {"runs": []}, 400, "Name some runs"),
    ],
)
def test_a_mistake_gets_its_status_and_its_cause(web, method, path, body, status, words):
    assert words in web.api(method, path, body, status).json["error"]["message"]


def test_a_wrong_method_is_told_the_right_ones(web):
    assert web.api("PUT", "/runs", status=405).headers["Allow"] == "GET, POST"


def test_the_schema_has_every_verb_but_those_of_this_machine(web):
    schema = web.api("GET", "/openapi.json").json
    names = {route["operationId"] for routes in schema["paths"].values() for route in routes.values()}
    renamed = {"report": "get_report", "schedule": "add_schedule", "watch": "add_watch"}
    local = {
        "browse",
        "open",
        "resume-scan",
        "up",
        "down",
        "worker",
        "beat",
        "flower",
        "web",
        "mcp",
        "health",
    }
    local |= {"workflow", "doctor", "demo", "state", "skill"}
    assert {renamed.get(verb, verb) for verb in {*COMMANDS, *VERBS} - local} <= names
    assert all(path.startswith("/api/v1/") for path in schema["paths"])
    assert schema["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"
    assert web.api("GET", "/status").json["has_worker"]


def test_no_request_can_name_a_workflows_file(web, asked, tmp_path):
    (file := tmp_path / "own.py").write_text(f"open('{tmp_path}/ran', 'w')")
    (config := tmp_path / "config.toml").write_text('workflow = "own.py"')
    batch = json.dumps({"runs": [{"goal": "Go", "workflow": str(file)}]})
    requests = [
        ("/runs", asked(workflow=str(file))),
        ("/runs", asked(config=str(config))),
        ("/batches", {"text": batch, "options": asked()["options"]}),
    ]
    for path, body in requests:
        assert "only an installed one" in web.api("POST", path, body, 400).text
    assert "workflow-snapshot" in web.api("POST", "/runs", asked(workflow_snapshot="0" * 16), 400).text
    assert not (tmp_path / "ran").exists()
