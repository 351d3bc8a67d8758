"""Turns text, code and commands into HTML. Whatever an agent wrote stays text."""

import re
from dataclasses import dataclass

from markupsafe import Markup, escape

from superloop.model import text
from superloop.reports.html.passwords import Passwords

BLANK = re.compile(r"(?<![^\s=])(<[A-Z][A-Z_-]*>)(?!\S)")
# A sentence may quote an agent, so only plain words and blanks make a command: nothing that a shell obeys.
NAMED_COMMAND = re.compile(r"`superloop ([a-z][a-z-]*(?: (?:[\w.-]+|<[A-Z][A-Z_-]*>))*)`", re.ASCII)
BARE_BLANK = re.compile(r"(?<= )[A-Z]+(?!\S)")


@dataclass(frozen=True)
class Filters:
    launcher: str
    """What the reader types to run superloop from any folder."""
    passwords: Passwords

    def plain(self, value: object) -> str:
        return self.passwords.masked(text.plain(str(value)))

    def finalize(self, value: object) -> str:
        return value if isinstance(value, Markup) else self.plain(value)

    def one_line(self, value: str, width: int) -> str:
        return text.one_line(self.plain(value), width)

    def clip(self, value: str, size: int) -> str:
        return text.clip(self.plain(value), size)

    def code(self, value: str) -> Markup:
        return marked(self.passwords.masked(value))

    def file_name(self, value: str) -> Markup:
        """Works like `code`, and marks a tab or a line break too."""
        html = self.code(value)
        for character in "\t\n":
            html = html.replace(character, _mark(character))
        return html

    def command(self, arguments: str) -> Markup:
        """Shows a superloop command as the reader has to type it. Each `<WORD>` is a blank to fill."""
        html = escape(f"{self.launcher} ")
        for number, part in enumerate(BLANK.split(self.plain(arguments))):
            html += Markup('<var title="Fill this in">{}</var>').format(part) if number % 2 else part
        return Markup("<kbd>{}</kbd>").format(html)

    def sentences(self, value: str) -> Markup:
        """Shows a message of superloop's own, with each command that it names ready to paste."""
        html = Markup()
        for number, part in enumerate(NAMED_COMMAND.split(self.plain(value))):
            html += self.command(BARE_BLANK.sub(r"<\g<0>>", part)) if number % 2 else part
        return html


def marked(value: str) -> Markup:
    """Shows code as it is, with a mark in place of each hidden character."""
    return Markup(text.visible(str(escape(value)), _mark))


def _mark(character: str) -> Markup:
    return Markup("<mark>{}</mark>").format(text.code_point(character))
