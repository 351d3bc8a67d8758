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
from superloop.model.durations import Deadline, Duration, Limit, is_no_later
from superloop.model.errors import BadInput
from superloop.model.family import MOST_CANDIDATES
from superloop.model.in_repository import (
    ADDS,
    AT_LEAST,
    AT_MOST,
    DEFAULT_ONLY,
    FREE,
    SUBSET,
    InRepository,
    joined,
)
from superloop.model.network import LEAST_PORT, NetworkMode, host_pattern

DEFAULT_WORKFLOW = "task"
DEFAULT_STALL = 900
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
Name = Annotated[Text, StringConstraints(max_length=100)]
Params = Annotated[dict[Text, Annotated[str, BeforeValidator(str)]], BeforeValidator(_as_table)]
Network = Annotated[NetworkMode, BeforeValidator(lambda mode: str(mode).lower())]
Priority = Annotated[int, BeforeValidator(_as_priority), Field(ge=-TOP_PRIORITY, le=TOP_PRIORITY)]
Words = Annotated[list[Annotated[str, AfterValidator(os.path.expanduser)]], BeforeValidator(_as_words)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
FullPaths = Annotated[list[Annotated[Text, AfterValidator(_full_path)]], BeforeValidator(_as_list)]
Hosts = Annotated[list[Annotated[str, AfterValidator(host_pattern)]], BeforeValidator(_split_each)]
Ports = Annotated[list[Annotated[int, Field(ge=LEAST_PORT, le=65535)]], BeforeValidator(_split_each)]

TURNS_ON = InRepository(combine=lambda asked, allowed: asked or allowed)
NO_LATER = InRepository(permits=lambda asked, allowed: allowed is None or is_no_later(asked, allowed))
NO_LONGER_SILENCE = InRepository(permits=lambda asked, allowed: not allowed or 0 < asked <= allowed)
FEWER_REVIVALS = InRepository(permits=lambda asked, allowed: asked == allowed[: len(asked)])
LESS_NETWORK = InRepository(permits=lambda asked, allowed: asked in ("none", allowed) or allowed == "open")
MORE_REPORTS = InRepository(
    permits=lambda asked, allowed: NO_REPORT not in map(str.lower, set(asked) - set(allowed)), combine=joined
)


class RoleSettings(ConfigTable):
    agent: Text | None = None
    call_timeout: Annotated[Limit | None, AT_MOST] = None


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
    """The options that every workflow shares. The workflows' own options are kept as extra keys.

    A repository's superloop.toml may set only the fields that are annotated with an `InRepository` rule.
    """

    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True)

    workflow: Annotated[Word, DEFAULT_ONLY] = DEFAULT_WORKFLOW
    workflow_snapshot: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")] | None = None
    """The digest of the workflow's files, if it is not an installed one. No user sets this."""
    param: Annotated[Params, DEFAULT_ONLY] = {}
    best_of: Annotated[int, AT_MOST] = Field(default=1, ge=1, le=MOST_CANDIDATES)
    candidate: Texts = []
    first: bool = False
    name: Annotated[Name | None, FREE] = None
    target: Text = "."
    base: Annotated[Text | None, FREE] = None
    branch: Annotated[Text | None, FREE] = None
    in_place: Annotated[bool, AT_MOST] = False
    pr: bool = False
    pr_rounds: Annotated[int, AT_MOST] = Field(default=3, ge=0, le=100)

    check: Annotated[Texts, ADDS] = []
    check_timeout: Annotated[Limit, AT_MOST] = 3600
    check_retries: Annotated[int, AT_MOST] = Field(default=0, ge=0, le=100)
    trust_checks: Annotated[bool, AT_MOST] = False
    share_start: Annotated[bool, AT_MOST] = True
    must_pass: Texts = []
    test_report: Annotated[Texts, MORE_REPORTS] = []
    hidden_check: Texts = []
    audit: Annotated[bool, AT_LEAST] = False
    protect: Annotated[Texts, ADDS] = []
    may_edit: Annotated[Texts, SUBSET] = []
    setup: Annotated[Texts, ADDS] = []
    copy_globs: Annotated[Texts, ADDS] = Field(default=[], alias="copy")
    repository_copy: Texts = []
    """Those of `copy` that the repository asked for, which must stay inside it. No user sets this."""

    sandbox: Annotated[bool, TURNS_ON] = False
    sandbox_read: FullPaths = []
    sandbox_write: FullPaths = []
    sandbox_hosts: Hosts = []
    sandbox_network: Annotated[Network, LESS_NETWORK] = "closed"
    sandbox_ports: Ports = []

    agent: Text | None = None
    reviewer: Text | None = None
    fallback: Text | None = None
    adapter_command: Text | None = None
    agents: dict[Annotated[Word, StringConstraints(pattern=r"^[\w-]+$")], AgentSettings] = Field(
        {}, exclude=True
    )
    config: Text | None = None
    roles: Annotated[dict[Word, RoleSettings], FREE] = {}
    iterations: Annotated[int | None, AT_MOST] = Field(default=None, ge=1, le=1000)
    call_timeout: Annotated[Limit | None, AT_MOST] = None
    stall: Annotated[Duration | None, NO_LONGER_SILENCE] = None
    max_calls: Annotated[int | None, AT_MOST] = Field(default=None, ge=1)
    max_cost: Annotated[Dollars | None, AT_MOST] = None
    deadline: Annotated[Deadline | None, NO_LATER] = None
    priority: Annotated[Priority, AT_MOST] = 0
    language: Annotated[Text | None, FREE] = None
    autonomous: Annotated[bool, AT_MOST] = False

    runs_dir: Text | None = None
    keep_workspace: Annotated[bool, AT_MOST] = False
    max_output_mb: Annotated[float, AT_MOST] = Field(default=500, gt=0)
    snapshot_interval: Limit = 60
    git_stall: Annotated[Limit, AT_MOST] = 120
    verbose: Annotated[bool, FREE] = False
    pass_env: Annotated[list[Text], Commas] = []
    revive_after: Annotated[list[Limit], Commas, FEWER_REVIVALS] = [600, 3600]
    probe_every: Limit = 300

    @property
    def reads_tests(self) -> bool:
        return NO_REPORT not in map(str.lower, self.test_report)


StoredSettings = Annotated[Settings, PlainSerializer(lambda settings: settings.model_dump(mode="json"))]
"""Settings are stored with their defaults, so that a release which changes one disturbs no run."""
