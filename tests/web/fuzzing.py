"""Serves the API, and runs schemathesis against it. `test_schema.py` starts this inside a sandbox.

No generated text is executed: no worker runs, and the server may start only git and the shell's syntax check.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from threading import Thread

import uvicorn

from superloop.api import access, steering
from superloop.api.access import Keys
from superloop.api.session import Session
from superloop.config.load import run_keys
from superloop.web import api_routes
from superloop.web.server import application
from superloop.workspace import git

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,negative_data_rejection,unsupported_method,allow_header_conformance"
)


def allow_only_harmless_programs(event, details):
    if event == "subprocess.Popen":
        program, *words = map(os.fspath, details[1])
        if Path(program).name not in ("git", "schemathesis") and words[-2:-1] != ["-nc"]:
            raise PermissionError(f"{program} may not be started while fuzzing")


def guided(schema, known):
    """Puts real names and option keys into the schema, or few requests would get past the first look-up."""
    models = schema["components"]["schemas"]
    scalar = {"type": ["string", "integer", "number", "boolean", "null"]}
    value = {"anyOf": [scalar, {"type": "array", "items": scalar}, {"type": "object"}]}
    for name, model in models.items():
        if "options" in model.get("properties", {}):
            is_new = name.startswith("New")
            keys = (run_keys() | {"config"}) - {"target"} if is_new else steering.RESUME_KEYS
            properties = dict.fromkeys(sorted(keys), value)
            options = {"type": "object", "properties": properties, "additionalProperties": False}
            if is_new:
                properties["target"] = {"const": known["target"]}
                options |= {"required": ["target"], "maxProperties": 2}
                model["required"].append("options")
            model["properties"]["options"] = options
    valid = {"goal": "An example", "options": {"target": known["target"]}}
    schema["paths"]["/api/v1/runs"]["post"]["requestBody"]["content"]["application/json"]["example"] = valid
    for name, key, example in [("NewBatch", "text", "- [ ] Go"), ("NewSchedule", "when", "1d")]:
        models[name]["properties"][key] = {"anyOf": [{"const": example}, {"type": "string"}]}
    for operation in (each for methods in schema["paths"].values() for each in methods.values()):
        for parameter in operation.get("parameters", []):
            if parameter["in"] == "path" and parameter["name"] in known:
                parameter["schema"] = {"anyOf": [{"enum": known[parameter["name"]]}, {"type": "string"}]}
    return schema


def main(known, options):
    steering.stop_runs = lambda *_: None  # it would start a job, which runs checks
    git.RETRY_SECONDS, wait = (), api_routes._until
    api_routes._until = lambda context, _, is_over: wait(context, 0, is_over)  # no run will ever end
    with Session() as session, access.listening(session) as listener:
        session.connect()
        app, url = application(session), access.url(session)
        sys.addaudithook(allow_only_harmless_programs)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        Thread(target=server.run, args=([listener],), daemon=True).start()
        Path("openapi.json").write_text(json.dumps(guided(app._app.openapi(), known)))
        return subprocess.call(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", "openapi.json", "--url", url, "--checks", CHECKS, "--no-color", "--warnings=off"),
                *("--header", f"Authorization: Bearer {Keys.of(session).tokens['full']}"),
                *("--generation-with-security-parameters=false", "--generation-database=none"),
                *("--suppress-health-check=all", "--exclude-path=/api/v1/events"),  # that stream never ends
                *options,
            ]
        )


if __name__ == "__main__":
    os._exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
