"""Reads what an HTML form has sent into the arguments of a verb."""

from collections.abc import Collection
from typing import Annotated, Any, Self
from urllib.parse import parse_qs

from fastapi import Depends, Request

from superloop.api.errors import BadInput
from superloop.api.verbs import Comment, Verb
from superloop.model.arguments import refuse_unknown, require_text

MOST_FIELDS = 5000
LINES = ("check", "setup")
"""These fields hold one command on each line."""
COMMENT_FIELDS = [f"comments.{key}" for key in Comment.model_fields]


class Form:
    def __init__(self, body: bytes) -> None:
        self.text = body.decode(errors="replace")
        try:
            found = parse_qs(self.text, keep_blank_values=True, max_num_fields=MOST_FIELDS)
        except ValueError:
            raise BadInput(f"A form may have at most {MOST_FIELDS} fields.") from None
        self.values = {name: [value.replace("\r\n", "\n") for value in own] for name, own in found.items()}
        require_text(self.values)

    @classmethod
    async def of(cls, request: Request) -> Self:
        return cls(await request.body())

    def allow_only(self, known: Collection[str]) -> None:
        refuse_unknown(self.values, known, "a field")

    def get(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def filled(self, names: Collection[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := self._value(name))}

    def verb(self, model: type[Verb], *others: str) -> Verb:
        """Returns the verb's arguments. `options.x` goes into a table, and `comments.x` into a list."""
        plain = model.model_fields.keys() - {"options", "comments"}
        known, found = [*plain, *others], self.filled(plain)
        if "options" in model.model_fields:
            options = [name for name in self.values if name.startswith("options.")]
            found["options"] = {name.removeprefix("options."): self._value(name) for name in options}
            known += options  # the verb itself refuses those that it does not know
        if "comments" in model.model_fields:
            found["comments"] = self._comments()
            known += COMMENT_FIELDS
        self.allow_only(known)
        return model.model_validate(found)

    def _value(self, name: str) -> str | list[str] | None:
        values = self.values.get(name, [])
        if not any(map(str.strip, values)):
            return None
        if name in LINES:
            return [line for line in "\n".join(values).split("\n") if line.strip()]
        return values if len(values) > 1 else values[0]

    def _comments(self) -> list[dict[str, str]]:
        columns = [self.values.get(name, []) for name in COMMENT_FIELDS]
        if len({len(column) for column in columns}) > 1:
            raise BadInput(f"Each comment needs all of {', '.join(COMMENT_FIELDS)}.")
        return [dict(zip(Comment.model_fields, row, strict=True)) for row in zip(*columns, strict=True)]


PostedForm = Annotated[Form, Depends(Form.of)]
