"""Defines `Public`, the base of the models that leave the application layer. It masks secrets in URLs."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, model_validator

from superloop.model.text import URL_SECRET, masked


class Public(BaseModel, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _mask(cls, fields: object) -> object:
        return _masked(fields)

    def as_json(self, exclude: set[str] | None = None) -> dict[str, Any]:
        """Returns the model as the commands print it, with times to the second."""
        fields = self.model_dump(mode="json", exclude=exclude)
        for name, value in self:
            if isinstance(value, datetime):
                fields[name] = value.isoformat(timespec="seconds")
        return fields


def _masked(value: object) -> object:
    match value:
        case str():
            return URL_SECRET.sub(r"\1***", masked(value))  # a query may stand without its URL
        case Path():
            return _masked(str(value))
        case Public():
            return value
        case BaseModel():
            return _masked(value.model_dump(mode="json"))
        case dict():
            return {_masked(key): _masked(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(_masked, value)]
    return value
