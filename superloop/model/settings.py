"""Defines the options of a run. They are frozen when it is submitted."""

import os
import re
import shlex
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
)

from superloop.model.agent import Auth
from superloop.model.config_table import ConfigTable
from superloop.model.durations import Deadline, Duration, Limit
from superloop.model.errors import BadInput
from superloop.model.family import MOST_CANDIDATES
from superloop.model.network import LEAST_PORT, NetworkMode, host_pattern

DEFAULT_WORKFLOW = "task"
MAX_GOAL_BYTES = 1_000_000
MAX_NOTE_BYTES = 4000
NO_REPORT = "none"
"""This value of `--test-report` has checks judged by their exit codes alone."""
CHECK_KEYS = {"check", "must_pass", "test_report", "hidden_check"}
"""The settings that say what done means. `continue` and `retry` may replace them."""
SANDBOX_KEYS = {"sandbox_read", "sandbox_write", "sandbox_hosts", "sandbox_network", "sandbox_ports"}
"""The settings that say what is inside the sandbox, and what it may reach."""
URL = re.compile(r"[a-z][a-z0-9+]*://.+|(\w[\w.-]*@)?\w[\w.-]*:.+")
"""Matches a target that is a git URL rather than a folder."""


def valid_note(note: str) -> str:
    if not note.strip() or len(note.encode(errors="replace")) > MAX_NOTE_BYTES:
        raise BadInput("An instruction must hold some text, and at most 4 KB. Put more in the target.")
    return note.encode(errors="replace").decode()


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_table(value: object) -> object:
    pairs = _as_list(value)
    if not isinstance(pairs, list | tuple):
        return value
    if not all("=" in str(pair) for pair in pairs):
        raise ValueError("expected NAME=VALUE")
    return dict(str(pair).split("=", 1) for pair in pairs)


def _as_words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _split_commas(value: object) -> object:
    return str(value).replace(",", " ").split() if isinstance(value, str | int | float) else value


def _split_each(value: object) -> object:
    """Splits every value of a repeated option at its commas and spaces."""
    values = value if isinstance(value, list | tuple) else [value]
    return [word for each in values for word in str(each).replace(",", " ").split()]


def _full_path(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("expected a path that starts with / or ~")
    return path


def _site(url: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", url, re.IGNORECASE | re.ASCII):
        raise ValueError("expected the forge's address, such as https://git.example.com, with no login")
    scheme, _, host, *path = re.sub(r"(/api/v\d)?/*$", "", url).split("/")
    return "/".join([scheme.lower(), "", host.lower(), *path])


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("expected the name of a variable, such as GITEA_TOKEN, and not the token itself")
    return name


def _as_priority(priority: object) -> object:
    return {"high": 5, "normal": 0, "low": -5}.get(str(priority).strip().lower(), priority)


TOP_PRIORITY = 10
Commas = BeforeValidator(_split_commas)
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=32_000, pattern=r"^[^\x00]*$")
]
Word = Annotated[Text, StringConstraints(to_lower=True)]
Dollars = Annotated[
    float,
    BeforeValidator(lambda value: str(value).strip().removeprefix("$")),
    Field(gt=0, allow_inf_nan=False),
]
Priority = Annotated[int, BeforeValidator(_as_priority), Field(ge=-TOP_PRIORITY, le=TOP_PRIORITY)]
Words = Annotated[list[Annotated[str, AfterValidator(os.path.expanduser)]], BeforeValidator(_as_words)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
FullPaths = Annotated[list[Annotated[Text, AfterValidator(_full_path)]], BeforeValidator(_as_list)]
Hosts = Annotated[list[Annotated[str, AfterValidator(host_pattern)]], BeforeValidator(_split_each)]
Ports = Annotated[list[Annotated[int, Field(ge=LEAST_PORT, le=65535)]], BeforeValidator(_split_each)]


class RoleSettings(ConfigTable):
    agent: Text | None = None
    call_timeout: Limit | None = None


class AgentSettings(ConfigTable):
    kind: Word | None = None
    model: Text | None = None
    command: Words = []
    wrapper: Words = []
    args: Words = []
    env: dict[Annotated[str, StringConstraints(pattern=r"^\w+$")], Annotated[str, BeforeValidator(str)]] = {}
    auth: Auth = "auto"
    sandbox: bool | None = None
    max_parallel: int | None = Field(default=None, ge=1)
    reserve: float = Field(default=0, ge=0, lt=1)


class ForgeSettings(ConfigTable):
    kind: Annotated[Literal["github", "gitea", "forgejo"], BeforeValidator(lambda kind: str(kind).lower())]
    url: Annotated[Text, AfterValidator(_site)]
    token_env: Annotated[Text, AfterValidator(_variable)] | None = None


class Settings(BaseModel):
    """The options that every workflow shares. The workflows' own options are kept as extra keys."""

    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True)

    workflow: Word = DEFAULT_WORKFLOW
    workflow_snapshot: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")] | None = None
    """The digest of the workflow's files, if it is not an installed one. No user sets this."""
    param: Annotated[dict[Text, Annotated[str, BeforeValidator(str)]], BeforeValidator(_as_table)] = {}
    best_of: int = Field(default=1, ge=1, le=MOST_CANDIDATES)
    candidate: Texts = []
    first: bool = False
    name: Annotated[Text, StringConstraints(max_length=100)] | None = None
    target: Text = "."
    base: Text | None = None
    branch: Text | None = None
    in_place: bool = False
    pr: bool = False
    pr_rounds: int = Field(default=3, ge=0, le=100)

    check: Texts = []
    check_timeout: Limit = 3600
    check_retries: int = Field(default=0, ge=0, le=100)
    trust_checks: bool = False
    share_start: bool = True
    must_pass: Texts = []
    test_report: Texts = []
    hidden_check: Texts = []
    audit: bool = False
    protect: Texts = []
    may_edit: Texts = []
    setup: Texts = []
    copy_globs: Texts = Field(default=[], alias="copy")

    sandbox: bool = False
    sandbox_read: FullPaths = []
    sandbox_write: FullPaths = []
    sandbox_hosts: Hosts = []
    sandbox_network: Annotated[NetworkMode, BeforeValidator(lambda mode: str(mode).lower())] = "closed"
    sandbox_ports: Ports = []

    agent: Text | None = None
    reviewer: Text | None = None
    fallback: Text | None = None
    adapter_command: Text | None = None
    agents: dict[Annotated[Word, StringConstraints(pattern=r"^[\w-]+$")], AgentSettings] = Field(
        {}, exclude=True
    )
    config: Text | None = None
    roles: dict[Word, RoleSettings] = {}
    iterations: int | None = Field(default=None, ge=1, le=1000)
    call_timeout: Limit | None = None
    stall: Duration | None = None
    max_calls: int | None = Field(default=None, ge=1)
    max_cost: Dollars | None = None
    deadline: Deadline | None = None
    priority: Priority = 0
    language: Text | None = None
    autonomous: bool = False

    runs_dir: Text | None = None
    keep_workspace: bool = False
    max_output_mb: float = Field(default=500, gt=0)
    snapshot_interval: Limit = 60
    git_stall: Limit = 120
    verbose: bool = False
    pass_env: Annotated[list[Text], Commas] = []
    revive_after: Annotated[list[Limit], Commas] = [600, 3600]
    probe_every: Limit = 300

    @property
    def reads_tests(self) -> bool:
        return NO_REPORT not in map(str.lower, self.test_report)


StoredSettings = Annotated[Settings, PlainSerializer(lambda settings: settings.model_dump(mode="json"))]
"""Settings are stored with their defaults, so that a release which changes one disturbs no run."""
