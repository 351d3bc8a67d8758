"""Reads what an HTML form has sent into the arguments of a verb."""

from typing import Annotated, Any, Self
from urllib.parse import parse_qs

from fastapi import Depends, Request

from superloop.api.errors import BadInput

MOST_FIELDS = 5000
LINES = ("check", "setup")
"""These fields hold one command on each line."""
TYPED = ("goal", "feedback", "note", "text", "comments.text", *LINES)


class Form:
    def __init__(self, body: bytes) -> None:
        self.text = body.decode(errors="replace")
        try:
            found = parse_qs(self.text, keep_blank_values=True, max_num_fields=MOST_FIELDS)
        except ValueError:
            raise BadInput(f"A form may have at most {MOST_FIELDS} fields.") from None
        self.values = {name: [value.replace("\r\n", "\n") for value in own] for name, own in found.items()}

    @classmethod
    async def of(cls, request: Request) -> Self:
        form = cls(await request.body())
        request.state.typed = [
            value for name in TYPED for value in form.values.get(name, []) if value.strip()
        ]
        return form

    def get(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def arguments(self, *without: str) -> dict[str, Any]:
        """Returns the filled fields. `options.x` goes into a table, and `comments.x` into a list."""
        found: dict[str, Any] = {}
        for name, values in self.values.items():
            group, _, key = name.rpartition(".")
            if name in without or group == "comments" or not any(map(str.strip, values)):
                continue
            value = values if len(values) > 1 else values[0]
            if name in LINES:
                value = [line for line in "\n".join(values).split("\n") if line.strip()]
            (found.setdefault("options", {}) if group == "options" else found)[key] = value
        columns = {key: self.values.get(f"comments.{key}", []) for key in ("file", "line", "side", "text")}
        if comments := [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=False)]:
            found["comments"] = comments
        return found


PostedForm = Annotated[Form, Depends(Form.of)]
