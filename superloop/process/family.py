"""Finds the processes that a session's leader has started, even those whose parents have ended."""

import os
from contextlib import suppress

import psutil


class Family:
    """An orphan keeps its session. So a family is every process in a session where a member has been seen."""

    def __init__(self, leader: int) -> None:
        self._leader, self._sessions = leader, {leader}

    def look(self) -> list[int]:
        """Returns the pids of the living members other than the leader, and notes their sessions."""
        session_of, parent_of = {}, {}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                    session_of[pid], parent_of[pid] = os.getsid(pid), process.ppid()
        # An empty session is forgotten, because its number may be given to a stranger.
        found, self._sessions = self._sessions & {*session_of.values()}, set()
        while found:
            self._sessions |= found
            children = (pid for pid, parent in parent_of.items() if session_of.get(parent) in found)
            found = {session_of[pid] for pid in children} - self._sessions
        return [
            pid for pid, session in session_of.items() if session in self._sessions and pid != self._leader
        ]

    def signal(self, number: int) -> bool:
        """Sends a signal to the members other than the leader, and returns whether there were any."""
        members = self.look()
        for pid in members:
            with suppress(OSError):
                os.kill(pid, number)
        return bool(members)
