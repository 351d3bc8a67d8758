"""Defines `Case`, a diagnosis in progress: its hypothesis board, log and verdicts, as replayed so far."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

from superloop.workflow import CheckReport, Choice, Flow, Question, Role, Workdir
from superloop.workflow.unstable import clip
from superloop.workflows.diagnose import markdown
from superloop.workflows.diagnose.answers import COSTS, TECHNIQUES, Triage
from superloop.workflows.diagnose.board import Board
from superloop.workflows.diagnose.options import DiagnoseOptions
from superloop.workflows.diagnose.topic import RECORDS, topic_of
from superloop.workflows.diagnose.topic_folder import TopicFolder, inside

A = TypeVar("A")
Facts = Sequence[tuple[str, str]]
VERDICT_BYTES = 16_000


def subject(kind: str, what: str) -> str:
    return f"hypo-driven-ps({kind}): {what}"


class Case:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.waits = flow, not flow.settings.autonomous
        """`waits` is true if each round needs the user's go-ahead."""
        self.inherited = flow.commit != flow.base
        """True if the run began on an earlier run's branch."""
        self.always_reviews = flow.version < 2
        """True if the reviewer is called even on work that superloop's own runs have refuted."""
        self.passed_before: set[str] = set()
        """The user's checks that never showed the symptom."""
        self.user_can_test = bool(flow.settings.hidden_check or flow.settings.must_pass)
        """True if a check of the user's shows the problem, or may. Then it never counts as untestable."""
        self.options = DiagnoseOptions.of(flow.settings)
        flow.view.display.folded, flow.view.display.asks_about_branch = [RECORDS], self.waits
        self.triage: Triage | None = None
        """The latest triage, which every later call is shown."""
        self.last_step = ""
        self._names: Counter[str] = Counter()
        self._verdicts: dict[str, str] = {}
        topic, start = self.options.topic or topic_of(flow.goal), flow.commit
        self._record = flow.act(
            "open",
            TopicFolder,
            lambda workdir: TopicFolder.open(workdir, topic, start),
            subject("board", f"open {topic}"),
        )
        self.folder, self.path = self._record.folder, self._record.path
        self.board = self.board.updated(checks=flow.settings.check)

    @property
    def board(self) -> Board:
        return self._record.board

    @board.setter
    def board(self, board: Board) -> None:
        self._record = self._record.model_copy(update={"board": board})
        if board.hypotheses:
            self.flow.view.display.tables[f"Board of {board.topic}"] = markdown.table(board)

    @property
    def round(self) -> str:
        return f"R{self.board.round:02}"

    @property
    def label(self) -> str:
        """Names the files of the round in progress, or between rounds those of the latest triage."""
        return f"{self.round}-{self.board.current}" if self.board.current else f"triage-{self.board.triages}"

    def step(self, kind: str) -> str:
        """Returns a new step name: `R01/repair`, and if the round needs another, `R01/repair-2`."""
        name = f"{self.round}/{kind}"
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}-{self._names[name]}"

    def call(self, kind: str, role: Role[A], **inputs: object) -> A:
        self.last_step = self.step(kind)
        return self.flow.agent(
            self.last_step,
            role,
            board=self.board,
            page=markdown.page(self.board),
            log=self._record.log,
            triage=self.triage,
            language=self.board.language,
            probes=self.path(f"probes/{self.label}"),
            proofs=self.path(f"proofs/{self.label}"),
            record_folder=self.folder,
            costs=COSTS,
            techniques=TECHNIQUES,
            **inputs,
        )

    def probing(self, role: Role[A]) -> Role[A]:
        """Limits a role to writing this round's evidence: not the source, the record or earlier probes."""
        folders = [self.path(f"{part}/{self.label}") for part in ("probes", "proofs")]
        return self.writing(role, "diag", "probes", lambda file: inside(file, *folders))

    def writing(self, role: Role[A], kind: str, what: str, scope: Callable[[str], bool]) -> Role[A]:
        return replace(role, scope=scope, message=subject(kind, f"{self.label} {what}"))

    def ask(self, kind: str, question: Question, *, accepts: str | None = None) -> Choice:
        """Asks the user, and logs the decision for later calls to read. A bare `go` is not logged."""
        choice = self.flow.ask(self.step(kind), question, accepts=accepts)
        if choice.key != "go" or choice.note:
            asked = question.text.partition("\n")[0]
            chosen = f"{choice.key}: {question.choices[choice.key]}"
            self.log(f"{self.round} the user", [("Asked", asked), ("Chose", chosen), ("Said", choice.note)])
        return choice

    def verify(self, kind: str, regression: str) -> CheckReport:
        """Checks the success criterion. Where a command could state it and none does, `regression` does."""
        stand_in = [] if self.board.untestable else [regression]
        commands = [*self.board.checks, *self.board.commands] or stand_in
        return self.flow.gate(self.step(kind), commands, reviewed=True, repeats=self.board.repeats)

    def log(self, title: str, facts: Facts) -> None:
        """Appends a section to the log. Nothing else changes the log."""
        log = self._record.log + markdown.section(title, facts)
        self._record = self._record.model_copy(update={"log": log})

    def verdict(self, title: str, facts: Facts, blocks: Mapping[str, str]) -> None:
        so_far = self._verdicts.get(self.label, f"# {self.board.topic}: {self.label}\n")
        self._verdicts[self.label] = so_far + markdown.section(title, facts, blocks)

    def read_verdicts(self, names: Sequence[str]) -> dict[str, str]:
        """Returns the named files of verdicts, those of earlier runs too. One that is not there is empty."""
        record, unsaved = self._record, dict(self._verdicts)
        labels = [PurePosixPath(name.strip()).stem for name in names]

        def read(workdir: Workdir) -> dict[str, str]:
            known = record.verdicts(workdir) | unsaved
            return {label: clip(known.get(label, ""), VERDICT_BYTES) for label in labels}

        return self.flow.act(self.step("verdicts"), dict[str, str], read)

    @property
    def evidence(self) -> tuple[str, str]:
        """Returns the line that links a log entry to its file of verdicts."""
        return "Evidence", f"{self.board.topic}-verdicts/{self.label}.md"

    def conclude(self, kind: str, result: str, facts: Facts) -> None:
        """Logs and commits the round's result. Facts are shortened, since later prompts include the log."""
        title, facts = f"{self.label} {result}", [(name, markdown.digest(text)) for name, text in facts]
        self.board = self.board.updated(found=f"{title}. {facts[0][1]}")
        self.log(title, [*facts, self.evidence])
        self.save(kind, title)

    def save(self, kind: str, what: str) -> None:
        record, verdicts = self._record, dict(self._verdicts)
        self.flow.act(
            self.step("record"),
            type(None),
            lambda workdir: record.write(workdir, verdicts),
            subject(kind, what),
        )
