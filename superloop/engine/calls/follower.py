"""Follows a running agent's output: passes its events on, and notices when it hangs."""

import time
from collections import deque
from collections.abc import Callable
from itertools import islice

from superloop.agents.adapter import Adapter
from superloop.engine.calls.pieces import Joiner
from superloop.model.events import Event, Kind
from superloop.model.text import clip, plain
from superloop.process.command import Transcript

LINGER_SECONDS = 3
LINES_AT_A_TIME = 20_000
EVENTS_AT_A_TIME = 50


class OutputFollower:
    def __init__(self, adapter: Adapter, transcript: Transcript, stall: float, emit: Callable[[Event], None]):
        self._adapter, self._transcript, self._stall, self._emit = adapter, transcript, stall, emit
        self._stdout, self._stderr = transcript.lines(transcript.stdout), transcript.lines(transcript.stderr)
        self._joiner = Joiner(transcript.secrets)
        self._size, self._last_output_at = 0, time.monotonic()
        self._open_tools, self._has_result = 0, False
        self.stalled = self.used_a_tool = False

    def gives_up(self) -> bool:
        """Returns True once the agent is silent past the stall limit, or lingers after its result."""
        self.catch_up()
        silence = time.monotonic() - self._last_output_at
        self.stalled = 0 < self._stall < silence and self._open_tools == 0
        return self.stalled or (self._has_result and silence > LINGER_SECONDS)

    def catch_up(self, *, to_end: bool = False) -> None:
        size = self._transcript.size
        if size != self._size:
            self._size, self._last_output_at = size, time.monotonic()
        # However much an agent prints, the log gets a trickle and a stop request is soon seen.
        most = None if to_end else LINES_AT_A_TIME
        shown: deque[Event] = deque(maxlen=EVENTS_AT_A_TIME)
        for line in islice(self._stderr.read(to_end=to_end), most):
            shown.extend(self._adapter.remarks(line))
        for line in islice(self._stdout.read(to_end=to_end), most):
            for event in self._adapter.events(line):
                self._open_tools += {Kind.TOOL: 1, Kind.TOOL_DONE: -1}.get(event.kind, 0)
                self._open_tools, self._has_result = max(0, self._open_tools), event.kind is Kind.RESULT
                self.used_a_tool |= event.kind is Kind.TOOL
                shown.extend(self._joiner.joined([event]))
        if to_end:
            shown.extend(self._joiner.rest())
        for event in shown:
            if text := plain(clip(event.text, 1000)).rstrip():
                self._emit(Event(event.kind, text))
