"""Reads the file in which a command agent may report its answer, tokens and cost."""

import json
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue, ValidationError

from superloop.model.agent import Usage
from superloop.model.text import one_line

MOST_BYTES = 1_000_000
Count = Annotated[int, Field(ge=0, le=10**12)]
Dollars = Annotated[float, Field(ge=0, le=10**6)]
WANTED = {
    "answer": "text or an object",
    "input_tokens": "a whole number from 0 to 10^12",
    "output_tokens": "a whole number from 0 to 10^12",
    "cost_usd": "a number from 0 to 10^6",
}


class Invalid(Exception):
    """The message says what is wrong with the file."""


class Result(BaseModel, extra="forbid", strict=True):
    answer: str | dict[str, JsonValue] | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost_usd: Dollars | None = None

    @property
    def text(self) -> str | None:
        return json.dumps(self.answer) if isinstance(self.answer, dict) else self.answer

    @property
    def usage(self) -> Usage:
        return Usage(**self.model_dump(exclude={"answer"}))


def read(text: str) -> Result:
    if len(text.encode()) > MOST_BYTES:
        raise Invalid("it is over 1 MB")
    try:
        fields = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not JSON ({error})") from None
    if not isinstance(fields, dict):
        raise Invalid("it is not a JSON object")
    try:
        return Result.model_validate(fields)
    except ValidationError as error:
        key = str(next(iter(error.errors()[0]["loc"]), ""))
        if key not in WANTED:
            raise Invalid(f"the key {one_line(key, 60)!r} is not one of {', '.join(WANTED)}") from None
        raise Invalid(f"{key} must be {WANTED[key]}, not {one_line(json.dumps(fields[key]), 60)}") from None
